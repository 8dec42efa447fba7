"""Long loops under `cg.scan`: a pendulum by Runge and Kutta's fourth-order method, and an LSTM."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from peers import THREAD_COUNTS, flat_layers, jax_contenders, layer_arrays, torch_threads
from timing import Contender, Result, race

import cleargrad as cg
from cleargrad import nn

SECONDS = 10.0  # that the pendulum swings for
THETA = np.array([1.0, 0.0, 9.81, 0.2])  # the first angle and speed, gravity over length, damping
PROCESSES = 3


def energy(theta: Any, steps: int, scan: Callable[..., Any], sin: Callable[[Any], Any]) -> Any:
    """The same scalar code serves cleargrad and JAX."""
    dt = SECONDS / steps

    def rates(angle: Any, speed: Any) -> Any:
        return speed, -theta[2] * sin(angle) - theta[3] * speed

    def step(state: Any, _: None) -> Any:
        angle, speed = state
        a1, s1 = rates(angle, speed)
        a2, s2 = rates(angle + dt / 2 * a1, speed + dt / 2 * s1)
        a3, s3 = rates(angle + dt / 2 * a2, speed + dt / 2 * s2)
        a4, s4 = rates(angle + dt * a3, speed + dt * s3)
        return (angle + dt / 6 * (a1 + 2 * a2 + 2 * a3 + a4), speed + dt / 6 * (s1 + 2 * s2 + 2 * s3 + s4)), None

    (angle, speed), _ = scan(step, (theta[0], theta[1]), length=steps)
    return angle**2 + speed**2


def pendulums(steps: int) -> list[Contender]:
    """Ours first. None has been compiled yet."""
    ours = cg.value_and_grad(partial(energy, steps=steps, scan=cg.scan, sin=cg.sin), compiled=True)
    in_jax = partial(energy, steps=steps, scan=jax.lax.scan, sin=jnp.sin)
    return [Contender("cleargrad", lambda: ours(THETA)), *jax_contenders(in_jax, THETA, (), np.asarray)]


def first_gradient(steps: int, index: int) -> float:
    """The seconds to one contender's first result, in a new process that has done its imports."""
    return float(subprocess.check_output([sys.executable, __file__, str(steps), str(index)]))


class LSTM(nn.Module):
    """Reads a sequence, and gives one number. The gates are in PyTorch's order."""

    def __init__(self, inputs: int, units: int) -> None:
        self.gates = nn.Layer(inputs + units, 4 * units, activation="linear", seed=0)
        self.head = nn.Layer(units, 1, activation="linear", seed=1)
        self.units = units

    def step(self, state: Any, x: Any) -> Any:
        """The hidden state and the cell, after one more item."""
        hidden, cell = state
        let_in, keep, new, let_out = np.split(cg.array(self.gates([*x, *hidden])), 4)
        cell = cg.sigmoid(keep) * cell + cg.sigmoid(let_in) * np.tanh(new)
        return (cg.sigmoid(let_out) * np.tanh(cell), cell), None

    def __call__(self, sequence: Any) -> Any:
        (hidden, _), _ = cg.scan(self.step, (np.zeros(self.units), np.zeros(self.units)), sequence)
        return self.head(hidden)


def lstm_in_jax(weights: Any, X: Any, y: Any) -> Any:
    """`X` has the steps first. The inputs' share of the gates is one product, outside the scan."""
    (W, b), (head, head_bias) = weights
    inputs = X.shape[2]

    def step(state: Any, from_input: Any) -> Any:
        hidden, cell = state
        let_in, keep, new, let_out = jnp.split(from_input + hidden @ W[inputs:], 4, axis=1)
        cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(let_in) * jnp.tanh(new)
        return (jax.nn.sigmoid(let_out) * jnp.tanh(cell), cell), None

    zeros = jnp.zeros((len(y), len(head)))
    (hidden, _), _ = jax.lax.scan(step, (zeros, zeros), X @ W[:inputs] + b)
    return jnp.mean(((hidden @ head + head_bias)[:, 0] - y) ** 2)


def lstm_in_torch(weights: Any, X: np.ndarray, y: np.ndarray) -> list[Contender]:
    """A loop over `LSTMCell`. `X` has the steps first."""
    (W, b), (head, head_bias) = weights
    inputs = X.shape[2]
    cell, linear = torch.nn.LSTMCell(inputs, len(head)).double(), torch.nn.Linear(len(head), 1).double()
    leaves = cell.weight_ih, cell.weight_hh, cell.bias_ih, linear.weight, linear.bias
    for leaf, numbers in zip([*leaves, cell.bias_hh], [W[:inputs].T, W[inputs:].T, b, head.T, head_bias, 0 * b]):
        leaf.data = torch.tensor(np.ascontiguousarray(numbers))
    items, targets = torch.tensor(X).unbind(), torch.tensor(y)

    def run() -> Any:
        state = None
        for item in items:
            state = cell(item, state)
        loss = torch.nn.functional.mse_loss(linear(state[0])[:, 0], targets)
        return loss, torch.autograd.grad(loss, leaves)

    def answer(result: Any) -> Any:
        by_input, by_hidden, bias, by_head, by_head_bias = (tensor.numpy() for tensor in result[1])
        return result[0].item(), flat_layers([(np.hstack([by_input, by_hidden]).T, bias), (by_head.T, by_head_bias)])

    return [Contender("PyTorch", run, answer, partial(torch_threads, count)) for count in THREAD_COUNTS]


def lstm(inputs: int, units: int, steps: int, rows: int) -> Result:
    """One loss and its gradient."""
    draws, model = np.random.default_rng(0), LSTM(inputs, units)
    X, y = draws.normal(size=(rows, steps, inputs)), draws.normal(size=rows)
    fast, theta = cg.compile(lambda x, y: nn.mse(model(x), y), model.parameters()), cg.data(model.parameters())
    weights, by_step = [layer_arrays(model.gates), layer_arrays(model.head)], np.ascontiguousarray(X.swapaxes(0, 1))
    contenders = [
        Contender("cleargrad", lambda: fast.value_and_grad(theta, X, y)),
        *jax_contenders(lstm_in_jax, weights, (by_step, y), flat_layers),
        *lstm_in_torch(weights, by_step, y),
    ]
    first = {contender.name: seconds_of(contender) for contender in contenders[:2]}
    return Result(f"LSTM, {units} units, {steps} steps, {rows} rows", race(contenders), 1, 2, first=first)


def seconds_of(contender: Contender) -> float:
    """How long one run takes."""
    started = time.perf_counter()
    contender.run()
    return time.perf_counter() - started


def results() -> Iterator[Result]:
    """The rows of the table."""
    for steps in 5_000, 50_000:
        seconds = [[first_gradient(steps, index) for index in (0, 1)] for _ in range(PROCESSES)]
        figures = dict(zip(["cleargrad", "JAX"], map(statistics.median, zip(*seconds))))
        yield Result(f"RK4, {steps:,} steps, the first gradient", figures, 2, 5)
        yield Result(f"RK4, {steps:,} steps, each later one", race(pendulums(steps)), 1, 2)
    yield lstm(inputs=16, units=64, steps=100, rows=32)
    yield lstm(inputs=3, units=21, steps=250, rows=200)


if __name__ == "__main__":
    print(seconds_of(pendulums(int(sys.argv[1]))[int(sys.argv[2])]))
