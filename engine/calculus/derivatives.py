"""Derivatives of functions, to any order.

Given Values in place of floats, the rules build the derivative as a graph, which can be differentiated in
its turn. So there is no calculus in this module: only the choice of which numbers the rules receive.
"""

import copy
import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, cast

import numpy as np

from ..explain.faults import result_is_not_finite
from ..numbers.arithmetic import gated_product, total
from ..numbers.conversion import Numbers, tidy
from ..numbers.recorders import Number, Unknown
from ..ops.sums import SAME
from ..ops.vectors import array
from ..value import Value, as_value
from .pullback import pull_back

Function = Callable[..., Numbers]
Derivative = Callable[..., Any]  # it gives a float, a Value, or an array of either

# Inside a function that is being differentiated, even a derivative at a plain number has to be a graph:
# it may depend on the outer variable, as in grad(lambda x: grad(lambda y: x * y)(1.0)).
_is_nested = ContextVar("is_nested", default=False)


def jacobian(f: Function) -> Derivative:
    """The function that gives the slope of each output of `f` with respect to each input.

    `f` takes one number or one array, and any further arguments, which are passed along. The result has
    the outputs' shape followed by the input's. It is made of floats for plain input and Values for Values.
    """

    def derivative(at: Numbers, *args: object, **kwargs: object) -> object:
        points = np.array(at, dtype=object)
        as_graph = _is_nested.get() or any(isinstance(point, Value) for point in points.flat)
        variables = _new_variables(points)

        token = _is_nested.set(True)
        try:
            outputs = np.array(f(variables if variables.ndim else variables.item(), *args, **kwargs), dtype=object)
        finally:
            _is_nested.reset(token)

        sources = list(variables.flat)
        results = list(map(_as_output, outputs.flat))
        # Inside a function that is being compiled, too, the derivative may depend on what is being trained.
        as_graph = as_graph or any(isinstance(result.data, Unknown) for result in results)
        rows = [(_slopes_as_graph if as_graph else _slopes_as_numbers)(result, sources) for result in results]
        slopes = tidy(np.array(rows, dtype=object)).reshape(outputs.shape + variables.shape)
        return slopes if slopes.ndim else slopes.item()

    return derivative


def grad(f: Function) -> Derivative:
    """The function that gives the gradient of `f`, which returns one number. Calls nest to any order.

    >>> grad(grad(lambda x: x**3))(2.0)
    12.0
    """

    def with_one_output(*args: object, **kwargs: object) -> Numbers:
        output = np.array(f(*args, **kwargs), dtype=object)
        if output.size != 1:
            raise ValueError(f"grad needs a function with one output, not shape {output.shape}; use cg.jacobian")
        return output.item()

    return jacobian(with_one_output)


def hessian(f: Function) -> Derivative:
    """The function that gives all the second derivatives of `f`, which returns one number."""
    return jacobian(grad(f))


def _new_variables(points: np.ndarray) -> np.ndarray:
    """A node of its own for each input, so that f's other uses of the same Value do not count as this one."""
    variables = array(points, label="x")
    for index, point in np.ndenumerate(points):
        if isinstance(point, Value):
            variables[index] = point._transform(SAME)
    return variables


def _as_output(output: object) -> Value:
    if output is None:
        raise TypeError("the function to differentiate returned None; is a `return` missing?")
    return as_value(output)


def _nodes_after(sources: list[Value], output: Value) -> list[Value]:
    """The part of the output's graph that is newer than the sources: no older node can depend on them."""
    start = sources[0].serial if sources else output.serial
    nodes, found = [output], {output}
    for node in nodes:
        for operand in node.operands:
            if operand.serial >= start and operand not in found:
                found.add(operand)
                nodes.append(operand)
    return sorted(nodes, key=lambda node: node.serial)


def _slopes_as_numbers(output: Value, sources: list[Value]) -> list[Number]:
    if not math.isfinite(output.data):
        raise result_is_not_finite(output)

    def add_up(_node: Value, terms: list[tuple[Number, Number]]) -> Number:
        return total(*(gated_product(gradient, slope) for gradient, slope in terms))

    slopes = pull_back(_nodes_after(sources, output), sources, 1.0, lambda node: node.inputs, add_up)
    if any(map(math.isnan, slopes)):
        copy.deepcopy(output).backward()  # raises the error that names the op
    return slopes


def _slopes_as_graph(output: Value, sources: list[Value]) -> list[Value]:
    def operands_of(node: Value) -> tuple[Number, ...]:
        return tuple(operand.data if operand.is_constant else cast(Number, operand) for operand in node.operands)

    def add_up(_node: Value, terms: list[tuple[Number, Number]]) -> Number:
        products = [_product(gradient, slope) for gradient, slope in terms]
        return products[0] if len(products) == 1 else total(*products)

    slopes = pull_back(_nodes_after(sources, output), sources, 1.0, operands_of, add_up)
    return [as_value(slope) for slope in slopes]


def _product(gradient: Number, slope: Number) -> Number:
    """Leaves out factors of 1, which would otherwise be most of a derivative's graph."""
    for factor, other in (gradient, slope), (slope, gradient):
        if isinstance(factor, float | int) and factor == 1:
            return other
    return gated_product(gradient, slope)
