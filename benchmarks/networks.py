"""The loss and gradient of MLPs, compiled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
import torch.nn.functional as F
from peers import flat_layers, jax_contenders, layer_arrays, numpy_contenders, torch_contenders
from sklearn.datasets import load_digits, make_moons
from timing import Contender, Result, race

import cleargrad as cg
from cleargrad import nn

L2 = 1e-4


@dataclass
class Problem:
    """An MLP with one output has the hinge loss and L2; one with several has the softmax loss."""

    sizes: list[int]
    X: np.ndarray
    y: np.ndarray
    activation: str = "relu"

    def __post_init__(self) -> None:
        self.model = nn.MLP(self.sizes[0], self.sizes[1:], activation=self.activation, seed=0)
        self.weights = [layer_arrays(layer) for layer in self.model.layers]
        self.is_hinge = self.sizes[-1] == 1

    def ours(self, model: Any = None, name: str = "cleargrad", **options: Any) -> Contender:
        """The scalar code, compiled."""
        model, parameters = model or self.model, self.model.parameters()

        def row_loss(x: Any, y: Any) -> Any:
            if self.is_hinge:
                return nn.hinge(model(x), y) + L2 * sum(p * p for p in parameters)
            return nn.cross_entropy(model(x), y)

        fast, theta = cg.compile(row_loss, parameters, **options), cg.data(parameters)
        self.fast = fast
        return Contender(name, lambda: fast.value_and_grad(theta, self.X, self.y))

    def written_by_hand(self, x: Any) -> Any:
        """The same model without `nn` or `cg.dot`."""
        for layer in self.model.layers:
            x = [sum((w * xi for w, xi in zip(neuron.w, x)), neuron.b) for neuron in layer.neurons]
            x = x if layer is self.model.layers[-1] else [z.relu() for z in x]
        return x[0]

    def in_jax(self, weights: Any, x: Any, y: Any) -> Any:
        """The loss."""
        for w, b in weights[:-1]:
            x = (jax.nn.relu if self.activation == "relu" else jnp.tanh)(x @ w + b)
        scores = x @ weights[-1][0] + weights[-1][1]
        if self.is_hinge:
            return jax.nn.relu(1 - y * scores[:, 0]).mean() + L2 * sum((p * p).sum() for p in jax.tree.leaves(weights))
        return -jnp.take_along_axis(jax.nn.log_softmax(scores), y[:, None], axis=1).mean()

    def in_torch(self, weights: Any, x: Any, y: Any) -> Any:
        """The loss."""
        for w, b in weights[:-1]:
            x = torch.addmm(b, x, w)
            x = x.relu_() if self.activation == "relu" else x.tanh_()
        scores = torch.addmm(weights[-1][1], x, weights[-1][0])
        if self.is_hinge:
            flat = torch.cat([p.view(-1) for pair in weights for p in pair])
            return (1 - y * scores[:, 0]).relu().mean() + L2 * flat.dot(flat)
        return F.cross_entropy(scores, y)

    def in_numpy(self) -> Any:
        """The loss and its gradient, derived by hand, in place wherever that is possible."""
        inputs, y, count = [self.X], self.y, len(self.X)
        for index, (w, b) in enumerate(self.weights):
            z = inputs[-1] @ w
            z += b
            if index < len(self.weights) - 1:
                inputs.append(np.maximum(z, 0, out=z) if self.activation == "relu" else np.tanh(z, out=z))
        if self.is_hinge:
            shortfall = np.maximum(1 - y * z[:, 0], 0)
            loss = shortfall.sum() / count + L2 * sum(np.vdot(p, p) for pair in self.weights for p in pair)
            delta = (y * (shortfall > 0) * (-1 / count))[:, None]
        else:
            rows = np.arange(count)
            z -= z.max(axis=1, keepdims=True)
            delta = np.exp(z)
            total = delta.sum(axis=1)
            loss = (np.log(total).sum() - z[rows, y].sum()) / count
            delta *= (1 / (count * total))[:, None]
            delta[rows, y] -= 1 / count

        gradients, ones = [], np.ones(count)
        for (w, b), h in zip(self.weights[::-1], inputs[::-1]):
            dw, db = h.T @ delta, ones @ delta  # BLAS adds up columns faster than sum(axis=0) does
            gradients.append((dw + 2 * L2 * w, db + 2 * L2 * b) if self.is_hinge else (dw, db))
            if h is not self.X:
                delta = np.dot(delta, w.T)
                delta *= h > 0 if self.activation == "relu" else np.subtract(1, np.square(h, out=h), out=h)
        return loss, gradients[::-1]

    def by_hand_in_numpy(self) -> list[Contender]:
        """`in_numpy` as contenders."""
        return numpy_contenders("NumPy", self.in_numpy, lambda result: (result[0], flat_layers(result[1])))

    def against_peers(self, workload: str, must: float | None, aim: float | None) -> Result:
        """Race all four, and cleargrad once more with 256-bit vectors."""
        contenders = [self.ours(), self.ours(name="cleargrad, 1 thread", threads=1), *self.by_hand_in_numpy()]
        contenders += jax_contenders(self.in_jax, self.weights, (self.X, self.y), flat_layers)
        contenders += torch_contenders(self.in_torch, self.weights, (self.X, self.y), flat_layers)
        if torch.backends.cpu.get_cpu_capability() == "AVX512":
            contenders.append(self.ours(name="cleargrad, AVX2", vector_bits=256))
        figures = race(contenders)
        also = {name: figures.pop(name) for name in list(figures) if name.startswith("cleargrad, ")}
        return Result(workload, figures, must, aim, also=also)


def moons(count: int, activation: str = "relu") -> Problem:
    """micrograd's demo."""
    X, y = make_moons(count, noise=0.1, random_state=0)
    return Problem([2, 16, 16, 1], X, 2.0 * y - 1, activation)


