from types import SimpleNamespace

import pytest

import cleargrad as cg
from cleargrad import viz

both_styles = pytest.mark.parametrize("style", ["CLOSURES", "LOCAL_GRADS"])


@both_styles
def test_their_graph_reads_as_ours_does(their_engine, style):
    def explained(Value):
        w, x, b = Value(0.5), Value(-2.0), Value(3.0)
        z = w * x + b
        L = (z.tanh() * 3 + z.relu() * z) ** 2 + (x * x).exp()
        return cg.explain(L)

    assert explained(their_engine(style)) == explained(cg.Value)


@both_styles
def test_nothing_in_it_changes_and_right_gradients_get_no_remark(their_engine, style):
    Value = their_engine(style)
    a, b = Value(2.0), Value(2.0)
    L = (a * b + (a + b)) / b - a
    L.backward()
    before = a.grad, b.grad, L.grad
    shown = [cg.explain(L), viz.draw(L).source, viz.explore(L).html, *(frame.source for frame in viz.frames(L))]
    assert before == (a.grad, b.grad, L.grad) == (0.5, -0.5, 1)
    assert not any("yours is" in text or "yours:" in text for text in shown)


@pytest.mark.parametrize(
    "style, old, new, verdict",
    [
        ("CLOSURES", "1 - t * t", "1 - t", "t = tanh(p): its local derivative by p is 0.42, and yours is 0.2384"),
        ("LOCAL_GRADS", "1 - t * t", "1 - t", "t = tanh(p): its local derivative by p is 0.42, and yours is 0.2384"),
        ("CLOSURES", "(1 - t * t) * out.grad", "1 - t * t", "t = tanh(p): its local derivative is right, but is not"),
        (
            "CLOSURES",
            "self.grad += other.data",
            "self.grad = other.data",
            "p = w × x: it overwrites the gradient",
        ),
        ("LOCAL_GRADS", "local * node.grad", "local", 't = tanh(p): cg.check_engine says "The chain rule'),
    ],
)
def test_the_first_wrong_step_is_named(their_engine, style, old, new, verdict):
    Value = their_engine(style, old, new)
    w, x, c = Value(0.25), Value(4.0), Value(3.0)
    p = w * x
    t = p.tanh()
    L = t * c + w
    L.backward()
    assert f"The first step that goes wrong is that of {verdict}" in cg.explain(L)
    theirs = f"{w.grad:.4g}"
    assert f"∂L/∂w = 6.04, and yours is {theirs}" in cg.explain(L)
    for text in viz.draw(L).source, viz.frames(L)[-1].source, viz.explore(L).html:
        assert "6.04" in text and theirs in text and "goes wrong" in text


@both_styles
def test_a_weight_that_has_been_updated_since_is_no_mistake(their_engine, style):
    Value = their_engine(style)
    w, x = Value(0.25), Value(4.0)
    L = (w * x).tanh()
    L.backward()
    w.data -= 0.1 * w.grad
    assert "yours" not in cg.explain(L)


def test_an_op_that_we_do_not_know_is_taken_on_trust(their_engine):
    Value = their_engine("LOCAL_GRADS")
    x = Value(0.0)
    L = Value(0.0, (x,), (0.5,)) * 3  # x σ(x), which at 0 has the value of relu, tanh and sin
    L.backward()
    assert cg.explain(L).endswith("∂L/∂x = 1.5")


def test_a_deep_graph_and_several_outputs(their_engine):
    Value = their_engine("CLOSURES")
    x = total = Value(1.5)
    for _ in range(5000):
        total = total + x
    assert cg.explain(total).endswith("= 5001")
    assert "2.25" in viz.draw([x * x, x + x], inputs=[x]).source


def test_an_operand_that_is_no_node_is_named(their_engine):
    with pytest.raises(TypeError, match="is 2, and not a node"):
        cg.explain(their_engine("LOCAL_GRADS")(4.0, (2,), (2,)))


def test_a_mistake_is_found_where_the_numbers_fit_several_ops(their_engine):
    Value = their_engine("LOCAL_GRADS", "(other.data, self.data)", "(self.data, other.data)")
    a, b = Value(2.0), Value(3.0)
    L = a - b
    L.backward()
    assert "∂L/∂b is −1, and yours is 3. The first step that goes wrong is that of v1 = b × (−1)" in cg.explain(L)


@both_styles
def test_a_right_engine_is_not_accused(their_engine, style):
    Value = their_engine(style)
    a, b = Value(2.0), Value(3.0)
    h = a * b
    L = h + a * a
    L.backward()
    assert "yours" not in cg.explain(h)
    a.grad = 0
    assert "goes wrong" not in cg.explain(L) and "or zeroed" in cg.explain(L)


def test_the_step_that_overwrites_is_the_later_one(their_engine):
    Value = their_engine("CLOSURES", "grad +=", "grad =")
    a, b = Value(2.0), Value(3.0)
    h = a * b
    L = h + a
    L.backward()
    assert "h = a × b: it overwrites" in cg.explain(L)


@pytest.mark.parametrize(
    "old, new, remark",
    [
        ("self.grad = 1.0", "self.grad = self.data", "not start from"),
        ("self.data * other.data", "5", "not add up"),
    ],
)
def test_a_wrong_seed_or_forward_pass_is_remarked_on(their_engine, old, new, remark):
    Value = their_engine("CLOSURES", old, new)
    L = Value(2.0) * Value(3.0)
    L.backward()
    assert remark in cg.explain(L)


def test_derivatives_that_cannot_be_known_are_not_made_up():
    a, b = (SimpleNamespace(data=number, grad=0, _prev=()) for number in (2.0, 1.0))
    with pytest.raises(TypeError, match="cannot tell the derivatives"):
        cg.explain(SimpleNamespace(data=2.0, grad=0, _prev=(a, b)))


def test_an_exponent_is_not_made_to_fit_their_mistake(their_engine):
    a = their_engine("CLOSURES", "n * self.data ** (n - 1)", "self.data ** (n - 1)")(1.0)
    L = a**2
    L.backward()
    assert "∂L/∂a = 2, and yours is 1" in cg.explain(L)


def test_an_operand_that_a_set_has_lost(their_engine):
    a = their_engine("LOCAL_GRADS", "= children, local_grads", "= set(children), local_grads")(3.0)
    L = a * a
    L.backward()
    assert "∂L/∂a = 6, and yours is 3" in cg.explain(L)
