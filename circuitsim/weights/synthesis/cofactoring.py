"""Logic for truth tables, by splitting on one input after another and sharing the parts that are equal."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from circuitsim.logic.bits import ones
from circuitsim.logic.packing import bit_array, bit_column
from circuitsim.logic.program import FALSE, TRUE, Program
from circuitsim.weights.separation.demands import Array
from circuitsim.weights.synthesis.gates import MOST_TABLE_INPUTS, Bounds, gate_for, whole_gate
from circuitsim.weights.synthesis.goals import Truth

_MOST_COMPARED = 256
"""A part with don't-cares is compared with this many earlier ones, any of which may serve for it."""


def add_diagram(
    program: Program, signals: Sequence[int], tables: Sequence[Truth], bounds: Bounds
) -> list[int]:
    """The signal of each table. Bit i of a row number stands for `signals[i]`."""
    size = 1 << len(signals)
    cells = np.array([bit_array(true, size) - bit_array(false, size) for true, false in tables]).view(np.int8)
    order = _input_order(cells, len(signals))
    axes = [0, *(len(signals) - place for place in order)]
    cells = cells.reshape(-1, *[2] * len(signals)).transpose(axes).reshape(-1, size)
    diagram = _Diagram(program, [signals[place] for place in reversed(order)], bounds)
    return [diagram.build(Truth(bit_column(row > 0), bit_column(row < 0)), len(signals))[0] for row in cells]


def _input_order(parts: Array, input_count: int) -> list[int]:
    """The inputs, each the one that splits what is left into the fewest different parts.

    A row of `parts` is a table of +1 for true, -1 for false and 0 for don't care.
    """
    order, left = [], list(range(input_count))
    while left:
        splits = (
            _distinct(parts.reshape(len(parts), -1, 2, 1 << at).swapaxes(1, 2).reshape(2 * len(parts), -1))
            for at in range(len(left))
        )
        at, parts = min(enumerate(splits), key=lambda split: len(split[1]))
        order.append(left.pop(at))
    return order


def _distinct(parts: Array) -> Array:
    """One row for all that are equal or opposite."""
    first_cared = parts[np.arange(len(parts)), (parts != 0).argmax(axis=1)]
    rows = np.ascontiguousarray(parts * first_cared[:, None])
    return np.unique(rows.view(f"V{rows.shape[1]}")).view(np.int8).reshape(-1, rows.shape[1])


class _Diagram:
    def __init__(self, program: Program, signals: Sequence[int], bounds: Bounds) -> None:
        self.program, self.signals, self.bounds = program, signals, bounds
        self.built: dict[int, dict[int, int]] = defaultdict(dict)
        """By number of inputs, the signal of each complete table so far."""

    def build(self, wanted: Truth, width: int) -> tuple[int, int]:
        """A signal of the first `width` inputs that meets `wanted`, and its complete table."""
        everywhere, built = ones(1 << width), self.built[width]
        if not wanted.true or not wanted.false:
            return (TRUE, everywhere) if wanted.true else (FALSE, 0)
        complete = wanted.true | wanted.false == everywhere
        for table in [wanted.true] if complete else islice(built, 2 * _MOST_COMPARED):
            if table in built and table & wanted.true == wanted.true and not table & wanted.false:
                return built[table], table
        signal = self._one_gate(wanted.true, width) if complete else None
        signal, table = self._split(wanted, width) if signal is None else (signal, wanted.true)
        built.setdefault(table, signal)
        built.setdefault(table ^ everywhere, signal ^ 1)
        return signal, table

    def _one_gate(self, table: int, width: int) -> int | None:
        gate = gate_for(table, self.signals[:width]) if 3 < width <= MOST_TABLE_INPUTS else None
        # The mapper finds the narrow ones itself, and can merge them with their readers.
        if gate and len(gate.inputs) > 3 and self.bounds.allow(gate):
            return whole_gate(self.program, gate.inputs, *gate.form)
        return None

    def _split(self, wanted: Truth, width: int) -> tuple[int, int]:
        program, select, half = self.program, self.signals[width - 1], 1 << width - 1
        low = Truth(wanted.true & ones(half), wanted.false & ones(half))
        high = Truth(wanted.true >> half, wanted.false >> half)
        if not (low.true & high.false or low.false & high.true):
            signal, table = self.build(Truth(low.true | high.true, low.false | high.false), width - 1)
            return signal, table | table << half
        (if_low, low_table), (if_high, high_table) = self.build(low, width - 1), self.build(high, width - 1)
        if not low_table & ~high_table:
            signal = program.or_(if_low, program.and_(select, if_high))
        elif not high_table & ~low_table:
            signal = program.or_(if_high, program.and_(select ^ 1, if_low))
        else:
            signal = program.mux(select, if_low, if_high)
        return signal, low_table | high_table << half
