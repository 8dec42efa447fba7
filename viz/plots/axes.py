"""The helpers that the plots share. matplotlib is slow to import, so that waits until a plot is made."""

import importlib
from typing import Any

import numpy as np

Axes = Any  # matplotlib's class of that name
MARKERS = "o^sDvP*X"  # one for each of colors.SERIES
RESOLUTION = 200  # the number of points along a curve, or along each side of a grid
AS_VECTOR = {"angles": "xy", "scale_units": "xy", "scale": 1}  # with these, `ax.quiver` draws an arrow true to scale


def axes(ax: Axes) -> Axes:
    """`ax`, or the axes of a new figure if that is None."""
    if ax is not None:
        return ax
    return importlib.import_module("matplotlib.pyplot").subplots(layout="constrained")[1]


def grid_around(points: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A grid that covers some points in the plane: its x and its y as square arrays, and its points as rows."""
    sides = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, RESOLUTION)
    across, up = np.meshgrid(*sides.T)
    return across, up, np.column_stack([across.ravel(), up.ravel()])


def literal(text: object) -> str:
    """`text` with its dollar signs escaped, since matplotlib would read what is between two of them as mathematics."""
    return str(text).replace("$", r"\$")
