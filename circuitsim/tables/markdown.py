"""Markdown: the one table in a page."""

import re
from collections.abc import Iterator

from circuitsim.errors import CircuitError, Location
from circuitsim.tables import plain
from circuitsim.tables.grid_table import GridTable, without_unnamed_columns
from circuitsim.tables.splitting import END, Record, Splitter, numbered, split_grid

_RULE = re.compile(r"\n(?=[^\n]*\|)[ \t|]*:?-+:?(?:[ \t]*\|[ \t|]*:?-+:?)*[ \t|]*(?=\n|\Z)")
_NO_BAR = re.compile(r"\n[ \t]*+[^|\s][^|\n]*+(?=\n|\Z)")
_ROW_WITHOUT_BARS = re.compile(r"\s*[0-9][-0-9x \t]*")
_LATER_ROW = re.compile(r"\n[ \t]*\||\|[ \t]*[-0-9]")
_EMPHASIS = re.compile(r"\*\*(.+)\*\*|\*(.+)\*")
_ESCAPED = re.compile(r"\\([^\w\s]|_)")


class Barred(Splitter):
    """Cells between bars, with or without a bar at either end of the line."""

    separator = "|"

    def records(self, text: str, start: Location) -> Iterator[Record]:
        for number, line in numbered(text, start):
            cells = [cell.strip() for cell in line.strip().removeprefix("|").removesuffix("|").split("|")]
            if any(cells):
                yield number, cells

    def all_cells(self, text: str) -> list[str] | None:
        bare = text.removeprefix("|").replace("\n|", "\n").replace("|\n", "\n")
        return bare.replace("\n", f"|{END}|").split("|")[:-1]


def read(text: str, start: Location) -> GridTable:
    rule = _RULE.search(text)
    if rule is None:
        return plain.read(text, start)
    top = text.rfind("\n", 0, len(text[: rule.start()].rstrip())) + 1
    end = _end_of_table(text, rule.end(), start)
    # The rule is left as a blank line, so that rows keep their line numbers.
    body = _formatting_removed(text[rule.end() : end])
    where = start.source.at(text.count("\n", 0, top) + 1)
    grid = split_grid(f"{text[top : rule.start()]}\n{body}", where, Barred())
    return without_unnamed_columns(grid._replace(header=grid.header and list(map(_name, grid.header))))


def _end_of_table(text: str, body: int, start: Location) -> int:
    """Where prose resumes. Blank lines do not end the table, and no row may follow the prose."""
    prose = _NO_BAR.search(text, body)
    if prose is None:
        return len(text)
    if _ROW_WITHOUT_BARS.fullmatch(prose[0]):
        # Kept, so that it is reported as a row of the wrong length.
        return prose.end()
    if stray := _LATER_ROW.search(text, prose.end()):
        where = start.source.at(text.count("\n", 0, stray.end()) + 1)
        raise CircuitError("this page has more than one table", where, "keep each table in a file of its own")
    return prose.start()


def _formatting_removed(body: str) -> str:
    return body.replace("`", "").replace("**", "").replace("\\", "")


def _name(cell: str) -> str:
    if emphasised := _EMPHASIS.fullmatch(cell):
        cell = emphasised[1] or emphasised[2]
    return cell if cell.startswith("`") else _ESCAPED.sub(r"\1", cell)
