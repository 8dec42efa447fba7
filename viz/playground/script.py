"""What the user can take away: the run as a short program, and the model's file.

The program has a call to `nn.fit` for each stretch of epochs between the user's changes. With one optimiser and one
seed, each call goes on from the last. Whatever comes from a file is written with `repr`, and so is never run as code.
"""

import copy
from dataclasses import replace
from typing import Any

from ...nn.saving.files import as_json
from .problems import Problem
from .run import Run
from .settings import GIVEN, OPTIMIZERS, Settings

_ARGUMENTS = {"model": "model", "data": "X, y", "loss": "loss", "optimiser": "given_optimizer"}
_INTO_OWN_UNITS = [
    "",
    "for neuron in model.modules[-1].layers[-1].neurons:  # so that it predicts in the target's own units",
    "    for weight in neuron.w:",
    "        weight.data *= scale",
    "    neuron.b.data = neuron.b.data * scale + centre",
]


def model_file(problem: Problem) -> str:
    """The text of the model's file. If the target was standardised, it is of a copy that predicts in its own units."""
    model: Any = problem.model
    if problem.scale != 1 or problem.centre:
        model = copy.deepcopy(model)
        for neuron in model.modules[-1].layers[-1].neurons:
            for weight in neuron.w:
                weight.data *= problem.scale
            neuron.b.data = neuron.b.data * problem.scale + problem.centre
    return as_json(model)


def script_for(run: Run) -> str:
    """The program that ends with the weights of the moment that is shown."""
    problem, given, lines = run.problem, run.problem.given, list(run.problem.code)
    if given.loss is None:
        lines.append(f"loss = {problem.loss_code}")
    training = _training(run)
    if any(line.startswith("penalised") for line in training):
        biases = [name for name, value in zip(problem.parameter_names, problem.parameters) if value in run.biases]
        is_a_weight = 'name.split(".")[-1] != "b"' if given.model is None else f"name not in {biases!r}"
        lines.append(f"weights = [w for name, w in model.named_parameters() if {is_a_weight}]")
    lines += [*training, "", "losses = cg.data(list(map(loss, model.predict(X), y)))"]
    lines.append('print(f"training loss {losses[train].mean():.4g}")')
    if len(problem.test):
        lines.append('print(f"test loss {losses[test].mean():.4g}")')
    if problem.scale != 1 or problem.centre:
        lines += _INTO_OWN_UNITS

    if arguments := [_ARGUMENTS[part] for part in given.parts if part != "data" or run.now.settings.data == GIVEN]:
        body = ['"""Give it what you gave the playground, as it was before any training."""', *lines, "return model"]
        lines = ["", f"def train_as_in_the_playground({', '.join(arguments)}):"]
        lines += [f"    {line}".rstrip() for line in body]
    else:
        lines.append('model.save("model.json")')
    modules = "nn, viz" if any("viz." in line for line in lines) else "nn"
    imports = ["import numpy as np", "", "import cleargrad as cg", f"from cleargrad import {modules}"]
    summary = f'"""{run.now.epoch:,} epochs of a run in cleargrad\'s playground."""'
    return "\n".join([summary, "", *imports, "", *lines, ""])


def _training(run: Run) -> list[str]:
    lines: list[str] = []
    settings, epoch, lr, needs_an_optimizer = run.moments[0].settings, 0, None, True
    rows = "X[train]" if run.problem.data.dataframe is None else "X.iloc[train]"
    for stop, changes in [*run.now.changes.items(), (run.now.epoch, {})]:
        if stop > epoch:
            if needs_an_optimizer:
                lines.append(f"optimizer = {_optimizer(settings)}")
                # The user's own optimiser still needs its rate set, unless it has none, which shows as 0.
                lr = 0.0 if settings.optimizer == GIVEN else settings.lr
            if settings.lr != lr:
                lines.append(f"optimizer.lr = {settings.lr!r}")
            lines += _fit(settings, rows, stop - epoch)
            epoch, lr, needs_an_optimizer = stop, settings.lr, False
        for what, value in changes.items():
            if isinstance(what, int):
                lines.append(f"model.parameters()[{what}].data = {value!r}")
            else:
                settings = replace(settings, **{what: value})
        needs_an_optimizer |= "optimizer" in changes
    return lines


def _optimizer(settings: Settings) -> str:
    if settings.optimizer == GIVEN:
        return "given_optimizer"
    make = OPTIMIZERS[settings.optimizer]
    options = "".join(f", {name}={value!r}" for name, value in make.keywords.items())
    return f"nn.{make.func.__name__}(model.parameters(), lr={settings.lr!r}{options})"


def _fit(settings: Settings, rows: str, epochs: int) -> list[str]:
    options = f"epochs={epochs}, batch_size={settings.batch or None}, optimizer=optimizer, seed={settings.seed}"
    penalties = []
    if settings.l1:
        penalties.append(f"{settings.l1!r} * cg.sum(map(abs, weights))")
    if settings.l2:
        penalties.append(f"{settings.l2!r} / 2 * cg.dot(weights, weights)")
    if not penalties:
        return [f"nn.fit(model, {rows}, y[train], loss, {options})"]
    return [
        f"penalised = lambda p, t: loss(p, t) + ({' + '.join(penalties)})",
        f"nn.fit(model, {rows}, y[train], penalised, {options})",
    ]
