"""The backward pass in words: one `Step` for each use of a rule."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from textwrap import indent
from typing import NamedTuple

from ..backward import chain_rule
from ..core.checks import check_gradients, check_result
from ..core.graph import forward_order, walk_back
from ..core.numbers import OFF
from ..core.passes import apply_rule
from ..core.pickling import stored
from ..ops.nested import Numbers
from ..value import Value
from . import typeset
from .entries import entries_of, worked_entries
from .foreign_graphs import adopt
from .views import nodes_to_show
from .wording import Wording


@stored
class Update(NamedTuple):
    """What one operand received. `added` is the node's gradient times `local_derivative`, on top of `before`."""

    position: int
    operand: Value
    local_derivative: float
    added: float
    before: float
    is_cut: bool

    @property
    def after(self) -> float:
        """The operand's gradient so far."""
        return self.before + self.added


@stored
@dataclass(frozen=True, eq=False, repr=False)
class Step:
    """One node's gradient going one step back. It prints as its arithmetic."""

    number: int  # from 1
    node: Value
    rule: str
    gradient: float
    updates: list[Update]
    words: Wording

    def heading(self) -> str:
        """`product rule: p = w × x = 3 × 2 = 6`."""
        return f"{self.rule}: {self.words.computation(self.node)}"

    def arithmetic(self, update: Update) -> tuple[str, str]:
        """The local derivative's formula, and what follows it: `x` and `= 6 × 2 = 12`."""
        words = self.words
        if update.is_cut:
            return words.derivative_formula(self.node, update.position), "= 0, as this path is switched off"
        local = words.derivative_numbers(self.node, update.position) or words.factor(update.local_derivative)
        text = f"= {words.number(self.gradient)} × {local} = {words.number(update.added)}"
        if update.before:
            total = f"{words.number(update.before)} + {words.factor(update.added)} = {words.number(update.after)}"
            text += f", which adds up to {total}"
        return words.derivative_formula(self.node, update.position), text

    def lines(self) -> list[str]:
        """`∂L/∂w += ∂L/∂p × x = 6 × 2 = 12`, for each operand."""
        derivative = self.words.derivative
        return [
            f"{derivative(update.operand)} += {derivative(self.node)} × {' '.join(self.arithmetic(update))}"
            for update in self.updates
        ]

    def __repr__(self) -> str:
        return "\n  ".join([self.heading(), *self.lines()])

    def _repr_html_(self) -> str:
        name = self.words.piece
        result = name(self.words.result)
        lines = [(name(update.operand), *self.arithmetic(update)) for update in self.updates[: typeset.MOST_LINES]]
        return typeset.step(
            self.rule, self.words.computation(self.node), result, name(self.node), lines, len(self.updates)
        )


def backward_steps(result: Value, words: Wording | None = None) -> Iterator[Step]:
    """Run the backward pass, pausing after each node."""
    words = words or Wording(forward_order(result))
    nodes, leaves = walk_back([result])
    earlier_gradients = check_result(result, leaves)
    for node in nodes:
        node.grad = 0.0
    result.grad += 1.0
    for number, node in enumerate((node for node in nodes if node.grad != 0.0), 1):
        so_far = {operand: operand.grad for operand in node.operands}
        updates = []
        for position, (operand, local) in enumerate(zip(node.operands, apply_rule(node))):
            if not operand.is_constant:
                added = 0.0 if local is OFF else node.grad * local
                updates.append(Update(position, operand, float(local), added, so_far[operand], local is OFF))
                so_far[operand] += added
        chain_rule(node)
        assert node.op is not None
        yield Step(number, node, node.op.rule_name, node.grad, updates, words)
    check_gradients(nodes, earlier_gradients)


@contextmanager
def clean_slate(nodes: Sequence[Value]) -> Iterator[None]:
    """Within this, the nodes' gradients start from 0. Afterwards they are as they were."""
    saved = [node.grad for node in nodes]
    try:
        for node in nodes:
            node.grad = 0.0
        yield
    finally:
        for node, gradient in zip(nodes, saved):
            node.grad = gradient


@stored
class Explanation(str):
    """Text that shows as itself at a prompt, and typeset in a notebook."""

    html = ""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return self.html


def explain(value: Numbers, *, precision: int = 4) -> Explanation:
    """The forward and the backward pass of `value`, step by step, as text. It changes no gradient.

    It may be a node of your own engine, in micrograd's or microgpt's style. If your gradients are wrong, it says where.
    Of an array or a list of Values, such as `A @ x`, it works out each entry. That has no backward pass.
    """
    entries = entries_of(adopt(value))
    if entries.size == 1:
        return _explain_one(entries.item(), precision)
    lines, table = worked_entries(entries, precision)
    note = "A backward pass starts from one number. To see one, explain a single entry, or the sum of them all."
    text = "Forward\n" + indent("\n".join(lines), "  ") + f"\n\nResult\n{indent(table, '  ')}\n\n{note}"
    explanation = Explanation(text)
    explanation.html = typeset.worked_array(lines, table, note)
    return explanation


def _explain_one(value: Value, precision: int) -> Explanation:
    nodes = nodes_to_show(value)
    value, words = nodes[-1], Wording(nodes, precision)
    leaves = [node for node in nodes if not (node.op or node.is_constant)]
    with clean_slate(nodes):
        steps = list(backward_steps(value, words))
        gradients = [(words.piece(leaf), _gradient_text(leaf, words)) for leaf in leaves]
        idle = [words.name(node) for node in nodes if node.op and node.grad == 0]

    result = words.piece(value)
    forward = [words.computation(node) for node in nodes if node.op or not node.is_constant]
    note = f"Nothing goes back from {', '.join(idle)}, whose gradient is 0." if idle else ""
    lines = ["Forward", *(f"  {line}" for line in forward), "", f"Backward, from ∂{result}/∂{result} = 1"]
    lines += [f"{step.number}. " + "\n     ".join([step.heading(), *step.lines()]) for step in steps]
    if note:
        lines.append(note)
    lines += ["", "Gradients", *(f"  ∂{result}/∂{name} = {number}" for name, number in gradients)]
    if words.verdict:
        lines += "", words.verdict

    explanation = Explanation("\n".join(lines))
    typeset_steps = [step._repr_html_() for step in steps[: typeset.MOST_LINES]]
    explanation.html = typeset.explanation(result, forward, typeset_steps, len(steps), note, gradients, words.verdict)
    return explanation


def _gradient_text(leaf: Value, words: Wording) -> str:
    theirs = words.their_gradient(leaf)
    return f"{words.number(leaf.grad)}, and yours is {theirs}" if theirs else words.number(leaf.grad)
