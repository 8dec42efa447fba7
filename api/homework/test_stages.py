"""The stages of the assignment. `pytest -x` stops at the first test that fails."""

import math
import random

import pytest

from engine import Value
from nn import MLP, Layer, Neuron, train


def check(expression, result, hint, **leaves):
    """Compute `expression` on Values. Each leaf is given as (its number, its right gradient)."""
    __tracebackhide__ = True
    values = {name: Value(number) for name, (number, _) in leaves.items()}
    where = f"For {expression}, with " + ", ".join(f"{name} = {value.data}" for name, value in values.items())
    out = eval(expression, dict(values))
    if not isinstance(out, Value):
        pytest.fail(f"{where}, the result should be a Value, but it is {out!r}.")
    if out.data != pytest.approx(result):
        pytest.fail(f"{where}, the result's .data should be {result:g}, but it is {out.data}.")
    for name, (number, _) in leaves.items():
        if values[name].data != number:
            pytest.fail(f"{where}, {name}.data has changed. An op makes a new Value, and leaves its operands alone.")
    if hint:
        out.backward()
        for name, (_, gradient) in leaves.items():
            if values[name].grad != pytest.approx(gradient):
                pytest.fail(f"{where}, {name}.grad should be {gradient:g}, but it is {values[name].grad}. {hint}")


def test_stage_01_adding():
    check("a + b", 5, None, a=(2.0, None), b=(3.0, None))
    check("a + b + a", -0.5, None, a=(-1.5, None), b=(2.5, None))


def test_stage_02_multiplying():
    check("a * b", 6, None, a=(2.0, None), b=(3.0, None))
    check("a * b + a", -5.25, None, a=(-1.5, None), b=(2.5, None))


def test_stage_03_the_gradients_of_one_op():
    hint = "If that operand grows by a little, by how many times as much does the result grow?"
    check("a + b", 5, hint, a=(2.0, 1), b=(3.0, 1))
    check("a * b", -6, hint, a=(2.0, -3), b=(-3.0, 2))


def test_stage_04_the_chain_rule():
    hint = "The gradient has to get through every op on the way. What does each op do to it?"
    check("(a + b) * c", 20, hint, a=(2.0, 4), b=(3.0, 4), c=(4.0, 5))
    check("(a * b + c) * d", 50, hint, a=(2.0, 15), b=(3.0, 10), c=(4.0, 5), d=(5.0, 10))


def test_stage_05_a_leaf_that_is_used_twice():
    hint = "That Value reaches the result along two paths."
    check("a + a", 6, hint, a=(3.0, 2))
    check("a * a", 9, hint, a=(3.0, 6))
    check("a * b + a", 8, hint, a=(2.0, 4), b=(3.0, 2))


def test_stage_05_a_result_that_is_used_twice():
    hint = "h has to pass its gradient on once, and only when that is complete. Look up 'topological order'."
    check("(h := a + b) * h", 25, hint, a=(2.0, 10), b=(3.0, 10))
    check("(h := a * b) + h * c * c", 102, hint, a=(2.0, 51), b=(3.0, 34), c=(4.0, 48))
    check("(h := a * b) * c * c + h", 102, hint, a=(2.0, 51), b=(3.0, 34), c=(4.0, 48))


def test_stage_06_plain_numbers():
    hint = "Make a Value of the plain number, and the op that you have does the rest."
    for expression, result, gradient in ("a + 2", 5, 1), ("a * 2", 6, 2), ("2 + a", 5, 1), ("2 * a", 6, 2):
        try:
            check(expression, result, hint, a=(3.0, gradient))
        except AttributeError as error:
            pytest.fail(f"For {expression}: {error}. {hint}")


def test_stage_07_powers():
    hint = "Look up the power rule."
    check("a ** 3", 8, hint, a=(2.0, 12))
    check("a ** -1 * 3", 0.75, hint, a=(4.0, -3 / 16))
    check("a ** 0.5 + a", 12, hint, a=(9.0, 7 / 6))


def test_stage_07_subtracting_and_dividing():
    hint = "If you make this op out of others, its gradient comes for free."
    check("-a", -3, hint, a=(3.0, -1))
    check("a - b", -1, hint, a=(2.0, 1), b=(3.0, -1))
    check("a - 2", 3, hint, a=(5.0, 1))
    check("2 - a", -3, hint, a=(5.0, -1))
    check("a / b", 0.75, hint, a=(3.0, 1 / 4), b=(4.0, -3 / 16))
    check("a / 2", 2.5, hint, a=(5.0, 1 / 2))
    check("2 / a", 0.4, hint, a=(5.0, -2 / 25))


def test_stage_08_functions():
    hint = "Differentiate the function on paper. Does your formula take the operand's number, or the result's?"
    check("a.exp() * 3", 3 * math.exp(2), hint, a=(2.0, 3 * math.exp(2)))
    check("a.log() * 3", 3 * math.log(4), hint, a=(4.0, 3 / 4))
    check("a.tanh() * 3", 3 * math.tanh(0.5), hint, a=(0.5, 3 / math.cosh(0.5) ** 2))
    check("a.relu() * 3 + b.relu()", 6, hint, a=(2.0, 3), b=(-2.0, 0))


def test_stage_09_a_neuron():
    neuron = Neuron(2)
    neuron.w[0].data, neuron.w[1].data, neuron.b.data = 0.5, -1.0, 0.25
    out = neuron([2.0, 3.0])
    assert out.data == pytest.approx(math.tanh(0.5 * 2 - 1 * 3 + 0.25))
    out.backward()
    assert neuron.w[1].grad == pytest.approx(3 / math.cosh(-1.75) ** 2), "Compute with the Values, not their .data."
    assert set(map(id, neuron.parameters())) == set(map(id, [*neuron.w, neuron.b]))


def test_stage_09_layers():
    layer, model = Layer(2, 3), MLP(2, [3, 1])
    assert [out.data for out in layer([1.0, 2.0])] == [neuron([1.0, 2.0]).data for neuron in layer.neurons]
    assert [out.data for out in model([1.0, 2.0])] == [model.layers[1](model.layers[0]([1.0, 2.0]))[0].data]
    assert (len(layer.parameters()), len(model.parameters())) == (9, 13)


def test_stage_10_two_steps_of_descent():
    model = MLP(1, [1])
    neuron, w, b = model.layers[0].neurons[0], 0.5, 0.0
    neuron.w[0].data, neuron.b.data = w, b
    train(model, [[2.0], [2.0]], [-1.0, -1.0], steps=2, learning_rate=0.05)
    for _ in range(2):
        by_bias = 2 * 2 * (math.tanh(2 * w + b) + 1) / math.cosh(2 * w + b) ** 2
        w, b = w - 0.05 * 2 * by_bias, b - 0.05 * by_bias
    hint = "Is the loss a sum over the rows? And are the gradients of the first step still there in the second?"
    assert (neuron.w[0].data, neuron.b.data) == pytest.approx((w, b)), hint


def test_stage_10_learning_xor():
    random.seed(0)
    model, rows, targets = MLP(2, [4, 1]), [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]], [-1.0, 1.0, 1.0, -1.0]
    train(model, rows, targets, steps=500, learning_rate=0.05)
    assert [model(row)[0].data for row in rows] == pytest.approx(targets, abs=0.2)
