"""Folds a graph at the level "names": one box for each value or array that has a label or is held by a variable.

That is the level at which its author thinks. After

    Q, K = X @ Wq, X @ Wk
    A = cg.softmax(Q @ K.T)

there are boxes for X, Wq, Wk, Q, K and A. The entries of `Q @ K.T` have no name, so they get no box. Instead the box of
A has the formula `softmax(Q @ K.T)`, from formulas.py, and gets arrows from Q and K.

A box with a variable's bare name holds just what that variable holds. If a loop seems to have set it again and again,
the values that loops.py guesses get a subscript. They are the rows of one array hᵢ, unless each is computed from the
one before. Then they get a box each: h₁, h₂ and so on.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...engine.core.graph import serial_of
from ...engine.explain.naming import named_arrays, plain_arrays
from ...engine.explain.wording import Wording
from ...engine.value import Value
from .folding import Folding, Group, downstream_of
from .formulas import Formulas, Named, identities, reshaping
from .legibility import MOST_BOXES
from .loops import Loops

_MOST_OPS = 4
_OP_WORDS = {"*": "×", "-": "−", "neg": "−", "**": "power"}
_GUESS = "A subscript is a guess: the ops repeat, as if a loop had set that name in each turn."
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class _Contents(NamedTuple):
    """What one box is to show. It has several arrays only if it is the middle of a long recurrence."""

    arrays: list[Named]
    is_a_step: bool


def fold_names(words: Wording, most_states: int = 8) -> Folding | None:
    """The graph by names, or None if it has none to go by. A longer recurrence has its middle folded into one box."""
    in_graph = set(words.nodes)
    chosen = _without_overlaps([*_labelled(words.nodes), *named_arrays()], in_graph)
    taken = in_graph.intersection(value for _, values in chosen for value in values.flat)
    if taken.issubset(words.outputs):
        return None
    if outputs := [output for output in words.outputs if output not in taken]:  # the end is drawn even with no name
        end = np.array(outputs if len(outputs) > 1 else outputs[0], object)
        chosen.append(("out" if end.ndim else words.name(outputs[0]), end))
        taken.update(outputs)

    loops, notes = Loops(words.nodes, chosen), ["Each box is a value or an array that has a name."]
    boxes: list[_Contents] = []
    state = loops.last_state()  # a function that has returned leaves no variable to name its state
    if state is not None and taken.isdisjoint(state.flat) and "state" not in dict(chosen):
        turns = loops.turns_of(state)
        if turns is not None and taken.isdisjoint(turns.flat) and _is_a_recurrence(turns, words.nodes):
            chosen.append(("state", state))
    for name, values in chosen:
        used = [value for value in values.flat if value in in_graph]
        # Of the earlier turns of `p = softmax(z)`, the graph may have only the one entry that the loss picked.
        is_picked_from = len(used) == 1 < values.size
        turns = None if used[0].label else loops.turns_of(np.array(used[0], object) if is_picked_from else values)
        if turns is not None and not taken.isdisjoint(turns[:-1].flat):
            turns = None
        if turns is not None:
            values = turns
            taken.update(turns.flat)
            notes.append(_GUESS)
        picked = "[picked]" if is_picked_from and turns is not None else ""
        if not _is_a_recurrence(values, words.nodes):
            if turns is not None:
                name += f"ᵢ{picked}"
                notes.append("The subscript i stands for all the turns, which are stacked.")
            boxes.append(_Contents([(name, values)], is_a_step=False))
            continue
        states = [
            (f"{name}[{at}]" if turns is None else name + str(at + 1).translate(_SUBSCRIPTS) + picked, values[at, ...])
            for at in range(len(values))
        ]
        start = None if turns is None else loops.start_of(turns)
        if start is not None and taken.isdisjoint(start.flat):
            boxes.append(_Contents([(f"{name}₀", start)], is_a_step=False))
        runs = [[state] for state in states] if len(states) <= most_states else [states[:1], states[1:-1], states[-1:]]
        boxes += [_Contents(run, is_a_step=True) for run in runs]
    groups, names = _groups_with_formulas(boxes, words)
    return Folding(_connected(groups, words.nodes), list(dict.fromkeys(notes)), names=names)


def is_written_in_arrays(folding: Folding) -> bool:
    """Whether its author has named a matrix, or an array that is computed."""
    return any(len(group.shape) > 1 or (group.shape and group.is_computed) for group in folding.groups)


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


def _is_a_recurrence(values: np.ndarray, nodes: Sequence[Value]) -> bool:
    """Whether the last row or entry is computed from the one before."""
    if not values.ndim or len(values) < 2 or not any(value.op for value in values.flat):
        return False
    last, previous = set(values[-1:].flat), set(values[-2:-1].flat)
    return not last.isdisjoint(downstream_of(previous - last, nodes))


class _UnnamedArrays:
    """The arrays of leaves that formulas mention, and that no name covers. Plain numbers, such as data, are leaves."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._variables = sorted(plain_arrays(), key=lambda named: -named[1].size)

    def name(self, values: np.ndarray) -> str:
        """What a formula is to call these leaves."""
        flat = values.squeeze()
        for suffix, turned in ("", values), (".T", values.T), (reshaping(flat.shape, values.shape), flat):
            wanted = identities(turned)
            for name, known in self.arrays.items():
                if np.array_equal(identities(known), wanted):
                    return name + suffix
            if values.flat[0].is_constant and (name := self._variable_holding(wanted.astype(float))):
                self.arrays[name] = turned
                return name + suffix
        stem = "leaves" if not values.flat[0].is_constant else "data" if any(wanted.flat) else "zeros"
        count = sum(name.startswith(stem) for name in self.arrays)
        name = f"{stem}{count + 1}" if count else stem
        self.arrays[name] = values
        return name

    def _variable_holding(self, numbers: np.ndarray) -> str:
        """The user's name for these numbers, such as `y` or `xs[2]`, or an empty string."""
        for name, held in self._variables:
            if np.array_equal(held, numbers):
                return name
            if held.shape[1:] == numbers.shape and numbers.any():  # a row of zeros may well be chance
                rows = np.flatnonzero((held == numbers).reshape(len(held), -1).all(axis=1))
                if rows.size:
                    return f"{name}[{rows[0]}]"
        return ""


