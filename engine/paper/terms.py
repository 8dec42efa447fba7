"""`Term`: a formula as an expression tree, just as it was written.

SymPy would reorder and fold a formula, and a line of working must not. Each Term has a head, which says what it is,
and operands. So `2x + 1` is

    Term(ADD, Term(MULTIPLY, Term(Fraction(2)), Term("x")), Term(Fraction(1)))

which Python's operators also build, as `TWO * Term("x") + ONE`.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum
from fractions import Fraction
from functools import partial, reduce
from typing import Any

from ..core.node import number_of
from ..core.op import Op
from ..core.pickling import stored
from ..core.primitives import LOGICAL, Primitive
from ..ops import activations, exponentials, logits, rounding, sums
from ..ops.broadcasting import evaluate
from ..ops.choices import KINK, MAX, MIN, PICK, WHERE
from ..rules import ADD, DIVIDE, EXP, GENERAL_POWER, LOG, MULTIPLY, NEGATE, POWER, SUBTRACT, TANH
from ..value import Value


@stored
class Mark(Enum):
    """The heads that paper has and the engine has not."""

    PI = "π"
    PRIME = "′"  # the derivative of its operand, still to be taken


# A Primitive is a condition such as <, and a str is a variable. A Fraction is exact, and a float is a measured number.
Head = Op | Primitive | Mark | str | Fraction | float


@stored
class Term:
    """An immutable expression tree. Terms that are written alike are equal, and their operators compute nothing."""

    __slots__ = ("head", "operands", "size", "variables", "_hash")

    def __init__(self, head: Head, *operands: Term) -> None:
        self.head, self.operands = head, operands
        self.size: int = 1 + sum(operand.size for operand in operands)
        own = frozenset([head] if isinstance(head, str) else [])
        self.variables: frozenset[str] = own.union(*(operand.variables for operand in operands))
        self._hash = hash((head, operands))

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        # A pickled hash is wrong in another process, so the Term is built again.
        _, slots = state
        Term.__init__(self, slots["head"], *slots["operands"])

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Term) and self.head == other.head and self.operands == other.operands

    def __add__(self, other: Term) -> Term:
        return Term(ADD, self, other)

    def __sub__(self, other: Term) -> Term:
        return Term(SUBTRACT, self, other)

    def __mul__(self, other: Term) -> Term:
        return Term(MULTIPLY, self, other)

    def __truediv__(self, other: Term) -> Term:
        return Term(DIVIDE, self, other)

    def __pow__(self, other: Term) -> Term:
        return Term(POWER, self, other)

    def __neg__(self) -> Term:
        return Term(NEGATE, self)

    @property
    def prime(self) -> Term:
        """Its derivative, not yet taken."""
        return Term(Mark.PRIME, self)

    @property
    def is_number(self) -> bool:
        """Whether it is a single number, such as 2.5."""
        return isinstance(self.head, Fraction | float)

    @property
    def is_whole(self) -> bool:
        """Whether it is a single whole number."""
        return isinstance(self.head, Fraction) and self.head.denominator == 1

    def replace(self, replacements: Mapping[Term, Term]) -> Term:
        """A copy with some of its subterms exchanged, all at once."""
        if self in replacements or not self.operands:
            return replacements.get(self, self)
        return Term(self.head, *[operand.replace(replacements) for operand in self.operands])

    def at(self, point: Mapping[str, Any]) -> Any:
        """Its value, by the engine's own arithmetic: a float, or a Value if the variables are Values."""
        stack: list[Any] = []  # recursion would overflow on a sum of a thousand terms
        for term in reversed(list(subterms(self))):
            head, operands = term.head, [stack.pop() for _ in term.operands]
            if head is POWER and isinstance(operands[1], Value):
                head = GENERAL_POWER
            if isinstance(head, Op):
                value = evaluate(head, *operands)
            elif isinstance(head, Primitive):
                value = float(head.on_floats(*map(number_of, operands)))
            elif isinstance(head, str):
                value = point[head]
            else:
                value = math.pi if isinstance(head, Mark) else float(head)
            stack.append(value)
        return stack.pop()


def subterms(*terms: Term) -> Iterator[Term]:
    """The terms and everything in them, from the outside in and from left to right."""
    pending = list(reversed(terms))
    while pending:
        term = pending.pop()
        yield term
        pending += reversed(term.operands)


def heads(*terms: Term) -> list[Head]:
    """Every op, variable and number in the terms."""
    return [part.head for part in subterms(*terms)]


def has_decimals(*terms: Term) -> bool:
    """Whether a number in them is written with a decimal point. What follows from them is then written so too."""
    return any(part.is_number and not part.is_whole for part in subterms(*terms))


