"""One output of a target, in the form that each way of fitting needs."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from circuitsim import limits
from circuitsim.engine import evaluate_columns
from circuitsim.logic.bits import counting_columns, ones, random_columns, set_bits
from circuitsim.logic.packing import bit_column, bool_array, packed_rows, to_rows
from circuitsim.logic.program import FALSE, Program
from circuitsim.logic.rewrite import extract
from circuitsim.weights.separation.bdd_rows import diagrams
from circuitsim.weights.separation.conflicts import Conflict, reversal
from circuitsim.weights.separation.demands import Array, Demands, RowList, unpack
from circuitsim.weights.separation.search import smallest
from circuitsim.weights.separation.truth_tables import table_demands
from circuitsim.weights.targets.target import Target

_MOST_TABLED_INPUTS = 22
_PROBES, _PROBED_INPUTS = 64, 8
_SAMPLES, _MOST_SAMPLED_INPUTS = 4096, 64


@dataclass(frozen=True)
class ListedOutput:
    """Rows as bit columns: one for each of `wires`, and one each for where the output is 1 and 0."""

    name: str
    wires: Sequence[str]
    size: int
    columns: Sequence[int]
    true: int
    false: int

    def demands(self) -> Demands | Conflict:
        count = len(self.wires)
        packed = packed_rows(self.columns, self.size)
        sides = [packed[bool_array(side, self.size)] for side in (self.true, self.false)]
        if count <= _MOST_TABLED_INPUTS and 1 << count <= max(4096, 64 * self.size):
            return table_demands(_as_table(sides[0], count), _as_table(sides[1], count), count)
        for row in sorted(set(unpack(sides[0])).intersection(unpack(sides[1]))):
            return Conflict.of([row], [row])
        return Demands(count, *(RowList(side[:, : (count + 7) // 8]) for side in sides))

    def examples(self) -> tuple[Array, Array]:
        """The scored rows in order, as a matrix of bits, and their labels."""
        scored = bool_array(self.true | self.false, self.size)
        packed = packed_rows(self.columns, self.size)[scored]
        inputs = np.unpackbits(packed, axis=1, count=len(self.wires), bitorder="little")
        return inputs, bool_array(self.true, self.size)[scored]


@dataclass(frozen=True)
class LogicOutput:
    """A program over `wires`, with the signals that say where the output is 1 and where it is 0."""

    name: str
    wires: Sequence[str]
    program: Program
    sides: Sequence[int]

    def demands(self) -> Demands | Conflict:
        count = len(self.wires)
        if count <= _MOST_TABLED_INPUTS:
            table = self._listed()
            return table_demands(table.true, table.false, count)
        return self._probe() or self._sample() or Demands(count, *diagrams(self.program, self.sides))

    def examples(self) -> tuple[Array, Array]:
        limits.LEARNED_INPUTS.check(len(self.wires))
        return self._listed().examples()

    def _listed(self) -> ListedOutput:
        return self._on(counting_columns(len(self.wires)), 1 << len(self.wires))

    def _on(self, columns: Sequence[int], size: int) -> ListedOutput:
        true, false = evaluate_columns(self.program, self.sides, columns, size)
        return ListedOutput(self.name, self.wires, size, columns, true, false)

    def _probe(self) -> Conflict | None:
        """Look for a plain conflict where all but a few inputs are fixed. Most wide functions have many."""
        generator, count, size = random.Random(0), len(self.wires), 1 << _PROBED_INPUTS
        columns = [0] * count
        for probe in range(_PROBES):
            # Probes differ in how many inputs are high, so that some meet the boundary.
            share = 0.5 if probe % 2 else probe / _PROBES
            block = [ones(size) * (generator.random() < share) for _ in range(count)]
            for place, column in zip(
                generator.sample(range(count), _PROBED_INPUTS), counting_columns(_PROBED_INPUTS)
            ):
                block[place] = column
            columns = [column << size | part for column, part in zip(columns, block)]
        sides = evaluate_columns(self.program, self.sides, columns, size * _PROBES)
        for start in range(0, size * _PROBES, size):
            true, false = (side >> start & ones(size) for side in sides)
            if conflict := reversal(true, false, _PROBED_INPUTS):
                return conflict.renamed(
                    to_rows([column >> start & ones(size) for column in columns], size).__getitem__
                )
        return None

    def _sample(self) -> Conflict | None:
        """Look for a conflict among random rows, where a curved boundary shows."""
        if len(self.wires) > _MOST_SAMPLED_INPUTS:
            return None
        found = smallest(self._on(random_columns(len(self.wires), _SAMPLES), _SAMPLES).demands(), 0)
        return found if isinstance(found, Conflict) else None


Output = ListedOutput | LogicOutput


def logical_sides(target: Target) -> dict[str, list[int]]:
    """For each output, the signals of the rows where it must be 1 and 0. Listed rows are left out."""
    program, sides = target.checks.program, {wire: [FALSE, FALSE] for wire in target.output_ports.bits}
    for check in target.checks.bits:
        for side in (0, 1):
            rows = program.and_(check.scored, check.expected ^ side)
            sides[check.name][side] = program.or_(sides[check.name][side], rows)
    return sides


def outputs_of(target: Target) -> Iterator[Output]:
    checks = target.checks
    program, order = checks.program, target.input_ports.row_order
    for name, signals in logical_sides(target).items():
        tables = [
            ListedOutput(
                name,
                tuple(rows.inputs),
                rows.size,
                tuple(rows.inputs.values()),
                rows.expected[name] & rows.scored[name],
                ~rows.expected[name] & rows.scored[name],
            )
            for rows, *_ in checks.listed
            if name in rows.expected
        ]
        if len(tables) == 1 and signals == [FALSE, FALSE]:
            yield tables[0]
            continue
        for table in tables:
            inputs = [checks.signals[wire] for wire in table.wires]
            signals = [program.or_(*pair) for pair in zip(signals, _as_signals(program, table, inputs))]
        inputs = program.inputs_behind(signals)
        limits.FITTED_INPUTS.check(len(inputs), target.expectation.where)
        wires = [order[program.place_of(signal)] for signal in inputs]
        yield LogicOutput(name, wires, *extract(program, signals, inputs, keep_wide=True))


def _as_table(packed: Array, input_count: int) -> int:
    present = np.zeros(1 << input_count, bool)
    present[packed.view("<u8").ravel() if input_count else [0] * len(packed)] = True
    return bit_column(present)


def _as_signals(program: Program, table: ListedOutput, inputs: Sequence[int]) -> Iterator[int]:
    rows = to_rows(table.columns, table.size)
    for side in (table.true, table.false):
        yield program.any_of(
            program.all_of(signal ^ (~rows[line] >> place & 1) for place, signal in enumerate(inputs))
            for line in set_bits(side)
        )
