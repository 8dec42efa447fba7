"""Finds a table's header, and tells the rows of data from the titles, comments and broken rows around them."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from .cells import is_a_number, is_a_word
from .notes import left_out, name_lines, quoted
from .rows import SAMPLE, Row, usual_rows

_YEAR, _SMALL_INTEGER = re.compile(r"(1[89]|20)\d\d"), re.compile(r"\d{1,3}")


@dataclass
class Layout:
    """`losses` says which lines are not in the `body`, and `remarks` how the header was read if that is unusual."""

    names: list[str]
    body: list[Row]
    losses: list[str]
    remarks: list[str]


class _Shape:
    """What most rows are like: their `length` and `width`, with and without empty cells at the end."""

    def __init__(self, rows: list[Row], separator: str) -> None:
        self.separator, self.usual = separator, usual_rows(rows)
        if not self.usual:
            raise ValueError(
                "the file has one column, and two are needed. Are its cells separated by commas, semicolons or tabs?"
            )
        self.length = self.usual[0].length
        self.width = max(sorted(len(row.cells) for row in self.usual)[len(self.usual) // 2], 2)
        self.numeric = [place for place in range(self.width) if self._is_numeric(place)]

    def _is_numeric(self, place: int) -> bool:
        cells = [row.cell(place) for row in self.usual[-SAMPLE // 2 :]]
        numbers = sum(map(is_a_number, cells))
        return numbers > 0 and numbers >= sum(map(is_a_word, cells))

    def has_words_for_numbers(self, row: Row) -> bool:
        """As names and units do."""
        return any(is_a_word(row.cell(place)) for place in self.numeric)

    def is_data(self, row: Row) -> bool:
        """Whether it surely is. In a table with no numbers, that shows in labels that other rows have too."""
        if row.is_a_comment or row.length < self.width or len(row.cells) > self.length:
            return False
        if self.numeric:
            return any(map(is_a_number, row.cells)) and not self.has_words_for_numbers(row)
        others = (other for other in self.usual if other.line != row.line)
        return any(cell and cell == twin for other in others for cell, twin in zip(row.cells, other.cells))


def find_layout(rows: list[Row], separator: str, has_quoted_row_names: bool) -> Layout:
    """Every row ends up as the header, in the body or in a note."""
    if not rows:
        raise ValueError("the file is empty")
    shape = _Shape(rows, separator)
    rows = [_without_doubled_tabs(row, shape) for row in rows]
    changes = _joined_lines(rows, shape)
    if closed_up := [row.line for row in rows if row.is_closed_up]:
        changes.append(f"Two tabs are taken as one, since the row would have too many cells: {name_lines(closed_up)}.")
    start = _start_of_the_data(rows, shape)
    header = _header(rows, start, shape)
    body, losses = _body(rows, header, rows[start].line if start < len(rows) else 0, shape)
    if not body:
        raise ValueError("the file has no rows of numbers or labels, only a header")

    names, remarks = ([], []) if header is None else (header.cells, [])
    if header is None:
        remarks.append(f"No header was found, so line {body[0].line} is data.")
    elif any(map(is_a_number, names)):
        remarks.append(f"Line {header.line} is taken as the header, although it has numbers.")
    if header and header.length == shape.width - 1 and _has_row_names(body, separator, has_quoted_row_names):
        names = ["row names", *names]
        remarks.append("The header is one name short, as R writes it, so the first column names the rows.")
    elif header and (header.length < shape.width or (separator == " " and header.length > shape.width)):
        cause = (
            "Has a name a space in it?" if separator == " " else "Is a comma both the separator and the decimal mark?"
        )
        raise ValueError(
            f"the header on line {header.line} has {header.length} cells but most rows have {shape.width}. {cause}"
        )
    count = max(len(names), *(len(row.cells) for row in body))
    return Layout(_distinct(names + [""] * (count - len(names))), body, losses + changes, remarks)


def _without_doubled_tabs(row: Row, shape: _Shape) -> Row:
    """A row that is too long, but has just the right count of cells that are filled."""
    if shape.separator == "\t" and len(row.cells) > shape.length:
        filled = list(filter(None, row.cells))
        if len(filled) == shape.length:
            return replace(row, cells=filled, length=shape.length, is_closed_up=True)
    return row


def _joined_lines(rows: list[Row], shape: _Shape) -> list[str]:
    """A cell in quotation marks may have line breaks. If it holds a row of numbers, a mark has gone astray."""
    joined = [(row.line, place, cell) for row in rows for place, cell in row.broken_cells]
    for line, place, cell in joined:
        for index, text in enumerate(cell.split("\n")):
            pieces = [piece.strip() for piece in text.split(shape.separator)]
            first = 0 if index else place  # the cell's first line would be the rest of its row
            numeric = [pieces[at - first] for at in shape.numeric if 0 <= at - first < len(pieces)]
            is_a_row = len(pieces) > 1 and shape.width <= first + len(pieces) <= shape.length
            if is_a_row and any(map(is_a_number, numeric)) and not any(map(is_a_word, numeric)):
                raise ValueError(
                    f"a quotation mark is left open on line {line}, in the cell that starts {quoted(cell)}"
                )
    if not joined:
        return []
    return [f"Quotation marks join several lines into one row, from {name_lines(line for line, *_ in joined)}."]


def _start_of_the_data(rows: list[Row], shape: _Shape) -> int:
    """Where rows of data first come several together, since a line such as `Year,2024` in a title can pass for one."""
    pattern = "".join("d" if shape.is_data(row) else " " for row in rows[:SAMPLE])
    return next((pattern.index(run) for run in ("ddd", "dd", "d") if run in pattern), 1)


def _header(rows: list[Row], start: int, shape: _Shape) -> Row | None:
    """The row above the data with the most names. Of two together, the lower gives units."""
    candidates, paragraph = [], 0
    for at, row in enumerate(rows[:start]):
        if at and row.line > rows[at - 1].line + 1:
            paragraph += 1
        names = _without_a_prefix(row, shape)
        if len(names.cells) < 2 or (row.is_a_comment and names.length != shape.length):
            continue
        aligned = replace(names, cells=[""] * (shape.width - names.length) + names.cells)
        if shape.numeric and not shape.has_words_for_numbers(aligned):
            continue
        above_numbers = [aligned.cell(place) for place in shape.numeric]
        if (
            0
            < sum(map(is_a_word, above_numbers))
            <= sum(is_a_number(c) and not _YEAR.fullmatch(c) for c in above_numbers)
        ):
            continue  # a student who was absent once
        words = min(len(set(filter(is_a_word, names.cells))) + (names.cells[0] == ""), shape.width)
        is_a_remark = row.is_a_comment and at < start - 1
        fits = shape.width - 1 <= names.length <= shape.length
        candidates.append(((not is_a_remark, words, not row.is_a_comment, fits, paragraph), names))
    best = max(candidates, key=lambda candidate: candidate[0])[1] if candidates else None
    if best is None or len(best.cells) < shape.width - 1 or best.length < shape.width:
        for at, row in enumerate(rows[: start + 1]):
            is_nearer = best is None or row.line >= best.line
            if is_nearer and row.length == shape.length and _numbers_the_columns(row, rows[at + 1 : at + SAMPLE]):
                return row
    return best


def _without_a_prefix(row: Row, shape: _Shape) -> Row:
    """NumPy starts a header with `#`, and other programs with a word such as `Data:`."""
    first, *others = row.cells
    if shape.separator == " " and row.length == shape.length + 1 and (first == "#" or first.endswith(":")):
        return replace(row, cells=others, length=shape.length)
    return replace(row, cells=[re.sub(r"^# *(?=\w)(?!of )", "", first), *others])


def _numbers_the_columns(row: Row, below: list[Row]) -> bool:
    """As 2019, 2020 or 0, 1, 2 do, above cells of another kind."""
    places = [place for place, cell in enumerate(row.cells) if is_a_number(cell)]
    numbers = [row.cells[place] for place in places]
    if len(row.cells) > 2 and len(numbers) > 1 and numbers == list(map(str, range(len(numbers)))):
        kind = _SMALL_INTEGER
    elif numbers and all(map(_YEAR.fullmatch, numbers)) and len(set(numbers)) == len(numbers):
        kind = _YEAR
    else:
        return False
    columns = [[cell for other in below if is_a_number(cell := other.cell(place))] for place in places]
    alike = [[bool(kind.fullmatch(cell)) for cell in column] for column in columns if column]
    # A column of years has nothing else in it, while one that starts at 0 may go on in any way.
    continues_a_column = any(map(all if kind is _YEAR else any, alike))
    return bool(alike) and not continues_a_column and len(row.cells) >= len(below[0].cells)


def _body(rows: list[Row], header: Row | None, first_line: int, shape: _Shape) -> tuple[list[Row], list[str]]:
    """The rows of data, and notes on the others."""
    body, lost = [], defaultdict(list)
    width = max(shape.width, len(header.cells)) if header else shape.width
    for row in rows:
        if header and row.line == header.line:
            continue
        if row.is_a_comment:
            lost["as a comment"].append(row.line)
        elif header and row.line < header.line:
            lost["above the header"] = list(range(rows[0].line, row.line + 1))
        elif header and row.cells == header.cells:
            lost["as a repeat of the header"].append(row.line)
        elif row.line < first_line and shape.has_words_for_numbers(row) and not any(map(is_a_number, row.cells)):
            lost["for having words in place of numbers, as a row of units does"].append(row.line)
        elif row.length < shape.width:
            lost[f"for having fewer than {shape.width} cells"].append(row.line)
        elif len(row.cells) > width and row.length != shape.length:
            lost[f"for having more than {width} cells"].append(row.line)
        else:
            body.append(row)
    return body, [left_out(reason, lines) for reason, lines in lost.items()]


def _has_row_names(body: list[Row], separator: str, are_quoted: bool) -> bool:
    """Between commas it takes more to be sure, since a decimal comma also makes one cell too many."""
    firsts = [row.cells[0] for row in body]
    if separator == "," and not are_quoted:
        return firsts == [str(count) for count in range(1, len(body) + 1)]
    return len(set(firsts)) == len(firsts)


def _distinct(names: list[str]) -> list[str]:
    distinct: list[str] = []
    for place, written in enumerate(names, 1):
        name = " ".join(written.split()) or f"column {place}"
        distinct.append(f"{name} (column {place})" if name in distinct else name)
    return distinct
