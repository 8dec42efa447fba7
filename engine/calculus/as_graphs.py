"""A Jacobian of Values. The rules are given the operands themselves, so each slope is a graph."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import cast

import numpy as np

from ..core.arithmetic import both, either, fails, gated_product, is_on, total, where
from ..core.checks import careful_gradients
from ..core.cuts import Cuts, may_have_a_pole
from ..core.graph import nodes_since
from ..core.node import number_of
from ..core.numbers import OFF, Number, Unknown
from ..core.op import LocalDerivatives
from ..core.passes import pull_back, push_forward
from ..ops import choices, sums
from ..value import Value, as_value

_KINKED = choices.ABS, sums.NORM


def jacobian(nodes: Sequence[Value], sources: Sequence[Value], outputs: Sequence[Value], strict: bool) -> np.ndarray:
    """A row for each output and a column for each source."""
    rows: list[list[Value] | None] = [None] * len(outputs)
    if 0 < len(sources) < len(outputs):
        # Only reverse mode knows what to do at a pole. While tracing, any op that has one may turn out to be at it.
        is_traced = any(isinstance(node.data, Unknown) for node in (*sources, *outputs))
        if not (is_traced and Cuts(nodes, sources).below_poles):
            found = _forward(nodes, sources, outputs, gated_product if is_traced else operator.mul)
            rows = [row if is_traced or all(math.isfinite(slope.data) for slope in row) else None for row in found]
    start = nodes[0].serial if nodes else 0
    for index, output in enumerate(outputs):
        rows[index] = rows[index] or gradient(nodes_since(start, [output])[0], sources, strict)
    return np.array(rows, object)


def _rule_on_values(node: Value) -> LocalDerivatives:
    assert node.op is not None
    return node.op.rule(*[value.data if value.is_constant else cast(Number, value) for value in node.operands])


def _product(multiply: Callable[[Number, Number], Number], a: Number, b: Number) -> Number:
    """Leaves out factors of 1, which would otherwise be most of a derivative's graph."""
    for factor, other in (a, b), (b, a):
        if isinstance(factor, float | int) and factor == 1:
            return other
    return multiply(a, b)


def _sum(terms: list[Number]) -> Number:
    return terms[0] if len(terms) == 1 else total(*terms)


def _forward(
    nodes: Sequence[Value],
    sources: Sequence[Value],
    outputs: Sequence[Value],
    multiply: Callable[[Number, Number], Number],
) -> list[list[Value]]:
    def add_up(_node: Value, terms: list[tuple[Number, Number]]) -> Number:
        return _sum([_product(multiply, slope, tangent) for tangent, slope in terms])

    slopes_of = cache(_rule_on_values)
    columns = [push_forward(nodes, {source: 1.0}, slopes_of, add_up) for source in sources]
    return [[as_value(tangents.get(output, 0.0)) for tangents in columns] for output in outputs]


def gradient(nodes: Sequence[Value], sources: Sequence[Value], strict: bool) -> list[Value]:
    """The slopes of the last of `nodes`, by reverse mode."""
    cuts, gated = Cuts(nodes, sources), partial(_product, gated_product)

    def slopes_of(node: Value) -> Iterable[Number | Callable[[Number], Number]]:
        """Below a pole the gradient may be infinite, and has to be kept from any path that is off."""
        slopes = _rule_on_values(node)
        if node not in cuts.below_poles:
            return slopes
        paths, has_a_kink = zip(slopes, map(is_on, cuts.derivatives(node))), node.op in _KINKED
        return [OFF if on is False and not has_a_kink else partial(send, slope, on, has_a_kink) for slope, on in paths]

    def send(slope: Number, on: Number, has_a_kink: bool, gradient: Number) -> Number:
        on = either(on, abs(number_of(gradient)) < math.inf) if has_a_kink else on  # the next derivative must see it
        return gated(where(on, gradient, 0.0), slope)

    def add_up(node: Value, terms: list[tuple[Number, Number | Callable[[Number], Number]]]) -> Number:
        gradient = _sum([slope(gradient) if callable(slope) else gated(gradient, slope) for gradient, slope in terms])
        if may_have_a_pole(node) and (is_zero := number_of(gradient) == 0) is not False:
            return where(both(is_zero, cuts.is_at_a_pole(node)), math.nan, gradient)
        return gradient

    slopes = [as_value(slope) for slope in pull_back(nodes, sources, [(nodes[-1], 1.0)], slopes_of, add_up)]
    if strict and any([fails(slope.data == slope.data) for slope in slopes]):
        careful_gradients(nodes, sources)  # raises the error that names the op
    return slopes
