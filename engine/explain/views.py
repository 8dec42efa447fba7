"""Copies of a graph that compute the same and read better. They share its leaves, and have its gradients."""

from collections.abc import Hashable

from .. import rules
from ..core.graph import forward_order
from ..core.op import Op
from ..ops import sums
from ..value import Value, new_node
from .naming import variable_names


class _Copy:
    """A copy of a graph, as it is being built. `of` has the stand-in for each original node so far."""

    def __init__(self) -> None:
        self.names, self.of = variable_names(), dict[Value, Value]()

    def operands_of(self, node: Value) -> tuple[Value, ...]:
        return tuple(self.of.get(operand, operand) for operand in node.operands)

    def add(self, node: Value, op: Op, operands: tuple[Value, ...], inputs: tuple[float, ...]) -> Value:
        copy = self.of[node] = new_node(node.data, op, operands, inputs)
        copy.grad, copy.label = node.grad, node.label or self.names.get(node, "")
        return copy


def with_dots_opened(nodes: list[Value]) -> dict[Value, Value]:
    """A stand-in for each inner node, in which a dot is a sum of products. Without a dot there are none."""
    if not any(node.op is sums.DOT for node in nodes):
        return {}
    copy = _Copy()
    for node in nodes:
        if node.op is None:
            continue
        op, operands, inputs = node.op, copy.operands_of(node), node.inputs
        if op is sums.DOT:
            half = len(operands) // 2
            factors = zip(zip(operands, operands[half:]), zip(inputs, inputs[half:]))
            operands = tuple(new_node(a * b, rules.MULTIPLY, pair, (a, b)) for pair, (a, b) in factors)
            for product in operands:
                product.grad = node.grad
            op, inputs = sums.SUM, tuple(product.data for product in operands)
        copy.add(node, op, operands, inputs)
    return copy.of


def without_scaffolding(nodes: list[Value]) -> dict[Value, Value]:
    """Stand-ins that tidy a graph which `cg.grad` built. For any other graph there are none.

    Such a graph has an identity node for each variable, and its rules compute again what is there already, such as
    sin x. The first are skipped and the second merged, unless the user has named them.
    """
    if not any(node.op is sums.SAME for node in nodes):
        return {}
    copy, known = _Copy(), dict[Hashable, Value]()
    for node in nodes:
        if node.op is None:
            continue
        operands, is_named = copy.operands_of(node), bool(node.label or node in copy.names)
        parts = [
            (0, number) if operand.is_constant else (id(operand), number)
            for operand, number in zip(operands, node.inputs)
        ]
        key = node.op, *(sorted(parts) if node.op in (rules.ADD, rules.MULTIPLY) else parts)
        if (node.op is sums.SAME or (node.op is rules.POWER and node.inputs[1] == 1)) and not is_named:
            copy.of[node] = operands[0]
        elif key in known and not is_named:
            copy.of[node] = known[key]
            known[key].grad += node.grad
        else:
            known[key] = copy.add(node, node.op, operands, node.inputs)
    return copy.of


def nodes_to_show(result: Value) -> list[Value]:
    """The graph of `result` in forward order, without scaffolding."""
    nodes = forward_order(result)
    stand_in = without_scaffolding(nodes).get(result)
    return nodes if stand_in is None else forward_order(stand_in)
