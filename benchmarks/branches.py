"""A network whose activation is written with Python's `if`, beside the same network with `cg.where`."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from timing import Contender, Result, race

import cleargrad as cg
from cleargrad import Value, datasets, nn

SIZES, EPOCHS, BATCH = [32, 32, 10], 20, 64


def with_if(v: Value) -> Value:
    """A leaky relu, as people write it."""
    return v if v > 0 else 0.1 * v


def with_where(v: Value) -> Value:
    """The same with no branch."""
    return cg.where(v > 0, v, 0.1 * v)


def whole_fit(activation: Callable[[Value], Value], X: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """A new model has to be recorded afresh."""
    model = nn.MLP(X.shape[1], SIZES, activation=activation, seed=0)
    history = nn.fit(model, X, y, nn.cross_entropy, epochs=EPOCHS, batch_size=BATCH, seed=0)
    return history.loss[-1], cg.data(model.parameters())


def later_gradient(activation: Callable[[Value], Value], X: np.ndarray, y: np.ndarray) -> Callable[[], object]:
    """A call that gives the loss and its gradient over all the rows."""
    model = nn.MLP(X.shape[1], SIZES, activation=activation, seed=0)
    fast = cg.compile(lambda x, target: nn.cross_entropy(model(x), target), model.parameters())
    return partial(fast.value_and_grad, cg.data(model.parameters()), X, y)


def results() -> Iterator[Result]:
    """The rows of the table."""
    X, y = datasets.digits()
    X = X / 16
    ways = {"cleargrad": with_if, "our cg.where": with_where}
    fits = [Contender(name, partial(whole_fit, activation, X, y)) for name, activation in ways.items()]
    yield Result("an activation with `if`: a whole fit", race(fits), 0.9, 1)
    gradients = [Contender(name, later_gradient(activation, X, y)) for name, activation in ways.items()]
    yield Result("the same: a later gradient", race(gradients), 0.9, 1)
