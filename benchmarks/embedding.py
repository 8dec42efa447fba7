"""A step of `fit` for a model that looks its tokens up in a large table, beside PyTorch with a dense optimiser."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from peers import THREAD_COUNTS, layer_arrays, torch_threads
from timing import Result

import cleargrad as cg
from cleargrad import nn
from cleargrad.nn.training.trainer import Trainer

CLASSES, LR, REPEATS = 4, 0.01, 3
STEPS = 100  # in one epoch
EPOCHS = 3  # that are timed in each repeat


class BagOfTokens(nn.Module):
    """Classifies a text by the mean of its tokens' embeddings."""

    def __init__(self, height: int, width: int) -> None:
        self.table = cg.array(np.random.default_rng(0).normal(size=(height, width)))
        self.score = nn.MLP(width, [CLASSES], seed=0)

    def __call__(self, tokens: Any) -> Any:
        return self.score(np.mean([cg.pick(self.table, token) for token in tokens], axis=0))


class InTorch:
    """The same model from the same weights. `embedding_bag` takes the mean too, and is sometimes the quicker."""

    def __init__(self, model: BagOfTokens, optimizer: str, is_one_bag: bool) -> None:
        arrays = cg.data(model.table), *layer_arrays(model.score.layers[0])
        self._weights, self._is_one_bag = [torch.tensor(array, requires_grad=True) for array in arrays], is_one_bag
        self._optimizer = getattr(torch.optim, optimizer)(self._weights, LR, fused=True)

    def fit(self, X: np.ndarray, y: np.ndarray, batch: int, epochs: int) -> float:
        """Gives the last batch's loss."""
        (table, w, b), tokens, labels = self._weights, torch.from_numpy(X), torch.from_numpy(y)
        for _ in range(epochs):
            for rows in torch.randperm(len(X)).split(batch):
                self._optimizer.zero_grad()
                if self._is_one_bag:
                    mean = F.embedding_bag(tokens[rows], table, mode="mean")
                else:
                    mean = F.embedding(tokens[rows], table).mean(1)
                loss = F.cross_entropy(torch.addmm(b, mean, w), labels[rows])
                loss.backward()
                self._optimizer.step()
        return loss.item()


def seconds(run: Callable[[], object]) -> float:
    """How long it takes."""
    started = time.perf_counter()
    run()
    return time.perf_counter() - started


def timed_epochs(durations: list[float]) -> Iterator[int]:
    """A few epochs' numbers. It notes how long each takes."""
    for epoch in range(EPOCHS):
        started = time.perf_counter()
        yield epoch
        durations.append(time.perf_counter() - started)


def step_of_fit(height: int, width: int, length: int, batch: int, optimizer: str) -> Result:
    """The best epoch of each side counts, so neither pays for starting a fit."""
    draws = np.random.default_rng(0)
    X, y = draws.integers(height, size=(STEPS * batch, length)), draws.integers(CLASSES, size=STEPS * batch)
    model = BagOfTokens(height, width)
    peers = [InTorch(model, optimizer, is_one_bag) for is_one_bag in (False, True)]
    ours = getattr(nn, optimizer)(model.parameters(), LR)
    fit = partial(nn.fit, model, loss=nn.cross_entropy, batch_size=batch, optimizer=ours, progress=False)

    one_batch = X[:batch], y[:batch]
    first = {"cleargrad": seconds(partial(fit, *one_batch, epochs=1))}
    first["PyTorch"] = min(seconds(partial(peer.fit, *one_batch, batch, 1)) for peer in peers)
    loss = fit(*one_batch, epochs=2).loss[-1]
    np.testing.assert_allclose([peer.fit(*one_batch, batch, 2) for peer in peers], loss, rtol=1e-8)

    trainer = Trainer(model, X, y, nn.cross_entropy, batch, ours, seed=None)  # which is what `fit` runs
    own, theirs = list[float](), []
    for _ in range(REPEATS):
        trainer.train(timed_epochs(own), nn.History())
        for threads in THREAD_COUNTS:
            with torch_threads(threads):
                theirs += [seconds(partial(peer.fit, X, y, batch, 1)) / STEPS for peer in peers]
    figures = {"cleargrad": min(own) / STEPS, "PyTorch": min(theirs)}
    workload = f"a step of {optimizer}, {length} tokens from an embedding of {height:,} by {width}, {batch} rows"
    return Result(workload, figures, 1, 2, first=first)


def results() -> Iterator[Result]:
    """The rows of the table."""
    for optimizer in "Adam", "SGD":
        yield step_of_fit(5000, 32, 20, 32, optimizer)
        yield step_of_fit(5000, 32, 20, 512, optimizer)
        yield step_of_fit(50_000, 16, 20, 128, optimizer)
        yield step_of_fit(500, 64, 10, 8, optimizer)
