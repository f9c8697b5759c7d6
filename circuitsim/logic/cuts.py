"""Cuts: small sets of earlier nodes whose values decide a node."""

from collections.abc import Mapping, Sequence

from circuitsim.logic.bits import counting_columns, ones
from circuitsim.logic.program import AND, XOR, Program

Cut = frozenset[int]


def merge_cuts(program: Program, node: int, cuts: Mapping[int, Sequence[Cut]], most_leaves: int) -> set[Cut]:
    """The cuts of `node` made from one cut of each operand.

    The caller walks the nodes in order and keeps in `cuts` those it finds best, with each node's own
    trivial cut.
    """
    first, *others = program.operands[node]
    merged: Sequence[Cut] | set[Cut] = cuts[first >> 1]
    for operand in others:
        choices = cuts[operand >> 1]
        merged = {union for left in merged for right in choices if len(union := left | right) <= most_leaves}
    return set(merged)


def cut_function(program: Program, node: int, leaves: Sequence[int]) -> int:
    """The truth table of `node` over `leaves`: bit r is its value when leaf i has bit i of r."""
    everywhere = ones(1 << len(leaves))
    tables = dict(zip(leaves, counting_columns(len(leaves))))
    pending = [] if node in tables else [node]
    while pending:
        current = pending[-1]
        values = []
        for operand in program.operands[current]:
            if operand >> 1 not in tables:
                pending.append(operand >> 1)
                break
            values.append(tables[operand >> 1] ^ everywhere * (operand & 1))
        else:
            kind, (a, b) = program.kinds[current], values[:2]
            tables[pending.pop()] = (
                a & b if kind == AND else a ^ b if kind == XOR else a & b | values[2] & (a | b)
            )
    return tables[node]
