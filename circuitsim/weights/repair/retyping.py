"""Changing a few numbers in a .circ file, and leaving every other character as it was typed."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from circuitsim.circuit.numbers import spell
from circuitsim.circuit.perceptron import Rule
from circuitsim.errors import Location, Source
from circuitsim.lang import syntax
from circuitsim.lang.parser import parse_file

_PIECE = re.compile(r"(?P<comment>#[^\r\n]*)|`[^`\r\n]*`|\S")
_OPTION = re.compile(r"(`?)(w|theta|θ|bias)\1(?:\s|#[^\r\n]*)*=(?:\s|#[^\r\n]*)*")
_LINE_END = re.compile(r"\r\n|\r|\n")


class Edit(NamedTuple):
    start: int
    stop: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    for start, stop, new in sorted(edits, reverse=True):
        text = text[:start] + new + text[stop:]
    return text


def reweighting(text: str, call: Location, old: Rule, new: Rule) -> Iterator[Edit]:
    """The edits that take the gate called at `call` from one rule to the other. `text` is as on disk."""
    opening = next(piece for piece in _PIECE.finditer(text, _offset(text, call)) if piece[0] == "(")
    arguments, _ = _items(text, opening.start())
    given = {
        option[2]: (option.end(), stop) for start, stop in arguments if (option := _OPTION.match(text, start))
    }
    added = ""
    if new.w != old.w:
        weights = f"[{', '.join(map(spell, new.w))}]"
        if "w" in given:
            yield from _list_edits(text, *given["w"], old, new) or [Edit(*given["w"], weights)]
        else:
            added += f", w={weights}"
    if new.theta != old.theta:
        if name := next((name for name in given if name != "w"), None):
            yield Edit(*given[name], spell(-new.theta if name == "bias" else new.theta))
        else:
            added += f", theta={spell(new.theta)}"
    end = arguments[-1][1] if arguments else opening.end()
    yield Edit(end, end, added if arguments else added.removeprefix(", "))


def relocation(text: str, source: Source, folder: str) -> Iterator[Edit]:
    """The edits that keep a file's relative paths true when it is saved in `folder`."""
    home, folder = os.path.realpath(os.path.dirname(source.name)), os.path.realpath(folder)
    if home != folder:
        for token in _paths(parse_file(source).statements):
            if not os.path.isabs(token.value):
                start = _offset(text, token.where) + 1
                path = os.path.relpath(os.path.join(home, token.value), folder)
                yield Edit(start, start + len(token.value), path.replace(os.sep, "/"))


def _paths(statements: Sequence[syntax.Statement]) -> Iterator[syntax.Token]:
    for statement in statements:
        if isinstance(statement, syntax.Import | syntax.ExpectFile):
            yield statement.at
        elif isinstance(statement, syntax.For):
            yield from _paths(statement.body)
        elif isinstance(statement, syntax.If):
            yield from _paths([*statement.then, *statement.otherwise])


def _offset(text: str, where: Location) -> int:
    starts = [int(text.startswith("\ufeff")), *(end.end() for end in _LINE_END.finditer(text))]
    return starts[(where.line or 1) - 1] + (where.column or 1) - 1


def _items(text: str, opening: int) -> tuple[list[tuple[int, int]], int]:
    """The span of each item between a pair of brackets, and where the closing bracket ends."""
    spans: list[tuple[int, int]] = []
    depth, is_new = 0, True
    for piece in _PIECE.finditer(text, opening + 1):
        depth += (piece[0] in "([{") - (piece[0] in ")]}")
        if depth < 0:
            break
        if piece[0] == "," and depth == 0:
            is_new = True
        elif not piece["comment"]:
            spans.append((piece.start() if is_new else spans.pop()[0], piece.end()))
            is_new = False
    return spans, piece.end()


def _list_edits(text: str, start: int, stop: int, old: Rule, new: Rule) -> list[Edit]:
    """Edits to single weights, if each is typed out in a list."""
    items, end = _items(text, start) if text[start] == "[" else ([], start)
    if end != stop or len(items) != len(old.w):
        return []
    if len(items) == 1 and re.search(r"\bfor\b", text[start:stop]):
        return []
    return [Edit(*span, spell(after)) for span, before, after in zip(items, old.w, new.w) if before != after]
