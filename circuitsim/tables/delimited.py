"""CSV and TSV, as spreadsheets, pandas and Digital save them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator

from circuitsim.errors import CircuitError, Location
from circuitsim.tables import logisim, plain
from circuitsim.tables.grid_table import GridTable, without_unnamed_columns
from circuitsim.tables.splitting import END, Record, Splitter, split_grid

_QUOTED = re.compile(r'"[^"\n]*"|`[^`\n]*`')
_SNIFFED_LINES = 30


class Delimited(Splitter):
    def __init__(self, separator: str) -> None:
        self.separator = separator
        self._padding_after_quote = re.compile(f'" +(?=[\n{separator}])')

    def records(self, text: str, start: Location) -> Iterator[Record]:
        lines = self._padding_after_quote.sub('"', text).split("\n")
        kept = ("" if self._is_comment(line) else line for line in lines)
        reader = csv.reader(kept, delimiter=self.separator, skipinitialspace=True, strict=True)
        first = number = start.line or 1
        try:
            for row in reader:
                cells = list(map(str.strip, row))
                if any(cells):
                    yield number, cells
                number = first + reader.line_num
        except csv.Error as error:
            raise CircuitError(
                f"this row is not valid CSV: {error}", start.source.at(number), "check its quotation marks"
            ) from None

    def all_cells(self, text: str) -> list[str] | None:
        if '"' in text or "#" in text:
            return None
        return text.replace("\n", f"{self.separator}{END}{self.separator}").split(self.separator)[:-1]

    def chunk_end(self, text: str, start: int, stop: int) -> int:
        stop = super().chunk_end(text, start, stop)
        quotes = text.count('"', start, stop) if text.find('"', start, stop) >= 0 else 0
        while quotes % 2 and stop < len(text):
            start, stop = stop, super().chunk_end(text, stop, stop)
            quotes += text.count('"', start, stop)
        return stop

    def _is_comment(self, line: str) -> bool:
        """A spreadsheet's #N/A starts a row, and # can head a column of row numbers."""
        return line.startswith("#") and (line[1:2] in " #" or self.separator not in line)


def sniff(text: str, separators: str = "\t;,") -> str | None:
    """The separator that cuts most of the first lines into the same number of cells."""
    lines = [_QUOTED.sub("", line) for line in text[: 1 << 20].split("\n", 200)[:200] if line.strip()]
    lines = [line.partition("# ")[0] for line in lines if not line.startswith("# ")][:_SNIFFED_LINES]
    votes = {
        separator: max(
            Counter(line.count(separator) for line in lines if separator in line).values(), default=0
        )
        for separator in separators
    }
    best = max(votes, key=votes.__getitem__)
    return best if 2 * votes[best] >= max(len(lines), 1) else None


def read(text: str, start: Location) -> GridTable:
    separator = sniff(text)
    if separator is None:
        return plain.read(text, start)
    grid = split_grid(text, start, Delimited(separator))
    if grid.header and "|" in grid.header:
        return logisim.from_csv(grid, grid.header)
    return without_unnamed_columns(grid)
