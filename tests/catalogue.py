"""One list of expressions for every test of "the same answer everywhere", and mpmath's version of `cg`."""

from types import SimpleNamespace

import mpmath as mp
import numpy as np

import cleargrad as cg


def _softmax(scores):
    return [mp.exp(score) / mp.fsum(map(mp.exp, scores)) for score in scores]


def _norm(vector):
    return mp.sqrt(mp.fdot(vector, vector))


def _cosine(a, b):
    return mp.fdot(a, b) / (_norm(a) * _norm(b))


exact = SimpleNamespace(
    **{
        name: getattr(mp, name)
        for name in ["exp", "expm1", "log", "log1p", "sqrt", "sin", "cos", "tan", "acos", "atan", "tanh"]
    },
    sigmoid=lambda x: 1 / (1 + mp.exp(-x)),
    softplus=lambda x: mp.log1p(mp.exp(x)),
    relu=lambda x: max(x, mp.mpf(0)),
    leaky_relu=lambda x, leak=0.01: x if x > 0 else leak * x,
    elu=lambda x, alpha=1: x if x > 0 else alpha * mp.expm1(x),
    gelu=lambda x: x * mp.ncdf(x),
    silu=lambda x: x / (1 + mp.exp(-x)),
    sum=mp.fsum,
    mean=lambda values: mp.fsum(values) / len(values),
    max=max,
    min=min,
    dot=mp.fdot,
    logsumexp=lambda scores: mp.log(mp.fsum(map(mp.exp, scores))),
    softmax=_softmax,
    log_softmax=lambda scores: list(map(mp.log, _softmax(scores))),
    clip=lambda x, low, high: min(max(x, low), high),
    where=lambda condition, a, b: a if condition else b,
    pick=lambda options, index: options[int(index)],
    norm=_norm,
    unit=lambda vector: [entry / _norm(vector) for entry in vector],
    cosine_similarity=_cosine,
    angle=lambda a, b: mp.acos(_cosine(a, b)),
    project=lambda a, b: [mp.fdot(a, b) / mp.fdot(b, b) * entry for entry in b],
    hypot=mp.hypot,
)

hypot = cg.op(
    lambda a, b: cg.sqrt(a * a + b * b), lambda a, b: (a / np.sqrt(a**2 + b**2), b / (a**2 + b**2) ** 0.5), name="hypot"
)
ours = SimpleNamespace(**vars(cg), hypot=hypot)

UNARY = [
    "exp",
    "expm1",
    "sin",
    "cos",
    "tan",
    "atan",
    "tanh",
    "sigmoid",
    "softplus",
    "relu",
    "leaky_relu",
    "elu",
    "gelu",
    "silu",
]


def _two_layers(m, a, b, c):
    hidden = [
        m.tanh(sum(w * x for w, x in zip(row, [a, b, a * b])) + c) for row in [[c, 2, -1], [0.5, c, c], [1, 1, 0]]
    ]
    return m.dot(hidden, [c, b, 3]) + m.dot(hidden, [0.25, -c, c * c]) ** 2


def _recurrence(m, a, b, c):
    for _ in range(12):
        a, b = a + 0.1 * b, b - 0.1 * (c * m.sin(a) + 0.2 * b)
    return a * b


# Each takes the functions to use, and three numbers between -2 and 2.
CATALOGUE = {
    **{name: lambda m, a, b, c, name=name: getattr(m, name)(a * b + c) * c for name in UNARY},
    **{name: lambda m, a, b, c, name=name: getattr(m, name)(a * a + b * b) * c for name in ("log", "log1p", "sqrt")},
    **{
        f"power {n}": lambda m, a, b, c, n=n: (a * a + c * c) ** n * b
        for n in (-3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2.7)
    },
    "negative base": lambda m, a, b, c: a**3 + b**-1 + c**4 + (a * b) ** 5,
    "variable power": lambda m, a, b, c: (a * a) ** b + 2**c,
    "acos": lambda m, a, b, c: m.acos(a * b / 5) + c,
    "arithmetic": lambda m, a, b, c: (a - b) / c + 3 / a - (2 - b) * -c + (+a) / 7,
    "abs": lambda m, a, b, c: abs(a * c) - abs(b),
    "used twice": lambda m, a, b, c: a * a * a + (b - b) + c / c + a * c * a,
    "unused": lambda m, a, b, c: 2 * a,
    "identity": lambda m, a, b, c: c,
    "learnt leak": lambda m, a, b, c: m.leaky_relu(a, b) + m.elu(c, b),
    "sum and mean": lambda m, a, b, c: m.sum([a, b, 2, c, a * c]) * m.mean([a, c, b * b]),
    "max and min": lambda m, a, b, c: m.max([a, b, c, 0.1]) * m.min(a, c) + m.max(b, 0) + m.min([a * b, c, b]),
    "dot": lambda m, a, b, c: m.dot([a, b, c, 2, a, c], [b, b, a, c, -1, 3]),
    "logsumexp": lambda m, a, b, c: m.logsumexp([a, b * c, c, 1]),
    "softmax": lambda m, a, b, c: m.dot(m.softmax([a, b, c]), [1, 5, c]),
    "log_softmax": lambda m, a, b, c: m.log_softmax([a, b, c])[1] * c,
    "clip": lambda m, a, b, c: m.clip(a, -0.5, 1) * m.clip(b * c, -1, c * c),
    "where": lambda m, a, b, c: m.where((a > 0) & (b <= c) | (c > 1), a * b, m.exp(c)),
    "where guards a log": lambda m, a, b, c: m.where(a > 0, c * m.log(a), b * c) + m.where(c > 0, m.sqrt(c) * a, c),
    "where guards a dot": lambda m, a, b, c: m.where(a > 0, m.dot([m.sqrt(a), m.log(a), b], [c, 2 * c, c]), c),
    "comparison as a number": lambda m, a, b, c: (a > 0) * b + c * (b >= c),
    "pick": lambda m, a, b, c: m.pick([a, b * c, c, 4 + 0 * a], m.where(a > 0, 1, 2) + m.where(b > 0, 1, 0)),
    "pick a row": lambda m, a, b, c: m.dot(m.pick([[c, 1], [2 * c, c * c]], m.where(a > 0, 1, 0)), [a, b]),
    "norm and unit": lambda m, a, b, c: m.norm([a, b, c]) + m.unit([a, b, c])[2],
    "similarity": lambda m, a, b, c: m.cosine_similarity([a, b, 1], [c, a, b]) + m.angle([a, 1, c], [b, c, 2]),
    "project": lambda m, a, b, c: m.project([a, b], [c, 1])[0],
    "an op of our own": lambda m, a, b, c: m.hypot(a * c, b) * m.hypot(c, 2.0),
    "two layers by hand": _two_layers,
    "recurrence": _recurrence,
}

POINTS = np.random.default_rng(0).uniform(-2, 2, (6, 3))


def exact_value_and_gradient(expression, point):
    """From mpmath, as floats."""
    point = [mp.mpf(float(number)) for number in point]
    orders = np.eye(len(point), dtype=int).tolist()
    gradient = [mp.diff(lambda *at: mp.re(expression(exact, *at)), point, order) for order in orders]
    return float(mp.re(expression(exact, *point))), np.array(gradient, dtype=float)


def printed(fast, *arrays):
    """The function that `fast.source` defines."""
    module = {}
    exec(fast.source(*arrays), module)
    return module["value_and_grad"]
