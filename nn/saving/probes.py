"""A file cannot hold a user's code. So it holds a few rows and the model's outputs for them, to compare on loading."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...engine.compiler.checks.outside import Outside
from ...engine.compiler.eager import Player
from ...engine.compiler.trace.tracing import Argument
from ...engine.ops.spreading import number_of
from .describing import Entry
from .filling import BuiltDifferently


def _outputs(model: Any, rows: np.ndarray, runs: int) -> list[list[float]]:
    """From each of several runs, which leave the model and any random generator as they were."""
    outside, player = Outside(model), Player(model, [Argument("x", rows.shape[1:])])
    try:
        return [
            [number_of(output) for index in range(len(rows)) for output in player.play([rows], index).flat]
            for _ in range(runs)
        ]
    finally:
        outside.restore()


def take_probe(model: object, shapes: Iterable[tuple[int, ...]]) -> Entry | None:
    """For the first of these shapes of row that the model takes, if its outputs are repeatable."""
    draws = np.random.default_rng(0)
    for shape in dict.fromkeys(shapes):
        for rows in draws.normal(size=(3, *shape)), draws.random((3, *shape)), draws.integers(2, size=(3, *shape)):
            try:
                first, second = _outputs(model, rows.round(2), 2)
            except Exception:  # the user's code does not take such rows
                continue
            if first == second and all(map(math.isfinite, first)):
                return {"rows": rows.round(2).tolist(), "outputs": first}
    return None


def check_probe(model: object, probe: Entry) -> None:
    """Raise unless the model gives what the saved one did."""
    rows, saved = np.array(probe["rows"], float), np.array(probe["outputs"], float)
    try:
        (outputs,) = _outputs(model, rows, 1)
    except Exception as error:
        raise BuiltDifferently(f"it fails on a row that the saved one took ({error})") from error
    if len(outputs) != len(saved) or not np.allclose(outputs, saved, rtol=1e-7, atol=1e-9 * max(abs(saved), default=0)):
        raise BuiltDifferently("with the same numbers it gives other outputs, so its code, or what that reads, differs")
