"""A problem: the data, the model and the loss, and the lines of a script that set up the same."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ... import nn
from ...engine.core.node import number_of
from ...engine.data.rows import Argument, RowRunner
from ...engine.data.tables import as_finite, column_names, feature_matrix, require_same_order, require_same_rows
from ...engine.ops.choices import pick
from ...engine.ops.exponentials import log
from ...engine.state import State
from ...engine.state.snapshots import Snapshot
from ...engine.value import Value
from ...nn.modes import predicting
from ...nn.module import expected_columns
from ...nn.regression.base import Regression
from ...nn.training.losses import Loss
from ...nn.training.steps import Stepping
from .columns import MOST_CLASSES
from .settings import GIVEN, Settings
from .tables import MOST_CATEGORIES, MOST_COLUMNS, MOST_ROWS, Sheet
from .toys import FEATURES, REGRESSIONS, TOYS, toy_data

MOST_PARAMETERS = 10_000


@dataclass
class Data:
    """`points` has a column for each of `names`, and `rows_for` turns points into what the model takes."""

    points: np.ndarray
    names: list[str]
    y: np.ndarray
    target: str
    classes: list[str] | None
    inputs: list[str]  # the names of what the model takes
    code: list[str]
    rows_for: Callable[[np.ndarray], np.ndarray] = np.asarray
    note: str = ""  # any lines after its first say how a file was read
    is_toy: bool = False
    table: Any = None  # the user's DataFrame, whose rows a model may read by name


class Given:
    """What the user brought, if anything. It is checked at once."""

    def __init__(
        self,
        model: nn.Module | None = None,
        X: Any = None,
        y: Any = None,
        loss: Loss | None = None,
        optimizer: Stepping | None = None,
        sheet: Sheet | None = None,
    ) -> None:
        model = model.layer if isinstance(model, Regression) else model
        if not isinstance(model, nn.Module | None):
            raise TypeError(
                f"the model must be an nn.Module, not {type(model).__name__}. For data alone, pass X= and y=."
            )
        if (X is None) != (y is None):
            raise TypeError("give both X and y, or neither")
        if loss is not None and not callable(loss):
            raise TypeError(f"loss must be a function such as nn.mse, not {loss!r}")
        if optimizer is not None and (
            model is None or isinstance(optimizer, str | type) or not hasattr(optimizer, "step")
        ):
            raise TypeError("optimizer must be an object such as nn.Adam(model.parameters()), given with its model")
        self.model, self.loss, self.optimizer, self.sheet = model, loss, optimizer, sheet
        self.data = None if X is None else _own_data(X, y, model)
        if model is not None:
            state, count = State(model), len(model.parameters())
            _outputs_of(model, self.data or _toy(Settings()))
            if len(model.parameters()) == count:  # otherwise it makes its parameters at its first call
                state.restore()
            if not 0 < (count := len(model.parameters())) <= MOST_PARAMETERS:
                raise ValueError(
                    f"the model has {count:,} parameters, and the playground takes 1 to {MOST_PARAMETERS:,}"
                )

    def first_settings(self) -> Settings:
        """What the page opens with. The user's own model sees all of its data, as it would in `nn.fit`."""
        settings = Settings()
        if self.data or self.sheet:
            rows = len(self.data.y) if self.data else len(self.sheet or ())
            settings = for_real_data(replace(settings, data=GIVEN if self.data else "table"), rows)
        if self.model is not None and self.data:
            settings = replace(settings, share=100, seed=0)
        if self.optimizer is not None:
            settings = replace(settings, optimizer=GIVEN, lr=float(getattr(self.optimizer, "lr", 0)))
        return settings


def for_real_data(settings: Settings, rows: int) -> Settings:
    """Settings under which a table learns well. A tiny one has no rows to spare for a test."""
    share = 80 if rows >= 20 else 100
    return replace(
        settings, share=share, layers=(6,), optimizer="adam", lr=0.01, batch=32, columns=(), target="", task=""
    )


