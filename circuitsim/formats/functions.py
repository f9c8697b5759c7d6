"""Small Boolean functions, given as cubes or as a truth table, turned into perceptrons.

Files repeat a few functions many times, so each is worked out once as a Shape and then stamped onto wires.
A literal is twice a place, plus 1 for its negation. The inputs take the first places, then each step one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from circuitsim.circuit.builtins import PERCEPTRON, default_rule
from circuitsim.circuit.model import ALIAS, CONSTANT, Instance, Origin
from circuitsim.circuit.perceptron import Rule
from circuitsim.errors import Location
from circuitsim.formats.netlist import Netlist
from circuitsim.logic.bits import counting_columns, ones

_MOST_TABULATED_INPUTS = 6


class Step(NamedTuple):
    kind: str
    rule: Rule
    pick: Callable[[tuple[str, ...]], tuple[str, ...]]
    """Takes the step's inputs from the wires so far."""


class Shape(NamedTuple):
    inner: tuple[Step, ...]
    last: Step
    ignored: tuple[int, ...]
    """The inputs that the function does not depend on."""

    def stamp(
        self,
        netlist: Netlist,
        wire: str,
        inputs: tuple[str, ...],
        where: Location,
        instance: Instance | None = None,
    ) -> None:
        """Drive `wire` with this function of `inputs`."""
        for place in self.ignored:
            netlist.mentioned.setdefault(inputs[place], where)
        for number, (kind, rule, pick) in enumerate(self.inner, 1):
            part = netlist.fresh(f"{wire}.t{number}")
            inputs += (netlist.add(part, rule.on(pick(inputs)), Origin(kind, where, instance)),)
        kind, rule, pick = self.last
        netlist.add(wire, rule.on(pick(inputs)), Origin(kind, where, instance))


@lru_cache(maxsize=4096)
def counting_gate(flips: tuple[int, ...], needed: int, negated: int = 0) -> tuple[str, Rule]:
    """The kind and rule of a gate that fires when `needed` inputs are 1, or 0 where they are flipped."""
    count = len(flips)
    if negated:
        flips, needed = tuple(1 - flip for flip in flips), count - needed + 1
    flipped = sum(flips)
    if not count:
        return CONSTANT, Rule((), -1 if needed <= 0 else 0)
    if count == 1:
        return ("NOT", default_rule("NOT", 1)) if flipped else (ALIAS, default_rule("BUF", 1))
    kind = {(0, count): "AND", (0, 1): "OR", (count, count): "NOR", (count, 1): "NAND"}.get((flipped, needed))
    if kind is None and not flipped and 2 * needed == count + 1:
        kind = "MAJ"
    if kind:
        return kind, default_rule(kind, count)
    return PERCEPTRON, Rule(tuple(1 - 2 * flip for flip in flips), needed - flipped - Fraction(1, 2))


def cover_shape(count: int, cubes: Sequence[str], value: int = 1) -> Shape:
    """The function of `count` inputs that has `value` on `cubes`, which are strings of 0, 1 and -."""
    if len(cubes) > 1 and count <= _MOST_TABULATED_INPUTS:
        return table_shape(count, _tabulate(count, cubes) ^ (0 if value else ones(1 << count)))
    network = _Network(count)
    terms = [
        network.all_of([2 * place + (char == "0") for place, char in enumerate(cube) if char != "-"])
        for cube in cubes
    ]
    return network.shape(network.all_of([term ^ 1 for term in terms]) ^ value)


@lru_cache(maxsize=4096)
def table_shape(count: int, table: int) -> Shape:
    """The function whose value on row r is bit r of `table`. The first input is the lowest bit of r."""
    network = _Network(count)
    return network.shape(_Decomposer(network).literal(table, range(count)))


