"""Shortcuts for cutting many lines that a program wrote, which make no object for each cell."""

import string
from collections.abc import Sequence

MINUS_ONE = "\1"
"""In a column's text, the cell -1. It needs a spelling of its own, since on a bus it is not 0."""

_ALPHANUMERIC = (string.ascii_letters + string.digits + MINUS_ONE).encode()
_SHAPE = bytes.maketrans(_ALPHANUMERIC, b"0" * len(_ALPHANUMERIC))
_SHORT_FORMS = {"-1": MINUS_ONE, "-1.0": MINUS_ONE, "+1": "1", "1.0": "1", "0.0": "0"} | {
    spelling: word[0] for word in ("True", "False") for spelling in (word, word.upper(), word.lower())
}
_SAMPLED = 2000


def has_one_layout(chunk: str, size: int) -> bool:
    """Whether the `size` lines differ only in their letters and digits, so that the cells line up."""
    length = chunk.index("\n") + 1
    if len(chunk) != size * length or not chunk.isascii():
        return False
    shape = chunk.encode().translate(_SHAPE)
    return shape == shape[:length] * size


def aligned_columns(chunk: str, size: int, first_cells: Sequence[str]) -> list[str] | None:
    """The columns of lines with one layout, given the cells of the first."""
    content, length = chunk.encode(), len(chunk) // size
    columns, stop = [], 0
    for cell in first_cells:
        # Only a cell that starts with a letter or digit is sure to be found in its own place.
        start = chunk.find(cell, stop, length)
        if start < 0 or cell[:1].encode().translate(_SHAPE) not in (b"", b"0") or '"' in cell:
            return None
        stop = start + len(cell)
        column = bytearray(b"\n") * (size * (len(cell) + 1))
        for place in range(len(cell)):
            column[place :: len(cell) + 1] = content[start + place :: length]
        columns.append(column.decode())
    return columns


def abbreviated(chunk: str, separator: str) -> str:
    """The lines with each cell such as False, 1.0 or -1 cut to one character that means the same."""
    cells = chunk[:_SAMPLED].replace("\n", separator).split(separator)
    if 4 * sum(cell in _SHORT_FORMS for cell in cells) < len(cells):
        return chunk
    import numpy as np

    text = np.frombuffer(f"\n{chunk}".encode(), np.uint8).copy()
    edge = (text == ord(separator)) | (text == ord("\n"))
    for word in _SHORT_FORMS.keys() & cells:
        found = edge[: -len(word) - 1] & edge[len(word) + 1 :]
        places = [text[place : place + len(found)] for place in range(1, len(word) + 1)]
        for place, character in zip(places, word):
            found &= place == ord(character)
        for place, old, new in zip(places, word, _SHORT_FORMS[word].ljust(len(word), "\0")):
            place ^= found.view(np.uint8) * np.uint8(ord(old) ^ ord(new))
    return text[1:].tobytes().translate(None, b"\0").decode()
