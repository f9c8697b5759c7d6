"""Cuts: small sets of earlier nodes whose values decide a node."""

from collections.abc import Mapping, Sequence

from circuitsim.logic.program import Program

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
