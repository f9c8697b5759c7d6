"""Running Programs: back ends, the choice between them, and threads."""

from circuitsim.engine.columns import evaluate_columns, truth_blocks
from circuitsim.engine.simulation import simulate

__all__ = ["evaluate_columns", "simulate", "truth_blocks"]
