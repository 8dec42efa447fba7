"""What `check_engine` found, in words. A hint points at the idea, and leaves the line of code to the learner."""

from dataclasses import dataclass, field
from enum import Enum
from textwrap import fill
from typing import Literal, cast

from ..core.pickling import stored
from .trials import Mismatch, describe_error

Kind = Literal["value", "local derivative", "chain rule", "accumulation", "order", "seed"]


class Mistake(Enum):
    """Each row: the fault's kind, its headline and its hint. `{op}` stands for the op's name."""

    VALUE = (
        "value",
        "The forward pass of {op} is wrong.",
        "No gradient is involved yet. Work the example by hand, then follow the method with the same numbers.",
    )
    NUMBER = (
        "value",
        "A new Value does not hold the number that it was given.",
        "No op is involved yet. What does __init__ do with its argument?",
    )
    START = (
        "accumulation",
        "A new Value's gradient does not start where it should.",
        "Each path from the result adds its share to a gradient. What is the total before any has arrived?",
    )
    REFLECTED = (
        "value",
        "The forward pass of {op} is wrong when the plain number comes first.",
        "Python then calls the method whose name starts with __r. In that method, which side is `self` on?",
    )
    CHANGED_OPERAND = (
        "value",
        "Computing {op} changes an operand.",
        "The operand may be needed again, by another op or by the backward pass. Where should the result go?",
    )
    LOCAL_DERIVATIVE = (
        "local derivative",
        "A local derivative of {op} is wrong.",
        "Move that operand by 0.001, and see how far the result moves. Then differentiate the op on paper, and check "
        "whose number each part of your formula uses: an operand's, or the result's.",
    )
    CHAIN_RULE = (
        "chain rule",
        "The chain rule is broken in {op}.",
        "An operand affects the final result only through this op's result. The local derivative is one of the two "
        "things that say how much. What is the other?",
    )
    OVERWRITING = (
        "accumulation",
        "A gradient is overwritten in {op}.",
        "That Value affects the result along two paths. What should become of the gradient from the first path when "
        "the second arrives?",
    )
    SAME_OPERAND = (
        "accumulation",
        "The backward pass of {op} mixes up its operands.",
        "An op may be given the same Value twice, and it may matter which operand came first. Does the container that "
        "you keep them in remember both of these things?",
    )
    FORGOTTEN_OPERAND = (
        "order",
        "The backward pass stops at {op}, and never reaches what came before.",
        "backward can visit only the nodes that it can find. Does this op's result remember all of its operands?",
    )
    NO_STEP = (
        "order",
        "Not even one step of the backward pass is taken.",
        "Does each op give its result all that the step needs? And does backward come to that result at all?",
    )
    LEFT_OVER = (
        "order",
        "A backward pass also takes the steps of an earlier graph.",
        "Something that backward works from outlives the call. Is it a global, or the default value of an argument?",
    )
    NOTHING_ARRIVES = (
        "order",
        "The gradient does not get back to the leaves.",
        "Print each node as backward takes its step, with its gradient at that moment. Which node should be first?",
    )
    TOO_EARLY = (
        "order",
        "A node passes its gradient on too early, too often, or not at all.",
        "Draw this graph, and print each node as backward takes its step. How many steps should a node take, and which "
        "other nodes have to be done by then?",
    )
    SEED = (
        "seed",
        "The backward pass does not start from the right gradient.",
        "Every gradient is a multiple of the first one. How fast does the result change as the result itself changes?",
    )


@stored
@dataclass(frozen=True)
class Fault:
    """One mistake, with the smallest example that shows it. If it is in no one op, `op` is None."""

    kind: Kind
    op: str | None
    example: str
    right: float
    wrong: float | None  # None if the code raised an error, or never finished
    advice: str = field(repr=False)  # its first line is a headline

    @classmethod
    def of(cls, mistake: Mistake, op: str | None, mismatch: Mismatch) -> "Fault":
        """The fault that `mismatch` shows."""
        kind, headline, hint = mistake.value
        error = mismatch.theirs.error
        found = describe_error(error) if error else f"it is {mismatch.wrong:.6g}"
        if error and not mismatch.theirs.is_endless:
            headline, hint = "There is an error in {op}.", "Run the example yourself, and print what that line uses."
        lines = [
            headline.format(op=f"`{op}`" if op else "every op"),
            f"  Example: {mismatch.example}",
            f"  {mismatch.quantity} should be {mismatch.right:.6g}, but {found}.",
            fill(f"Hint: {hint}", 100, initial_indent="  ", subsequent_indent="  "),
        ]
        return cls(cast(Kind, kind), op, mismatch.example, mismatch.right, mismatch.wrong, "\n".join(lines))

    def __str__(self) -> str:
        return self.advice


@stored
@dataclass(repr=False)
class EngineReport:
    """What `check_engine` found. It is true if nothing is wrong, and prints as advice."""

    faults: list[Fault] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)  # what is not written yet, which is no fault
    passed: list[str] = field(default_factory=list)  # the ops in which nothing wrong was found

    def __bool__(self) -> bool:
        return not self.faults

    def __repr__(self) -> str:
        if self.faults:
            parts = [*map(str, self.faults), "One mistake can hide another, so check again after you mend it."]
        elif self.passed:
            parts = [f"Nothing is wrong in {', '.join(self.passed)}."]
        else:
            parts = ["There is nothing to check yet."]
        if self.missing:
            parts.append(f"Not written yet: {', '.join(self.missing)}.")
        return "\n\n".join(parts)
