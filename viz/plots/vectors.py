"""Vectors as arrows, with the angle between them and the shadow that one casts on another."""

import math
from collections.abc import Sequence
from string import ascii_lowercase

import numpy as np

from ...engine.explain.naming import variable_names
from ...engine.ops import vectors as geometry
from ...engine.ops.nested import Numbers, flatten
from ...engine.value import Value
from .. import colors
from .axes import Axes, axes, literal

_COLORS = colors.BLUE, colors.VERMILION, colors.GREEN, colors.PINK, colors.SKY, colors.INK


def plot_vectors(
    *vectors: Numbers, labels: Sequence[str] | None = None, angle: bool = True, projection: bool = True, ax: Axes = None
) -> Axes:
    """Arrows from the origin, the `angle` between the first two, and the `projection` of the second on the first.

    One or two vectors with more than two components are drawn in the plane that they span, at their true lengths.
    """
    if vectors and hasattr(vectors[-1], "annotate"):  # the axes, given as the other plots take them
        *others, ax = vectors
        vectors = tuple(others)
    given = [geometry.data(vector) for vector in vectors]
    shapes = list(dict.fromkeys(vector.shape for vector in given))
    if len(shapes) != 1 or len(shapes[0]) != 1 or shapes[0][0] < 2:
        raise ValueError(
            f"plot_vectors takes vectors of one length, at least 2, one to an argument; not shapes {shapes}"
        )
    if not np.isfinite(np.array(given)).all():
        raise ValueError("a vector has a component that is inf or NaN")
    names = [literal(name) for name in (_names_of(vectors) if labels is None else labels)]
    if len(names) != len(given):
        raise ValueError(f"there are {len(given)} vectors, but {len(names)} labels")
    tips, is_flat = np.array(given), shapes == [(2,)]
    if not is_flat:
        tips = _in_their_plane(tips)

    ax, reach = axes(ax), np.abs(tips).max() or 1.0
    for index, (name, vector, tip) in enumerate(zip(names, given, tips)):
        components = ", ".join(f"{number + 0.0:.3g}" for number in vector[:5]) + ", …" * (len(vector) > 5)
        color = _COLORS[index % len(_COLORS)]
        ax.quiver(
            0, 0, *tip, color=color, label=f"{name} = ({components})", angles="xy", scale_units="xy", scale=1, zorder=3
        )
        outward = 12 * tip / (np.hypot(*tip) or 1.0)
        ax.annotate(name, tip, outward, textcoords="offset points", color=color, size=13, ha="center", va="center")
    shown = [np.zeros(2), *tips]
    if len(tips) > 1 and tips[0].any() and tips[1].any():
        shown += (
            [_draw_the_shadow(ax, tips[0], tips[1], f"projection of {names[1]} on {names[0]}")] if projection else []
        )
        if angle:
            _draw_the_angle(ax, tips[0], tips[1])

    low, high = np.min(shown, axis=0) - 0.2 * reach, np.max(shown, axis=0) + 0.2 * reach
    ax.set(
        xlim=(low[0], high[0]),
        ylim=(low[1], high[1]),
        aspect="equal",
        xlabel="" if is_flat else "in the plane that they span",
    )
    ax.grid(linewidth=0.4, alpha=0.6)
    for line in ax.axhline, ax.axvline:
        line(0, color=colors.FAINT, linewidth=0.8, zorder=1)
    ax.legend(loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0)
    return ax


def _names_of(vectors: Sequence[Numbers]) -> list[str]:
    """`w` for a vector whose first Value is called `w[0]`, and otherwise letters."""
    variables, names = variable_names(), []
    for index, vector in enumerate(vectors):
        first = flatten(vector)[0]
        name = str(first.label or variables.get(first, "")) if isinstance(first, Value) else ""
        names.append(name.removesuffix("[0]") if name.endswith("[0]") else ascii_lowercase[index % 26])
    return names


def _in_their_plane(vectors: np.ndarray) -> np.ndarray:
    if len(vectors) > 2:
        raise ValueError(
            f"{len(vectors)} vectors of {vectors.shape[1]} components need not lie in a plane; draw two at a time"
        )
    triangle = np.linalg.qr(vectors.T).R
    coordinates = triangle * np.where(np.diag(triangle) < 0, -1, 1)[:, None]
    return np.pad(coordinates.T, [(0, 0), (0, 2 - len(vectors))])


def _draw_the_shadow(ax: Axes, onto: np.ndarray, vector: np.ndarray, name: str) -> np.ndarray:
    shadow = geometry.project(vector, onto)
    along = float(shadow @ geometry.unit(onto))
    ax.axline((0, 0), onto, color=colors.FAINT, linewidth=0.8, linestyle=":", zorder=1)
    ax.plot(*np.transpose([vector, shadow]), "--", color=colors.MUTED, linewidth=1)
    ax.plot(
        *np.transpose([(0, 0), shadow]),
        color=colors.ORANGE,
        linewidth=9,
        alpha=0.55,
        solid_capstyle="butt",
        label=f"{name}: {round(along, 12) + 0.0:.3g}",
    )
    return shadow


def _draw_the_angle(ax: Axes, a: np.ndarray, b: np.ndarray) -> None:
    size, radius = geometry.angle(a, b), 0.3 * min(np.hypot(*a), np.hypot(*b))
    turns = math.atan2(a[1], a[0]) + np.linspace(0, math.copysign(size, a[0] * b[1] - a[1] * b[0]), 61)
    arc = radius * np.column_stack([np.cos(turns), np.sin(turns)])
    ax.plot(
        *arc.T,
        color=colors.INK,
        linewidth=1,
        label=f"angle {math.degrees(size):.1f}°, cosine {round(math.cos(size), 12) + 0.0:.3g}",
    )
    ax.annotate(
        f"{math.degrees(size):.1f}°" * (size > 0.25),
        arc[30],
        20 * arc[30] / radius,
        textcoords="offset points",
        ha="center",
        va="center",
    )
