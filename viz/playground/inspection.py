"""Closer looks at the moment that is shown: the loss along one parameter, and the backward pass of one row."""

import numpy as np

from ..page.story import tell
from .run import Run
from .view_model import Json, formatted, packed


def along_parameter(run: Run, index: int) -> Json:
    """The loss as one parameter moves, its tangent, and where the optimiser would take the parameter."""
    theta = run.now.theta
    here, gradient, after_step = theta.item(index), run.now.gradient.item(index), run.after_one_step().item(index)
    reach = max(2.0, abs(here) / 2, 1.3 * abs(after_step - here))
    count = 2 if run.is_eager else 20  # points on either side
    places = here + reach * np.arange(-count, count + 1) / count
    thetas = np.tile(theta, (len(places), 1))
    thetas[:, index] = places
    losses = run.objective_at(thetas)
    loss = losses[count]
    on_the_tangent = [[here + move, loss + move * gradient] for move in (-reach, reach, after_step - here)]
    return {
        "index": index,
        "number": formatted(here).replace("−", "-"),
        "loss": formatted(loss),
        "isBias": run.problem.parameters[index] in run.biases,
        "gradient": formatted(gradient),
        "afterStep": formatted(after_step, 6),
        "ends": [formatted(places[0], 3), formatted(places[-1], 3)],
        "curve": packed(np.column_stack([places, losses])),
        "marks": packed([[here, loss], *on_the_tangent]),
    }


def through_row(run: Run, row: int) -> Json:
    """The steps of one row's loss for the step-through view, under a title that says which row it is."""
    problem, data = run.problem, run.problem.data
    with run.without_side_effects():
        loss = problem.loss_of_row(row)
    loss.label = loss.label or "loss"
    target = problem.y[row].flat[0]
    truth = formatted(target * problem.scale + problem.centre)
    if problem.classes:
        truth = problem.classes[int(max(target, 0))]
    place = ", ".join(f"{name} = {formatted(entry)}" for name, entry in zip(data.names[:4], data.points[row]))
    if len(data.names) > 4:
        place += ", …"
    kind = "test" if row in problem.test else "training"
    title = f"Row {row}, a {kind} point: {place}; {data.target} is {truth}. Epoch {run.now.epoch:,}."
    return {"title": title, "story": tell(loss)[0]}
