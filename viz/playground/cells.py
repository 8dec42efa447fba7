"""Reads one cell as a number, however the spreadsheet spelled it."""

import math
import re
import unicodedata
from functools import lru_cache

MARKS = ".", ","  # the two decimal marks

_MISSING = re.compile(r"n/?a|nan|null|missing|#n/a|#[a-z/0]+[!?]|[-–—?.*]*", re.IGNORECASE)
_PLAIN_DECIMAL = re.compile(r"-?\d{1,20}\.(\d\d?|\d{4,})")
_POWER_OF_TEN = re.compile(r"(?:([-+−]?[\d.,]+) ?[×x·*] ?)?10(⁻?[⁰¹²³⁴-⁹]+)")
_CURRENCY = "[$€£¥₹]"
# In order, these turn what accountants and spreadsheets write into a sign and digits.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        ("[−–]", "-"),
        (rf"^{_CURRENCY} *-$|^- *{_CURRENCY}$", "0"),
        (rf"^([-+(']?){_CURRENCY} *", r"\1"),
        (rf" *(?:{_CURRENCY}|%)(\)?)$", r"\1"),
        (r"^\((.*)\)$|^(.*\d)-$", r"-\1\2"),
        (r"^'|(?<=\d)[ '’](?=\d{3}(?!\d))", ""),
    ]
]
_SPELLINGS = {
    mark: re.compile(
        rf"[-+]?(?=\{mark}?\d)(?:[1-9]\d{{0,2}}(?:\{group}\d\d\d?)*\{group}\d{{3}}|\d*)(?:\{mark}\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in (MARKS, MARKS[::-1])
}


def is_missing(cell: str) -> bool:
    """Whether it is empty, or says that it is."""
    return bool(_MISSING.fullmatch(cell))


def is_a_number(cell: str) -> bool:
    """By either decimal mark."""
    return bool(readings(cell))


def is_a_word(cell: str) -> bool:
    """Whether it is neither a number nor missing."""
    return not is_a_number(cell) and not is_missing(cell)


@lru_cache(2**14)
def readings(cell: str) -> dict[str, float]:
    """Its number by each decimal mark that it makes sense with: `1,250` is 1250 by a point, and 1.25 by a comma."""
    if _PLAIN_DECIMAL.fullmatch(cell):  # most cells of a large table, which the rest would be slow for
        return {".": float(cell)}
    if power := _POWER_OF_TEN.fullmatch(cell):
        cell = f"{power[1] or 1}e{unicodedata.normalize('NFKC', power[2])}"
    if not cell.isascii() and any(unicodedata.category(character) == "No" for character in cell):
        return {}  # normalising would turn 5² into 52
    text = unicodedata.normalize("NFKC", cell)
    if not text.replace(".", "").isdigit():
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
    found = {}
    for mark, group in MARKS, MARKS[::-1]:
        if _SPELLINGS[mark].fullmatch(text):
            number = float(text.replace(group, "").replace(mark, "."))
            if math.isfinite(number):
                found[mark] = number
    return found
