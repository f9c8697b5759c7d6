"""Sets of rows too many to list, as binary decision diagrams.

The row with the lowest weighted sum is a shortest path through the diagram, so finding the row that some
weights get most wrong takes time in proportion to the diagram, not to the 2^n rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from circuitsim import limits
from circuitsim.logic.program import AND, XOR, Program
from circuitsim.logic.rewrite import extract
from circuitsim.weights.demands import Array

_NO_ROWS, _ALL_ROWS = 0, 1


class Diagram:
    """Node 0 holds no row and node 1 all; each other node tests one input."""

    def __init__(self, root: Any, order: Sequence[int]) -> None:
        """`root` is a function of oxidd, whose level k tests the input `order[k]`."""
        functions = [root.manager.false(), root.manager.true()]
        numbers = {function: number for number, function in enumerate(functions)}

        def number_of(function: Any) -> int:
            number = numbers.setdefault(function, len(functions))
            if number == len(functions):
                functions.append(function)
            return number

        self._root = number_of(root)
        nodes = [(-1, _NO_ROWS, _NO_ROWS), (-1, _ALL_ROWS, _ALL_ROWS)]
        while len(nodes) < len(functions):
            function = functions[len(nodes)]
            high, low = function.cofactors()
            nodes.append((order[function.node_level()], number_of(low), number_of(high)))
        self._tested, self._low, self._high = np.array(nodes).T
        self._levels = [(place, np.flatnonzero(self._tested == place)) for place in reversed(order)]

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
    from oxidd.bcdd import BCDDManager

    order = _order(program, signals)
    program, signals = extract(program, signals)
    manager = BCDDManager(limits.FITTED_NODES.most, 1 << 18, 1)
    manager.add_vars(len(order))
    functions = {0: manager.false()}
    functions.update((program.inputs[place] >> 1, manager.var(level)) for level, place in enumerate(order))

    def function(signal: int) -> Any:
        return ~functions[signal >> 1] if signal & 1 else functions[signal >> 1]

    cone = program.cone(signals)
    last_reader = {operand >> 1: node for node in cone for operand in program.operands[node]}
    last_reader.update((signal >> 1, 0) for signal in signals)
    try:
        for node in cone:
            a, b, *c = map(function, program.operands[node])
            kind = program.kinds[node]
            functions[node] = a & b if kind == AND else a ^ b if kind == XOR else c[0].ite(a | b, a & b)
            for operand in program.operands[node]:
                if last_reader[operand >> 1] == node:
                    del functions[operand >> 1]
        return [Diagram(function(signal), order) for signal in signals]
    except MemoryError:
        raise limits.FITTED_NODES.error() from None


def _order(program: Program, signals: Sequence[int]) -> list[int]:
    """Inputs as a walk from the outputs meets them, those of a wide perceptron heaviest first."""
    places = {signal >> 1: place for place, signal in enumerate(program.inputs)}
    met: dict[int, None] = {}
    pending = [signal >> 1 for signal in signals]
    while pending:
        if (node := pending.pop()) not in met:
            met[node] = None
            operands = program.operands[node]
            ranks = (
                program.forms[node].weights if node in program.forms else [-operand for operand in operands]
            )
            pending += [operand >> 1 for _, operand in sorted(zip(ranks, operands))]
    return [places[node] for node in {**met, **places} if node in places]
