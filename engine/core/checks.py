"""Checks a backward pass. The plain pass is nearly always right; where 0 has met inf, a careful one takes over."""

import math
from collections.abc import Sequence

from .arithmetic import gated_product
from .cuts import Cuts, may_have_a_pole
from .faults import gradient_is_nan, result_is_not_finite, step_at_fault
from .graph import serial_of
from .node import NodeT
from .numbers import OFF
from .op import LocalDerivatives
from .passes import apply_rule, pull_back


def check_result(result: NodeT, leaves: Sequence[NodeT]) -> dict[NodeT, float]:
    """Refuse to go backward from inf or NaN. Gives the leaves' gradients, to put back if the pass fails."""
    if not math.isfinite(result.data):
        raise result_is_not_finite(result)
    return {leaf: leaf.grad for leaf in leaves if not leaf.is_constant}


def check_gradients(nodes: Sequence[NodeT], earlier_gradients: dict[NodeT, float]) -> None:
    """Redo the pass carefully if a gradient is NaN, or if a node with gradient 0 has an infinite local derivative."""
    for node in nodes:
        if node.grad == 0.0 and may_have_a_pole(node) and not all(map(math.isfinite, apply_rule(node))):
            return _redo_carefully(nodes, earlier_gradients)
    for leaf in earlier_gradients:
        if math.isnan(leaf.grad):
            return _redo_carefully(nodes, earlier_gradients)


def _redo_carefully(nodes: Sequence[NodeT], earlier_gradients: dict[NodeT, float]) -> None:
    leaves = list(earlier_gradients)
    for leaf in leaves:
        leaf.grad = earlier_gradients[leaf]
    gradients = careful_gradients(sorted([*leaves, *nodes], key=serial_of), leaves)
    for leaf in leaves:
        if math.isnan(leaf.grad + gradients[leaf]):
            raise gradient_is_nan(leaf, f"its gradient was {leaf.grad} before this pass; call zero_grad()")
    for node in nodes:
        node.grad = gradients.get(node, 0.0)
    for leaf in leaves:
        leaf.grad += gradients[leaf]


def careful_gradients(nodes: Sequence[NodeT], sources: Sequence[NodeT], strict: bool = True) -> dict[NodeT, float]:
    """The gradients of the last of `nodes`, by the conventions in cuts.py. If `strict`, a source's is not NaN."""
    cuts = Cuts(nodes, sources)
    gradients: dict[NodeT, float] = {}
    culprits: dict[NodeT, tuple[NodeT, int, float]] = {}  # for a gradient that is not finite, the step that began it

    def add_up(node: NodeT, terms: list[tuple[float, float]]) -> float:
        gradient = gradients[node] = sum((gated_product(*term) for term in terms), 0.0)
        return math.nan if gradient == 0 and cuts.is_at_a_pole(node) else gradient

    def derivatives_of(node: NodeT) -> LocalDerivatives:
        derivatives, gradient = cuts.derivatives(node), gradients[node]
        if gradient or cuts.is_at_a_pole(node):
            for index, (operand, derivative) in enumerate(zip(node.operands, derivatives)):
                if derivative is not OFF and not math.isfinite(gradient * derivative):
                    first_fault = culprits.get(node, (node, index, gradient))
                    culprits.setdefault(operand, first_fault)
        return derivatives

    for source, gradient in zip(sources, pull_back(nodes, sources, [(nodes[-1], 1.0)], derivatives_of, add_up)):
        if math.isnan(gradient) and strict:
            raise gradient_is_nan(source, step_at_fault(*culprits[source]))
    return gradients
