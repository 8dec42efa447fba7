"""A problem is what a run trains on: the data, split for training and testing, a model and a loss.

Whichever of these the user has not `Given` is made from the settings, along with the script's lines that make the same.
The loss follows from the model's outputs and the targets. One output with targets of 0 and 1, for example, is a logit
and gets binary cross-entropy, unless it stays between 0 and 1 whatever the weights are.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ... import nn
from ...engine.core.node import number_of
from ...engine.data.rows import RowFunction, RowRunner
from ...engine.data.tables import Table
from ...engine.ops.choices import pick
from ...engine.ops.exponentials import log
from ...engine.ops.nested import flatten
from ...engine.state import State
from ...engine.state.snapshots import Snapshot
from ...engine.value import Value, as_value
from ...nn.modes import predicting
from ...nn.module import memory_of
from ...nn.regression.base import Regression
from ...nn.running import Running
from ...nn.training.losses import Loss
from ...nn.training.steps import Stepping
from .columns import MOST_CLASSES
from .datasets import Dataset, from_arrays, from_sheet, from_toy_set
from .settings import GIVEN, Settings
from .tables import Sheet

MOST_PARAMETERS = 10_000

# What a model's output can mean, with the loss that suits it and that loss as a script writes it.
_LOSSES: dict[str, tuple[Loss, str]] = {
    "amount": (nn.mse, "nn.mse"),
    "logit": (nn.binary_cross_entropy, "nn.binary_cross_entropy"),
    "probability": (nn.mse, "nn.mse"),
    "sign": (nn.hinge, "nn.hinge"),
    "logits": (nn.cross_entropy, "nn.cross_entropy"),
    "probabilities": (lambda p, t: -log(pick(p, t)), "lambda p, t: -cg.log(cg.pick(p, t))"),
}


class Given:
    """What the user brought, if anything. It is checked at once, so that a mistake shows on the user's own line."""

    def __init__(
        self,
        model: nn.Module | None = None,
        X: Table | None = None,
        y: Table | None = None,
        loss: Loss | None = None,
        optimizer: Stepping | None = None,
        sheet: Sheet | None = None,
    ) -> None:
        model = model.layer if isinstance(model, Regression) else model
        if not isinstance(model, nn.Module | None):
            raise TypeError(
                f"the model must be an nn.Module, not {type(model).__name__}. For data alone, pass X= and y=."
            )
        if (X is None) != (y is None):
            raise TypeError("give both X and y, or neither")
        if loss is not None and not callable(loss):
            raise TypeError(f"loss must be a function such as nn.mse, not {loss!r}")
        can_step = hasattr(optimizer, "step") and not isinstance(optimizer, type)
        if optimizer is not None and (model is None or not can_step):
            raise TypeError("optimizer must be an object such as nn.Adam(model.parameters()), given with its model")
        self.model, self.loss, self.optimizer, self.sheet = model, loss, optimizer, sheet
        self.data = None if X is None else from_arrays(X, y, model)
        parts = {"model": model, "data": X, "loss": loss, "optimiser": optimizer}
        self.parts = [name for name, part in parts.items() if part is not None]
        if model is not None:
            state, count_before = State(model), len(model.parameters())
            _outputs_of(model, self.data or from_toy_set(Settings()))
            count = len(model.parameters())
            if count == count_before:  # Otherwise it makes its parameters at its first call, and must keep them.
                state.restore()
            if not 0 < count <= MOST_PARAMETERS:
                raise ValueError(
                    f"the model has {count:,} parameters, and the playground takes 1 to {MOST_PARAMETERS:,}"
                )

    def first_settings(self) -> Settings:
        """What the page opens with. The user's own model trains on all of its data, as it would in `nn.fit`."""
        settings = Settings()
        if self.data:
            settings = for_real_data(settings, GIVEN, len(self.data.y))
            if self.model is not None:
                settings = replace(settings, share=100, seed=0)
        elif self.sheet:
            settings = for_real_data(settings, "table", len(self.sheet))
        if self.optimizer is not None:
            settings = replace(settings, optimizer=GIVEN, lr=float(getattr(self.optimizer, "lr", 0)))
        return settings


