"""The .cmp files of nand2tetris."""

from functools import partial

from circuitsim.errors import CircuitError, Location
from circuitsim.tables.cells import Reading, mark_by_column
from circuitsim.tables.grid_table import GridTable
from circuitsim.tables.markdown import Barred
from circuitsim.tables.splitting import split_grid

# A program writes these files and never drops a leading zero, so a short 10 is ten.
_READING = Reading(partial(mark_by_column, refuse_doubt=False))


def read(text: str, start: Location) -> GridTable:
    grid = split_grid(text, start, Barred())
    if "time" in (grid.header or ()):
        raise CircuitError(
            "the 'time' column makes this a test of a clocked chip", grid.where, "circuits are combinational"
        )
    table = GridTable(grid, reading=_READING)
    unpadded = set(start.source.line(grid.where.line or 1).split("|"))
    table.headers = [header._replace(maybe_cut=header.name in unpadded) for header in table.headers]
    return table