@dataclass
class Problem:
    """Targets that are amounts may have been standardised: in real units they are `y × scale + centre`."""

    data: Data
    model: nn.Module
    X: np.ndarray
    y: np.ndarray
    train: np.ndarray
    test: np.ndarray
    loss: Loss = nn.mse
    loss_code: str = "loss"
    output: str = "amount"  # or, for classes: "score", "sign", "probability", "scores", "probabilities"
    code: list[str] = field(default_factory=list)
    centre: float = 0.0
    scale: float = 1.0


def settled(settings: Settings, given: Given, sheet: Sheet | None) -> Settings:
    """With what was left open filled in."""
    if (settings.data == "table" and sheet is None) or (settings.data == GIVEN and given.data is None):
        raise ValueError("these settings are for a table that is not open. Drop its file on the page.")
    if settings.optimizer == GIVEN and given.optimizer is None:
        raise ValueError("these settings are for an optimiser that was not given")
    if settings.data != "table" or sheet is None:
        return replace(settings, columns=(), target="", task="")
    target = settings.target or sheet.likely_target()
    if target not in sheet.columns:
        raise ValueError(f"there is no column {target!r} in {sheet.name}")
    columns = [name for name in dict.fromkeys(settings.columns) if name != target] or sheet.likely_features(target)
    task = settings.task or ("classes" if sheet.has_classes(target) else "amounts")
    return replace(settings, columns=tuple(columns), target=target, task=task)


def set_up(settings: Settings, given: Given, sheet: Sheet | None) -> Problem:
    """The problem for settings that are `settled`."""
    data = (
        _toy(settings) if settings.data in TOYS else _table(settings, sheet) if settings.data == "table" else given.data
    )
    assert data is not None
    X, y, code = data.rows_for(data.points), data.y, data.code[:]
    order, count = (
        np.random.default_rng(settings.seed).permutation(len(X)),
        max(round(len(X) * settings.share / 100), 1),
    )
    train, test = np.sort(order[:count]), np.sort(order[count:])
    code += [
        f"order = np.random.default_rng({settings.seed}).permutation(len(X))",
        f"train, test = np.sort(order[:{count}]), np.sort(order[{count}:])",
    ]
    model, centre, scale = given.model, 0.0, 1.0
    if model is None:
        sizes = [*settings.layers, len(data.classes) if data.classes and len(data.classes) > 2 else y[0].size]
        model = nn.MLP(X.shape[1], sizes, activation=settings.activation, seed=settings.seed)
        made = f"nn.MLP({X.shape[1]}, {sizes}, activation={settings.activation!r}, seed={settings.seed})"
        if not data.is_toy:
            model, made = (
                nn.Sequential(nn.Standardize(X[train]), model),
                f"nn.Sequential(nn.Standardize(X[train]), {made})",
            )
        if not (data.is_toy or data.classes):
            centre, scale = float(y[train].mean()), float(y[train].std()) or 1.0
            y = (y - centre) / scale
            code += ["centre, scale = y[train].mean(), y[train].std() or 1.0", "y = (y - centre) / scale"]
        code += ["", f"model = {made}"]
        if settings.data == "table":  # so that the model's file says which category each input stands for
            model.feature_names = data.inputs
            code.append(f"model.feature_names = {data.inputs!r}")
    problem = Problem(data, model, X, y, train, test, code=code, centre=centre, scale=scale)
    with leaving_no_trace(given.model, given.loss):
        _choose_the_loss(problem, given)
    return problem


@contextmanager
def leaving_no_trace(*code: object) -> Iterator[None]:
    """Takes back whatever the user's model and loss do within this, such as counting their calls or drawing numbers."""
    state = State(*code)
    try:
        yield
    finally:
        state.restore()


