"""What the BDD solver can be asked, and what it answers."""

from typing import NamedTuple


class Goal(NamedTuple):
    """The number of rows that make one signal 1, with up to `examples` of them.

    With `is_word`, the largest value of an unsigned word instead. With `wants_nodes`, the diagram itself.
    """

    signals: tuple[int, ...]
    examples: int = 0
    is_word: bool = False
    wants_nodes: bool = False
    is_derived: bool = False
    """Arithmetic on other goals, which mixes their logic and so hides a good order of the variables."""


class NodeList(NamedTuple):
    """Node 0 is false and node 1 true. Each other node k tests the input `order[levels[k]]`."""

    order: list[int]
    root: int
    levels: list[int]
    lows: list[int]
    highs: list[int]


class Answer(NamedTuple):
    goal: int
    """Its index."""
    value: int
    rows: list[int]
    nodes: NodeList | None = None
