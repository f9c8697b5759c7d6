"""What the BDD solver can be asked, and what it answers."""

from typing import NamedTuple


class Goal(NamedTuple):
    """The number of rows that make one signal 1, with up to `examples` of them.

    With `is_word`, the largest value of an unsigned word instead.
    """

    signals: tuple[int, ...]
    examples: int = 0
    is_word: bool = False


class Answer(NamedTuple):
    goal: int
    """Its index."""
    value: int
    rows: list[int]