def _toy(settings: Settings) -> Data:
    points, y = toy_data(settings.data, settings.noise / 100, settings.seed)
    names, formulas, functions = zip(*map(FEATURES.__getitem__, settings.features))
    code = [
        f"points, y = viz.toy_data({settings.data!r}, noise={settings.noise / 100}, seed={settings.seed})",
        "x1, x2 = points.T",
        f"X = np.column_stack([{', '.join(formulas)}])",
    ]

    def rows_for(points: np.ndarray) -> np.ndarray:
        return np.column_stack([function(*points.T) for function in functions])

    classes = None if settings.data in REGRESSIONS else ["0", "1"]
    return Data(points, ["x₁", "x₂"], y, "y", classes, list(names), code, rows_for, is_toy=True)


def _table(settings: Settings, sheet: Sheet | None) -> Data:
    assert sheet is not None
    # Numbers go first, so that the plot opens on two of them.
    names, as_classes = sorted(settings.columns, key=sheet.categorical().__contains__), settings.task == "classes"
    chosen = sheet.select(names, settings.target, as_classes)
    code = [
        "# Run this beside the table's file.",
        f"X, y = viz.read_table({sheet.name!r}, {names!r}, {settings.target!r}, classes={as_classes})",
    ]
    if chosen.classes:
        code.append(f"classes = {chosen.classes!r}  # y is the place in this list")
    count = f"{len(chosen.y):,} rows."
    if len(chosen.y) < len(sheet):
        count += f" {len(sheet) - len(chosen.y):,} left out for a missing or unreadable cell."
    details = chosen.notes + sheet.remarks
    details += [
        f"{name!r} is one-hot: an input of 0 or 1 for each label." for name in names if name in sheet.categorical()
    ]
    details += [
        f"{name!r} cannot be an input, since it holds text such as {column.example_of_text()}, "
        f"and its count of labels is {column.distinct:,}, not 2 to {MOST_CATEGORIES}."
        for name, column in sheet.columns.items()
        if column.distinct and name not in sheet.inputs()
    ]
    note = "\n".join([count, *details])
    return Data(chosen.X, chosen.inputs, chosen.y, settings.target, chosen.classes, chosen.inputs, code, note=note)


def _own_data(X: Any, y: Any, model: nn.Module | None) -> Data:
    require_same_order(X=X, y=y)
    names = column_names(X) and (expected_columns(model, X) or column_names(X))
    rows, labels, classes, code = feature_matrix(X, names), np.asarray(y), None, ["y = np.asarray(y)"]
    if (
        labels.dtype.kind in "OUS"
        and labels.size == len(labels)
        and any(isinstance(label, str) for label in labels.flat)
    ):
        if strangers := [label for label in labels.flat if not isinstance(label, str)]:
            raise ValueError(f"y has labels of text, and also {strangers[0]!r}. Drop the rows whose label is missing.")
        classes, numbered = np.unique(labels.ravel(), return_inverse=True)
        targets, code = numbered.astype(float), ["y = np.unique(np.ravel(y), return_inverse=True)[1]"]
    else:
        targets = as_finite(y, "y")
        targets = targets.ravel() if targets.size == len(targets) else targets
        if (
            model is None
            and targets.ndim == 1
            and set(targets) == set(range(len(set(targets))))
            and 1 < len(set(targets)) <= MOST_CLASSES
        ):
            classes = np.unique(targets).astype(int)
    require_same_rows(X=rows, y=targets)
    points, shape = rows.reshape(len(rows), -1), rows.shape[1:] if model is not None else (-1,)
    if len(rows) > MOST_ROWS or points.shape[1] > MOST_COLUMNS or (classes is not None and len(classes) > MOST_CLASSES):
        raise ValueError(
            f"the playground takes up to {MOST_ROWS:,} rows, {MOST_COLUMNS} features and {MOST_CLASSES} classes"
        )
    shown = names or [f"x{index}" for index in range(points.shape[1])]
    table = (
        X[[X.columns[(column_names(X) or []).index(name)] for name in names]]
        if names and model is not None and hasattr(X, "iloc")
        else None
    )
    code.insert(
        0,
        f"X = X[{list(table.columns)!r}]"
        if table is not None
        else "X = np.asarray(X, float)" + ".reshape(len(X), -1)" * (model is None),
    )
    target, named = str(getattr(y, "name", None) or "y"), None if classes is None else list(map(str, classes))
    return Data(
        points,
        shown,
        targets,
        target,
        named,
        shown,
        code,
        lambda points: points.reshape(len(points), *shape),
        f"{len(rows):,} rows.",
        table=table,
    )