def for_real_data(settings: Settings, data: str, rows: int) -> Settings:
    """The settings, changed to those with which a table is learnt well. A tiny one has no rows to spare for a test."""
    settings = replace(settings, data=data, columns=(), target="", task="")
    return replace(settings, share=80 if rows >= 20 else 100, layers=(6,), optimizer="adam", lr=0.01, batch=32)


def completed(settings: Settings, given: Given, sheet: Sheet | None) -> Settings:
    """The settings with a guess for whatever they leave open about a table. It refuses those that cannot be met."""
    if (settings.data == "table" and not sheet) or (settings.data == GIVEN and not given.data):
        raise ValueError("these settings are for a table that is not open. Drop its file on the page.")
    if settings.optimizer == GIVEN and given.optimizer is None:
        raise ValueError("these settings are for an optimiser that was not given")
    if settings.data != "table" or not sheet:
        return replace(settings, columns=(), target="", task="")
    target = settings.target or sheet.likely_target()
    if target not in sheet.columns:
        raise ValueError(f"there is no column {target!r} in {sheet.name}")
    columns = [name for name in dict.fromkeys(settings.columns) if name != target] or sheet.likely_features(target)
    task = settings.task or ("classes" if sheet.has_classes(target) else "amounts")
    return replace(settings, columns=tuple(columns), target=target, task=task)


