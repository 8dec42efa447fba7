"""A regression's coefficients, explained: text in a terminal, a table in a notebook."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.core.pickling import stored

Statistics = dict[str, Any]  # what a regression's `fit` noted about the training data


@stored
@dataclass(frozen=True)
class Table:
    """The coefficients for one target or class. `rows` maps a name to its numbers, one for each of `columns`."""

    title: str
    columns: tuple[str, ...]
    rows: Sequence[tuple[str, tuple[float, ...]]]
    sentences: list[str]
    figures: dict[str, float]

    def __getitem__(self, name: str) -> dict[str, float]:
        """A coefficient's numbers by their column names."""
        return dict(zip(self.columns, dict(self.rows)[name]))

    def cells(self) -> list[list[str]]:
        """The table as text, headings first."""
        return [["", *self.columns], *([name, *map(_number, numbers)] for name, numbers in self.rows)]

    def footer(self) -> str:
        """The figures for the whole fit."""
        return "   ".join(f"{name} {_number(figure)}" for name, figure in self.figures.items())


@stored
@dataclass(frozen=True, repr=False)
class Summary:
    """Print it, or read the numbers from `tables`."""

    tables: list[Table]

    def __repr__(self) -> str:
        blocks = []
        for table in self.tables:
            cells = table.cells()
            name_width, *widths = (max(map(len, column)) for column in zip(*cells))
            grid = ["  ".join([name.ljust(name_width), *map(str.rjust, row, widths)]).rstrip() for name, *row in cells]
            blocks.append("\n".join([table.title, "", *grid, "", table.footer(), "", *table.sentences]))
        return "\n\n".join(blocks)

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        blocks = []
        for table in self.tables:
            headings, *cells = table.cells()
            body = "".join(row(line, "td") for line in cells)
            sentences = "".join(f"<li>{html.escape(sentence)}</li>" for sentence in table.sentences)
            blocks.append(
                f"<table><caption>{html.escape(table.title)}</caption><thead>{row(headings, 'th')}</thead>"
                f"<tbody>{body}</tbody></table><p>{html.escape(table.footer())}</p><ul>{sentences}</ul>"
            )
        # These classes keep a notebook from reading a $ in a name as the start of a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def linear_summary(table: np.ndarray, names: list[str] | None, has_intercept: bool, statistics: Statistics) -> Summary:
    """`table` has a row for each target: its weights, then its intercept."""
    names = _feature_names(names, table)
    count, variances = statistics["rows"], statistics["variances"]
    targets = statistics["targets"] or (["y"] if len(table) == 1 else [f"y{index}" for index in range(len(table))])
    tables = []
    for target, (*weights, intercept), sse, spread in zip(
        targets, table.tolist(), statistics["sse"], statistics["target_deviations"], strict=True
    ):
        noise = sse / (count - len(variances)) if count > len(variances) else math.nan
        errors = [math.sqrt(noise * variance) for variance in variances]
        rows, sentences = [], []
        for name, weight, error, deviation in zip(
            names, weights, errors[-len(weights) :], statistics["feature_deviations"]
        ):
            rows.append((name, (weight, error, weight * deviation / spread if spread else math.nan)))
            change = f"{_number(abs(weight))} {'less' if weight < 0 else 'more'} {target}"
            doubt = " That is within two standard errors of no effect." if abs(weight) < 2 * error else ""
            sentences.append(f"One more unit of {name} goes with {change}{_others_fixed(names)}.{doubt}")
        if has_intercept:
            if not spread:
                sentences = [f"The target {target} is constant, so the features have no effect, and there is no R²."]
            rows.append(("intercept", (intercept, errors[0], math.nan)))
            sentences.append(f"With every feature at 0, the prediction is {_number(intercept)}.")
        sentences.append(f"Standardised: the same, with both the feature and {target} in standard deviations.")
        if "total_weight" in statistics:
            sentences.append("The standard errors take a row's weight as its precision, not as a count of rows.")
        mse = sse / count  # the fit's own weights have a mean of 1
        figures = {
            "SSE": sse * (statistics.get("total_weight", count) / count),
            "MSE": mse,
            "R²": 1 - mse / spread**2 if spread else math.nan,
        }
        columns = "coefficient", "standard error", "standardised"
        tables.append(
            Table(f"Linear regression of {target}, on {_rows(statistics)}", columns, rows, sentences, figures)
        )
    return Summary(tables)


def logistic_summary(
    table: np.ndarray, names: list[str] | None, classes: list[object], statistics: Statistics
) -> Summary:
    """A softmax's weights mean something only as differences, so each class is set against the first."""
    names = _feature_names(names, table)
    tables = []
    differences = table if len(table) == 1 else table[1:] - table[0]
    all_errors = statistics.get("standard_errors") or [[]] * len(differences)
    for label, (*weights, intercept), errors in zip(classes[1:], differences.tolist(), all_errors, strict=True):
        odds = f"the odds of {label} against {classes[0]}"
        rows, sentences = list[tuple[str, tuple[float, ...]]](), []
        for name, weight, deviation in zip(names, weights, statistics["feature_deviations"]):
            rows.append((name, (weight, _exp(weight), weight * deviation)))
            sentences.append(
                f"One more unit of {name} multiplies {odds} by {_number(_exp(weight))}{_others_fixed(names)}."
            )
        rows.append(("intercept", (intercept, math.nan, math.nan)))
        sentences.append("Standardised: the change in the log of the odds for one standard deviation of a feature.")
        title = f"Logistic regression: {label} against {classes[0]}, on {_rows(statistics)}"
        columns: tuple[str, ...] = "coefficient", "odds ratio", "standardised"
        if errors:
            columns += ("standard error",)
            rows = [(name, (*numbers, error)) for (name, numbers), error in zip(rows, [*errors, math.nan])]
            sentences.append("The standard errors are of the coefficients.")
            if "total_weight" in statistics:
                sentences.append("They take a row's weight as a count of rows.")
        tables.append(Table(title, columns, rows, sentences, {"training accuracy": statistics["accuracy"]}))
    return Summary(tables)


def _rows(statistics: Statistics) -> str:
    weight = f" of total weight {_number(statistics['total_weight'])}" if "total_weight" in statistics else ""
    return f"{statistics['rows']:,} rows{weight}"


def _feature_names(names: list[str] | None, table: np.ndarray) -> list[str]:
    return names or [f"x{index}" for index in range(table.shape[1] - 1)]


def _others_fixed(names: list[str]) -> str:
    return ", the other features being equal" if len(names) > 1 else ""


def _exp(x: float) -> float:
    """eˣ, which is inf where `math.exp` would raise OverflowError."""
    return math.inf if x > 709 else math.exp(x)


def _number(number: float) -> str:
    return "" if math.isnan(number) else f"{number:.6g}"
