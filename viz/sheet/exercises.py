"""Turns a seed into exercises: it deals the forms of forms.py, and gives each its numbers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...engine.core.passes import apply_rule
from ...engine.paper.formula import Formula, read_formula
from ...engine.rules import RELU
from ...engine.value import Value
from .dice import Dice
from .forms import LEVELS, Topics

_LEAF_NUMBERS = (-5, -4, -3, -2, -1, 2, 3, 4, 5, 6)
_LARGEST = 40  # of any value, local derivative or gradient in a graph
_MOST_TRIES = 100_000


class Section(NamedTuple):
    """The exercises of one level: the formulas to differentiate, and the result of each graph."""

    level: int
    formulas: list[str]
    graphs: list[Value]


def make_section(seed: int, level: int, derivatives: int, graphs: int) -> Section:
    """So many exercises of each kind. Asking for more of them leaves the first ones as they were."""
    if not derivatives and not graphs:
        raise ValueError("with no derivatives and no graphs, the sheet would be empty")
    forms = LEVELS[level]
    return Section(
        level,
        [_formula(*dealt) for dealt in _deal(forms.derivatives, derivatives, "derivatives", f"{seed} {level}")],
        [_graph(*dealt) for dealt in _deal(forms.graphs, graphs, "graphs", f"{seed} {level}")],
    )


def _deal(topics: Topics, count: int, kind: str, seed: str) -> Iterator[tuple[str, Dice]]:
    """One form from each topic in turn, with its signs chosen, and with the dice that go on to choose its numbers."""
    dice = Dice(f"{seed} {kind}")
    forms = [form for one_of_each in zip(*map(dice.shuffled, topics)) for form in one_of_each]
    if not 0 <= count <= len(forms):
        raise ValueError(f"a level can have from 0 to {len(forms)} {kind}, not {count}")
    for form in forms[:count]:
        yield re.sub("±", lambda _: dice.choice("+-"), form), dice


def _formula(form: str, dice: Dice) -> str:
    a, b, c, _ = dice.shuffled([2, 3, 4, 5])
    return form.format(a=a, b=b, c=c, n=dice.choice([3, 4, 5]))


def _graph(form: str, dice: Dice) -> Value:
    """Try numbers on the leaves until they make a good exercise. Its backward pass has then been run."""
    lines = [read_formula(line) for line in form.split("; ")]
    defined = {line.name for line in lines}
    leaves = dict.fromkeys(name for line in lines for name in line.variables if name not in defined)
    for _ in range(_MOST_TRIES):
        nodes = _forward(lines, dict(zip(leaves, dice.shuffled(_LEAF_NUMBERS))))
        nodes[-1].backward()
        if _is_small(nodes) and _is_instructive(nodes):
            return nodes[-1]
    raise RuntimeError(f"no small numbers make a good exercise of {form}")


def _forward(lines: Sequence[Formula], numbers: Mapping[str, int]) -> list[Value]:
    """The graph's nodes, each labelled with its name. The result is the last."""
    nodes = {name: Value(number, label=name) for name, number in numbers.items()}
    for line in lines:
        nodes[line.name] = line.at(nodes)
        nodes[line.name].label = line.name
    return list(nodes.values())


def _is_small(nodes: Sequence[Value]) -> bool:
    """Whether all the arithmetic can be done in one's head. It is whole anyway, since no form divides."""
    numbers = [node.data for node in nodes] + [node.grad for node in nodes]
    for node in nodes:
        if node.op:
            for local_derivative in map(float, apply_rule(node)):
                numbers += [local_derivative, local_derivative * node.grad]
    return max(map(abs, numbers)) <= _LARGEST


def _is_instructive(nodes: Sequence[Value]) -> bool:
    """Whether the numbers differ enough that a wrong method is unlikely to give the right ones."""
    # A relu repeats its operand or gives 0, so it is left out. That no other value is 0 keeps it off its kink.
    values = [node.data for node in nodes if node.op is not RELU]
    if 0 in values or abs(values[-1]) == 1 or len(set(values)) < 0.85 * len(values):
        return False
    gradients = [node.grad for node in nodes[:-1]]
    # Only a relu that is off may make a gradient 0, and only in a small part of the graph.
    has_relu_off = any(node.data == 0 for node in nodes)
    if gradients.count(0) > (len(gradients) / 4 if has_relu_off else 0):
        return False
    trivial = sum(abs(gradient) <= 1 for gradient in gradients)
    commonest = max(Counter(gradients).values())
    return trivial <= len(gradients) / 3 and commonest <= len(gradients) * 2 / 3
