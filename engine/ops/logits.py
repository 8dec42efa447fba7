"""Ops on logits, a classifier's raw outputs: logsumexp, softmax and the cross-entropies."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, overload

import numpy as np

from ..core.arithmetic import divisor, log1p, maximum, pick, total, where
from ..core.node import Node, number_of
from ..core.numbers import OFF, as_number, recorder_among, unmasked
from ..core.op import LocalDerivatives, Op
from ..value import Value
from . import choices, sums
from .activations import sigmoid, softplus
from .branching import indexable
from .broadcasting import Axes, Axis, Result, Scalar, at_least_one, evaluate, reduce_over
from .choices import Row
from .exponentials import exp
from .nested import Floats, Numbers, as_result_array, is_collection, object_array

_MOST_LOGITS_IN_A_NODE = 10


def _exponentials(logits: Sequence[float]) -> tuple[float, list[float]]:
    """The top logit, and exp(logit − top) for each logit, which cannot overflow."""
    top = maximum(*logits)
    shift = where(abs(top) < math.inf, top, 0.0)  # inf − inf would be NaN
    return top, [exp(logit - shift) for logit in logits]


def _logsumexp(*logits: float, minus: float = 0.0) -> float:
    """ln Σ exp(logit) − minus. So that no digits are lost, the top logit's term, 1, is kept out of the sum."""
    top, exponentials = _exponentials(logits)
    others = total(*(where(logit == top, 0.0, term) for logit, term in zip(logits, exponentials)))
    ties = total(*(logit == top for logit in logits)) - 1
    return (top - minus) + log1p(others + ties)


def logsumexp_rule(*logits: float) -> LocalDerivatives:
    """The derivatives of this smooth maximum are the softmax of the logits."""
    _, exponentials = _exponentials(logits)
    scale = 1 / divisor(total(*exponentials))
    return [term * scale for term in exponentials]


LOGSUMEXP = Op("logsumexp", _logsumexp, logsumexp_rule, ["exp({this} − {out})"])


@overload
def logsumexp(logits: Floats, axis: None = None) -> float: ...
@overload
def logsumexp(logits: Numbers, axis: None = None) -> Value: ...
@overload
def logsumexp(logits: Numbers, axis: Axes) -> np.ndarray: ...
def logsumexp(logits: Numbers, axis: Axis = None) -> Result:
    """ln Σ exp(logit), a smooth maximum, without overflow. With an `axis`, along it."""
    if axis is not None:
        return reduce_over(logsumexp, logits, axis)
    return evaluate(LOGSUMEXP, *at_least_one("logsumexp", logits))


def _below_top(logits: Sequence[Any]) -> list[Any]:
    """The logits minus the top one. Softmax is unchanged by it, and nothing can overflow."""
    top = choices.max(logits)
    return [logit - top for logit in logits]


def _probabilities(logits: Sequence[Numbers]) -> list[Any]:
    exponentials = list(map(exp, _below_top(logits)))
    whole = sums.sum(exponentials)
    return [exponential / whole for exponential in exponentials]


def _minus_target(probabilities: Sequence[float], target: float) -> list[float]:
    """p − y, where y is 1 for class `target`. There it is minus the others' sum, which keeps its digits near p = 1."""
    others = total(*(where(target == index, 0.0, p) for index, p in enumerate(probabilities)))
    return [where(target == index, -others, p) for index, p in enumerate(probabilities)]


def softmax_rule(*numbers: float) -> LocalDerivatives:
    """Probability i has the derivative pᵢ(1 − pᵢ) by its own logit, and −pᵢpⱼ by logit j. The last number is i."""
    *logits, index = numbers
    probabilities = _probabilities(logits)
    return *(-probabilities[int(index)] * gap for gap in _minus_target(probabilities, index)), OFF


SOFTMAX = Op("softmax", lambda *numbers: _probabilities(numbers[:-1])[int(numbers[-1])], softmax_rule)


