import math

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn


@pytest.mark.parametrize(
    "score, target, loss, slope",
    [(0, 1, math.log(2), -0.5), (-800, 1, 800, -1), (800, 0, 800, 1), (40, 1, math.exp(-40), -math.exp(-40))],
)
def test_binary_cross_entropy(score, target, loss, slope):
    score = Value(score)
    result = nn.binary_cross_entropy(score, target)
    result.backward()
    assert (result.data, score.grad) == pytest.approx((loss, slope), rel=1e-14, abs=0)


def test_a_column_of_targets_is_paired_row_by_row(X, y):
    predictions, column = cg.array([1, 2, 3]), np.array([[1], [2], [5]])
    assert (nn.sse(predictions, column).data, nn.mse(predictions, column).data) == (4, 4 / 3)
    assert nn.fit(nn.MLP(2, [3, 1], seed=0), X, y[:, None], epochs=5) == nn.fit(
        nn.MLP(2, [3, 1], seed=0), X, y, epochs=5
    )
