"""Functions of how many inputs are high, from about log n perceptrons.

Each bit of the count is one gate that reads the inputs and the bits above it: bit k is high when the count,
less what the higher bits stand for, reaches 2**k. Parity is bit 0.
"""

from collections.abc import Sequence
from itertools import pairwise

from circuitsim.logic.bits import ones
from circuitsim.logic.program import Program
from circuitsim.logic.words import add_columns
from circuitsim.weights.synthesis.gates import Bounds, whole_gate


def count_bits(program: Program, signals: Sequence[int], bounds: Bounds) -> Sequence[int]:
    """The number of high signals, least significant bit first. Too many are counted in groups."""
    widest = widest_count(bounds)
    columns = [list(signals), *([] for _ in range(len(signals).bit_length() - 1))]
    for place, column in enumerate(columns):
        while min(len(column), widest) > 3:
            group, column[:widest] = column[:widest], []
            for higher, bit in zip(columns[place:], _counter(program, group)):
                higher.append(bit)
    return add_columns(program, columns)


def widest_count(bounds: Bounds) -> int:
    """The most signals that one counter can take."""
    count = bounds.fan_in
    while count + count.bit_length() - 1 > bounds.fan_in:
        count -= 1
    return count if bounds.max_weight is None else min(count, ones(bounds.max_weight.bit_length()))


def _counter(program: Program, signals: Sequence[int]) -> list[int]:
    bits: list[int] = []
    weights = [1] * len(signals)
    for place in reversed(range(len(signals).bit_length())):
        bits.append(whole_gate(program, [*signals, *bits], weights, 1 << place))
        weights.append(-1 << place)
    return bits[::-1]


def two_level_function(
    program: Program, signals: Sequence[int], values: Sequence[int], bounds: Bounds
) -> int | None:
    """The signal that is `values[k]` when k signals are high, in two levels, if the bounds allow that.

    The top gate fires from the start of the first run of 1s. Where a run ends, a gate below it fires and
    takes the distance to the next run off the count.
    """
    negated = values[0]
    changes = [count for count in range(1, len(values)) if values[count] != values[count - 1]]
    starts, ends = [*changes[::2], len(values)], changes[1::2]
    distances = [later - start for start, later in pairwise(starts)][: len(ends)]
    if not bounds.allow_weights([1] * len(signals) + distances):
        return None
    unit = [1] * len(signals)
    ended = [whole_gate(program, signals, unit, end) for end in ends]
    return (
        whole_gate(program, [*signals, *ended], unit + [-distance for distance in distances], starts[0])
        ^ negated
    )


def values_by_count(true: int, false: int, input_count: int) -> list[int] | None:
    """A table's value for each count of high inputs, or None if the count does not decide it."""
    layers = [1]
    for place in range(input_count):
        layers = [low | high << (1 << place) for low, high in zip([*layers, 0], [0, *layers])]
    if any(layer & true and layer & false for layer in layers):
        return None
    known = [bool(layer & true) for layer in layers if layer & (true | false)]
    values = [int(known[0] if known else 0)]
    for layer in layers:
        values.append(int(bool(layer & true)) if layer & (true | false) else values[-1])
    return values[1:]
