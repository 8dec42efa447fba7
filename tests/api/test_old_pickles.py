import math
import pickle
from pathlib import Path

import pytest

from cleargrad import nn


def test_what_version_0_1_0_pickled_opens():
    saved = Path(__file__).with_name("things-0.1.0.pickle").read_bytes()
    x, graph, model, optimizer, loss, line = pickle.loads(saved)
    graph.backward()  # sin(2x) + sinh(x), at 0.5
    assert x.grad == pytest.approx(2 * math.cos(1) + math.cosh(0.5))
    assert [value.is_constant for value in graph.operands[0].operands[0].operands] == [True, False]
    # It standardises by a mean and a deviation of 1, and then takes softmax(tanh(z), tanh(−z)).
    assert model.predict([2])[0, 0] == pytest.approx(1 / (1 + math.exp(-2 * math.tanh(1))))
    assert (optimizer.lr, optimizer.parameters[0] is model.parameters()[0], loss) == (0.25, True, nn.mse)
    assert [*line.coef_, line.intercept_] == pytest.approx([2.5, 0.5])


def test_what_843808b_pickled_opens():
    model, optimizer, fast = pickle.loads(Path(__file__).with_name("things-843808b.pickle").read_bytes())
    # It standardises by a mean and a deviation of 1, and then gives 0.75 z + 0.75. Both velocities are −1.
    assert model.predict([3]) == fast([3]) == 2.25 and not fast.strict
    optimizer.step()
    assert model.predict([3]) == fast([3]) == 3 * (0.75 + 0.25 * 0.5)
