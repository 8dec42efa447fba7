import math
import pickle
import pickletools
import random
import threading
from xml.etree import ElementTree

import numpy as np
import pytest
import sympy
from sympy import Piecewise, cos, exp, log, sin, sqrt

import cleargrad as cg
from cleargrad import nn
from cleargrad.engine.paper import algebra, derivation
from cleargrad.engine.paper.notation import Text
from cleargrad.engine.paper.terms import Term

x, y, a, b, w = sympy.symbols("x y a b w", real=True)


def rules_of(worked):
    return [step.rule for step in worked.steps]


def test_a_product_is_worked_as_a_textbook_does():
    assert str(cg.derive("x^2 sin(x)")).splitlines() == [
        "d/dx [x² sin(x)]",
        "= (x²)′ sin(x) + x² (sin(x))′    product rule: (f g)′ = f′ g + f g′, with f = x², g = sin(x)",
        "= 2x sin(x) + x² (sin(x))′       power rule: (xⁿ)′ = n xⁿ⁻¹, with n = 2",
        "= 2x sin(x) + x² cos(x)          sin rule: (sin(x))′ = cos(x)",
    ]


@pytest.mark.parametrize(
    "formula, rule, reason, answer",
    [
        ("x^3 + sin x", "sum rule", "(f + g)′ = f′ + g′, with f = x³, g = sin(x)", "3x² + cos(x)"),
        ("(x+1)/(x-1)", "quotient rule", "(g′ h − g h′) / h², with g = x + 1, h = x − 1", "−2 / (x − 1)²"),
        ("(x^2+1)^3", "chain rule", "f′(g) g′, with f(u) = u³, g = x² + 1", "6x (x² + 1)²"),
        ("x^-2", "power rule", "n xⁿ⁻¹, with n = −2", "−2 / x³"),
        ("5 ln x", "constant multiple rule", "c = 5, f = ln(x)", "5 / x"),
        ("2^x", "exponential rule", "", "2^x ln(2)"),
        ("sigmoid(x)", "sigmoid rule", "", "sigmoid(x) (1 − sigmoid(x))"),
        ("tanh(x)", "tanh rule", "", "1 − tanh²(x)"),
        ("asin x", "asin rule", "", "1 / √(1 − x²)"),
        ("ln|x|", "chain rule", "g = |x|", "1 / x"),
        ("x^2 if x > 0 else -x", "piecewise rule", "", "2x if x > 0, else −1"),
        ("x ln x - x", "sum rule", "", "ln(x)"),
        ("sec x", "sec rule", "", "sec(x) tan(x)"),
        ("7", "constant rule", "", "0"),
    ],
)
def test_each_rule_is_named_and_the_end_is_simplified(formula, rule, reason, answer):
    worked = cg.derive(formula)
    assert (worked.steps[0].rule, worked.answer) == (rule, answer) and reason in worked.steps[0].why()


@pytest.mark.parametrize(
    "source, wrt, expected",
    [
        ("ax² + bx + c", "x", 2 * a * x + b),
        ("f(x) = a x^2", None, 2 * a * x),
        ("d/dy xy^2", None, 2 * x * y),
        ("(wx + b - y)^2", "w", 2 * x * (w * x + b - y)),
        ("price^2", None, 2 * sympy.Symbol("price", real=True)),
        ("lr*x^2", "x", 2 * sympy.Symbol("lr", real=True) * x),
        ("xsinx", None, sin(x) + x * cos(x)),
        ("sin(2 pi x)/3", None, 2 * sympy.pi * cos(2 * sympy.pi * x) / 3),
        (r"$\frac{\sqrt{x}}{2}$", None, 1 / (4 * sqrt(x))),
        ("relu(x)", None, Piecewise((1, x > 0), (0, True))),
        ("softplus(x)", None, 1 / (1 + exp(-x))),
        (lambda x, y: x**y, "y", x**y * log(x)),
        (lambda x: np.exp(-2 * math.pi * x) / 3, None, -2 * sympy.pi * exp(-2 * sympy.pi * x) / 3),
        (
            lambda x: cg.where(x.sigmoid() > 0.5, x**3, 0),
            None,
            Piecewise((3 * x**2, 1 / (1 + exp(-x)) > sympy.S.Half), (0, True)),
        ),
        (cg.grad(lambda x: x**3), None, 6 * x),
        (np.sin, None, cos(x)),
        (3 * x**2 + 1 / x, None, 6 * x - x**-2),
    ],
)
def test_the_result_is_in_sympy_with_real_symbols(source, wrt, expected):
    assert sympy.simplify(cg.derive(source, wrt).result - expected) == 0


def test_a_partial_derivative_says_what_is_held():
    assert str(cg.derive("x^2 y", "x")).splitlines()[0].split("    ")[0] == "∂/∂x [x² y]"
    assert "with y held constant" in str(cg.derive("x^2 y", "x"))


