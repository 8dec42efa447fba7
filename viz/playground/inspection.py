"""Closer looks at the moment that is shown: along one parameter, and through one row."""

from typing import Any

import numpy as np

from ...engine.value import Value, as_value
from ..page.story import tell
from .run import Run
from .view_model import Data, number, packed
from .wiring import on_one_row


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
        "loss": number(height),
        "isBias": run.names[index] in run.bias_names,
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


def loss_of_row(run: Run, row: int) -> Value:
    """With its graph, and without the penalty."""
    target = run.problem.y[row]
    output = on_one_row(run.problem, run.problem.X[row])[1]
    loss: Any = run.problem.loss(output, target if target.ndim else target.item())
    return as_value(loss)


def through(run: Run, row: int) -> Data:
    """The story of one row's loss, for the step-through view."""
    with run.looking():
        problem, loss = run.problem, loss_of_row(run, row)
    loss.label = loss.label or "loss"
    data, target = problem.data, problem.y[row].ravel()[0]
    truth = data.classes[int(max(target, 0))] if data.classes else number(target * problem.scale + problem.centre)
    place = ", ".join(f"{name} = {number(entry)}" for name, entry in zip(data.names[:4], data.points[row]))
    kind = "test" if row in problem.test else "training"
    place += ", …" * (len(data.names) > 4)
    title = f"Row {row}, a {kind} point: {place}; {data.target} is {truth}. Epoch {run.now.epoch:,}."
    return {"title": title, "story": tell(loss)[0]}
