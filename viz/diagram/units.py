"""What a graph is folded into. Each unit becomes one box."""

from dataclasses import dataclass, field

from ...engine.explain.structure import NeuronUse
from ...engine.value import Value


@dataclass(eq=False)
class Unit:
    """Some nodes, and those among them whose numbers the box shows. A "value" is one node as it is."""

    kind: str
    nodes: list[Value]
    shown: list[Value]
    title: str = ""
    neuron: NeuronUse | None = None
    shape: tuple[int, ...] = ()  # of `shown`, if they are an array
    how: str = ""  # the ops that lead to it, if they are in no unit
    sources: list["Unit"] | None = None  # and where those start


@dataclass
class Folding:
    """The units, and sentences that say what was folded or left out."""

    units: list[Unit]
    notes: list[str] = field(default_factory=list)
    clusters: list[NeuronUse] = field(default_factory=list)  # neurons to draw a frame around
    is_whole: bool = True  # whether every use of a box's value is in the picture


def single(node: Value) -> Unit:
    """A node as it is."""
    return Unit("value", [node], [node])


def counted(count: int, noun: str) -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
