"""How time and memory grow with the job. These have no peer: compare each size with the one before it."""

import gc
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from run import shown

import cleargrad as cg
from cleargrad import Value, nn, viz
from cleargrad.engine.compiler import cache

draws = np.random.default_rng(0)


def seconds(run: Callable[[], Any], repeats: int = 3) -> str:
    """The median time."""
    samples = []
    for _ in range(repeats):
        cache.recent.clear()  # or only the first repeat would compile
        gc.collect()
        started = time.perf_counter()
        run()
        samples.append(time.perf_counter() - started)
    return shown(statistics.median(samples), "s")


def first_gradient(function: Callable[..., Any], parameters: Any, *arrays: Any) -> None:
    """Trace, differentiate, compile and run once."""
    cg.compile(function, parameters).backward(*arrays)


def tangle(values: Any, count: int, seed: int = 0) -> Value:
    """`count` random operations. Each takes the latest result, so that none is dead, and any earlier one."""
    choose, values = random.Random(seed).choice, list(values)
    for _ in range(count // 2):
        mixed = choose([Value.__add__, Value.__sub__, Value.__mul__])(values[-1], choose(values))
        values.append(choose([Value.tanh, Value.sin, Value.sigmoid])(mixed))
    return values[-1]


def many_functions() -> Iterator[str]:
    """The process's peak memory as it compiles one different function after another."""
    w = Value(0.5)
    for count in range(1, 1001):
        first_gradient(lambda x, seed=count: tangle([w, *x], 8, seed), [w], draws.normal(size=(50, 3)))
        if count % 500 == 0:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
            yield f"{count:,}: {shown(peak, 'B')}"


def networks() -> Iterator[str]:
    """Compile time for MLPs."""
    for hidden in 32, 128:
        model, data = nn.MLP(784, [hidden, 10], seed=0), (draws.normal(size=(8, 784)), np.arange(8))
        run = partial(first_gradient, lambda x, y, m=model: nn.cross_entropy(m(x), y), model.parameters(), *data)
        yield f"784-{hidden}-10: {seconds(run)}"


def irregular_graphs() -> Iterator[str]:
    """Compile time where nothing repeats."""
    w, X = cg.array(draws.normal(size=20)), draws.normal(size=(8, 3))
    for count in 25_000, 100_000:
        run = partial(first_gradient, lambda x, count=count: tangle([*w, *x], count), w, X)
        yield f"{count:,} operations: {seconds(run)}"


def rows() -> Iterator[str]:
    """The time of a loss and its gradient."""
    model = nn.MLP(2, [16, 16, 1], seed=0)
    fast, theta = cg.compile(lambda x, y: nn.hinge(model(x), y), model.parameters()), cg.data(model.parameters())
    for count in 100_000, 1_000_000:
        X, y = draws.normal(size=(count, 2)), draws.choice([-1.0, 1.0], count)
        yield f"{count:,} rows: {seconds(partial(fast.value_and_grad, theta, X, y), 15)}"


def drawings() -> Iterator[str]:
    """The time to fold and render a graph."""
    with tempfile.TemporaryDirectory() as folder:
        for count in 100_000, 1_000_000:
            result = tangle(cg.array(draws.normal(size=20)), count)
            yield f"{count:,} nodes: {seconds(partial(viz.draw, result, Path(folder) / 'graph.svg'))}"


if __name__ == "__main__":
    print("| Job | Smaller | Larger |\n|---|---|---|")
    for job, figures in {
        "peak memory after compiling functions in a loop": many_functions,  # first, while the peak is its own
        "compiling an MLP's gradient": networks,
        "compiling an irregular graph's gradient": irregular_graphs,
        "loss and gradient of 2-16-16-1": rows,
        "drawing an irregular graph": drawings,
    }.items():
        print("| " + " | ".join([job, *figures()]) + " |", flush=True)
