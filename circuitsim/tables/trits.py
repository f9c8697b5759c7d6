"""Columns in which each line holds 0, 1 or neither."""

from typing import NamedTuple

from circuitsim.logic.bits import ones


class Trits(NamedTuple):
    """The lines on which a wire is 1, and those on which it is 0. The others leave it open."""

    ones: int
    zeros: int

    @property
    def given(self) -> int:
        return self.ones | self.zeros


def marked(characters: str, wanted: str) -> int:
    """The bit column of the places where ASCII `characters` holds one of `wanted`."""
    if not any(character in characters for character in wanted):
        return 0
    table = bytearray(b"0" * 256)
    for character in wanted:
        table[ord(character)] = ord("1")
    return int(characters.encode().translate(table)[::-1], 2)


def trits(characters: str) -> Trits:
    """One character for each line: 0, 1, or anything else for neither."""
    if not characters or characters.encode().translate(None, b"01"):
        return Trits(marked(characters, "1"), marked(characters, "0"))
    high = int(characters[::-1], 2)
    return Trits(high, high ^ ones(len(characters)))
