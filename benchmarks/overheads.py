"""The fixed costs around the kernels: building a model, predicting one row, a loop by hand, and further fits."""

import gc
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from cold import BATCH, LR, wide_problem
from peers import THREAD_COUNTS, layer_arrays, torch_threads
from timing import Contender, Result, race

import cleargrad as cg
from cleargrad import Value, nn


def in_torch(model: nn.MLP) -> Any:
    """The same network, with the same weights."""
    parts = []
    for layer in model.layers:
        weights, biases = map(torch.tensor, layer_arrays(layer))
        parts += [torch.nn.Linear(*weights.shape).double(), torch.nn.ReLU(inplace=True)]
        parts[-2].load_state_dict({"weight": weights.T, "bias": biases})
    return torch.nn.Sequential(*parts[:-1])


def pytorch(run: Callable[[], Any], answer: Callable[[Any], Any] = lambda result: result) -> list[Contender]:
    """`run` with each count of threads."""
    return [Contender("PyTorch", run, answer, partial(torch_threads, count)) for count in THREAD_COUNTS]


def one_row(sizes: list[int], must: float | None, aim: float | None) -> Result:
    """NumPy in, NumPy out."""
    model, row = nn.MLP(sizes[0], sizes[1:], seed=0), np.random.default_rng(0).normal(size=(1, sizes[0]))
    peer = in_torch(model).requires_grad_(False)
    racers = [Contender("cleargrad", lambda: model.predict(row)), *pytorch(lambda: peer(torch.from_numpy(row)).numpy())]
    return Result(f"predict one row, {'-'.join(map(str, sizes))}", race(racers), must, aim)


def loop_by_hand() -> Result:
    """With a learning rate of 0, so that both sides' losses can be compared at any step."""
    model, X = nn.MLP(2, [16, 16, 1], seed=0), np.random.default_rng(0).normal(size=(100, 2))
    y, peer = X[:, 0] * X[:, 1], in_torch(model)
    fast, optimizer = cg.compile(lambda x, y: nn.mse(model(x), y), model.parameters()), nn.SGD(model.parameters(), 0)
    tensors, peer_optimizer = (
        [torch.tensor(X), torch.tensor(y[:, None])],
        torch.optim.SGD(peer.parameters(), 0, fused=True),
    )

    def ours() -> list[float]:
        model.zero_grad()
        loss = fast.backward(X, y)
        optimizer.step()
        return [loss]

    def theirs() -> Any:
        peer_optimizer.zero_grad()
        (loss := torch.nn.functional.mse_loss(peer(tensors[0]), tensors[1])).backward()
        peer_optimizer.step()
        return loss

    figures = race([Contender("cleargrad", ours), *pytorch(theirs, lambda loss: [loss.item()])])
    return Result("zero_grad, backward and step, 2-16-16-1", figures, None, None)


def further_epochs() -> Iterator[Result]:
    """Of a model that has been fitted before."""
    model, (X, y) = nn.MLP(784, [128, 10], seed=0), wide_problem()
    optimizer, peer = nn.Adam(model.parameters(), LR), in_torch(model)
    fit = partial(nn.fit, model, X, y, nn.cross_entropy, batch_size=BATCH, optimizer=optimizer, progress=False)
    peer_optimizer, (rows, labels) = torch.optim.Adam(peer.parameters(), LR, fused=True), map(torch.tensor, (X, y))

    def peer_epoch(threads: int) -> float:
        with torch_threads(threads):
            started = time.perf_counter()
            for batch in torch.randperm(len(X)).split(BATCH):
                peer_optimizer.zero_grad()
                torch.nn.functional.cross_entropy(peer(rows[batch]), labels[batch]).backward()
                peer_optimizer.step()
            return time.perf_counter() - started

    ends: list[float] = []
    fit(epochs=6, callback=lambda _: ends.append(time.perf_counter()))
    theirs = min(np.median([peer_epoch(count) for _ in range(5)]) for count in THREAD_COUNTS)
    figures = {"cleargrad": float(np.median(np.diff(ends))), "PyTorch": float(theirs)}
    yield Result("each further epoch, 784-128-10, 6,000 rows", figures, 2, 3)
    again = race([Contender("cleargrad", lambda: fit(epochs=1).loss)])
    yield Result("a second fit of it, for one epoch", again | {"PyTorch": float(theirs)}, None, None)


class Own(nn.Module):
    """A Module of a user's own, which `predict` has to record at each call."""

    def __init__(self, sizes: list[int]) -> None:
        self.network = nn.MLP(sizes[0], sizes[1:], seed=0)

    def __call__(self, x: Any) -> Any:
        return self.network(x)


def own_module(sizes: list[int]) -> Iterator[Result]:
    """Against one eager call. The rows are all alike, so that the answers can be compared."""
    model, rows = Own(sizes), np.tile(np.random.default_rng(0).normal(size=sizes[0]), (16, 1))
    eager = Contender("an eager call", partial(model, rows[0]), lambda output: [cg.data(output)])
    for what, X, must in ("one row", rows[:1], 1 / 1.5), ("16 rows, with the recording", rows, 1 / 5):
        figures = race([Contender("cleargrad", partial(model.predict, X), lambda outputs: outputs[:1]), eager])
        yield Result(f"your own {'-'.join(map(str, sizes))}: predict {what}", figures, must, None)


def bare_values() -> list[Value]:
    """With the collector paused, as it is while a model is built."""
    gc.disable()
    values = [Value(0.5) for _ in range(101_770)]
    gc.enable()
    return values


def results() -> Iterator[Result]:
    """The rows of the table."""
    racers = [
        Contender("cleargrad", lambda: nn.MLP(784, [128, 10]), lambda model: [len(model.parameters())]),
        Contender("as many bare Values", bare_values, lambda values: [len(values)]),
    ]
    yield Result("build 784-128-10", race(racers), 1 / 3, 1 / 1.5)
    yield one_row([2, 16, 16, 1], 1, 2)
    yield one_row([784, 128, 10], 1, 2)
    yield from own_module([2, 16, 16, 1])
    yield from own_module([64, 32, 10])
    yield loop_by_hand()
    yield from further_epochs()
