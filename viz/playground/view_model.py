"""Works out what the page shows of a run: a layout that stays, and a frame for each moment. See protocol.js.

Arrays travel as base64. A map is one byte for each point of a grid, which is an index into a palette.
"""

import base64
from functools import cache

import numpy as np

from ...engine.explain.wording import Wording
from .. import colors
from .run import Moment, Run
from .toys import FEATURES, REACH, TOYS, toy_data
from .wiring import Wiring

Data = dict[str, object]

_MOST_POINTS = 1000
_SHADES = 25  # of each class's colour
_CLASS_COLORS = [*colors.SERIES[:6], "#555555", "#b8a900", "#7b4fb5", "#8a5a2b"]
number = Wording([], 4).number


def packed(array: np.ndarray, dtype: type = np.float32) -> str:
    """For JavaScript's typed arrays."""
    with np.errstate(over="ignore"):
        return base64.b64encode(np.asarray(array, dtype).tobytes()).decode()


def _levels(shares: np.ndarray) -> np.ndarray:
    """From −1 to 1, as indices into the scale of signs."""
    return (127.5 + 127 * np.clip(np.nan_to_num(shares), -1, 1)).astype(np.uint8)


def _shares(numbers: np.ndarray, least: float) -> np.ndarray:
    """Of the largest size in each column, or of `least` if that is more."""
    numbers = np.nan_to_num(numbers)
    return numbers / np.maximum(np.abs(numbers).max(axis=0), least)


@cache
def palettes() -> Data:
    """One scale serves data, neurons and weights. With several classes, the surface has a scale for each."""
    thumbnails = {name: toy_data(name, rows=160) for name in TOYS}
    return {
        "signs": [
            colors.tint(colors.BLUE if level > 127 else colors.VERMILION, abs(level - 127) / 128)
            for level in range(255)
        ],
        "classes": [colors.tint(color, shade / (_SHADES - 1)) for color in _CLASS_COLORS for shade in range(_SHADES)],
        "thumbnails": {
            name: {
                "places": packed(X / (2 * REACH) + 0.5),
                "levels": packed(_levels(2 * y - 1 if y.min() == 0 else y), np.uint8),
            }
            for name, (X, y) in thumbnails.items()
        },
    }


