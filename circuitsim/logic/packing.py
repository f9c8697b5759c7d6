"""Turning rows into bit columns and back. NumPy is imported only for jobs that repay its start-up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from circuitsim.logic.bits import transpose

if TYPE_CHECKING:
    from numpy.typing import NDArray

MANY_ROWS = 70_000
WORD = 64


def to_rows(columns: Sequence[int], size: int) -> list[int]:
    """For each row, the number whose bit i comes from `columns[i]`."""
    if size < MANY_ROWS or not columns:
        return transpose(columns, size)
    packed = packed_rows(columns, size)
    if len(columns) <= WORD:
        numbers: list[int] = packed.view("<u8").ravel().tolist()
        return numbers
    return [int.from_bytes(row, "little") for row in packed.view(f"V{packed.shape[1]}").ravel().tolist()]


def to_columns(numbers: Sequence[int], width: int) -> list[int]:
    """The `width` bit columns of one number for each row."""
    if len(numbers) < MANY_ROWS:
        return transpose(numbers, width)
    import numpy as np

    if width <= WORD:
        return unpacked_columns(np.array(numbers, "<u8").view(np.uint8).reshape(-1, 8), width)
    length = -(-width // 8)
    content = b"".join([number.to_bytes(length, "little") for number in numbers])
    return unpacked_columns(np.frombuffer(content, np.uint8).reshape(-1, length), width)


def packed_rows(columns: Sequence[int], size: int) -> NDArray[Any]:
    """The bytes of each row's number, lowest first, padded to whole words."""
    import numpy as np

    packed = np.zeros((size, -(-len(columns) // WORD) * 8), np.uint8)
    for start in range(0, len(columns), 8):
        lane = np.zeros(size, np.uint8)
        for column in reversed(columns[start : start + 8]):
            lane += lane
            lane |= bit_array(column, size)
        packed[:, start // 8] = lane
    return packed


def unpacked_columns(packed: NDArray[Any], width: int) -> list[int]:
    """The first `width` bit columns of an array with a row of bytes, lowest first, for each number."""
    columns = []
    for start in range(0, width, 8):
        lane = packed[:, start // 8].copy()
        columns += [bit_column(lane & 1 << place) for place in range(min(8, width - start))]
    return columns


def bit_array(column: int, size: int) -> NDArray[Any]:
    import numpy as np

    content = np.frombuffer(column.to_bytes(-(-size // 8), "little"), np.uint8)
    return np.unpackbits(content, count=size, bitorder="little")


def bool_array(column: int, size: int) -> NDArray[Any]:
    return bit_array(column, size).view(bool)


def bit_column(values: NDArray[Any]) -> int:
    import numpy as np

    return int.from_bytes(np.packbits(values, bitorder="little").tobytes(), "little")
