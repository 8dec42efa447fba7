"""What goes back when one of a gradient and a local derivative is 0, and the other is infinite.

Only a cut path is sure to send nothing: a switch, a factor of 0 that is a constant or part of the data, or an overflow
that has saturated. A pole is a point where a local derivative is infinite, as that of sqrt is at 0. Where a gradient
that merely equals 0 meets a pole, the answer is unknown: at 0, `sqrt(x) ** 2` has the derivative 1, and `cos(sqrt(x))`
has −½. It is all written in conditions that can be recorded, so that the eager pass, derivatives as graphs and
compiled code share it.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from operator import attrgetter
from typing import Generic

from .arithmetic import both, either, is_on, where
from .node import Node, NodeT
from .numbers import OFF, Number
from .op import LocalDerivatives
from .passes import LOOP

_HUGE = 1e150  # a result beyond this has a derivative that may overflow

_EXPONENTIALS = {"exp", "expm1", "sinh", "cosh"}
# This list only saves time and keeps printed source short. An op that is not on it is looked at.
_WITHOUT_POLES = _EXPONENTIALS | {
    "+", "-", "neg", "*", "sum", "same", "dot", "norm", "abs", "max", "min", "where", "pick", "scan",
    "logsumexp", "softmax", "cross_entropy", "binary_cross_entropy",
    "sin", "cos", "tan", "atan", "asinh", "hypot", "floor", "//", "sign", "round", "erf",
    "relu", "tanh", "sigmoid", "softplus", "leaky_relu", "elu", "gelu", "silu", "sech²",
}  # fmt: skip
# In these, a 0 on one side makes the result flat toward its partner on the other.
_PRODUCTS = {"*", "dot", "/", "**", "leaky_relu"}


def may_have_a_pole(node: Node) -> bool:
    """Whether a local derivative of this node can be infinite at ordinary numbers."""
    op = node.op
    if op is None or op.is_one_of(_WITHOUT_POLES):
        return False
    if op.is_one_of({"/", "**"}) and node.operands[1].is_constant:
        exponent = node.inputs[1]
        return op.name == "**" and not (type(exponent) is float and exponent >= 0 and exponent.is_integer())
    return True


class Cuts(Generic[NodeT]):
    """The cut paths and the poles of a graph, whose nodes come in forward order."""

    def __init__(
        self,
        nodes: Sequence[NodeT],
        sources: Sequence[NodeT],
        inputs_of: Callable[[NodeT], Sequence[Number]] = attrgetter("inputs"),
    ) -> None:
        self._nodes, self._sources, self._inputs_of = nodes, sources, inputs_of

    @cached_property
    def _made_of_constants(self) -> set[NodeT]:
        """The inner nodes that are computed from constants alone, unless a derivative is taken by them."""
        found, sources = set[NodeT](), set(self._sources)
        for node in self._nodes:
            if node.op and node not in sources and all(part.is_constant or part in found for part in node.operands):
                found.add(node)
        return found

    def _is_fixed(self, node: NodeT) -> bool:
        return node.is_constant or node in self._made_of_constants

    @cached_property
    def _suspects(self) -> set[NodeT]:
        return {node for node in self._nodes if may_have_a_pole(node) and not self._is_fixed(node)}

    @cached_property
    def below_poles(self) -> set[NodeT]:
        """The nodes whose gradient may have come through a pole."""
        below: set[NodeT] = set()
        for node in reversed(self._nodes if self._suspects else ()):
            if node in below or node in self._suspects:
                below.update(node.operands)
        return below

    def derivatives(self, node: NodeT) -> LocalDerivatives:
        """The local derivatives of `node`, with OFF where the other factor is a fixed 0."""
        assert node.op is not None
        if node.op is LOOP:  # any path through it may be open
            return [1.0] * len(node.operands)
        inputs = self._inputs_of(node)
        derivatives = list(node.op.rule(*inputs))
        if node.op.is_one_of(_PRODUCTS):
            for index, derivative in enumerate(derivatives):
                partner = index - len(derivatives) // 2
                if derivative is not OFF and self._is_fixed(node.operands[partner]):
                    derivatives[index] = where(both(inputs[partner] == 0, derivative == 0), OFF, derivative)
        return derivatives

    def is_at_a_pole(self, node: NodeT) -> Number:
        """Whether `node` is at a pole, and a path that is not cut leads there from the result."""
        return self._at_poles.get(node, False) if node in self._suspects else False

    @cached_property
    def _at_poles(self) -> dict[NodeT, Number]:
        above = set(self._suspects)  # these, and the nodes on the way to them
        for node in self._nodes:
            if not above.isdisjoint(node.operands):
                above.add(node)
        reached: dict[NodeT, Number] = {self._nodes[-1]: True}
        at_poles: dict[NodeT, Number] = {}
        for node in reversed(self._nodes):
            if node.op is None or node not in above or reached.get(node, False) is False:
                continue
            may_be_infinite = node in self._suspects or node.op.is_one_of(_EXPONENTIALS)
            for index, (operand, derivative) in enumerate(zip(node.operands, self.derivatives(node))):
                is_open = both(reached[node], is_on(derivative))
                if may_be_infinite and not self._is_fixed(operand):
                    is_pole, is_overflow = self._why_infinite(node, index, derivative)
                    at_poles[node] = either(at_poles.get(node, False), both(is_open, is_pole))
                    is_open = both(is_open, is_overflow == 0)
                if operand in above:
                    reached[operand] = either(reached.get(operand, False), is_open)
        return at_poles

    def _why_infinite(self, node: NodeT, index: int, derivative: Number) -> tuple[Number, Number]:
        """Whether a derivative is inf or NaN for a pole, and whether for an overflow. An infinite input is neither."""
        assert node.op is not None
        inputs = self._inputs_of(node)
        is_not_finite: Number = (abs(derivative) < math.inf) == 0
        starts_here = reduce(both, [abs(number) < math.inf for number in inputs], is_not_finite)
        is_huge, size = abs(node.op.forward(*inputs)) > _HUGE, abs(inputs[index])
        is_overflow = both(is_huge, both(size != 0, size != 1))  # 1 / x and log x are huge at their poles too
        return both(starts_here, is_overflow == 0), both(starts_here, is_overflow)
