import re
from xml.etree import ElementTree

import mpmath
import numpy as np
import pytest

import cleargrad as cg
from cleargrad import Value, nn
from cleargrad.engine.ops.registry import OPS


def test_steps_are_the_backward_pass_one_rule_at_a_time():
    w, x = Value(3), Value(2)
    p = w * x
    L = (p - 3) ** 2
    steps = L.backward_steps()
    assert (next(steps).rule, next(steps).rule, p.grad, w.grad) == ("power rule", "difference rule", 6, 0)
    last = next(steps)
    assert (last.rule, w.grad, list(steps)) == ("product rule", 12, []) and last.node is p
    assert "∂L/∂w += ∂L/∂p × x = 6 × 2 = 12" in str(last)


def test_gradients_are_shown_adding_up():
    a = Value(3)
    assert "= 1 × 3 = 3, which adds up to 3 + 3 = 6" in cg.explain(a * a)


def test_explain_changes_no_gradient_even_when_it_fails():
    x = Value(0)
    y = x * x
    x.grad, y.grad = 5.0, 7.0
    assert "∂y/∂x = 0" in cg.explain(y)
    with pytest.raises(FloatingPointError):
        cg.explain(y.sqrt())
    assert (x.grad, y.grad) == (5, 7)


def test_names_come_from_labels_then_variables_then_containers():
    def show(v):
        return cg.explain(v)

    labelled, plain, w, held = Value(1, label="ŷ"), Value(2), [Value(3)], {"k": cg.array([4])}
    loss = cg.sum([labelled, plain, w[0], held["k"][0]])
    assert "loss = ŷ + plain + w[0] + held['k'][0] = 1 + 2 + 3 + 4 = 10" in show(loss)
    assert plain.label == ""


def test_every_op_can_be_explained(expression, points, ours):
    values = cg.array(points[0], label="x")
    result = expression(ours, *values)
    explanation = cg.explain(result, precision=17)
    result.backward()
    stated = re.findall(r"∂\S+/∂x\[(\d)\] = (\S+)", explanation.partition("Gradients")[2])
    assert stated and all(float(number.replace("−", "-")) == values[int(index)].grad for index, number in stated)


WITH_FORMULAS = [op for op in OPS.values() if op.derivative_formulas]
IN_WORDS = [OPS["MAX"], OPS["MIN"], OPS["WHERE"], OPS["PICK"]]


@pytest.mark.parametrize("op", [op for op in WITH_FORMULAS if op not in IN_WORDS], ids=str)
def test_the_formulas_for_people_say_what_the_rules_compute(op, exact):
    first = {"elu": -0.3, "leaky_relu": -0.3, "acosh": 1.3}.get(op.name, 0.3)
    numbers = [first, 2 if op.name in ("ψ", "round") else 1.7][: len(op.derivative_formulas)]
    names = {**vars(exact), "sign": np.sign, "Φ": mpmath.ncdf, "φ": mpmath.npdf, "π": mpmath.pi, "σ": exact.sigmoid}
    names["ψ"] = lambda x, order: mpmath.psi(int(order), x)
    for formula, slope in zip(op.derivative_formulas, op.rule(*numbers)):
        python = formula.replace(", else", " else").format(*numbers, this=numbers[0], out=op.forward(*numbers))
        for written, meant in zip("×−²^[]", ["*", "-", "**2", "**", "(", ")"]):
            python = python.replace(written, meant)
        assert float(eval(python, names)) == pytest.approx(float(slope))


def test_it_is_typeset_for_notebooks_with_labels_as_text():
    page = cg.explain(Value(2, label="<b>&") * 3)._repr_html_()
    tree = ElementTree.fromstring(page)
    assert "∂<b>&" in [fraction[1].text for fraction in tree.iter("mfrac")] and "http" not in page


def test_a_leaf_that_has_changed_shows_the_number_that_was_used():
    w = Value(3)
    L = w * 2
    w.data = 1
    assert "w = 3 (since changed to 1)" in cg.explain(L)


def test_a_label_that_is_a_formula_is_kept_together():
    a, b, c = Value(1), Value(2), Value(7)
    s = a + b
    s.label = "a+b"
    L = (c - s) * s**2
    assert all(text in cg.explain(L) for text in ["c − (a+b)", "(a+b)²", "∂L/∂(a+b) +=", "2 × (a+b)"])


def test_the_losses_and_softmax_read_as_a_course_writes_them():
    z = cg.array([0, 3, -2, 1])
    p = np.exp(cg.data(z)) / np.exp(cg.data(z)).sum()
    assert f"(p[3] − y[3]) = 1 × ({p[3]:.4g} − 1)" in cg.explain(nn.cross_entropy(z, 3))
    assert "(p[1] × (1 − p[1]))" in cg.explain(cg.softmax(z)[1]) and " max(" not in cg.explain(cg.softmax(z)[1])
    z = Value(0)
    assert "(σ(z) − y) = 1 × (0.5 − 1) = −0.5" in cg.explain(nn.binary_cross_entropy(z, 1))


def test_with_its_tags_stripped_a_typeset_step_still_reads():
    x = Value(2)
    L = x * 3
    text = "".join(ElementTree.fromstring(cg.explain(L)._repr_html_()).itertext())
    assert "∂L/∂x += ∂L/∂L × 3 = 1 × 3 = 3" in " ".join(text.split())
