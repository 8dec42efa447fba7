import math

import numpy as np
import pytest
from scipy import optimize

import cleargrad as cg


def rational(top, b, x):
    return sum(b[i] * x**i for i in range(top)) / (1 + sum(c * x ** (i + 1) for i, c in enumerate(b[top:])))


def wave(a, b, period, x):
    return a * cg.cos(2 * math.pi * x / period) + b * cg.sin(2 * math.pi * x / period)


exp = cg.exp
NIST_MODELS = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD Misra1a": lambda b, x: b[0] * (1 - exp(-b[1] * x)),
    "Chwirut1 Chwirut2": lambda b, x: exp(-b[0] * x) / (b[1] + b[2] * x),
    "DanWood": lambda b, x: b[0] * x ** b[1],
    "ENSO": lambda b, x: b[0] + wave(b[1], b[2], 12, x) + wave(b[4], b[5], b[3], x) + wave(b[7], b[8], b[6], x),
    "Eckerle4": lambda b, x: b[0] / b[1] * exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "Gauss1 Gauss2 Gauss3": lambda b, x: (
        b[0] * exp(-b[1] * x) + sum(b[i] * exp(-(((x - b[i + 1]) / b[i + 2]) ** 2)) for i in (2, 5))
    ),
    "Hahn1 Thurber": lambda b, x: rational(4, b, x),
    "Kirby2": lambda b, x: rational(3, b, x),
    "Lanczos1 Lanczos2 Lanczos3": lambda b, x: sum(b[i] * exp(-b[i + 1] * x) for i in (0, 2, 4)),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * exp(b[1] / (x + b[2])),
    "MGH17": lambda b, x: b[0] + b[1] * exp(-x * b[3]) + b[2] * exp(-x * b[4]),
    "Misra1b": lambda b, x: b[0] * (1 - (1 + b[1] * x / 2) ** -2),
    "Misra1c": lambda b, x: b[0] * (1 - (1 + 2 * b[1] * x) ** -0.5),
    "Misra1d": lambda b, x: b[0] * b[1] * x / (1 + b[1] * x),
    "Nelson": lambda b, x1, x2: b[0] - b[1] * x1 * exp(-b[2] * x2),
    "Rat42": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Roszman1": lambda b, x: b[0] - b[1] * x - cg.atan(b[2] / (x - b[3])) / math.pi,
}


@pytest.mark.parametrize(
    "name, model",
    [pytest.param(name, model, id=name) for names, model in NIST_MODELS.items() for name in names.split()],
)
@pytest.mark.parametrize("way", ["cg.jacobian", "fast.jacobian"])
def test_nist_nonlinear_least_squares(shared_data, name, model, nist, way):
    parameters, table = nist.read(shared_data / "nist-nonlinear" / f"{name}.dat")
    y = np.log(table[:, 0]) if name == "Nelson" else table[:, 0]

    def residuals(b):
        return model(b, *table[:, 1:].T) - y

    b = cg.array(parameters[:, 1])
    fast = cg.compile(lambda *x: model(b, *x), b)
    slopes = cg.jacobian(residuals) if way == "cg.jacobian" else lambda b: fast.jacobian(b, *table[:, 1:].T)
    tight = dict.fromkeys(["ftol", "xtol", "gtol"], 1e-15)
    found = optimize.least_squares(residuals, parameters[:, 1], slopes, method="lm", max_nfev=10_000, **tight)
    assert nist.correct_digits(found.x, parameters[:, 2]) >= 6
