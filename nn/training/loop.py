"""`fit`: the training loop."""

import importlib
import math
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from ...engine.numbers.tables import (
    Table,
    as_finite,
    column_names,
    feature_matrix,
    require_same_order,
    require_same_rows,
)
from ...engine.ops.chance import drawing_from
from ...engine.value import Value
from ..module import Module, expected_columns, memory_of
from .losses import Loss, mse
from .optimizers import Adam, Optimizer
from .steps import Stepping, Steps, steps_of
from .trainer import trainer_for

_SECONDS_BEFORE_THE_BAR = 1.0
_RUNAWAY = 1e10  # a loss that has grown by this factor is not coming back


@dataclass
class History:
    """The losses of a fit, one for each epoch. `validation_loss` is empty if there was no validation data."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        ends = [f"{name} {losses[0]:.4g} to {losses[-1]:.4g}" for name, losses in vars(self).items() if losses]
        return f"History({', '.join([f'{len(self.loss)} epochs', *ends])})"


def fit(
    model: Module,
    X: Table,
    y: Table,
    loss: Loss = mse,
    epochs: int = 1000,
    batch_size: int | None = None,
    optimizer: Stepping | None = None,
    seed: int | None = None,
    validation: tuple[Table, Table] | None = None,
    *,
    callback: Callable[[History], object] | None = None,
    progress: bool = True,
) -> History:
    """Train `model` on the rows of `X` and `y`, and return the loss of each epoch.

    `loss` is any function of one row's output and target. With a `batch_size`, each epoch shuffles the rows,
    repeatably if there is a `seed`, and takes a step for each batch; without, a step uses all the rows.
    `optimizer` defaults to Adam with lr=0.01, and only its parameters are trained. `validation` is a pair
    `(X, y)` to measure after each epoch. A long fit shows a progress bar, unless `progress` is false.

    `callback(history)` runs after each epoch. It may read or set the weights, change `optimizer.lr`, or return True
    to stop. Another fit with the same optimiser and seed goes on exactly where this one ends.

    The model is compiled if it can be. Otherwise it runs on the eager engine, with a NotCompiledWarning.
    On Ctrl-C the model keeps what it has learnt. If training diverges, the model goes back to its best epoch
    and FloatingPointError is raised.
    """
    for name, count in ("epochs", epochs), ("batch_size", 1 if batch_size is None else batch_size):
        if not isinstance(count, int | np.integer) or count < 1:
            raise ValueError(f"{name} must be a whole number, at least 1, not {count!r}")
    names = expected_columns(model, X)
    if names is None or not set(names) & set(column_names(X) or names):
        names = column_names(X)
    data = _checked(X, y, names, "")
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise TypeError("validation must be a pair: (X, y)")
        require_same_order(X=validation[0], y=validation[1])
        targets = feature_matrix(validation[1], column_names(y), "validation y")
        validation = _checked(validation[0], targets, names, "validation ")

    if not callable(loss):
        raise TypeError(f"loss must be a function such as nn.mse, not {loss!r}")
    optimizer = Adam(model.parameters()) if optimizer is None else optimizer
    if isinstance(optimizer, str | type):
        raise TypeError("optimizer must be an object such as nn.Adam(model.parameters(), lr=0.01)")
    parameters = getattr(optimizer, "parameters", None) or list(dict.fromkeys(model.parameters()))
    if not _overlap(parameters, model.parameters()):
        raise ValueError("the optimizer holds none of this model's parameters; was it made for another model?")

    if not (callback is None or callable(callback)):
        raise TypeError(f"callback must be a function of the history, not {callback!r}")

    trainer = trainer_for(model, loss, parameters, column_names(X) and names)
    stepper, (shuffler, drawer) = steps_of(optimizer, trainer.running.parameters), _streams(model, optimizer, seed)
    size, stream = batch_size or len(data[0]), None if seed is None else drawer.random
    batches = partial(trainer.running._epoch, stepper.theta, data, size, shuffler, stepper.descent)
    run, earlier_names = _Run(batches, stepper, len(data[0])), getattr(model, "feature_names", None)
    if is_renamed := names not in (None, earlier_names):
        model.feature_names = names
    try:
        for epoch in _with_progress_bar(range(epochs), run.history) if progress else range(epochs):
            with drawing_from(stream):
                run.epoch()
                if validation is not None:
                    run.history.validation_loss.append(trainer.validation_loss(stepper.theta, *validation))
            if not epoch and trainer.mistake():
                warnings.warn(str(trainer.mistake()), stacklevel=2)
            if callback is not None:
                with stepper.paused():
                    answer = callback(run.history)
                if answer is True or answer is np.True_:
                    break
    finally:
        stepper.finish()
        if is_renamed and not run.history.loss:
            model.feature_names = earlier_names
    return run.history


def _overlap(some: Sequence[Value], others: Iterable[Value]) -> bool:
    others = list(others)
    return bool(some and others) and (some[0] is others[0] or not set(some).isdisjoint(others))


def _streams(model: Module, optimizer: object, seed: int | None) -> Sequence["np.random.Generator"]:
    """For shuffling and for draws. They go on from where the optimiser's last fit with this seed left them."""
    # Our own optimisers keep them, so that a copy resumes too. A user's object is not ours to write to.
    keeper = optimizer if isinstance(optimizer, Optimizer) else memory_of(model)
    if keeper.streams and keeper.streams[0] is optimizer and keeper.streams[1] == seed:
        return keeper.streams[2:]
    shuffler = np.random.default_rng(seed)
    streams = shuffler, shuffler.spawn(1)[0]
    if isinstance(seed, int | np.integer):
        keeper.streams = optimizer, seed, *streams
    return streams