@overload
def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray: ...
@overload
def softmax(logits: Iterable[float], axis: int = -1) -> list[float]: ...
@overload
def softmax(logits: Iterable[Scalar], axis: int = -1) -> list[Value]: ...
@overload
def softmax(logits: Iterable[Row], axis: int = -1) -> list[Row]: ...
def softmax(logits: Iterable[Numbers], axis: int = -1) -> Iterable[Numbers]:
    """Probabilities in proportion to exp(logit). A table is done row by row, or with `axis=0` column by column."""

    def of_row(row: list[Numbers]) -> list[Numbers]:
        # A node for each probability reads best, but n of them have n² derivatives. So in a long or a compiled row,
        # the probabilities are spelled out and share their sum.
        if len(row) > _MOST_LOGITS_IN_A_NODE:
            return _probabilities(row)
        recorder = recorder_among(list(map(number_of, row)))
        if recorder is not None and not recorder._goes_by_name:
            return _probabilities(row)
        return [evaluate(SOFTMAX, *row, index) for index in range(len(row))]

    return _along_rows(of_row, "softmax", logits, axis)


@overload
def log_softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray: ...
@overload
def log_softmax(logits: Iterable[float], axis: int = -1) -> list[float]: ...
@overload
def log_softmax(logits: Iterable[Scalar], axis: int = -1) -> list[Value]: ...
@overload
def log_softmax(logits: Iterable[Row], axis: int = -1) -> list[Row]: ...
def log_softmax(logits: Iterable[Numbers], axis: int = -1) -> Iterable[Numbers]:
    """The logarithms of `softmax`, accurate even where the probabilities round to 0 or 1."""

    def of_row(row: list[Numbers]) -> list[Numbers]:
        shifted = _below_top(row)
        log_total = logsumexp(shifted)
        return [logit - log_total for logit in shifted]

    return _along_rows(of_row, "log_softmax", logits, axis)


def _along_rows(of_row: Callable[[list[Numbers]], list[Numbers]], name: str, logits: Any, axis: int = -1) -> Any:
    if not isinstance(axis, int | np.integer):
        raise TypeError(f"the axis of {name} must be one whole number, not {axis!r}")
    is_an_array = isinstance(logits, np.ndarray) or hasattr(logits, "to_numpy")
    if axis != -1:
        table = np.asarray(unmasked(logits)) if is_an_array else object_array(logits)
        result = _along_rows(of_row, name, table.swapaxes(axis, -1)).swapaxes(axis, -1)
        return result if is_an_array else result.tolist()
    if is_an_array:
        table = np.asarray(unmasked(logits))
        rows = [of_row(at_least_one(name, row)) for row in table.reshape(-1, table.shape[-1] if table.ndim else 1)]
        return as_result_array(np.array(rows, dtype=object).reshape(table.shape))
    logits = list(logits)
    if logits and is_collection(logits[0]):
        return [_along_rows(of_row, name, row) for row in logits]
    row: list[Numbers] = [
        logit if isinstance(logit, Node) else as_number(logit) for logit in at_least_one(name, logits)
    ]
    return indexable(of_row(row))


def _cross_entropy(*numbers: float) -> float:
    """−ln softmax(logits)[target]. It has the same exponentials as its rule, so compiled code works them out once."""
    *logits, target = numbers
    return _logsumexp(*logits, minus=pick(target, *logits))


def cross_entropy_rule(*numbers: float) -> LocalDerivatives:
    """The derivatives are p − y: the probabilities minus the one-hot target. The last number is the true class."""
    *logits, target = numbers
    return *_minus_target(logsumexp_rule(*logits), target), OFF


CROSS_ENTROPY = Op("cross_entropy", _cross_entropy, cross_entropy_rule)


def binary_cross_entropy_rule(logit: float, target: float) -> LocalDerivatives:
    """σ(z) − y, the probability minus the target. Written this way, it keeps its digits when σ(z) is near y."""
    return (1 - target) * sigmoid(logit) - target * sigmoid(-logit), -logit


BINARY_CROSS_ENTROPY = Op(
    "binary_cross_entropy",
    lambda logit, target: target * softplus(-logit) + (1 - target) * softplus(logit),  # −ln σ(z) is softplus(−z)
    binary_cross_entropy_rule,
    ["σ({0}) − {1}", "−{0}"],
)
