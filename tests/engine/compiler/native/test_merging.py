"""Merged steps give the same bits as the steps that they replace."""

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.compiler import cache
from cleargrad.engine.compiler.native import merging, runtime, tape

model = nn.MLP(3, [7, 5, 3], activation=["relu", "tanh", "linear"], seed=0)
w = model.parameters()


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: (w[0] * np.exp(-w[1] * y) * np.cos(w[2] * x[0] + w[4]) - y) ** 2,
        lambda x, y: np.sin(1e9 * x[0] * w[0]) + abs(y) ** w[1] + cg.where(y > 0, x @ x, w[2]) + (y > 1) * w[5],
        lambda x, y: nn.cross_entropy(model(x), y) + cg.sum(x * w[0]) + cg.max(x),
        lambda x, y: w[0] * w[1],
    ],
)
@pytest.mark.parametrize("vector_bits", [None, 128])
def test_merging_changes_no_bit_of_any_result(function, vector_bits, draws, monkeypatch):
    arguments, merged = (cg.data(w), draws.normal(size=(37, 3)), draws.integers(1, 3, size=37)), []
    monkeypatch.setattr(tape, "merged", lambda steps, **how: merged.append(steps) or merging.merged(steps, **how))

    def results():
        cache.recent.clear()
        fast = cg.compile(function, w, vector_bits=vector_bits)
        parts = *fast.value_and_grad(*arguments), fast.evaluate(*arguments), fast.jacobian(*arguments)
        return np.concatenate(parts, axis=None).tobytes()

    before = results()
    assert not merged
    monkeypatch.setattr(runtime, "_WORK_BEFORE_MERGING", 0)
    assert results() == before and merged
