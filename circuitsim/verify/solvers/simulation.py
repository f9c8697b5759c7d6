"""Columns of the nodes of a growing Program, over rows that grow too."""

from collections.abc import Iterable, MutableMapping

from circuitsim.logic.bits import ones
from circuitsim.logic.program import AND, XOR, Program
from circuitsim.verify.solvers.walks import nodes_beyond


def simulate(program: Program, nodes: Iterable[int], columns: MutableMapping[int, int], rows: int) -> None:
    """Work out the columns of `nodes`, in the order given, from those of their operands."""
    kinds, all_operands, everywhere = program.kinds, program.operands, ones(rows)
    for node in nodes:
        kind, operands = kinds[node], all_operands[node]
        a, b = operands[0], operands[1]
        a = columns[a >> 1] ^ everywhere if a & 1 else columns[a >> 1]
        b = columns[b >> 1] ^ everywhere if b & 1 else columns[b >> 1]
        if kind == AND:
            columns[node] = a & b
        elif kind == XOR:
            columns[node] = a ^ b
        else:
            c = operands[2]
            c = columns[c >> 1] ^ everywhere if c & 1 else columns[c >> 1]
            columns[node] = b ^ (a ^ b) & (b ^ c)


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
        stale, operands = nodes_beyond(self._program, (signal,), self._fresh), self._program.operands
        self._fresh.update(stale)
        simulate(self._program, [node for node in stale if operands[node]], self.columns, self.rows)
        return self.columns[signal >> 1] ^ ones(self.rows) if signal & 1 else self.columns[signal >> 1]
