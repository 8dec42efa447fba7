"""micrograd's and microgpt's ways to write an op, on our Value."""

import copy
import math
import pickle
import random
from types import SimpleNamespace

import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn, viz


def with_closure(x):
    t = math.tanh(x.data)
    out = Value(t, (x,), "tanh")

    def _backward():
        x.grad += (1 - t * t) * out.grad

    out._backward = _backward
    return out


def with_local_grads(x):
    t = math.tanh(x.data)
    return Value(t, (x,), (1 - t * t,))


def with_attributes(x):
    out = Value(math.tanh(x.data))
    out._backward = lambda: setattr(x, "grad", x.grad + (1 - out.data**2) * out.grad)
    out._op, out._prev = "tanh", {x}
    return out


def with_keywords(x):
    return Value(data=math.tanh(x.data), children=[x], local_grads=[1 / math.cosh(x.data) ** 2])


class AsASubclass(Value):
    def __init__(self, x):
        super().__init__(math.tanh(x.data), _children=(x,), _op="tanh", label="t")

    def _backward(self):
        self._prev[0].grad += (1 - self.data**2) * self.grad


every_style = pytest.mark.parametrize(
    "tanh", [with_closure, with_local_grads, with_attributes, with_keywords, AsASubclass]
)
SECH_SQUARED = 1 / math.cosh(0.5) ** 2


@every_style
def test_gradients(tanh):
    x = Value(0.25)
    (3 * tanh(2 * x) + x).backward()
    assert x.grad == pytest.approx(6 * SECH_SQUARED + 1)
    assert cg.grad(lambda x: 3 * tanh(2 * x))(0.25) == pytest.approx(6 * SECH_SQUARED)
    assert cg.grad(lambda y: tanh(x * y))(2.0).data == pytest.approx(0.25 * SECH_SQUARED)
    assert cg.gradcheck(tanh, 0.3)


@every_style
def test_it_is_drawn_explained_and_stepped_through(tanh):
    x = Value(0.5, label="x")
    L = 3 * tanh(x)
    assert "∂L/∂x = 2.359" in cg.explain(L) and "0.4621" in viz.draw(L).source and "2.359" in viz.explore(L).html
    assert x.grad == 0 and len(viz.frames(L)) > 3
    assert len(list(L.backward_steps())) == 2 and x.grad == pytest.approx(3 * SECH_SQUARED)


@every_style
def test_a_second_derivative_is_refused(tanh):
    for second in cg.grad(cg.grad(tanh)), cg.hessian(lambda x: x * tanh(x)):
        with pytest.raises(TypeError, match="cannot be differentiated twice"):
            second(0.5)


@pytest.mark.parametrize("tanh", [with_local_grads, with_keywords])
def test_local_derivatives_compile(tanh, check_everywhere):
    w = Value(0.5)
    check_everywhere(lambda x: tanh(w * x), [w], np.array([1.0, -2.0]))
    with pytest.raises(TypeError, match="written by hand"):
        cg.compile(lambda x: tanh(w * x), [w]).hessian([0.5], [1.0])


@pytest.mark.parametrize("tanh", [with_closure, with_attributes, AsASubclass])
def test_it_is_not_compiled_but_it_trains(tanh):
    w = Value(0.5)
    with pytest.raises(TypeError):
        cg.compile(lambda x: tanh(w * x), [w])([1.0])
    beforehand = tanh(w)
    with pytest.raises(TypeError, match="written by hand"):
        cg.compile(lambda x: beforehand * x, [w]).value_and_grad([0.7], [1.0])

    X, y = np.linspace(-1, 1, 8)[:, None], np.linspace(0, 1, 8)
    ours, theirs = (nn.MLP(1, [2, 1], activation=activation, seed=0) for activation in ("tanh", tanh))
    with pytest.warns(nn.NotCompiledWarning):
        losses = nn.fit(theirs, X, y, epochs=5).loss
    assert losses == pytest.approx(nn.fit(ours, X, y, epochs=5).loss)


def test_local_grads_in_plain_arithmetic_compile():
    def cube(x):
        return Value(x.data**3, (x,), (3 * x.data**2,))

    w = Value(2.0)
    fast = cg.compile(lambda x: cube(w * x), [w])
    value, gradient = fast.value_and_grad([3.0], [1.0, 2.0])
    assert (value, gradient[0]) == pytest.approx((27 * 4.5, 27 * 4.5))
    with pytest.raises(TypeError):
        fast.hessian([3.0], [1.0, 2.0])
    with pytest.raises(TypeError):
        cg.derive(cube)


def test_one_value_as_both_operands():
    def times(a, b):
        out = Value(a.data * b.data, (a, b), "*")

        def _backward():
            a.grad += b.data * out.grad
            b.grad += a.data * out.grad

        out._backward = _backward
        return out

    x = Value(3.0)
    L = times(x, x) + Value(9.0, (x, x), (3.0, 3.0))
    L.backward()
    assert x.grad == 12 and "∂L/∂x = 12" in cg.explain(L)


def test_a_closure_that_ignores_its_gradient_does_so_here_too_and_is_caught():
    def careless(x):
        out = Value(x.data**2, (x,), "square")
        out._backward = lambda: setattr(x, "grad", x.grad + 2 * x.data)
        return out

    x = Value(3.0)
    (5 * careless(x)).backward()
    assert x.grad == 6 and not cg.gradcheck(careless, 3.0)
    with pytest.raises(ValueError, match=r"\* out.grad` missing"):
        cg.grad(careless)(3.0)


