"""What goes back when a gradient or a slope is 0 and the other is infinite.

Only a cut path is sure to send nothing: a switch, a factor that is a constant or a datum of 0, or an overflow that
has saturated. Where a gradient that merely equals 0 meets a pole, the answer is unknown: `sqrt(x) ** 2` has slope 1
at 0, and `cos(sqrt(x))` has slope −½. It is all written in conditions that can be recorded, so that the eager pass,
derivatives as graphs and compiled code share it.
"""

import math
from collections.abc import Callable, Sequence
from functools import cached_property, reduce
from typing import Generic

from .. import rules
from ..explain.debugging import which  # noqa: F401
from ..numbers.arithmetic import both, either, is_on, where
from ..numbers.recorders import OFF, Number
from ..ops import activations, choices, exponentials, rounding, scores, special, sums, trigonometry
from ..ops.node import Node, NodeShape
from ..ops.op import Slopes

_HUGE = 1e150  # a result beyond this has a slope that may overflow

_EXPONENTIALS = {rules.EXP, exponentials.EXPM1, exponentials.SINH, exponentials.COSH}
# This list only saves time and keeps printed source short. An op that is not on it is looked at.
WITHOUT_POLES = {
    *(rules.ADD, rules.SUBTRACT, rules.NEGATE, rules.MULTIPLY, sums.SUM, sums.SAME, sums.DOT, sums.NORM),
    *(choices.ABS, choices.MAX, choices.MIN, choices.WHERE, choices.PICK),
    *(scores.LOGSUMEXP, scores.SOFTMAX, scores.CROSS_ENTROPY, scores.BINARY_CROSS_ENTROPY),
    *(trigonometry.SIN, trigonometry.COS, trigonometry.TAN, trigonometry.ATAN, trigonometry.HYPOT),
    *(rounding.FLOOR, rounding.SIGN, rounding.ROUND, special.ERF),
    *(*_EXPONENTIALS, *activations.OPS, activations.SECH_SQUARED),
}
# In these, a 0 on one side makes the result flat toward its partner on the other.
_PRODUCTS = {rules.MULTIPLY, sums.DOT, rules.DIVIDE, rules.POWER, rules.GENERAL_POWER, activations.LEAKY_RELU}


def may_have_a_pole(node: NodeShape) -> bool:
    """Whether a slope of this node can be infinite at ordinary numbers."""
    if node.op is rules.POWER and type(exponent := node.inputs[1]) is float:
        return exponent < 0 or not exponent.is_integer()
    return not (
        node.op is None or node.op in WITHOUT_POLES or (node.op is rules.DIVIDE and node.operands[1].is_constant)
    )


class Cuts(Generic[Node]):
    """The cut paths and the poles of a graph, whose nodes come in forward order."""

    def __init__(
        self,
        nodes: Sequence[Node],
        sources: Sequence[Node],
        inputs_of: Callable[[Node], Sequence[Number]] = lambda node: node.inputs,
    ) -> None:
        self._nodes, self._sources, self._inputs_of = nodes, sources, inputs_of

    @cached_property
    def _data(self) -> set[Node]:
        """The nodes that are made of constants alone, unless a derivative is taken by them."""
        data, sources = set[Node](), set(self._sources)
        for node in self._nodes:
            if node.op and node not in sources and all(part.is_constant or part in data for part in node.operands):
                data.add(node)
        return data

    def _is_datum(self, node: Node) -> bool:
        return node.is_constant or node in self._data

    @cached_property
    def _suspects(self) -> set[Node]:
        return {node for node in self._nodes if may_have_a_pole(node) and not self._is_datum(node)}

    @cached_property
    def steep(self) -> set[Node]:
        """The nodes whose gradient may have come through a pole."""
        steep: set[Node] = set()
        for node in reversed(self._nodes if self._suspects else ()):
            if node in steep or node in self._suspects:
                steep.update(node.operands)
        return steep

    def slopes(self, node: Node) -> Slopes:
        """The slopes of `node`, with OFF for a factor that is a constant or a datum of 0."""
        assert node.op is not None
        inputs = self._inputs_of(node)
        slopes = list(node.op.rule(*inputs))
        if node.op in _PRODUCTS:
            for index, slope in enumerate(slopes):
                partner = index - len(slopes) // 2
                if slope is not OFF and self._is_datum(node.operands[partner]):
                    slopes[index] = where(both(inputs[partner] == 0, slope == 0), OFF, slope)
        return slopes

    def doubt(self, node: Node) -> Number:
        """Whether `node` is at a pole, and a path that is not cut leads there from the result."""
        return self._doubts.get(node, False) if node in self._suspects else False

    @cached_property
    def _doubts(self) -> dict[Node, Number]:
        above = set(self._suspects)  # these, and the nodes on the way to them
        for node in self._nodes:
            if not above.isdisjoint(node.operands):
                above.add(node)
        reached: dict[Node, Number] = {self._nodes[-1]: True}
        doubts: dict[Node, Number] = {}
        for node in reversed(self._nodes):
            if node not in above or reached.get(node, False) is False:
                continue
            for index, (operand, slope) in enumerate(zip(node.operands, self.slopes(node))):
                is_open = both(reached[node], is_on(slope))
                if (node in self._suspects or node.op in _EXPONENTIALS) and not self._is_datum(operand):
                    is_pole, is_overflow = self._why_infinite(node, index, slope)
                    doubts[node] = either(doubts.get(node, False), both(is_open, is_pole))
                    is_open = both(is_open, is_overflow == 0)
                if operand in above:
                    reached[operand] = either(reached.get(operand, False), is_open)
        return doubts

    def _why_infinite(self, node: Node, index: int, slope: Number) -> tuple[Number, Number]:
        """Whether a slope is inf or NaN for a pole, and whether for an overflow. An infinite input is neither."""
        assert node.op is not None
        inputs = self._inputs_of(node)
        signs: list[Number] = [(abs(slope) < math.inf) == 0, *(abs(number) < math.inf for number in inputs)]
        starts_here = reduce(both, signs)
        is_huge, size = abs(node.op.forward(*inputs)) > _HUGE, abs(inputs[index])
        is_overflow = both(is_huge, both(size != 0, size != 1))  # 1 / x and log x are huge at their poles too
        return both(starts_here, is_overflow == 0), both(starts_here, is_overflow)
