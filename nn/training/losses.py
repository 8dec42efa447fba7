"""Losses: how wrong a prediction is. Each takes `(prediction, target)` for one row."""

from collections.abc import Callable, Iterator
from typing import Any

from ...engine.core.arithmetic import fails, is_index
from ...engine.core.node import number_of
from ...engine.ops.activations import relu
from ...engine.ops.broadcasting import evaluate
from ...engine.ops.logits import BINARY_CROSS_ENTROPY, CROSS_ENTROPY
from ...engine.ops.nested import Numbers, flatten
from ...engine.ops.sums import mean, sum
from ...engine.value import Value

Loss = Callable[[Any, Any], Numbers]  # of one row's output and target, whatever their shapes


def sse(prediction: Numbers, target: Numbers) -> Value:
    """The sum of squared errors, of one prediction or a sequence of them."""
    squares = _squared_errors(prediction, target)
    return squares[0] if len(squares) == 1 else sum(squares)


def mse(prediction: Numbers, target: Numbers) -> Value:
    """The mean of the squared errors, of one prediction or a sequence of them."""
    squares = _squared_errors(prediction, target)
    return squares[0] if len(squares) == 1 else mean(squares)


def binary_cross_entropy(score: Numbers, target: Numbers) -> Value:
    """−ln of the probability that sigmoid(score) gives to the target, 0 or 1. Pass the raw score."""
    score, target = _single("score", score), _single("target", target)
    number = number_of(target)
    if fails((number >= 0) & (number <= 1)):
        raise ValueError(f"binary_cross_entropy needs a target from 0 to 1, not {number:g}")
    return evaluate(BINARY_CROSS_ENTROPY, score, target)


def hinge(score: Numbers, target: Numbers) -> Value:
    """How far the score falls short of 1 on the target's side. The target is −1 or 1."""
    score, target = _single("score", score), _single("target", target)
    number = number_of(target)
    if fails(abs(number) == 1):
        raise ValueError(f"hinge needs a target of -1 or 1, not {number:g}; 2 * y - 1 converts 0 and 1")
    return relu(1 - target * score)


def cross_entropy(scores: Numbers, target: Numbers) -> Value:
    """−ln of the probability that softmax(scores) gives to class number `target`. Pass the raw scores."""
    if len(shape := _long_axes(scores)) > 1:
        raise ValueError(f"cross_entropy takes one row's scores, not shape {shape}; take cg.mean over the rows' losses")
    scores, target = flatten(scores), _single("class index", target)
    if len(scores) < 2:
        raise ValueError("cross_entropy needs a score for each class; for one score, use binary_cross_entropy")
    number, count = number_of(target), len(scores)
    if fails(is_index(number, count)):
        raise ValueError(f"cross_entropy got class {number:g}, but {count} scores mean classes 0 to {count - 1}")
    return evaluate(CROSS_ENTROPY, *scores, target)


def _squared_errors(prediction: Numbers, target: Numbers) -> list[Value]:
    # Both are flattened, so that shapes (n,) and (n, 1) pair up row by row and never broadcast.
    prediction, target = (list(side) if isinstance(side, Iterator) else side for side in (prediction, target))
    predictions, targets = flatten(prediction), flatten(target)
    tables = [shape for side in (prediction, target) if len(shape := _long_axes(side)) > 1]
    if len(set(tables)) > 1:
        raise ValueError(f"cannot pair predictions of shape {tables[0]} with targets of shape {tables[1]}")
    if len(predictions) != len(targets) or not targets:
        raise ValueError(f"cannot pair {len(predictions)} predictions with {len(targets)} targets")
    return [(guess - truth) ** 2 for guess, truth in zip(predictions, targets)]


def _long_axes(values: object) -> tuple[int, ...]:
    """The shape of an array or of nested lists, less the axes of length 1."""
    if isinstance(values, list | tuple) and values:
        return (len(values),) * (len(values) > 1) + _long_axes(values[0])
    return tuple(length for length in getattr(values, "shape", ()) if length > 1)


def _single(name: str, values: Numbers) -> Value:
    if isinstance(values, Value | float):
        return values  # type: ignore[return-value]  # a plain number does the same arithmetic
    items = flatten(values)
    if len(items) != 1:
        raise ValueError(f"this loss takes one {name}, not {len(items)}")
    return items[0]
