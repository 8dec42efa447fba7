"""Folding gathers a graph's nodes into groups. Each group becomes one box of the diagram.

For `h = (w * x + b).tanh()`, folding nothing gives six groups of one node each. Folding by neurons gives two: the
input x, and a group that holds the three ops and shows only the number and gradient of h.

The two simplest ways to fold are here. The others are in neurons.py, rows.py and names.py.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...engine.explain.structure import NeuronUse
from ...engine.explain.wording import Wording
from ...engine.value import Value


class Parameter(NamedTuple):
    """A weight or a bias, as a neuron's box lists it."""

    name: str
    value: Value
    use: str  # such as `× input 0`


@dataclass(eq=False)
class Group:
    """The nodes that one box stands for. Its `kind` is one of these:

    value        one node, not folded
    inputs       leaves that hold a row's data
    parameters   leaves that several rows share
    neuron       one use of a neuron
    formula      one use of a neuron whose parameters have boxes of their own
    expression   a value, with the ops before it that have no names
    layer        the neurons that have the same inputs
    row          the ops of one row of a loss, or of all the remaining rows
    total        the ops that add up the rows, or that make a penalty
    named        a value or an array that has a name
    rest         all but the last few nodes of a graph that has no structure
    """

    kind: str
    nodes: list[Value]
    shown: list[Value]  # the nodes whose numbers and gradients the box shows
    title: str = ""
    neuron: NeuronUse | None = None
    is_a_step: bool = False  # of a recurrence, or one of several uses of the same few parameters
    parameters: Sequence[Parameter] = ()
    shape: tuple[int, ...] = ()  # of `shown`, if that is an array
    # Only a "named" group has these. Several may share the ops between them, so arrows cannot follow operands.
    formula: str = ""  # such as `Q = X @ Wq`
    made_by: str = ""  # the ops that lead to it in words, if it has no formula
    sources: Sequence["Group"] = ()  # the groups from which those ops start

    @property
    def is_computed(self) -> bool:
        """Whether it shows the result of an op, and not only leaves."""
        return any(node.op for node in self.shown)


@dataclass
class Folding:
    """A whole graph as groups."""

    groups: list[Group]
    notes: Sequence[str] = ()  # sentences for the caption, which say what was folded or left out
    framed_neurons: Sequence[NeuronUse] = ()  # these are not folded, and get a frame around their boxes
    is_whole: bool = True  # whether every use of each box's value is in the picture
    names: Mapping[Value, str] = field(default_factory=dict)  # for some nodes that the user has not named


def single(node: Value) -> Group:
    """A group of one node."""
    return Group("value", [node], [node])


def fold_nothing(words: Wording, nodes: Sequence[Value], neurons: list[NeuronUse]) -> Folding:
    """The level "ops": a box for each node, except that a plain number is only written in its formula."""
    groups = [single(node) for node in nodes if not node.is_constant or node.label or node in words.outputs]
    return Folding(groups, framed_neurons=[neuron for neuron in neurons if neuron.name or len(neurons) > 1])


def fold_all_but_last(values: list[Value], count: int) -> Folding:
    """For a graph with no structure to fold by: a box for each of its last few values, and one for the rest."""
    rest = Group("rest", values[:-count], [], counted(len(values) - count, "earlier value"))
    note = f"Only the last {counted(count, 'value')} of {len(values):,} are drawn; the rest are folded into one box."
    return Folding([rest, *map(single, values[-count:])], [note])


def downstream_of(sources: set[Value], nodes: Sequence[Value]) -> set[Value]:
    """The sources and everything that is computed from them. The `nodes` are in forward order."""
    reached = set(sources)
    for node in nodes:
        if not reached.isdisjoint(node.operands):
            reached.add(node)
    return reached


def counted(count: int, noun: str) -> str:
    """A count with its noun, such as `1 row` or `2,000 rows`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