class Scenery:
    """The plot's `axes` are two columns of the data, or with only one, that and the target."""

    def __init__(self, run: Run) -> None:
        self.run, self.problem, self.data = run, run.problem, run.problem.data
        self.wiring = Wiring(self.problem, run.parameters)
        self._side = 14 if run.is_eager else 48 if len(self.wiring.probed) < 30 and len(run.parameters) < 1000 else 32
        self._is_a_curve = len(self.data.names) == 1
        self._first_target = self.problem.y.reshape(len(self.problem.y), -1)[:, 0]
        self._classes = (
            (self._first_target > 0 if self.problem.output == "sign" else self._first_target).astype(int)
            if self.data.classes
            else None
        )
        count = len(self.problem.y)
        self._drawn = np.unique(np.linspace(0, count - 1, min(count, _MOST_POINTS)).astype(int))
        self.turn(0, min(1, len(self.data.names) - 1))

    def turn(self, across: int, up: int) -> None:
        """Choose the axes. Each other column takes the number that is typical for the two, by least squares."""
        points, side, self.axes = self.data.points, self._side, (across, up)
        low, high = points.min(axis=0), points.max(axis=0)
        margin = np.where(high > low, 0.06 * (high - low), 1.0)
        self._low: np.ndarray
        self._high: np.ndarray
        self._low, self._high = (
            (np.full(2, -REACH), np.full(2, REACH)) if self.data.is_toy else (low - margin, high + margin)
        )
        steps = (np.arange(side) + 0.5) / side
        shares = np.column_stack([np.tile(steps, side), np.repeat(steps[::-1], side)])
        if self._is_a_curve:
            shares = np.linspace(0, 1, 4 * side)[:, None].repeat(2, axis=1)
        chosen = [across, up]
        ends = self._low[chosen], self._high[chosen]
        design = np.column_stack([np.ones(len(points)), (points[:, chosen] - ends[0]) / (ends[1] - ends[0])])
        self._grid = np.column_stack([np.ones(len(shares)), shares]) @ np.linalg.lstsq(design, points)[0]
        self._grid[:, chosen], self._places = ends[0] + shares * (ends[1] - ends[0]), design[self._drawn, 1:]
        self._rows = np.ascontiguousarray(self.data.rows_for(self._grid))

    # ---- What stays ----

    def layout(self) -> Data:
        """The network and the data."""
        data, wiring, (across, up) = self.data, self.wiring, self.axes
        units: list[Data] = []
        inputs = self._rows.reshape(len(self._rows), -1).T
        offered = (
            {name: (feature, compute(*self._grid.T)) for feature, (name, _, compute) in FEATURES.items()}
            if data.is_toy
            else {}
        )
        at_name = {name: at for at, name in enumerate(offered)}
        for name, (feature, numbers) in offered.items():
            units.append(self._input(name, numbers) | {"feature": feature, "isOn": name in data.inputs})
        index = {}
        for column, members in enumerate(wiring.columns):
            for unit in members:
                index[unit] = at_name.get(unit.name, len(units)) if unit.kind == "input" else len(units)
                if unit.kind != "input":
                    found = wiring.probed.index(unit) if unit in wiring.probed else None
                    is_a_class = unit in wiring.columns[-1] and len(members) == len(data.classes or ()) > 2
                    name = f"{(data.classes or [])[members.index(unit)]}, {unit.name}" if is_a_class else unit.name
                    units.append({"name": name, "column": column, "bias": unit.bias, "probe": found})
                elif not offered:
                    units.append(self._input(unit.name, inputs[unit.place]))
        edges = [
            [index[source], at, weight]
            for unit, at in index.items()
            for source, weight in unit.edges
            if source in index
        ]

        low, high = self._target_range()
        heights = (self._first_target[self._drawn] - low) / (high - low)
        vertical = [
            f"probability of {data.target}" if data.classes else data.target,
            *map(self._in_real_units, (low, high)),
        ]
        if data.classes:
            heights = 0.05 + 0.9 * (self._classes if self._classes is not None else heights)[self._drawn] / (
                len(data.classes) - 1
            )
            vertical = [vertical[0], "0", "1"]
        is_test = np.isin(self._drawn, self.problem.test)
        swatches = [colors.VERMILION, colors.BLUE] if len(data.classes or ()) == 2 else _CLASS_COLORS
        return {
            "units": units,
            "edges": edges,
            "sizes": wiring.sizes,
            "columnsLeftOut": wiring.columns_left_out,
            "groups": list(wiring.groups),
            "parameters": self.run.names,
            "side": self._side,
            "isCurve": self._is_a_curve,
            "names": data.names,
            "axes": self.axes,
            "across": [data.names[across], number(self._low[across], 3), number(self._high[across], 3)],
            "up": vertical
            if self._is_a_curve
            else [data.names[up], number(self._low[up], 3), number(self._high[up], 3)],
            "classes": [{"name": name, "colour": colour} for name, colour in zip(data.classes or (), swatches)],
            "scale": [data.target, *map(self._in_real_units, (low, high))],
            "points": {
                "rows": self._drawn.tolist(),
                "places": packed(np.column_stack([self._places[:, 0], heights]) if self._is_a_curve else self._places),
                "kinds": packed(
                    self._classes[self._drawn]
                    if self._classes is not None
                    else _levels(self._as_share(self._first_target[self._drawn])),
                    np.uint8,
                ),
                "areTest": packed(is_test, np.uint8),
            },
            "notes": self._notes(),
        }

    def _input(self, name: str, numbers: np.ndarray) -> Data:
        centred = numbers if self.data.is_toy else numbers - numbers.mean()
        span = f"{number(numbers.min(), 3)} to {number(numbers.max(), 3)}"
        return {"name": name, "column": 0, "map": packed(_levels(_shares(centred, 1e-300)), np.uint8), "range": span}

    def _notes(self) -> list[str]:
        notes = [self.data.note]
        notes += [f"{_MOST_POINTS:,} of them are drawn."] * (len(self._drawn) < len(self.problem.y))
        notes += (
            [f"The loss is {self.problem.loss_code}."]
            * self.problem.loss_code.startswith("nn.")
            * (not self.data.is_toy)
        )
        notes += ["The plot is a slice, so a point can be right and still lie on another colour."] * (
            len(self.data.names) > 2
        )
        notes += ["The target is standardised."] * (self.problem.scale != 1)
        notes += ["The plot shows the first target."] * (self.problem.y.ndim > 1)
        notes += ["This model cannot be compiled, so it trains slowly."] * self.run.is_eager
        return list(filter(None, notes))

    def _target_range(self) -> tuple[float, float]:
        if self.data.is_toy:
            return -1.0, 1.0
        low, high = self._first_target.min(), self._first_target.max()
        margin = 0.08 * (high - low) or 1.0
        return low - margin, high + margin

    def _as_share(self, amounts: np.ndarray) -> np.ndarray:
        low, high = self._target_range()
        return 2 * (amounts - low) / (high - low) - 1

    def _in_real_units(self, amount: float) -> str:
        return number(amount * self.problem.scale + self.problem.centre, 3)

    # ---- What changes ----

    def frame(self) -> Data:
        """The moment that is shown."""
        run, now = self.run, self.run.now
        with np.errstate(all="ignore"):
            inside, outputs = self.wiring.probe(now.theta, self._rows)
            return {
                "epoch": now.epoch,
                "at": run.at,
                "stopped": run.stopped,
                "losses": [
                    number(loss) if len(rows) else ""
                    for loss, rows in zip(now.losses, (self.problem.train, self.problem.test))
                ],
                "penalised": number(now.losses[0] + now.penalty) if now.settings.l1 or now.settings.l2 else "",
                "weights": packed(_shares(now.theta, 2.0)),
                "gradient": packed(_shares(now.gradient, 1e-300)),
                "maps": packed(_levels(_shares(inside, 1.0)).T, np.uint8),
                "ranges": [
                    f"{number(low, 3)} to {number(high, 3)}"
                    for low, high in zip(inside.min(axis=0), inside.max(axis=0))
                ],
                "curves": packed(np.array(list(map(self._curves, run.moments)))),
                **self._surface(outputs),
                **self._accuracy(),
            }

    def _curves(self, moment: Moment) -> np.ndarray:
        """The epoch, the two losses, and the root mean square of each layer's gradient."""
        if moment.curves is None:
            sizes = [
                np.linalg.norm(moment.gradient[group]) / len(group) ** 0.5 for group in self.wiring.groups.values()
            ]
            moment.curves = np.array([moment.epoch, *moment.losses, *sizes])
        return moment.curves

    def _chances(self, outputs: np.ndarray) -> np.ndarray:
        """Of each class. For a hinge's score they are only a shade."""
        kind = self.problem.output
        if kind in ("scores", "probabilities"):
            return (
                outputs
                if kind == "probabilities"
                else np.exp(outputs - np.logaddexp.reduce(outputs, axis=1, keepdims=True))
            )
        second = np.clip({"score": (1 + np.tanh(outputs / 2)) / 2, "sign": (1 + outputs) / 2}.get(kind, outputs), 0, 1)
        return np.column_stack([1 - second, second])

    def _surface(self, outputs: np.ndarray) -> Data:
        chances = np.nan_to_num(self._chances(outputs)) if self.data.classes else None
        if self._is_a_curve:
            heights = (
                (1 + self._as_share(outputs[:, :1])) / 2
                if chances is None
                else 0.05 + 0.9 * chances[:, int(chances.shape[1] == 2) :]
            )
            return {"surface": packed(np.clip(np.nan_to_num(heights.T), -9, 9))}
        if chances is None or chances.shape[1] == 2:
            shares = self._as_share(outputs[:, 0]) if chances is None else 2 * chances[:, 1] - 1
            return {"surface": packed(_levels(shares), np.uint8)}
        sureness = np.clip((chances.max(axis=1) * chances.shape[1] - 1) / (chances.shape[1] - 1), 0, 1)
        return {"surface": packed(_SHADES * chances.argmax(axis=1) + np.round(sureness * (_SHADES - 1)), np.uint8)}

    def _accuracy(self) -> Data:
        if self._classes is None:
            return {"accuracies": ["", ""], "areWrong": ""}
        is_wrong = (
            self._chances(self.wiring.probe(self.run.now.theta, self.problem.X)[1]).argmax(axis=1) != self._classes
        )
        shares = [
            f"{1 - is_wrong[rows].mean():.1%}" if len(rows) else "" for rows in (self.problem.train, self.problem.test)
        ]
        return {"accuracies": shares, "areWrong": packed(is_wrong[self._drawn], np.uint8)}
