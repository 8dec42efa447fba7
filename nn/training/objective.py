"""What `fit` minimises: a model's loss on one row. It is kept with the model, for the next fit."""

from collections.abc import Sequence

from ...engine.ops.nested import Numbers
from ...engine.value import Value
from ..modes import predicting
from ..module import Module, memory_of
from ..running import Running
from .diagnosis import squashed_twice_near
from .losses import Loss


class Objective:
    """`training` is the loss with the model in its own mode, and `validation` the same with nothing dropped."""

    def __init__(self, model: Module, loss: Loss, parameters: Sequence[Value], names: list[str] | None) -> None:
        mistake: str | None = None  # in a closure of ours, where the compiler does not take a change for the model's

        def row_loss(x: Numbers, y: Numbers) -> Numbers:
            nonlocal mistake
            result = loss(model(x), y)
            mistake = squashed_twice_near(result) if mistake is None else mistake
            return result

        self.loss, self.mistake = loss, lambda: mistake  # what looks wrong with the first row's loss, if anything
        self.training = Running(row_loss, parameters, memory_of(model), names)
        self.validation = Running(predicting(row_loss), parameters, memory_of(model), names)


def objective_for(model: Module, loss: Loss, parameters: Sequence[Value], names: list[str] | None) -> Objective:
    """The last one, if it will do."""
    memory = memory_of(model)
    last: Objective | None = memory.objective
    if last and last.loss == loss and last.training.names == names and last.training.snapshot.is_of(parameters):
        return last
    memory.objective = objective = Objective(model, loss, parameters, names)
    return objective
