"""Scores in, probabilities out."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..explain.debugging import which  # noqa: F401
from ..numbers.arithmetic import divisor, log1p, maximum, total, where
from ..numbers.array import unmasked
from ..numbers.conversion import Numbers, as_number, is_collection, tidy
from . import choices, sums
from .exponentials import exp
from .node import NodeShape
from .op import Op, Slopes
from .spreading import Axis, at_least_one, evaluate, reduce_over


def _exponentials(scores: Sequence[float]) -> tuple[float, list[float]]:
    """The top score, and exp(score − top) for each score, which cannot overflow."""
    top = maximum(*scores)
    shift = where(abs(top) < math.inf, top, 0.0)  # inf − inf would be NaN
    return top, [exp(score - shift) for score in scores]


def _logsumexp(*scores: float) -> float:
    """The top score's own term, 1, is kept out of the sum, where it would swamp the rest."""
    top, exponentials = _exponentials(scores)
    others = total(*(where(score == top, 0.0, term) for score, term in zip(scores, exponentials)))
    ties = total(*(score == top for score in scores)) - 1
    return top + log1p(others + ties)


def logsumexp_rule(*scores: float) -> Slopes:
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


def below_top(scores: Sequence[Numbers]) -> list[Numbers]:
    """The scores less the top one. Softmax is unchanged by it, and nothing can overflow."""
    top = choices.max(scores)
    return [score - top for score in scores]


def softmax(scores: Iterable[Numbers]) -> Any:
    """Probabilities in proportion to exp(score). A table is done row by row."""

    def of_row(shifted: list[Numbers]) -> list[Numbers]:
        exponentials = [exp(score) for score in shifted]  # type: ignore[arg-type]
        whole = sums.sum(exponentials)
        return [exponential / whole for exponential in exponentials]

    return _along_rows(of_row, "softmax", scores)


def log_softmax(scores: Iterable[Numbers]) -> Any:
    """The logarithms of `softmax`, accurate even where the probabilities round to 0 or 1."""

    def of_row(shifted: list[Numbers]) -> list[Numbers]:
        log_total = logsumexp(shifted)
        return [score - log_total for score in shifted]

    return _along_rows(of_row, "log_softmax", scores)


def _along_rows(of_row: Callable[[list[Numbers]], list[Numbers]], name: str, scores: Any) -> object:
    if isinstance(scores, np.ndarray) or hasattr(scores, "to_numpy"):
        table = np.asarray(unmasked(scores))
        rows = [of_row(below_top(at_least_one(name, row))) for row in table.reshape(-1, *table.shape[-1:] or (1,))]
        return tidy(np.array(rows, dtype=object).reshape(table.shape))
    scores = list(scores)
    if scores and is_collection(scores[0]):
        return [_along_rows(of_row, name, row) for row in scores]
    row = [score if isinstance(score, NodeShape) else as_number(score) for score in at_least_one(name, scores)]
    return of_row(below_top(row))
