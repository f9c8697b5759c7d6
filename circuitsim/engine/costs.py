"""Estimated seconds for each back end, from which the quickest is chosen. Fitted on one x86 core."""

import sys
from collections.abc import Sequence

from circuitsim.engine import jit
from circuitsim.engine.control import Control
from circuitsim.engine.query import Query
from circuitsim.errors import CircuitError
from circuitsim.logic.program import Program

_LLVM_START = 0.03
_NUMPY_START = 0.05
# What loading the tape kernel would have saved so far. Many small jobs thus come to pay for it.
_forgone = 0.0


def operation_count(program: Program, nodes: Sequence[int]) -> int:
    """Bit operations once wide gates are expanded."""
    return len(nodes) + sum(wide_cost(program, node) for node in program.forms.keys() & nodes)


def wide_cost(program: Program, node: int) -> int:
    return 2 * sum(map(int.bit_count, program.forms[node].weights))


class Estimate:
    """The costs of one query."""

    def __init__(self, query: Query) -> None:
        nodes = query.program.cone(query.roots)
        self.nodes = len(nodes)
        self.operations = operation_count(query.program, nodes)
        self.counts = len(query.signals)
        self.deviations = len(query.deviations)

    def interpreter_row(self) -> float:
        return (self.operations + 2 * self.counts + 4) * 2.2e-11 + self.deviations * 6e-7

    def interpreter(self, rows: int) -> float:
        return self.operations * 1e-6 + (self.operations - self.nodes) * 4e-6 + rows * self.interpreter_row()

    def tape_row(self) -> float:
        # The values of a large program spill from one cache to the next.
        steps = self.nodes * min(1 + self.nodes / 50_000, 4) + (self.operations - self.nodes) / 3
        return (steps + self.counts + 8) * 1e-12 + self.deviations * 1e-9

    def tape(self, rows: int, threads: int) -> float:
        return (
            1e-4
            + self.nodes * 1.2e-6
            + self.operations * 1e-7
            + self.deviations * 0.05
            + rows * self.tape_row() / threads
        )


def prefers_compiling(estimate: Estimate, rows: int, control: Control, *, columns: int = 0) -> bool:
    """Whether a compiled back end should take the job from the interpreter.

    It must first repack `columns` of the interpreter's integers, with NumPy.
    """
    global _forgone
    if control.backend:
        if control.backend != "interpreter" and not jit.is_available():
            raise CircuitError(f"the {control.backend} back end needs llvmlite, which is not installed")
        return control.backend != "interpreter"
    saving = estimate.interpreter(rows) - estimate.tape(rows, control.threads) - columns * rows * 1e-10
    if saving <= 0:
        return False
    start = _LLVM_START * ("llvmlite" not in sys.modules) + _NUMPY_START * (
        columns > 0 and "numpy" not in sys.modules
    )
    if _forgone + saving < start:
        _forgone += saving
        return False
    _forgone = 0.0
    return jit.is_available()
