"""Checks the rules' answer against finite differences.

Each input is moved a little to the left and a little to the right. If the two sides agree with each other but not with
the rules, a rule is wrong. If they disagree, as those of `abs` do at 0, the function is not differentiable there.
"""

import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ..core.faults import result_is_not_finite
from ..core.graph import forward_order
from ..core.node import number_of
from ..core.op import Op
from ..core.passes import apply_rule
from ..core.pickling import stored
from ..ops.by_hand import KnownDerivatives
from ..ops.nested import Numbers, object_array
from ..ops.vectors import array, data
from ..value import Value
from . import float_jacobian
from .derivatives import Function, as_output

_TOLERANCE = 1e-6  # relative; the measurement itself is usually good to 1e-8


@stored
@dataclass(frozen=True)
class DerivativeCheck:
    """The derivative by one input, by the rules, and as measured just to the left and to the right."""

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


@stored
@dataclass(frozen=True, repr=False)
class GradientReport:
    """What `gradcheck` found, with one line for each input. It is true if every derivative was confirmed."""

    checks: tuple[DerivativeCheck, ...]
    cause: str = ""  # names the op, if one of the user's own has a wrong rule

    @property
    def ok(self) -> bool:
        """Whether every derivative was confirmed. A kink confirms nothing."""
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
    nodes, sources = forward_order(*results), [*variables.flat, *dict.fromkeys(originals.values())]
    columns = dict(zip(sources, float_jacobian.jacobian(nodes, sources, results, strict=True).T))

    def with_one_moved(output: tuple[int, ...], index: tuple[int, ...], x: float) -> float:
        moved = point.copy()
        moved[index] = x
        return number_of(outputs_at(moved)[1][output])

    checks = []
    for row, output in enumerate(np.ndindex(outputs.shape)):
        for index in np.ndindex(point.shape):
            by_rules = columns[variables[index]][row] + (columns[originals[index]][row] if index in originals else 0.0)
            name = (f"output {list(output)}, " if output else "") + f"x{list(index) or ''}"
            checks.append(_check(name, partial(with_one_moved, output, index), float(point[index]), float(by_rules)))
    is_wrong = any(check.verdict == "wrong" for check in checks)
    return GradientReport(tuple(checks), _first_wrong_rule(nodes) if is_wrong else "")


def _first_wrong_rule(nodes: list[Value]) -> str:
    """Check each op of the user's own by itself, on the numbers that it had."""
    for node in nodes:
        if node.op and node.op.is_custom and not isinstance(node.op.rule, KnownDerivatives):
            for index, derivative in enumerate(apply_rule(node)):
                along = partial(_with_input, node.op, node.inputs, index)
                check = _check(f"operand {index}", along, node.inputs[index], derivative)
                if check.verdict == "wrong" and not node.operands[index].is_constant:
                    return f"The rule of the op {node.op.name!r} is at fault. At its {check}"
    return ""


def _with_input(op: Op, inputs: tuple[float, ...], index: int, x: float) -> float:
    return op.forward(*inputs[:index], x, *inputs[index + 1 :])


def _check(name: str, f: Callable[[float], float], x: float, by_rules: float) -> DerivativeCheck:
    sides = [_one_sided_difference(f, x, direction) for direction in (-1, 1)]
    (left, _), (right, _) = sides
    measured = [(estimate, error) for estimate, error in sides if not math.isnan(estimate)]  # one, at a domain's edge
    error = 10 * sum(error for _, error in measured)

    def agree(a: float, b: float) -> bool:
        return math.isfinite(a - b) and abs(a - b) <= _TOLERANCE * max(abs(a), abs(b)) + error

    if not measured or not agree(measured[0][0], measured[-1][0]):
        return DerivativeCheck(name, x, by_rules, left, right, "not differentiable")
    return DerivativeCheck(name, x, by_rules, left, right, "ok" if agree(by_rules, measured[-1][0]) else "wrong")


def _one_sided_difference(f: Callable[[float], float], x: float, direction: int) -> tuple[float, float]:
    """A derivative and its likely error, from the step size at which the estimates settle best.

    Large steps see the curvature and tiny ones see rounding, and where the two meet depends on `f`.
    """
    here = f(x)
    best, best_error, best_noise = math.nan, math.inf, 0.0
    older = old = math.nan
    for size in _step_sizes(x):
        step = (x + direction * size) - x
        if step == 0:  # smaller than the spacing of floats here
            continue
        near, far = f(x + step), f(x + 2 * step)
        estimate = (4 * (near - here) - (far - here)) / (2 * step)  # the curvature cancels
        noise = 4 * sys.float_info.epsilon * max(abs(here), abs(far)) / size
        error = abs(estimate - old) + abs(old - older) / 10 + noise
        if error <= 1e-8 * abs(estimate) < math.inf or (error == noise and estimate == 0):
            return estimate, error
        if error < best_error:
            best, best_error, best_noise = estimate, error, noise
        older, old = old, estimate
    if math.isfinite(best_error) and best_error > 1e-3 * abs(best) + 100 * best_noise + 1e-9:
        return math.copysign(math.inf, best), 0.0  # they never settle: a jump, or a vertical tangent
    return best, best_error


def _step_sizes(x: float) -> Iterator[float]:
    scales = [max(abs(x), 1.0)]
    if 1e-290 < abs(x) < 1e-3 or abs(x) > 1e3:  # f may vary on the scale of x, or on that of 1
        scales.append(min(abs(x), 1.0))
    for scale in scales:
        # A ratio that is no power of 2 keeps rounding errors from agreeing by accident.
        yield from (scale / 30 / 3.3**shrink for shrink in range(18))


def _short(number: float) -> str:
    return f"{round(number, 9) + 0.0:.6g}"
