"""Folds a loss over many rows: the shared parameters, a box for each row, and their total."""

import math
from collections import Counter, defaultdict

from ...engine import rules
from ...engine.explain.wording import Wording
from ...engine.ops import exponentials, sums
from ...engine.value import Value
from .units import Folding, Unit, counted, single

_ROWS_SHOWN = 4
_MOST_PARAMETER_BOXES = 6


def fold_rows(words: Wording, in_neurons: set[Value]) -> Folding | None:
    """The graph by rows, or None if it does not add up several."""
    spine, terms = _summation(words.result, in_neurons)
    parts = _connected_parts(terms)
    leaves_of = [{operand: None for node in part for operand in node.operands if not operand.op} for part in parts]
    sharers = Counter(leaf for leaves in leaves_of for leaf in leaves)
    rows, penalty = list[list[Value]](), dict[Value, None]()
    for part, leaves in zip(parts, leaves_of):
        if len(part) > 2 and any(sharers[leaf] == 1 for leaf in leaves):  # it has data of its own
            rows.append(part)
        else:
            penalty.update(dict.fromkeys(part))
    if len(rows) < 2:
        return None
    for node in spine:
        if all(operand in penalty or operand.is_constant for operand in node.operands):
            penalty[node] = None
    spine = [node for node in spine if node not in penalty]

    shared = [leaf for leaf, count in sharers.items() if count > 1 and not leaf.is_constant]
    units = _parameter_units(sorted(shared, key=lambda leaf: leaf.serial))
    alone = len(rows) if len(rows) <= _ROWS_SHOWN + 1 else _ROWS_SHOWN
    units += [Unit("row", row, row[-1:], f"row {n}: {counted(len(row), 'op')}") for n, row in enumerate(rows[:alone])]
    if more := rows[alone:]:
        nodes = [node for row in more for node in row]
        units.append(Unit("row", nodes, [row[-1] for row in more], f"{len(more):,} more rows"))
    if penalty:
        added = [operand for node in spine for operand in node.operands if operand in penalty]
        units.append(Unit("total", list(penalty), added, f"penalty: {counted(len(penalty), 'op')}"))
    title = _how_combined(words, spine, rows) + " + penalty" * bool(penalty)
    units.append(Unit("total", spine, [words.result], title))
    return Folding(units, [f"Each of the {len(rows):,} rows is folded into one box, and so is their total."])


def _how_combined(words: Wording, spine: list[Value], rows: list[list[Value]]) -> str:
    """`mean of 100 rows`, going by the slope from each row to the result."""
    slopes = defaultdict(float, {words.result: 1.0})
    for node in reversed(spine):
        assert node.op is not None
        for operand, slope in zip(node.operands, node.op.rule(*node.inputs)):
            slopes[operand] += slopes[node] * slope
    factor, count = slopes[rows[0][-1]], counted(len(rows), "row")
    is_even = all(math.isclose(sum(slopes.get(node, 0.0) for node in row), factor) for row in rows)
    if not is_even or any(node.op is exponentials.SQRT for node in spine):
        return f"{count}, combined"
    for size, name in (1, "sum"), (1 / len(rows), "mean"):
        if math.isclose(abs(factor), size):
            return f"{'−' * (factor < 0)}{name} of {count}"
    return f"{words.number(factor)} × sum of {count}"


def _summation(result: Value, in_neurons: set[Value]) -> tuple[list[Value], list[Value]]:
    """The additions and scalings at the top of the graph, oldest first, and the terms that they add up."""
    spine, terms, pending, seen = [], [], [result], {result}
    while pending:
        node = pending.pop()
        operands = [operand for operand in node.operands if not operand.is_constant]
        is_scaling = node.op in (rules.MULTIPLY, rules.NEGATE, exponentials.SQRT) and len(operands) == 1
        is_scaling |= node.op is rules.DIVIDE and node.operands[1].is_constant
        # A term such as 1 − y × score has a constant in it, and belongs to its row. The 0 of sum() does not count.
        constants = [operand.data for operand in node.operands if operand.is_constant]
        is_sum = node.op in (rules.ADD, sums.SUM) and not any(constants)
        if (is_sum or is_scaling) and node not in in_neurons and all(operand.op for operand in operands):
            spine.append(node)
            pending += [operand for operand in dict.fromkeys(operands) if operand not in seen]
            seen.update(operands)
        else:
            terms.append(node)
    return sorted(spine, key=lambda node: node.serial), terms


def _parameter_units(parameters: list[Value]) -> list[Unit]:
    if len(parameters) <= _MOST_PARAMETER_BOXES:
        return list(map(single, parameters))
    by_layer = defaultdict(list)
    for parameter in parameters:
        by_layer[".".join(str(parameter.label).split(".")[:-2])].append(parameter)
    groups = by_layer if len(by_layer) <= _MOST_PARAMETER_BOXES else {"": parameters}
    return [
        Unit("parameters", group, group, f"{name}{': ' * bool(name)}{counted(len(group), 'parameter')}")
        for name, group in groups.items()
    ]


def _connected_parts(terms: list[Value]) -> list[list[Value]]:
    """The inner nodes under each term, oldest first. Terms that share an inner node are one part."""
    part_of: dict[Value, list[Value]] = {}
    for term in terms:
        part: list[Value] = []
        pending = [term]
        while pending:
            node = pending.pop()
            other = part_of.get(node)
            if other is None:
                part_of[node] = part
                part.append(node)
                pending += [operand for operand in node.operands if operand.op]
            elif other is not part:
                smaller, part = sorted([part, other], key=len)
                part_of.update(dict.fromkeys(smaller, part))
                part += smaller
    parts = [
        sorted(part, key=lambda node: node.serial) for part in {id(part): part for part in part_of.values()}.values()
    ]
    return sorted(parts, key=lambda part: part[0].serial)
