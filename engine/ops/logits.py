"""Scores in, probabilities out, and the surprise at the truth."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..core.arithmetic import divisor, log1p, maximum, pick, total, where
from ..core.node import Node, number_of
from ..core.numbers import OFF, as_number, recorder_among, unmasked
from ..core.op import LocalDerivatives, Op
from . import choices, sums
from .activations import sigmoid, softplus
from .broadcasting import Axis, at_least_one, evaluate, reduce_over
from .exponentials import exp
from .nested import Numbers, as_result_array, is_collection

_MOST_SCORES_IN_A_NODE = 10


def _exponentials(scores: Sequence[float]) -> tuple[float, list[float]]:
    """The top score, and exp(score − top) for each score, which cannot overflow."""
    top = maximum(*scores)
    shift = where(abs(top) < math.inf, top, 0.0)  # inf − inf would be NaN
    return top, [exp(score - shift) for score in scores]


def _logsumexp(*scores: float, less: float = 0.0) -> float:
    """The top score's own term, 1, is kept out of the sum, and `less` comes off the top first: no digits are lost."""
    top, exponentials = _exponentials(scores)
    others = total(*(where(score == top, 0.0, term) for score, term in zip(scores, exponentials)))
    ties = total(*(score == top for score in scores)) - 1
    return (top - less) + log1p(others + ties)


def logsumexp_rule(*scores: float) -> LocalDerivatives:
    """The slopes of this smooth maximum are the softmax of the scores."""
    _, exponentials = _exponentials(scores)
    scale = 1 / divisor(total(*exponentials))
    return [term * scale for term in exponentials]


LOGSUMEXP = Op("logsumexp", _logsumexp, logsumexp_rule, ["exp({this} − {out})"])


def logsumexp(scores: Numbers, axis: Axis = None) -> Any:
    """ln Σ exp(score), a smooth maximum, without overflow. With an `axis`, along it."""
    if axis is not None:
        return reduce_over(logsumexp, scores, axis)
    return evaluate(LOGSUMEXP, *at_least_one("logsumexp", scores))


def _below_top(scores: Sequence[Numbers]) -> list[Any]:
    """The scores less the top one. Softmax is unchanged by it, and nothing can overflow."""
    top = choices.max(scores)
    return [score - top for score in scores]


def _probabilities(scores: Sequence[Numbers]) -> list[Any]:
    exponentials = list(map(exp, _below_top(scores)))
    whole = sums.sum(exponentials)
    return [exponential / whole for exponential in exponentials]


def _less_the_target(probabilities: Sequence[float], target: float) -> list[float]:
    """p − y, where y is 1 for class `target`. There it is minus the others' sum, which keeps its digits near p = 1."""
    others = total(*(where(target == index, 0.0, p) for index, p in enumerate(probabilities)))
    return [where(target == index, -others, p) for index, p in enumerate(probabilities)]


def softmax_rule(*numbers: float) -> LocalDerivatives:
    """Probability i has slope pᵢ(1 − pᵢ) by its own score, and −pᵢpⱼ by score j. The last number is i."""
    *scores, index = numbers
    probabilities = _probabilities(scores)
    return *(-probabilities[int(index)] * gap for gap in _less_the_target(probabilities, index)), OFF


SOFTMAX = Op("softmax", lambda *numbers: _probabilities(numbers[:-1])[int(numbers[-1])], softmax_rule)


def softmax(scores: Iterable[Numbers]) -> Any:
    """Probabilities in proportion to exp(score). A table is done row by row."""

    def of_row(row: list[Numbers]) -> list[Numbers]:
        # A node for each probability reads best, but n of them have n² slopes. Long or compiled rows share their sum.
        recorder = recorder_among(list(map(number_of, row))) if len(row) <= _MOST_SCORES_IN_A_NODE else None
        if len(row) > _MOST_SCORES_IN_A_NODE or (recorder is not None and not recorder._goes_by_name):
            return _probabilities(row)
        return [evaluate(SOFTMAX, *row, index) for index in range(len(row))]

    return _along_rows(of_row, "softmax", scores)


def log_softmax(scores: Iterable[Numbers]) -> Any:
    """The logarithms of `softmax`, accurate even where the probabilities round to 0 or 1."""

    def of_row(row: list[Numbers]) -> list[Numbers]:
        log_total = logsumexp(shifted := _below_top(row))
        return [score - log_total for score in shifted]

    return _along_rows(of_row, "log_softmax", scores)


def _along_rows(of_row: Callable[[list[Numbers]], list[Numbers]], name: str, scores: Any) -> object:
    if isinstance(scores, np.ndarray) or hasattr(scores, "to_numpy"):
        table = np.asarray(unmasked(scores))
        rows = [of_row(at_least_one(name, row)) for row in table.reshape(-1, *table.shape[-1:] or (1,))]
        return as_result_array(np.array(rows, dtype=object).reshape(table.shape))
    scores = list(scores)
    if scores and is_collection(scores[0]):
        return [_along_rows(of_row, name, row) for row in scores]
    row: list[Numbers] = [
        score if isinstance(score, Node) else as_number(score) for score in at_least_one(name, scores)
    ]
    return of_row(row)


def _cross_entropy(*numbers: float) -> float:
    """The rule needs the very same exponentials, so compiled code works them out once."""
    *scores, target = numbers
    return _logsumexp(*scores, less=pick(target, *scores))


def cross_entropy_rule(*numbers: float) -> LocalDerivatives:
    """−ln of the true class's probability has slopes p − y: probability less truth. The last number is that class."""
    *scores, target = numbers
    return *_less_the_target(logsumexp_rule(*scores), target), OFF


CROSS_ENTROPY = Op("cross_entropy", _cross_entropy, cross_entropy_rule)


def binary_cross_entropy_rule(score: float, target: float) -> LocalDerivatives:
    """σ(z) − y: probability less truth. Written this way, it keeps its digits when σ(z) is near y."""
    return (1 - target) * sigmoid(score) - target * sigmoid(-score), -score


BINARY_CROSS_ENTROPY = Op(
    "binary_cross_entropy",
    lambda score, target: target * softplus(-score) + (1 - target) * softplus(score),  # −ln σ(z) is softplus(−z)
    binary_cross_entropy_rule,
    ["σ({0}) − {1}", "−{0}"],
)
