"""Losses: how wrong a prediction is. Each takes `(prediction, target)` for one row."""

from typing import Any

from ..engine import functions as cg
from ..engine.conversion import as_number
from ..engine.primitives import fails, is_index
from ..engine.value import Value


def sse(prediction: Any, target: Any) -> Value:
    """The sum of squared errors, of one prediction or a sequence of them."""
    squares = _squared_errors(prediction, target)
    return squares[0] if len(squares) == 1 else cg.sum(squares)


def mse(prediction: Any, target: Any) -> Value:
    """The mean of the squared errors, of one prediction or a sequence of them."""
    squares = _squared_errors(prediction, target)
    return squares[0] if len(squares) == 1 else cg.mean(squares)


def binary_cross_entropy(score: Any, target: Any) -> Value:
    """−ln of the probability that sigmoid(score) gives to the target, 0 or 1. Pass the raw score."""
    score, target = _single("score", score), _single("target", target)
    number = _number(target)
    if fails((number >= 0) & (number <= 1)):
        raise ValueError(f"binary_cross_entropy needs a target from 0 to 1, not {number:g}")
    # −ln σ(s) is softplus(−s), which neither overflows nor rounds to 0.
    return target * cg.softplus(-score) + (1 - target) * cg.softplus(score)


def hinge(score: Any, target: Any) -> Value:
    """How far the score falls short of 1 on the target's side. The target is −1 or 1."""
    score, target = _single("score", score), _single("target", target)
    number = _number(target)
    if fails(abs(number) == 1):
        raise ValueError(f"hinge needs a target of -1 or 1, not {number:g}; 2 * y - 1 converts 0 and 1")
    return cg.relu(1 - target * score)


def cross_entropy(scores: Any, target: Any) -> Value:
    """−ln of the probability that softmax(scores) gives to class number `target`. Pass the raw scores."""
    if len(shape := _long_axes(scores)) > 1:
        raise ValueError(f"cross_entropy takes one row's scores, not shape {shape}; take cg.mean over the rows' losses")
    scores, target = cg.flatten(scores), _single("class index", target)
    if len(scores) < 2:
        raise ValueError("cross_entropy needs a score for each class; for one score, use binary_cross_entropy")
    if fails(is_index(_number(target), len(scores))):
        raise ValueError(
            f"cross_entropy got class {_number(target):g}, but {len(scores)} scores mean classes 0 to {len(scores) - 1}"
        )
    shifted = cg.below_top(scores)
    return cg.logsumexp(shifted) - cg.pick(shifted, target)


def _squared_errors(prediction: Any, target: Any) -> list[Value]:
    # Both are flattened, so that shapes (n,) and (n, 1) pair up row by row and never broadcast.
    prediction, target = (list(side) if hasattr(side, "__next__") else side for side in (prediction, target))
    predictions, targets = cg.flatten(prediction), cg.flatten(target)
    tables = [shape for side in (prediction, target) if len(shape := _long_axes(side)) > 1]
    if len(set(tables)) > 1:
        raise ValueError(f"cannot pair predictions of shape {tables[0]} with targets of shape {tables[1]}")
    if len(predictions) != len(targets) or not targets:
        raise ValueError(f"cannot pair {len(predictions)} predictions with {len(targets)} targets")
    return [(guess - truth) ** 2 for guess, truth in zip(predictions, targets)]


def _long_axes(values: Any) -> tuple[int, ...]:
    """The shape of an array or of nested lists, less the axes of length 1."""
    if isinstance(values, list | tuple) and values:
        return (len(values),) * (len(values) > 1) + _long_axes(values[0])
    return tuple(length for length in getattr(values, "shape", ()) if length > 1)


def _single(name: str, values: Any) -> Any:
    if isinstance(values, Value | float):
        return values
    items = cg.flatten(values)
    if len(items) != 1:
        raise ValueError(f"this loss takes one {name}, not {len(items)}")
    return items[0]


def _number(target: Any) -> Any:
    return target.data if isinstance(target, Value) else as_number(target)