def _checked(X: Table, y: Table, names: list[str] | None, kind: str) -> tuple[np.ndarray, np.ndarray]:
    features, targets = feature_matrix(X, names, f"{kind}X"), as_finite(y, f"{kind}y")
    require_same_order(X=X, y=y)
    require_same_rows(**{f"{kind}X": features, f"{kind}y": targets})
    return features, targets


class _Run:
    """The state of one fit."""

    def __init__(
        self, batches: Callable[[], Iterable[tuple[float, np.ndarray | None, int]]], stepper: Steps, count: int
    ) -> None:
        self.batches, self.stepper, self.count = batches, stepper, count
        self.history = History()
        self.has_stepped = False
        self.best_loss, self.best_theta = math.inf, stepper.theta.copy()

    def epoch(self) -> None:
        """One pass over the rows."""
        theta = self.stepper.theta
        start_theta, total = theta.copy(), 0.0
        try:
            for loss, gradient, rows in self.batches():
                total += loss * (rows / self.count)
                self.has_stepped = True
                if gradient is not None:
                    self.stepper.step(gradient)
        except FloatingPointError as error:
            if not self.has_stepped:
                raise FloatingPointError(f"training stopped in epoch 1, before any step: {error}") from error
            raise self._diverged(str(error)) from error
        if not self.stepper.is_finite():
            raise self._diverged("a weight, or the square of its gradient, became inf or NaN")
        if total > _RUNAWAY * max(abs(self.history.loss[0] if self.history.loss else total), 1.0):
            raise self._diverged(f"the loss grew from {self.history.loss[0]:.3g} to {total:.3g}")
        self.history.loss.append(total)
        if total < self.best_loss:
            self.best_loss, self.best_theta = total, start_theta

    def _diverged(self, sign: str) -> FloatingPointError:
        self.stepper.go_back_to(self.best_theta)
        lr = getattr(self.stepper.optimizer, "lr", None)
        return FloatingPointError(
            f"training diverged in epoch {len(self.history.loss) + 1}: {sign}. The learning rate"
            f"{'' if lr is None else f' (lr={lr:g})'} is probably too high: lower it, or scale the inputs with "
            "nn.Standardize. The weights are back at the best epoch's."
        )


def _with_progress_bar(epochs: range, history: History) -> Iterable[int]:
    remaining, started = iter(epochs), time.monotonic()
    for epoch in remaining:  # a short fit needs no bar, and importing tqdm would be much of its time
        yield epoch
        if time.monotonic() - started >= _SECONDS_BEFORE_THE_BAR:
            break
    if len(history.loss) < len(epochs):
        tqdm = importlib.import_module("tqdm.auto").tqdm
        # disable=None: only a terminal or a notebook gets the bar, never a pipe or a file.
        with tqdm(
            remaining, initial=len(history.loss), total=len(epochs), unit="epoch", disable=None, leave=False
        ) as bar:
            for epoch in bar:
                bar.set_postfix_str(f"loss {history.loss[-1]:.4g}", refresh=False)
                yield epoch
