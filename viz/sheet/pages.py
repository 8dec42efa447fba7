"""The sheet and its key, each as one HTML page with no script, which needs no other file and no network.

The sheet is made only of questions and of diagrams with blanks, so no answer is in its file.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import count

from ...engine.core.graph import forward_order
from ...engine.explain.steps import explain
from ...engine.paper.formula import read_formula
from ...engine.rules import RELU
from ...engine.value import Value
from ..diagram.drawing import draw
from ..diagram.render import render
from ..page.bundling import style
from .exercises import Section
from .forms import LEVELS
from .working import Working, working

_DERIVATIVES_TASK = "Work out each derivative, and simplify it. For ∂, hold the other variable constant."
_GRAPHS_TASK = (
    "Fill in the blanks. Go down the graph, and write each value in its box. Write the local derivative on each arrow. "
    "Then start from ∂L/∂L = 1, go back up, and write the gradient in each box."
)
_RELU_REMINDER = " Remember that relu(z) is z if z > 0, and otherwise 0."


def sheet_and_key(seed: int, sections: Sequence[Section]) -> tuple[str, str]:
    """The HTML of the sheet, and that of its key. An exercise has the same number in both."""
    blank, filled = _diagrams([graph for section in sections for graph in section.graphs])
    workings = {formula: _workings(formula) for section in sections for formula in section.formulas}
    sheet = _body(sections, lambda formula: _question(workings[formula]), blank.__getitem__)
    key = _body(sections, lambda formula: _solution(workings[formula]), lambda graph: filled[graph] + _steps(graph))
    return (
        _document("sheet", "Derivatives and backpropagation", seed, '<p class="name">Name</p>', sheet),
        _document("key", "Key: derivatives and backpropagation", seed, "", key),
    )


def _document(kind: str, title: str, seed: int, name_line: str, body: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>{title}, seed {seed}</title>
<link rel="icon" href="data:,">
<style>
{style("sheet/sheet.css")}@page {{ @bottom-left {{ content: "{title}, seed {seed}"; }} }}
</style>
</head>
<body class="{kind}">
<header><h1>{title}</h1><p class="hint">Seed {seed}</p>{name_line}</header>
{body}
</body>
</html>
"""


def _body(sections: Sequence[Section], show_formula: Callable[[str], str], show_graph: Callable[[Value], str]) -> str:
    """The levels with their numbered exercises, which the two functions show either blank or worked."""
    numbers, parts = count(1), []
    for section in sections:
        has_relu = any(node.op is RELU for graph in section.graphs for node in forward_order(graph))
        graphs_task = _GRAPHS_TASK + (_RELU_REMINDER if has_relu else "")
        parts += [
            f'<section><h2>Level {section.level}</h2><p class="summary">{LEVELS[section.level].summary}</p>',
            _group("derivatives", _DERIVATIVES_TASK, list(map(show_formula, section.formulas)), numbers),
            _group("graphs", graphs_task, list(map(show_graph, section.graphs)), numbers),
            "</section>",
        ]
    return "\n".join(parts)


def _group(kind: str, task: str, exercises: Sequence[str], numbers: Iterator[int]) -> str:
    if not exercises:
        return ""
    articles = "\n".join(f"<article><h3>{next(numbers)}.</h3>{exercise}</article>" for exercise in exercises)
    return f'<p class="task">{escape(task)}</p>\n<div class="{kind}">\n{articles}\n</div>'


# ---- Derivatives ----


def _workings(formula: str) -> list[Working]:
    """The derivative with respect to each variable."""
    return [working(formula, variable) for variable in read_formula(formula).variables]


def _question(workings: Sequence[Working]) -> str:
    questions = "".join(f"<div>{rows[0][0]}</div>" for rows in workings)
    return f'<div class="questions">{questions}</div>'


def _solution(workings: Sequence[Working]) -> str:
    tables = []
    for rows in workings:
        cells = "".join(f'<tr><td>{formula}</td><td class="hint">{reason}</td></tr>' for formula, reason in rows)
        tables.append(f"<table>{cells}</table>")
    return "".join(tables)


# ---- Graphs ----


def _diagrams(graphs: Sequence[Value]) -> tuple[dict[Value, str], dict[Value, str]]:
    """Each graph's diagram with blanks, and filled in. They are rendered together, as starting Graphviz is slow."""
    sources = [_dot(graph, hidden) for hidden in (["values", "slopes", "gradients"], []) for graph in graphs]
    figures = [_figure(svg.decode()) for svg in render(sources, "svg")] if sources else []
    return dict(zip(graphs, figures)), dict(zip(graphs, figures[len(graphs) :]))


def _dot(graph: Value, hidden: Sequence[str]) -> str:
    """The diagram from top to bottom, which suits paper and phones alike. The task takes the place of its caption."""
    source = draw(graph, level="ops", direction="TB", hide=hidden).source
    return source[: source.rindex("}")] + 'label=""\n}'  # in DOT, the last value of an attribute holds


def _figure(svg: str) -> str:
    """Graphviz's file as a part of a page. Its ids would clash there, and its titles would show as tooltips."""
    svg = re.sub(r'<!--.*?-->|<title>.*?</title>| id="[^"]*"', "", svg[svg.index("<svg") :], flags=re.DOTALL)
    width, height = re.findall(r'(?:width|height)="([\d.]+)pt"', svg)[:2]
    return f'<figure style="--width: {width}pt; --shape: {float(width) / float(height):.3f}">{svg}</figure>'


def _steps(graph: Value) -> str:
    """Both passes in words. Each paragraph of the explanation starts with its heading."""
    paragraphs = [escape(paragraph).partition("\n") for paragraph in explain(graph).split("\n\n")]
    blocks = "".join(f"<h4>{heading}</h4><pre>{lines}</pre>" for heading, _, lines in paragraphs)
    return f'<div class="steps">{blocks}</div>'
