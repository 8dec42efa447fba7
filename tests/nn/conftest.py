import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn


class _Residual(nn.Module):
    def __init__(self):
        self.layer, self.gains = nn.Layer(2, 2, seed=0), {"out": cg.array([1.0, 1.0])}
        self.again = self.layer

    def __call__(self, x):
        self.last = cg.dot(self.gains["out"], np.add(x, self.again(self.layer(x))))
        return self.last


@pytest.fixture
def Residual():
    """A Module of a user's own."""
    return _Residual


@pytest.fixture
def X():
    return np.random.default_rng(0).normal(size=(50, 2))


@pytest.fixture
def y(X):
    return X[:, 0] * X[:, 1]