def test_a_users_op_has_its_own_rule_and_may_be_named_in_an_answer():
    cube = cg.op(lambda x: x**3, lambda x: 3 * x**2, name="cube")
    worked = cg.derive(lambda x: x * cube(x))
    assert "cube rule" in rules_of(worked) and worked.result == 4 * x**3
    assert worked.check("4x^3") and worked.check("cube(x) + 3x^3") and not worked.check("cube(x)")

    asinh = cg.op(math.asinh, lambda x: 1 / cg.sqrt(1 + x * x), name="asinh")  # its value has no formula
    worked = cg.derive(lambda x: asinh(x) ** 2)
    assert float(worked.result.subs(x, 2).evalf()) == pytest.approx(2 * math.asinh(2) / math.sqrt(5))
    assert worked.check("2 ln(x + sqrt(x^2 + 1)) / sqrt(1 + x^2)")


def test_the_derivative_comes_from_the_ops_rule_even_if_that_is_wrong():
    assert cg.derive(cg.op(lambda x: x**3, lambda x: 5 * x, name="odd")).result == 5 * x


def random_formula(draw, depth):
    """Its text, and the same as a function."""
    if not depth or draw.random() < 0.1:
        leaf = draw.choice(["x", "x", "x", "y", "2", "3", "0.5"])
        return leaf, leaf
    (a, code_a), (b, code_b) = random_formula(draw, depth - 1), random_formula(draw, depth - 1)
    kind = draw.choice("++-**//^ffffm")
    if kind == "f":
        name = draw.choice(
            [
                "sin",
                "cos",
                "tan",
                "exp",
                "log",
                "sqrt",
                "tanh",
                "sigmoid",
                "relu",
                "atan",
                "softplus",
                "erf",
                "gelu",
                "elu",
                "cosh",
            ]
        )
        return f"{name}({a})", f"cg.{name}({code_a})"
    if kind == "m":
        return draw.choice([(f"max({a}, {b})", f"cg.max({code_a}, {code_b})"), (f"abs({a})", f"abs({code_a})")])
    if kind == "^":
        power = draw.choice(["2", "3", "-1", "0.5", "x"])
        return f"({a})^({power})", f"({code_a} + 0 * x)**({power})"
    return f"({a}) {kind} ({b})", f"({code_a} {kind} ({code_b} + 0 * x))"


@pytest.mark.parametrize("seed", range(40))
def test_on_random_formulas_each_line_equals_the_last_and_the_end_is_the_engines(seed):
    draw = random.Random(seed)
    while True:
        text, code = random_formula(draw, 3)
        gradient = cg.grad(eval(f"lambda x, y: {code} + 0 * x"), strict=False)
        points = [(draw.uniform(-3, 3), draw.uniform(0.2, 2)) for _ in range(12)]
        points = [
            (point, gradient(*point))
            for point in points
            if math.isfinite(eval(f"lambda x, y: {code} + 0 * x")(*cg.array(point)).data)
        ]
        points = [(point, expected) for point, expected in points if abs(expected) < 1e6]
        if "x" in text.replace("exp", "").replace("max", "") and len(points) >= 3 and any(value for _, value in points):
            break
    worked = cg.derive(text, "x")
    for step in worked.steps:
        # Each derivative that is left is a finite difference, so that this relies on no rule.
        pending = step.expression.atoms(sympy.Derivative)
        measured = {part: (part.expr.subs(x, x + sympy.Rational(1, 10**20)) - part.expr) * 10**20 for part in pending}
        for (at, held), expected in points[:2]:
            number = step.expression.xreplace(measured).xreplace({x: sympy.Float(at, 60), y: sympy.Float(held, 60)})
            assert complex(number.evalf(60)) == pytest.approx(expected, rel=1e-7, abs=1e-9), (text, step)
    assert worked.check(worked.answer), text
    assert cg.derive(Text().write(worked.function), "x").check(worked.result), text  # what it prints, it reads back


def test_every_op_has_a_derivative_on_paper(expression, points, ours):
    point = [float(number) for number in points[0]]
    expected = cg.grad(lambda v: expression(ours, *v))(point)[0]
    try:
        worked = cg.derive(lambda a, b, c: expression(ours, a, b, c), "a")
    except (TypeError, ValueError) as error:
        assert "too long" in str(error) or ".data" in str(error)
    else:
        assert worked.steps[-1].term.at(dict(zip("abc", point))) == pytest.approx(expected, rel=1e-8, abs=1e-12)


def test_ties_and_kinks_follow_the_engine():
    for function in lambda x: cg.max(x, 0), lambda x: abs(x), lambda x: cg.relu(x), lambda x: cg.clip(x, 0, 1):
        assert float(cg.derive(function).result.subs(x, 0)) == cg.grad(function)(0.0)


def logistic_map(x):
    for _ in range(10**9):
        x = 3 * x * (1 - x)
    return x


