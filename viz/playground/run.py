"""Trains as `nn.fit` does, a few epochs at a time, and keeps checkpoints so that it can go back in time.

A run is a list of moments, one of which is shown. Training, or a change by the user, adds a moment after that one and
forgets any later ones. After three epochs, a step back and a new learning rate, the moments are at epochs 0, 1 and 2,
and the last has the changes `{2: {"lr": 0.1}}`.
"""

import math
import time
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from ...engine.ops import sums
from ...engine.state import State
from ...nn.module import memory_of
from ...nn.running import Running
from ...nn.training import Checkpoint, History, Trainer
from ...nn.training.diagnosis import Finding
from ...nn.training.losses import Loss
from .problems import Problem, leaving_no_trace
from .settings import GIVEN, OPTIMIZERS, Settings
from .wiring import find_biases

_MOST_MOMENTS, _MOST_NUMBERS_KEPT = 1500, 3_000_000
_DIVERGED = 1e10  # times the first loss
_MOST_SAMPLE_ROWS = 64

Changes = Mapping[Any, Any]  # new values, by a setting's name or by a parameter's index
Rows = tuple[np.ndarray, np.ndarray]  # X and y


@dataclass
class Moment:
    """A point of the run. Its training and test `losses` are without the penalty, and its `gradient` is with it."""

    epoch: int
    settings: Settings
    changes: dict[int, Changes]  # all that the user has changed so far, by the epoch after which they did
    optimizer: Any
    checkpoint: Checkpoint
    theta: np.ndarray  # the parameters' numbers
    losses: tuple[float, float]
    penalty: float
    gradient: np.ndarray
    is_temporary: bool = False  # whether the next moment will replace it
    chart_row: np.ndarray | None = None  # cached by view_model.py
    findings: list[Finding] | None = None  # cached by findings.py


def sets_a_parameter(changes: Changes) -> bool:
    """Whether the changes are to more than settings."""
    return any(isinstance(what, int) for what in changes)


