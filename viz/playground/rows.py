"""Splits a file's text into rows of cells.

The separator is found by trying each one on the start of the file. The right one gives rows of one length, with many
numbers, under a row of names. In `a;b` over `1,5;2,5`, commas give rows of 1 and 3 cells, so semicolons win.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .cells import is_a_number, is_missing

SAMPLE = 200  # This many rows are enough to show a table's shape.

# Each separator, and a pattern for it if several in a row only line the cells up. The earlier one wins a tie.
_SPACES = " ", "[ \t]+"
_DIALECTS = [("\t", ""), ("\t", "\t+"), (";", ""), ("|", ""), (",", ""), _SPACES]


@dataclass
class Row:
    """A row that is not blank. `1, 2,,` has the `cells` 1 and 2, and a `length` of 4."""

    line: int
    cells: list[str]
    length: int
    as_written: Sequence[str] = ()  # the cells with their spaces and line breaks
    has_merged_tabs: bool = False  # whether two tabs were taken as one
    is_a_comment: bool = False

    def cell(self, place: int) -> str:
        """The cell at this place, which is empty beyond the row's end."""
        return self.cells[place] if place < len(self.cells) else ""

    @property
    def number_count(self) -> int:
        """How many of the cells are numbers."""
        return sum(map(is_a_number, self.cells))


def split(text: str, most: int) -> tuple[str, list[Row]]:
    """The text's separator, and up to `most` of its rows."""
    text = re.sub(r"\r\n?", "\n", text)
    try:
        separator, padding = max(_DIALECTS, key=lambda dialect: _how_well_it_splits(text[:100_000], *dialect))
        return separator, _rows(text, separator, padding, most)
    except csv.Error as error:
        raise ValueError(f"the file cannot be read as CSV: {error}. Is a quotation mark left open?") from None


def typical_rows(rows: list[Row]) -> list[Row]:
    """Those of the first rows that have the commonest length. Rows of numbers count for more than lines of prose."""
    sample = [row for row in rows[:SAMPLE] if row.length > 1 and not row.is_a_comment]
    votes = Counter[int]()
    for row in sample:
        votes[row.length] += 1 + round(30 * (row.number_count / len(row.cells)) ** 2)
    length = max(votes, key=votes.__getitem__, default=0)
    return [row for row in sample if row.length == length]


def _rows(text: str, separator: str, padding: str, most: int = SAMPLE) -> list[Row]:
    lines = []
    if padding:
        lines = [line.strip() for line in text.split("\n")]
        text = re.sub(padding, separator, "\n".join(lines))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    for written in reader:
        cells = [cell.strip() for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            rows.append(Row(line, cells, len(written), written, padding == "\t+" and "\t\t" in lines[line - 1]))
        if len(rows) == most:
            break
        line = reader.line_num + 1
    _mark_comments(rows)
    return rows


def _mark_comments(rows: list[Row]) -> None:
    """A comment starts with #, % or //. But if most rows start with a tag such as #1 or #ff0000, those are data."""
    marked = [row for row in rows if row.cells[0].startswith(("#", "%", "//")) and not is_missing(row.cells[0])]
    tagged = {row.line for row in marked if re.fullmatch(r"#\w+", row.cells[0]) and len(row.cells) > 1}
    for row in marked:
        row.is_a_comment = row.line not in tagged or 2 * len(tagged) < len(rows)


def _how_well_it_splits(text: str, separator: str, padding: str) -> float:
    rows = _rows(text, separator, padding)
    typical = typical_rows(rows)
    numbers = sum(row.number_count for row in typical)
    quality = len(typical) + numbers
    could_be_names = (row for row in rows if len(row.cells) > 1 and not row.is_a_comment and not row.number_count)
    if numbers and any(abs(row.length - typical[0].length) <= 1 for row in could_be_names):
        quality *= 4
    if separator == "," and _commas_are_inside_numbers(text):
        return 0.01 * quality
    return 0.4 * quality if separator == " " else quality  # Spaces are also found inside cells.


def _commas_are_inside_numbers(text: str) -> bool:
    """Whether all are like the one in `Anna 1,5`. A cell with a space after its comma was quoted, and is skipped."""
    cells = (cell for row in _rows(text, *_SPACES) if not row.is_a_comment for cell in row.cells)
    return all(is_a_number(cell) and cell[-1] != "," for cell in cells if "," in cell and ", " not in cell)