def _groups_with_formulas(boxes: list[_Contents], words: Wording) -> tuple[list[Group], dict[Value, str]]:
    """A group for each of the boxes and for the leaves that have no names, and the name of each single value."""
    named, unnamed = [pair for box in boxes for pair in box.arrays], _UnnamedArrays()
    formulas, groups = Formulas(words, named, unnamed.name), []
    for run, is_a_step in boxes:
        name, values = run[0]
        formula = formulas.of(values) if len(boxes) <= MOST_BOXES else ""
        formula = formula and f"{name} = {formula}"
        if len(run) > 1:
            name, values = f"{name} to {run[-1][0]}", np.stack([state for _, state in run])
            formula = formula and f"{formula}, and so on to {run[-1][0]}"
        groups.append(
            Group("named", [], list(values.flat), name, shape=values.shape, formula=formula, is_a_step=is_a_step)
        )

    for name, values in unnamed.arrays.items():
        mention = re.compile(rf"(?<![\w.]){re.escape(name)}(?!\w|\[\d)")
        if users := [group for group in groups if mention.search(group.formula.partition(" = ")[2])]:
            groups.append(Group("named", [], list(values.flat), name, shape=values.shape))
            for user in users:  # each use of plain numbers has constants of its own, so the graph does not show these
                user.sources = [*user.sources, groups[-1]]
    shown = {value for group in groups for value in group.shown}
    if others := [node for node in words.nodes if not (node.op or node.is_constant or node in shown)]:
        name, shape = ("leaves with no name", (len(others),)) if len(others) > 1 else (words.name(others[0]), ())
        groups.append(Group("named", [], others, name, shape=shape))
    return groups, {values.item(): name for name, values in named if not values.ndim}


def _connected(groups: list[Group], nodes: Sequence[Value]) -> list[Group]:
    """Tell each group of the ops that lead to it, and of the groups from which those start.

    One sweep forward carries to each node the set of ops and groups that lie behind it, as far back as the nearest
    names. A set is the bits of an int, because there is one for every node, and a graph may have 250,000.
    """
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
    for node in reversed(nodes):  # an op with no name is in the box of the last value that it leads to
        if group := group_of.get(node):
            group.nodes.append(node)
            for operand in node.operands:
                if operand.op:
                    group_of.setdefault(operand, group)

    scalars = {group.shown[0] for group in groups if not group.shape}
    for group, behind in behind_group.items():
        # A single value that one op makes from other single values is drawn as at the level "ops".
        if not group.shape and all(operand.is_constant or operand in scalars for operand in group.shown[0].operands):
            group.kind, group.title, group.formula, group.sources = "value", "", "", ()
            continue
        behind_it = [source for source in groups if behind & bit_of[source] and source is not group]
        group.sources = list(dict.fromkeys([*behind_it, *group.sources]))
        used = list(dict.fromkeys(_OP_WORDS.get(op.name, op.name) for op in ops if behind & bit_of[op]))
        if len(used) > _MOST_OPS:
            used[_MOST_OPS:] = ["…"]
        group.made_by = f"by {', '.join(used)}" if used and not group.formula else ""
    mentioned = {source for group in groups for source in group.sources}
    return [group for group in groups if group.nodes and (group in mentioned or not group.shown[0].is_constant)]
