"""Works out every number and word that the page draws of a run. protocol.js lists the fields.

The layout has what stays the same during a run, such as the network's units and the data's points. A frame has what
changes with each moment, such as the weights and the model's surface.

Arrays travel as base64. A map, which is a small picture of a function over the plot, has one byte for each point of a
grid, and that byte is an index into a palette. So the values −1, 0 and 1 travel as the bytes 0, 127 and 254.
"""

import base64
from functools import cache
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import ArrayLike

from ...engine.explain.wording import Wording
from .. import colors
from .run import Moment, Run
from .toys import FEATURES, REACH, TOYS, toy_data
from .wiring import Wiring

Json = dict[str, Any]

_MOST_POINTS = 1000
_SHADES = 25  # of each class's colour
_CLASS_COLORS = [*colors.SERIES[:6], "#555555", "#b8a900", "#7b4fb5", "#8a5a2b"]

formatted = Wording([], 4).number  # a number as text, with 4 significant digits unless told otherwise


def packed(array: ArrayLike, dtype: type = np.float32) -> str:
    """The array's bytes as base64, for one of JavaScript's typed arrays."""
    with np.errstate(over="ignore"):
        return base64.b64encode(np.asarray(array, dtype).tobytes()).decode()


def _packed_colors(numbers: np.ndarray) -> str:
    """Numbers from −1 to 1, as indices into the palette of signs."""
    return packed(127.5 + 127 * np.clip(np.nan_to_num(numbers), -1, 1), np.uint8)


def _normalised(numbers: np.ndarray, least: float = 1e-300) -> np.ndarray:
    """Each column divided by its largest magnitude, or by `least` if that is more."""
    numbers = np.nan_to_num(numbers)
    return numbers / np.maximum(np.abs(numbers).max(axis=0), least)


def _range_of(numbers: np.ndarray) -> str:
    return f"{formatted(numbers.min(), 3)} to {formatted(numbers.max(), 3)}"


@cache
def palettes() -> Json:
    """The colours for signs, which serve data, neurons and weights, those for classes, and the toy sets' thumbnails."""
    thumbnails = {}
    for name in TOYS:
        X, y = toy_data(name, rows=160)
        signed = 2 * y - 1 if y.min() == 0 else y
        thumbnails[name] = {"places": packed(X / (2 * REACH) + 0.5), "levels": _packed_colors(signed)}
    return {
        "signs": [colors.tint(colors.BLUE if at > 0 else colors.VERMILION, abs(at) / 128) for at in range(-127, 128)],
        "classes": [colors.tint(color, shade / (_SHADES - 1)) for color in _CLASS_COLORS for shade in range(_SHADES)],
        "thumbnails": thumbnails,
    }


