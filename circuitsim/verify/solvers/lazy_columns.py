"""Columns of the nodes of a growing Program, over rows that grow too."""

from collections.abc import Iterable

from circuitsim.logic.program import Program
from circuitsim.logic.simulation import column_of, simulate


class LazyColumns:
    """Rows are added often and few nodes are asked about, so a column is brought up to date on demand."""

    def __init__(self, program: Program) -> None:
        self.rows = 0
        self.columns = dict.fromkeys([0, *(signal >> 1 for signal in program.inputs)], 0)
        self._program = program
        self._fresh: set[int] = set()

    def add_rows(self, count: int, inputs: Iterable[tuple[int, int]]) -> None:
        """`inputs` pairs input nodes with their columns on the new rows. The others are 0 there."""
        for node, column in inputs:
            self.columns[node] |= column << self.rows
        self.rows += count
        self._fresh.clear()

    def of(self, signal: int) -> int:
        stale, operands = self._program.nodes_behind((signal,), self._fresh), self._program.operands
        self._fresh.update(stale)
        simulate(self._program, [node for node in stale if operands[node]], self.columns, self.rows)
        return column_of(signal, self.columns, self.rows)