def signed_terms(term: Term) -> list[tuple[Head, Term]]:
    """The terms of a sum with their signs: `a + b − c` gives (ADD, a), (ADD, b) and (SUBTRACT, c)."""
    found = []
    while term.head in (ADD, SUBTRACT):
        found.append((term.head, term.operands[1]))
        term = term.operands[0]
    return [(ADD, term), *reversed(found)]


# ---- Building terms ----


def whole(number: int) -> Term:
    """A whole number."""
    return Term(Fraction(number))


ZERO, ONE, TWO, PI = whole(0), whole(1), whole(2), Term(Mark.PI)
E = Term(EXP, ONE)


def joined(head: Head, terms: Iterable[Term]) -> Term:
    """The terms with an operator between each two, grouped from the left: (a · b) · c."""
    return reduce(partial(Term, head), terms)


def added(terms: Iterable[Term]) -> Term:
    """Their sum, with `a − b` for `a + (−b)`."""
    return reduce(lambda total, term: total - term.operands[0] if term.head is NEGATE else total + term, terms)


def times(factor: Term, term: Term) -> Term:
    """Their product, without a factor of 1, and with the factor's minus sign in front."""
    if factor.head is NEGATE:
        return -times(factor.operands[0], term)
    return term if factor == ONE else factor * term


def cases(branches: Sequence[tuple[Term, Term]], otherwise: Term) -> Term:
    """The value of the first (condition, value) whose condition holds, or else `otherwise`."""
    return reduce(lambda rest, branch: applied(WHERE, [*branch, rest]), reversed(branches), otherwise)


def applied(op: Op, operands: Sequence[Term]) -> Term:
    """`op` on the operands, as it is written on paper. A dot product, for example, becomes a sum of products."""
    first = operands[0] if operands else ZERO
    if op in (sums.SUM, sums.SAME):
        return joined(ADD, operands or [ZERO])
    if op is sums.DOT:
        return applied(sums.SUM, [a * b for a, b in zip(operands, operands[len(operands) // 2 :])])
    if op in (MAX, MIN):
        return joined(op, operands)
    if op is rounding.FLOOR_DIVIDE:
        return Term(rounding.FLOOR, first / operands[1])
    if op is rounding.REMAINDER:
        return first - operands[1] * applied(rounding.FLOOR_DIVIDE, operands)
    if op is PICK:
        options = operands[1:]
        if first.is_number:
            return options[int(first.at({}))]
        branches = [(Term(Primitive.EQ, first, whole(index)), option) for index, option in enumerate(options)]
        return cases(branches[:-1], options[-1])
    if op is WHERE and first.is_number:
        return operands[1] if first.head else operands[2]
    if op is WHERE and first.head not in LOGICAL:
        return Term(op, Term(Primitive.NE, first, ZERO), *operands[1:])
    if op in (logits.SOFTMAX, logits.CROSS_ENTROPY):
        powers = [Term(EXP, logit) for logit in operands[:-1]]
        probability = applied(PICK, [operands[-1], *powers]) / joined(ADD, powers)
        return probability if op is logits.SOFTMAX else -Term(LOG, probability)
    if op is activations.SECH_SQUARED:
        return ONE - Term(TANH, first) ** TWO
    if op is KINK:
        return ZERO
    return Term(POWER if op is GENERAL_POWER else op, *operands)


# ---- Recognising floats ----

_ROOTS = [Term(exponentials.SQRT, term) for term in (TWO, whole(3), PI, TWO * PI)]
_FAMILIAR_CONSTANTS = {term: term.at({}) for term in (PI, E, *_ROOTS, Term(LOG, TWO), Term(LOG, whole(10)), PI**TWO)}


def number_term(number: float) -> Term:
    """What a float most likely stands for: 0.3333333333333333 gives 1/3, and 6.283185307179586 gives 2π."""
    if not math.isfinite(number):
        return Term(number)
    if float(f"{number:.9g}") == number:
        return Term(Fraction(repr(number)))
    if ratio := _simple_ratio(number):
        return whole(ratio.numerator) / whole(ratio.denominator)
    for constant, value in _FAMILIAR_CONSTANTS.items():
        if ratio := _simple_ratio(number / value):
            top = -constant if ratio.numerator == -1 else times(whole(ratio.numerator), constant)
            return top if ratio.denominator == 1 else top / whole(ratio.denominator)
        if ratio := _simple_ratio(number * value):
            return whole(ratio.numerator) / times(whole(ratio.denominator), constant)
    return Term(Fraction(number) if number.is_integer() and abs(number) < 2**53 else number)


def _simple_ratio(number: float) -> Fraction | None:
    ratio = Fraction(number).limit_denominator(1000)
    return ratio if abs(ratio.numerator) < 10_000 and math.isclose(ratio, number, rel_tol=1e-15) else None
