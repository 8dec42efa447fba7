"""Small sets of points in a square, to try networks on."""

from collections.abc import Callable

import numpy as np

REACH = 6.0  # the square is from minus this to plus this

Points = tuple[np.ndarray, np.ndarray]


def _around(radii: np.ndarray, angles: np.ndarray) -> np.ndarray:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def _xor(draws: "np.random.Generator", halves: np.ndarray) -> Points:
    X = draws.uniform(0.3, 5.3, (len(halves), 2)) * draws.choice([-1, 1], (len(halves), 2))
    return X, X[:, 0] * X[:, 1] > 0


def _circle(draws: "np.random.Generator", halves: np.ndarray) -> Points:
    shares = draws.random(len(halves))
    return _around(
        np.where(halves, 2.5 * shares**0.5, 3.5 + 1.7 * shares), draws.uniform(0, 2 * np.pi, len(halves))
    ), halves


def _clusters(draws: "np.random.Generator", halves: np.ndarray) -> Points:
    return draws.normal(4 * halves[:, None] - 2, 0.75, (len(halves), 2)), halves


def _spiral(draws: "np.random.Generator", halves: np.ndarray) -> Points:
    shares = draws.uniform(0.04, 1, len(halves))
    return _around(5.2 * shares, np.pi * (3.5 * shares + halves)), halves


def _plane(draws: "np.random.Generator", halves: np.ndarray) -> Points:
    X = draws.uniform(-5.5, 5.5, (len(halves), 2))
    return X, X.sum(axis=1) / 11


def _hills(draws: "np.random.Generator", halves: np.ndarray) -> Points:
    X, centres = draws.uniform(-5.5, 5.5, (len(halves), 2)), [(x, y) for x in (-4, 0, 4) for y in (-2.5, 2.5)]
    return X, np.exp(-np.square(X[:, None] - centres).sum(axis=2) / 3) @ [-1, 1, 1, -1, -1, 1]


TOYS = {maker.__name__[1:]: maker for maker in (_xor, _circle, _clusters, _spiral, _plane, _hills)}
REGRESSIONS = "plane", "hills"

# What each input feature is called on the page, how a script writes it, and how it is computed.
FEATURES: dict[str, tuple[str, str, Callable[[np.ndarray, np.ndarray], np.ndarray]]] = {
    "x1": ("x₁", "x1", lambda x1, x2: x1),
    "x2": ("x₂", "x2", lambda x1, x2: x2),
    "x1x1": ("x₁²", "x1 * x1", lambda x1, x2: x1 * x1),
    "x2x2": ("x₂²", "x2 * x2", lambda x1, x2: x2 * x2),
    "x1x2": ("x₁x₂", "x1 * x2", lambda x1, x2: x1 * x2),
    "sinx1": ("sin x₁", "np.sin(x1)", lambda x1, x2: np.sin(x1)),
    "sinx2": ("sin x₂", "np.sin(x2)", lambda x1, x2: np.sin(x2)),
}


def toy_data(name: str, noise: float = 0.0, seed: int | None = 0, rows: int = 500) -> Points:
    """`X` and `y` of one of the playground's sets, whose two columns run from about −6 to 6.

    "xor", "circle", "clusters" and "spiral" have classes 0 and 1, and "plane" and "hills" targets from −1 to 1.
    `noise`, from 0 to 0.5, moves each point at random after it has got its target.
    """
    if name not in TOYS:
        raise ValueError(f"there is no toy set {name!r}; choose from {', '.join(TOYS)}")
    draws = np.random.default_rng(seed)
    X, y = TOYS[name](draws, np.arange(rows) % 2)
    return np.clip(X + draws.normal(0, 2.5 * noise, X.shape), -REACH, REACH), y.astype(float)
