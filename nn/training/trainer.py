"""`Trainer`: a fit that can be paused, taken back to an earlier point, and resumed."""

import math
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...engine.compiler import Automatic
from ...engine.data.tables import Table, as_finite, column_names, feature_matrix, require_same_order, require_same_rows
from ...engine.ops.random import drawing_from
from ...engine.state import State
from ...engine.state.snapshots import Snapshot
from ...engine.value import Value
from ..module import Module, expected_columns, memory_of
from ..running import levels_to_the_caller
from .losses import Loss
from .objective import objective_for
from .optimizers import Adam, Optimizer
from .steps import Stepping, Steps, steps_of

_RUNAWAY = 1e10  # a loss that has grown by this factor is not coming back


@dataclass
class History:
    """The losses of a fit, one for each epoch. `validation_loss` is empty if there was no validation data."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        ends = [f"{name} {losses[0]:.4g} to {losses[-1]:.4g}" for name, losses in vars(self).items() if losses]
        return f"History({', '.join([f'{len(self.loss)} epochs', *ends])})"


class Checkpoint:
    """All that training changes, as it stands now: the weights, the optimiser and how far the shuffles have got."""

    def __init__(self, model: Module, weights: Snapshot, optimizer: Stepping | None) -> None:
        self._memory, self._weights, self.theta = memory_of(model), weights, weights.numbers()
        self._streams = self._memory.streams
        self._optimizer = State(optimizer, self._streams, follows_code=False)
        # Only a model that runs on the eager engine can keep anything else, such as a running mean.
        self._model = None if self._memory.trains_eagerly is False else State(model, follows_code=False)

    def restore(self) -> None:
        """Training goes on from here exactly as it did, or would have."""
        self._weights.write(self.theta)
        self._optimizer.restore()
        self._memory.streams = self._streams
        if self._model and self._memory.trains_eagerly:
            self._model.restore()


class Trainer:
    """The arguments are `fit`'s. Where `train` pauses makes no difference to what is learnt, if there is a seed."""

    def __init__(
        self,
        model: Module,
        X: Table,
        y: Table,
        loss: Loss,
        batch_size: int | None,
        optimizer: Stepping | None,
        seed: int | None,
        validation: tuple[Table, Table] | None = None,
    ) -> None:
        names = expected_columns(model, X)
        if names is None or not set(names) & set(column_names(X) or names):
            names = column_names(X)
        self._data, self._held_out = _checked(X, y, names, ""), None
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) != 2:
                raise TypeError("validation must be a pair: (X, y)")
            require_same_order(X=validation[0], y=validation[1])
            targets = feature_matrix(validation[1], column_names(y), "validation y")
            self._held_out = _checked(validation[0], targets, names, "validation ")

        if not callable(loss):
            raise TypeError(f"loss must be a function such as nn.mse, not {loss!r}")
        optimizer = Adam(model.parameters()) if optimizer is None else optimizer
        if isinstance(optimizer, str | type):
            raise TypeError("optimizer must be an object such as nn.Adam(model.parameters(), lr=0.01)")
        parameters = getattr(optimizer, "parameters", None) or list(dict.fromkeys(model.parameters()))
        if not _overlap(parameters, model.parameters()):
            raise ValueError("the optimizer holds none of this model's parameters; was it made for another model?")

        self.model, self.optimizer, self._seed, self._names = model, optimizer, seed, names
        self._size = batch_size or len(self._data[0])
        self._objective = objective_for(model, loss, parameters, column_names(X) and names)

    def train(
        self,
        epochs: Iterable[int],
        history: History,
        callback: Callable[[History], object] | None = None,
        seconds: float = math.inf,
    ) -> None:
        """Add each epoch's losses to `history`. It stops early once the `seconds` are over."""
        model, deadline = self.model, time.perf_counter() + seconds
        self._start()
        # The quick steps are taken out of the model's sight, which will not do for a warm-up by `optimizer.steps`.
        is_watched = self._training.may_read(self.optimizer, "steps", "memory")
        self._stepper = (Steps if is_watched else steps_of)(self.optimizer, self._objective.training.snapshot)
        self._best_loss, self._best_theta, self._has_stepped = math.inf, self._stepper.theta.copy(), False
        shuffler, drawer = _streams(model, self.optimizer, self._seed)
        earlier_names = getattr(model, "feature_names", None)
        if is_renamed := self._names not in (None, earlier_names):
            model.feature_names = self._names
        try:
            for epoch in epochs:
                with drawing_from(None if self._seed is None else drawer.random):
                    self._epoch(shuffler, history)
                    if self._held_out:
                        history.validation_loss.append(self._validation_loss(self._held_out))
                if not epoch and (mistake := self._objective.mistake()):
                    warnings.warn(mistake, stacklevel=levels_to_the_caller())
                if (callback is not None and self._says_to_stop(callback, history)) or time.perf_counter() > deadline:
                    break
        finally:
            self._pause()
            if is_renamed and not history.loss:
                model.feature_names = earlier_names

    def _start(self) -> None:
        """The user's code may have changed anything."""
        self._training = self._objective.training.start(self._data)
        self._validating: Automatic | None = None

    def _pause(self) -> None:
        """Leave the model as a loop by hand would have."""
        self._stepper.finish()
        self._training.finish()
        if self._training.is_refused or self._training.executable:
            memory_of(self.model).trains_eagerly = self._training.is_refused

    def _says_to_stop(self, callback: Callable[[History], object], history: History) -> bool:
        self._pause()
        self._start()
        try:
            answer = callback(history)
        finally:
            self._stepper = self._stepper.resumed()
        return answer is True or answer is np.True_

    def _epoch(self, shuffler: "np.random.Generator", history: History) -> None:
        stepper, count = self._stepper, len(self._data[0])
        order = shuffler.permutation(count).astype(np.int64, copy=False) if self._size < count else None
        start_theta, total = stepper.theta.copy(), 0.0
        try:
            for loss, gradient, rows in self._training.batches(
                stepper.theta, self._data, order, self._size, stepper.descent
            ):
                total += loss * (rows / count)
                self._has_stepped = True
                if gradient is not None:
                    stepper.step(gradient)
        except FloatingPointError as error:
            if not self._has_stepped:
                raise FloatingPointError(f"training stopped in epoch 1, before any step: {error}") from error
            raise self._diverged(str(error), history) from error
        if not stepper.is_finite():
            raise self._diverged("a weight, or the square of its gradient, became inf or NaN", history)
        if total > _RUNAWAY * max(abs(history.loss[0] if history.loss else total), 1.0):
            raise self._diverged(f"the loss grew from {history.loss[0]:.3g} to {total:.3g}", history)
        history.loss.append(total)
        if total < self._best_loss:
            self._best_loss, self._best_theta = total, start_theta

    def _validation_loss(self, data: Sequence[np.ndarray]) -> float:
        theta, training = self._stepper.theta, self._training
        if training.is_the_same_in_any_mode and [array.shape[1:] for array in data] == self._shapes():
            return float(training.evaluate(theta, data).mean())
        training.finish()
        if self._validating is None or training.runs_users_code or self._stepper.descent is None:
            self._validating = self._objective.validation.start(data)
        loss = float(self._validating.evaluate(theta, data).mean())
        self._validating.finish()
        if self._validating.runs_users_code and not training.is_refused:
            self._training = self._objective.training.start(self._data)
        return loss

    def _shapes(self) -> list[tuple[int, ...]]:
        return [array.shape[1:] for array in self._data]

    def _diverged(self, sign: str, history: History) -> FloatingPointError:
        self._stepper.go_back_to(self._best_theta)
        lr = getattr(self.optimizer, "lr", None)
        return FloatingPointError(
            f"training diverged in epoch {len(history.loss) + 1}: {sign}. The learning rate"
            f"{'' if lr is None else f' (lr={lr:g})'} is probably too high: lower it, or scale the inputs with "
            "nn.Standardize. The weights are back at the best epoch's."
        )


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
