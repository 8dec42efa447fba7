"""The `cg.` functions. Each takes Values or plain numbers, and gives a Value if a Value went in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from . import rules
from .conversion import as_number, each, tidy
from .primitives import fails, is_index
from .rules import Op
from .value import Value, apply, transform

_COLLECTIONS = (list, tuple, range, np.ndarray)


def evaluate(op: Op, *operands: Any) -> Any:
    """`op` on single numbers: a new Value if any of them is a Value, otherwise a plain number."""
    for operand in operands:
        if isinstance(operand, Value):
            return apply(op, *operands)
    return op.forward(*map(as_number, operands))


def is_collection(candidate: Any) -> bool:
    """Whether `candidate` holds several numbers: a list, an array, a pandas column and the like."""
    return isinstance(candidate, _COLLECTIONS) or getattr(candidate, "ndim", 0) > 0


def broadcast(op: Op, *operands: Any) -> Any:
    """`evaluate`, element by element where an operand is an array."""
    if any(map(is_collection, operands)):
        return each(lambda *elements: evaluate(op, *elements), *operands)
    return evaluate(op, *operands)


def _elementwise(op: Op) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        return transform(op, x) if isinstance(x, Value) else broadcast(op, x)

    function.__name__ = function.__qualname__ = op.name  # so that it pickles, as part of a model
    function.__doc__ = f"{getattr(Value, op.name).__doc__} Takes a Value, a number or an array of either."
    return function


exp, expm1, log, log1p = map(_elementwise, [rules.EXP, rules.EXPM1, rules.LOG, rules.LOG1P])
sqrt, sin, cos, tan = map(_elementwise, [rules.SQRT, rules.SIN, rules.COS, rules.TAN])
acos, atan, tanh, sigmoid = map(_elementwise, [rules.ACOS, rules.ATAN, rules.TANH, rules.SIGMOID])
softplus, relu, gelu, silu = map(_elementwise, [rules.SOFTPLUS, rules.RELU, rules.GELU, rules.SILU])


def leaky_relu(x: Any, leak: Any = 0.01) -> Any:
    """x if it is positive, otherwise leak × x. Takes a Value, a number or an array of either."""
    return broadcast(rules.LEAKY_RELU, x, leak)


def elu(x: Any, alpha: Any = 1.0) -> Any:
    """x if it is positive, otherwise α(eˣ − 1). Takes a Value, a number or an array of either."""
    return broadcast(rules.ELU, x, alpha)


# ---- Choosing, in a way that can be compiled ----


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`. The branch that is not taken gets no gradient."""
    if type(condition) is int and condition in (-1, -2):
        raise TypeError("in Python, ~True is -2 and ~False is -1, and both count as true. Write `condition == False`.")
    return broadcast(rules.WHERE, condition, if_true, if_false)


def clip(x: Any, low: Any, high: Any) -> Any:
    """`x`, kept between `low` and `high`. Either bound may be None."""
    if is_collection(x) or is_collection(low) or is_collection(high):
        return each(clip, x, low, high)
    if low is not None and high is not None and fails(_not_above(low, high)):
        raise ValueError(f"clip needs low ≤ high, but low is {low:g} and high is {high:g}")
    raised = x if low is None else max(x, low)
    return raised if high is None else min(raised, high)


def _not_above(low: Any, high: Any) -> Any:
    return (low > high) == 0  # unlike low <= high, this lets a NaN pass, to show in the result


def pick(options: Sequence[Any], index: Any) -> Any:
    """`options[index]`, where the index may come from the data. If the options are rows, gives a row."""
    options = options if isinstance(options, list | tuple | np.ndarray) else list(options)
    position = index.data if isinstance(index, Value) else as_number(index)
    if len(options) == 0 or fails(is_index(position, len(options))):
        kind = IndexError if len(options) == 0 or position.is_integer() else ValueError
        raise kind(f"cannot pick index {position:g} of {len(options)} options, numbered from 0")
    if isinstance(position, float) and not isinstance(index, Value):
        return options[int(position)]
    return _pick_node(options, index)


def _pick_node(options: Any, index: Any) -> Any:
    if not is_collection(options[0]):
        return evaluate(rules.PICK, index, *options)
    if len(lengths := {len(row) for row in options}) > 1:
        raise ValueError(f"cannot pick among rows of different lengths: {sorted(lengths)}")
    row = [_pick_node(column, index) for column in zip(*options)]
    return np.array(row, dtype=object) if isinstance(options[0], np.ndarray) else row