@pytest.mark.parametrize(
    "source, wrt, error, message",
    [
        ("x y", None, ValueError, "several variables, x, y"),
        ("x^2", "t", ValueError, "t is not a variable"),
        ("x^2", 1, TypeError, "name of a variable"),
        ("x^2 + y^2 = 1", "x", ValueError, "an equation"),
        ("zeta(x)", None, ValueError, "unknown function 'zeta'"),
        ("lg x", "x", ValueError, "ambiguous"),
        ("d/dt x t^2", "x", ValueError, "by t"),
        ("f(x, y)", "x", ValueError, "one argument"),
        ("2*xy", "x", ValueError, "ambiguous"),
        ("sin x y", "x", ValueError, "ambiguous"),
        ("9^9^9^9 x", None, ValueError, "too large"),
        ("x / 0^0 + 1/0", None, ValueError, "divides by zero"),
        ("x ln(-1)", None, ValueError, "not a real number"),
        ("__import__('os').system('true')", "x", ValueError, "unknown function"),
        ("+".join(["sin(x)"] * 200), None, ValueError, "too long to work on paper"),
        ("".join(f"sin({n}x)" for n in range(2, 60)), None, ValueError, "too long to work on paper"),
        (logistic_map, None, ValueError, "too long to work on paper"),
        (lambda x: x if x > 0 else 0, None, TypeError, "cg.where"),
        (lambda x: math.exp(x.data), None, TypeError, "cg.exp"),
        (lambda x: x * x.data, None, TypeError, "cuts the gradient"),
        (lambda x: [x, x], None, ValueError, "one output"),
        (lambda x: None, None, TypeError, "`return` missing"),
        (cg.op(math.sin, math.cos, name="mine"), None, TypeError, "slope of mine cannot be written"),
        (cg.Value(1.0), None, TypeError, "cg.explain"),
    ],
    ids=lambda case: str(case)[:20] if isinstance(case, str) else "",
)
def test_a_refusal_says_why(source, wrt, error, message):
    with pytest.raises(error, match=message):
        cg.derive(source, wrt)
    assert (cg.Value(2.0) * 3).data == 6  # nothing is left tracing


@pytest.mark.parametrize(
    "formula",
    [
        "(2x)^999999999",
        "(x + 1)^9999 (x - 1)^9999",
        "e^(x + 10^12 ln 2)",
        "lgamma(10^9) x",
        "((x^3+x+sin x)^12+cos x)^12",
    ],
)
def test_huge_numbers_end_in_an_answer_or_a_refusal(formula):
    try:
        assert cg.derive(formula).steps
    except ValueError as error:
        assert "too large" in str(error)


def test_sympy_is_stopped_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(derivation, "_SECONDS", -1)
    with pytest.raises(ValueError, match="too long to work on paper"):
        cg.derive("x^2 sin(x^7)")
    with pytest.raises(algebra.OutOfTime), algebra.time_limit(0.05):
        sympy.integrate(sin(x) ** 9 * exp(x) * x**9, x)


def test_it_works_in_a_thread_and_leaves_a_models_numbers_alone():
    model, results = nn.Neuron(1, activation="tanh", seed=0), []
    thread = threading.Thread(target=lambda: results.append(cg.derive(model)))
    thread.start(), thread.join()
    weight = model.w[0].data
    assert float(results[0].result.subs(x, 1)) == pytest.approx(weight / math.cosh(weight) ** 2)
    assert results[0].check(results[0].answer) and model.w[0].grad == 0


def test_it_is_typeset_and_names_stay_text():
    worked = cg.derive("sin(theta) / sqrt(w_1)", "theta")
    assert r"\frac{\text{cos}{\left(\theta \right)}}{\sqrt{w_{1}}}" in worked._repr_latex_()
    odd = cg.derive(cg.op(lambda x: x, lambda x: 1, name=r"}\input{a}$<b>"))
    assert r"\input" not in odd.latex and "$" not in odd.latex.replace(r"\$", "")
    for formula, _ in odd.in_mathml():
        assert ElementTree.fromstring(formula).find(".//b") is None


@pytest.mark.parametrize("source", ["arctan(x^2) sec x", "f(x) g(x)", lambda x, y: cg.sin(math.pi * x), sin(x**2)])
def test_a_derivation_can_be_pickled(source):
    worked = cg.derive(source, "x")
    opened = pickle.loads(pickle.dumps(worked))
    assert (str(opened), opened.variables) == (str(worked), worked.variables) and opened.check(worked.answer)


def test_the_pickle_of_a_typed_formula_names_one_function():
    opcodes = pickletools.genops(pickle.dumps(cg.derive("sin(x^2)"), protocol=2))
    assert [name.split()[1] for opcode, name, _ in opcodes if opcode.name == "GLOBAL"] == ["unpickle"]


def test_the_state_in_an_older_pickle_loads():
    term, worked, line = (kind.__new__(kind) for kind in (Term, derivation.Derivation, derivation.Line))
    term.__setstate__((None, {"head": "x", "operands": (), "size": 1, "variables": frozenset("x"), "_hash": 0}))
    vars(line).update(rule="variable rule", term=term, reason=(), variable="x")
    worked.__setstate__({"function": term * term, "variables": ["x"], "wrt": "x", "steps": [line], "_answer": term})
    assert term in {Term("x")} and repr(line) == "= x    variable rule"
    assert worked.answer == "2x" and worked.check("x + x")
