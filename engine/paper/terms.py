"""A formula as a tree, just as it was written. SymPy would reorder and fold it, and a line of working must not."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from fractions import Fraction
from functools import reduce
from typing import Any

from .. import rules
from ..core.node import number_of
from ..core.op import Op
from ..core.primitives import LOGICAL, Primitive
from ..ops import activations, choices, exponentials, logits, sums
from ..ops.broadcasting import evaluate
from ..value import Value


class Mark(Enum):
    """The heads that are no op's."""

    PI = "π"
    PRIME = "′"  # a derivative that is still to be taken


Head = Op | Primitive | Mark | str | Fraction | float  # a Primitive is a condition, and a str a variable


class Term:
    """Terms that are written alike are equal. Their operators build terms, and work nothing out."""

    __slots__ = ("head", "operands", "size", "variables", "_hash")

    def __init__(self, head: Head, *operands: Term) -> None:
        self.head, self.operands = head, operands
        self.size: int = 1 + sum(operand.size for operand in operands)
        own = frozenset([head] if isinstance(head, str) else [])
        self.variables: frozenset[str] = own.union(*(operand.variables for operand in operands))
        self._hash = hash((head, operands))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and (self._hash, self.head, self.operands) == (
            other._hash,
            other.head,
            other.operands,
        )

    def __add__(self, other: Term) -> Term:
        return Term(rules.ADD, self, other)

    def __sub__(self, other: Term) -> Term:
        return Term(rules.SUBTRACT, self, other)

    def __mul__(self, other: Term) -> Term:
        return Term(rules.MULTIPLY, self, other)

    def __truediv__(self, other: Term) -> Term:
        return Term(rules.DIVIDE, self, other)

    def __pow__(self, other: Term) -> Term:
        return Term(rules.POWER, self, other)

    def __neg__(self) -> Term:
        return Term(rules.NEGATE, self)

    @property
    def prime(self) -> Term:
        """Its derivative, not yet taken."""
        return Term(Mark.PRIME, self)

    @property
    def is_number(self) -> bool:
        """Whether it is a bare number."""
        return isinstance(self.head, Fraction | float)

    @property
    def is_whole(self) -> bool:
        """Whether it is a bare whole number."""
        return isinstance(self.head, Fraction) and self.head.denominator == 1

    def walk(self) -> Iterator[Term]:
        """Itself and all its parts, from the outside in and from left to right."""
        pending = [self]
        while pending:
            yield (term := pending.pop())
            pending += reversed(term.operands)

    def replace(self, replacements: Mapping[Term, Term]) -> Term:
        """With some of its parts exchanged."""
        if self in replacements or not self.operands:
            return replacements.get(self, self)
        return Term(self.head, *[operand.replace(replacements) for operand in self.operands])

    def at(self, point: Mapping[str, Any]) -> Any:
        """Its number, by the engine's own arithmetic. Where the variables are Values, so is the result."""
        results: list[Any] = []
        for term in reversed(list(self.walk())):
            head, operands = term.head, [results.pop() for _ in term.operands]
            if isinstance(head, Op):
                is_general = head is rules.POWER and isinstance(operands[1], Value)
                results.append(evaluate(rules.GENERAL_POWER if is_general else head, *operands))
            elif isinstance(head, Primitive):
                results.append(float(head.on_floats(*map(number_of, operands))))
            else:
                results.append(
                    point[head] if isinstance(head, str) else math.pi if isinstance(head, Mark) else float(head)
                )
        return results.pop()


def whole(number: int) -> Term:
    """A whole number."""
    return Term(Fraction(number))


ZERO, ONE, TWO, PI = whole(0), whole(1), whole(2), Term(Mark.PI)
E = Term(rules.EXP, ONE)
_ROOTS = [Term(exponentials.SQRT, term) for term in (TWO, whole(3), PI, TWO * PI)]
_LOGARITHMS = [Term(rules.LOG, whole(base)) for base in (2, 10)]
_FAMILIAR = [(term, term.at({})) for term in (PI, E, *_ROOTS, *_LOGARITHMS, PI**TWO)]


def number_term(number: float) -> Term:
    """What a float most likely stands for, such as 1/3 or 2π."""
    if not math.isfinite(number):
        return Term(number)
    if float(f"{number:.9g}") == number:
        return Term(Fraction(repr(number)))
    if ratio := _as_ratio(number):
        return whole(ratio.numerator) / whole(ratio.denominator)
    for term, unit in _FAMILIAR:
        if ratio := _as_ratio(number / unit):
            return _over(_times(ratio.numerator, term), whole(ratio.denominator))
        if ratio := _as_ratio(number * unit):
            return whole(ratio.numerator) / _times(ratio.denominator, term)
    return Term(Fraction(int(number)) if number.is_integer() and abs(number) < 2**53 else number)


def _as_ratio(number: float) -> Fraction | None:
    ratio = Fraction(number).limit_denominator(1000)
    return ratio if abs(ratio.numerator) < 10_000 and math.isclose(ratio, number, rel_tol=1e-15) else None


def _times(count: int, term: Term) -> Term:
    return term if count == 1 else -term if count == -1 else whole(count) * term


def _over(top: Term, bottom: Term) -> Term:
    return top if bottom == ONE else top / bottom


def cases(branches: Sequence[tuple[Term, Term]], otherwise: Term) -> Term:
    """The value of the first (condition, value) that holds."""
    return reduce(lambda rest, branch: Term(choices.WHERE, *branch, rest), reversed(branches), otherwise)


def applied(op: Op, operands: Sequence[Term]) -> Term:
    """`op` on these. What only the engine tells apart, such as a dot and a sum of products, is alike on paper."""
    first, half = operands[0] if operands else ZERO, len(operands) // 2
    if op in (sums.SUM, sums.SAME):
        return reduce(Term.__add__, operands[1:], first)
    if op is sums.DOT:
        return applied(sums.SUM, [a * b for a, b in zip(operands, operands[half:])])
    if op in (choices.MAX, choices.MIN):
        return reduce(lambda a, b: Term(op, a, b), operands)
    if op is choices.PICK and first.is_number:
        return operands[1 + int(first.at({}))]
    if op is choices.PICK:
        *options, last = operands[1:]
        return cases([(Term(Primitive.EQ, first, whole(at)), option) for at, option in enumerate(options)], last)
    if op is choices.WHERE and first.is_number:
        return operands[1] if first.head else operands[2]
    if op is choices.WHERE and first.head not in LOGICAL:
        return Term(op, Term(Primitive.NE, first, ZERO), *operands[1:])
    if op in (logits.SOFTMAX, logits.CROSS_ENTROPY):
        powers = [Term(rules.EXP, score) for score in operands[:-1]]
        probability = applied(choices.PICK, [operands[-1], *powers]) / applied(sums.SUM, powers)
        return probability if op is logits.SOFTMAX else -Term(rules.LOG, probability)
    if op is activations.SECH_SQUARED:
        return ONE - Term(rules.TANH, first) ** TWO
    return ZERO if op is choices.KINK else Term(rules.POWER if op is rules.GENERAL_POWER else op, *operands)


def signed_terms(term: Term) -> list[tuple[Op, Term]]:
    """The terms of `a + b − c`, each with the ADD or SUBTRACT before it."""
    found = []
    while term.head in (rules.ADD, rules.SUBTRACT):
        found.append((term.head, term.operands[1]))
        term = term.operands[0]
    return [(rules.ADD, term), *reversed(found)]  # type: ignore[list-item]
