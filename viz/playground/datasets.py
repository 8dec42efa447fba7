"""The data to learn from: a toy set, some columns of a file, or the user's own `X` and `y`.

Each comes with the lines of a script that load the same, so that the two are changed together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...engine.data.rows import Argument
from ...engine.data.tables import as_finite, column_names, feature_matrix, require_same_order, require_same_rows
from ...nn.module import Module, expected_columns
from .columns import MOST_CLASSES
from .settings import Settings
from .tables import MOST_CATEGORIES, MOST_COLUMNS, MOST_ROWS, Sheet
from .toys import FEATURES, REGRESSIONS, toy_data


@dataclass
class Dataset:
    """The `points` that the plot shows, with their targets `y`.

    The model may take something else. A toy set's points have the columns x₁ and x₂, while its model may have the
    inputs x₁² and sin x₂. `rows_for` turns points into the model's rows.
    """

    points: np.ndarray
    names: list[str]  # of the points' columns
    inputs: list[str]  # the names of the model's inputs
    y: np.ndarray
    target: str  # its name
    classes: list[str] | None
    code: list[str]
    rows_for: Callable[[np.ndarray], np.ndarray] = np.asarray
    summary: str = ""
    reading_notes: Sequence[str] = ()  # on how a file was read
    is_toy: bool = False
    dataframe: Any = None  # the user's, whose rows a model may read by column name

    def argument(self) -> Argument:
        """The form in which the model takes a row."""
        return Argument("x", self.rows_for(self.points[:1]).shape[1:], None if self.dataframe is None else self.names)


def from_toy_set(settings: Settings) -> Dataset:
    """The toy set that the settings name, with their noise and their features."""
    points, y = toy_data(settings.data, settings.noise / 100, settings.seed)
    inputs, formulas, functions = zip(*(FEATURES[feature] for feature in settings.features))
    code = [
        f"points, y = viz.toy_data({settings.data!r}, noise={settings.noise / 100}, seed={settings.seed})",
        "x1, x2 = points.T",
        f"X = np.column_stack([{', '.join(formulas)}])",
    ]

    def rows_for(points: np.ndarray) -> np.ndarray:
        return np.column_stack([function(*points.T) for function in functions])

    classes = None if settings.data in REGRESSIONS else ["0", "1"]
    return Dataset(points, ["x₁", "x₂"], list(inputs), y, "y", classes, code, rows_for, is_toy=True)


def from_sheet(sheet: Sheet, settings: Settings) -> Dataset:
    """The columns of a file that the settings name."""
    categorical, as_classes = sheet.categorical(), settings.task == "classes"
    names = sorted(settings.columns, key=categorical.__contains__)  # Numbers go first, so the plot opens on them.
    chosen = sheet.select(names, settings.target, as_classes)
    code = [
        "# Run this beside the table's file.",
        f"X, y = viz.read_table({sheet.name!r}, {names!r}, {settings.target!r}, classes={as_classes})",
    ]
    if chosen.classes:
        code.append(f"classes = {chosen.classes!r}  # y is the place in this list")
    summary = f"{len(chosen.y):,} rows."
    if lost := len(sheet) - len(chosen.y):
        summary += f" {lost:,} left out for a missing or unreadable cell."
    notes = chosen.notes + sheet.remarks
    notes += [f"{name!r} is one-hot: an input of 0 or 1 for each label." for name in names if name in categorical]
    notes += [
        f"{name!r} cannot be an input, since it holds text such as {column.example_of_text()}, "
        f"and its count of labels is {column.distinct:,}, not 2 to {MOST_CATEGORIES}."
        for name, column in sheet.columns.items()
        if column.distinct and name not in sheet.inputs()
    ]
    inputs = chosen.inputs
    return Dataset(
        chosen.X, inputs, inputs, chosen.y, settings.target, chosen.classes, code, summary=summary, reading_notes=notes
    )


def from_arrays(X: Any, y: Any, model: Module | None) -> Dataset:
    """The user's own lists, arrays or DataFrames. Their own model gets each row in the shape in which it came."""
    require_same_order(X=X, y=y)
    columns = column_names(X)
    names = columns and (expected_columns(model, X) or columns)
    rows = feature_matrix(X, names)
    targets, classes, target_code = _numbered_targets(y, has_a_model=model is not None)
    require_same_rows(X=rows, y=targets)
    points = rows.reshape(len(rows), -1)
    if len(rows) > MOST_ROWS or points.shape[1] > MOST_COLUMNS or len(classes or ()) > MOST_CLASSES:
        raise ValueError(
            f"the playground takes up to {MOST_ROWS:,} rows, {MOST_COLUMNS} features and {MOST_CLASSES} classes"
        )
    shape, dataframe, code = rows.shape[1:], None, "X = np.asarray(X, float)"
    if model is None:
        shape = points.shape[1:]
        code += ".reshape(len(X), -1)"
    elif columns and names and hasattr(X, "iloc"):
        dataframe = X[[X.columns[columns.index(name)] for name in names]]
        code = f"X = X[{list(dataframe.columns)!r}]"
    names = names or [f"x{index}" for index in range(points.shape[1])]
    target, summary = str(getattr(y, "name", None) or "y"), f"{len(rows):,} rows."

    def rows_for(points: np.ndarray) -> np.ndarray:
        return points.reshape(len(points), *shape)

    return Dataset(
        points, names, names, targets, target, classes, [code, target_code], rows_for, summary, dataframe=dataframe
    )


def _numbered_targets(y: Any, has_a_model: bool) -> tuple[np.ndarray, list[str] | None, str]:
    """The targets as numbers, the names of their classes if that is what they are, and the script's line for them."""
    labels = np.asarray(y)
    is_one_a_row = labels.ndim and labels.size == len(labels)
    if is_one_a_row and labels.dtype.kind in "OUS" and any(isinstance(label, str) for label in labels.flat):
        if others := [label for label in labels.flat if not isinstance(label, str)]:
            raise ValueError(f"y has labels of text, and also {others[0]!r}. Drop the rows whose label is missing.")
        classes, numbers = np.unique(labels.ravel(), return_inverse=True)
        return numbers.astype(float), list(map(str, classes)), "y = np.unique(np.ravel(y), return_inverse=True)[1]"
    targets, names = as_finite(y, "y"), None
    if targets.size == len(targets):
        targets = targets.ravel()
        count = len(set(targets))
        # A model's outputs will tell whether these are classes. Without one, 0, 1, 2 and so on are taken for them.
        if not has_a_model and 1 < count <= MOST_CLASSES and set(targets) == set(range(count)):
            names = list(map(str, range(count)))
    return targets, names, "y = np.asarray(y)"