class ViewModel:
    """What the page shows of one run. The plot's `axes` are two columns of the data.

    If the data has only one column, the plot is a curve, with the target on its vertical axis.
    """

    def __init__(self, run: Run) -> None:
        problem, data = run.problem, run.problem.data
        self._run, self._problem, self._data, self._classes = run, problem, data, problem.classes or []
        self._wiring = Wiring(problem)
        is_small = len(self._wiring.probed) < 30 and len(problem.parameters) < 1000
        self._side = 48 if is_small else 32  # of a map, in points
        if run.is_eager:
            self._side = 14
        self._is_a_curve = len(data.names) == 1
        count = len(problem.y)
        self._drawn = np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(int)  # the rows that the plot shows
        self._targets = problem.y.reshape(count, -1)[:, 0]

        # The ends of each column's axis, and of the target's.
        low, high = data.points.min(axis=0), data.points.max(axis=0)
        margin = np.where(high > low, 0.06 * (high - low), 1.0)
        self._ends = np.array([low - margin, high + margin])
        target_margin = 0.08 * np.ptp(self._targets) or 1.0
        self._target_ends = self._targets.min() - target_margin, self._targets.max() + target_margin
        if data.is_toy:
            self._ends, self._target_ends = np.array([[-REACH, -REACH], [REACH, REACH]]), (-1.0, 1.0)
        if self._classes:
            self._targets = np.maximum(self._targets, 0)  # The class −1 of a hinge loss is class number 0.
        self.choose_axes(0, 0 if self._is_a_curve else 1)

    def choose_axes(self, across: int, up: int) -> None:
        """Plot these two columns. On the grid, each other column has the value that least squares expects from them."""
        self.axes, self.layout_name = [across, up], uuid4().hex
        points, side = self._data.points, self._side
        low, high = self._ends[:, self.axes]
        # A place in the plot has two coordinates from 0 to 1. The grid is read like a page, from the top left.
        steps = (np.arange(side) + 0.5) / side
        places = np.column_stack([np.tile(steps, side), np.repeat(steps[::-1], side)])
        if self._is_a_curve:
            places = np.linspace([0, 0], 1, 4 * side)
        self._places = (points[:, self.axes] - low) / (high - low)
        coefficients = np.linalg.lstsq(np.insert(self._places, 0, 1, axis=1), points)[0]
        self._grid = np.insert(places, 0, 1, axis=1) @ coefficients
        self._grid[:, self.axes] = low + places * (high - low)
        self._grid_rows = np.ascontiguousarray(self._data.rows_for(self._grid))

    def _height(self, amounts: np.ndarray) -> np.ndarray:
        """Where these lie on the target's axis, from 0 to 1."""
        low, high = self._target_ends
        return (amounts - low) / (high - low)

    # ---- The layout ----

    def layout(self) -> Json:
        """The network and the data."""
        problem, data, classes, wiring = self._problem, self._data, self._classes, self._wiring
        across, up = ([data.names[axis], *(formatted(end, 3) for end in self._ends[:, axis])] for axis in self.axes)
        scale = [data.target, *(formatted(end * problem.scale + problem.centre, 3) for end in self._target_ends)]
        places, targets = self._places[self._drawn], self._targets[self._drawn]
        if self._is_a_curve:
            up = [f"probability of {data.target}", "0", "1"] if classes else scale
            places[:, 1] = 0.05 + 0.9 * targets / (len(classes) - 1) if classes else self._height(targets)
        swatches = [colors.VERMILION, colors.BLUE] if len(classes) == 2 else _CLASS_COLORS
        notes = {  # and whether each applies
            data.summary: data.summary,
            f"{_MOST_POINTS:,} of them are drawn.": len(problem.y) > _MOST_POINTS,
            f"The loss is {problem.loss_code}.": problem.loss_code.startswith("nn.") and not data.is_toy,
            "The plot is a slice, so a point can be right and still lie on another colour.": len(data.names) > 2,
            "The target is standardised.": problem.scale != 1,
            "The plot shows the first target.": problem.y.ndim > 1,
            "This model cannot be compiled, so it trains slowly.": self._run.is_eager,
        }
        return self._network() | {
            "name": self.layout_name,
            "sizes": wiring.sizes,
            "columnsLeftOut": wiring.columns_left_out,
            "groups": list(wiring.groups),
            "parameters": problem.parameter_names,
            "side": self._side,
            "isCurve": self._is_a_curve,
            "names": data.names,
            "axes": self.axes,
            "across": across,
            "up": up,
            "classes": [{"name": name, "colour": colour} for name, colour in zip(classes, swatches)],
            "scale": scale,
            "points": {
                "rows": self._drawn.tolist(),
                "places": packed(places),
                "kinds": packed(targets, np.uint8) if classes else _packed_colors(2 * self._height(targets) - 1),
                "areTest": packed(np.isin(self._drawn, problem.test), np.uint8),
            },
            "notes": [note for note, applies in notes.items() if applies],
            "readingNotes": data.reading_notes,
        }

    def _network(self) -> Json:
        """The units, and the edges as triples of a source's index, a target's index and a weight's index."""
        inputs, *columns = self._wiring.columns
        if self._data.is_toy:  # All the features are listed, so that those that are off can be switched on.
            units = [
                self._input(name, compute(*self._grid.T)) | {"feature": feature, "isOn": name in self._data.inputs}
                for feature, (name, _, compute) in FEATURES.items()
            ]
        else:
            values = self._grid_rows.reshape(len(self._grid), -1).T
            units = [self._input(unit.name, numbers) for unit, numbers in zip(inputs, values)]
        index_of = dict(zip(inputs, (at for at, unit in enumerate(units) if unit.get("isOn", True))))
        probes = {unit: at for at, unit in enumerate(self._wiring.probed)}
        for column in columns:
            is_one_a_class = column is columns[-1] and len(column) == len(self._classes) > 2
            for at, unit in enumerate(column):
                index_of[unit] = len(units)
                name = f"{self._classes[at]}, {unit.name}" if is_one_a_class else unit.name
                units.append({"name": name, "column": unit.column, "bias": unit.bias, "probe": probes.get(unit)})
        edges = [
            [index_of[source], index_of[unit], weight]
            for unit in index_of
            for source, weight in unit.edges
            if source in index_of
        ]
        return {"units": units, "edges": edges}

    def _input(self, name: str, numbers: np.ndarray) -> Json:
        centred = numbers if self._data.is_toy else numbers - numbers.mean()
        return {"name": name, "column": 0, "map": _packed_colors(_normalised(centred)), "range": _range_of(numbers)}

    # ---- A frame ----

    def frame(self) -> Json:
        """The moment that is shown."""
        run, now, problem = self._run, self._run.now, self._problem
        splits, accuracies, are_wrong = (problem.train, problem.test), ["", ""], ""
        with np.errstate(all="ignore"):
            inside, outputs = self._wiring.probe(now.theta, self._grid_rows)
            if self._classes:
                predicted = self._probabilities(self._wiring.probe(now.theta, problem.X)[1]).argmax(axis=1)
                is_wrong = predicted != self._targets
                accuracies = [f"{1 - is_wrong[rows].mean():.1%}" if len(rows) else "" for rows in splits]
                are_wrong = packed(is_wrong[self._drawn], np.uint8)
            return {
                "epoch": now.epoch,
                "at": run.at,
                "stopped": run.stopped,
                "losses": [formatted(loss) if len(rows) else "" for loss, rows in zip(now.losses, splits)],
                "penalised": formatted(now.losses[0] + now.penalty) if now.settings.l1 or now.settings.l2 else "",
                "weights": packed(_normalised(now.theta, 2.0)),
                "gradient": packed(_normalised(now.gradient)),
                "maps": _packed_colors(_normalised(inside, 1.0).T),
                "ranges": list(map(_range_of, inside.T)),
                "curves": packed(list(map(self._chart_row, run.moments))),
                "surface": self._surface(outputs),
                "accuracies": accuracies,
                "areWrong": are_wrong,
            }

    def _chart_row(self, moment: Moment) -> np.ndarray:
        """The epoch, the two losses, and the root mean square of each layer's gradient."""
        if moment.chart_row is None:
            groups = self._wiring.groups.values()
            sizes = [np.linalg.norm(moment.gradient[group]) / len(group) ** 0.5 for group in groups]
            moment.chart_row = np.array([moment.epoch, *moment.losses, *sizes])
        return moment.chart_row

    def _probabilities(self, outputs: np.ndarray) -> np.ndarray:
        """For each row, the probability of each class. With a hinge loss they serve only to choose a shade."""
        match self._problem.output_kind:
            case "probabilities":
                return outputs
            case "logits":
                return np.exp(outputs - np.logaddexp.reduce(outputs, axis=1, keepdims=True))
            case "logit":
                outputs = (1 + np.tanh(outputs / 2)) / 2  # a sigmoid that cannot overflow
            case "sign":
                outputs = (1 + outputs) / 2
        second = np.clip(outputs, 0, 1)
        return np.column_stack([1 - second, second])

    def _surface(self, outputs: np.ndarray) -> str:
        """The model's outputs over the grid: a map, or the heights of one curve after another."""
        if self._classes:
            levels = np.nan_to_num(self._probabilities(outputs))
            if levels.shape[1] == 2:
                levels = levels[:, 1:]  # With two classes, one probability says it all.
        else:
            levels = self._height(outputs[:, :1])
        if self._is_a_curve:
            heights = 0.05 + 0.9 * levels if self._classes else levels
            return packed(np.clip(np.nan_to_num(heights.T), -9, 9))
        count = levels.shape[1]
        if count == 1:
            return _packed_colors(2 * levels - 1)
        confidence = np.clip((levels.max(axis=1) * count - 1) / (count - 1), 0, 1)
        return packed(_SHADES * levels.argmax(axis=1) + np.round(confidence * (_SHADES - 1)), np.uint8)