# ---- Many numbers in, one out ----


def flatten(values: Any) -> list[Any]:
    """The numbers in an iterable or a nested array, as one list."""
    if isinstance(values, np.ndarray):
        return values.ravel().tolist()
    if hasattr(values, "to_numpy"):  # iterating over a DataFrame would give its column names
        return flatten(values.to_numpy())
    items = list(values) if isinstance(values, Iterable) else [values]
    if items and is_collection(items[0]):
        return [number for item in items for number in flatten(item)]
    return items


def _at_least_one(name: str, values: Any) -> list[Any]:
    numbers = flatten(values)
    if not numbers:
        raise ValueError(f"{name} needs at least one number, but the sequence is empty")
    return numbers


def sum(values: Any) -> Any:
    """The total, as one node however many terms there are."""
    return evaluate(rules.SUM, *flatten(values))


def mean(values: Any) -> Any:
    """The average."""
    numbers = _at_least_one("mean", values)
    return sum(numbers) / len(numbers)


def max(*values: Any) -> Any:
    """The largest of a sequence, or of several arguments. Ties share the gradient evenly."""
    return _extreme(rules.MAX, values)


def min(*values: Any) -> Any:
    """The smallest of a sequence, or of several arguments. Ties share the gradient evenly."""
    return _extreme(rules.MIN, values)


def _extreme(op: Op, arguments: tuple[Any, ...]) -> Any:
    if len(arguments) > 1:
        return broadcast(op, *arguments)
    return evaluate(op, *_at_least_one(op.name, arguments[0] if arguments else ()))


def logsumexp(scores: Any) -> Any:
    """ln Σ exp(score), a smooth maximum, without overflow."""
    return evaluate(rules.LOGSUMEXP, *_at_least_one("logsumexp", scores))


def dot(a: Any, b: Any) -> Any:
    """a₀b₀ + a₁b₁ + ..., as one node."""
    a, b = vector_pair(a, b)
    return evaluate(rules.DOT, *a, *b)


def vector_pair(a: Any, b: Any) -> tuple[Sequence[Any], Sequence[Any]]:
    """Two flat sequences of one length, or a ValueError that gives both shapes."""
    a, b = _as_vector(a, b), _as_vector(b, a)
    if len(a) != len(b):
        raise ValueError(f"expected two vectors of one length, not shapes ({len(a)},) and ({len(b)},)")
    return a, b


def _as_vector(vector: Any, partner: Any) -> Sequence[Any]:
    """`vector` as a flat sequence, or a ValueError that gives its shape and its partner's."""
    items = list(vector) if isinstance(vector, Iterable) and getattr(vector, "ndim", 1) == 1 else None
    if items is None or (items and is_collection(items[0])):
        raise ValueError(f"expected two vectors, not shapes {np.shape(vector)} and {np.shape(partner)}")
    return items


# ---- Scores in, probabilities out ----


def below_top(scores: Sequence[Any]) -> list[Any]:
    """The scores less the top one. Softmax is unchanged by it, and nothing can overflow."""
    top = max(scores)
    return [score - top for score in scores]


def _along_rows(function: Callable[[list[Any]], list[Any]], name: str, scores: Any) -> Any:
    if isinstance(scores, np.ndarray) or hasattr(scores, "to_numpy"):
        table = np.asarray(scores)
        rows = [function(_at_least_one(name, row)) for row in table.reshape(-1, *table.shape[-1:] or (1,))]
        return tidy(np.array(rows, dtype=object).reshape(table.shape))
    scores = list(scores)
    if scores and is_collection(scores[0]):
        return [_along_rows(function, name, row) for row in scores]
    return function([score if isinstance(score, Value) else as_number(score) for score in _at_least_one(name, scores)])


def softmax(scores: Any) -> Any:
    """Probabilities in proportion to exp(score). A table is done row by row."""

    def of_row(row: list[Any]) -> list[Any]:
        exponentials = [exp(score) for score in below_top(row)]
        total = sum(exponentials)
        return [exponential / total for exponential in exponentials]

    return _along_rows(of_row, "softmax", scores)


def log_softmax(scores: Any) -> Any:
    """The logarithms of `softmax`, accurate even where the probabilities round to 0 or 1."""

    def of_row(row: list[Any]) -> list[Any]:
        shifted = below_top(row)
        log_total = logsumexp(shifted)
        return [score - log_total for score in shifted]

    return _along_rows(of_row, "log_softmax", scores)