class _Network:
    """Gates that count literals, with equal ones shared."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._places: dict[tuple[tuple[int, ...], int], int] = {}

    def at_least(self, needed: int, literals: Iterable[int]) -> int:
        return 2 * self._places.setdefault((tuple(literals), needed), self.count + len(self._places))

    def all_of(self, literals: Sequence[int]) -> int:
        return literals[0] if len(literals) == 1 else self.at_least(len(literals), literals)

    def either(self, first: Sequence[int], second: Sequence[int]) -> int:
        return self.all_of([self.all_of(first) ^ 1, self.all_of(second) ^ 1]) ^ 1

    def shape(self, result: int) -> Shape:
        gates = list(self._places)
        if not gates or result >> 1 != self.count + len(gates) - 1:
            gates.append(((result & -2,), 1))
        read = {literal >> 1 for literals, _ in gates for literal in literals}
        return Shape(
            tuple([_step(*gate, 0) for gate in gates[:-1]]),
            _step(*gates[-1], result & 1),
            tuple(place for place in range(self.count) if place not in read),
        )


@lru_cache(maxsize=16384)
def _step(literals: tuple[int, ...], needed: int, negated: int) -> Step:
    kind, rule = counting_gate(tuple([literal & 1 for literal in literals]), needed, negated)
    places = [literal >> 1 for literal in literals]
    if len(places) > 1:
        return Step(kind, rule, itemgetter(*places))
    return Step(kind, rule, itemgetter(slice(places[0], places[0] + 1) if places else slice(0)))


class _Decomposer:
    """Splits a truth table on one input at a time, taking first the inputs that cost least."""

    def __init__(self, network: _Network) -> None:
        self._network = network
        self._all = ones(1 << network.count)
        self._columns = counting_columns(network.count)
        self._known: dict[int, int] = {}
        for place, column in enumerate(self._columns):
            self._known.update({column: 2 * place, column ^ self._all: 2 * place + 1})

    def literal(self, table: int, places: Iterable[int]) -> int:
        """The literal of a function that depends on no input outside `places`."""
        if table not in self._known:
            literal = self._build(table, self._halves(table, places))
            self._known.update({table: literal, table ^ self._all: literal ^ 1})
        return self._known[table]

    def _halves(self, table: int, places: Iterable[int]) -> dict[int, tuple[int, int]]:
        """For each input that matters, the function with that input at 0 and at 1."""
        halves = {}
        for place in places:
            high = table & self._columns[place]
            low, shift = table ^ high, 1 << place
            if low << shift != high:
                halves[place] = low | low << shift, high | high >> shift
        return halves

    def _build(self, table: int, halves: dict[int, tuple[int, int]]) -> int:
        network = self._network
        if not halves:
            return network.all_of([]) ^ (table == 0)
        for forced in (0, self._all):
            if deciding := [place for place, pair in halves.items() if forced in pair]:
                return self._factor(table ^ forced, deciding, halves) ^ (forced != 0)
        for place, (low, high) in halves.items():
            if low ^ high == self._all:
                rest = self.literal(low, halves)
                return network.either([2 * place, rest ^ 1], [2 * place + 1, rest])
        if len(halves) == 3 and (votes := self._majority(table, halves)):
            return network.at_least(2, votes)
        place = self._best_split(halves)
        low, high = halves[place]
        if_low, if_high = self.literal(low, halves), self.literal(high, halves)
        if low & high in (low, high):
            return network.at_least(2, [2 * place + (low & high == high), if_low, if_high])
        return network.either([2 * place + 1, if_low], [2 * place, if_high])

    def _factor(self, table: int, deciding: list[int], places: Iterable[int]) -> int:
        """A function that is 0 unless each `deciding` input has one value."""
        literals = []
        for place in deciding:
            low, high = self._halves(table, [place])[place]
            literals.append(2 * place + (high == 0))
            table = low | high
        if table != self._all:
            literals.append(self.literal(table, places))
        return self._network.all_of(literals)

    def _majority(self, table: int, halves: dict[int, tuple[int, int]]) -> list[int] | None:
        votes = [2 * place + (low & high == high) for place, (low, high) in halves.items()]
        a, b, c = (self._columns[vote >> 1] ^ (self._all * (vote & 1)) for vote in votes)
        return votes if table == a & b | a & c | b & c else None

    def _best_split(self, halves: dict[int, tuple[int, int]]) -> int:
        def work_left(place: int) -> int:
            return sum(
                1 << len(self._halves(half, halves)) for half in halves[place] if half not in self._known
            )

        return min(halves, key=work_left) if len(halves) <= _MOST_TABULATED_INPUTS else max(halves)


def _tabulate(count: int, cubes: Iterable[str]) -> int:
    table = 0
    for cube in cubes:
        table |= _cube_rows(count, cube)
    return table


@lru_cache(maxsize=2048)
def _cube_rows(count: int, cube: str) -> int:
    rows = ones(1 << count)
    for char, column in zip(cube, counting_columns(count)):
        if char != "-":
            rows &= column if char == "1" else ~column
    return rows
