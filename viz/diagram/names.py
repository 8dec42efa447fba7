"""Folds a graph to the level at which its author thinks: one box for each value or array that has a name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...engine.core.op import Op
from ...engine.explain.naming import named_arrays
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .units import Folding, Unit, counted, single

Named = tuple[str, np.ndarray]  # of Values; with no axes for a single one

_MOST_STATES = 12
_MOST_OPS = 4
_IN_WORDS = {"*": "×", "-": "−", "neg": "−", "**": "power"}


def fold_names(words: Wording) -> Folding | None:
    """The graph by names, or None if nothing but its result has one."""
    in_graph = set(words.nodes)
    labelled = [(str(node.label), np.array(node, object)) for node in words.nodes if node.label]
    arrays = list(_arrays_in_labels(labelled))
    in_arrays = {value for _, values in arrays for value in values.flat}
    candidates = [*arrays, *(named for named in labelled if named[1].item() not in in_arrays), *named_arrays()]
    chosen = _without_overlaps([named for named in candidates if not in_graph.isdisjoint(named[1].flat)], in_graph)
    if all(words.outputs.keys() >= in_graph.intersection(values.flat) for _, values in chosen):
        return None
    chosen = [part for named in chosen for part in _in_steps(named, words.nodes)]

    taken = {value for _, values in chosen for value in values.flat}
    if outputs := [output for output in words.outputs if output not in taken]:
        chosen.append(("out", np.array(outputs, object)) if outputs[1:] else _alone(words, outputs[0]))
    if leaves := [
        node for node in words.nodes if not (node.op or node.is_constant or node in taken or node in outputs)
    ]:
        chosen.append(("leaves with no name", np.array(leaves, object)) if leaves[1:] else _alone(words, leaves[0]))
    units = _joined(words, chosen)
    folded = sum(1 for node in words.nodes if node.op and node not in taken and node not in words.outputs)
    return Folding(
        units, [f"Each box is a value or an array that has a name. Folded between them: {counted(folded, 'op')}."]
    )


def _alone(words: Wording, node: Value) -> Named:
    return words.name(node), np.array(node, object)


def _arrays_in_labels(labelled: list[Named]) -> Iterator[Named]:
    """`Q` from `Q[0, 1]`, as `cg.array` labels them, and a layer's weights and biases from the labels of `nn`."""
    entries: defaultdict[str, dict[tuple[int, ...], Value]] = defaultdict(dict)
    for label, value in labelled:
        if found := re.fullmatch(r"(.+)\[(\d+(?:, \d+)*)]", label):
            entries[found[1]][tuple(map(int, found[2].split(",")))] = value.item()
        elif found := re.fullmatch(r"(.*\.)?neuron(\d+)\.(?:w(\d+)|b)", label):
            name = (found[1] or "") + ("weights" if found[3] else "biases")
            entries[name][tuple(int(index) for index in found.groups()[1:] if index)] = value.item()
    for name, by_index in entries.items():
        if len(set(map(len, by_index))) == 1:
            shape = tuple(max(axis) + 1 for axis in zip(*by_index))
            if len(by_index) == np.prod(shape, dtype=float) and len(by_index) > 1:
                yield name, np.array([by_index[index] for index in sorted(by_index)], object).reshape(shape)


def _without_overlaps(candidates: list[Named], in_graph: set[Value]) -> list[Named]:
    """A whole wins over a part, such as a loop's last row. But parts that cover it win, as `w, b` do over `params`."""
    members = [frozenset(in_graph.intersection(values.flat)) for _, values in candidates]
    distinct = {group: named for group, named in reversed(list(zip(members, candidates)))}  # the first name for each
    holders: defaultdict[Value, list[frozenset[Value]]] = defaultdict(list)
    for group, (name, _) in distinct.items():
        for value in group if "[" not in name else ():  # `rows[0]` is no name of its own
            holders[value].append(group)

    chosen, taken = [], set[Value]()
    for group in sorted(distinct, key=len, reverse=True):
        parts = {part for value in group for part in holders[value] if len(part) < len(group)}
        is_covered = len(frozenset().union(*(part for part in parts if part < group))) == len(group)
        if not is_covered and taken.isdisjoint(group):
            chosen.append(distinct[group])
            taken |= group
    return sorted(chosen, key=lambda named: min(value.serial for value in named[1].flat))


def _in_steps(named: Named, nodes: Sequence[Value]) -> list[Named]:
    """A short list of states, each computed from the one before, is a box for each."""
    name, values = named
    if not values.ndim or not 1 < len(values) <= _MOST_STATES or not any(value.op for value in values.flat):
        return [named]
    later, reached = set(values[-1:].flat), set(values[-2:-1].flat)
    reached -= later
    for node in nodes:
        if not reached.isdisjoint(node.operands):
            reached.add(node)
    if later.isdisjoint(reached):
        return [named]
    return [(f"{name}[{index}]", values[index, ...]) for index in range(len(values))]


def _joined(words: Wording, chosen: list[Named]) -> list[Unit]:
    """Follow the graph forward, noting for each node the named things and the ops that it comes from, as bits."""
    owner = {value: index for index, (_, values) in enumerate(chosen) for value in values.flat}
    sources, ops, op_bits = [0] * len(chosen), [0] * len(chosen), dict[Op, int]()
    carried: dict[Value, tuple[int, int]] = {}
    for node in words.nodes:
        from_sources, from_ops = 0, op_bits.setdefault(node.op, 1 << len(op_bits)) if node.op else 0
        for operand in node.operands:
            from_sources, from_ops = from_sources | carried[operand][0], from_ops | carried[operand][1]
        carried[node] = from_sources, from_ops
        if (index := owner.get(node)) is not None:
            sources[index], ops[index], carried[node] = (
                sources[index] | from_sources,
                ops[index] | from_ops,
                (1 << index, 0),
            )

    units = []
    for index, (name, values) in enumerate(chosen):
        nodes = sorted((value for value in set(values.flat) if value in carried), key=lambda value: value.serial)
        used = [*dict.fromkeys(_IN_WORDS.get(op.name, op.name) for op, bit in op_bits.items() if ops[index] & bit)]
        how = f"by {', '.join(used[:_MOST_OPS])}{', …' * (len(used) > _MOST_OPS)}" if used else ""
        is_plain = not values.ndim and all(
            operand.is_constant or (operand in owner and not chosen[owner[operand]][1].ndim)
            for operand in values.item().operands
        )
        units.append(
            single(values.item())
            if is_plain
            else Unit("named", nodes, list(values.flat), name, shape=values.shape, how=how)
        )
    for unit, bits in zip(units, sources):
        if unit.kind == "named":
            unit.sources = [
                source for at, source in enumerate(units) if bits >> at & 1 and source is not unit and source.nodes
            ]
    return [unit for unit in units if unit.nodes and unit.nodes[0] in carried]
