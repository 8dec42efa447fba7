"""The eager engine against micrograd and a node in microgpt's style, on the same programs."""

import gc
import random
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import micrograd.engine
import micrograd.nn
from sklearn.datasets import make_moons
from stored_slopes import Node
from timing import Contender, Result, race

from cleargrad import Value, nn


def expression(Value: Any) -> Any:
    """Thirty operations, of every kind that micrograd has."""
    a, b, c = Value(1.5), Value(-2.0), Value(0.5)
    d = a * b + c**2 - a / c
    e = (d * d + 3 * b).relu() - b * c
    f = (e - 1) / (a + 2) + d * e
    g = (-f + a * c).relu() + (f * b - c) ** 2
    h = g / 100 + d * a - e
    h.backward()
    return h.data, [a.grad, b.grad, c.grad]


def moons_step(Value: Any, model: Any) -> Callable[[], Any]:
    """The loss and gradient of micrograd's demo, as that demo writes them."""
    X, y = make_moons(100, noise=0.1, random_state=0)
    rows, labels = X.tolist(), (2 * y - 1).tolist()

    def step() -> Any:
        scores = [model([Value(number) for number in row]) for row in rows]
        losses = [(1 + -label * score).relu() for label, score in zip(labels, scores)]
        loss = sum(losses) * (1 / len(losses)) + 1e-4 * sum(p * p for p in model.parameters())
        model.zero_grad()
        loss.backward()
        return loss.data, [p.grad for p in model.parameters()]

    return step


class ByHand:
    """The same network as `model`, written with one product and one sum for each weight."""

    def __init__(self, Value: Any, model: nn.MLP) -> None:
        self.layers = [
            [([Value(weight.data) for weight in neuron.w], Value(neuron.b.data)) for neuron in layer.neurons]
            for layer in model.layers
        ]

    def __call__(self, x: Any) -> Any:
        for layer in self.layers:
            x = [sum((weight * entry for weight, entry in zip(w, x)), b) for w, b in layer]
            x = x if layer is self.layers[-1] else [total.relu() for total in x]
        return x[0]

    def parameters(self) -> list[Any]:
        """In `model`'s order."""
        return [parameter for layer in self.layers for w, b in layer for parameter in (*w, b)]

    def zero_grad(self) -> None:
        """As a Module's."""
        for parameter in self.parameters():
            parameter.grad = 0.0


@contextmanager
def collector(is_on: bool) -> Iterator[None]:
    """What another contender left for the garbage collector is freed first, off the clock."""
    gc.collect()
    (gc.enable if is_on else gc.disable)()
    try:
        yield
    finally:
        gc.enable()


def race_steps(steps: dict[str, Callable[[], Any]], *, collecting: bool) -> dict[str, float]:
    """The seconds of each, with the garbage collector on or off."""
    return race([Contender(name, step, setting=lambda: collector(collecting)) for name, step in steps.items()])


def peak_bytes(run: Callable[[], Any]) -> float:
    """The most memory that Python held at once during `run`."""
    gc.collect()
    tracemalloc.start()
    run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def results() -> Iterator[Result]:
    """The rows of the table."""
    engines = {"cleargrad": Value, "micrograd": micrograd.engine.Value, "microgpt's style": Node}
    contenders = [Contender(name, lambda kind=kind: expression(kind)) for name, kind in engines.items()]
    yield Result("eager, a 30-op expression", race(contenders), None, 1)

    random.seed(0)
    model = nn.MLP(2, [16, 16, 1], init="uniform")
    random.seed(0)
    models = model, micrograd.nn.MLP(2, [16, 16, 1]), ByHand(Node, model)
    steps = {name: moons_step(kind, network) for (name, kind), network in zip(engines.items(), models)}

    # micrograd's graph is cyclic, and waits for the collector. Each side pays for freeing its own graph.
    freed = steps | {"micrograd": lambda: (steps["micrograd"](), gc.collect())[0]}
    yield Result("eager, 2-16-16-1, 100 rows", race_steps(freed, collecting=True), None, 2)
    for workload, ours in [
        ("the same, collector off", steps["cleargrad"]),
        ("the same without `dot`, collector off", moons_step(Value, ByHand(Value, model))),
    ]:
        yield Result(workload, race_steps(steps | {"cleargrad": ours}, collecting=False), None, 1)
    yield Result("eager, peak memory", {name: peak_bytes(step) for name, step in steps.items()}, None, 2, "B")
