"""Folds a graph at the level "names": one box for each value or array that has a label or is held by a variable.

That is the level at which its author thinks. After

    Q, K = X @ Wq, X @ Wk
    A = cg.softmax(Q @ K.T)

there are boxes for X, Wq, Wk, Q, K and A. The entries of `Q @ K.T` have no name, so they are in no box. Instead the
box of A says "by dot, softmax", and gets arrows from Q and K.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...engine.core.graph import serial_of
from ...engine.explain.naming import named_arrays
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .folding import Folding, Group, counted, downstream_of

Named = tuple[str, np.ndarray]  # a name and an array of Values, which has no axes if it is a single Value

_MOST_STATES = 12
_MOST_OPS = 4
_OP_WORDS = {"*": "×", "-": "−", "neg": "−", "**": "power"}


def fold_names(words: Wording) -> Folding | None:
    """The graph by names, or None if nothing but its result has one."""
    in_graph = set(words.nodes)
    chosen = _without_overlaps([*_labelled(words.nodes), *named_arrays()], in_graph)
    taken = in_graph.intersection(value for _, values in chosen for value in values.flat)
    if taken.issubset(words.outputs):
        return None
    chosen = [part for name, values in chosen for part in _split_into_states(name, values, words.nodes)]

    # The two ends of the graph are drawn even if they have no names.
    others = [node for node in words.nodes if node not in taken and node not in words.outputs]
    ends = {
        "out": [output for output in words.outputs if output not in taken],
        "leaves with no name": [node for node in others if not node.op and not node.is_constant],
    }
    for name, nodes in ends.items():
        if len(nodes) > 1:
            chosen.append((name, np.array(nodes, object)))
        elif nodes:
            chosen.append((words.name(nodes[0]), np.array(nodes[0], object)))
    folded = counted(sum(1 for node in others if node.op), "op")
    note = f"Each box is a value or an array that has a name. Folded between them: {folded}."
    return Folding(_connected_groups(chosen, words.nodes), [note])


def _labelled(nodes: Sequence[Value]) -> Iterator[Named]:
    """First the arrays that labels spell out, and then each other node that has a label.

    `cg.array` labels its entries as in `Q[0, 1]`. The labels of `nn`, such as `layer0.neuron1.w2`, make up the arrays
    `layer0.weights` and `layer0.biases`.
    """
    labelled = [node for node in nodes if node.label]
    entries: defaultdict[str, dict[tuple[int, ...], Value]] = defaultdict(dict)
    for node in labelled:
        if found := re.fullmatch(r"(.+)\[(\d+(?:, \d+)*)]", str(node.label)):
            entries[found[1]][tuple(map(int, found[2].split(",")))] = node
        elif found := re.fullmatch(r"(.*\.)?neuron(\d+)\.(?:w(\d+)|b)", str(node.label)):
            name = (found[1] or "") + ("weights" if found[3] else "biases")
            entries[name][tuple(int(index) for index in found.group(2, 3) if index)] = node
    in_arrays = set[Value]()
    for name, by_index in entries.items():
        shape = tuple(max(axis) + 1 for axis in zip(*by_index))
        is_complete = set(map(len, by_index)) == {len(shape)} and len(by_index) == np.prod(shape, dtype=float)
        if is_complete and len(by_index) > 1:
            in_arrays.update(by_index.values())
            yield name, np.array([by_index[index] for index in sorted(by_index)], object).reshape(shape)
    yield from ((str(node.label), np.array(node, object)) for node in labelled if node not in in_arrays)


def _without_overlaps(candidates: list[Named], in_graph: set[Value]) -> list[Named]:
    """Choose names so that no node has two, and return them oldest first. Of two equal names the earlier wins.

    A whole wins over a part, so a matrix wins over the last row that a loop left in a variable. But parts that cover
    the whole win together, as `w` and `b` do over `params = [w, b]`.
    """
    named_for: dict[frozenset[Value], Named] = {}
    sets_holding = defaultdict(list)
    for name, values in candidates:
        members = frozenset(in_graph.intersection(values.flat))
        if members and members not in named_for:
            named_for[members] = name, values
            if "[" not in name:  # `rows[0]` is not a name of its own, so it cannot help to cover `rows`
                for value in members:
                    sets_holding[value].append(members)

    chosen, taken = [], set[Value]()
    for members in sorted(reversed(named_for), key=len, reverse=True):
        # Lengths are compared first, since a subset test for each member would take quadratic time.
        smaller = {part for value in members for part in sets_holding[value] if len(part) < len(members)}
        covered = {value for part in smaller if part < members for value in part}
        if covered != members and taken.isdisjoint(members):
            chosen.append(named_for[members])
            taken |= members
    return sorted(chosen, key=lambda named: min(map(serial_of, named[1].flat)))


def _split_into_states(name: str, values: np.ndarray, nodes: Sequence[Value]) -> list[Named]:
    """A short list of states, each computed from the one before, gets a box for each. Any other array stays whole."""
    if values.ndim and 1 < len(values) <= _MOST_STATES and any(value.op for value in values.flat):
        last, previous = set(values[-1:].flat), set(values[-2:-1].flat)
        if not last.isdisjoint(downstream_of(previous - last, nodes)):
            return [(f"{name}[{index}]", values[index, ...]) for index in range(len(values))]
    return [(name, values)]


def _connected_groups(chosen: list[Named], nodes: Sequence[Value]) -> list[Group]:
    """A group for each name, which knows the ops that lead to it and the groups from which they start.

    One sweep forward carries to each node the set of ops and groups that lie behind it, as far back as the nearest
    names. A set is the bits of an int, because there is one for every node, and a graph may have 250,000.
    """
    groups = [Group("named", [], list(values.flat), name, shape=values.shape) for name, values in chosen]
    group_of = {value: group for group in groups for value in group.shown}
    ops = dict.fromkeys(node.op for node in nodes if node.op)
    bit_of: dict[object, int] = {thing: 1 << place for place, thing in enumerate([*ops, *groups])}
    behind_node, behind_group = dict[Value, int](), dict.fromkeys(groups, 0)
    for node in nodes:
        behind = bit_of.get(node.op, 0)
        for operand in node.operands:
            behind |= behind_node[operand]
        if group := group_of.get(node):
            behind_group[group] |= behind
            behind = bit_of[group]
        behind_node[node] = behind

    scalars = {group.shown[0] for group in groups if not group.shape}
    for group, behind in behind_group.items():
        group.nodes = sorted(behind_node.keys() & group.shown, key=serial_of)
        # A single value that one op makes from other single values is drawn as at the level "ops", with its formula.
        if not group.shape and all(operand.is_constant or operand in scalars for operand in group.shown[0].operands):
            group.kind, group.title = "value", ""
            continue
        group.sources = [source for source in groups if behind & bit_of[source] and source is not group]
        used = list(dict.fromkeys(_OP_WORDS.get(op.name, op.name) for op in ops if behind & bit_of[op]))
        if len(used) > _MOST_OPS:
            used[_MOST_OPS:] = ["…"]
        group.made_by = f"by {', '.join(used)}" if used else ""
    return [group for group in groups if group.nodes]
