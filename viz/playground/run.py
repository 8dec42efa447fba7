"""Trains with `nn.fit`, a few epochs at a time, and keeps what it takes to go on from earlier points."""

import copy
import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from ... import nn
from ...engine.ops.snapshots import Snapshot
from ...engine.ops.sums import dot, sum
from ...nn.modes import predicting
from ...nn.module import memory_of
from ...nn.running import Running
from ...nn.training.losses import Loss
from .problems import Problem, argument_for
from .settings import GIVEN, LIVE, Settings

MOMENTUM = 0.9
_MOST_MOMENTS, _MOST_NUMBERS_KEPT = 1500, 3_000_000
_RUNAWAY = 1e10


@dataclass(frozen=True)
class Change:
    """What the user did after an epoch: to a setting, by its name, or to a parameter, by its index."""

    epoch: int
    what: str | int
    to: Any


@dataclass
class Moment:
    """A point of the run. Its losses are without the penalty, and its gradient is with it."""

    epoch: int
    settings: Settings
    changes: tuple[Change, ...]
    theta: np.ndarray
    optimizer: Any
    state: tuple[dict[str, Any], tuple[Any, ...]]  # the optimiser's attributes, and how far the shuffles have got
    losses: tuple[float, float]
    gradient: np.ndarray
    is_passing: bool = False  # kept only until the next one
    curves: np.ndarray | None = None  # what the charts show of it


def is_a_bias(name: str) -> bool:
    """Biases bear no penalty."""
    return name.rpartition(".")[2] == "b"


class Run:
    """The model holds the numbers of the moment `now`."""

    def __init__(self, problem: Problem, settings: Settings, given_optimizer: Any) -> None:
        self.problem, self._given_optimizer = problem, given_optimizer
        self.names, self.parameters = map(list, zip(*problem.model.named_parameters()))
        self._snapshot = Snapshot.of(self.parameters)
        self._weights = [weight for name, weight in zip(self.names, self.parameters) if not is_a_bias(name)]
        self._rows = [(problem.X[rows], problem.y[rows]) for rows in (problem.train, problem.test)]
        self._table = self._rows[0][0] if problem.data.table is None else problem.data.table.iloc[problem.train]
        self._objectives: tuple[tuple[float, float], Loss, Running] | None = None
        self.stopped = ""  # why, if training cannot go on from here
        memory_of(problem.model).streams = ()
        self._given_state = self._copied(_attributes_of(given_optimizer), given_optimizer)
        self.moments = [self._measure(0, settings, (), self._optimizer_for(settings))]
        self.at = 0

    @property
    def now(self) -> Moment:
        """The moment that is shown."""
        return self.moments[self.at]

    @property
    def is_eager(self) -> bool:
        """Whether the model could not be compiled."""
        return self._objective(self.now.settings)[1].eager is not None

    def train(self, epochs: int, seconds: float) -> None:
        """Up to so many epochs, and at least one. Where it pauses makes no difference to what it learns."""
        deadline, goal = time.perf_counter() + seconds, self.now.epoch + epochs
        while self.now.epoch < goal and not self.stopped:
            now, stride = self.now, self._stride(self.now.epoch)
            count = min(goal, now.epoch // stride * stride + stride) - now.epoch
            try:
                history = nn.fit(
                    self.problem.model,
                    self._table,
                    self._rows[0][1],
                    self._objective(now.settings)[0],
                    count,
                    now.settings.batch or None,
                    now.optimizer,
                    now.settings.seed,
                    callback=lambda _: time.perf_counter() > deadline,
                    progress=False,
                )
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
        self._snapshot.write(self.now.theta)
        attributes, memory_of(self.problem.model).streams = self._copied(self.now.state, self.now.optimizer)
        self._put_back(self.now.optimizer, attributes)

    def rewind(self) -> None:
        """Leave the model, and the user's optimiser, as they came."""
        self.go_to(0)
        self._put_back(self._given_optimizer, self._copied(self._given_state, self._given_optimizer))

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

    def objective_at(self, theta: np.ndarray) -> float:
        """The loss with its penalty, on the training rows."""
        return self._objective(self.now.settings)[1].value_and_grad(theta, *self._rows[0], strict=False)[0]

    def after_one_step(self) -> np.ndarray:
        """Where the optimiser would move the parameters, given this moment's gradient."""
        held, stopped = [parameter.grad for parameter in self.parameters], self.stopped
        try:
            for parameter, slope in zip(self.parameters, self.now.gradient.tolist()):
                parameter.grad = slope
            self.now.optimizer.step()
            return self._snapshot.numbers()
        except FloatingPointError:
            return self.now.theta
        finally:
            self.go_to(self.at)
            self.stopped = stopped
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
        self.stopped = (
            f"Training diverged after epoch {self.now.epoch:,}: {reason}. The learning rate is probably too high. "
            "Lower it and reset, or go back in time and lower it there."
        )

    def _note(self, changes: list[Change], settings: Settings, optimizer: Any) -> None:
        """Of several changes to one thing between two epochs, only the last counts."""
        now, replaced = self.now, {(change.epoch, change.what) for change in changes}
        earlier = [change for change in now.changes if (change.epoch, change.what) not in replaced]
        is_a_new_start = self.at == 0 and all(isinstance(change.what, str) for change in changes)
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
        theta, objective = self._snapshot.numbers(), self._objective(settings)[1]
        penalty = _penalty([weight.data for weight in self._weights], settings) if settings.l1 or settings.l2 else 0.0
        try:
            (training, gradient), (test, _) = (
                objective.value_and_grad(theta, *rows, strict=False) if len(rows[0]) else (math.nan, theta)
                for rows in self._rows
            )
        except FloatingPointError:  # only the eager engine raises
            training, test, gradient = math.nan, math.nan, np.full(len(theta), math.nan)
        state = self._copied((_attributes_of(optimizer), memory_of(self.problem.model).streams), optimizer)
        return Moment(epoch, settings, changes, theta, optimizer, state, (training - penalty, test - penalty), gradient)

    @staticmethod
    def _put_back(optimizer: Any, attributes: dict[str, Any]) -> None:
        _attributes_of(optimizer).clear()
        _attributes_of(optimizer).update(attributes)

    def _copied(self, state: Any, optimizer: Any) -> Any:
        """All but the things themselves that it refers to."""
        kept = (
            *self.parameters,
            self.problem.model,
            optimizer,
            getattr(optimizer, "_snapshot", None),
            getattr(optimizer, "parameters", None),
        )
        return copy.deepcopy(state, dict(zip(map(id, kept), kept)))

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


def _attributes_of(optimizer: object) -> dict[str, Any]:
    return getattr(optimizer, "__dict__", {})
