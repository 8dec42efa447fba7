"""`fit(sample_weight=...)`."""

import numpy as np
import pandas as pd
import pytest

import cleargrad as cg
from cleargrad import nn


@pytest.fixture
def weights(X):
    return np.random.default_rng(1).integers(0, 4, len(X))


def network():
    return nn.MLP(2, [3, 1], activation="tanh", seed=0)


def test_whole_weights_are_repeated_rows(X, y, weights):
    weighted, repeated = network(), network()
    rows = X.repeat(weights, axis=0), y.repeat(weights)
    found = nn.fit(weighted, X, y, epochs=5, sample_weight=weights * 1e-3, validation=(X, y, weights))
    expected = nn.fit(repeated, *rows, epochs=5, validation=rows)
    np.testing.assert_allclose(found.loss + found.validation_loss, expected.loss + expected.validation_loss, rtol=1e-12)
    np.testing.assert_allclose(cg.data(weighted.parameters()), cg.data(repeated.parameters()), rtol=1e-10)


@pytest.mark.filterwarnings("ignore::cleargrad.nn.NotCompiledWarning")
@pytest.mark.parametrize("size", [1, 8])
@pytest.mark.parametrize("is_eager", [False, True])
def test_batches_are_those_of_a_loop_by_hand(X, y, weights, size, is_eager):
    model, shuffler, expected = network(), np.random.default_rng(3), []
    optimizer, kept = nn.SGD(model.parameters(), 0.02, 0.5), np.flatnonzero(weights)
    relative = weights / weights[kept].mean()
    for _ in range(4):
        order, total = kept[shuffler.permutation(len(kept))], 0.0
        for rows in np.split(order, range(size, len(order), size)):
            loss = cg.mean([relative[row] * nn.mse(model(X[row]), y[row]) for row in rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.data * len(rows) / len(kept)
        optimizer.lr /= 2
        expected.append(total)

    seen, ours, found = [], network(), []
    stepper = nn.SGD(ours.parameters(), 0.02, 0.5)

    def logging_loss(guess, truth):
        seen.append(truth)
        return nn.mse(guess, truth)

    def halve(_history):
        stepper.lr /= 2

    for _ in range(2):  # the second fit resumes
        loss = logging_loss if is_eager else nn.mse
        found += nn.fit(ours, X, y, loss, 2, size, stepper, 3, sample_weight=weights, callback=halve).loss
    np.testing.assert_allclose(found, expected, rtol=1e-10)
    np.testing.assert_allclose(cg.data(ours.parameters()), cg.data(model.parameters()), rtol=1e-9)
    assert len(seen) == 4 * len(kept) * is_eager


@pytest.mark.parametrize("trains_with, validates_with", [(True, False), (False, True), (True, True)])
def test_validation_has_weights_of_its_own(X, y, weights, trains_with, validates_with):
    model, held_out = network(), weights[::-1] if validates_with else None
    history = nn.fit(model, X, y, epochs=2, sample_weight=weights if trains_with else None, validation=(X, y, held_out))
    assert history.validation_loss[-1] == pytest.approx(np.average((model.predict(X) - y) ** 2, weights=held_out))


@pytest.mark.parametrize("size", [None, 1])
def test_a_weight_of_zero_hides_a_loss_that_is_not_finite(X, y, weights, size):
    spoilt = np.where(weights == 0, 1e200, y)
    options = {"epochs": 3, "batch_size": size, "seed": 0, "sample_weight": weights}
    histories = [nn.fit(network(), X, each, validation=(X, each, weights), **options) for each in (y, spoilt)]
    assert histories[0] == histories[1]


def test_an_error_counts_the_rows_that_were_left_out(X):
    classes, weights = np.zeros(50), np.ones(50)
    classes[[3, 40]], weights[:10] = 7, 0
    with pytest.raises((ValueError, IndexError), match="row 40"):
        nn.fit(nn.MLP(2, [2]), X, classes, nn.cross_entropy, 1, 8, sample_weight=weights)
    with pytest.raises((ValueError, IndexError), match="row 40"):
        nn.fit(nn.MLP(2, [2]), X, classes * 0, nn.cross_entropy, 1, validation=(X, classes, weights))


@pytest.mark.parametrize(
    "bad, message",
    [
        ([1, -2, 1], "sample_weight, row 1: a weight cannot be negative"),
        ([0, 0, 0], "sample_weight is zero"),
        ([1, np.nan, 1], "sample_weight.*row 1"),
        ([1, 1], "X has 3 and .*sample_weight has 2"),
        ([[1], [1], [1]], "one number for each row"),
        ([1e308] * 3, "overflows"),
        (pd.Series([1, 2, 3], index=[2, 1, 0]), "different orders"),
    ],
)
def test_bad_weights_are_refused(X, y, bad, message):
    X, y = X[:3], pd.Series(y[:3])
    with pytest.raises(ValueError, match=message):
        nn.fit(network(), X, y, sample_weight=bad)
    with pytest.raises(ValueError, match=message):
        nn.fit(network(), X, y, validation=(X, y, bad))
