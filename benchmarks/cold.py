"""Workloads that include compiling. Each run is a new process, so that nothing is cached.

Run as a script, this does one of them and prints its seconds and its answer.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

REPEATS = 5
EPOCHS, BATCH, LR = 50, 32, 1e-3


def _digits() -> Any:
    from sklearn.datasets import load_digits

    X, y = load_digits(return_X_y=True)
    return X / 16, y


def wide_problem() -> Any:
    """6,000 noisy copies of ten patterns of 784 pixels."""
    import numpy as np

    draws = np.random.default_rng(0)
    y = draws.integers(10, size=6000)
    return draws.random((10, 784))[y] + draws.normal(size=(6000, 784)), y


def fit_cleargrad(problem: Any = _digits, hidden: int = 32, epochs: int = EPOCHS) -> Any:
    """The clock starts with the model and its optimiser made, as for PyTorch. It covers loading LLVM and compiling."""
    from cleargrad import nn

    X, y = problem()
    model = nn.MLP(X.shape[1], [hidden, 10], seed=0)
    optimizer = nn.Adam(model.parameters(), LR)
    started = time.perf_counter()
    nn.fit(model, X, y, nn.cross_entropy, epochs, BATCH, optimizer, seed=0)
    return time.perf_counter() - started, (model.predict(X).argmax(axis=1) == y).mean()


def fit_sklearn() -> Any:
    """Early stopping and L2 are off, so that it does the same work."""
    import warnings

    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")  # it warns that 50 epochs are over
    X, y = _digits()
    started = time.perf_counter()
    model = MLPClassifier((32,), alpha=0, batch_size=BATCH, learning_rate_init=LR, max_iter=EPOCHS, random_state=0)
    model.set_params(n_iter_no_change=EPOCHS).fit(X, y)
    return time.perf_counter() - started, model.score(X, y)


def fit_torch(problem: Any = _digits, hidden: int = 32, epochs: int = EPOCHS) -> Any:
    """Fused Adam, and batches cut straight from the tensors."""
    import torch

    X, y = map(torch.tensor, problem())
    torch.manual_seed(0)
    layers = torch.nn.Linear(X.shape[1], hidden), torch.nn.ReLU(), torch.nn.Linear(hidden, 10)
    model = torch.nn.Sequential(*layers).double()
    optimizer = torch.optim.Adam(model.parameters(), LR, fused=True)  # off the clock: it imports a great deal
    started = time.perf_counter()
    for _ in range(epochs):
        order = torch.randperm(len(X))
        for rows, labels in zip(X[order].split(BATCH), y[order].split(BATCH)):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(rows), labels).backward()
            optimizer.step()
    return time.perf_counter() - started, (model(X).argmax(dim=1) == y).double().mean().item()


def wide_cleargrad() -> Any:
    """Where compiling is most of the time."""
    return fit_cleargrad(wide_problem, 128, 3)


def wide_torch() -> Any:
    """The same."""
    return fit_torch(wide_problem, 128, 3)


def _first_problem() -> Any:
    import numpy as np

    draws = np.random.default_rng(0)
    return draws.normal(size=337) / 3, draws.normal(size=(100, 2)), draws.choice([-1.0, 1.0], 100)


def first_cleargrad() -> Any:
    """The clock covers the imports too."""
    started = time.perf_counter()
    import cleargrad as cg

    model = cg.nn.MLP(2, [16, 16, 1])
    fast = cg.compile(lambda x, y: cg.nn.hinge(model(x), y), model.parameters())
    _, gradient = fast.value_and_grad(*_first_problem())
    return time.perf_counter() - started, gradient.sum()


def first_jax() -> Any:
    """The clock covers the imports too."""
    started = time.perf_counter()
    import jax

    jax.config.update("jax_enable_x64", True)
    theta, X, y = _first_problem()
    tables = [theta[:48].reshape(16, 3), theta[48:320].reshape(16, 17), theta[320:].reshape(1, 17)]

    def loss(layers: Any, x: Any, y: Any) -> Any:
        for w, b in layers[:-1]:
            x = jax.nn.relu(x @ w + b)
        return jax.nn.relu(1 - y * (x @ layers[-1][0] + layers[-1][1])[:, 0]).mean()

    layers = [(table[:, :-1].T, table[:, -1]) for table in tables]
    _, gradient = jax.block_until_ready(jax.jit(jax.value_and_grad(loss))(layers, X, y))
    return time.perf_counter() - started, sum(float(part.sum()) for part in jax.tree.leaves(gradient))


def _race(jobs: list[tuple[str, Any, int | None]], tolerance: float) -> dict[str, float]:
    samples: dict[tuple[str, int | None], list[float]] = {}
    answers = []
    for _ in range(REPEATS):
        for name, job, threads in jobs:
            limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], str(threads)) if threads else {}
            printed = subprocess.check_output([sys.executable, __file__, job.__name__], env=os.environ | limits)
            seconds, answer = json.loads(printed)
            samples.setdefault((name, threads), []).append(seconds)
            answers.append(answer)
    if max(answers) - min(answers) > tolerance:
        raise AssertionError(f"the answers differ: {answers}")
    return {
        name: min(statistics.median(times) for key, times in samples.items() if key[0] == name) for name, _, _ in jobs
    }


def results() -> Iterator[Any]:
    """The rows of the table."""
    from timing import Result

    peers = {"scikit-learn": fit_sklearn, "PyTorch": fit_torch}
    jobs = [
        ("cleargrad", fit_cleargrad, None),
        *((name, job, threads) for name, job in peers.items() for threads in (1, None)),
    ]
    # The three start from different random weights, so their accuracies are compared and not their bits.
    yield Result("a whole fit, 64-32-10, 50 epochs", _race(jobs, 0.03), 2, 5)
    jobs = [("cleargrad", wide_cleargrad, None), *(("PyTorch", wide_torch, threads) for threads in (1, None))]
    yield Result("a whole fit, 784-128-10, 3 epochs", _race(jobs, 0.03), 1, 2)
    jobs = [("cleargrad", first_cleargrad, None), ("JAX", first_jax, None)]
    yield Result("time to the first gradient", _race(jobs, 1e-9), 1, 2)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]]()))
