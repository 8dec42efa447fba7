"""A tape for a few rows gives the same bits as the usual one, and no call runs on numbers that are out of date."""

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.compiler.native import runtime, tape


@pytest.fixture
def tapes_made(monkeypatch):
    """The counts of rows that tapes have been made for. Each is made at the first call that could use it."""
    made, make = [], tape.Tape.for_few_rows
    monkeypatch.setattr(runtime, "_WORK_BEFORE_A_TAPE_FOR_FEW_ROWS", 0)
    monkeypatch.setattr(tape.Tape, "for_few_rows", lambda self, rows: made.append(rows) or make(self, rows))
    return made


def network(draws):
    """Its first product is cut up by inputs and by outputs, and no size is a multiple of a vector's."""
    model = nn.MLP(141, [23, 37, 2], activation=["tanh", "relu", "linear"], seed=0)
    return model, model.parameters()


def weights_by_column(draws):
    W = cg.array(draws.normal(size=(141, 9)))
    return lambda x: x @ W, list(W.flat)


def fewer_inputs_than_lanes(draws):
    layer = nn.Layer(3, 200, seed=0)
    return lambda x: layer(x[:3]), layer.parameters()


def inputs_that_are_used_again(draws):
    layer, small = nn.Layer(141, 141, seed=0), nn.Layer(141, 2, seed=1)
    return lambda x: [*(x + layer(layer(x))), *small(x)], []


def hidden_units_that_are_results_too(draws):
    first, second = nn.Layer(141, 30, activation="sigmoid", seed=0), nn.Layer(30, 30, seed=1)
    return lambda x: [*second(first(x)), first(x)[3], cg.sum(first(x)[:9])], []


BUILDS = network, weights_by_column, fewer_inputs_than_lanes, inputs_that_are_used_again


@pytest.mark.parametrize("build", [*BUILDS, hidden_units_that_are_results_too])
@pytest.mark.parametrize("vector_bits", [None, 128])
def test_a_row_has_the_same_results_among_few_rows_as_among_many(build, vector_bits, draws, tapes_made):
    function, parameters = build(draws)
    fast, X = cg.compile(function, parameters, vector_bits=vector_bits), draws.normal(size=(40, 141))
    expected = fast(X)
    np.testing.assert_allclose(expected[0], cg.data(function(X[0])), atol=1e-12)
    assert not tapes_made
    for count in 1, 2, 3, 4, 7, 8, 13, 16, 17:
        np.testing.assert_array_equal(fast(X[count : 2 * count]), expected[count : 2 * count])
    assert tapes_made[:3] == [1, 2, 4]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_derivatives_of_a_few_rows(count, draws, tapes_made):
    model, X = nn.MLP(30, [30, 30, 1], activation="tanh", seed=0), draws.normal(size=(count, 30))
    fast, theta = cg.compile(model, model.parameters()), cg.data(model.parameters())
    (sum(map(model, X)) / count).backward()
    expected = cg.grads(model.parameters())
    np.testing.assert_allclose(fast.value_and_grad(theta, X)[1], expected, atol=1e-13)
    np.testing.assert_allclose(fast.jacobian(theta, X).mean(axis=0), expected, atol=1e-13)


def test_a_single_call_compiles_nothing_more(draws, tapes_made, monkeypatch):
    monkeypatch.setattr(runtime, "_WORK_BEFORE_A_TAPE_FOR_FEW_ROWS", 100_000)
    model, row = nn.Layer(100, 50, seed=0), draws.normal(size=(1, 100))
    first = model.predict(row)
    assert not tapes_made
    for _ in range(10):
        np.testing.assert_array_equal(model.predict(row), first)
    assert tapes_made == [1]


def test_changed_numbers_are_always_seen(draws, tapes_made):
    layer, row = nn.Layer(40, 20, activation="linear", seed=0), np.ones((1, 40))
    fast, theta = cg.compile(layer, layer.parameters()), cg.data(layer.parameters())
    read_only = theta[:]
    read_only.flags.writeable = False
    start = fast(row)[0, 0]
    for change in 1, 2:
        layer.neurons[0].w[5].data += 1
        assert [fast(row)[0, 0], layer.predict(row)[0, 0]] == pytest.approx([start + change] * 2)
    for given in theta, read_only:
        before = fast.evaluate(given, row)[0, 0]
        theta[0] += 10
        assert fast.evaluate(given, row)[0, 0] == pytest.approx(before + 10)
    assert fast(row)[0, 0] == pytest.approx(start + 2)


def test_an_optimiser_of_the_users_may_update_theta_in_place():
    class InPlace(nn.SGD):
        def update(self, theta, *rest):
            theta *= 0.5
            return super().update(theta, *rest)

    w = cg.Value(4.0)
    InPlace([w], lr=0.1).step()
    assert w.data == 2
