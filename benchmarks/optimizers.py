"""`fit` with an optimiser of the user's own, against our built-in one and against PyTorch with the same subclass."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from peers import THREAD_COUNTS, layer_arrays, torch_threads
from timing import Contender, Result, race

import cleargrad as cg
from cleargrad import nn

LR, LIMIT, BATCH_SIZE, EPOCHS = 0.01, 0.05, 32, 4


class ClipsArrays(nn.SGD):
    """Clips the whole gradient at once."""

    def update(self, theta: Any, velocity: Any, gradient: Any, *settings: float) -> Any:  # type: ignore[override]
        """The step."""
        return super().update(theta, velocity, gradient.clip(-LIMIT, LIMIT), *settings)


class ClipsValues(nn.SGD):
    """Clips each parameter's `.grad` in turn."""

    def step(self) -> None:
        """The step."""
        for parameter in self.parameters:
            parameter.grad = max(-LIMIT, min(parameter.grad, LIMIT))
        super().step()


class TorchClips(torch.optim.SGD):
    """The same in PyTorch."""

    def step(self) -> None:
        """The step."""
        for parameter in self.param_groups[0]["params"]:
            parameter.grad.clamp_(-LIMIT, LIMIT)
        super().step()


class Problem:
    """A few epochs of a regression, from the same weights each time."""

    def __init__(self, sizes: list[int], count: int) -> None:
        self.X = np.random.default_rng(0).normal(size=(count, sizes[0]))
        self.y = self.X[:, 0] * self.X[:, 1]
        self.model = nn.MLP(sizes[0], sizes[1:], seed=0)
        self.start = cg.data(self.model.parameters()).tolist()
        self.layers = [layer_arrays(layer) for layer in self.model.layers]

    def ours(self, kind: type[nn.SGD]) -> list[float]:
        """Each epoch's loss."""
        parameters = self.model.parameters()
        for parameter, number in zip(parameters, self.start):
            parameter.data = number
        optimizer = kind(parameters, LR)
        return nn.fit(self.model, self.X, self.y, nn.mse, EPOCHS, BATCH_SIZE, optimizer, seed=0, progress=False).loss

    def in_torch(self) -> list[float]:
        """Each epoch's loss."""
        layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in self.layers]
        optimizer = TorchClips([tensor for layer in layers for tensor in layer], LR)
        shuffler, losses = np.random.default_rng(0), []
        for _ in range(EPOCHS):
            order, total = shuffler.permutation(len(self.X)), 0.0
            batches = (torch.from_numpy(table[order]).split(BATCH_SIZE) for table in (self.X, self.y[:, None]))
            for x, y in zip(*batches):
                for w, b in layers[:-1]:
                    x = torch.addmm(b, x, w).relu_()
                loss = F.mse_loss(torch.addmm(layers[-1][1], x, layers[-1][0]), y)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                total += loss.item() * len(y)
            losses.append(total / len(self.X))
        return losses


def results() -> Iterator[Result]:
    """The rows of the table."""
    for sizes in [2, 16, 16, 1], [64, 32, 1]:
        problem, shape = Problem(sizes, 2048), "-".join(map(str, sizes))
        kinds = {"arrays": ClipsArrays, "Values": ClipsValues}
        contenders = [Contender(name, partial(problem.ours, kind)) for name, kind in kinds.items()]
        contenders += [Contender("PyTorch", problem.in_torch, setting=partial(torch_threads, n)) for n in THREAD_COUNTS]
        seconds = race(contenders) | race([Contender("nn.SGD", partial(problem.ours, nn.SGD))])
        for workload, ours, rival, must, aim in (
            ("a subclass that clips in `update`", "arrays", "PyTorch", 2, 5),
            ("the same, against our own SGD", "arrays", "nn.SGD", 0.1, 0.3),
            ("a subclass that clips each `.grad`", "Values", "PyTorch", None, 1),
        ):
            yield Result(f"fit {shape}, {workload}", {"cleargrad": seconds[ours], rival: seconds[rival]}, must, aim)
