"""Samples given from Python, as an array of inputs and an array of labels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from circuitsim.circuit.matching import HasPorts
from circuitsim.circuit.ports import Ports
from circuitsim.errors import CircuitError, Source
from circuitsim.logic.bits import ones
from circuitsim.logic.packing import bit_column, to_columns
from circuitsim.phrases import counted
from circuitsim.tables.base import BaseTable, Sides
from circuitsim.tables.bit_table import unnamed_ports
from circuitsim.tables.lines import Lines, Places
from circuitsim.tables.trits import Trits

if TYPE_CHECKING:
    from numpy.typing import NDArray

_SOURCE = Source("<arrays>")
_ROWS_AT_ONCE = 1 << 12


class ArrayTable(BaseTable):
    """Each array has a row for each sample, and a column for each bit or else for each port."""

    def __init__(self, X: Any, Y: Any) -> None:
        self.where = _SOURCE.at()
        self.X, self.Y = self._matrix("X", X), self._matrix("Y", Y)
        if len(self.X) != len(self.Y):
            raise CircuitError(f"X has {len(self.X):,} rows and Y has {len(self.Y):,}", self.where)

    def lines(self, circuit: HasPorts, *, by_position: bool, as_samples: bool) -> Lines:
        inputs = self._columns("X", self.X, circuit.input_ports)
        outputs = self._columns("Y", self.Y, circuit.output_ports)
        return Lines(len(self.X), inputs, outputs, Places(_SOURCE))

    def ports(self, outputs: Sequence[str] | None) -> Sides:
        named = Ports.from_bits(outputs) if outputs else unnamed_ports("y", self.Y.shape[1])
        return Sides(unnamed_ports("x", self.X.shape[1]), named)

    def _matrix(self, name: str, values: Any) -> NDArray[Any]:
        import numpy as np

        try:
            matrix = np.asarray(values)
            if matrix.dtype == object:
                values = matrix.tolist()
                matrix = np.array(values)
            if isinstance(values, list | tuple) and matrix.dtype.kind == "f" and (abs(matrix) >= 2**53).any():
                # NumPy has rounded long integers, to share one type with the other numbers.
                matrix = np.array(values, dtype=object)
        except ValueError:
            raise CircuitError(f"the rows of {name} differ in length", self.where) from None
        numeric = matrix.dtype == object and all(isinstance(value, int | float) for value in matrix.flat)
        if matrix.ndim not in (1, 2) or not (matrix.dtype.kind in "biuf" or numeric):
            raise CircuitError(f"{name} must be an array of numbers, with a row for each sample", self.where)
        if not len(matrix):
            raise CircuitError(f"{name} has no rows", self.where)
        return matrix[:, None] if matrix.ndim == 1 else matrix

    def _columns(self, name: str, matrix: NDArray[Any], ports: Ports) -> dict[str, Trits]:
        count = matrix.shape[1]
        if count == len(ports.bits):
            columns = dict(zip(ports.bits, self._bits(name, matrix)))
        elif count == len(ports):
            columns = {}
            for place, port in enumerate(ports):
                columns.update(zip(port.bits, self._words(name, matrix, place, port.width)))
        else:
            raise CircuitError(
                f"{name} has {counted(count, 'column')}, for {len(ports.bits)} bits in the circuit",
                self.where,
                f"give a column for each bit, or one for each port: {ports}",
            )
        every_row = ones(len(matrix))
        return {wire: Trits(column, column ^ every_row) for wire, column in columns.items()}

    def _bits(self, name: str, matrix: NDArray[Any], first: int = 0) -> list[int]:
        import numpy as np

        high = np.empty(matrix.shape[::-1], bool)
        # A stretch at a time, so that the transposition stays in the cache.
        for start in range(0, len(matrix), _ROWS_AT_ONCE):
            part = matrix[start : start + _ROWS_AT_ONCE]
            is_high = part == 1
            valid = is_high | (part == 0) | (part == -1)
            if not valid.all():
                row, place = np.argwhere(~valid)[0]
                raise CircuitError(
                    f"{name}[{start + row}, {first + place}] is {part[row, place]}, not 0, 1 or -1",
                    self.where,
                )
            high[:, start : start + _ROWS_AT_ONCE] = is_high.T
        return [bit_column(column) for column in high]

    def _words(self, name: str, matrix: NDArray[Any], place: int, width: int) -> list[int]:
        import numpy as np

        if width == 1:
            return self._bits(name, matrix[:, place : place + 1], place)
        values = matrix[:, place].tolist()
        least, mask = -(1 << width - 1), ones(width)
        exact_below = 2 << np.finfo(matrix.dtype if matrix.dtype.kind == "f" else float).nmant
        for row, value in enumerate(values):
            if not least <= value <= mask or value % 1:
                raise CircuitError(
                    f"{name}[{row}, {place}] is not a whole number of {width} bits", self.where
                )
            if isinstance(value, float) and abs(value) >= exact_below:
                message = f"{name}[{row}, {place}] is a float too large to hold its low bits"
                raise CircuitError(message, self.where, "give the array an integer type")
        return to_columns([int(value) & mask for value in values], width)
