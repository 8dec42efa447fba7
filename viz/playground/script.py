"""Writes a run as a short program. Whatever comes from a file goes in through `repr`, and so stays text."""

from dataclasses import replace
from itertools import groupby
from operator import attrgetter

from .problems import Given
from .run import MOMENTUM, Run
from .settings import GIVEN, Settings

_OPTIMIZERS = {
    "sgd": "nn.SGD(model.parameters(), lr={lr!r})",
    "momentum": f"nn.SGD(model.parameters(), lr={{lr!r}}, momentum={MOMENTUM})",
    "adam": "nn.Adam(model.parameters(), lr={lr!r})",
    GIVEN: "given_optimizer",
}


def script_for(run: Run, given: Given) -> str:
    """The program that ends with the weights of the moment that is shown."""
    problem, now = run.problem, run.now
    lines = problem.code + [f"loss = {problem.loss_code}"] * (given.loss is None)
    training = _training(run, run.moments[0].settings)
    if any(line.startswith("penalised") for line in training):
        is_a_weight = 'name.split(".")[-1] != "b"' if given.model is None else f"name not in {run.bias_names!r}"
        lines.append(f"weights = [w for name, w in model.named_parameters() if {is_a_weight}]")
    lines += [*training, "", "losses = cg.data(list(map(loss, model.predict(X), y)))"]
    lines += [
        f'print(f"{name} loss {{losses[{rows}].mean():.4g}}")'
        for name, rows in (("training", "train"), ("test", "test"))
        if len(getattr(problem, rows))
    ]
    if problem.scale != 1 or problem.centre:
        lines += [
            "",
            "for neuron in model.modules[-1].layers[-1].neurons:  # so that it predicts in the target's own units",
            "    for weight in neuron.w:",
            "        weight.data *= scale",
            "    neuron.b.data = neuron.b.data * scale + centre",
        ]
    brought = {
        "model": given.model,
        "X, y": given.data if now.settings.data == GIVEN else None,
        "loss": given.loss,
        "given_optimizer": given.optimizer,
    }
    if arguments := ", ".join(name for name, thing in brought.items() if thing is not None):
        summary = '"""Give it what you gave the playground, as it was before any training."""'
        lines = [
            "",
            f"def train_as_in_the_playground({arguments}):",
            *(f"    {line}".rstrip() for line in [summary, *lines, "return model"]),
        ]
    else:
        lines.append('model.save("model.json")')
    imports = [
        "import numpy as np",
        "",
        "import cleargrad as cg",
        "from cleargrad import nn" + ", viz" * any("viz." in line for line in lines),
    ]
    return "\n".join([f'"""{now.epoch:,} epochs of a run in cleargrad\'s playground."""', "", *imports, "", *lines, ""])


def _training(run: Run, settings: Settings) -> list[str]:
    """A fit for each stretch between the user's changes. With one optimiser and seed, each goes on from the last."""
    lines: list[str] = []
    epoch, lr, is_new = 0, None, True
    stops = {at: list(changes) for at, changes in groupby(run.now.changes, attrgetter("epoch"))}
    for stop, changes in (stops | {run.now.epoch: stops.get(run.now.epoch, [])}).items():
        if stop > epoch:
            if is_new:
                lines.append(f"optimizer = {_OPTIMIZERS[settings.optimizer].format(lr=settings.lr)}")
                lr = None if settings.optimizer == GIVEN and settings.lr else settings.lr
            if settings.lr != lr:
                lines.append(f"optimizer.lr = {settings.lr!r}")
            options = (
                f"epochs={stop - epoch}, batch_size={settings.batch or None}, optimizer=optimizer, seed={settings.seed}"
            )
            penalty = [f"{settings.l1!r} * cg.sum(map(abs, weights))"] * bool(settings.l1)
            penalty += [f"{settings.l2!r} / 2 * cg.dot(weights, weights)"] * bool(settings.l2)
            lines += [f"penalised = lambda p, t: loss(p, t) + ({' + '.join(penalty)})"] * bool(penalty)
            rows = "X[train]" if run.problem.data.table is None else "X.iloc[train]"
            lines.append(f"nn.fit(model, {rows}, y[train], {'penalised' if penalty else 'loss'}, {options})")
            epoch, lr, is_new = stop, settings.lr, False
        for change in changes:
            if isinstance(change.what, int):
                lines.append(f"model.parameters()[{change.what}].data = {change.to!r}")
            else:
                settings, is_new = replace(settings, **{change.what: change.to}), is_new or change.what == "optimizer"
    return lines
