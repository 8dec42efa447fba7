"""Finds a table's header, and tells its rows of data from the titles, comments and broken rows around them.

Every decision compares a row with the typical rows: how many cells they have, and in which columns they have numbers.
Here the typical rows have three cells, with numbers in the last two:

    Penguins, spring 2024     left out, since it is above the header
    kind,length,mass          the header: of the rows above the data, it has the most names
    ,(cm),(g)                 left out, since it has words in place of numbers
    Adélie,39.1,3750          data
    Gentoo,46.1               left out, since it has too few cells
    Gentoo,50.0,5700          data
"""

import re
from collections import defaultdict
from dataclasses import replace

from .cells import is_a_number, is_a_word
from .notes import left_out, name_lines, quoted
from .rows import SAMPLE, Row, typical_rows

_YEAR = re.compile(r"(1[89]|20)\d\d")
_SMALL_INTEGER = re.compile(r"\d{1,3}")


class Layout:
    """The column `names` and the `body` of a table. Every row ends up as the header, in the body or in a note.

    `notes` say which lines were left out or changed, and `remarks` how the header was read, if that was unusual.
    """

    def __init__(self, rows: list[Row], separator: str, has_quoted_row_names: bool) -> None:
        if not rows:
            raise ValueError("the file is empty")
        self._rows, self._separator, self._typical = rows, separator, typical_rows(rows)
        if not self._typical:
            raise ValueError(
                "the file has one column, and two are needed. Are its cells separated by commas, semicolons or tabs?"
            )
        # A typical row has `length` cells, or `width` without the empty ones at its end.
        self._length = self._typical[0].length
        self._width = max(sorted(len(row.cells) for row in self._typical)[len(self._typical) // 2], 2)
        self._numeric_places = list(filter(self._is_numeric, range(self._width)))

        changes = self._check_line_breaks() + self._merge_doubled_tabs()
        start = self._start_of_the_data()
        header = self._find_header(start)
        self.body, losses = self._sort_out_rows(header, start)
        self.notes, self.remarks = losses + changes, list[str]()
        if not self.body:
            raise ValueError("the file has no rows of numbers or labels, only a header")
        written = dict(enumerate(self._names_in(header, has_quoted_row_names)))

        self.names: list[str] = []  # Each column gets a name of its own, even if it has none or shares one.
        for place in range(max(len(written), *(len(row.cells) for row in self.body))):
            name = " ".join(written.get(place, "").split()) or f"column {place + 1}"
            self.names.append(f"{name} (column {place + 1})" if name in self.names else name)

    # ---- Comparing a row with the typical ones ----

    def _is_numeric(self, place: int) -> bool:
        cells = [row.cell(place) for row in self._typical[-SAMPLE // 2 :]]
        return sum(map(is_a_number, cells)) >= max(sum(map(is_a_word, cells)), 1)

    def _in_numeric_columns(self, cells: list[str], first_place: int = 0) -> list[str]:
        """Those of the cells that stand where typical rows have numbers."""
        return [cell for place, cell in enumerate(cells, first_place) if place in self._numeric_places]

    def _has_words_for_numbers(self, row: Row) -> bool:
        return any(map(is_a_word, self._in_numeric_columns(row.cells)))

    def _is_surely_data(self, row: Row) -> bool:
        if row.is_a_comment or row.length < self._width or len(row.cells) > self._length:
            return False
        if self._numeric_places:
            return row.number_count > 0 and not self._has_words_for_numbers(row)
        # In a table with no numbers, a row of data has a label that another row has too.
        others = (other for other in self._typical if other is not row)
        return any(cell and cell == twin for other in others for cell, twin in zip(row.cells, other.cells))

    # ---- Typing mistakes ----

    def _check_line_breaks(self) -> list[str]:
        """A quoted cell may have line breaks. But if it has swallowed a row of numbers, a quotation mark is open."""
        broken = [
            (row.line, place, cell) for row in self._rows for place, cell in enumerate(row.as_written) if "\n" in cell
        ]
        for line, place, cell in broken:
            for text in cell.split("\n"):
                pieces = [piece.strip() for piece in text.split(self._separator)]
                numeric = self._in_numeric_columns(pieces, place)
                is_a_row = len(pieces) > 1 and self._width <= place + len(pieces) <= self._length
                if is_a_row and any(map(is_a_number, numeric)) and not any(map(is_a_word, numeric)):
                    raise ValueError(
                        f"a quotation mark is left open on line {line}, in the cell that starts {quoted(cell)}"
                    )
                place = 0  # Only the cell's first line starts in the middle of a row.
        if not broken:
            return []
        return [f"Quotation marks join several lines into one row, from {name_lines(line for line, *_ in broken)}."]

    def _merge_doubled_tabs(self) -> list[str]:
        """Mend each row that is too long, but has just the right number of cells that are not empty."""
        for row in self._rows:
            if self._separator == "\t" and len(row.cells) > self._length:
                filled = list(filter(None, row.cells))
                if len(filled) == self._length:
                    row.cells, row.length, row.has_merged_tabs = filled, self._length, True
        if lines := [row.line for row in self._rows if row.has_merged_tabs]:
            return [f"Two tabs are taken as one, since the row would have too many cells: {name_lines(lines)}."]
        return []

    # ---- The header ----

    def _start_of_the_data(self) -> int:
        """The index at which rows of data first come together. One alone may be a title, such as `Year,2024`."""
        pattern = "".join("d" if self._is_surely_data(row) else " " for row in self._rows[:SAMPLE])
        return next((pattern.index(run) for run in ("ddd", "dd", "d") if run in pattern), 1)

    def _find_header(self, start: int) -> Row | None:
        """The row above the data with the most names. If two adjacent rows tie, the lower one gives units."""
        rows, width, paragraph = self._rows, self._width, 0
        candidates: dict[tuple[int, ...], Row] = {}
        for at, row in enumerate(map(self._without_a_prefix, rows[:start])):
            if row.line > rows[at - 1].line + 1:
                paragraph += 1
            if self._could_be_names(row):
                # The candidates are ranked by these, in order. A comment must be just above the data to rank first.
                name_count = min(len(set(filter(is_a_word, row.cells))) + (row.cells[0] == ""), width)
                is_in_place = not row.is_a_comment or at == start - 1
                fits = width - 1 <= row.length <= self._length
                candidates.setdefault((is_in_place, name_count, not row.is_a_comment, fits, paragraph), row)
        best = candidates[max(candidates)] if candidates else None
        if best is None or len(best.cells) < width - 1 or best.length < width:
            for at, row in enumerate(rows[: start + 1]):
                is_nearer = best is None or row.line >= best.line
                if is_nearer and row.length == self._length and _numbers_the_columns(row, rows[at + 1 : at + SAMPLE]):
                    return row
        return best

    def _without_a_prefix(self, row: Row) -> Row:
        """NumPy starts a header with `#`, and other programs with a word such as `Data:`."""
        first, *others = row.cells
        if self._separator == " " and row.length == self._length + 1 and (first == "#" or first.endswith(":")):
            return replace(row, cells=others, length=self._length)
        return replace(row, cells=[re.sub(r"^# *(?=\w)(?!of )", "", first), *others])

    def _could_be_names(self, row: Row) -> bool:
        """Whether it has more words than numbers above the numeric columns, unlike a student who was absent once."""
        if len(row.cells) < 2 or (row.is_a_comment and row.length != self._length):
            return False
        cells = self._in_numeric_columns(row.cells, max(self._width - row.length, 0))  # R leaves out the first name.
        numbers = [cell for cell in cells if is_a_number(cell) and not _YEAR.fullmatch(cell)]
        return not self._numeric_places or sum(map(is_a_word, cells)) > len(numbers)

    def _names_in(self, header: Row | None, has_quoted_row_names: bool) -> list[str]:
        """The header's cells, once it is clear that they match the columns."""
        if header is None:
            self.remarks.append(f"No header was found, so line {self.body[0].line} is data.")
            return []
        if header.number_count:
            self.remarks.append(f"Line {header.line} is taken as the header, although it has numbers.")
        if header.length == self._width - 1 and self._has_row_names(has_quoted_row_names):
            self.remarks.append("The header is one name short, as R writes it, so the first column names the rows.")
            return ["row names", *header.cells]
        has_spaces = self._separator == " "
        if header.length < self._width or (has_spaces and header.length > self._width):
            cause = "Has a name a space in it?" if has_spaces else "Is a comma both the separator and the decimal mark?"
            raise ValueError(
                f"the header on line {header.line} has {header.length} cells but most rows have {self._width}. {cause}"
            )
        return header.cells

    def _has_row_names(self, are_quoted: bool) -> bool:
        firsts = [row.cells[0] for row in self.body]
        if self._separator == "," and not are_quoted:  # A decimal comma also makes one cell too many.
            return all(first == str(count) for count, first in enumerate(firsts, 1))
        return len(set(firsts)) == len(firsts)

    # ---- The body ----

    def _sort_out_rows(self, header: Row | None, start: int) -> tuple[list[Row], list[str]]:
        """The rows of data, and notes on the others."""
        body, lost = [], defaultdict(list)
        header_line, names = (header.line, header.cells) if header else (0, [])
        most_cells = max(self._width, len(names))
        for at, row in enumerate(self._rows):
            if row.line == header_line:
                continue
            if row.is_a_comment:
                lost["as a comment"].append(row.line)
            elif row.line < header_line:
                lost["above the header"] = list(range(self._rows[0].line, row.line + 1))
            elif row.cells == names:
                lost["as a repeat of the header"].append(row.line)
            elif at < start < len(self._rows) and self._has_words_for_numbers(row) and not row.number_count:
                lost["for having words in place of numbers, as a row of units does"].append(row.line)
            elif row.length < self._width:
                lost[f"for having fewer than {self._width} cells"].append(row.line)
            elif len(row.cells) > most_cells and row.length != self._length:
                lost[f"for having more than {most_cells} cells"].append(row.line)
            else:
                body.append(row)
        return body, [left_out(reason, lines) for reason, lines in lost.items()]


def _numbers_the_columns(row: Row, below: list[Row]) -> bool:
    """Whether the row is a header such as 2019, 2020 or 0, 1, 2, which shows in the numbers below being different."""
    places = [place for place, cell in enumerate(row.cells) if is_a_number(cell)]
    numbers = [row.cells[place] for place in places]
    columns = [[other.cell(place) for other in below if is_a_number(other.cell(place))] for place in places]
    if not any(columns) or len(row.cells) < len(below[0].cells):
        return False
    if len(row.cells) > 2 and len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):
        return not any(_SMALL_INTEGER.fullmatch(cell) for column in columns for cell in column)
    are_years = all(map(_YEAR.fullmatch, numbers)) and len(set(numbers)) == len(numbers)
    return are_years and not any(column and all(map(_YEAR.fullmatch, column)) for column in columns)
