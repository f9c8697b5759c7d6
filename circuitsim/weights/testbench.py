"""A fixed set of rows with their expected values, on which many variants of one circuit are tried."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from circuitsim.circuit.perceptron import Rule
from circuitsim.engine import evaluate_columns
from circuitsim.logic.bits import counting_columns, random_columns
from circuitsim.logic.lowering import lower_gates
from circuitsim.verify.checks import Checks

_MOST_ENUMERATED_INPUTS = 20
_SAMPLED_ROWS = 1 << 14


class Batch(NamedTuple):
    """Bit columns: the inputs in row order, and for each checked output its expected and scored ones."""

    size: int
    inputs: Sequence[int]
    outputs: Sequence[tuple[str, int, int]]


class Outcome(NamedTuple):
    batch: Batch
    wrong: list[int]
    """For each of the batch's outputs, the rows where it is wrong."""
    watched: dict[str, int]


class Testbench:
    def __init__(self, checks: Checks, seed: int = 0) -> None:
        self.circuit = checks.circuit
        self._gates = self.circuit.gates()
        order = self.circuit.input_ports.row_order
        self.is_complete = not checks.bits or len(order) <= _MOST_ENUMERATED_INPUTS
        """Whether every scored row is here, and not just a random sample of them."""
        self.batches = [self._of_signals(checks, seed)] if checks.bits else []
        for rows, where, *_ in checks.listed:
            checks.require_columns(rows.expected, rows.inputs, where)
            outputs = [(wire, column, rows.scored[wire]) for wire, column in rows.expected.items()]
            self.batches.append(Batch(rows.size, [rows.inputs.get(wire, 0) for wire in order], outputs))

    def _of_signals(self, checks: Checks, seed: int) -> Batch:
        count = len(checks.program.inputs)
        size = 1 << count if self.is_complete else _SAMPLED_ROWS
        inputs = counting_columns(count) if self.is_complete else random_columns(count, size, seed)
        signals = [signal for check in checks.bits for signal in (check.expected, check.scored)]
        columns = evaluate_columns(checks.program, signals, inputs, size)
        return Batch(
            size, inputs, list(zip((check.name for check in checks.bits), columns[::2], columns[1::2]))
        )

    def run(self, changes: Mapping[str, Rule], watched: Sequence[str] = ()) -> Iterator[Outcome]:
        """Each batch's outcome when the gates of some wires follow other rules."""
        changed = {wire: rule.on(self._gates[wire].inputs) for wire, rule in changes.items()}
        program, signals = lower_gates(self.circuit.input_ports.row_order, self._gates | changed)
        for batch in self.batches:
            wires = [*(output[0] for output in batch.outputs), *watched]
            columns = evaluate_columns(program, [signals[wire] for wire in wires], batch.inputs, batch.size)
            wrong = [
                (actual ^ expected) & scored for actual, (_, expected, scored) in zip(columns, batch.outputs)
            ]
            yield Outcome(batch, wrong, dict(zip(watched, columns[len(wrong) :])))
