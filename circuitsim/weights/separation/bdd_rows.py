"""Sets of rows too many to list, as binary decision diagrams.

The row with the lowest weighted sum is a shortest path through the diagram, so finding the row that some
weights get most wrong takes time in proportion to the diagram, not to the 2^n rows.
"""

from __future__ import annotations

import time
from collections.abc import Sequence

import numpy as np

from circuitsim import limits
from circuitsim.errors import CircuitError
from circuitsim.isolation.child import run_in_child
from circuitsim.logic.program import Program
from circuitsim.verify.solvers.goals import Answer, Goal, NodeList
from circuitsim.weights.separation.demands import Array

_NO_ROWS, _ALL_ROWS = 0, 1
_SECONDS = 30


class Diagram:
    def __init__(self, nodes: NodeList) -> None:
        levels = np.array(nodes.levels)
        self._root, self._low, self._high = nodes.root, np.array(nodes.lows), np.array(nodes.highs)
        self._tested = np.array([*nodes.order, -1])[levels]
        self._levels = [(place, np.flatnonzero(self._tested == place)) for place in reversed(nodes.order)]

    def lightest(self, weights: Array, count: int) -> list[int]:
        """The lightest row, then for each choice on its path the lightest that chooses otherwise."""
        if self._root == _NO_ROWS:
            return []
        goes_high = self._best_choices(weights)
        # An input that a path does not test takes its lighter value.
        row, node = sum(1 << int(place) for place in np.flatnonzero(weights < 0)), self._root
        others = []
        while node > _ALL_ROWS:
            others.append(self._step(row, node, not goes_high[node]))
            row, node = self._step(row, node, goes_high[node])
        rows = [row]
        for row, node in [other for other in others if other[1] != _NO_ROWS][: count - 1]:
            while node > _ALL_ROWS:
                row, node = self._step(row, node, goes_high[node])
            rows.append(row)
        return rows

    def _best_choices(self, weights: Array) -> Array:
        costs = np.zeros(len(self._tested), weights.dtype)
        costs[_NO_ROWS] = 2 * np.abs(weights).sum() + 1
        goes_high = np.zeros(len(costs), bool)
        for place, nodes in self._levels:
            low = costs[self._low[nodes]] + max(-weights[place], 0)
            high = costs[self._high[nodes]] + max(weights[place], 0)
            costs[nodes], goes_high[nodes] = np.minimum(low, high), high < low
        return goes_high

    def _step(self, row: int, node: int, high: bool) -> tuple[int, int]:
        bit = 1 << int(self._tested[node])
        return (row | bit, int(self._high[node])) if high else (row & ~bit, int(self._low[node]))


def diagrams(program: Program, signals: Sequence[int]) -> list[Diagram]:
    """The rows on which each signal is 1."""
    goals = [Goal((signal,), wants_nodes=True) for signal in signals]
    answers: list[Answer] = []
    request = (program, goals, limits.FITTED_NODES.most, _SECONDS)
    if trouble := run_in_child(
        "verify.solvers.bdd.solve", request, answers.append, time.monotonic() + 2 * _SECONDS
    ):
        raise CircuitError(f"the BDD solver {trouble}")
    if len(answers) < len(goals):
        raise CircuitError(
            f"no decision diagram of this function was found in {_SECONDS} s "
            f"within the limit of {limits.FITTED_NODES.most:,} nodes",
            hint="`circuitsim synth` needs none",
        )
    return [Diagram(answer.nodes) for answer in sorted(answers) if answer.nodes]
