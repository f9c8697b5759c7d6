"""Covering a program with few operations of three inputs, which AVX-512 does in one instruction each.

Each node first takes the cut of least area flow: its cost, with that of shared leaves split among
their readers. A second pass then asks exactly what each choice would add to the cover as it stands.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from circuitsim.logic.cuts import Cut, merge_cuts
from circuitsim.logic.program import Program
from circuitsim.logic.simulation import truth_table

_LEAVES = 3
_CUTS_KEPT = 5
_MOST_FREED = 12


class Lookup(NamedTuple):
    leaves: tuple[int, ...]
    table: int
    """Bit r is the result when leaf i has bit i of r."""


def map_to_lookups(
    program: Program, signals: Sequence[int], weights: Sequence[float]
) -> tuple[dict[int, Lookup], list[int]]:
    """The nodes to compute, in order, and `signals` in terms of them. Computing node n costs `weights[n]`.

    A node is computed negated where that makes it 0 when its leaves are, so no lookup needs a NOT.
    """
    nodes = program.cone(signals)
    choices = _ranked_cuts(program, nodes, signals, weights)
    cover = _Cover({node: cuts[0] for node, cuts in choices.items()}, len(program), weights)
    cover.refer((signal >> 1 for signal in signals), 1)
    for _ in range(2):
        for node in nodes:
            if cover.readers[node] and len(choices[node]) > 1:
                cover.improve(node, choices[node])
    lookups, negated = {}, [0] * len(program)
    for node in filter(cover.readers.__getitem__, nodes):
        leaves = tuple(sorted(cover.best[node]))
        flips = sum([negated[leaf] << place for place, leaf in enumerate(leaves)])
        table, negated[node] = _normalised(truth_table(program, 2 * node, leaves), len(leaves), flips)
        lookups[node] = Lookup(leaves, table)
    return lookups, [signal ^ negated[signal >> 1] for signal in signals]


@cache
def _normalised(table: int, leaf_count: int, flips: int) -> tuple[int, int]:
    """`table` with the leaves in `flips` negated, made to start with 0, and whether that negated it."""
    negated = table >> flips & 1
    return sum((table >> (row ^ flips) & 1 ^ negated) << row for row in range(1 << leaf_count)), negated


def _ranked_cuts(
    program: Program, nodes: Sequence[int], signals: Sequence[int], weights: Sequence[float]
) -> dict[int, list[Cut]]:
    readers = [0] * len(program)
    for operands in (signals, *(program.operands[node] for node in nodes)):
        for operand in operands:
            readers[operand >> 1] += 1
    flows = [0.0] * len(program)
    flow_of = flows.__getitem__
    cuts = {signal >> 1: [frozenset([signal >> 1])] for signal in program.inputs}
    ranked = {}
    for node in nodes:
        best = sorted(merge_cuts(program, node, cuts, _LEAVES), key=lambda cut: sum(map(flow_of, cut)))
        flows[node] = (weights[node] + sum(map(flow_of, best[0]))) / readers[node]
        ranked[node] = best[:_CUTS_KEPT]
        cuts[node] = [frozenset([node]), *ranked[node]]
    return ranked


class _Cover:
    def __init__(self, best: dict[int, Cut], size: int, weights: Sequence[float]) -> None:
        self.best = best
        self.readers = [0] * size
        self._weights = weights

    def refer(self, leaves: Iterable[int], change: int) -> None:
        """Add or remove one reader of each leaf, and with it whatever that brings in or frees."""
        readers, best, edge = self.readers, self.best, int(change > 0)
        pending = list(leaves)
        for leaf in pending:
            readers[leaf] += change
            if readers[leaf] == edge and leaf in best:
                pending += best[leaf]

    def improve(self, node: int, cuts: Sequence[Cut]) -> None:
        readers, best, weights = self.readers, self.best, self._weights
        current = best[node]
        freed = self._freed_without(current)
        if not freed:
            return
        least = sum([weights[leaf] for leaf in freed])
        for cut in cuts:
            if cut is current:
                continue
            cost, added, pending = 0.0, set[int](), list(cut)
            for leaf in pending:
                if (not readers[leaf] or leaf in freed) and leaf in best and leaf not in added:
                    cost += weights[leaf]
                    if cost > least or len(added) > _MOST_FREED:
                        break
                    added.add(leaf)
                    pending += best[leaf]
            else:
                if cost < least:
                    least, best[node] = cost, cut
        if best[node] is not current:
            self.refer(best[node], 1)
            self.refer(current, -1)

    def _freed_without(self, cut: Cut) -> set[int]:
        """Nodes that only this cut keeps alive. The search is bounded, or a long chain would be quadratic."""
        readers, best = self.readers, self.best
        freed: set[int] = set()
        lost: dict[int, int] = {}
        pending = list(cut)
        for leaf in pending:
            lost[leaf] = lost.get(leaf, 0) + 1
            if lost[leaf] == readers[leaf] and leaf in best and len(freed) < _MOST_FREED:
                freed.add(leaf)
                pending += best[leaf]
        return freed
