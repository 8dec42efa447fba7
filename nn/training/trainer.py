"""`Trainer` runs the epochs of a fit. It gives the result of this loop by hand, only faster:

    for epoch in epochs:
        for batch in shuffled_batches(X, y):
            optimizer.zero_grad()
            mean(loss(model(x), y) for x, y in batch).backward()
            optimizer.step()
        callback(history)

With `sample_weight`, a row's weight is one more array of data, which multiplies the row's loss.

Two helpers do the work. `_training` gives each batch's loss and gradient, and `_steps` moves the parameters. Both may
leave the model's Values out of date, so the trainer calls `_pause` before any other code gets to see the model.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...engine.compiler import Automatic
from ...engine.core.pickling import stored
from ...engine.data.rows import numbering_rows
from ...engine.data.tables import Table, as_finite, column_names, feature_matrix, require_same_order, require_same_rows
from ...engine.data.weighting import Weighting
from ...engine.ops.branching import forked
from ...engine.ops.nested import Numbers, flatten
from ...engine.ops.random import drawing_from
from ...engine.value import Value
from ..modes import predicting
from ..module import Module, expected_columns, memory_of
from ..running import Running, warn_the_caller
from .diagnosis import double_activation_near
from .losses import Loss
from .optimizers import Adam, Optimizer
from .steps import Stepping, Steps, steps_of

Validation = tuple[Table, Table] | tuple[Table, Table, Table | None]  # X, y and perhaps the rows' weights

_RUNAWAY = 1e10  # a loss that has grown by this factor is not coming back


@stored
@dataclass
class History:
    """The losses of a fit, one for each epoch. `validation_loss` is empty if there was no validation data."""

    loss: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)

    def __repr__(self) -> str:
        ends = [f"{name} {losses[0]:.4g} to {losses[-1]:.4g}" for name, losses in vars(self).items() if losses]
        return f"History({', '.join([f'{len(self.loss)} epochs', *ends])})"


Callback = Callable[[History], object]


class Data:
    """The rows that count, as float `arrays`: the inputs, the targets and, if there are any, the weights."""

    def __init__(self, X: Table, y: Table, sample_weight: Table | None, names: list[str] | None, prefix: str) -> None:
        """Errors put the `prefix` before the tables' names."""
        features, targets = feature_matrix(X, names, f"{prefix}X"), as_finite(y, f"{prefix}y")
        require_same_order(X=X, y=y)
        require_same_rows(**{f"{prefix}X": features, f"{prefix}y": targets})
        self.arrays = [features, targets]
        self._kept: np.ndarray | None = None
        if sample_weight is not None:
            weighting = Weighting(sample_weight, X, y, features, prefix)
            if len(weighting.relative) < len(features):
                self._kept = np.arange(len(features))[weighting.kept]
                self.arrays = [features[self._kept], targets[self._kept]]
            self.arrays.append(weighting.relative)
        self.count, self.row_shapes = len(self.arrays[0]), [array.shape[1:] for array in self.arrays]

    def numbered_as_given(self) -> AbstractContextManager[None]:
        """Within this, an error names a row by its place in the user's table."""
        return nullcontext() if self._kept is None else numbering_rows(self._kept)


class Objective:
    """What is minimised: the loss of one row. It is kept with the model, so that a second fit compiles nothing."""

    def __init__(self, model: Module, loss: Loss, parameters: Sequence[Value], names: list[str] | None) -> None:
        # What looks wrong with the first row's loss, if anything. As an attribute it would look to the compiler like a
        # side effect of the model, so it is kept in this closure.
        mistake: str | None = None

        def row_loss(x: Numbers, y: Numbers, weight: Any = None) -> Numbers:
            nonlocal mistake
            result = forked(loss, model(x), y)
            if mistake is None:
                mistake = double_activation_near(result)
            if weight is None or result is None:  # a loss that lacks its `return` gets its error later
                return result
            return [weight * entry for entry in flatten(result)]

        self.loss = loss
        self.mistake = lambda: mistake
        self.training = Running(row_loss, parameters, memory_of(model), names)
        self.validation = Running(predicting(row_loss), parameters, memory_of(model), names)

    def is_for(self, loss: Loss, parameters: Sequence[Value], names: list[str] | None) -> bool:
        """Whether a fit with these can use it again."""
        return self.loss == loss and self.training.names == names and self.training.snapshot.is_of(parameters)


