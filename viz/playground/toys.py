"""The toy data sets: small sets of points in a square, to try networks on.

A new one needs its name in `TOYS`, a case in `_without_noise`, and a line of help in `ABOUT` in datapanel.js.
"""

from collections.abc import Callable

import numpy as np

REACH = 6.0  # Both coordinates run from -REACH to REACH.
REGRESSIONS = "plane", "hills"
TOYS = "xor", "circle", "clusters", "spiral", *REGRESSIONS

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


def toy_data(name: str, noise: float = 0.0, seed: int | None = 0, rows: int = 500) -> tuple[np.ndarray, np.ndarray]:
    """`X` and `y` of one of the playground's sets, whose two columns run from about −6 to 6.

    "xor", "circle", "clusters" and "spiral" have classes 0 and 1, and "plane" and "hills" targets from −1 to 1.
    `noise`, from 0 to 0.5, moves each point at random after it has got its target.
    """
    if name not in TOYS:
        raise ValueError(f"there is no toy set {name!r}; choose from {', '.join(TOYS)}")
    random = np.random.default_rng(seed)
    X, y = _without_noise(name, random, rows)
    return np.clip(X + random.normal(0, 2.5 * noise, X.shape), -REACH, REACH), y.astype(float)


def _without_noise(name: str, random: "np.random.Generator", rows: int) -> tuple[np.ndarray, np.ndarray]:
    classes = np.arange(rows) % 2
    match name:
        case "xor":
            X = random.uniform(0.3, 5.3, (rows, 2)) * random.choice([-1, 1], (rows, 2))
            return X, X[:, 0] * X[:, 1] > 0
        case "circle":
            outwards = random.random(rows)
            radii = np.where(classes, 2.5 * outwards**0.5, 3.5 + 1.7 * outwards)
            return _from_polar(radii, random.uniform(0, 2 * np.pi, rows)), classes
        case "clusters":
            return random.normal(4 * classes[:, None] - 2, 0.75, (rows, 2)), classes
        case "spiral":
            outwards = random.uniform(0.04, 1, rows)
            return _from_polar(5.2 * outwards, np.pi * (3.5 * outwards + classes)), classes
    X = random.uniform(-5.5, 5.5, (rows, 2))
    if name == "plane":
        return X, X.sum(axis=1) / 11
    centres = [(x1, x2) for x1 in (-4, 0, 4) for x2 in (-2.5, 2.5)]  # of the hills and the hollows
    return X, np.exp(-np.square(X[:, None] - centres).sum(axis=2) / 3) @ [-1, 1, 1, -1, -1, 1]


def _from_polar(radii: np.ndarray, angles: np.ndarray) -> np.ndarray:
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
