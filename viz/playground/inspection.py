"""Closer looks at the moment that is shown: along one parameter, through one row, and for what has gone wrong."""

import time
from typing import Any

import numpy as np

from ...engine.ops.sums import mean
from ...engine.value import Value, as_value
from ...nn.training.diagnosis import diagnose
from ..page.story import tell
from .run import Run
from .scenery import Data, number, packed
from .wiring import on_one_row

_MOST_ROWS_TO_DIAGNOSE = 64
_SECONDS_BETWEEN_DIAGNOSES = 0.7


def along(run: Run, index: int) -> Data:
    """The loss as one parameter moves, its tangent, and where the optimiser would take the parameter."""
    now, theta = run.now, run.now.theta
    here, slope, following = theta.item(index), now.gradient.item(index), run.after_one_step().item(index)
    reach = max(2.0, abs(here) / 2, 1.3 * abs(following - here))
    count = 2 if run.is_eager else 20
    places = here + reach * np.arange(-count, count + 1) / count
    thetas = np.tile(theta, (len(places), 1))
    thetas[:, index] = places
    heights = run.objective_at(thetas)
    height = heights[count]
    return {
        "index": index,
        "number": number(here).replace("−", "-"),
        "slope": number(slope),
        "following": number(following, 6),
        "ends": [number(places[0], 3), number(places[-1], 3)],
        "curve": packed(np.column_stack([places, heights])),
        "marks": packed(
            np.array(
                [
                    [here, height],
                    [here - reach, height - reach * slope],
                    [here + reach, height + reach * slope],
                    [following, height + (following - here) * slope],
                ]
            )
        ),
    }


def _loss_of_row(run: Run, row: int) -> Value:
    target = run.problem.y[row]
    output = on_one_row(run.problem, run.problem.X[row])[1]
    loss: Any = run.problem.loss(output, target if target.ndim else target.item())
    return as_value(loss)


def through(run: Run, row: int) -> Data:
    """The story of one row's loss, for the step-through view."""
    with run.looking():
        problem, loss = run.problem, _loss_of_row(run, row)
    loss.label = loss.label or "loss"
    data, target = problem.data, problem.y[row].ravel()[0]
    truth = data.classes[int(max(target, 0))] if data.classes else number(target * problem.scale + problem.centre)
    place = ", ".join(f"{name} = {number(entry)}" for name, entry in zip(data.names[:4], data.points[row]))
    kind = "test" if row in problem.test else "training"
    place += ", …" * (len(data.names) > 4)
    title = f"Row {row}, a {kind} point: {place}; {data.target} is {truth}. Epoch {run.now.epoch:,}."
    return {"title": title, "story": tell(loss)[0]}


class Watchman:
    """Runs `diagnose` now and then, and remembers since when each finding has been there."""

    def __init__(self, run: Run) -> None:
        self._run, self._due = run, 0.0
        self._since: dict[tuple[str, ...], int] = {}
        self._last: tuple[object, list[Data]] = None, []

    def findings(self, is_playing: bool) -> list[Data]:
        """While it plays they may be a moment old, so that they take a twentieth of the time at most."""
        run, started = self._run, time.perf_counter()
        if self._last[0] is not run.now and not (is_playing and started < self._due):
            count = min(_MOST_ROWS_TO_DIAGNOSE, max(20_000 // len(run.parameters), 4), len(run.problem.train))
            rows = run.problem.train[np.linspace(0, len(run.problem.train) - 1, count).astype(int)]
            found = diagnose(as_value(mean([_loss_of_row(run, row) for row in rows])), run.parameters).findings
            if run.now.losses[0] < run.moments[0].losses[0] / 10:  # once it has learnt, these are no problem
                found = [each for each in found if each.kind not in ("saturated units", "vanishing gradients")]
            keys = [
                (each.kind, *(name.partition(" (")[0] for name in each.names)) for each in found
            ]  # without their sizes
            self._since = {key: min(self._since.get(key, run.now.epoch), run.now.epoch) for key in keys}
            said = [
                {"what": str(each).partition("\n")[0], "advice": each.message, "since": self._since[key]}
                for each, key in zip(found, keys)
            ]
            self._last = run.now, said
            self._due = started + max(_SECONDS_BETWEEN_DIAGNOSES, 20 * (time.perf_counter() - started))
        return self._last[1]
