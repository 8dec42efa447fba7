"""Folds a loss at the level "rows": boxes for the shared parameters, one for each row, and one for their total.

Nothing in a graph says where a row starts, so its shape has to. Take

    loss = ((w * 2 - 5) ** 2 + (w * 3 - 7) ** 2) / 2 + 0.1 * w * w

The additions and the division at the top are the total. What they add up falls into three parts that share no op.
Two of those have leaves of their own, their data, and so they are rows. The third is too small to be one, and a part
that is too small or uses only shared leaves belongs to the penalty.
"""

import math
from collections import Counter

from ...engine import rules
from ...engine.core.graph import serial_of, walk_back
from ...engine.core.passes import apply_rule, pull_back
from ...engine.explain.structure import NeuronUse
from ...engine.explain.wording import Wording
from ...engine.ops.exponentials import SQRT
from ...engine.ops.sums import SUM
from ...engine.value import Value
from .folding import Folding, Group, counted, single
from .neurons import parameter_arrays

_ROWS_SHOWN = 4
_MOST_PARAMETER_BOXES = 6


def fold_rows(words: Wording, neurons: list[NeuronUse]) -> Folding | None:
    """The graph by rows, or None if it does not add up several."""
    in_neurons = {node for neuron in neurons for node in neuron.nodes}
    total, summands = walk_back([words.result], stops_at=lambda node: node in in_neurons or not _adds_or_scales(node))
    total.reverse()
    parts = _connected_parts(summands)
    leaves_of = [{operand for node in part for operand in node.operands if not operand.op} for part in parts]
    parts_using = Counter(leaf for leaves in leaves_of for leaf in leaves)
    rows, penalty = [], dict[Value, None]()  # a dict serves as a set that keeps its order
    for part, leaves in zip(parts, leaves_of):
        if len(part) > 2 and any(parts_using[leaf] == 1 for leaf in leaves):
            rows.append(part)
        else:
            penalty |= dict.fromkeys(part)
    if len(rows) < 2:
        return None
    for node in total:  # a penalty's own sum and factor look like those of the total
        if all(operand in penalty or operand.is_constant for operand in node.operands):
            penalty[node] = None
    total = [node for node in total if node not in penalty]

    shared = [leaf for leaf, count in parts_using.items() if count > 1 and not leaf.is_constant]
    groups = _parameter_groups(sorted(shared, key=serial_of), neurons)
    shown = len(rows) if len(rows) <= _ROWS_SHOWN + 1 else _ROWS_SHOWN
    for index, row in enumerate(rows[:shown]):
        groups.append(Group("row", row, row[-1:], f"row {index}: {counted(len(row), 'op')}"))
    if more := rows[shown:]:
        nodes = [node for row in more for node in row]
        groups.append(Group("row", nodes, [row[-1] for row in more], f"{len(more):,} more rows"))
    title = _how_combined(words, total, summands, rows)
    if penalty:
        added = [operand for node in total for operand in node.operands if operand in penalty]
        groups.append(Group("total", list(penalty), added, f"penalty: {counted(len(penalty), 'op')}"))
        title += " + penalty"
    groups.append(Group("total", total, [words.result], title))
    return Folding(groups, [f"Each of the {len(rows):,} rows is folded into one box, and so is their total."])


def _adds_or_scales(node: Value) -> bool:
    """Whether it only adds up computed values, or scales one. The root of a root mean square counts as scaling."""
    variables = [operand for operand in node.operands if not operand.is_constant]
    if not all(operand.op for operand in variables):
        return False
    if node.op in (rules.ADD, SUM):
        # The 1 of a hinge loss belongs to its row. The 0 from which Python's sum() starts does not count.
        return not any(operand.data for operand in node.operands if operand.is_constant)
    if node.op is rules.DIVIDE:
        return node.operands[1].is_constant
    return node.op in (rules.MULTIPLY, rules.NEGATE, SQRT) and len(variables) == 1


def _connected_parts(summands: list[Value]) -> list[list[Value]]:
    """The inner nodes behind each summand, in forward order. Summands that share an inner node make one part."""
    part_of: dict[Value, list[Value]] = {}
    for summand in summands:
        part, stops = walk_back([summand], stops_at=part_of.__contains__)
        part_of |= dict.fromkeys(part, part)
        for node in filter(part_of.__contains__, stops):
            if part_of[node] is not part:  # moving the smaller part into the larger keeps this from being quadratic
                smaller, part = sorted([part, part_of[node]], key=len)
                part_of |= dict.fromkeys(smaller, part)
                part += smaller
    parts = {id(part): part for part in part_of.values()}.values()
    return sorted((sorted(part, key=serial_of) for part in parts), key=lambda part: part[0].serial)


def _how_combined(words: Wording, total: list[Value], summands: list[Value], rows: list[list[Value]]) -> str:
    """A title such as `mean of 100 rows`. The derivative of the result with respect to each row tells which."""
    derivatives = pull_back(
        total, summands, [(words.result, 1.0)], apply_rule, lambda _, pairs: sum(a * b for a, b in pairs)
    )
    factor_of = dict(zip(summands, derivatives))
    factor, count = factor_of[rows[0][-1]], counted(len(rows), "row")
    is_even = all(math.isclose(sum(factor_of.get(node, 0.0) for node in row), factor) for row in rows)
    if not is_even or any(node.op is SQRT for node in total):
        return f"{count}, combined"
    for size, name in (1, "sum"), (1 / len(rows), "mean"):
        if math.isclose(abs(factor), size):
            return f"{'−' if factor < 0 else ''}{name} of {count}"
    return f"{words.number(factor)} × sum of {count}"


def _parameter_groups(parameters: list[Value], neurons: list[NeuronUse]) -> list[Group]:
    """A box for each parameter if there are few, else for each layer's arrays if there are few, else one for all."""
    if len(parameters) <= _MOST_PARAMETER_BOXES:
        return list(map(single, parameters))
    arrays = parameter_arrays(neurons)
    if len(arrays) <= _MOST_PARAMETER_BOXES and {node for group in arrays for node in group.nodes} == set(parameters):
        return arrays
    return [Group("parameters", parameters, parameters, counted(len(parameters), "parameter"))]