def test_a_hook_can_call_the_step_that_it_replaces():
    x, seen = Value(3.0), []
    square = x * x
    step = square._backward
    square._backward = lambda: (seen.append(square.grad), step())
    (5 * square).backward()
    assert (x.grad, seen) == (30, [5])


@pytest.mark.parametrize("tanh", [with_closure, with_local_grads])
def test_a_copy_has_gradients_of_its_own(tanh):
    x = Value(0.5)
    other_x, other_result = copy.deepcopy((x, tanh(x)))
    other_result.backward()
    assert (x.grad, other_x.grad) == (0, pytest.approx(SECH_SQUARED))


def test_attributes_of_ones_own_are_kept_by_a_pickle():
    p = Value(1.0)
    p.m = 0.5
    assert pickle.loads(pickle.dumps(p)).m == 0.5


@pytest.mark.parametrize(
    "arguments, cause",
    [(("w",), "use label="), (((Value(1),), 0.5), "in a tuple"), (((Value(1),), (1, 2)), "1 operands, but 2")],
)
def test_a_slip_is_named(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        Value(1.0, *arguments)


def train_an_mlp(Value):
    """In the manner of micrograd's lecture, with its own backward pass over `_prev` and `_backward`."""
    draws = random.Random(0)
    layers = [[[Value(draws.uniform(-1, 1)) for _ in range(n + 1)] for _ in range(m)] for n, m in ((2, 3), (3, 1))]
    parameters, losses = [p for layer in layers for neuron in layer for p in neuron], []
    for _ in range(10):
        loss = 0
        for x, y in ([0, 1], 1), ([1, 1], -1), ([1, 0], 1):
            for layer in layers:
                x = [sum((w * entry for w, entry in zip(neuron, x)), neuron[-1]).tanh() for neuron in layer]
            loss = loss + (y - x[0]) ** 2 / 3
        order = {}

        def visit(node, order=order):
            if node not in order:
                for child in node._prev:
                    visit(child, order)
                order[node] = None

        visit(loss)
        for p in parameters:
            p.grad = 0
        loss.grad = 1
        for node in reversed(order):
            node._backward()
        for p in parameters:
            p.data += -0.1 * p.grad
        losses.append(loss.data)
    return losses


def train_attention(Value):
    """In the manner of microgpt: one head over three tokens, an op of its own, and Adam's moments as attributes."""

    class Parameter(Value):
        pass

    def safe_log(p):
        return Value(math.log(max(p.data, 1e-10)), (p,), (1 / max(p.data, 1e-10),))

    def softmax(logits):
        top = max(logit.data for logit in logits)
        exponentials = [(logit - top).exp() for logit in logits]
        return [exponential / sum(exponentials) for exponential in exponentials]

    def linear(x, matrix):
        return [sum(w * entry for w, entry in zip(row, x)) for row in matrix]

    draws = random.Random(0)
    weights = {name: [[Parameter(draws.gauss(0, 0.5)) for _ in range(3)] for _ in range(3)] for name in "eqkvo"}
    parameters, losses = [p for matrix in weights.values() for row in matrix for p in row], []
    for p in parameters:
        p.m = p.v = 0
    for _ in range(5):
        keys, values, loss = [], [], 0
        for token, target in (0, 2), (2, 1), (1, 0):
            x = weights["e"][token]
            x = [entry * (sum(each * each for each in x) / 3 + 1e-5) ** -0.5 for entry in x]
            keys.append(linear(x, weights["k"]))
            values.append(linear(x, weights["v"]))
            attention = softmax(linear(linear(x, weights["q"]), keys))
            x = [entry + mixed.relu() for entry, mixed in zip(x, linear(attention, zip(*values)))]
            loss = loss - safe_log(softmax(linear(x, weights["o"]))[target])
        loss.backward()
        for p in parameters:
            p.m, p.v = 0.9 * p.m + 0.1 * p.grad, 0.99 * p.v + 0.01 * p.grad**2
            p.data -= 0.05 * p.m / (p.v**0.5 + 1e-8)
            p.grad = 0
        losses.append(loss.data)
    return losses


@pytest.mark.parametrize("program, style", [(train_an_mlp, "CLOSURES"), (train_attention, "LOCAL_GRADS")])
def test_only_the_import_changes(program, style, their_engine):
    losses = program(Value)
    assert losses == pytest.approx(program(their_engine(style)), rel=1e-9) and losses[-1] < losses[0]


def test_a_closure_may_reach_its_operands_through_a_list():
    def triple_the_first(values):
        out = Value(3 * values[0].data)
        out._backward = lambda: setattr(values[0], "grad", values[0].grad + 3 * out.grad)
        return out

    weights = [Value(1.0), Value(2.0)]
    cg.explain(2 * triple_the_first(weights))
    assert weights[0].grad == 0 and cg.grad(lambda x: 2 * triple_the_first(x))([1.0, 2.0]).tolist() == [6, 0]


def test_a_hook_on_a_leaf_is_refused_since_it_would_never_run():
    x = Value(2.0)
    x._backward = lambda: None
    with pytest.raises(TypeError, match="would never run"):
        x._backward = lambda: setattr(x, "grad", min(x.grad, 1.0))


def test_a_closure_may_reach_its_operands_through_an_object():
    def triple_the_weight(model):
        out = Value(3 * model.weights["w"][0].data)

        def _backward():
            model.weights["w"][0].grad += 3 * out.grad

        out._backward = _backward
        return out

    w = Value(1.0)
    cg.explain(2 * triple_the_weight(SimpleNamespace(weights={"w": [w]})))
    assert w.grad == 0 and cg.grad(lambda x: 2 * triple_the_weight(SimpleNamespace(weights={"w": [x]})))(1.0) == 6