def noise(sizes: list[int], count: int, activation: str = "relu") -> Problem:
    """Random rows and classes."""
    draws = np.random.default_rng(0)
    return Problem(sizes, draws.normal(size=(count, sizes[0])), draws.integers(sizes[-1], size=count), activation)


def results() -> Iterator[Result]:
    """The rows of the table."""
    yield moons(100).against_peers("2-16-16-1, 100 rows", 3, 5)
    yield moons(10_000).against_peers("2-16-16-1, 10,000 rows", 3, 4)
    yield moons(10_000, "tanh").against_peers("the same with tanh", 2, 4)
    X, y = load_digits(return_X_y=True)
    yield Problem([64, 32, 10], X / 16, y).against_peers("64-32-10, the 1,797 digits", 1.3, 2)
    yield noise([784, 128, 10], 256).against_peers("784-128-10, 256 rows", 1, 1.2)
    yield noise([13, 37, 21, 3], 777, "tanh").against_peers("13-37-21-3, tanh, 777 rows", None, None)
    yield noise([256, 512, 256, 10], 1024).against_peers("256-512-256-10, 1,024 rows", 1, 1.2)

    problem = moons(10_000)
    figures = race([problem.ours(problem.written_by_hand), problem.ours(name="our own MLP")])
    yield Result("10,000 rows, written with sum(w * x ...)", figures, 0.9, 1)

    for count in 100, 10_000:
        problem, module = moons(count), {}
        problem.ours()
        exec(problem.fast.source(problem.X, problem.y), module)
        arguments = cg.data(problem.model.parameters()), problem.X, problem.y
        printed = numpy_contenders("cleargrad", lambda f=module["value_and_grad"], given=arguments: f(*given))
        yield Result(f"printed source on NumPy, {count:,} rows", race(printed + problem.by_hand_in_numpy()), 1 / 1.5, 1)
