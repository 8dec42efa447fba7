"""Checks the rules' answer against slopes measured by nudging each input."""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..core.faults import result_is_not_finite
from ..core.graph import nodes_since
from ..core.node import number_of
from ..ops.nested import Numbers, object_array
from ..ops.vectors import array, data
from ..value import Value
from . import as_numbers
from .derivatives import Function, as_output

_TOLERANCE = 1e-6  # relative; the measurement itself is usually good to 1e-8


@dataclass(frozen=True)
class SlopeCheck:
    """One input's slope by the rules, and as measured just to the left and to the right."""

    name: str
    at: float
    by_rules: float
    left: float
    right: float
    verdict: Literal["ok", "wrong", "not differentiable"]

    def __str__(self) -> str:
        place = f"{self.name} = {self.at:g}"
        if self.verdict == "not differentiable":
            sides = f"slopes {_short(self.left)} and {_short(self.right)} on the left and right"
            return f"{place}: not differentiable here, with {sides}; the rules give {self.by_rules:g}"
        measured = self.right if math.isfinite(self.right) else self.left
        if self.verdict == "ok":
            return f"{place}: ok, slope {self.by_rules:.8g}"
        off = f" ({abs(self.by_rules / measured - 1):.2%} off)" if measured else ""
        return f"{place}: wrong gradient: the rules give {self.by_rules:.8g}, nudging gives {measured:.8g}{off}"


@dataclass(frozen=True, repr=False)
class GradientReport:
    """What `gradcheck` found, with one line for each input. It is true if every slope was confirmed."""

    checks: tuple[SlopeCheck, ...]
    cause: str = ""  # names the op, if one of the user's own has a wrong rule

    @property
    def ok(self) -> bool:
        """Whether every slope was confirmed. A kink confirms nothing."""
        return all(check.verdict == "ok" for check in self.checks)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n".join([*map(str, self.checks), self.cause]).rstrip()


def gradcheck(f: Function, at: Numbers) -> GradientReport:
    """Compare the gradient of `f` at a point with finite differences. `f` takes one number or one array.

    If the point is made of Values, such as a model's parameters, `f` may also use those Values themselves.
    """
    point, given = data(at), object_array(at)
    originals = {index: entry for index, entry in np.ndenumerate(given) if isinstance(entry, Value) and not entry.op}

    def outputs_at(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        variables = array(numbers, label="x")
        try:
            for index, original in originals.items():
                original.data = float(numbers[index])
            return variables, object_array(f(variables.copy() if variables.ndim else variables.item()))
        finally:
            for index, original in originals.items():
                original.data = float(point[index])

    variables, outputs = outputs_at(point)
    results = list(map(as_output, outputs.flat))
    for result in results:
        if not math.isfinite(result.data):
            raise result_is_not_finite(result)
    nodes, sources = nodes_since(0, results)[0], [*variables.flat, *dict.fromkeys(originals.values())]
    slopes = dict(zip(sources, as_numbers.jacobian(nodes, sources, results, strict=True).T))

    checks = []
    for row, output in enumerate(np.ndindex(outputs.shape)):
        for index in np.ndindex(point.shape):

            def along(x: float, output: tuple[int, ...] = output, index: tuple[int, ...] = index) -> float:
                moved = point.copy()
                moved[index] = x
                return number_of(outputs_at(moved)[1][output])

            by_rules = slopes[variables[index]][row] + (slopes[originals[index]][row] if index in originals else 0.0)
            name = (f"output {list(output)}, " if output else "") + f"x{list(index) or ''}"
            checks.append(_check(name, along, float(point[index]), float(by_rules)))
    is_wrong = any(check.verdict == "wrong" for check in checks)
    return GradientReport(tuple(checks), _first_wrong_rule(nodes) if is_wrong else "")


def _first_wrong_rule(nodes: list[Value]) -> str:
    """Check each op of the user's own by itself, on the numbers that it had."""
    for node in nodes:
        if node.op and node.op.is_custom:
            for index, slope in enumerate(node.op.rule(*node.inputs)):

                def along(x: float, node: Value = node, index: int = index) -> float:
                    assert node.op is not None
                    return node.op.forward(*node.inputs[:index], x, *node.inputs[index + 1 :])

                check = _check(f"operand {index}", along, node.inputs[index], slope)
                if check.verdict == "wrong" and not node.operands[index].is_constant:
                    return f"The rule of the op {node.op.name!r} is at fault. At its {check}"
    return ""


def _check(name: str, f: Callable[[float], float], x: float, by_rules: float) -> SlopeCheck:
    sides = [_one_sided_slope(f, x, direction) for direction in (-1, 1)]
    (left, _), (right, _) = sides
    measured = [(slope, doubt) for slope, doubt in sides if not math.isnan(slope)]  # one, at a domain's edge
    doubt = 10 * sum(doubt for _, doubt in measured)

    def agree(a: float, b: float) -> bool:
        return math.isfinite(a - b) and abs(a - b) <= _TOLERANCE * max(abs(a), abs(b)) + doubt

    if not measured or not agree(measured[0][0], measured[-1][0]):
        return SlopeCheck(name, x, by_rules, left, right, "not differentiable")
    return SlopeCheck(name, x, by_rules, left, right, "ok" if agree(by_rules, measured[-1][0]) else "wrong")


def _one_sided_slope(f: Callable[[float], float], x: float, direction: int) -> tuple[float, float]:
    """A slope and its likely error, from the step size at which the estimates settle best.

    Large steps see the curvature and tiny ones see rounding, and where the two meet depends on `f`.
    """
    here = f(x)
    best, best_doubt, best_noise = math.nan, math.inf, 0.0
    older = old = math.nan
    for size in _step_sizes(x):
        step = (x + direction * size) - x
        if step == 0:  # smaller than the spacing of floats here
            continue
        near, far = f(x + step), f(x + 2 * step)
        estimate = (4 * (near - here) - (far - here)) / (2 * step)  # the curvature cancels
        noise = 4 * sys.float_info.epsilon * max(abs(here), abs(far)) / size
        doubt = abs(estimate - old) + abs(old - older) / 10 + noise
        if doubt <= 1e-8 * abs(estimate) < math.inf or (doubt == noise and estimate == 0):
            return estimate, doubt
        if doubt < best_doubt:
            best, best_doubt, best_noise = estimate, doubt, noise
        older, old = old, estimate
    if math.isfinite(best_doubt) and best_doubt > 1e-3 * abs(best) + 100 * best_noise + 1e-9:
        return math.copysign(math.inf, best), 0.0  # they never settle: a jump, or a vertical tangent
    return best, best_doubt


def _step_sizes(x: float) -> Iterator[float]:
    scales = [max(abs(x), 1.0)] + ([min(abs(x), 1.0)] if 1e-290 < abs(x) < 1e-3 or abs(x) > 1e3 else [])
    for scale in scales:
        # A ratio that is no power of 2 keeps rounding errors from agreeing by accident.
        yield from (scale / 30 / 3.3**shrink for shrink in range(18))


def _short(slope: float) -> str:
    return f"{round(slope, 9) + 0.0:.6g}"
