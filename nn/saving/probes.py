"""A file cannot hold a user's code. So it holds a few rows and the model's outputs for them, to compare on loading."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine.core.node import number_of
from ...engine.data.rows import Argument, RowRunner
from ...engine.ops.random import replaying
from ...engine.state import State
from ..modes import predicting
from .describing import Entry
from .filling import BuiltDifferently

_SCALES = [1, 1, 1, 0.03, 30, 1000]  # code may differ only for small numbers or large ones


def _outputs(model: Any, rows: np.ndarray) -> tuple[list[float], bool]:
    """And whether it drew random numbers. The model and any generator are left as they were."""
    names = model.feature_names if rows.shape[1:] == (len(model.feature_names or ()),) else None
    state, player = State(model), RowRunner(predicting(model), [Argument("x", rows.shape[1:], names)])
    try:
        with replaying(()):  # any numbers will do, if they are the same each time
            outputs = [number_of(output) for index in range(len(rows)) for output in player.play([rows], index).flat]
        return outputs, any(stream.has_changed() for stream in state.streams)
    finally:
        state.restore()


def take_probe(model: object, shapes: Iterable[tuple[int, ...]]) -> Entry | None:
    """For the first of these shapes of row that the model takes, if its outputs are repeatable."""
    draws = np.random.default_rng(0)
    for shape in dict.fromkeys(shapes):
        wide = np.array([scale * draws.normal(size=shape) for scale in _SCALES])
        for rows in wide, abs(wide), wide[:3], draws.random((3, *shape)), draws.integers(2, size=(3, *shape)):
            try:
                (first, is_random), (second, _) = (_outputs(model, rows.round(4)) for _ in range(2))
            except Exception:  # the user's code does not take such rows
                continue
            if first == second and not is_random and all(map(math.isfinite, first)):
                return {"rows": rows.round(4).tolist(), "outputs": first}
    return None


def check_probe(model: object, probe: Entry) -> None:
    """Raise unless the model gives what the saved one did."""
    rows, saved = np.array(probe["rows"], float), np.array(probe["outputs"], float)
    try:
        outputs, _ = _outputs(model, rows)
    except Exception as error:
        raise BuiltDifferently(f"it fails on a row that the saved one took ({error})") from error
    typical = np.median(abs(saved)) if len(saved) else 0.0
    if len(outputs) != len(saved) or not np.allclose(outputs, saved, rtol=1e-7, atol=1e-9 * typical):
        raise BuiltDifferently("with the same numbers it gives other outputs, so its code, or what that reads, differs")
