"""Lowering expectations into the circuit's own Program: an expected and a scored signal for each output."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from circuitsim.circuit.expectations import Cover, Cube, Expectation, Formula, Reference, Rows, Specification
from circuitsim.circuit.matching import HasPorts, Pairing, pair_ports
from circuitsim.circuit.model import Circuit
from circuitsim.circuit.ports import Ports
from circuitsim.errors import CircuitError, Location
from circuitsim.logic import words
from circuitsim.logic.formulas import lower_formula
from circuitsim.logic.lowering import lower, lower_into
from circuitsim.logic.program import TRUE, Program
from circuitsim.logic.words import Word


class Check(NamedTuple):
    """One output bit against one expectation."""

    name: str
    source: str
    actual: int
    expected: int
    scored: int
    expectation: int = 0
    """Which expectation it came from, counting in the order given."""


class WordCheck(NamedTuple):
    """A bus as a number against its expected value, untruncated."""

    name: str
    source: str
    actual: Word
    expected: Word
    scored: int
    expectation: int = 0


AnyCheck = Check | WordCheck


class Listed(NamedTuple):
    """An expectation that is data for the engine, not logic."""

    rows: Rows
    where: Location
    expectation: int
    are_samples: bool = False


class Checks:
    """A circuit and its expectations in one program, whose input i is bit i of the row number."""

    def __init__(self, circuit: Circuit, *, by_position: bool = False, signed: bool = False) -> None:
        self.circuit = circuit
        self.program, self.signals = lower(circuit)
        self.bits: list[Check] = []
        self.words: list[WordCheck] = []
        self.listed: list[Listed] = []
        self.notes: list[str] = []
        self.places: list[Location] = []
        """Where each expectation was given."""
        self.signed = signed
        self._by_position = by_position

    def add(self, expectation: Expectation) -> None:
        own = {wire: wire for wire in self.circuit.inputs}, {wire: wire for wire in self.circuit.outputs}
        self._add(expectation, self.circuit, Pairing(*own, ()))

    def add_samples(self, rows: Rows, where: Location) -> None:
        self.places.append(where)
        self.listed.append(Listed(rows, where, len(self.places) - 1, are_samples=True))
        self.notes += rows.notes

    def _add(self, expectation: Expectation, ports: HasPorts, ours: Pairing) -> None:
        """`ours` turns the wires of `ports`, which the expectation speaks of, into the circuit's."""
        if isinstance(expectation, Specification):
            pairing = self._pair(ports, expectation, expectation.where, ours)
            for inner in expectation.expectations:
                self._add(inner, expectation, pairing)
            return
        self.places.append(expectation.where)
        if isinstance(expectation, Formula):
            self._add_formula(expectation, ours)
        elif isinstance(expectation, Reference):
            self._add_reference(
                expectation.circuit, self._pair(ports, expectation.circuit, expectation.where, ours)
            )
        else:
            table = expectation.specify(ports, by_position=self._by_position)
            self.notes += table.notes
            if isinstance(table, Cover):
                self._add_cover(table, ours)
            else:
                rows = Rows(
                    table.size,
                    _renamed(table.inputs, ours.inputs),
                    _renamed(table.expected, ours.outputs),
                    _renamed(table.scored, ours.outputs),
                )
                self.listed.append(Listed(rows, expectation.where, len(self.places) - 1))

    def _pair(self, ports: HasPorts, other: HasPorts, where: Location, ours: Pairing) -> Pairing:
        pairing = pair_ports(ports, other, where, by_position=self._by_position)
        self.notes += pairing.notes
        return Pairing(
            {theirs: ours.inputs[wire] for theirs, wire in pairing.inputs.items()},
            {theirs: ours.outputs[wire] for theirs, wire in pairing.outputs.items()},
            (),
        )

    def _inputs(self, pairing: Pairing) -> dict[str, int]:
        return {theirs: self.signals[wire] for theirs, wire in pairing.inputs.items()}

    def _add_formula(self, formula: Formula, ours: Pairing) -> None:
        program, inputs = self.program, self._inputs(ours)
        try:
            value, scored, uses_signed = lower_formula(program, formula.value, inputs)
            if formula.condition is not None:
                condition = lower_formula(program, formula.condition, inputs)
                scored = program.all_of(
                    [scored, condition.defined, words.is_nonzero(program, condition.word)]
                )
        except CircuitError as error:
            raise CircuitError(error.message, formula.where, error.hint) from None
        target, source, number = (
            [ours.outputs[wire] for wire in formula.target],
            str(formula.where),
            len(self.places) - 1,
        )
        for wire, expected in zip(target, value.resized(len(target))):
            self.bits.append(Check(wire, source, self.signals[wire], expected, scored, number))
        if len(target) > 1:
            actual = (words.signed if uses_signed or self.signed else words.unsigned)(
                map(self.signals.__getitem__, target)
            )
            self.words.append(WordCheck(formula.name, source, actual, value, scored, number))
        if len(value.bits) > len(target):
            self.notes.append(
                f"{source}: the formula may need {len(value.bits)} bits, and {formula.name} "
                f"takes only the low {len(target)}"
            )

    def _add_reference(self, reference: Circuit, pairing: Pairing) -> None:
        inputs = self._inputs(pairing)
        theirs = lower_into(self.program, reference.gates(), inputs)
        free = {}
        if reference.dont_care:
            signals = lower_into(self.program, reference.dont_care.gates(), inputs)
            free = {wire: signals[wire] for wire in reference.dont_care.outputs}
        self._add_outputs(
            {ours: (theirs[wire], free.get(wire, 0) ^ TRUE) for wire, ours in pairing.outputs.items()}
        )

    def _add_cover(self, cover: Cover, ours: Pairing) -> None:
        program, inputs = self.program, self._inputs(ours)
        products: dict[Cube, int] = {}

        def any_of(cubes: Iterable[Cube]) -> int:
            for cube in cubes:
                if cube not in products:
                    products[cube] = program.all_of(inputs[wire] ^ value ^ 1 for wire, value in cube)
            return program.any_of(products[cube] for cube in cubes)

        outputs = {}
        for wire, (ones, zeros, unscored) in cover.outputs.items():
            expected = any_of(ones)
            listed = TRUE if zeros is None else program.or_(expected, any_of(zeros))
            outputs[ours.outputs[wire]] = expected, program.and_(listed, any_of(unscored) ^ 1)
        self.require_columns(outputs, [ours.inputs[wire] for wire in cover.inputs], self.places[-1])
        self._add_outputs(outputs)

    def _add_outputs(self, outputs: Mapping[str, tuple[int, int]]) -> None:
        triples = {wire: (self.signals[wire], *pair) for wire, pair in outputs.items()}
        bits, buses = checks_by_port(
            self.program,
            self.circuit.output_ports,
            triples,
            str(self.places[-1]),
            len(self.places) - 1,
            self.signed,
        )
        self.bits += bits
        self.words += buses

    def require_columns(self, outputs: Iterable[str], columns: Iterable[str], where: Location) -> None:
        """Refuse a table that has no column for an input that one of its outputs depends on."""
        order, present = self.circuit.input_ports.row_order, set(columns)
        missing = sum(1 << place for place, wire in enumerate(order) if wire not in present)
        if missing:
            supports = self.program.supports()
            for output in outputs:
                if needed := supports[self.signals[output] >> 1] & missing:
                    wire = order[needed.bit_length() - 1]
                    raise CircuitError(
                        f"there is no column for input '{wire}', which '{output}' depends on", where
                    )


