"""`Op`: one kind of operation, such as multiplication."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from types import FunctionType

from .numbers import Number

# What a rule returns: the partial derivative of the op's result with respect to each of its operands.
LocalDerivatives = Sequence[Number]


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Op:
    """How to compute an operation, and its derivative rule.

    The formulas are for people. In them `{0}` and `{1}` stand for the operands and `{out}` for the result.
    With any number of operands, the last derivative's formula serves for the rest, and `{this}` is the one at hand.
    An op without a formula is written as a call, `name(a, b)`.
    """

    name: str
    forward: Callable[..., Number]
    rule: Callable[..., LocalDerivatives]
    derivative_formulas: Sequence[str] = ()
    formula: str = ""

    @property
    def rule_name(self) -> str:
        """The rule's name in words, such as "product rule"."""
        return self.rule.__name__.replace("_", " ")

    @property
    def is_custom(self) -> bool:
        """Whether the user made it. Our own rules are plain functions."""
        return type(self.rule) is not FunctionType

    def is_one_of(self, names: Container[str]) -> bool:
        """Whether it is our own op of one of these names."""
        return self.name in names and type(self.rule) is FunctionType

    def __repr__(self) -> str:
        return self.name
