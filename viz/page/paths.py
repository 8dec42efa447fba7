"""Finds the paths by which each gradient arrives, and the reason when it comes to 0.

A gradient is a sum over all paths from the result, of the product of the local derivatives along each. For
`L = w * x + w` at x = 2, two paths reach w: one through the product, with 1 × 2, and one straight from L, with 1.

There may be exponentially many, so each node keeps only its largest, and counts the rest. A node's paths are those of
its users, made one edge longer, so a path is stored as its last edge and a pointer. panels.js follows the pointers.
"""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from ...engine import rules
from ...engine.core.arithmetic import gated_product
from ...engine.core.numbers import OFF
from ...engine.core.passes import apply_rule
from ...engine.explain.wording import Wording
from ...engine.value import Value

_MOST_PATHS = 16  # that are listed for each value; the picture highlights all of them


class _Use(NamedTuple):
    """An edge, seen from the operand's end."""

    user: Value
    position: int
    local_derivative: float


class _Path(NamedTuple):
    """A path from the result. It is the user's path number `continues`, followed by the edge `last`."""

    product: float
    last: _Use
    continues: int


def paths_to_each_node(
    words: Wording, index: dict[Value, int], earlier_gradients: Mapping[Value, float]
) -> dict[Value, dict[str, object]]:
    """For each node: its largest paths, a sentence on the others, and one on why its gradient is 0 if it is.

    The backward pass must have just run. It has added to the `earlier_gradients`, which no path brought.
    """
    uses = defaultdict(list)
    products, counts, causes = {words.result: [1.0]}, {words.result: 1}, dict[Value, str]()
    found: dict[Value, dict[str, object]] = {}
    for node in reversed(words.nodes):
        data = found[node] = {"paths": [], "morePaths": "", "whyZero": ""}
        if node.op:
            for position, (operand, local) in enumerate(zip(node.operands, apply_rule(node))):
                uses[operand].append(_Use(node, position, local))
        if node is words.result or node.is_constant:
            continue

        paths = _largest_paths(uses[node], products)
        products[node] = [path.product for path in paths]
        counts[node] = sum(counts[use.user] for use in uses[node])
        data["paths"] = [
            [index[user], continues, "0 (off)" if local is OFF else words.factor(local), words.number(product)]
            for product, (user, _, local), continues in paths
        ]
        earlier, remarks = earlier_gradients.get(node, 0.0), []
        if others := counts[node] - len(paths):
            remarks.append(f"{others:,} smaller paths add {words.number(node.grad - earlier - sum(products[node]))}")
        if earlier:
            remarks.append(f"{words.number(earlier)} was in its .grad before this pass, and is added too")
        data["morePaths"] = "; ".join(remarks)
        if node.grad or earlier:
            continue

        live = [use for use in uses[node] if use.user.grad]
        more = ", and its other paths bring nothing either" if counts[node] > 1 else ""
        if any(use.local_derivative for use in live):
            causes[node], more = f"what arrives at {words.name(node)} along its paths cancels out", ""
        elif live:
            user, position, local = live[0]
            causes[node] = why_stopped(words, user, position, local is OFF)
        else:  # the gradient was lost before it came to any user
            causes[node] = causes[uses[node][0].user]
        data["whyZero"] = f"{words.derivative(node)} is 0 because {causes[node]}{more}."
    return found


def _largest_paths(uses: list[_Use], products: dict[Value, list[float]]) -> list[_Path]:
    """The largest paths to a node, given the `products` of the largest paths to each of its users."""
    paths = (
        _Path(0.0 if use.local_derivative is OFF else gated_product(product, use.local_derivative), use, number)
        for use in uses
        for number, product in enumerate(products[use.user])
    )
    return heapq.nlargest(_MOST_PATHS, paths, key=lambda path: abs(path.product))


def why_stopped(words: Wording, user: Value, position: int, is_off: bool) -> str:
    """Why no gradient goes from `user` to one of its operands, as a clause that can follow "because"."""
    name, operand = words.name(user), words.name(user.operands[position])
    if user.op is rules.RELU:
        return f"the relu at {name} is switched off: {operand} = {words.number(user.inputs[0])} is not above 0"
    if is_off:
        return f"the path from {name} to {operand} is switched off"
    formula = words.derivative_formula(user, position)
    return f"the local derivative from {name} to {operand} is {'0' if formula == '0' else f'{formula} = 0'}"
