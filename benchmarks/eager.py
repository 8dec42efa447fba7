"""The eager engine against micrograd, on the same programs."""

import gc
import random
import tracemalloc
from collections.abc import Callable, Iterator
from typing import Any

import micrograd.engine
import micrograd.nn
from sklearn.datasets import make_moons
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
    engines = {"cleargrad": Value, "micrograd": micrograd.engine.Value}
    contenders = [Contender(name, lambda kind=kind: expression(kind)) for name, kind in engines.items()]
    yield Result("eager, a 30-op expression", race(contenders), 2, 3)

    random.seed(0)
    ours = moons_step(Value, nn.MLP(2, [16, 16, 1], init="uniform"))
    random.seed(0)
    theirs = moons_step(micrograd.engine.Value, micrograd.nn.MLP(2, [16, 16, 1]))

    # micrograd's graph is cyclic, and waits for the collector. Each side pays for freeing its own graph.
    contenders = [Contender("cleargrad", ours), Contender("micrograd", lambda: (theirs(), gc.collect())[0])]
    yield Result("eager, 2-16-16-1, 100 rows", race(contenders), 30, 60)
    yield Result(
        "the same, peak memory", {"cleargrad": peak_bytes(ours), "micrograd": peak_bytes(theirs)}, 8, None, "B"
    )
