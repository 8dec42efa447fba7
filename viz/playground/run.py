"""Trains as `nn.fit` does, a few epochs at a time, and keeps checkpoints to go on from earlier points."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import nn
from ...engine.ops.sums import dot, sum
from ...engine.state import State
from ...engine.state.snapshots import Snapshot
from ...nn.modes import predicting
from ...nn.module import memory_of
from ...nn.running import Running
from ...nn.training import Checkpoint, History, Trainer
from ...nn.training.diagnosis import Finding
from ...nn.training.losses import Loss
from .problems import Problem, argument_for, leaving_no_trace
from .settings import GIVEN, LIVE, Settings
from .wiring import find_biases

MOMENTUM = 0.9
_MOST_MOMENTS, _MOST_NUMBERS_KEPT = 1500, 3_000_000
_RUNAWAY = 1e10
_MOST_SAMPLE_ROWS = 64


@dataclass(frozen=True)
class Change:
    """What the user did after an epoch: to a setting, by its name, or to a parameter, by its index."""

    epoch: int
    what: str | int
    to: Any

    @property
    def is_to_a_parameter(self) -> bool:
        """Otherwise it is to a setting."""
        return isinstance(self.what, int)


@dataclass
class Moment:
    """A point of the run. Its losses are without the penalty, and its gradient is with it."""

    epoch: int
    settings: Settings
    changes: tuple[Change, ...]
    optimizer: Any
    checkpoint: Checkpoint
    losses: tuple[float, float]
    penalty: float
    gradient: np.ndarray
    is_passing: bool = False  # kept only until the next one
    curves: np.ndarray | None = None  # what the charts show of it
    findings: list[Finding] | None = None  # once it has been diagnosed

    @property
    def theta(self) -> np.ndarray:
        """The parameters' numbers."""
        return self.checkpoint.theta


