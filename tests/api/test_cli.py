import math
import os
import subprocess
import sys

import pytest

from cleargrad import Value, cli
from cleargrad.cli import main
from cleargrad.engine.paper.formula import read_formula

x, y = 3.0, 2.0


@pytest.mark.parametrize(
    "formula, expected",
    [
        ("x^2 + 1", x**2 + 1),
        ("-x^2", -(x**2)),
        ("2^x^y", 2 ** (x**y)),
        ("x**-1", 1 / x),
        ("2x^2 y^2", 2 * x**2 * y**2),
        ("3(x+1)(y-1)", 3 * (x + 1) * (y - 1)),
        ("x(y + 1)", x * (y + 1)),
        ("x - y - 1", x - y - 1),
        ("x / y / 2 * 4", x / y / 2 * 4),
        ("2x/y", 2 * x / y),
        ("L = ln(x) − 2 × π·y", math.log(x) - 2 * math.pi * y),
        ("f(x, y) = x²y⁻¹ ÷ [1 + y]", x**2 / y / (1 + y)),
        ("np.exp(𝑥) + 𝑦²", math.exp(x) + y**2),
        ("expm1(x) + arcsin(1/y)", math.expm1(x) + math.asin(1 / y)),
        ("arctan2(y, x) + round(x / 7, 2) + log10(x)", math.atan2(y, x) + 0.43 + math.log10(x)),
        ("2πx", 2 * math.pi * x),
        ("1e-2x + 2e^x + .5", 0.01 * x + 2 * math.e**x + 0.5),
        ("√x + 2|y − |x||", math.sqrt(x) + 2 * abs(y - abs(x))),
        ("Max(x, y, 1) sin(x)^2", x * math.sin(x) ** 2),
        ("\u00a0x\u2009+\ny", x + y),
        ("x + " * 400 + "1", 400 * x + 1),
    ],
)
def test_formulas_as_people_write_them(formula, expected):
    assert read_formula(formula, "xy").at({"x": Value(x), "y": Value(y)}).data == pytest.approx(expected)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["x + z"], "the variable z is missing"),
        (["zeta(x)"], "unknown function 'zeta'"),
        (["atan2(x)"], "two arguments"),
        (["1/2x"], "ambiguous"),
        (["e^2x"], "ambiguous"),
        (["√x²"], "ambiguous"),
        (["f(x)"], "unknown function 'f'"),
        (["x = 2x"], "both the result and a variable"),
        (["sin + x"], "needs an argument"),
        (["x 2"], "operator is missing"),
        (["sin(x, x)"], "one argument"),
        (["(x"], "never closed"),
        (["x +"], "ends too soon"),
        ([""], "ends too soon"),
        (["1 + 2"], "no variable"),
        (["__import__('os').system('true')"], "unknown function"),
        (["x.data"], "unexpected '.'"),
        (["x+" * 2000 + "x"], "too long"),
        (["(" * 500 + "x" + ")" * 500], "nested too deeply"),
        (["-" * 500 + "x"], "nested too deeply"),
        (["x^" * 500 + "x"], "nested too deeply"),
        (["9^9^9^9 x"], "gave inf"),
        (["ln(-x)"], "log(-1) gave nan"),
        (["x", "x=2"], "given twice"),
        (["x", "y=1,5"], "must be a number"),
        (["x", "+", "1"], "put it in quotes"),
        (["x", "-o", "x.jpg"], ".html"),
    ],
)
def test_a_mistake_gets_one_line_and_a_failing_exit(capsys, arguments, cause):
    with pytest.raises(SystemExit) as exit:
        main([*arguments, "x=1"])
    printed = capsys.readouterr()
    assert exit.value.code == 2 and printed.out == "" and cause in printed.err and printed.err.count("\n") == 1


def test_a_leading_minus_and_values_with_spaces(capsys):
    main(["-x^2+y", "x", "=", "−3,", "y=pi/2"])
    assert "∂out/∂x = 6" in capsys.readouterr().out


@pytest.mark.parametrize("name, start", [("neuron.svg", "<?xml"), ("neuron.html", "<!doctype html>")])
def test_it_writes_a_diagram_or_the_page(capsys, tmp_path, name, start):
    main(["L = tanh(w*x + b)", "w=-3", "-o", str(tmp_path / name), "x=2", "b=6.5"])
    assert f"∂L/∂w = {2 / math.cosh(0.5) ** 2:.4g}" in capsys.readouterr().out
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


@pytest.mark.parametrize("encoding", ["ascii", "cp437"])
def test_a_console_that_is_not_utf_8(encoding):
    command = [sys.executable, "-m", "cleargrad", "L = (x - 5)^2", "x=2"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": encoding}).decode(encoding)
    assert "dL/dv1 += dL/dL * (2 * v1) = 1 * (-6) = -6" in printed


def test_without_numbers_it_works_on_paper(capsys):
    main(["x^2 sin(x)"])
    assert "= 2x sin(x) + x² cos(x)" in capsys.readouterr().out
    main(["x^2 y"])
    assert [line[:4] for line in capsys.readouterr().out.splitlines() if line.startswith("∂")] == ["∂/∂x", "∂/∂y"]


@pytest.mark.parametrize(
    "arguments, status, printed",
    [
        (["cos x", "--check", "-sin x"], 0, "Right."),
        (["x^2 y", "--wrt", "y", "--check", "x^2"], 0, "Right."),
        (["sin(2x)", "--check", "cos(2x)"], 1, "inner derivative"),
        (["x", "--check", ""], 1, "could not be read"),
        (["x y", "--check", "y"], 2, "--wrt x"),
        (["x", "x=1", "--check", "1"], 2, "leave out the numbers"),
        (["x^2", "-o", "x.svg"], 2, "x=NUMBER"),
        (["x +"], 2, "ends too soon"),
    ],
)
def test_checking_an_answer(capsys, arguments, status, printed):
    try:
        main(arguments)
    except SystemExit as exit:
        assert exit.code == status
    else:
        assert status == 0
    assert printed in "".join(capsys.readouterr())


def test_a_derivation_on_a_console_that_is_not_utf_8():
    printed = subprocess.check_output(
        [sys.executable, "-m", "cleargrad", "x^-12"], env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert b"(x^n)' = n x^(n-1)" in printed and b"= -12 / x^13" in printed


def test_a_subcommand_gets_the_remaining_words_and_its_mistake_gets_one_line(capsys, monkeypatch):
    def greet(words):
        raise ValueError(f"cannot greet {words}")

    monkeypatch.setitem(cli.SUBCOMMANDS, "greet", greet)
    with pytest.raises(SystemExit, match="2"):
        main(["greet", "-x"])
    assert capsys.readouterr().err == "cleargrad: cannot greet ['-x']\n"
