"""Checked rows, one by one, for pictures. The engine evaluates them; a score keeps only their totals."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple

from circuitsim.circuit.expectations import Rows
from circuitsim.engine import evaluate_columns
from circuitsim.report.plots.marks import Marks, outcomes, some_rows
from circuitsim.verify.checks import Check, Checks
from circuitsim.verify.scores import OutputScore


class Result(NamedTuple):
    actual: int
    expected: int
    scored: int


class Bus(NamedTuple):
    """Columns of a bus and of the bits that it should have, low bit first."""

    name: str
    actual: Sequence[int]
    expected: Sequence[int]
    wrong: int
    signed: bool


@dataclass(frozen=True, eq=False)
class Sheet(ABC):
    """Rows of one expectation, as bit columns."""

    checks: Checks
    source: str
    outputs: Sequence[str]
    size: int
    inputs: Mapping[str, int]
    """A table may have no column for an input that its outputs do not depend on."""
    caption: str

    @cached_property
    def results(self) -> dict[str, Result]:
        return dict(zip(self.outputs, self._results()))

    def marks(self, output: str, wires: Sequence[str]) -> Marks:
        """The outcomes of `output`, by the values of `wires`."""
        result = self.results[output]
        return Marks(self.size, self._wires(wires), result.actual, outcomes(*result), self.caption)

    def on_rows(self, size: int, inputs: Mapping[str, int], caption: str) -> Sheet:
        """The same expectation on other rows, if it can speak for any row."""
        return self

    @abstractmethod
    def buses(self) -> Iterator[Bus]: ...

    @abstractmethod
    def _results(self) -> Iterator[Result]: ...

    def _wires(self, names: Sequence[str]) -> list[int]:
        return self._evaluate([self.checks.signals[name] for name in names])

    def _evaluate(self, signals: Sequence[int]) -> list[int]:
        columns = [self.inputs.get(wire, 0) for wire in self.checks.circuit.input_ports.row_order]
        return evaluate_columns(self.checks.program, signals, columns, self.size)


@dataclass(frozen=True, eq=False)
class _Computed(Sheet):
    """A formula, a reference or a cover."""

    bits: Sequence[Check]

    def on_rows(self, size: int, inputs: Mapping[str, int], caption: str) -> Sheet:
        return replace(self, size=size, inputs=inputs, caption=caption)

    def buses(self) -> Iterator[Bus]:
        expectations = {bit.expectation for bit in self.bits}
        for word in self.checks.words:
            if word.expectation in expectations:
                width = len(word.actual.bits)
                signals = [word.scored, *word.actual.bits, *word.expected.resized(width)]
                scored, *columns = self._evaluate(signals)
                actual, expected = columns[:width], columns[width:]
                wrong = _differing(actual, expected) & scored
                yield Bus(word.name, actual, expected, wrong, word.actual.low < 0)

    def _results(self) -> Iterator[Result]:
        signals = [signal for bit in self.bits for signal in (bit.actual, bit.expected, bit.scored)]
        columns = self._evaluate(signals)
        return map(Result, columns[0::3], columns[1::3], columns[2::3])


@dataclass(frozen=True, eq=False)
class _Listed(Sheet):
    """A table of explicit rows, or labelled samples."""

    rows: Rows

    def buses(self) -> Iterator[Bus]:
        for port in self.checks.circuit.output_ports:
            if port.width > 1 and all(wire in self.results for wire in port.bits):
                actual, expected, scored = zip(*(self.results[wire] for wire in port.bits))
                wrong = reduce(operator.and_, scored, _differing(actual, expected))
                yield Bus(port.name, actual, expected, wrong, self.checks.signed)

    def _results(self) -> Iterator[Result]:
        for wire, actual in zip(self.outputs, self._wires(self.outputs)):
            yield Result(actual, self.rows.expected[wire], self.rows.scored[wire])


def sheets(checks: Checks) -> list[Sheet]:
    """One for each place that expects something. Nothing is evaluated yet."""
    found: list[Sheet] = []
    for listed in checks.listed:
        rows, caption = listed.rows, "the labelled samples" if listed.are_samples else "the listed rows"
        found.append(
            _Listed(checks, str(listed.where), list(rows.expected), rows.size, rows.inputs, caption, rows)
        )
    # One line may check an output several times, as in a loop; each time is another sheet.
    by_source: dict[tuple[str, int], list[Check]] = {}
    times: Counter[tuple[str, str]] = Counter()
    for check in checks.bits:
        times[check.source, check.name] += 1
        by_source.setdefault((check.source, times[check.source, check.name]), []).append(check)
    if by_source:
        order = checks.circuit.input_ports.row_order
        size, columns, caption = some_rows(len(order))
        inputs = dict(zip(order, columns))
        for (source, _), bits in by_source.items():
            found.append(_Computed(checks, source, [bit.name for bit in bits], size, inputs, caption, bits))
    return found


def paired(scores: Sequence[OutputScore], found: Sequence[Sheet]) -> Iterator[tuple[OutputScore, Sheet]]:
    """Each score with the sheet that holds its rows."""
    waiting: dict[tuple[str, str], list[Sheet]] = {}
    for sheet in reversed(found):
        for name in sheet.outputs:
            waiting.setdefault((sheet.source, name), []).append(sheet)
    for score in scores:
        if candidates := waiting.get((score.source, score.name)):
            yield score, candidates.pop()


def _differing(actual: Sequence[int], expected: Sequence[int]) -> int:
    return reduce(operator.or_, (left ^ right for left, right in zip(actual, expected)))
