"""Proving two signals equal from the logic just behind them, by truth table.

A rewritten circuit mostly differs from its original in small patches between wires that are already merged.
A solver call would drag in their whole cones, which in a multiplier costs a hundred times more.
"""

from heapq import heappop, heappush

from circuitsim.logic.bits import counting_columns, ones
from circuitsim.logic.program import Program
from circuitsim.logic.simulation import simulate

_MOST_LEAVES = 16
_MOST_NODES = 600
_BOTH = 3


def equal_nearby(program: Program, first: int, second: int) -> bool:
    """True is a proof. False says nothing: the leaves of a window may depend on one another."""
    window = _common_cut(program, first >> 1, second >> 1)
    if window is None:
        return False
    leaves, inner = window
    for most_leaves in (0, 10, 14):
        if _widen(program, leaves, inner, most_leaves) or not most_leaves:
            columns = {0: 0, **dict(zip(leaves, counting_columns(len(leaves))))}
            rows = 1 << len(leaves)
            simulate(program, sorted(inner), columns, rows)
            if columns[first >> 1] ^ columns[second >> 1] == ones(rows) * ((first ^ second) & 1):
                return True
    return False


def _common_cut(program: Program, first: int, second: int) -> tuple[set[int], set[int]] | None:
    """The latest nodes that both depend on, and the nodes between. Nothing is shared with the constant."""
    if not first or not second:
        return {first or second}, set()
    operands = program.operands
    sides = {first: 1, second: 2}
    pending = sorted([-first, -second])
    leaves: set[int] = set()
    inner: set[int] = set()
    while pending:
        node = -heappop(pending)
        side = sides[node]
        if side == _BOTH or not operands[node]:
            leaves.add(node)
        else:
            inner.add(node)
            for operand in operands[node]:
                if operand >> 1 in sides:
                    sides[operand >> 1] |= side
                else:
                    sides[operand >> 1] = side
                    heappush(pending, -(operand >> 1))
        if len(leaves) > _MOST_LEAVES or len(inner) > _MOST_NODES:
            return None
    return leaves, inner


def _widen(program: Program, leaves: set[int], inner: set[int], most_leaves: int) -> bool:
    """Move the cut back, by the steps that add fewest leaves. Returns whether it moved."""
    operands, before = program.operands, len(inner)
    while len(inner) < before + 4 * _MOST_LEAVES:
        best, fewest = 0, [0] * 4
        for leaf in leaves:
            if operands[leaf]:
                new = [s >> 1 for s in operands[leaf] if s >> 1 not in leaves and s >> 1 not in inner]
                if (len(new), -leaf) < (len(fewest), -best):
                    best, fewest = leaf, new
        if not best or (fewest and len(leaves) + len(fewest) - 1 > most_leaves):
            break
        leaves.remove(best)
        leaves.update(fewest)
        inner.add(best)
    return len(inner) > before