class Run:
    """The model holds the numbers of the moment `now`."""

    def __init__(self, problem: Problem, settings: Settings, given_optimizer: Any) -> None:
        self.problem, self._given_optimizer = problem, given_optimizer
        self.names, self.parameters = map(list, zip(*problem.model.named_parameters()))
        self._snapshot = Snapshot(self.parameters)
        self._rows = [(problem.X[rows], problem.y[rows]) for rows in (problem.train, problem.test)]
        self._table = self._rows[0][0] if problem.data.table is None else problem.data.table.iloc[problem.train]
        self._objectives: tuple[tuple[float, float], Loss, Running] | None = None
        self.stopped = ""  # why, if training cannot go on from here
        memory_of(problem.model).streams = ()
        self._has_users_code = State(problem.model, problem.loss).has_users_code
        with self.looking():
            biases = find_biases(problem, self.parameters, self.sample_rows)
        self.bias_names = [name for name, parameter in zip(self.names, self.parameters) if parameter in biases]
        self._weights = [parameter for parameter in self.parameters if parameter not in biases]  # to be penalised
        self._is_measured_eagerly = False
        self._as_given = Checkpoint(problem.model, self._snapshot, given_optimizer)
        self.moments = [self._measure(0, settings, (), self._optimizer_for(settings))]
        self.at = 0

    @property
    def now(self) -> Moment:
        """The moment that is shown."""
        return self.moments[self.at]

    @property
    def is_eager(self) -> bool:
        """Whether the model could not be compiled."""
        return self._is_measured_eagerly or bool(memory_of(self.problem.model).trains_eagerly)

    @property
    def sample_rows(self) -> np.ndarray:
        """Training rows from all over the data, few enough to run eagerly."""
        train = self.problem.train
        count = min(_MOST_SAMPLE_ROWS, max(20_000 // len(self.parameters), 4), len(train))
        return train[np.linspace(0, len(train) - 1, count).astype(int)]

    @contextmanager
    def holding(self, theta: np.ndarray) -> Iterator[None]:
        """Within this, the parameters have these numbers."""
        own = self._snapshot.numbers()
        self._snapshot.write(theta)
        try:
            yield
        finally:
            self._snapshot.write(own)

    def looking(self) -> AbstractContextManager[None]:
        """Within this, the model can be called for what the page shows, and training will not notice."""
        return leaving_no_trace(self.problem.model, self.problem.loss) if self._has_users_code else nullcontext()

    def train(self, epochs: int, seconds: float) -> None:
        """Up to so many epochs, and at least one. Where it pauses makes no difference to what it learns."""
        deadline, goal = time.perf_counter() + seconds, self.now.epoch + epochs
        settings, optimizer = self.now.settings, self.now.optimizer
        data, loss = (self._table, self._rows[0][1]), self._objective(settings)[0]
        trainer = Trainer(self.problem.model, *data, loss, settings.batch or None, optimizer, settings.seed)
        while self.now.epoch < goal and not self.stopped:
            now, stride = self.now, self._stride(self.now.epoch)
            count = min(goal, now.epoch // stride * stride + stride) - now.epoch
            try:
                trainer.train(range(count), history := History(), seconds=deadline - time.perf_counter())
                moment = self._measure(now.epoch + len(history.loss), now.settings, now.changes, now.optimizer)
            except FloatingPointError as error:
                self._stop(
                    "the loss grew out of all bounds" if now.epoch or "diverged" in str(error) else str(error.__cause__)
                )
            except BaseException:
                self.go_to(self.at)
                raise
            else:
                if abs(moment.losses[0]) < _RUNAWAY * max(abs(self.moments[0].losses[0]), 1):
                    moment.is_passing = moment.epoch % stride != 0
                    self._add(moment)
                else:
                    self._stop(f"the loss grew to {moment.losses[0]:.3g}")
            if time.perf_counter() > deadline:
                break

    def go_to(self, at: int) -> None:
        """Back, or forward again, to one of the moments."""
        self.at, self.stopped = at, ""
        self.now.checkpoint.restore()

    def rewind(self) -> None:
        """Leave the model, and the user's optimiser, as they came."""
        self.go_to(0)
        self._as_given.restore()

    def restart(self) -> None:
        """From the first weights, with the settings as they are now."""
        settings = self.now.settings
        self.rewind()
        self.moments = [self._measure(0, settings, (), self._optimizer_for(settings))]

    def adjust(self, settings: Settings) -> None:
        """Go on with these, which differ only in what is LIVE."""
        now = self.now
        changes = [
            Change(now.epoch, name, getattr(settings, name))
            for name in LIVE
            if getattr(settings, name) != getattr(now.settings, name)
        ]
        if changes:
            self._note(
                changes,
                settings,
                self._optimizer_for(settings, now.optimizer if settings.optimizer == now.settings.optimizer else None),
            )

    def set_parameter(self, index: int, number: float) -> None:
        """By hand."""
        self.parameters[index].data = number
        self._note([Change(self.now.epoch, index, number)], self.now.settings, self.now.optimizer)

    def objective_at(self, thetas: Iterable[np.ndarray]) -> list[float]:
        """The loss with its penalty, on the training rows, for each of these."""
        return [loss for loss, _ in self._losses(self.now.settings, ((theta, self._rows[0]) for theta in thetas))]

    def after_one_step(self) -> np.ndarray:
        """Where the optimiser would move the parameters, given this moment's gradient."""
        held = [parameter.grad for parameter in self.parameters]
        checkpoint = Checkpoint(self.problem.model, self._snapshot, self.now.optimizer)
        try:
            for parameter, slope in zip(self.parameters, self.now.gradient.tolist()):
                parameter.grad = slope
            self.now.optimizer.step()
            return self._snapshot.numbers()
        except FloatingPointError:
            return self.now.theta
        finally:
            checkpoint.restore()
            for parameter, slope in zip(self.parameters, held):
                parameter.grad = slope

    def catch_up(self) -> None:
        """In a notebook, another cell may have changed the model. That counts as setting its parameters by hand."""
        numbers, now = self._snapshot.numbers(), self.now
        if changed := np.flatnonzero((numbers != now.theta) & (numbers == numbers)).tolist():
            self._note(
                [Change(now.epoch, index, numbers.item(index)) for index in changed], now.settings, now.optimizer
            )

    def _stride(self, epoch: int) -> int:
        """Moments are kept further apart as the run grows, so that it can be long and still show its start."""
        return 1 << max(epoch.bit_length() - (7 if len(self.parameters) < 1000 else 5), 0)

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

    def _note(self, changes: list[Change], settings: Settings, optimizer: Any) -> None:
        """Of several changes to one thing between two epochs, only the last counts."""
        now, replaced = self.now, {(change.epoch, change.what) for change in changes}
        earlier = [change for change in now.changes if (change.epoch, change.what) not in replaced]
        is_a_new_start = self.at == 0 and not any(change.is_to_a_parameter for change in changes)
        moment = self._measure(now.epoch, settings, () if is_a_new_start else (*earlier, *changes), optimizer)
        now.is_passing, self.stopped = self.at > 0 or is_a_new_start, ""
        self._add(moment)

    def _add(self, moment: Moment) -> None:
        """What came after the moment that is shown is forgotten."""
        kept = self.moments[: self.at + (not self.now.is_passing)]
        if len(kept) > min(_MOST_MOMENTS, _MOST_NUMBERS_KEPT // (4 * len(self.parameters))):
            kept = kept[::2]
        self.moments, self.at = [*kept, moment], len(kept)

    def _measure(self, epoch: int, settings: Settings, changes: tuple[Change, ...], optimizer: Any) -> Moment:
        checkpoint = Checkpoint(self.problem.model, self._snapshot, optimizer)
        penalty = _penalty([weight.data for weight in self._weights], settings) if settings.l1 or settings.l2 else 0.0
        (training, gradient), (test, _) = self._losses(settings, [(checkpoint.theta, rows) for rows in self._rows])
        losses = training - penalty, test - penalty
        return Moment(epoch, settings, changes, optimizer, checkpoint, losses, penalty, gradient)

    def _losses(
        self, settings: Settings, jobs: Iterable[tuple[np.ndarray, tuple[np.ndarray, np.ndarray]]]
    ) -> list[tuple[float, np.ndarray]]:
        """The penalised loss and its gradient, for each pair of a theta and some rows."""
        found, unknown = [], (math.nan, np.full(len(self.parameters), math.nan))
        measuring, own = self._objective(settings)[1].start(self._rows[0]), self._snapshot.numbers()
        try:
            for theta, rows in jobs:
                try:
                    with self.looking() if measuring.executable is None else nullcontext():
                        found.append(measuring.gradient(theta.copy(), rows, strict=False) if len(rows[0]) else unknown)
                except FloatingPointError:  # only the eager engine raises
                    found.append(unknown)
        finally:
            if self._snapshot.numbers() is not own:
                self._snapshot.write(own)
        self._is_measured_eagerly = measuring.is_refused
        return found

    def _optimizer_for(self, settings: Settings, optimizer: Any = None) -> Any:
        optimizer = optimizer or (self._given_optimizer if settings.optimizer == GIVEN else None)
        if optimizer is None:
            kind, momentum = settings.optimizer, MOMENTUM * (settings.optimizer == "momentum")
            return (
                nn.Adam(self.parameters, settings.lr)
                if kind == "adam"
                else nn.SGD(self.parameters, settings.lr, momentum)
            )
        if hasattr(optimizer, "lr"):
            optimizer.lr = settings.lr
        return optimizer

    def _objective(self, settings: Settings) -> tuple[Loss, Running]:
        """The loss for `fit`, and the same compiled to be measured. They are kept until a penalty changes."""
        if self._objectives is None or self._objectives[0] != (settings.l1, settings.l2):
            model, plain, weights = self.problem.model, self.problem.loss, self._weights

            def penalised(output: Any, target: Any) -> Any:
                return plain(output, target) + _penalty(weights, settings)

            loss = penalised if settings.l1 or settings.l2 else plain
            row_loss = predicting(lambda x, y: loss(model(x), y))
            measure = Running(row_loss, self.parameters, memory_of(model), argument_for(self.problem.data).column_names)
            self._objectives = (settings.l1, settings.l2), loss, measure
        return self._objectives[1:]


def _penalty(weights: list[Any], settings: Settings) -> Any:
    """script.py writes the same."""
    terms = [settings.l1 * sum(map(abs, weights))] if settings.l1 else []
    terms += [settings.l2 / 2 * dot(weights, weights)] if settings.l2 else []
    return terms[0] + terms[1] if terms[1:] else terms[0]
