"""Derivatives of functions, to any order, on the eager engine.

Given Values in place of floats, the rules build the derivative as a graph, which can be differentiated in
its turn. So there is no calculus in this module: only the choice of which numbers the rules receive.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import numpy as np

from ..core.arithmetic import holds
from ..core.faults import result_is_not_finite
from ..core.graph import nodes_since
from ..core.numbers import Unknown
from ..data.dependence import differentiating, variables_in_play
from ..ops.by_hand import ClosureRule
from ..ops.nested import Numbers, as_result_array, object_array
from ..ops.sums import SAME
from ..ops.vectors import array, data
from ..value import Value, as_value
from . import float_jacobian, graph_jacobian

Function = Callable[..., Numbers]
Derivative = Callable[..., Any]  # it gives a float, a Value, or an array of either


def value_and_jacobian(f: Function, strict: bool = True) -> Derivative:
    """The function that gives `f`'s outputs, and the partial derivative of each with respect to each input."""

    def derivative(at: Numbers, *args: object, **kwargs: object) -> tuple[object, object]:
        start, variables = Value(0.0).serial, _new_variables(object_array(at))
        sources = list(variables.flat)  # taken now, because `f` may write to its argument
        argument = variables if variables.ndim else variables.item()
        with _explaining_plain_arrays():
            returned = differentiating(sources, lambda: object_array(f(argument, *args, **kwargs)))
        outputs = list(map(as_output, returned.flat))
        for output in outputs:
            if strict and not holds(abs(output.data) < math.inf):
                raise result_is_not_finite(output)

        nodes, is_from_outside = nodes_since(start, outputs)
        for op in set(map(attrgetter("op"), nodes)):
            if op and isinstance(op.rule, ClosureRule):
                op.rule.require_the_chain_rule()
        is_from_outside |= any(source.op for source in sources) or bool(variables_in_play())
        if is_from_outside or any(isinstance(output.data, Unknown) for output in outputs):
            values, matrix = np.array(outputs, object), graph_jacobian.jacobian(nodes, sources, outputs, strict)
        else:
            values, matrix = data(outputs), float_jacobian.jacobian(nodes, sources, outputs, strict)
        return shaped(values, returned.shape), shaped(matrix, returned.shape + variables.shape)

    return derivative


def jacobian(f: Function, strict: bool = True) -> Derivative:
    """The function that gives only the Jacobian."""
    both = value_and_jacobian(f, strict)
    return lambda *args, **kwargs: both(*args, **kwargs)[1]


def with_one_output(f: Function) -> Function:
    """`f`, for a gradient."""

    def checked(*args: object, **kwargs: object) -> Numbers:
        output = object_array(f(*args, **kwargs))
        if output.size != 1:
            raise ValueError(f"grad needs a function with one output, not shape {output.shape}; use cg.jacobian")
        return as_output(output.item())

    return checked


def shaped(entries: np.ndarray, shape: tuple[int, ...]) -> Any:
    """An array of this shape, or for no shape a float or a Value."""
    return (
        (as_result_array(entries) if entries.dtype == object else entries).reshape(shape) if shape else entries.item()
    )


@contextmanager
def _explaining_plain_arrays() -> Iterator[None]:
    """On `np.array([x, 1.0])` NumPy never calls cleargrad, so its error can be explained only as it passes here."""
    try:
        yield
    except TypeError as error:
        if "has no callable" in str(error) or "not supported for the input types" in str(error):
            error.add_note("If a list or a np.array holds Values, make it a cg.array, or use the cg. function.")
        raise


def _new_variables(points: np.ndarray) -> np.ndarray:
    """A node of its own for each input, so that f's other uses of the same Value do not count as this one."""
    variables = array(points, label="x")
    for index, point in np.ndenumerate(points):
        if isinstance(point, Value):
            variables[index] = point._apply_unary(SAME)
    return variables


def as_output(output: object) -> Value:
    """One of the numbers that a function returned."""
    if output is None:
        raise TypeError("the function to differentiate returned None; is a `return` missing?")
    return as_value(output)