class Problem:
    """The problem for `completed` settings. `train` and `test` are indices into the rows of `X` and `y`.

    Targets that are amounts may have been standardised. In their own units they are `y * scale + centre`.
    """

    def __init__(self, settings: Settings, given: Given, sheet: Sheet | None) -> None:
        if sheet and settings.data == "table":
            data = from_sheet(sheet, settings)
        else:
            data = given.data if given.data and settings.data == GIVEN else from_toy_set(settings)
        self.given, self.data, self.X, self.y = given, data, data.rows_for(data.points), data.y
        order = np.random.default_rng(settings.seed).permutation(len(self.X))
        count = max(round(len(order) * settings.share / 100), 1)
        self.train, self.test = np.sort(order[:count]), np.sort(order[count:])
        self.code = [
            *data.code,
            f"order = np.random.default_rng({settings.seed}).permutation(len(X))",
            f"train, test = np.sort(order[:{count}]), np.sort(order[{count}:])",
        ]
        self.centre, self.scale = 0.0, 1.0
        self.model = self._build_model(settings) if given.model is None else given.model
        self.parameters = self.model.parameters()
        self.parameter_names = [name for name, _ in self.model.named_parameters()]
        self.snapshot = Snapshot(self.parameters)
        with leaving_no_trace(given.model, given.loss):
            self.output_kind, self.classes = self._interpret_outputs()
        self.loss, self.loss_code = _LOSSES[self.output_kind] if given.loss is None else (given.loss, "loss")

    def _build_model(self, settings: Settings) -> nn.Module:
        """An MLP. For real data its inputs are standardised, and so are the targets if they are amounts."""
        data, inputs, classes = self.data, self.X.shape[1], self.data.classes or []
        sizes = [*settings.layers, len(classes) if len(classes) > 2 else self.y[0].size]
        model: nn.Module = nn.MLP(inputs, sizes, activation=settings.activation, seed=settings.seed)
        code = f"nn.MLP({inputs}, {sizes}, activation={settings.activation!r}, seed={settings.seed})"
        if not data.is_toy:
            model = nn.Sequential(nn.Standardize(self.X[self.train]), model)
            code = f"nn.Sequential(nn.Standardize(X[train]), {code})"
            if not classes:
                targets = self.y[self.train]
                self.centre, self.scale = float(targets.mean()), float(targets.std()) or 1.0
                self.y = (self.y - self.centre) / self.scale
                self.code += ["centre, scale = y[train].mean(), y[train].std() or 1.0", "y = (y - centre) / scale"]
        self.code += ["", f"model = {code}"]
        if settings.data == "table":  # The model's file should say which category each input stands for.
            model.feature_names = data.inputs
            self.code.append(f"model.feature_names = {data.inputs!r}")
        return model

    def _interpret_outputs(self) -> tuple[str, list[str] | None]:
        """What the model's outputs mean, as a key of `_LOSSES`, and the names of the classes if there are any."""
        y, classes, given_loss = self.y, self.data.classes or [], self.given.loss
        count = len(_outputs_of(self.model, self.data))
        if y.ndim == 1 and self.scale == 1 and (classes or not self.data.is_toy):
            labels = set(y.tolist())
            if count > 1 and labels <= set(range(count)):
                if count > MOST_CLASSES:
                    raise ValueError(f"the model has {count} classes, and the playground takes {MOST_CLASSES}")
                kind = "probabilities" if self._gives_probabilities() else "logits"
                return kind, [*classes, *map(str, range(len(classes), count))]
            if count == 1 and labels <= {0, 1}:
                is_a_probability = self._gives_probabilities() or (given_loss and _is_least_at_the_target(given_loss))
                return "probability" if is_a_probability else "logit", classes or ["0", "1"]
            if count == 1 and labels == {-1, 1}:
                return "sign", ["−1", "1"]
        if given_loss is None and (classes or count != y[0].size):
            wanted = f"{len(classes)} classes" if classes else f"{y[0].size} for each row"
            raise ValueError(f"the model has {count} outputs, but y has {wanted}. Classes are numbered from 0.")
        return "amount", None

    def _gives_probabilities(self) -> bool:
        """Whether the user's model does so for random weights, however its sigmoid or softmax is written."""
        if self.given.model is None:
            return False
        random, seen = np.random.default_rng(0), []
        for _ in range(12):
            theta = random.normal(0, 3, len(self.parameters))
            with self.holding(theta), suppress(ArithmeticError, ValueError):
                seen.append(_outputs_of(self.model, self.data, int(random.integers(len(self.y)))))
        outputs = np.array([each for each in seen if not np.isnan(each).any()])
        is_in_range = len(outputs) and outputs.min() >= 0 and outputs.max() <= 1
        return bool(is_in_range and (outputs.shape[1] == 1 or np.allclose(outputs.sum(axis=1), 1)))

    @contextmanager
    def holding(self, theta: np.ndarray) -> Iterator[None]:
        """Within this, the parameters have the numbers `theta`."""
        before = self.snapshot.numbers()
        self.snapshot.write(theta)
        try:
            yield
        finally:
            self.snapshot.write(before)

    def forward(self, row: int) -> tuple[list[Value], Any]:
        """One row's inputs as labelled constants, and the model's output for them on the eager engine."""
        numbers, model = self.X[row], predicting(self.model)
        values = self.data.argument().of_values(numbers.ravel().tolist())
        inputs = flatten(values)
        for value, name in zip(inputs, self.data.inputs):
            value.label = name
        try:
            return inputs, model(values)
        except (TypeError, IndexError):  # The model needs plain numbers, perhaps to index with.
            return inputs, model(numbers if numbers.ndim else numbers.item())

    def loss_of_row(self, row: int) -> Value:
        """One row's loss, with its graph and without the penalty."""
        target = self.y[row]
        loss: Any = self.loss(self.forward(row)[1], target if target.ndim else target.item())
        return as_value(loss)

    def runner_for(self, function: RowFunction) -> Running:
        """What runs a function of the model on many rows, compiled if that can be done."""
        return Running(predicting(function), self.parameters, memory_of(self.model), self.data.argument().column_names)


@contextmanager
def leaving_no_trace(*code: object) -> Iterator[None]:
    """Undo whatever the user's model and loss do within this, such as counting their calls or drawing numbers."""
    state = State(*code)
    try:
        yield
    finally:
        state.restore()


def _outputs_of(model: nn.Module, data: Dataset, row: int = 0) -> list[float]:
    outputs = RowRunner(predicting(model), [data.argument()]).play([data.rows_for(data.points[[row]])], 0)
    return list(map(number_of, outputs.flat))


def _is_least_at_the_target(loss: Loss) -> bool:
    """Whether the loss rises past the target, as squared error does. A loss that takes logits keeps falling."""
    try:
        return number_of(loss(Value(1.0), 1.0)) < number_of(loss(Value(3.0), 1.0))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return False
