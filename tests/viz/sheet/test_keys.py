"""Every key, for 200 seeds, against finite differences.

The exercise is read from the sheet's file and its answers from the key's, as they are printed. Nothing of cleargrad is
used to read or to solve them.
"""

import functools
import re
from collections import Counter
from fractions import Fraction
from xml.etree import ElementTree

import mpmath
import pytest

from cleargrad.cli import main
from cleargrad.viz.sheet import pages

SEEDS_IN_A_TEST = 10
STEP = Fraction(1, 10**20)
POINTS = [{"x": "0.37", "y": "1.21", "w": "0.53", "b": "-0.29"}, {"x": "1.13", "y": "0.47", "w": "-0.61", "b": "0.83"}]

remembered_working = functools.cache(pages.working)  # many seeds share a formula, and SymPy is slow


def exercises(path):
    """Each exercise's element, with no namespaces."""
    html = re.sub(r' xmlns(:\w+)?="[^"]*"', "", path.read_text(encoding="utf-8"))
    return list(map(ElementTree.fromstring, re.findall("<article>.*?</article>", html, re.DOTALL)))


def text_of(element):
    return "".join(element.itertext()).replace("−", "-").replace("\N{NO-BREAK SPACE}", " ").strip()


# ---- Derivatives ----


def derivative(function, at):
    step = mpmath.mpf(STEP.numerator) / STEP.denominator
    return (function(at + step) - function(at - step)) / (2 * step)


FUNCTIONS = {"sin": mpmath.sin, "cos": mpmath.cos, "ln": mpmath.log, "sqrt": mpmath.sqrt}
NAMES = {**FUNCTIONS, "e": mpmath.e, "number": mpmath.mpf, "derivative": derivative}
NAMES["power_of"] = lambda function, exponent: lambda argument: function(argument) ** exponent


def pieces(element, variable):
    """MathML as pieces of Python, in reading order. Each is an "operand", a "function", a "sign" or a bracket."""
    tag, text, children = element.tag, text_of(element), list(element)
    if tag == "mn":
        return [("operand", f"number({text})")]
    if tag == "mi":
        return [("operand", text)]
    if tag == "mo":
        mark = {"[": "(", "]": ")", "·": "*", "=": ""}.get(text, text)
        return [(mark if mark in ("(", ")") else "sign", mark)]
    if tag == "mtext":
        assert text in FUNCTIONS
        return [("function", text)]
    if children and children[-1].text == "′":
        return [("operand", f"derivative(lambda {variable}: {python(children[:-1], variable)}, {variable})")]
    if tag == "mfrac":
        return [("operand", f"(({python(children[:1], variable)}) / ({python(children[1:], variable)}))")]
    if tag == "msqrt":
        return [("operand", f"sqrt({python(children, variable)})")]
    if tag == "msup" and children[0].tag == "mtext":
        return [("function", f"power_of({text_of(children[0])}, {python(children[1:], variable)})")]
    if tag == "msup":
        return [*pieces(children[0], variable), ("sign", "**"), ("operand", f"({python(children[1:], variable)})")]
    assert tag in ("math", "mrow", "mspace")
    return [piece for child in children for piece in pieces(child, variable)]


def python(elements, variable):
    """The same as one expression, in which things that stand side by side are multiplied."""
    source, previous = "", "sign"
    for kind, text in (piece for element in elements for piece in pieces(element, variable)):
        source += "*" * (previous in ("operand", ")") and kind in ("operand", "function", "(")) + text
        previous = kind
    return source


@functools.cache
def values_at_the_points(source):
    return [eval(source, NAMES | {name: mpmath.mpf(number) for name, number in point.items()}) for point in POINTS]


def check_derivatives(exercise, solution):
    """Every line of the working equals the derivative that the sheet asks for. Gives the function."""
    questions, tables = list(exercise.iter("math")), solution.findall("table")
    assert len(questions) == len(tables) > 0
    for question, table in zip(questions, tables):
        operator, brackets = question[0]
        variable = text_of(operator[1])[1:]
        function = python([brackets], variable)
        expected = values_at_the_points(f"derivative(lambda {variable}: {function}, {variable})")
        assert all(expected)
        first, *lines = (row[0][0] for row in table)
        assert ElementTree.tostring(first) == ElementTree.tostring(question)
        assert "′" not in text_of(lines[-1])
        for line in lines:
            for found, right in zip(values_at_the_points(python([line], variable)), expected):
                assert abs(found - right) < 1e-25 * abs(right), (text_of(question), text_of(line))
    assert all(1 <= int(number.text) <= 5 for number in exercise.iter("mn"))
    return function


# ---- Graphs ----


def labels(exercise, kind):
    """The lines of text in each "node" or "edge" of the diagram."""
    groups = [group for group in exercise.iter("g") if group.get("class") == kind]
    return [[text_of(line) for line in group.iter("text") if text_of(line)] for group in groups]


def calculate(text, values):
    return eval(text.replace("×", "*").replace("²", "**2"), {"relu": lambda z: max(z, 0), **values})


