"""Checked rows, one by one, for pictures. The engine evaluates them; a score keeps only their totals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from circuitsim.engine import evaluate_columns
from circuitsim.report.marks import Marks, outcomes, some_rows
from circuitsim.verify.checks import Check, Checks, Listed


class Bus(NamedTuple):
    """Columns of a number and of its expected value: of one width, in two's complement, low bit first."""

    name: str
    actual: Sequence[int]
    expected: Sequence[int]
    wrong: int
    signed: bool


class Sheet:
    """The rows of one expectation as bit columns: those that it lists, or else all rows or a sample."""

    def __init__(
        self,
        checks: Checks,
        source: str,
        size: int,
        inputs: Mapping[str, int],
        caption: str,
        listed: Listed | None,
    ) -> None:
        self.checks = checks
        self.source = source
        self.size = size
        self.inputs = inputs
        """A table may have no column for an input that its outputs do not depend on."""
        self.caption = caption
        self.listed = listed

    @property
    def outputs(self) -> list[str]:
        return list(self.listed.rows.expected) if self.listed else [check.name for check in self._bits]

    @cached_property
    def results(self) -> dict[str, tuple[int, int, int]]:
        """The actual, expected and scored columns of each output."""
        if self.listed:
            rows = self.listed.rows
            actual = self.wires(self.outputs)
            return {
                name: (column, rows.expected[name], rows.scored[name])
                for name, column in zip(self.outputs, actual)
            }
        columns = iter(
            self._evaluate(
                [signal for bit in self._bits for signal in (bit.actual, bit.expected, bit.scored)]
            )
        )
        return dict(zip(self.outputs, zip(columns, columns, columns)))

    def wires(self, names: Sequence[str]) -> list[int]:
        return self._evaluate([self.checks.signals[name] for name in names])

    def marks(self, output: str, wires: Sequence[str]) -> Marks:
        """The outcomes of `output`, by the values of `wires`."""
        results = self.results[output]
        return Marks(self.size, self.wires(wires), results[0], outcomes(*results), self.caption)

    def on_rows(self, size: int, inputs: Mapping[str, int], caption: str) -> Sheet:
        """The same expectation on other rows, unless it lists its own."""
        return self if self.listed else Sheet(self.checks, self.source, size, inputs, caption, None)

    def buses(self) -> Iterator[Bus]:
        if self.listed:
            yield from self._listed_buses()
        for word in self.checks.words if not self.listed else ():
            if word.source == self.source:
                width = max(len(word.actual.bits), len(word.expected.bits)) + 1
                scored, *columns = self._evaluate(
                    [word.scored, *word.actual.resized(width), *word.expected.resized(width)]
                )
                actual, expected = columns[:width], columns[width:]
                wrong = _differing(actual[: len(word.actual.bits)], expected) & scored
                yield Bus(word.name, actual, expected, wrong, word.actual.low < 0)

    def _listed_buses(self) -> Iterator[Bus]:
        signed = self.checks.signed
        for port in self.checks.circuit.output_ports:
            if port.width > 1 and all(wire in self.results for wire in port.bits):
                actual, expected, scored = zip(*(self.results[wire] for wire in port.bits))
                if len(set(scored)) == 1:
                    extended = ([*columns, columns[-1] * signed] for columns in (actual, expected))
                    yield Bus(
                        port.name,
                        next(extended),
                        next(extended),
                        _differing(actual, expected) & scored[0],
                        signed,
                    )

    @cached_property
    def _bits(self) -> list[Check]:
        return [check for check in self.checks.bits if check.source == self.source]

    def _evaluate(self, signals: Sequence[int]) -> list[int]:
        columns = [self.inputs.get(wire, 0) for wire in self.checks.circuit.input_ports.row_order]
        return evaluate_columns(self.checks.program, signals, columns, self.size)


def sheets(checks: Checks) -> list[Sheet]:
    """One for each place that expects something. Nothing is evaluated yet."""
    found = [
        Sheet(
            checks,
            str(listed.where),
            listed.rows.size,
            listed.rows.inputs,
            "samples" if listed.are_samples else "listed rows",
            listed,
        )
        for listed in checks.listed
    ]
    if checks.bits:
        order = checks.circuit.input_ports.row_order
        size, columns, caption = some_rows(len(order))
        inputs = dict(zip(order, columns))
        sources = dict.fromkeys(check.source for check in checks.bits)
        found += [Sheet(checks, source, size, inputs, caption, None) for source in sources]
    return found


def _differing(actual: Sequence[int], expected: Sequence[int]) -> int:
    rows = 0
    for left, right in zip(actual, expected):
        rows |= left ^ right
    return rows
