"""Reads one cell as a number, however the spreadsheet spelled it.

A cell alone does not always tell which decimal mark it uses, so it is read with both, and columns.py chooses:

    readings("1,5")       {",": 1.5}
    readings("$(7.00)")   {".": -7.0}
    readings("1,250")     {".": 1250.0, ",": 1.25}
    readings("about 3")   {}
"""

import math
import re
import unicodedata
from functools import lru_cache

MARKS = {".": ",", ",": "."}  # each decimal mark, and the thousands separator that goes with it

_MISSING = re.compile(r"n/?a|nan|null|missing|#n/a|#[a-z/0]+[!?]|[-–—?.*]*", re.IGNORECASE)
_PLAIN_DECIMAL = re.compile(r"-?\d{1,20}\.(\d\d?|\d{4,})")
_POWER_OF_TEN = re.compile(r"(?:([-+−]?[\d.,]+) ?[×x·*] ?)?10(⁻?[⁰¹²³⁴-⁹]+)")
# Applied in this order, these turn what accountants and spreadsheets write into a sign and digits.
_REWRITES = {
    re.compile("[−–]"): "-",
    re.compile(r"^[$€£¥₹] *-$|^- *[$€£¥₹]$"): "0",  # $ -
    re.compile(r"^([-+(']?)[$€£¥₹] *"): r"\1",  # -$7
    re.compile(r" *[$€£¥₹%](\)?)$"): r"\1",  # 7 € and 12%
    re.compile(r"^\((.*)\)$|^(.*\d)-$"): r"-\1\2",  # (7) and 7-
    re.compile(r"^'|(?<=\d)[ '’](?=\d{3}(?!\d))"): "",  # '7, 1 234 and 1'234
}
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:[1-9]\d{{0,2}}(?:\{group}\d\d\d?)*\{group}\d{{3}}|\d*)(?:\{mark}\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in MARKS.items()
}


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, or says that it is, as `NA` does."""
    return bool(_MISSING.fullmatch(cell))


def is_a_number(cell: str) -> bool:
    """Whether the cell is a number with either decimal mark."""
    return bool(readings(cell))


def is_a_word(cell: str) -> bool:
    """Whether the cell is neither a number nor missing."""
    return not readings(cell) and not is_missing(cell)


@lru_cache(2**14)
def readings(cell: str) -> dict[str, float]:
    """The cell's number for each decimal mark with which it makes sense."""
    if _PLAIN_DECIMAL.fullmatch(cell):  # Most cells of a large table are like this, and the general way is slow.
        return {".": float(cell)}
    if power := _POWER_OF_TEN.fullmatch(cell):
        cell = f"{power[1] or 1}e{unicodedata.normalize('NFKC', power[2])}"
    if not cell.isascii() and "No" in map(unicodedata.category, cell):
        return {}  # It has a superscript or a fraction, and normalising would turn 5² into 52.
    text = unicodedata.normalize("NFKC", cell)
    if not text.replace(".", "").isdigit():
        for pattern, replacement in _REWRITES.items():
            text = pattern.sub(replacement, text)
    found = {}
    for mark, group in MARKS.items():
        if _NUMBERS[mark].fullmatch(text):
            number = float(text.replace(group, "").replace(mark, "."))
            if math.isfinite(number):
                found[mark] = number
    return found