class Graph:
    """The exercise as the sheet's picture gives it, solved in exact fractions."""

    def __init__(self, exercise):
        self.formulas = {}
        for title, number, _ in labels(exercise, "node"):
            name, _, formula = title.partition(" = ")
            self.formulas[name] = formula or number
        self.operands = {name: re.findall(r"\b[a-z]\d?(?![a-z(])", text) for name, text in self.formulas.items()}
        self.values = {name: self.value(name) for name in self.formulas}
        self.gradients = {name: (self.value("L", name, STEP) - self.value("L", name, -STEP)) for name in self.formulas}
        self.gradients = {name: round(rise / (2 * STEP), 9) for name, rise in self.gradients.items()}
        self.local_derivatives = {
            (name, operand): self.local_derivative(name, operand)
            for name, operands in self.operands.items()
            for operand in operands
        }

    def value(self, name, moved="", step=0):
        operands = {operand: self.value(operand, moved, step) for operand in self.operands[name]}
        return calculate(self.formulas[name], operands) + (step if name == moved else 0)

    def local_derivative(self, name, operand):
        above, below = (self.values | {operand: self.values[operand] + step} for step in (STEP, -STEP))
        return (calculate(self.formulas[name], above) - calculate(self.formulas[name], below)) / (2 * STEP)


def check_diagram(graph, solution):
    boxes = {title.partition(" = ")[0]: (number, gradient) for title, number, gradient in labels(solution, "node")}
    assert boxes == {name: (str(graph.values[name]), f"∂L/∂{name} = {graph.gradients[name]}") for name in graph.values}
    arrows = [re.match(r"∂(\w+)/∂(\w+) = (-?[\d.]+)", " ".join(lines)).groups() for lines in labels(solution, "edge")]
    assert sorted(arrows) == sorted((*edge, str(number)) for edge, number in graph.local_derivatives.items())


def check_steps(graph, solution):
    forward, backward, gradients = (re.split(r"\n\s*", text_of(block)) for block in solution.iter("pre"))
    assert sorted(line.split()[0] for line in forward) == sorted(graph.values)
    for line in forward + [line.partition(": ")[2] for line in backward if ": " in line]:
        assert len({calculate(side, graph.values) for side in line.split(" = ")}) == 1, line

    totals = Counter(L=1)
    for line in filter(lambda line: "+=" in line, backward):
        operand, name, rest = re.fullmatch(r"∂L/∂(\w+) \+= ∂L/∂(\w+) × (.*)", line).groups()
        product, _, remark = rest.partition(", ")
        formula, *sides = product.split(" = ")
        local = graph.local_derivatives[name, operand]
        assert calculate(formula.strip("[]"), graph.values) == local, line
        assert {calculate(side, {}) for side in sides} == {graph.gradients[name] * local}, line
        totals[operand] += graph.gradients[name] * local
        if sum_so_far := remark.partition("adds up to ")[2]:
            assert {calculate(side, {}) for side in sum_so_far.split(" = ")} == {totals[operand]}, line
    assert totals == Counter(graph.gradients)
    for names in re.findall("Nothing goes back from (.*), whose", backward[-1]):
        assert not any(graph.gradients[name] for name in names.split(", "))
    leaves = [name for name, operands in graph.operands.items() if not operands]
    assert sorted(gradients) == sorted(f"∂L/∂{name} = {graph.gradients[name]}" for name in leaves)


def check_it_is_a_good_exercise(graph, exercise):
    numbers = [*graph.values.values(), *graph.gradients.values(), *graph.local_derivatives.values()]
    assert all(number == int(number) and abs(number) <= 40 for number in numbers)
    gradients = [gradient for name, gradient in graph.gradients.items() if name != "L"]
    assert sum(abs(gradient) > 1 for gradient in gradients) > len(gradients) / 2
    assert len(set(gradients)) > 1 and abs(graph.values["L"]) > 1
    assert all(graph.values[graph.operands[name][0]] for name, text in graph.formulas.items() if "relu" in text)

    # Of all those numbers, the sheet prints only the leaves'.
    printed = [word for line in exercise.iter("text") for word in text_of(line).split() if re.match(r"\(?-?\d", word)]
    assert sorted(printed) == sorted(graph.formulas[name] for name, operands in graph.operands.items() if not operands)


def check_sheet(folder, *options):
    """Write a sheet and check all of it. Gives its graphs."""
    main(["sheet", *options, "-o", str(folder / "sheet.html")])
    sheet, key = exercises(folder / "sheet.html"), exercises(folder / "sheet-key.html")
    assert [each[0].text for each in sheet] == [each[0].text for each in key] == [f"{n + 1}." for n in range(len(key))]
    graphs, signatures = [], []
    for exercise, solution in zip(sheet, key):
        if exercise.find("figure") is None:
            signatures.append(check_derivatives(exercise, solution))
            continue
        graphs.append(graph := Graph(exercise))
        check_diagram(graph, solution)
        check_steps(graph, solution)
        check_it_is_a_good_exercise(graph, exercise)
        signatures.append(str([text for name, text in graph.formulas.items() if graph.operands[name]]))
    assert len(set(signatures)) == len(sheet)
    return sheet, graphs


@pytest.mark.parametrize("first", range(0, 200, SEEDS_IN_A_TEST))
def test_the_key_is_right(first, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "working", remembered_working)
    for seed in range(first, first + SEEDS_IN_A_TEST):
        sheet, graphs = check_sheet(tmp_path, "--seed", str(seed))
        assert (len(sheet), len(graphs)) == (18, 6)
        most_uses = [max(Counter(operand for _, operand in graph.local_derivatives).values()) for graph in graphs]
        has_relu = ["relu" in str(graph.formulas) for graph in graphs]
        assert most_uses[:3] == [1, 1, 2] and most_uses[5] == 2
        assert has_relu[:5] == [False, False, False, True, True]


def test_the_key_of_the_longest_sheet_is_right(tmp_path):
    sheet, graphs = check_sheet(tmp_path, "--seed", "200", "--derivatives", "16", "--graphs", "6")
    assert (len(sheet), len(graphs)) == (66, 18)
