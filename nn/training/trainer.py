"""A model's loss, compiled. It is kept with the model, so that the next fit need not compile again."""

import operator
from collections.abc import Sequence

import numpy as np

from ...engine.numbers.conversion import Numbers
from ...engine.value import Value
from ..modes import predicting
from ..module import Module, memory_of
from ..running import Running
from .diagnosis import squashed_twice_near
from .losses import Loss


class Trainer:
    """`running` gives the loss and its gradient. Like any compiled function, it notices if the model changes."""

    def __init__(self, model: Module, loss: Loss, parameters: Sequence[Value], names: list[str] | None) -> None:
        mistake: object = None  # in a closure of ours, where the compiler does not take a change for the model's

        def row_loss(x: Numbers, y: Numbers) -> Numbers:
            nonlocal mistake
            result = loss(model(x), y)
            mistake = squashed_twice_near(result) if mistake is None else mistake
            return result

        self._loss, self.mistake = loss, lambda: mistake  # what looks wrong with the first row's loss, if anything
        self.running = Running(row_loss, parameters, memory_of(model), names)
        self._validating = Running(predicting(row_loss), (), memory_of(model), names)
        self._validating.parameters = self.running.parameters

    def validation_loss(self, theta: np.ndarray, X: np.ndarray, y: np.ndarray) -> float:
        """The mean loss, with nothing dropped."""
        is_the_same = not (self.running.depends_on_the_mode or self.running.eager)
        return float((self.running if is_the_same else self._validating).evaluate(theta, X, y).mean())


def trainer_for(model: Module, loss: Loss, parameters: Sequence[Value], names: list[str] | None) -> Trainer:
    """The last one, if it will do. What could not be compiled is tried again, since it may have changed."""
    memory = memory_of(model)
    if isinstance(last := memory.trainer, Trainer) and not (last.running.eager or last._validating.eager):
        known = last.running.parameters
        is_alike = last._loss == loss and last.running.names == names and len(known) == len(parameters)
        if is_alike and all(map(operator.is_, known, parameters)):
            return last
    memory.trainer = trainer = Trainer(model, loss, parameters, names)
    return trainer
