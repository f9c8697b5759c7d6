"""Bit columns of a few nodes of a Program, for passes over it. Whole jobs go to the engine."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping, Sequence

from circuitsim.logic.bits import block_columns, counting_columns, ones
from circuitsim.logic.program import AND, XOR, Program

BLOCK_BITS = 14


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


def column_of(signal: int, columns: Mapping[int, int], rows: int) -> int:
    return columns[signal >> 1] ^ ones(rows) if signal & 1 else columns[signal >> 1]


def truth_table(program: Program, signal: int, leaves: Sequence[int]) -> int:
    """Bit r is the value of `signal` when the node `leaves[i]` has bit i of r."""
    columns, rows = dict(zip(leaves, counting_columns(len(leaves)))), 1 << len(leaves)
    simulate(program, program.nodes_behind([signal], columns), columns, rows)
    return column_of(signal, columns, rows)


def truth_table_blocks(
    program: Program, signals: Sequence[int], inputs: Sequence[int]
) -> Iterator[list[int]]:
    """The columns of `signals` on every row of `inputs`, so few rows at a time that memory stays small."""
    nodes, bits = program.cone(signals), min(len(inputs), BLOCK_BITS)
    leaves = [signal >> 1 for signal in inputs]
    for start in range(0, 1 << len(inputs), 1 << bits):
        columns = {0: 0} | dict(zip(leaves, block_columns(len(inputs), start, bits)))
        simulate(program, nodes, columns, 1 << bits)
        yield [column_of(signal, columns, 1 << bits) for signal in signals]