class Trainer:
    """The arguments are `fit`'s. With a seed, several calls of `train` learn exactly what one long call would."""

    def __init__(
        self,
        model: Module,
        X: Table,
        y: Table,
        loss: Loss,
        batch_size: int | None,
        optimizer: Stepping | None,
        seed: int | None,
        validation: Validation | None = None,
        sample_weight: Table | None = None,
    ) -> None:
        names, given_names = expected_columns(model, X), column_names(X)
        if not names or (given_names and set(names).isdisjoint(given_names)):
            names = given_names  # the model has not been fitted on any of these columns
        self._data = Data(X, y, sample_weight, names, "")
        self._held_out = None
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) not in (2, 3):
                raise TypeError("validation must be a pair, (X, y), or with weights (X, y, sample_weight)")
            weights = validation[2] if len(validation) == 3 else None
            require_same_order(X=validation[0], y=validation[1], sample_weight=weights)
            targets = feature_matrix(validation[1], column_names(y), "validation y")
            self._held_out = Data(validation[0], targets, weights, names, "validation ")

        if not callable(loss):
            raise TypeError(f"loss must be a function such as nn.mse, not {loss!r}")
        if optimizer is None:
            optimizer = Adam(model.parameters())
        if isinstance(optimizer, str | type):
            raise TypeError("optimizer must be an object such as nn.Adam(model.parameters(), lr=0.01)")
        parameters = getattr(optimizer, "parameters", None) or list(dict.fromkeys(model.parameters()))
        if not _overlap(parameters, list(model.parameters())):
            raise ValueError("the optimizer holds none of this model's parameters; was it made for another model?")

        self.model, self.optimizer, self._seed, self._names = model, optimizer, seed, names
        self._batch_size = batch_size or self._data.count
        memory, row_names = memory_of(model), given_names and names
        if not (memory.objective and memory.objective.is_for(loss, parameters, row_names)):
            memory.objective = Objective(model, loss, parameters, row_names)
        self._objective: Objective = memory.objective

    def train(
        self, epochs: Iterable[int], history: History, callback: Callback | None = None, seconds: float = math.inf
    ) -> None:
        """Add each epoch's losses to `history`. It stops early once the `seconds` are over."""
        model, deadline = self.model, time.perf_counter() + seconds
        self._start()
        # A model may read its optimiser, as for a warm-up by `optimizer.steps`. Then each step has to be a real call.
        make_steps = Steps if self._training.may_read(self.optimizer, "steps", "memory") else steps_of
        self._steps = make_steps(self.optimizer, self._objective.training.snapshot)
        self._best_loss, self._best_theta = math.inf, self._steps.theta.copy()
        self._has_stepped = False
        shuffler, noise = self._streams()
        earlier_names = getattr(model, "feature_names", None)
        has_new_names = self._names not in (None, earlier_names)
        if has_new_names:
            model.feature_names = self._names
        try:
            for epoch in epochs:
                with drawing_from(None if self._seed is None else noise.random):
                    with self._data.numbered_as_given():
                        self._run_epoch(shuffler, history)
                    if self._held_out:
                        with self._held_out.numbered_as_given():
                            history.validation_loss.append(self._validation_loss(self._held_out))
                if epoch == 0 and (mistake := self._objective.mistake()):
                    warn_the_caller(mistake)
                if (callback is not None and self._says_to_stop(callback, history)) or time.perf_counter() > deadline:
                    break
        finally:
            self._pause()
            if has_new_names and not history.loss:
                model.feature_names = earlier_names

    def _streams(self) -> Sequence["np.random.Generator"]:
        """The generators for shuffling and for noise. They go on from the optimiser's last fit with the same seed."""
        # A built-in optimiser keeps them itself, so that a copy of it resumes too. We do not write to a user's object.
        keeper = self.optimizer if isinstance(self.optimizer, Optimizer) else memory_of(self.model)
        if keeper.streams and keeper.streams[0] is self.optimizer and keeper.streams[1] == self._seed:
            return keeper.streams[2:]
        shuffler = np.random.default_rng(self._seed)
        streams = shuffler, *shuffler.spawn(1)
        if isinstance(self._seed, int | np.integer):
            keeper.streams = self.optimizer, self._seed, *streams
        return streams

    def _start(self) -> None:
        """Take a fresh look at the model, since the user's code may have changed anything."""
        self._training = self._objective.training.start(self._data.arrays)
        self._validating: Automatic | None = None

    def _pause(self) -> None:
        """Leave the model as a loop by hand would have."""
        self._steps.finish()
        self._training.finish()
        if self._training.is_refused or self._training.executable:
            memory_of(self.model).trains_eagerly = self._training.is_refused

    def _says_to_stop(self, callback: Callback, history: History) -> bool:
        self._pause()
        self._start()
        try:
            answer = callback(history)
        finally:
            self._steps = self._steps.resumed()
        return answer is True or answer is np.True_

    def _run_epoch(self, shuffler: "np.random.Generator", history: History) -> None:
        steps, count = self._steps, self._data.count
        order = shuffler.permutation(count).astype(np.int64, copy=False) if self._batch_size < count else None
        start_theta, epoch_loss = steps.theta.copy(), 0.0
        batches = self._training.batches(steps.theta, self._data.arrays, order, self._batch_size, steps.descent)
        try:
            for loss, gradient, rows in batches:
                epoch_loss += loss * (rows / count)
                self._has_stepped = True
                if gradient is not None:  # otherwise compiled code has taken the steps already
                    steps.step(gradient)
        except FloatingPointError as error:
            if not self._has_stepped:
                raise FloatingPointError(f"training stopped in epoch 1, before any step: {error}") from error
            raise self._diverged(str(error), history) from error
        if not steps.is_finite():
            raise self._diverged("a weight, or the square of its gradient, became inf or NaN", history)
        if history.loss and epoch_loss > _RUNAWAY * max(abs(history.loss[0]), 1.0):
            raise self._diverged(f"the loss grew from {history.loss[0]:.3g} to {epoch_loss:.3g}", history)
        history.loss.append(epoch_loss)
        if epoch_loss < self._best_loss:
            self._best_loss, self._best_theta = epoch_loss, start_theta

    def _validation_loss(self, data: Data) -> float:
        theta, training = self._steps.theta, self._training
        has_the_same_shapes = data.row_shapes == self._data.row_shapes
        if has_the_same_shapes and training.is_the_same_in_any_mode:  # then the training code serves
            return float(training.evaluate(theta, data.arrays).mean())
        training.finish()
        # Whenever the user's code has run on one side, the other side has to take a fresh look at the model.
        if self._validating is None or training.runs_users_code or self._steps.descent is None:
            self._validating = self._objective.validation.start(data.arrays)
        loss = float(self._validating.evaluate(theta, data.arrays).mean())
        self._validating.finish()
        if self._validating.runs_users_code and not training.is_refused:
            self._training = self._objective.training.start(self._data.arrays)
        return loss

    def _diverged(self, symptom: str, history: History) -> FloatingPointError:
        """Go back to the best epoch's weights, and return the error to raise."""
        self._steps.go_back_to(self._best_theta)
        lr = getattr(self.optimizer, "lr", None)
        shown_lr = "" if lr is None else f" (lr={lr:g})"
        return FloatingPointError(
            f"training diverged in epoch {len(history.loss) + 1}: {symptom}. The learning rate{shown_lr} is probably "
            "too high: lower it, or scale the inputs with nn.Standardize. The weights are back at the best epoch's."
        )


def _overlap(some: Sequence[Value], others: Sequence[Value]) -> bool:
    if some and others and some[0] is others[0]:  # the usual case, which needs no large set
        return True
    return not set(some).isdisjoint(others)
