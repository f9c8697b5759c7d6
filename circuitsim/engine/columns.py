"""Evaluating signals on rows that are given, and on all rows in order."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from circuitsim.circuit.model import Circuit
from circuitsim.engine.control import Control, run_shards
from circuitsim.engine.costs import Estimate, prefers_compiling
from circuitsim.engine.interpreter import BLOCK_BITS, Interpreter, tally_values
from circuitsim.engine.query import Query, Tally
from circuitsim.logic.bits import block_columns, ones
from circuitsim.logic.lowering import lower
from circuitsim.logic.program import Program

if TYPE_CHECKING:
    from circuitsim.engine.tape import Tape

_BLOCKS_IN_SHARD = 8


class ColumnEvaluator:
    """Evaluates `signals`, with the back end that suits `total_rows` rows over all calls."""

    def __init__(
        self, program: Program, signals: Sequence[int], total_rows: int, control: Control | None = None
    ) -> None:
        # Columns are wanted whole, so no deadline may cut a call short.
        self._control = Control(control.threads, backend=control.backend) if control else Control()
        self._backend: Interpreter | Tape
        estimate = Estimate(Query(program, signals))
        if signals and prefers_compiling(
            estimate, min(total_rows, 1 << 64), self._control, columns=len(program.inputs) + len(signals)
        ):
            from circuitsim.engine.tape import Tape

            self._backend = Tape(Query(program, ()), signals, given_rows=True)
        else:
            self._backend = Interpreter(program, signals)

    def __call__(self, columns: Sequence[int], rows: int) -> list[int]:
        if isinstance(self._backend, Interpreter):
            return self._backend.evaluate(columns, rows)
        return _on_tape(self._backend, columns, rows, self._control)


def evaluate_columns(
    program: Program,
    signals: Sequence[int],
    columns: Sequence[int],
    rows: int,
    control: Control | None = None,
) -> list[int]:
    """A column for each signal, given one for each of the program's inputs."""
    return ColumnEvaluator(program, signals, rows, control)(columns, rows)


def tally_columns(
    query: Query, columns: Sequence[int], rows: int, control: Control
) -> tuple[Tally, list[int]]:
    """The tally of the given rows, and the column of each counted signal."""
    values = evaluate_columns(query.program, query.roots, columns, rows, control)
    return tally_values(query, values, rows), values[: len(query.signals)]


def truth_blocks(circuit: Circuit) -> Iterator[tuple[int, int, list[int]]]:
    """The truth table in ascending blocks: first row, row count, and a column for each output bit."""
    program, signals = lower(circuit)
    count = len(program.inputs)
    bits = min(count, BLOCK_BITS)
    evaluate = ColumnEvaluator(program, [signals[wire] for wire in circuit.outputs], 1 << count)
    for start in range(0, 1 << count, 1 << bits):
        yield start, 1 << bits, evaluate(block_columns(count, start, bits), 1 << bits)


def _on_tape(tape: Tape, columns: Sequence[int], rows: int, control: Control) -> list[int]:
    import numpy as np

    from circuitsim.engine.arrays import from_blocks, to_blocks
    from circuitsim.engine.tape_kernel import SLOT_BYTES

    blocks = -(-rows >> tape.block_bits)
    inputs = to_blocks(columns, blocks)
    outputs = np.empty((blocks, tape.output_bytes // SLOT_BYTES, SLOT_BYTES), np.uint8)

    def work(shard: int) -> None:
        first = shard * _BLOCKS_IN_SHARD
        count = min(_BLOCKS_IN_SHARD, blocks - first)
        tape.run(count, inputs=inputs[first:].ctypes.data, outputs=outputs[first:].ctypes.data)

    run_shards(-(-blocks // _BLOCKS_IN_SHARD), work, lambda shard, result: None, control)
    present = ones(rows)
    return [column & present for column in from_blocks(outputs)]
