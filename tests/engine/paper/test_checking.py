import functools

import pytest
import sympy

import cleargrad as cg

derive = functools.cache(cg.derive)


@pytest.mark.parametrize(
    "formula, answers",
    [
        (
            "x^2 sin(x)",
            [
                "2x sin(x) + x^2 cos(x)",
                "x(2 sin x + x cos x)",
                "2xsinx+x^2cosx",
                "x²·cos(x) + 2·x·sin(x)",
                "2*x*np.sin(x) + x**2*np.cos(x)",
                "f'(x) = 2x Sin(x) + x^2 Cos(x)",
                "dy/dx = 2𝑥 sin 𝑥 + 𝑥² cos 𝑥.",
                r"$2x\sin x + x^{2}\cos\left(x\right)$",
                "= sin(x) 2x + cos(x) x^2",
            ],
        ),
        ("tan x", ["sec^2 x", "sec²(x)", "1/cos(x)^2", "1 + tan^2(x)", "(sec x)^2"]),
        ("sin^2 x", ["sin 2x", "2 sin x cos x", "sin2x", "2sin(x)cos(x)"]),
        ("sqrt(x)", ["1/(2√x)", "1/2 x^(-1/2)", "0.5x^-0.5", r"\frac{1}{2\sqrt{x}}"]),
        ("x e^x", ["e^x + xe^x", "(1 + x)e^x", "exp(x)(x+1)"]),
        ("sigmoid(x)", ["σ(x)(1 − σ(x))", "e^-x/(1 + e^-x)^2"]),
        ("2^x", ["2^x ln 2", "ln(2) 2^x", "2^x ln2"]),
        ("x sin^-1 x", ["arcsin(x) + x/sqrt(1 - x^2)"]),
        ("|x|", ["sign(x)", "x/|x|", "1 if x > 0 else -1"]),
        ("relu(x)", ["x > 0", "[x >= 0]", "step(x)", "where(x > 0, 1, 0)"]),
        ("e^(-x)", ["-e⁻ˣ"]),
        (r"\sqrt[3]{x}", [r"\frac{1}{3\sqrt[3]{x^2}}", "⅓x^(-⅔)", "1/(3 cbrt(x)^2)"]),
        ("log_2 x", ["1/(x ln 2)", "log_2(e)/x"]),
        ("sec x + coth(x)", ["sec x tan x - csch²x", "sin(x)/cos(x)^2 - 1/sinh(x)^2"]),
        ("arcsec x + arcsinh x", ["1/(x^2 sqrt(1 - 1/x^2)) + (1 + x^2)^-0.5"]),
        ("sin(theta)", ["cos θ"]),
        ("x1^2", ["2x_1", "2x₁"]),
        ("ln x", ["1/x", "x⁻¹", "1/|x|"]),
        ("sin^2 x + cos^2 x", ["0", 0]),
        ("3x", ["3", 3, 3.0, sympy.Integer(3)]),
        ("sqrt(x - 5000)", ["1/(2 sqrt(x - 5000))"]),
        ("e^(e^(e^x))", ["e^(e^(e^x) + e^x + x)"]),
    ],
)
def test_any_equivalent_answer_is_right(formula, answers):
    for answer in answers:
        assert (verdict := derive(formula).check(answer)), (answer, verdict)
        assert verdict.hint == ""


@pytest.mark.parametrize(
    "formula, answer, hint",
    [
        ("sin(x^2)", "cos(x^2)", "inner derivative is missing"),
        ("(3x + 1)^4", "4(3x + 1)^3", "inner function is g = 3x + 1"),
        ("x e^(2x)", "e^(2x) + x e^(2x)", "inner derivative is missing"),
        ("sin(2x) + cos(3x)", "cos(2x) - sin(3x)", "comes again"),
        ("sin(x^2)", "2x cos x", "stays inside"),
        ("sin(x^2)", "cos(2x)", "factor outside"),
        ("x^2 sin x", "2x cos x", "not f′ g′"),
        ("x^2 sin x", "2x sin x", "two terms"),
        ("sin(x)/x", "(sin x - x cos x)/x^2", "sign is wrong"),
        ("sin(x)/x", "(x cos x + sin x)/x^2", "is a minus"),
        ("sin(x)/x", "(x cos x - sin x)/x", "squared"),
        ("sin(x)/x^2", "cos(x)/(2x)", "not g′ / h′"),
        ("x^3", "3x^3", "goes down by 1"),
        ("x^3 + x", "x^2 + 1", "as a factor"),
        ("x + cos x", "1 + sin x", "sign in the derivative of cos(x)"),
        ("2^x", "x 2^(x-1)", "constant exponent"),
        ("3^x", "3^x", "ln(3)"),
        ("x^2 + 5", "2x + 5", "its derivative is 0"),
        ("5 sin x", "cos x", "factor 5"),
        ("x^2", "x^2 + 7", "At x = 1 the derivative is 2, but your answer gives 8."),
        ("x^2", "2|x|", "At x = −1 the derivative is −2, but your answer gives 2."),
        ("ln(x^2)^2", "8 ln(x)/x", "has no value"),
        ("relu(x - 5000)", "0", "the derivative is 1, but your answer gives 0"),
        ("x/3", "0.3333", "0.33333"),
        ("x^2", "2x + 1e-25", "tiny amount"),
        ("e^(-x^2)", "0", "At x = 1"),
        ("x^2", "2sqrt(x)^2", "has no value"),
        ("x^2 if x < 1 else 2x - 1", "2x", "one piece"),
        ("x^2 + e^(-x x)", "2x", "term e^(−x x) is missing"),
        ("x^x", "x x^(x-1)", "more than one place"),
        ("e^(2x)", "2x e^(2x-1)", "constant exponent"),
        ("sqrt(x)", "1/2 x^-1/2", "x^(-1/2) or (x^-1)/2"),
        ("x^2", "2t", "t is not a variable"),
        ("x^2", "1/2x", "ambiguous"),
        ("e^(2x)", "2e^2x", "ambiguous"),
        ("x^2", "", "ends too soon"),
        ("x^2", "9^9^9^9", "too large"),
        ("x^2", "x^x^x^x^x^x^x", "At x"),
        ("x^2", "__import__('os').system('true')", "could not be read"),
    ],
)
def test_a_wrong_answer_gets_its_likely_cause_or_a_point(formula, answer, hint):
    verdict = derive(formula).check(answer)
    assert not verdict and hint in verdict.hint


def test_partial_derivatives():
    assert cg.derive("xⁿ", "x").check("n xⁿ⁻¹")
    worked = cg.derive("x^2 y^3", "x")
    assert worked.check("2xy^3") and worked.check("2y^3x") and "by y, not by x" in worked.check("3x^2y^2").hint
