"""Losses: how wrong a prediction is. Each takes `(prediction, target)` for one row.

A new loss is a function here, in ordinary arithmetic on Values. The engine differentiates it and `fit` compiles it:

    def absolute_error(prediction, target):
        return mean([abs(guess - truth) for guess, truth in _pairs(prediction, target)])

Then export it as nn/__init__.py says. An `if` on a number compiles in a user's code, but not in cleargrad's own.
So choose between two formulas with `where`, from engine/ops/choices.py, and check an input with
`if not holds(requirement)`, as `hinge` does.

Given only plain numbers, a loss returns a float. That is what each pair of overloads says.
"""

from collections.abc import Callable, Iterator
from typing import Any, overload

from ...engine.core.arithmetic import holds, is_index
from ...engine.core.node import number_of
from ...engine.ops.activations import relu
from ...engine.ops.broadcasting import evaluate
from ...engine.ops.logits import BINARY_CROSS_ENTROPY, CROSS_ENTROPY
from ...engine.ops.nested import Floats, Numbers, flatten
from ...engine.ops.sums import mean, sum
from ...engine.value import Value

Loss = Callable[[Any, Any], Numbers]  # of one row's output and target, whatever their shapes


@overload
def sse(prediction: Floats, target: Floats) -> float: ...
@overload
def sse(prediction: Numbers, target: Numbers) -> Value: ...
def sse(prediction: Numbers, target: Numbers) -> Value | float:
    """The sum of squared errors, of one prediction or a sequence of them."""
    squares = [(guess - truth) ** 2 for guess, truth in _pairs(prediction, target)]
    return squares[0] if len(squares) == 1 else sum(squares)


@overload
def mse(prediction: Floats, target: Floats) -> float: ...
@overload
def mse(prediction: Numbers, target: Numbers) -> Value: ...
def mse(prediction: Numbers, target: Numbers) -> Value | float:
    """The mean of the squared errors, of one prediction or a sequence of them."""
    squares = [(guess - truth) ** 2 for guess, truth in _pairs(prediction, target)]
    return squares[0] if len(squares) == 1 else mean(squares)


@overload
def binary_cross_entropy(score: Floats, target: Floats) -> float: ...
@overload
def binary_cross_entropy(score: Numbers, target: Numbers) -> Value: ...
def binary_cross_entropy(score: Numbers, target: Numbers) -> Value | float:
    """−ln of the probability that sigmoid(score) gives to the target, 0 or 1. Pass the logit, not its sigmoid."""
    logit, truth = _single("score", score), _single("target", target)
    number = number_of(truth)
    if not holds((number >= 0) & (number <= 1)):
        raise ValueError(f"binary_cross_entropy needs a target from 0 to 1, not {number:g}")
    return evaluate(BINARY_CROSS_ENTROPY, logit, truth)


@overload
def hinge(score: Floats, target: Floats) -> float: ...
@overload
def hinge(score: Numbers, target: Numbers) -> Value: ...
def hinge(score: Numbers, target: Numbers) -> Value | float:
    """How far the model's raw output falls short of 1 on the target's side. The target is −1 or 1."""
    output, truth = _single("score", score), _single("target", target)
    number = number_of(truth)
    if not holds(abs(number) == 1):
        raise ValueError(f"hinge needs a target of -1 or 1, not {number:g}; 2 * y - 1 converts 0 and 1")
    return relu(1 - truth * output)


@overload
def cross_entropy(scores: Floats, target: Floats) -> float: ...
@overload
def cross_entropy(scores: Numbers, target: Numbers) -> Value: ...
def cross_entropy(scores: Numbers, target: Numbers) -> Value | float:
    """−ln of the probability that softmax(scores) gives to class number `target`. Pass logits, not their softmax."""
    shape = _squeezed_shape(scores)
    if len(shape) > 1:
        raise ValueError(f"cross_entropy takes one row's scores, not shape {shape}; take cg.mean over the rows' losses")
    logits, truth = flatten(scores), _single("class index", target)
    if len(logits) < 2:
        raise ValueError("cross_entropy needs a score for each class; for one score, use binary_cross_entropy")
    number, count = number_of(truth), len(logits)
    if not holds(is_index(number, count)):
        raise ValueError(f"cross_entropy got class {number:g}, but {count} scores mean classes 0 to {count - 1}")
    return evaluate(CROSS_ENTROPY, *logits, truth)


def _pairs(prediction: Numbers, target: Numbers) -> list[tuple[Value | float, Value | float]]:
    """Each prediction with its target. Shapes (n,) and (n, 1) pair up row by row, and never broadcast."""
    prediction, target = (list(side) if isinstance(side, Iterator) else side for side in (prediction, target))
    predictions, targets = flatten(prediction), flatten(target)
    shape, target_shape = _squeezed_shape(prediction), _squeezed_shape(target)
    if len(shape) > 1 and len(target_shape) > 1 and shape != target_shape:
        raise ValueError(f"cannot pair predictions of shape {shape} with targets of shape {target_shape}")
    if len(predictions) != len(targets) or not targets:
        raise ValueError(f"cannot pair {len(predictions)} predictions with {len(targets)} targets")
    return list(zip(predictions, targets))


def _squeezed_shape(values: object) -> tuple[int, ...]:
    """The shape of an array or of nested lists, without the axes of length 1."""
    if isinstance(values, list | tuple) and values:
        inner = _squeezed_shape(values[0])
        return (len(values), *inner) if len(values) > 1 else inner
    return tuple(length for length in getattr(values, "shape", ()) if length > 1)


def _single(name: str, values: Numbers) -> Value | float:
    """The one number in `values`, which may be wrapped in a list or an array. `name` is for the error."""
    if isinstance(values, Value | float):
        return values
    items = flatten(values)
    if len(items) != 1:
        raise ValueError(f"this loss takes one {name}, not {len(items)}")
    return items[0]