def argument_for(data: Data) -> Argument:
    """How the model takes a row."""
    return Argument("x", data.rows_for(data.points[:1]).shape[1:], None if data.table is None else data.names)


def _outputs_of(model: nn.Module, data: Data, row: int = 0) -> list[Any]:
    return list(RowRunner(predicting(model), [argument_for(data)]).play([data.rows_for(data.points[[row]])], 0).flat)


def _gives_probabilities(model: nn.Module, data: Data) -> bool:
    """Whether it does so whatever its weights are. That holds however the sigmoid or the softmax was written."""
    snapshot, random, seen = Snapshot(model.parameters()), np.random.default_rng(0), []
    own = snapshot.numbers()
    try:
        for _ in range(12):
            snapshot.write(random.normal(0, 3, len(own)))
            with suppress(ArithmeticError, ValueError):
                seen.append(list(map(number_of, _outputs_of(model, data, int(random.integers(len(data.y)))))))
    finally:
        snapshot.write(own)
    outputs = np.array([each for each in seen if not np.isnan(each).any()])
    are_shares = len(outputs) and outputs.min() >= 0 and outputs.max() <= 1
    return bool(are_shares and (outputs.shape[1] == 1 or np.allclose(outputs.sum(axis=1), 1)))


def _choose_the_loss(problem: Problem, brought: Given) -> None:
    """Work out from the outputs and the targets what the outputs mean."""
    data, y, given = problem.data, problem.y, brought.loss
    _, *others = outputs = _outputs_of(problem.model, data)
    labels = set(y.tolist()) if y.ndim == 1 and problem.scale == 1 and not (data.is_toy and not data.classes) else {0.5}
    loss: Loss = nn.mse
    code = "nn.mse"
    if others and labels <= set(range(len(outputs))):
        if len(outputs) > MOST_CLASSES:
            raise ValueError(f"the model has {len(outputs)} classes, and the playground takes {MOST_CLASSES}")
        problem.output, loss, code = "scores", nn.cross_entropy, "nn.cross_entropy"
        if brought.model is not None and _gives_probabilities(problem.model, data):
            problem.output, loss, code = "probabilities", _surprise, "lambda p, t: -cg.log(cg.pick(p, t))"
        classes = [*(data.classes or ()), *map(str, range(len(data.classes or ()), len(outputs)))]
    elif not others and labels <= {0, 1}:
        is_squashed = (brought.model is not None and _gives_probabilities(problem.model, data)) or (
            given is not None and _is_least_at_the_target(given)
        )
        problem.output, classes = "probability" if is_squashed else "score", data.classes or ["0", "1"]
        loss, code = (loss, code) if is_squashed else (nn.binary_cross_entropy, "nn.binary_cross_entropy")
    elif not others and labels == {-1, 1}:
        problem.output, loss, code, classes = "sign", nn.hinge, "nn.hinge", ["−1", "1"]
    elif given is None and (data.classes or len(outputs) != y[0].size):
        wanted = f"{len(data.classes)} classes" if data.classes else f"{y[0].size} for each row"
        raise ValueError(f"the model has {len(outputs)} outputs, but y has {wanted}. Classes are numbered from 0.")
    else:
        classes = None
    problem.data = replace(data, classes=classes)
    problem.loss, problem.loss_code = loss if given is None else given, code if given is None else "loss"


def _surprise(probabilities: Any, target: Any) -> Any:
    return -log(pick(probabilities, target))


def _is_least_at_the_target(loss: Loss) -> bool:
    """As a squared error is. A loss of scores keeps falling past it."""
    try:
        return number_of(loss(Value(1.0), 1.0)) < number_of(loss(Value(3.0), 1.0))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return False
