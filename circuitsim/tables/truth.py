"""IWLS .truth files: a line for each output, whose last character is row 0. Input 0 is the row's low bit."""

import re

from circuitsim import limits
from circuitsim.errors import CircuitError, Location
from circuitsim.logic.bits import counting_columns, ones
from circuitsim.tables.base import Sides
from circuitsim.tables.bit_table import BitTable, unnamed_ports
from circuitsim.tables.lines import Lines, Places
from circuitsim.tables.splitting import numbered
from circuitsim.tables.trits import Trits, trits

_NOT_A_BIT = re.compile(r"[^-01]")


def read(text: str, start: Location) -> BitTable:
    source, size = start.source, 0
    columns = []
    for number, line in numbered(text, start):
        digits = line.partition("#")[0].strip()
        if not digits:
            continue
        if stray := _NOT_A_BIT.search(digits):
            where = source.at(number, line.index(digits) + stray.start() + 1)
            raise CircuitError(f"'{stray[0]}' is not a bit", where, "a .truth file holds lines of 0s and 1s")
        size = size or len(digits)
        if len(digits) != size or size.bit_count() != 1:
            wanted = "a power of two" if len(digits) == size else f"{size:,}, as on the first line"
            raise CircuitError(f"this line has {len(digits):,} bits, not {wanted}", source.at(number))
        columns.append(trits(digits[::-1]))
    if not columns:
        raise CircuitError("this table is empty", source.at())
    count = size.bit_length() - 1
    limits.TABLE_BITS.check(size * count, source.at())
    sides = Sides(unnamed_ports("x", count), unnamed_ports("y", len(columns)))
    inputs = (Trits(column, column ^ ones(size)) for column in counting_columns(count))
    lines = Lines(size, dict(zip(sides[0].bits, inputs)), dict(zip(sides[1].bits, columns)), Places(source))
    return BitTable(sides, lines, source.at())
