"""A table with a header and cells, whose meaning depends on the widths of the ports that it meets."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import accumulate

from circuitsim import limits
from circuitsim.circuit.matching import HasPorts
from circuitsim.circuit.ports import Ports, bus_port, split_index
from circuitsim.errors import CircuitError
from circuitsim.phrases import did_you_mean
from circuitsim.tables.base import BaseTable, Sides
from circuitsim.tables.cells import USUAL, Reading, implied_width
from circuitsim.tables.columns import cells_of, read_column
from circuitsim.tables.headers import INPUT, OUTPUT, Header, bit_range, match_columns, sides_of
from circuitsim.tables.lines import Lines
from circuitsim.tables.names import unquoted
from circuitsim.tables.splitting import Grid
from circuitsim.tables.trits import Trits

_INDEX = re.compile(r"|Unnamed: [0-9.]+")


class GridTable(BaseTable):
    """`divider` counts the columns left of the mark between inputs and outputs, if there is one."""

    def __init__(self, grid: Grid, divider: int | None = None, reading: Reading = USUAL) -> None:
        self.grid, self.divider, self.reading = grid, divider, reading
        self.where = grid.places.source.at()
        names = grid.header or [f"x{place}" for place in range(len(grid.columns))]
        self.headers = _sided([Header(unquoted(name)) for name in names], divider)

    def lines(self, circuit: HasPorts, *, by_position: bool, as_samples: bool) -> Lines:
        headers, widths = self.headers, {}
        positional = [
            side
            for side, ports in enumerate(sides_of(circuit))
            if by_position or self.grid.header is None or ports.naming == "none"
        ]
        if positional:
            divider = self._input_columns(circuit)
            headers = _sided(headers, divider)
            columns = (range(divider), range(divider, len(headers)))
            widths = {side: self._widths(columns[side], sides_of(circuit)[side]) for side in positional}
        matches, notes = match_columns(headers, circuit, self.grid.where, widths, skip_unknown=as_samples)
        bits_in_row = sum(len(match.wires) for match in matches if match)
        limits.TABLE_BITS.check(self.grid.places.size * bits_in_row, self.where)
        bound: tuple[dict[str, Trits], ...] = ({}, {})
        for header, text, match in zip(headers, self.grid.columns, matches):
            if match:
                bits = read_column(header.name, text, len(match.wires), self.reading, self.grid.places)
                bound[match.side].update(zip(match.wires, bits))
        places = self.grid.places
        return Lines(places.size, bound[INPUT], bound[OUTPUT], places, self.grid.notes + notes)

    def ports(self, outputs: Sequence[str] | None) -> Sides:
        columns = range(len(self.headers))
        if self.divider is not None:
            chosen = set(columns[self.divider :])
        elif outputs and self.grid.header:
            chosen = {place for name in outputs for place in self._columns_called(name)}
        elif outputs:
            chosen = set(columns[-len(outputs) :])
        else:
            chosen = {columns[-1]}
        wires: tuple[list[str], ...] = ([], [])
        for place in columns:
            name, labels = self._own_port(place)
            wires[place in chosen].extend(bus_port(name, labels).bits if labels else [name])
            limits.TABLE_COLUMNS.check(len(wires[place in chosen]), self.grid.where)
        if self.grid.header is None:
            names = outputs if outputs and self.divider is None else [f"y{n}" for n in range(len(wires[1]))]
            return Sides(Ports.from_bits(wires[INPUT], "none"), Ports.from_bits(names, "none"))
        sides = Sides(Ports.from_bits(wires[INPUT]), Ports.from_bits(wires[OUTPUT]))
        if self.divider is not None:
            self.check_marked_outputs(sides.output_ports, outputs or ())
        return sides

    def _columns_called(self, name: str) -> list[int]:
        """The column with this name, or else those that hold bits of the bus with this name."""
        for fold in (str, str.casefold):
            for spelling in (str, _stem):
                found = [
                    n for n, header in enumerate(self.headers) if fold(spelling(header.name)) == fold(name)
                ]
                if found:
                    return found
        known = [header.name for header in self.headers]
        hint = did_you_mean(name, known) or f"its columns are {', '.join(known[:20])}"
        raise CircuitError(f"this table has no column '{name}'", self.grid.where, hint)

    def _own_width(self, place: int) -> int:
        return len(self._own_port(place)[1]) or 1

    def _own_port(self, place: int) -> tuple[str, Sequence[int]]:
        """The name and bit labels that a column implies by its header and cells. A wire has no labels."""
        name, text = self.headers[place].name, self.grid.columns[place]
        labels: Sequence[int]
        if sliced := bit_range(name):
            name, labels = sliced
        else:
            single = len(text) == 2 * self.grid.places.size and not text.strip("01\n")
            width = 1 if single else implied_width(list(set(cells_of(text))))
            if width == 1:
                return name, ()
            indexed = split_index(name)
            name, width = indexed if indexed and indexed[1] >= width else (name, width)
            labels = range(width)
        limits.BUS_WIDTH.check(len(labels), self.grid.where)
        return name, labels

    def _input_columns(self, circuit: HasPorts) -> int:
        """How many columns are inputs, when names cannot tell."""
        inputs, outputs = sides_of(circuit)
        count = len(self.headers)
        if self.divider is not None:
            return self.divider
        if count == len(inputs) + len(outputs):
            return len(inputs)
        totals = accumulate(map(self._own_width, range(count)))
        return sum(total <= len(inputs.bits) for total in totals)

    def _widths(self, columns: range, ports: Ports) -> list[int]:
        if len(columns) == len(ports.bits):
            return [1] * len(columns)
        if len(columns) == len(ports):
            return [port.width for port in ports]
        return self._implied_widths(columns)

    def _implied_widths(self, columns: range) -> list[int]:
        widths = list(map(self._own_width, columns))
        limits.TABLE_COLUMNS.check(sum(widths), self.grid.where)
        return widths


def without_unnamed_columns(grid: Grid) -> GridTable:
    """Drop pandas's index and empty columns. One empty column between others is Digital's divider."""
    if grid.header is None:
        return GridTable(grid)
    names: list[str] = []
    columns, gaps, notes = [], set(), grid.notes
    for place, (name, column) in enumerate(zip(grid.header, grid.columns), 1):
        if not name and len(column) == grid.places.size:
            gaps.add(len(names))
        elif not names and _INDEX.fullmatch(name):
            notes += (f"{grid.where}: skipped column {place}, which has no name, as an index",)
        else:
            names.append(name or f"(number {place}, with no name)")
            columns.append(column)
    if not names:
        raise CircuitError("no column of this table has a name", grid.where)
    gaps -= {0, len(names)}
    return GridTable(
        grid._replace(header=names, columns=columns, notes=notes), gaps.pop() if len(gaps) == 1 else None
    )


def _sided(headers: Sequence[Header], divider: int | None) -> list[Header]:
    if divider is None:
        return list(headers)
    return [header._replace(side=INPUT if n < divider else OUTPUT) for n, header in enumerate(headers)]


def _stem(name: str) -> str:
    indexed = split_index(name) or bit_range(name)
    return indexed[0] if indexed else name