def build_checks(
    circuit: Circuit, expectations: Iterable[Expectation], by_position: bool = False, signed: bool = False
) -> Checks:
    checks = Checks(circuit, by_position=by_position, signed=signed)
    for expectation in expectations:
        checks.add(expectation)
    return checks


def checks_by_port(
    program: Program,
    ports: Ports,
    triples: Mapping[str, Sequence[int]],
    source: str,
    expectation: int,
    signed: bool,
) -> tuple[list[Check], list[WordCheck]]:
    """Checks from outputs' actual, expected and scored signals. A bus is scored where all its bits are."""
    bits, buses = [], []
    read = words.signed if signed else words.unsigned
    for port in ports:
        present = [wire for wire in port.bits if wire in triples]
        bits += [
            Check(wire, source, triples[wire][0], triples[wire][1], triples[wire][2], expectation)
            for wire in present
        ]
        if len(present) == port.width > 1:
            actual, expected, scored = zip(*(triples[wire] for wire in present))
            buses.append(
                WordCheck(
                    port.name, source, read(actual), read(expected), program.all_of(set(scored)), expectation
                )
            )
    return bits, buses


def _renamed(columns: Mapping[str, int], names: Mapping[str, str]) -> dict[str, int]:
    return {names[wire]: column for wire, column in columns.items()}
