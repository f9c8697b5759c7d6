"""From a column's text to bit columns.

A column is one string, with a newline after each cell, so that a million cells are not a million
objects. The shapes that programs write are read in bulk. Anything else, and every error, goes
through `cells.patterns`, once for each distinct cell.
"""

import re

from circuitsim import limits
from circuitsim.errors import CircuitError
from circuitsim.logic.bits import ones
from circuitsim.tables.cells import CellError, Reading, is_bit, patterns
from circuitsim.tables.lines import Places
from circuitsim.tables.packing import MANY_ROWS, WORD, Trits, marked, trits, unpacked_columns

_HEX = "0123456789abcdef"
_HEX_WITH_BIT = [
    "".join(digit + digit.upper() for value, digit in enumerate(_HEX) if value >> place & 1)
    for place in range(4)
]
_LEADING_ZERO = re.compile(r"\n0[0-9]")
_LONGEST_QUOTED = 40


def read_column(name: str, text: str, width: int, reading: Reading, places: Places) -> list[Trits]:
    """One column for each bit, lowest first."""
    size = places.size
    limits.TABLE_BITS.check(size * width, places.source.at())
    if width == 1:
        quick = _single_bits(text, size, reading)
    else:
        quick = _binary(text, size, width)
        if quick is None and reading.usual_numbers:
            quick = _hex(text, size, width) or _decimal(text, size, width)
    return quick or _cell_by_cell(name, text, width, reading, places)


def cells_of(text: str) -> list[str]:
    return text.split("\n")[:-1]


def _cell_by_cell(name: str, text: str, width: int, reading: Reading, places: Places) -> list[Trits]:
    cells = cells_of(text)
    distinct = list(dict.fromkeys(cells))
    try:
        meaning = dict(zip(distinct, patterns(distinct, width, reading)))
    except CellError as error:
        cell = distinct[error.index]
        shown = cell if len(cell) <= _LONGEST_QUOTED else f"{cell[:_LONGEST_QUOTED]}..."
        subject = f"'{shown}'" if cell else "the cell"
        where = places.of(cells.index(cell))
        raise CircuitError(f"{subject} in column '{name}' {error.message}", where, error.hint) from None
    digits = "".join(map(meaning.__getitem__, cells))
    return [trits(digits[place::width]) for place in reversed(range(width))]


def _only(text: str, allowed: str) -> bool:
    return text.isascii() and not text.encode().translate(None, allowed.encode())


def _all_of_length(text: str, size: int, length: int) -> bool:
    return len(text) == size * (length + 1) and text[length :: length + 1] == "\n" * size


def _single_bits(text: str, size: int, reading: Reading) -> list[Trits] | None:
    if len(text) != 2 * size:
        words = [word for word in set(text[:2000].split("\n")[:-1]) if len(word) > 1 and is_bit(word)]
        for word, bit in zip(words, patterns(words, 1, reading)):
            # The other line end keeps a second word from matching what the first left behind.
            text = text.replace(f"{word}\n", f"{bit}\r")
    if len(text) == 2 * size and _only(text[::2], "01-xX*") and _only(text[1::2], "\r\n"):
        return [trits(text[::2])]
    return None


def _binary(text: str, size: int, width: int) -> list[Trits] | None:
    if _all_of_length(text, size, width) and _only(text, "01\n"):
        return [trits(text[place :: width + 1]) for place in reversed(range(width))]
    return None


def _hex(text: str, size: int, width: int) -> list[Trits] | None:
    length = text.index("\n")
    if length < 3 or not _all_of_length(text, size, length):
        return None
    zero, letter, *digits = [text[place :: length + 1] for place in range(length)]
    if not (_only(zero, "0") and _only(letter, "x") and _only("".join(digits), _HEX + _HEX.upper())):
        return None
    columns = [marked(digit, wanted) for digit in reversed(digits) for wanted in _HEX_WITH_BIT]
    return None if any(columns[width:]) else _definite((columns + [0] * width)[:width], size)


def _decimal(text: str, size: int, width: int) -> list[Trits] | None:
    if size < MANY_ROWS or width >= WORD - 1 or not _only(text, "0123456789-\n"):
        return None
    text = f"\n{text}"
    if "\n\n" in text or _LEADING_ZERO.search(text) or not any(digit in text for digit in "23456789"):
        return None
    if "-" in text and (text.count("-") != text.count("\n-") or "-\n" in text or "-0" in text):
        return None
    import numpy as np

    # A number too long for a word is read as the largest word, which the range test refuses.
    values = np.fromstring(text, dtype="<i8", sep="\n")
    if values.min() < -(1 << width - 1) or values.max() >= 1 << width:
        return None
    return _definite(unpacked_columns(values.view(np.uint8).reshape(-1, 8), width), size)


def _definite(columns: list[int], size: int) -> list[Trits]:
    every_row = ones(size)
    return [Trits(column, column ^ every_row) for column in columns]
