"""Three small real data sets, which ship with cleargrad so that the lessons run anywhere, even in a browser."""

import csv
from importlib.resources import files

import numpy as np

__all__ = ["penguins", "digits", "first_names"]


def penguins() -> dict[str, np.ndarray]:
    """The 342 Palmer penguins whose measurements are complete, as an array for each column.

    The columns "species" and "island" hold text. The others hold floats, and are "bill_length_mm", "bill_depth_mm",
    "flipper_length_mm" and "body_mass_g".

    They were measured by Kristen Gorman and the Palmer Station LTER, and published by Allison Horst, Alison Hill and
    Kristen Gorman under CC0.
    """
    columns = zip(*csv.reader(_lines("penguins.csv")))
    return {name: np.array(cells, str if name in ("species", "island") else float) for name, *cells in columns}


def digits() -> tuple[np.ndarray, np.ndarray]:
    """1,797 handwritten digits: a row of 8 × 8 pixels for each, from 0 (white) to 16 (black), and the digit that it is.

    They are the test set of "Optical Recognition of Handwritten Digits", by E. Alpaydin and C. Kaynak, from the UCI
    Machine Learning Repository under CC BY 4.0.
    """
    table = np.loadtxt(_lines("digits.csv"), delimiter=",")
    return table[:, :-1], table[:, -1].astype(int)


def first_names() -> list[str]:
    """The 5,163 first names of the 1990 United States census, in lower case and in order. They are public domain."""
    return _lines("first_names.txt")


def _lines(name: str) -> list[str]:
    return files(__name__).joinpath(name).read_text(encoding="utf-8").splitlines()
