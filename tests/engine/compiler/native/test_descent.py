"""A whole epoch in one native call gives what a step at a time gives."""

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.compiler.native import runtime


@pytest.mark.parametrize("optimizer", [lambda p: nn.Adam(p, 0.05, weight_decay=0.01), lambda p: nn.SGD(p, 0.05, 0.9)])
@pytest.mark.parametrize("size, most_steps", [(10, 2000), (1, 7), (37, 1)])
def test_the_weights_are_the_same_bit_for_bit(monkeypatch, draws, optimizer, size, most_steps):
    X, scale = draws.normal(size=(103, 2)), cg.Value(0.5)
    results = []
    for most_parameters in 1000, 0:
        monkeypatch.setattr(runtime, "_MOST_PARAMETERS_TO_DESCEND", most_parameters)
        monkeypatch.setattr(runtime, "_MOST_STEPS_IN_A_CALL", most_steps)
        model = nn.MLP(2, [5, 1], activation="tanh", seed=0)
        stepper = optimizer(model.parameters())
        history = nn.fit(model, X, X.prod(axis=1), lambda p, t: scale * nn.mse(p, t), 4, size, stepper, seed=0)
        results.append((cg.data(model.parameters()).tolist(), stepper.steps, history.loss))
    assert results[0][:2] == results[1][:2] and results[0][1] == 4 * -(-103 // size)
    np.testing.assert_allclose(results[0][2], results[1][2], rtol=1e-13)


def test_a_batch_that_meets_nan_goes_back_to_python(draws):
    """There it is either a cut path, and training goes on, or a fault, whose row is named."""
    X, model = draws.uniform(1, 2, size=(40, 1)), nn.Neuron(1, nonlin=False, seed=0)
    X[25], model.w[0].data = 0, 1
    optimizer = nn.SGD(model.w, 0.01)
    nn.fit(model, X, X, lambda p, t: (cg.sqrt(model.w[0] * t[0]) - 1) ** 2, 2, 4, optimizer, 0)
    assert optimizer.steps == 20 and 0.5 < model.w[0].data < 1
    with pytest.raises((FloatingPointError, ValueError), match="row 25"):
        nn.fit(model, X, X > 0, lambda p, t: nn.binary_cross_entropy(p, 2 - t[0]), 2, 4, optimizer, 0)
