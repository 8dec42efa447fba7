"""Checks a backward pass. The plain pass is nearly always right; where 0 has met inf, a careful one takes over."""

import math
from collections.abc import Sequence
from operator import attrgetter

from ..explain.debugging import which  # noqa: F401
from ..explain.faults import gradient_is_nan, result_is_not_finite, step_at_fault
from ..numbers.arithmetic import gated_product
from ..numbers.recorders import OFF
from ..ops.node import Node
from .cuts import WITHOUT_POLES, Cuts, may_have_a_pole
from .passes import pull_back


def check_result(result: Node, leaves: Sequence[Node]) -> dict[Node, float]:
    """Refuse to go backward from inf or NaN. Gives the leaves' gradients, to put back if the pass fails."""
    if not math.isfinite(result.data):
        raise result_is_not_finite(result)
    return {leaf: leaf.grad for leaf in leaves if not leaf.is_constant}


def check_gradients(nodes: Sequence[Node], earlier_gradients: dict[Node, float]) -> None:
    """If a gradient is NaN, or one of 0 stopped at an infinite slope, find the right answer or the op at fault."""
    for node in nodes:
        if node.grad == 0.0 and node.op not in WITHOUT_POLES and _has_an_infinite_slope(node):
            return _go_again(nodes, earlier_gradients)
    for leaf in earlier_gradients:
        if math.isnan(leaf.grad):
            return _go_again(nodes, earlier_gradients)


def _has_an_infinite_slope(node: Node) -> bool:
    return may_have_a_pole(node) and not all(map(math.isfinite, node.op.rule(*node.inputs)))  # type: ignore[union-attr]


def _go_again(nodes: Sequence[Node], earlier_gradients: dict[Node, float]) -> None:
    leaves = list(earlier_gradients)
    for leaf in leaves:
        leaf.grad = earlier_gradients[leaf]
    gradients = careful_gradients(sorted([*leaves, *nodes], key=attrgetter("serial")), leaves)
    for leaf in leaves:
        if math.isnan(leaf.grad + gradients[leaf]):
            raise gradient_is_nan(leaf, f"its gradient was {leaf.grad} before this pass; call zero_grad()")
    for node in nodes:
        node.grad = gradients.get(node, 0.0)
    for leaf in leaves:
        leaf.grad += gradients[leaf]


def careful_gradients(nodes: Sequence[Node], sources: Sequence[Node], strict: bool = True) -> dict[Node, float]:
    """The gradients of the last of `nodes`, by the conventions in `cuts`. If `strict`, a source's is not NaN."""
    cuts, gradients = Cuts(nodes, sources), dict[Node, float]()
    culprits: dict[Node, tuple[Node, int, float]] = {}  # for a gradient that is not finite, the step that began it

    def add_up(node: Node, terms: list[tuple[float, float]]) -> float:
        gradient = gradients[node] = sum((gated_product(*term) for term in terms), 0.0)
        return math.nan if gradient == 0 and cuts.doubt(node) else gradient

    def slopes_of(node: Node) -> Sequence[float]:
        slopes, gradient = cuts.slopes(node), gradients[node]
        for index, (operand, slope) in enumerate(zip(node.operands, slopes)):
            if slope is not OFF and (gradient or cuts.doubt(node)) and not math.isfinite(gradient * slope):
                culprits.setdefault(operand, culprits.get(node, (node, index, gradient)))
        return slopes

    for source, gradient in zip(sources, pull_back(nodes, sources, [(nodes[-1], 1.0)], slopes_of, add_up)):
        if math.isnan(gradient) and strict:
            raise gradient_is_nan(source, step_at_fault(*culprits[source]))
    return gradients
