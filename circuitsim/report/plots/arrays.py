"""Bit columns as NumPy arrays."""

import numpy as np
from numpy.typing import NDArray


def unpacked(column: int, size: int) -> NDArray[np.bool_]:
    packed = np.frombuffer(column.to_bytes(-(-size // 8), "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(np.bool_)
