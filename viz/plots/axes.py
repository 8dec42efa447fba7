"""What the plots share."""

import importlib
from collections.abc import Sequence
from typing import Any

from ...engine.data.tables import column_names

Axes = Any  # matplotlib's, which need not be installed
MARKERS = "o^sDvP*X"
GRID = 200


def axes(ax: Axes) -> Axes:
    """`ax`, or else those of a new figure."""
    if ax is not None:
        return ax
    try:
        pyplot = importlib.import_module("matplotlib.pyplot")
    except ImportError as error:
        raise ImportError("plots need matplotlib: pip install matplotlib") from error
    return pyplot.subplots(layout="constrained")[1]


def names_of(table: object, otherwise: Sequence[str]) -> list[str]:
    """The names of a table's columns, ready to be shown."""
    name = getattr(table, "name", None)
    return [literal(name) for name in column_names(table) or (otherwise if name is None else [name])]


def literal(text: object) -> str:
    """matplotlib would read what is between two dollar signs as mathematics."""
    return str(text).replace("$", r"\$")
