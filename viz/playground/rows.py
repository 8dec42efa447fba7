"""Splits a file's text into rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from .cells import is_a_number, is_missing

SAMPLE = 200  # how many rows it takes to see a table's shape

# Each separator, and the pattern for it if cells are lined up with several. The first wins a tie.
_DIALECTS = [("\t", None), ("\t", "\t+"), (";", None), ("|", None), (",", None), (" ", "[ \t]+")]


@dataclass
class Row:
    """`cells` stops at the last that is not empty, and `length` counts the empty ones after it too."""

    line: int
    cells: list[str]
    length: int
    is_a_comment: bool = False
    is_closed_up: bool = False  # whether two tabs in it were taken as one
    broken_cells: Sequence[tuple[int, str]] = ()  # those with line breaks, each with its place, as they were written

    def cell(self, place: int) -> str:
        """Empty beyond the row's end."""
        return self.cells[place] if place < len(self.cells) else ""


def split(text: str, most: int) -> tuple[str, list[Row]]:
    """The separator, and up to `most` rows that are not blank."""
    text = re.sub(r"\r\n?", "\n", text)
    try:
        separator, padding = max(_DIALECTS, key=lambda dialect: _how_well_it_splits(text[:100_000], *dialect))
        return separator, _rows(text, separator, padding, most)
    except csv.Error as error:
        raise ValueError(f"the file cannot be read as CSV: {error}. Is a quotation mark left open?") from None


def usual_rows(rows: list[Row]) -> list[Row]:
    """Those of the commonest length, among the first. Rows of numbers count for more than prose does."""
    sample = [row for row in rows[:SAMPLE] if row.length > 1 and not row.is_a_comment]
    weights: Counter[int] = Counter()
    for row in sample:
        weights[row.length] += 1 + round(30 * (sum(map(is_a_number, row.cells)) / len(row.cells)) ** 2)
    length = max(weights, key=weights.__getitem__, default=0)
    return [row for row in sample if row.length == length]


def _rows(text: str, separator: str, padding: str | None, most: int) -> list[Row]:
    doubled = {line for line, each in enumerate(text.split("\n"), 1) if padding == "\t+" and "\t\t" in each.strip()}
    if padding:
        text = "\n".join(re.sub(padding, separator, line.strip()) for line in text.split("\n"))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    for written in reader:
        cells = [cell.strip() for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            broken = [(place, cell) for place, cell in enumerate(written) if "\n" in cell]
            rows.append(Row(line, cells, len(written), is_closed_up=line in doubled, broken_cells=broken))
        if len(rows) == most:
            break
        line = reader.line_num + 1
    _mark_comments(rows)
    return rows


def _mark_comments(rows: list[Row]) -> None:
    """Where most rows start as #1 or #ff0000 do, those are data."""
    marked = [row for row in rows if row.cells[0].startswith(("#", "%", "//")) and not is_missing(row.cells[0])]
    tags = {row.line for row in marked if re.fullmatch(r"#\w+", row.cells[0]) and len(row.cells) > 1}
    for row in marked:
        row.is_a_comment = row.line not in tags or 2 * len(tags) < len(rows)


def _how_well_it_splits(text: str, separator: str, padding: str | None) -> float:
    """The right separator gives rows of one length, with many numbers, under a row of names."""
    rows = _rows(text, separator, padding, SAMPLE)
    usual = usual_rows(rows)
    numbers = sum(is_a_number(cell) for row in usual for cell in row.cells)
    score: float = len(usual) + numbers
    if numbers and any(
        len(row.cells) > 1 and abs(row.length - usual[0].length) <= 1 and not any(map(is_a_number, row.cells))
        for row in rows
        if not row.is_a_comment
    ):
        score *= 4
    if separator == "," and _commas_are_inside_numbers(text):
        return 0.01 * score
    return 0.4 * score if separator == " " else score  # spaces are also found inside cells


def _commas_are_inside_numbers(text: str) -> bool:
    """As in `Anna 1,5`. A cell that still has a space after its comma was in quotation marks, and tells nothing."""
    cells = (cell for row in _rows(text, *_DIALECTS[-1], SAMPLE) if not row.is_a_comment for cell in row.cells)
    return all(is_a_number(cell) and cell[-1] != "," for cell in cells if "," in cell and ", " not in cell)
