"""A Jacobian of Values. The rules are given the operands themselves, so each derivative is a graph.

For `y = x.sin()`, the rule is called as `sin_rule(x)`, and returns the new node `x.cos()`. That can be drawn, or
differentiated in its turn. Most of the code below keeps the conventions of core/cuts.py at the poles.
"""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import cast

import numpy as np

from ..core.arithmetic import both, either, gated_product, holds, is_on, total, where
from ..core.checks import careful_gradients
from ..core.cuts import Cuts, may_have_a_pole
from ..core.graph import nodes_since
from ..core.node import number_of
from ..core.numbers import OFF, Number, Unknown
from ..core.op import LocalDerivatives
from ..core.passes import StepPass, in_steps, pull_back, push_forward
from ..ops import choices, sums
from ..value import Value, as_value

_KINKED = choices.ABS, sums.NORM


def jacobian(nodes: Sequence[Value], sources: Sequence[Value], outputs: Sequence[Value], strict: bool) -> np.ndarray:
    """A row for each output and a column for each source."""
    rows: list[list[Value] | None] = [None] * len(outputs)
    if 0 < len(sources) < len(outputs):
        # Only reverse mode knows what to do at a pole. While tracing, any op that has one may turn out to be at it.
        is_traced = any(isinstance(node.data, Unknown) for node in (*sources, *outputs))
        if not (is_traced and (Cuts(nodes, sources).below_poles or any(map(may_have_a_pole, in_steps(nodes))))):
            found = _forward(nodes, sources, outputs, gated_product if is_traced else operator.mul)
            for index, row in enumerate(found):
                if is_traced or all(math.isfinite(entry.data) for entry in row):
                    rows[index] = row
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
        return _sum([_product(multiply, local, tangent) for tangent, local in terms])

    derivatives_of = cache(_rule_on_values)

    def run(nodes: Sequence[Value], seeds: dict[Value, Number]) -> dict[Value, Number]:
        return push_forward(nodes, seeds, derivatives_of, add_up, StepPass("tangent", run, as_value, as_value))

    columns = [run(nodes, {source: 1.0}) for source in sources]
    return [[as_value(tangents.get(output, 0.0)) for tangents in columns] for output in outputs]


def gradient(nodes: Sequence[Value], sources: Sequence[Value], strict: bool) -> list[Value]:
    """The gradient of the last of `nodes`, by reverse mode."""
    entries = list(map(as_value, _reverse(nodes, sources, [(nodes[-1], 1.0)])))
    if strict and not all([holds(entry.data == entry.data) for entry in entries]):  # only NaN differs from itself
        careful_gradients(nodes, sources)  # raises the error that names the op
    return entries


def _reverse(nodes: Sequence[Value], sources: Sequence[Value], seeds: list[tuple[Value, Number]]) -> list[Number]:
    cuts, gated = Cuts(nodes, sources), partial(_product, gated_product)

    def derivatives_of(node: Value) -> Iterable[Number | Callable[[Number], Number]]:
        """Below a pole the gradient may be infinite, and has to be kept from any path that is off."""
        derivatives = _rule_on_values(node)
        if node not in cuts.below_poles:
            return derivatives
        has_a_kink = node.op in _KINKED
        return [
            OFF if is_open is False and not has_a_kink else partial(send, local, is_open, has_a_kink)
            for local, is_open in zip(derivatives, map(is_on, cuts.derivatives(node)))
        ]

    def send(local: Number, is_open: Number, has_a_kink: bool, gradient: Number) -> Number:
        if has_a_kink:  # the next derivative has to see it
            is_open = either(is_open, abs(number_of(gradient)) < math.inf)
        return gated(where(is_open, gradient, 0.0), local)

    def add_up(node: Value, terms: list[tuple[Number, Number | Callable[[Number], Number]]]) -> Number:
        gradient = _sum([local(gradient) if callable(local) else gated(gradient, local) for gradient, local in terms])
        is_zero = may_have_a_pole(node) and number_of(gradient) == 0
        if is_zero is not False:
            return where(both(is_zero, cuts.is_at_a_pole(node)), math.nan, gradient)
        return gradient

    steps = StepPass("gradient", _reverse, as_value, as_value)
    return pull_back(nodes, sources, seeds, derivatives_of, add_up, steps=steps)
