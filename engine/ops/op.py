"""`Op`: one kind of operation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import FunctionType

from ..numbers.recorders import Number

Slopes = Sequence[Number]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Op:
    """How to compute an operation, and its derivative rule.

    The formulas are for people. In them `{0}` and `{1}` stand for the operands and `{out}` for the result.
    With any number of operands, the last slope's formula serves for the rest, and `{this}` is the one at hand.
    An op without a formula is written as a call, `name(a, b)`.
    """

    name: str
    forward: Callable[..., Number]
    rule: Callable[..., Slopes]
    slope_formulas: Sequence[str] = ()
    formula: str = ""

    @property
    def rule_name(self) -> str:
        """The rule's name in words, such as "product rule"."""
        return self.rule.__name__.replace("_", " ")

    @property
    def is_the_users(self) -> bool:
        """Whether it comes from `cg.op`. Our own rules are plain functions."""
        return type(self.rule) is not FunctionType

    def __repr__(self) -> str:
        return self.name
