"""What one perceptron is asked to do: the rows on which it must fire, and those on which it must not.

A row is an integer whose bit i is input i.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from circuitsim.logic.bits import set_bits
from circuitsim.logic.packing import bit_array

Array = NDArray[Any]

_BYTE_BITS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")


class RowSet(Protocol):
    """Rows, perhaps too many to list, of which a search only ever needs the extreme ones."""

    def lightest(self, weights: Array, count: int) -> list[int]:
        """About `count` rows with low weighted sums, the very lowest first. No rows if the set is empty."""


class Demands:
    def __init__(self, input_count: int, true: RowSet, false: RowSet) -> None:
        self.input_count = input_count
        self.true = true
        self.false = false

    @classmethod
    def listed(cls, input_count: int, true: Sequence[int], false: Sequence[int]) -> Demands:
        return cls(input_count, RowList(pack(true, input_count)), RowList(pack(false, input_count)))

    def gap(self, weights: Sequence[int]) -> tuple[int | None, int | None]:
        """Exactly, the highest sum of a false row and the lowest of a true one; None where there is none."""
        vector = exact_vector(weights)
        high, low = (
            sum(weights[place] for place in set_bits(rows[0])) if rows else None
            for rows in (self.false.lightest(-vector, 1), self.true.lightest(vector, 1))
        )
        return high, low


class RowList:
    """Rows in a matrix of bytes, eight inputs to a byte."""

    def __init__(self, packed: Array) -> None:
        self.packed = np.asfortranarray(packed)

    def sums(self, weights: Array) -> Array:
        by_byte = np.zeros((self.packed.shape[1], 8), weights.dtype)
        by_byte.flat[: len(weights)] = weights
        total = np.zeros(len(self.packed), weights.dtype)
        for sum_of_byte, column in zip(by_byte @ _BYTE_BITS.T, self.packed.T):
            total += sum_of_byte[column]
        return total

    def lightest(self, weights: Array, count: int) -> list[int]:
        sums = self.sums(weights)
        chosen = np.argpartition(sums, count)[:count] if count < len(sums) else np.arange(len(sums))
        return unpack(self.packed[chosen[np.argsort(sums[chosen], kind="stable")]])


def exact_vector(numbers: Sequence[int]) -> Array:
    """An array in which no sum of `numbers` can overflow."""
    return np.array(numbers, dtype=np.int64 if sum(map(abs, numbers)) < 1 << 61 else object)


def pack(rows: Sequence[int], input_count: int) -> Array:
    size = (input_count + 7) // 8
    content = b"".join([row.to_bytes(size, "little") for row in rows])
    return np.frombuffer(content, np.uint8).reshape(len(rows), size)


def unpack(packed: Array) -> list[int]:
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def row_matrix(rows: Sequence[int], input_count: int) -> Array:
    """0 or 1 for each row and input."""
    return np.unpackbits(pack(rows, input_count), axis=1, count=input_count, bitorder="little")


def rows_of_table(table: int, input_count: int) -> RowList:
    """The rows on which a truth table is 1."""
    numbers = np.flatnonzero(bit_array(table, 1 << input_count)).astype("<u4")
    return RowList(numbers.view(np.uint8).reshape(-1, 4)[:, : (input_count + 7) // 8])
