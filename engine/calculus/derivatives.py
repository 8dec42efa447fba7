"""Derivatives of functions, to any order.

Given Values in place of floats, the rules build the derivative as a graph, which can be differentiated in
its turn. So there is no calculus in this module: only the choice of which numbers the rules receive.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np

from ..explain.faults import result_is_not_finite
from ..numbers.arithmetic import both, gated_product, is_on, total, where
from ..numbers.conversion import Numbers, objects, tidy
from ..numbers.dependence import differentiating, variables_in_play
from ..numbers.recorders import OFF, Number, Unknown
from ..ops.spreading import number_of
from ..ops.sums import SAME
from ..ops.vectors import array
from ..value import Value, as_value
from .checks import careful_gradients
from .cuts import Cuts, may_have_a_pole
from .pullback import pull_back

Function = Callable[..., Numbers]
Derivative = Callable[..., Any]  # it gives a float, a Value, or an array of either


def jacobian(f: Function) -> Derivative:
    """The function that gives the slope of each output of `f` with respect to each input.

    `f` takes one number or one array, and any further arguments, which are passed along. The result has
    the outputs' shape followed by the input's. It is made of Values if a Value went in, as an argument or
    from outside `f`, and otherwise of floats.
    """

    def derivative(at: Numbers, *args: object, **kwargs: object) -> object:
        start, variables = Value(0.0).serial, _new_variables(objects(at))
        sources = list(variables.flat)  # taken now, because `f` may write to its argument
        with differentiating(sources):
            outputs = objects(f(variables if variables.ndim else variables.item(), *args, **kwargs))

        graphs, is_from_outside = [], any(source.op for source in sources) or bool(variables_in_play())
        for output in outputs.flat:
            nodes, meets_outside = _nodes_since(start, _as_output(output))
            graphs.append(nodes)
            is_from_outside |= meets_outside or isinstance(nodes[-1].data, Unknown)
        rows = [(_slopes_as_graph if is_from_outside else _slopes_as_numbers)(nodes, sources) for nodes in graphs]
        slopes = tidy(np.array(rows, dtype=object)).reshape(outputs.shape + variables.shape)
        return slopes if slopes.ndim else slopes.item()

    return derivative


def grad(f: Function) -> Derivative:
    """The function that gives the gradient of `f`, which returns one number. Calls nest to any order.

    >>> grad(grad(lambda x: x**3))(2.0)
    12.0
    """

    def with_one_output(*args: object, **kwargs: object) -> Numbers:
        output = objects(f(*args, **kwargs))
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


def _nodes_since(start: int, output: Value) -> tuple[list[Value], bool]:
    """The part of the output's graph that the function made, and whether an older Value went into it."""
    nodes, found, meets_outside = [output], {output}, output.serial < start and not output.is_constant
    for node in nodes:
        for operand in node.operands:
            if operand.serial < start:
                meets_outside |= not operand.is_constant
            elif operand not in found:
                found.add(operand)
                nodes.append(operand)
    return sorted(nodes, key=lambda node: node.serial), meets_outside


def _check_result(output: Value) -> None:
    if not isinstance(output.data, Unknown) and not math.isfinite(output.data):
        raise result_is_not_finite(output)


def _slopes_as_numbers(nodes: list[Value], sources: list[Value]) -> list[Number]:
    def slopes_of(node: Value) -> Iterable[Number]:
        assert node.op is not None
        return node.op.rule(*node.inputs)

    def add_up(_node: Value, terms: list[tuple[Number, Number]]) -> Number:
        return sum([gradient * slope for gradient, slope in terms], 0.0)

    _check_result(nodes[-1])
    slopes = pull_back(nodes, sources, 1.0, slopes_of, add_up)
    return list(map(careful_gradients(nodes, sources).__getitem__, sources)) if any(map(math.isnan, slopes)) else slopes


def _slopes_as_graph(nodes: list[Value], sources: list[Value]) -> list[Value]:
    cuts = Cuts(nodes, sources)

    def slopes_of(node: Value) -> Iterable[Number | tuple[Number, Number]]:
        """Below a pole, each comes with whether its path is on, since the gradient may be infinite."""
        assert node.op is not None
        slopes = node.op.rule(*[value.data if value.is_constant else cast(Number, value) for value in node.operands])
        if node not in cuts.steep:
            return slopes
        return [OFF if on is False else (slope, on) for slope, on in zip(slopes, map(is_on, cuts.slopes(node)))]

    def add_up(node: Value, terms: list[tuple[Number, Number | tuple[Number, Number]]]) -> Number:
        products = [
            _product(where(slope[1], gradient, 0.0), slope[0])
            if isinstance(slope, tuple)
            else _product(gradient, slope)
            for gradient, slope in terms
        ]
        gradient = products[0] if len(products) == 1 else total(*products)
        if may_have_a_pole(node) and (is_zero := number_of(gradient) == 0) is not False:
            return where(both(is_zero, cuts.doubt(node)), math.nan, gradient)
        return gradient

    _check_result(nodes[-1])
    slopes = [as_value(slope) for slope in pull_back(nodes, sources, 1.0, slopes_of, add_up)]
    if any(isinstance(slope.data, float) and math.isnan(slope.data) for slope in slopes):
        careful_gradients(nodes, sources)  # raises the error that names the op
    return slopes


def _product(gradient: Number, slope: Number) -> Number:
    """Leaves out factors of 1, which would otherwise be most of a derivative's graph."""
    for factor, other in (gradient, slope), (slope, gradient):
        if isinstance(factor, float | int) and factor == 1:
            return other
    return gated_product(gradient, slope)
