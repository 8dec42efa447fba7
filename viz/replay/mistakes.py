"""Finds the three classic mistakes. Each is known by its effect, since right code may look just the same.

A gradient that is not 0 when a pass begins is right when mini-batches are added up. It is wrong if the weight has been
updated since. Reading `.data` is right in a softmax. It is wrong if it leaves a weight that the script wants a
gradient for with no path to the loss.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .graphs import operands_of, walk
from .log import GLOBALS, Entry, Gap, Line, Numbers, Pass, Variables
from .statements import Statement
from .variables import Thing, nodes_in


class Mistake(NamedTuple):
    """What is wrong with a statement. `{}` in the text stands for the name of the node."""

    title: str
    text: str
    node: Any = None


class Mistakes:
    """The mistakes that are `found` so far. Two are noticed during the run, since their turn may not be kept."""

    def __init__(self) -> None:
        self.found: dict[Statement, Mistake] = {}
        self._previous: Pass | None = None
        self._inputs: set[int] = set()

    def note_replaced_weight(self, statement: Statement) -> None:
        """A statement such as `p -= rate * p.grad` has made a node."""
        name = statement.replaced_weight.replace("{", "{{").replace("}", "}}")
        text = (
            f"This makes a new node and calls it {name}. The old weight keeps its number, and stays in the graph "
            f"behind the new node. To change a weight in place, write {name}.data -= …"
        )
        self.found.setdefault(statement, Mistake("The weight is not updated in place", text))

    def note_inputs(self, nodes: list[Any], numbers: Numbers) -> None:
        """A statement such as `x.data = row[0]` has run. It does not matter if the gradient of such a node piles up."""
        before = self._numbers_after_the_previous_pass()
        self._inputs.update(id(node) for node, now in zip(nodes, numbers) if before.get(id(node), now) != now)

    def note_pass(self, latest: Pass) -> None:
        """Look for a weight that was updated after the previous pass, and yet began this one with that gradient."""
        if any(latest.earlier.values()) and latest.statement not in self.found:
            before = self._numbers_after_the_previous_pass()
            for leaf, (data, _) in zip(latest.nodes[: len(latest.earlier)], latest.numbers):
                old_data, old_gradient = before.get(id(leaf), (data, 0))
                is_stale = old_gradient and old_gradient == latest.earlier.get(id(leaf))
                if is_stale and old_data != data and id(leaf) not in self._inputs:
                    text = (
                        "{} still has the gradient that it was last updated with, and this pass adds to that. "
                        "Set each .grad to 0, or call zero_grad(), before backward()."
                    )
                    self.found[latest.statement] = Mistake("The gradients are not zeroed", text, leaf)
                    break
        self._previous = latest
        self._inputs.clear()

    def _numbers_after_the_previous_pass(self) -> dict[int, tuple[Any, Any]]:
        return dict(zip(map(id, self._previous.nodes), self._previous.numbers)) if self._previous else {}

    def find_cuts(self, entries: list[Entry], error: BaseException | None) -> None:
        """After the run, look for a `.data` that has cut weights off from the loss."""
        passes = [entry for entry in entries if isinstance(entry, Pass)]
        lines = list(_with_their_variables(entries))
        advice = "A .data is a plain number, which does not remember where it came from. Compute with the Value itself."
        statements = {line.statement for line, _ in lines}
        reads = [(line, held) for line, held in lines if _may_cut(line) and _is_used(line.statement, statements)]
        if isinstance(error, AttributeError) and error.name == "backward" and isinstance(error.obj, float) and reads:
            text = f"The loss is a float, so it has no backward(). {advice}"
            self.found.setdefault(reads[-1][0].statement, Mistake("The graph is cut here", text))

        reached = {leaf for each in passes for leaf in each.earlier}
        cut_off = {
            id(node)
            for line, held in lines
            for node, gradient in _gradients_wanted(line, held)
            if id(node) not in reached and not gradient and not operands_of(node)
        }
        if not (cut_off and passes):
            return
        before_the_last_pass = set(entries[: entries.index(passes[-1])])
        suspects = {line.statement: held for line, held in reversed(reads) if line in before_the_last_pass}
        for statement, held in suspects.items():
            sources = [node for copy in held for _, result in nodes_in("", copy) for node in walk(result)]
            if weight := next(([node] for node in sources if id(node) in cut_off), None):
                self.found.setdefault(
                    statement, Mistake("The graph is cut here", f"No gradient reaches {{}}. {advice}", *weight)
                )
                return
        for statement in suspects:
            if statement.reads_data_of_a_result:  # no variable holds that result, so its weights are not known
                self.found.setdefault(
                    statement, Mistake("The graph is cut here", f"Some weights get no gradient. {advice}")
                )
                return


def _with_their_variables(entries: list[Entry]) -> Iterator[tuple[Line, list[Any]]]:
    """Each line, with what the variables that it mentions held before it ran, or else after."""
    variables: Variables = {}
    for entry in entries:
        if isinstance(entry, Line):
            known = [variables, entry.variables]
            held = []
            for name in entry.statement.names:
                keys = (entry.scope, name), (GLOBALS, name)
                held += [each[key] for key in keys for each in known if key in each][:1]
            yield entry, held
        if isinstance(entry, Line | Gap):
            variables.update(entry.variables)


def _may_cut(line: Line) -> bool:
    statement = line.statement
    is_an_update = "data" in statement.attributes_set or "grad" in statement.attributes_read
    is_kept = statement.keeps_a_result or "append" in statement.attributes_read
    return "data" in statement.attributes_read and is_kept and not is_an_update


def _is_used(read: Statement, statements: set[Statement]) -> bool:
    """Whether what it keeps goes into more than a `print`. What a function returns is taken to."""
    others = (other for other in statements if other is not read and "print" not in other.names)
    return not read.bound_names or any(not read.bound_names.isdisjoint(other.names) for other in others)


def _gradients_wanted(line: Line, held: list[Any]) -> Iterator[tuple[Any, Any]]:
    """The nodes whose `.grad` this line reads, itself or through an optimizer, each with that gradient."""
    gradients = {id(node): gradient for node, (_, gradient) in zip(line.nodes, line.numbers)}
    for copy in held:
        is_an_optimizer = type(copy) is Thing and copy.kind == "optimizer"
        if ("step" if is_an_optimizer else "grad") in line.statement.attributes_read:
            yield from ((node, gradients.get(id(node), node.grad)) for _, node in nodes_in("", copy))
