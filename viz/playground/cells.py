"""Reads a table's cells as numbers, however the spreadsheet spelled them."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

_MISSING = re.compile(r"n/?a|nan|null|missing|#[a-z/0!?]+|[-–—?.*]*", re.IGNORECASE)
_DECORATION = re.compile(r"^[$€£¥]\s*|(?<=[-+])[$€£¥]|\s*[$€£¥%]$|(?<=\d)[ '’](?=\d{3}(?!\d))|^'")
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:\{group}\d\d\d?)*\{group}\d{{3}}|\d*)(?:\{mark}\d*)?(?:e[-+]?\d+)?", re.IGNORECASE
    )
    for mark, group in (".,", ",.")
}


def is_missing(cell: str) -> bool:
    """Whether it is empty, or says that it is."""
    return bool(_MISSING.fullmatch(cell))


@lru_cache(2**14)
def readings(cell: str) -> tuple[float, float]:
    """Its number if the decimal mark is a point, and if it is a comma. NaN where it is none."""
    if cell.isascii() and cell.isdigit():
        return (number := float(cell) if len(cell) < 300 else math.nan), number
    text = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    text = _DECORATION.sub(
        "", f"-{text[1:-1]}" if text[:1] + text[-1:] == "()" else text
    )  # as accountants write a loss
    return _spelled(text, ".", ","), _spelled(text, ",", ".")


def _spelled(text: str, mark: str, group: str) -> float:
    if not (_SPELLINGS[mark].fullmatch(text) and re.match(r"[-+]?[.,]?\d", text)):
        return math.nan
    number = float(text.replace(group, "").replace(mark, "."))
    return number if math.isfinite(number) else math.nan


def is_a_number(cell: str) -> bool:
    """By either mark."""
    return not all(map(math.isnan, readings(cell)))


def votes(pairs: Sequence[tuple[float, float]]) -> Counter[int]:
    """For each mark, 0 for a point and 1 for a comma, how many cells make sense only with it."""
    return Counter(int(point != point) for point, comma in pairs if (point != point) != (comma != comma))


def numbers_in(name: str, pairs: Sequence[tuple[float, float]], usual_mark: int | None) -> list[float]:
    """A column. A cell such as 1,234 goes by the column's other cells, or else by the file's `usual_mark`."""
    mark = max(own, key=own.__getitem__) if (own := votes(pairs)) else usual_mark
    if mark is None and (doubtful := next((pair for pair in pairs if pair[0] < pair[1] or pair[0] > pair[1]), None)):
        raise ValueError(
            f"in the column {name!r}, nothing tells whether a number is {doubtful[0]:g} or {doubtful[1]:g}. "
            "Save the file without thousands separators, or with another count of decimals."
        )
    mark = mark or 0
    return [pair[mark] if pair[mark] == pair[mark] else pair[1 - mark] for pair in pairs]
