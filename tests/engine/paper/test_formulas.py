import math
import random

import pytest
import sympy

import cleargrad as cg
from cleargrad.engine.paper.formula import read_formula, read_number
from cleargrad.engine.paper.refusals import FormulaError


@pytest.mark.parametrize(
    "formula, answer",
    [
        ("Sinx", "cos(x)"),
        ("2*Sinx", "2 cos(x)"),
        ("cost + sint", "cos(t) − sin(t)"),
        ("tg x", "sec²(x)"),
        ("arsinh(x)", "1 / √(x² + 1)"),
        (r"x \div 2", "1 / 2"),
        (r"\frac{d}{dx} x^3", "3x²"),
        (r"\frac12x^2", "x"),
        (r"\sqrt2x", "√2"),
        (r"\sin 2\pi x", "2π cos(2π x)"),
        ("2½x", "2.5"),
        ("x^2/2", "x"),
        ("x**3/2", "3x² / 2"),
        ("1000e^(0.07t)", "70e^(0.07t)"),
        ("4.9t^2", "9.8t"),
        ("x^2.5", "2.5x^1.5"),
        ("(0.3x + 1)^3", "0.9(0.3x + 1)²"),
        ("x/10", "1 / 10"),
        ("x^(10^7)", "10000000x⁹⁹⁹⁹⁹⁹⁹"),
        ("sin(1234567x)", "1234567 cos(1234567x)"),
        ("f(x) g(x)", "f′(x) g(x) + f(x) g′(x)"),
        ("f(g(x))", "f′(g(x)) g′(x)"),
        ("u(x)/v(x)", "(u′(x) v(x) − u(x) v′(x)) / (v(x))²"),
        ("tan x", "sec²(x)"),
        ("exp(2x)", "2 exp(2x)"),
        ("2 cosec x + 1", "−2 cot(x) cosec(x)"),
        ("log₃x", "1 / (x ln(3))"),
        (r"f(x)=\theta_0+\theta_1 x", "theta_1"),
        (r"f(t)=v_{0}t-\frac{1}{2}gt^{2}", "v_0 − g t"),
        ("f(x)=a_0+a_1x+a_2x^2", "a_1 + 2 a_2 x"),
        ("f(t)=v_0cos(t)", "−v_0 sin(t)"),
        ("f(x)=c_1e^x", "c_1 e^x"),
        ("f(x)=x^(n+1)", "xⁿ (n + 1)"),
        (r"{\displaystyle y=x^{2}}", "2x"),
        ("eˣ²", "2x e^(x²)"),
        ("x³⁄²", "3√x / 2"),
        ("³√x", "1 / (3∛(x²))"),
        ("arc sin x", "1 / √(1 − x²)"),
        ("np.power(x, 3) + math.fabs(x)", "3x² + sign(x)"),
        ("power^2", "2 power"),
        ("7^x", "7^x ln(7)"),
        (sympy.asinh(sympy.Symbol("x")), "1 / √(x² + 1)"),
    ],
)
def test_the_answer_is_written_as_a_textbook_has_it(formula, answer):
    worked = cg.derive(formula)
    assert worked.answer == answer and worked.check(answer)


def test_the_working_keeps_what_was_typed():
    assert str(cg.derive("(ln x)^2")).startswith("d/dx [(ln x)²]")
    arctan = cg.derive("arctan x")
    assert "atan" not in f"{arctan} {arctan.latex} {arctan.in_mathml()} {arctan.check('arctan x')}"
    rules = [step.rule for step in cg.derive("5/x").steps]
    assert "power rule" in rules and "quotient rule" not in rules


@pytest.mark.parametrize(
    "formula, readings",
    [
        ("sin 3(x+1)", ["sin(3 (x+1))", "sin(3) (x+1)"]),
        ("cos2(x)", ["cos^2(x)", "cos(2(x))"]),
        ("tan-1(x)", ["tan^-1 (x)", "tan(-1) (x)"]),
        ("sin x/2", ["sin(x/2)", "sin(x)/2"]),
        ("x^1/2", ["x^(1/2)", "(x^1)/2"]),
        ("e^-kt", ["e^(-kt)", "(e^-k)t"]),
        ("1/2x", ["1/(2 x)", "(1/2) x"]),
        ("log2x", ["log_2(", "log(2"]),
        ("log3x", ["log_3(", "log(3"]),
        ("Asin(wt)", ["A sin(", "arcsin("]),
        ("3x2 + 2x", ["x^2", "x_2"]),
        ("(3e-2)x", ["3e - 2", "3E-2"]),
        (r"2\frac12x", ["2 + ", r"2 \cdot"]),
        ("w^T x + b", ["vector notation", "cg.grad"]),
        ("wᵀx", ["vector notation"]),
        ("||y - Xw||^2", ["vector notation", "cg.grad"]),
        (r"\int x", [r"LaTeX command \int"]),
        ("2 d/dx x^2", ["can only start"]),
        ("x[0]**2", ["x_0", "x*0"]),
        ("a_{n+1}x", ["subscript"]),
        ("Log[2,x]", ["log_2(x)", "log_x(2)"]),
        (r"\sin^23x", ["sin^2 3", "sin^{23}"]),
        ("cos x e^x", ["cos(x e^x)", "cos(x) e^x"]),
        ("x/0", ["divides by zero"]),
        ("x/(x - x)", ["divides by zero"]),
    ],
)
def test_a_refusal_shows_how_to_write_each_reading(formula, readings):
    with pytest.raises(ValueError) as refusal:
        cg.derive(formula)
    assert all(reading in str(refusal.value) for reading in readings)


