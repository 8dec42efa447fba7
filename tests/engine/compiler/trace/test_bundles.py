"""Wide dots take short cuts all the way to the totals. Whatever the weights do, the gradient is the eager one."""

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.compiler.ir.program import Matrix
from cleargrad.engine.compiler.trace.bundles import LEAST_WIDTH

second_of = cg.op(
    lambda x, w: x, lambda x, w: (1.0, 2.0), name="second_of"
)  # its number is x's, but w has a derivative

USES = {
    "rows": lambda W, x: cg.norm(np.tanh(W @ x)),
    "on the right": lambda W, x: cg.norm([cg.dot(x, row) for row in W]),
    "columns": lambda W, x: cg.norm(x[: len(W)] @ W),
    "tied": lambda W, x: cg.norm(np.tanh(W @ x) @ W - x),
    "used twice": lambda W, x: cg.norm(W @ x + W @ np.sin(x)),
    "the same dot twice": lambda W, x: cg.norm(W @ x) * cg.norm(W @ x),
    "with a penalty": lambda W, x: cg.norm(W @ x) + cg.sum(W[:3] * W[:3]) + W[5, 5] * x[0],
    "one dot alone": lambda W, x: cg.dot(W[0], x),
    "overlapping": lambda W, x: cg.dot(W[0, :-1], x[1:]) * cg.dot(W[0, 1:], x[1:]),
    "a weight repeated": lambda W, x: cg.dot([W[0, 0], *W[0, :-1]], x) ** 2,
    "weights on both sides": lambda W, x: cg.dot(W[0], W[1]) * x[0] + cg.dot(W[2], W[2]),
    "an input that is constant": lambda W, x: cg.norm(W @ [1.0, *x[1:]]),
    "numbers without their Values": lambda W, x: cg.dot([w.data for w in W[0]], x) * cg.dot(W[1] * 1, x),
    "an input with a derivative": lambda W, x: cg.norm(W @ [second_of(x[0], W[0, 0]), *x[1:]]),
    "switches as inputs": lambda W, x: cg.norm(W @ [cg.where(entry > 0, 1.0, 0.0) for entry in x]),
}


@pytest.mark.parametrize("use", USES)
def test_each_use_of_wide_weights(use, back_ends, eagerly, assert_close, draws, verify):
    W, X = cg.array(draws.normal(size=(LEAST_WIDTH + 1, LEAST_WIDTH + 3)) / 6), draws.normal(size=(5, LEAST_WIDTH + 3))
    expected = eagerly(lambda x: USES[use](W, cg.array(x)), list(W.flat), X)
    for options in back_ends[0], back_ends[-1]:
        fast = cg.compile(lambda x: USES[use](W, x), W, **options)
        assert_close(fast.value_and_grad(cg.data(W).ravel(), X), expected)
    verify(fast.program(X))


def test_a_wide_layer_has_an_operation_for_each_neuron_and_not_for_each_weight():
    layer = nn.Layer(200, 3, seed=0)
    program = cg.compile(lambda x: cg.norm(layer(x)), layer.parameters()).program(np.ones((1, 200)))
    assert len(program.by_kind[Matrix.MEANS]) == 3 and len(program.order) < 300
    assert " = means " in str(program)


@pytest.mark.parametrize("rows", [1, 33, 700])
def test_matrices_too_large_for_the_cache(rows, native_back_ends, draws):
    """They are read in theta, and their gradient goes straight to the totals. NumPy by hand gives the answer."""
    W, X = draws.normal(size=(131, 141)) / 12, draws.normal(size=(rows, 141))
    weights, scale = cg.array(W), cg.Value(0.5)
    hidden = np.tanh(X @ W.T)
    derivatives = 0.5 * (1 - hidden**2).T @ X / rows
    derivatives[7, 9] += 2 * W[7, 9]
    theta = np.repeat([0.5, *W.flat], 2)[::2]  # with gaps in memory
    for options in native_back_ends:
        results = []
        for threads in 1, 2:
            parameters = [scale, *weights.flat]
            loss = lambda x: scale * cg.sum(np.tanh(weights @ x)) + weights[7, 9] ** 2  # noqa: E731
            results.append(cg.compile(loss, parameters, threads=threads, **options).value_and_grad(theta, X)[1])
        np.testing.assert_allclose(results[0], [hidden.sum(axis=1).mean(), *derivatives.flat], rtol=1e-10, atol=1e-13)
        assert np.array_equal(*results)


def test_a_nan_in_a_large_gradient_is_noticed():
    weights, X = cg.array(np.full((130, 130), 0.1)), np.ones((64, 130))
    X[40] = 0
    fast = cg.compile(lambda x: cg.sum(np.sqrt(weights @ x) ** 2), weights)
    fast.backward(X)  # inf × 0 at first, so the careful pass takes over, in which a 0 in the row cuts the path
    np.testing.assert_allclose(cg.grads(weights), np.full((130, 130), 63 / 64))
