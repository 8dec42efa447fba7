"""Plots vectors as arrows, with the angle between two of them and the projection of one on the other."""

import math
from collections.abc import Sequence
from itertools import cycle
from string import ascii_lowercase

import numpy as np

from ...engine.explain.naming import variable_names
from ...engine.ops import vectors as geometry
from ...engine.ops.nested import Numbers, flatten
from ...engine.value import Value
from .. import colors
from .axes import AS_VECTOR, Axes, axes, literal

_COLORS = colors.BLUE, colors.VERMILION, colors.GREEN, colors.PINK, colors.SKY, colors.INK


def plot_vectors(
    *vectors: Numbers, labels: Sequence[str] | None = None, angle: bool = True, projection: bool = True, ax: Axes = None
) -> Axes:
    """Arrows from the origin, the `angle` between the first two, and the `projection` of the second on the first.

    One or two vectors with more than two components are drawn in the plane that they span, at their true lengths.
    """
    if vectors and hasattr(vectors[-1], "annotate"):  # the axes may come last, as they do in the other plots
        vectors, ax = vectors[:-1], vectors[-1]
    given = [geometry.data(vector) for vector in vectors]
    shapes = list(dict.fromkeys(vector.shape for vector in given))
    if len(shapes) != 1 or len(shapes[0]) != 1 or shapes[0][0] < 2:
        raise ValueError(
            f"plot_vectors takes vectors of one length, at least 2, one to an argument; not shapes {shapes}"
        )
    if not np.isfinite(given).all():
        raise ValueError("a vector has a component that is inf or NaN")
    names = [literal(name) for name in (_names_of(vectors) if labels is None else labels)]
    if len(names) != len(given):
        raise ValueError(f"there are {len(given)} vectors, but {len(names)} labels")
    are_2d = shapes == [(2,)]
    tips = np.array(given) if are_2d else _in_their_plane(np.array(given))

    ax = axes(ax)
    for name, vector, tip, color in zip(names, given, tips, cycle(_COLORS)):
        components = ", ".join(f"{number + 0.0:.3g}" for number in vector[:5])  # adding 0 turns −0 into 0
        if len(vector) > 5:
            components += ", …"
        ax.quiver(0, 0, *tip, color=color, label=f"{name} = ({components})", zorder=3, **AS_VECTOR)
        outward = 12 * tip / (np.hypot(*tip) or 1.0)
        ax.annotate(name, tip, outward, textcoords="offset points", color=color, size=13, ha="center", va="center")
    shown = [np.zeros(2), *tips]
    if len(tips) > 1 and tips[0].any() and tips[1].any():
        if projection:
            shown.append(_draw_projection(ax, tips[0], tips[1], f"projection of {names[1]} on {names[0]}"))
        if angle:
            _draw_angle(ax, tips[0], tips[1])

    margin = 0.2 * (np.abs(tips).max() or 1.0)
    xlim, ylim = zip(np.min(shown, axis=0) - margin, np.max(shown, axis=0) + margin)
    ax.set(xlim=xlim, ylim=ylim, aspect="equal", xlabel="" if are_2d else "in the plane that they span")
    ax.grid(linewidth=0.4, alpha=0.6)
    for line in ax.axhline, ax.axvline:
        line(0, color=colors.FAINT, linewidth=0.8, zorder=1)
    ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0)
    return ax


def _names_of(vectors: Sequence[Numbers]) -> list[str]:
    """`w` for a vector whose first Value is called `w[0]`, and otherwise letters."""
    variables, names = variable_names(), []
    for vector, letter in zip(vectors, cycle(ascii_lowercase)):
        first = flatten(vector)[0]
        name = str(first.label or variables.get(first, "")) if isinstance(first, Value) else ""
        names.append(name.removesuffix("[0]") if name.endswith("[0]") else letter)
    return names


def _in_their_plane(vectors: np.ndarray) -> np.ndarray:
    """One or two vectors in 2 coordinates, with their lengths and angle kept. The first lies along the x axis."""
    if len(vectors) > 2:
        raise ValueError(
            f"{len(vectors)} vectors of {vectors.shape[1]} components need not lie in a plane; draw two at a time"
        )
    # The columns of R are the vectors in an orthonormal basis. The next line makes them point right and up.
    triangle = np.linalg.qr(vectors.T).R
    coordinates = triangle * np.where(np.diag(triangle) < 0, -1, 1)[:, None]
    return np.pad(coordinates.T, [(0, 0), (0, 2 - len(vectors))])


def _draw_projection(ax: Axes, onto: np.ndarray, vector: np.ndarray, name: str) -> np.ndarray:
    """Draw it as a thick line, and return its tip."""
    tip = geometry.project(vector, onto)
    label = f"{name}: {_rounded(tip @ geometry.unit(onto))}"
    ax.axline((0, 0), onto, color=colors.FAINT, linewidth=0.8, linestyle=":", zorder=1)
    ax.plot(*zip(vector, tip), "--", color=colors.MUTED, linewidth=1)
    ax.plot(*zip((0, 0), tip), color=colors.ORANGE, linewidth=9, alpha=0.55, solid_capstyle="butt", label=label)
    return tip


def _draw_angle(ax: Axes, a: np.ndarray, b: np.ndarray) -> None:
    """Draw an arc from a to b, the short way round."""
    size, radius = geometry.angle(a, b), 0.3 * min(np.hypot(*a), np.hypot(*b))
    cross_product = a[0] * b[1] - a[1] * b[0]  # it is positive if b lies anticlockwise of a
    directions = math.atan2(a[1], a[0]) + np.linspace(0, math.copysign(size, cross_product), 61)
    arc = radius * np.column_stack([np.cos(directions), np.sin(directions)])
    degrees = f"{math.degrees(size):.1f}°"
    ax.plot(*arc.T, color=colors.INK, linewidth=1, label=f"angle {degrees}, cosine {_rounded(math.cos(size))}")
    if size > 0.25:  # a narrower angle has no room for its number
        middle = arc[30]
        ax.annotate(degrees, middle, 20 * middle / radius, textcoords="offset points", ha="center", va="center")


def _rounded(number: float) -> str:
    """Three digits. A rounding error near 0, such as the cosine of a right angle, shows as 0."""
    return f"{round(float(number), 12) + 0.0:.3g}"
