"""The search behind `repair`: let wrong rows say what the gate has to do.

On a row that is wrong, the gate must give the other output for the values that reach it. The nearest gate
that meets all such needs so far is tried next, until no row is wrong or the needs contradict each other.
Every need holds for any repair, so the first gate that passes is the nearest.

One call can make many gates that share its numbers. A wrong row then says only that one of them must
change, and each choice is a branch of a search that takes the nearest candidate first.
"""

from __future__ import annotations

import heapq
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import count
from operator import or_
from typing import NamedTuple

import numpy as np

from circuitsim.circuit.evaluation import input_bits, wire_values
from circuitsim.circuit.numbers import Number
from circuitsim.circuit.perceptron import Rule
from circuitsim.logic.bits import set_bits
from circuitsim.logic.packing import bit_array
from circuitsim.verify.scores import Report
from circuitsim.weights.repair.adjustment import adjusted, distance
from circuitsim.weights.separation.conflicts import Conflict, Proof
from circuitsim.weights.testbench import Outcome, Testbench

_WRONG_ROWS_AT_ONCE = 32

Pattern = tuple[int, ...]
"""A value for each of the gate's inputs."""


class Need(NamedTuple):
    """On the row `inputs` the gate sees `x`, and the row is wrong unless it gives `output`."""

    inputs: dict[str, int]
    x: Pattern
    output: int


class Refutation(NamedTuple):
    """Why no numbers work. Both parts are empty where the proof is a search over shared gates."""

    needs: tuple[Need, ...] = ()
    proof: Proof | None = None


class OutOfTime(Exception):
    pass


class _WrongRow(NamedTuple):
    inputs: dict[str, int]
    patterns: list[Pattern]


_Needs = Mapping[Pattern, Need]


class RepairSearch:
    """`wires` are driven by gates with one rule. `check` is `verify`, with the bench's expectations."""

    def __init__(
        self,
        bench: Testbench,
        wires: Sequence[str],
        check: Callable[..., Report],
        step: Number,
        deadline: float,
    ) -> None:
        self._bench, self._check, self._step, self._deadline = bench, check, step, deadline
        self._gates = {wire: bench.circuit.gate(wire) for wire in wires}
        self._rule = self._gates[wires[0]].rule
        sources = (source for gate in self._gates.values() for source in gate.inputs)
        self._watched = list(dict.fromkeys([*bench.circuit.inputs, *sources]))
        self._chance = random.Random(0)

    def run(self) -> Rule | Refutation:
        if len(self._gates) == 1 and (row := self._wrong_either_way()):
            return _contradiction(*(Need(row.inputs, row.patterns[0], output) for output in (1, 0)))
        numbers, refutation = count(), Refutation()
        queue: list[tuple[Number, int, Rule, _Needs]] = [(0, next(numbers), self._rule, {})]
        while queue:
            *_, rule, needs = heapq.heappop(queue)
            rows = self._wrong_rows(rule)
            if not rows:
                return rule
            for row in rows:
                if all(x in needs for x in row.patterns):
                    met = needs[row.patterns[0]]
                    refutation = _contradiction(met, Need(row.inputs, met.x, met.output ^ 1))
                    break
            else:
                for branch in _branches(rule, needs, rows):
                    found = self._nearest(branch)
                    if isinstance(found, Refutation):
                        refutation = found
                    else:
                        heapq.heappush(queue, (distance(self._rule, found), next(numbers), found, branch))
        return refutation if len(self._gates) == 1 else Refutation()

    def _nearest(self, needs: _Needs) -> Rule | Refutation:
        by_row = {sum(bit << place for place, bit in enumerate(x)): need for x, need in needs.items()}
        outputs = {row: need.output for row, need in by_row.items()}
        found = adjusted(self._rule, self._step, outputs, self._seconds_left())
        if found is None:
            raise OutOfTime
        if isinstance(found, Conflict):
            proof = found.proof(lambda row: by_row[row].x)
            return Refutation(tuple(needs[x] for side in proof for x in side), proof)
        return found

    def _seconds_left(self) -> float:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise OutOfTime
        return seconds

    def _run(self, rule: Rule) -> Iterator[tuple[Outcome, int]]:
        for outcome in self._bench.run(dict.fromkeys(self._gates, rule), self._watched):
            yield outcome, reduce(or_, outcome.wrong, 0)

    def _wrong_either_way(self) -> _WrongRow | None:
        never, always = (self._run(Rule((0,) * len(self._rule.w), theta)) for theta in (0, -1))
        for (outcome, wrong), (_, also_wrong) in zip(never, always):
            for line in set_bits(wrong & also_wrong):
                return self._row_of(outcome, line)
        return None

    def _wrong_rows(self, rule: Rule) -> list[_WrongRow]:
        rows = []
        for outcome, wrong in self._run(rule):
            lines = np.flatnonzero(bit_array(wrong, outcome.batch.size))
            chosen = self._chance.sample(range(len(lines)), min(len(lines), _WRONG_ROWS_AT_ONCE))
            rows += [self._row_of(outcome, int(lines[place])) for place in sorted(chosen)]
        return rows if rows or self._bench.is_complete else self._counterexamples(rule)

    def _counterexamples(self, rule: Rule) -> list[_WrongRow]:
        circuit = self._bench.circuit
        for wire in self._gates:
            circuit = circuit.with_gate(wire, w=rule.w, theta=rule.theta)
        report = self._check(circuit, timeout=self._seconds_left())
        examples = [example.inputs for score in report.outputs for example in score.counterexamples]
        if report.verdict != "pass" and not examples:
            raise OutOfTime
        return [
            self._row(wire_values(circuit, input_bits(circuit, inputs)))
            for inputs in examples[:_WRONG_ROWS_AT_ONCE]
        ]

    def _row_of(self, outcome: Outcome, line: int) -> _WrongRow:
        return self._row({wire: column >> line & 1 for wire, column in outcome.watched.items()})

    def _row(self, values: Mapping[str, int]) -> _WrongRow:
        patterns = (tuple([values[source] for source in gate.inputs]) for gate in self._gates.values())
        inputs = {port.name: port.value(values) for port in self._bench.circuit.input_ports}
        return _WrongRow(inputs, list(dict.fromkeys(patterns)))


def _branches(rule: Rule, needs: _Needs, rows: Sequence[_WrongRow]) -> Iterator[_Needs]:
    """Sets of needs that between them cover every rule that could put these rows right."""

    def need(row: _WrongRow, x: Pattern, *, changed: bool) -> dict[Pattern, Need]:
        return {x: Need(row.inputs, x, rule.on(()).fires(x) ^ int(changed))}

    choices = [(row, [x for x in row.patterns if x not in needs]) for row in rows]
    grown = dict(needs)
    for row, free in reversed(choices):
        if len(free) == 1:
            grown |= need(row, free[0], changed=True)
    if len(grown) > len(needs):
        yield grown
        return
    row, free = min(choices, key=lambda choice: len(choice[1]))
    for x in free:
        yield grown | need(row, x, changed=True)
        grown |= need(row, x, changed=False)


def _contradiction(first: Need, second: Need) -> Refutation:
    needs = (first, second) if first.output else (second, first)
    return Refutation(needs, Proof({first.x: 1}, {first.x: 1}))
