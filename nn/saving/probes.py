"""A file cannot hold a user's code, so it holds a probe: a few random rows, and the model's outputs for them.

A model that is filled from the file has to give the same outputs. If it does not, its code is different.
"""

import math
from typing import Any

import numpy as np

from ...engine.core.node import number_of
from ...engine.data.rows import RowRunner
from ...engine.ops.random import replaying
from ...engine.state import State
from ..model import Model
from ..modes import predicting
from ..module import memory_of, modules_in
from ..running import row_argument
from .entries import BuiltDifferently, Entry, input_count

_SCALES = [1, 1, 1, 0.03, 30, 1000]  # code may differ only for small numbers or large ones


def take_probe(model: Model) -> Entry | None:
    """A probe with the first kind of rows that the model takes and gives repeatable outputs for, if there is one."""
    generator = np.random.default_rng(0)
    for shape in dict.fromkeys(_likely_row_shapes(model)):
        wide = np.array([scale * generator.normal(size=shape) for scale in _SCALES])
        # The model may take only positive numbers, only moderate ones, only probabilities, or only 0 and 1.
        for rows in wide, abs(wide), wide[:3], generator.random((3, *shape)), generator.integers(2, size=(3, *shape)):
            rows = rows.round(4)
            try:
                outputs, is_random = _outputs(model, rows)
                again, _ = _outputs(model, rows)
            except Exception:  # the user's code does not take such rows
                continue
            if outputs == again and not is_random and all(map(math.isfinite, outputs)):
                return {"rows": rows.tolist(), "outputs": outputs}
    return None


def check_probe(model: Model, probe: Entry) -> None:
    """Raise BuiltDifferently unless the model gives what the saved one did."""
    rows, saved = np.array(probe["rows"], float), np.array(probe["outputs"], float)
    try:
        outputs, _ = _outputs(model, rows)
    except Exception as error:
        raise BuiltDifferently(f"it fails on a row that the saved one took ({error})") from error
    typical = np.median(abs(saved)) if len(saved) else 0.0
    if len(outputs) != len(saved) or not np.allclose(outputs, saved, rtol=1e-7, atol=1e-9 * typical):
        raise BuiltDifferently("with the same numbers it gives other outputs, so its code, or what that reads, differs")


def _likely_row_shapes(model: Model) -> list[tuple[int, ...]]:
    """Guesses, best first: the shapes that it has been run on, the sizes that occur in it, and a few small ones."""
    modules = modules_in(model)
    counts = [len(model.feature_names or ()), *map(input_count, modules)]
    for module in modules:
        for attribute in vars(module).values():
            if isinstance(attribute, np.ndarray):
                counts += attribute.shape
            elif isinstance(attribute, list):
                counts.append(len(attribute))
    return [*memory_of(model).row_shapes, *((count,) for count in counts if count), (), (1,), (2,), (3,)]


def _outputs(model: Any, rows: np.ndarray) -> tuple[list[float], bool]:
    """The outputs, and whether the model drew random numbers. The model and any generator are left as they were."""
    state = State(model)
    runner = RowRunner(predicting(model), [row_argument(rows.shape[1:], model.feature_names)])
    try:
        with replaying(()):  # for cg.uniform and cg.normal any numbers will do, if they are the same each time
            outputs = [number_of(output) for index in range(len(rows)) for output in runner.play([rows], index).flat]
        return outputs, any(stream.has_changed() for stream in state.streams)
    finally:
        state.restore()