def _epochs_between_moments(epoch: int, parameter_count: int) -> int:
    """Moments are kept further apart as the run grows, so that it can be long and still show its start."""
    moments_per_doubling = 64 if parameter_count < 1000 else 16  # each holds a copy of the parameters
    return max(2 ** epoch.bit_length() // (2 * moments_per_doubling), 1)


class Run:
    """The training of one problem. The model always holds the parameters of the moment `now`."""

    def __init__(self, problem: Problem, settings: Settings) -> None:
        self.problem, self._snapshot = problem, problem.snapshot
        self._training, self._test = ((problem.X[rows], problem.y[rows]) for rows in (problem.train, problem.test))
        # These come from all over the training rows, and are few enough to run on the eager engine.
        count = min(_MOST_SAMPLE_ROWS, max(20_000 // len(problem.parameters), 4), len(problem.train))
        self.sample_rows = problem.train[np.linspace(0, len(problem.train) - 1, count).astype(int)]
        memory_of(problem.model).streams = ()  # An earlier `fit` must not affect this run's shuffles.
        self._has_users_code = State(problem.model, problem.loss).has_users_code
        with self.without_side_effects():
            self.biases = find_biases(problem, self.sample_rows)
        self._weights = [parameter for parameter in problem.parameters if parameter not in self.biases]
        self._objective = lru_cache(1)(self._build_objective)
        self._as_given = self._checkpoint(problem.given.optimizer)
        self._begin(settings)

    @property
    def now(self) -> Moment:
        """The moment that is shown."""
        return self.moments[self.at]

    @property
    def is_eager(self) -> bool:
        """Whether the model could not be compiled."""
        return self._is_measured_eagerly or bool(memory_of(self.problem.model).trains_eagerly)

    def without_side_effects(self) -> AbstractContextManager[None]:
        """Within this, the model can be called for what the page shows, and training will not notice."""
        return leaving_no_trace(self.problem.model, self.problem.loss) if self._has_users_code else nullcontext()

    # ---- Moving through time ----

    def train(self, epochs: int, seconds: float) -> None:
        """Train until the epochs or the seconds are over. Where it pauses makes no difference to what is learnt."""
        problem, start, settings = self.problem, self.now, self.now.settings
        deadline, goal = time.perf_counter() + seconds, start.epoch + epochs
        X, y = self._training
        if problem.data.dataframe is not None:
            X = problem.data.dataframe.iloc[problem.train]
        loss, _ = self._objective(settings.l1, settings.l2)
        trainer = Trainer(problem.model, X, y, loss, settings.batch or None, start.optimizer, settings.seed)
        while self.now.epoch < goal and not self.stopped:
            epoch, history = self.now.epoch, History()
            spacing = _epochs_between_moments(epoch, len(start.theta))
            count = min(goal - epoch, spacing - epoch % spacing)
            try:
                trainer.train(range(count), history, seconds=deadline - time.perf_counter())
                moment = self._measure(epoch + len(history.loss), settings, start.changes, start.optimizer)
            except FloatingPointError as error:
                has_diverged = epoch > 0 or "diverged" in str(error)
                return self._stop("the loss grew out of all bounds" if has_diverged else str(error.__cause__))
            except BaseException:
                self.go_to(self.at)
                raise
            if not abs(moment.losses[0]) < _DIVERGED * max(abs(self.moments[0].losses[0]), 1):
                return self._stop(f"the loss grew to {moment.losses[0]:.3g}")
            moment.is_temporary = moment.epoch % spacing != 0
            self._add(moment)
            if time.perf_counter() > deadline:
                break

    def go_to(self, at: int) -> None:
        """Show the moment with this index, and put the model back as it was then."""
        self.at, self.stopped = at, ""
        self.now.checkpoint.restore()

    def rewind(self) -> None:
        """Leave the model, and the user's optimiser, as they came."""
        self.go_to(0)
        self._as_given.restore()

    def restart(self) -> None:
        """Start again from the first weights, with the settings as they are now."""
        settings = self.now.settings
        self.rewind()
        self._begin(settings)

    def _begin(self, settings: Settings) -> None:
        self.moments = [self._measure(0, settings, {}, self._optimizer_for(settings))]
        self.at, self.stopped = 0, ""  # `stopped` says why training cannot go on from here, if it cannot

    def _stop(self, reason: str) -> None:
        self.go_to(self.at)
        if math.isfinite(self.now.losses[0]):
            self.stopped = (
                f"Training diverged after epoch {self.now.epoch:,}: {reason}. The learning rate is probably too high. "
                "Lower it and reset, or go back in time and lower it there."
            )
        else:
            self.stopped = (
                f"Training cannot go on: {reason}. The loss is not finite even before a step is taken, so look at "
                "the model, its weights and the data."
            )

    def _add(self, moment: Moment) -> None:
        """Show a new moment, and forget any that came after the one that was shown."""
        kept = self.moments[: self.at if self.now.is_temporary else self.at + 1]
        if len(kept) > min(_MOST_MOMENTS, _MOST_NUMBERS_KEPT // (4 * len(moment.theta))):
            kept = kept[::2]
        self.moments, self.at = [*kept, moment], len(kept)

    # ---- The user's changes ----

    def adjust(self, settings: Settings) -> None:
        """Go on with these settings, which differ from the present ones only in those that are `LIVE`."""
        if changes := settings.changes_since(self.now.settings):
            kept = None if "optimizer" in changes else self.now.optimizer
            self._record(changes, settings, self._optimizer_for(settings, kept))

    def set_parameter(self, index: int, number: float) -> None:
        """Set one parameter by hand."""
        self.problem.parameters[index].data = number
        self._record({index: number}, self.now.settings, self.now.optimizer)

    def catch_up(self) -> None:
        """In a notebook, another cell may have changed the model. Record that as setting its parameters by hand."""
        theta, now = self._snapshot.numbers(), self.now
        if changed := np.flatnonzero((theta != now.theta) & ~np.isnan(theta)).tolist():
            self._record({index: theta.item(index) for index in changed}, now.settings, now.optimizer)

    def _record(self, changes: Changes, settings: Settings, optimizer: Any) -> None:
        """Add the moment after these changes. Of several changes to one thing after one epoch, only the last counts."""
        now = self.now
        earlier = {what: value for what, value in now.changes.get(now.epoch, {}).items() if what not in changes}
        # Settings that change before anything has happened are simply those that the run starts with.
        is_a_new_start = self.at == 0 and not sets_a_parameter(changes)
        all_changes = {} if is_a_new_start else now.changes | {now.epoch: {**earlier, **changes}}
        moment = self._measure(now.epoch, settings, all_changes, optimizer)
        now.is_temporary = self.at > 0 or is_a_new_start
        self.stopped = ""
        self._add(moment)

    def _optimizer_for(self, settings: Settings, optimizer: Any = None) -> Any:
        """A new optimiser, or else this one or the user's own with the settings' learning rate."""
        if settings.optimizer == GIVEN:
            optimizer = self.problem.given.optimizer
        if optimizer is None:
            return OPTIMIZERS[settings.optimizer](self.problem.parameters, settings.lr)
        if hasattr(optimizer, "lr"):
            optimizer.lr = settings.lr
        return optimizer

    # ---- Measuring ----

    def objective_at(self, thetas: Iterable[np.ndarray]) -> list[float]:
        """The training loss with its penalty, for each of these sets of parameters."""
        return [loss for loss, _ in self._evaluate(self.now.settings, [(theta, self._training) for theta in thetas])]

    def after_one_step(self) -> np.ndarray:
        """Where the optimiser would move the parameters, given this moment's gradient. Nothing is changed."""
        now, parameters = self.now, self.problem.parameters
        grads, checkpoint = [parameter.grad for parameter in parameters], self._checkpoint(now.optimizer)
        try:
            for parameter, grad in zip(parameters, now.gradient.tolist()):
                parameter.grad = grad
            now.optimizer.step()
            return self._snapshot.numbers()
        except FloatingPointError:
            return now.theta
        finally:
            checkpoint.restore()
            for parameter, grad in zip(parameters, grads):
                parameter.grad = grad

    def _checkpoint(self, optimizer: Any) -> Checkpoint:
        return Checkpoint(self.problem.model, self._snapshot, optimizer)

    def _measure(self, epoch: int, settings: Settings, changes: dict[int, Changes], optimizer: Any) -> Moment:
        """The moment for the model as it is now."""
        checkpoint, theta, penalty = self._checkpoint(optimizer), self._snapshot.numbers(), 0.0
        if settings.l1 or settings.l2:
            penalty = _penalty([weight.data for weight in self._weights], settings.l1, settings.l2)
        (training, gradient), (test, _) = self._evaluate(settings, [(theta, self._training), (theta, self._test)])
        losses = training - penalty, test - penalty
        return Moment(epoch, settings, changes, optimizer, checkpoint, theta, losses, penalty, gradient)

    def _evaluate(self, settings: Settings, cases: list[tuple[np.ndarray, Rows]]) -> list[tuple[float, np.ndarray]]:
        """The penalised loss and its gradient, for each pair of parameters and rows. They are NaN if that fails."""
        _, runner = self._objective(settings.l1, settings.l2)
        measuring, before = runner.start(self._training), self._snapshot.numbers()
        found = [(math.nan, np.full(len(before), math.nan))] * len(cases)
        try:
            for at, (theta, rows) in enumerate(cases):
                # Only the eager engine raises, and only it can leave a trace in the user's model.
                guard = self.without_side_effects() if measuring.executable is None else nullcontext()
                with suppress(FloatingPointError), guard:
                    if len(rows[0]):
                        found[at] = measuring.gradient(theta.copy(), rows, strict=False)
        finally:
            if self._snapshot.numbers() is not before:
                self._snapshot.write(before)
        self._is_measured_eagerly: bool = measuring.is_refused
        return found

    def _build_objective(self, l1: float, l2: float) -> tuple[Loss, Running]:
        """The loss with these penalties, as `fit` takes it, and what measures it on many rows."""
        model, plain, weights = self.problem.model, self.problem.loss, self._weights

        def penalised(output: Any, target: Any) -> Any:
            return plain(output, target) + _penalty(weights, l1, l2)

        loss = penalised if l1 or l2 else plain
        return loss, self.problem.runner_for(lambda x, y: loss(model(x), y))


def _penalty(weights: list[Any], l1: float, l2: float) -> Any:
    """Of floats or of Values. script.py writes the same arithmetic, so that its run is the same to the last digit."""
    if l1 and l2:
        return _penalty(weights, l1, 0) + _penalty(weights, 0, l2)
    return l1 * sums.sum(map(abs, weights)) if l1 else l2 / 2 * sums.dot(weights, weights)