@pytest.mark.parametrize(
    "formula, right, wrong",
    [
        ("∛(x^2)", "2/(3∛x)", "2/(3∛|x|)"),
        ("∛(x^2)", "(2/3)x^(-1/3)", "(2/3)x^(1/3)"),
        ("(3e - 2)x", "3e-2", "0.03"),
        ("0.03x", "3e-2", "3e - 2"),
        ("f(x) g(x)", "g(x) f'(x) + g'(x) f(x)", "f'(x) g'(x)"),
        ("f(x) = a sin(x)", "acos(x)", "arccos(x)"),
        ("f(x^2)", "2xf'(x^2)", "2xg'(x^2)"),
        ("clip(x, 0, 1)", "0 < x < 1", "x > 0"),
        ("sin(20000x)", "20000cos(20000x)", "20001cos(20000x)"),
        ("min(2x, (1 if x > 0.3 else 2))", "2 if x < 0.5 else 0", "2 if x < 0.3 else 0"),
    ],
)
def test_an_answer_is_read_in_the_light_of_its_exercise(formula, right, wrong):
    worked = cg.derive(formula)
    assert worked.check(right) and worked.check(worked.answer) and not worked.check(wrong)


def test_an_unknown_function_is_an_undefined_function_in_the_sympy_result():
    x, f = sympy.Symbol("x", real=True), sympy.Function("f", real=True)
    assert cg.derive("f(x^2)").result.replace(f, sympy.sin).doit() == 2 * x * sympy.cos(x**2)


def test_the_value_of_a_variable_may_be_a_formula():
    assert [read_number("x", text) for text in ("3e-4", "−2½", "∛(-8)")] == [3e-4, -2.5, -2]
    assert read_formula("asinh x").at({"x": -1e9}) == pytest.approx(-math.log(2e9))


FUNCTIONS = {"sin": math.sin, "cos": math.cos, "tanh": math.tanh, "arctan": math.atan, "exp": math.exp}
STYLES = "plain", "unicode", "latex", "no spaces", "capitals"


def random_formula(draw, depth, style):
    """Its text, how tightly that holds together, and the function. Brackets are left out wherever people do."""

    def operand(tightness):
        text, holds, function = random_formula(draw, depth - 1, style)
        brackets = rf"\left({text}\right)" if style == "latex" else f"({text})"
        return text if holds >= tightness else brackets, function

    kind = draw.choice("xxn") if depth == 0 else draw.choice("++-***//^^fffrc")
    if kind in "xnc":
        number = draw.choice(["2", "3", "12", "0.5"])
        leaves = {"x": ("x", 4, lambda x: x), "n": (number, 4, lambda x: float(number))}
        return leaves.get(kind, (f"{number}x", 1, lambda x: float(number) * x))
    if kind in "+-":
        (a, f), (b, g) = operand(0), operand(1)
        sign = "−" if kind == "-" and style == "unicode" else kind
        return f"{a} {sign} {b}", 0, lambda x: f(x) + g(x) if kind == "+" else f(x) - g(x)
    if kind == "*":
        (a, f), (b, g) = operand(1), operand(1)
        sign = {"unicode": "·", "latex": r" \cdot "}.get(style, "*")
        is_implied = b[0] not in "0123456789" and draw.random() < 0.7 and not (a[-1] == "x" and b[0] == "x")
        return f"{a}{' ' if is_implied else sign}{b}", 1, lambda x: f(x) * g(x)
    if kind == "/":
        (a, f), (b, g) = (operand(0), operand(0)) if style == "latex" else (operand(1), operand(3))
        text = rf"\frac{{{a}}}{{{b}}}" if style == "latex" else f"{a}{'÷' if style == 'unicode' else '/'}{b}"
        return text, 1, lambda x: f(x) / g(x)
    if kind == "^":
        (a, f), power = operand(4), draw.choice([2, 3])
        raised = {"unicode": "²³"[power - 2], "latex": f"^{{{power}}}"}.get(style, f"^{power}")
        return a + raised, 3, lambda x: f(x) ** power
    if kind == "r":
        a, f = operand(4 if style == "unicode" else 0)
        return {"unicode": f"√{a}", "latex": rf"\sqrt{{{a}}}"}.get(style, f"sqrt({a})"), 2, lambda x: math.sqrt(f(x))
    name, (a, f) = draw.choice(list(FUNCTIONS)), operand(0)
    typed = {"latex": f"\\{name}", "capitals": draw.choice([name.title(), name.upper()])}.get(style, name)
    text = f"{typed} {a}" if a in ("x", "2x", "3x") and draw.random() < 0.7 else f"{typed}({a})"
    return text, 2, lambda x: FUNCTIONS[name](f(x))


@pytest.mark.parametrize("style", STYLES)
def test_a_random_formula_in_any_spelling_reads_as_the_same_function_or_is_refused(style):
    draw, read = random.Random(style), 0
    for _ in range(500):
        text, _, function = random_formula(draw, draw.choice([1, 2, 3]), style)
        text = text.replace(" ", "") if style == "no spaces" else text
        try:
            expected, formula = function(0.7), read_formula(text)
        except FormulaError as refusal:
            assert "ambiguous" in str(refusal), text
        except (ArithmeticError, ValueError):  # it has no value there
            continue
        else:
            assert formula.variables in ([], ["x"]), text
            assert formula.at({"x": 0.7}) == pytest.approx(expected, rel=1e-9), text
            assert read_formula(text, ["x"]).term == formula.term, text  # with numbers as without
            read += 1
    assert read > 350
