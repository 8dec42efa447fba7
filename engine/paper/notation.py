"""Writes a Term as one line of text. `typesetting` has the subclasses for LaTeX and MathML.

One walk over the tree decides where brackets go, for all three. Each subterm comes back as its text and its precedence,
and gets brackets if its place needs a higher one: in `(x + 1) y` a factor must be at least a PRODUCT, and `x + 1` is
only a SUM. A subclass changes only how each piece is spelled.
"""

import re
from collections.abc import Mapping, Sequence
from decimal import Context
from fractions import Fraction
from typing import NamedTuple

from ..core.op import Op
from ..core.pickling import stored
from ..core.primitives import Primitive
from ..ops.choices import ABS, WHERE
from ..ops.exponentials import SQRT
from ..rules import ADD, DIVIDE, EXP, LOG, MULTIPLY, NEGATE, POWER, SIGMOID, SUBTRACT
from .functions import INVERSE_OF, LOG_TO_A_BASE, ROOT, UNKNOWN_FUNCTIONS
from .terms import ONE, ZERO, Mark, Term, times, whole

Sentence = Sequence[str | Term]  # words with formulas among them

CHOICE, RELATION, SUM, NEGATIVE, QUOTIENT, PRODUCT, RAISED, ATOM = range(8)  # precedences, the loosest first

_SUPERSCRIPTS = str.maketrans("0123456789−n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ", "( )")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RELATIONS = {Primitive.LT: "<", Primitive.LE: "≤", Primitive.EQ: "=", Primitive.NE: "≠"}
_MIRRORED = {"<": ">", "≤": "≥"}
_DIGITS = Context(prec=60)


class _Written(NamedTuple):
    text: str
    precedence: int
    start: str = ""  # After a 2, what starts as a "letter" needs no space, and what starts as a "digit" needs a dot.


@stored
class Text:
    """One line, which `derive` and `check` can read back. `spellings` has the names that functions were typed with."""

    def __init__(self, spellings: Mapping[Op, str] = {}) -> None:
        self._spellings = {LOG: "ln", SIGMOID: "σ", EXP: "e", **spellings}

    def write(self, term: Term) -> str:
        """The formula in this notation."""
        return self._written(term).text

    def sentence(self, parts: Sentence) -> str:
        """Words and formulas in this notation."""
        return self.row(*(self.words(part) if isinstance(part, str) else self.write(part) for part in parts))

    def derivative_of(self, term: Term, variable: str) -> str:
        """d/dx [...], with ∂ if there are other variables."""
        d = self.name("∂" if term.variables - {variable} else "d")
        return self.DERIVATIVE % (d, self.row(d, self.name(variable)), self.brackets(self.write(term), "[]"))

    # ---- How each piece is spelled ----

    STACKS = False  # whether fractions and exponents leave the line, and so need no brackets
    GAP = " "
    NUMBER = "%s"
    PRIME = "%s′"
    EQUALS = "= %s"
    FRACTION = "%s / %s"
    DERIVATIVE = "%s/%s %s"

    def row(self, *parts: str) -> str:
        return "".join(parts)

    def words(self, text: str) -> str:
        return text

    name = words

    def sign(self, sign: str, spaced: bool = True) -> str:
        return f" {sign} " if spaced else sign

    def brackets(self, inside: str, pair: str = "()") -> str:
        return pair[0] + inside + pair[1]

    def power(self, base: str, exponent: str) -> str:
        if re.fullmatch(r"\d+|n|\(−\d+\)|\(n − 1\)", exponent):
            return base + exponent.translate(_SUPERSCRIPTS)
        return f"{base}^{exponent}"

    def subscript(self, base: str, index: str) -> str:
        return base + index.translate(_SUBSCRIPTS) if index.isdigit() else f"{base}_{index}"

    def root(self, inside: str, index: str) -> str:
        return {"": "√", "3": "∛", "4": "∜"}.get(index, f"√[{index}]") + inside

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        return "".join(f"{value} if {condition}, else " for condition, value in branches) + otherwise

    # ---- Where brackets go ----

    def _written(self, term: Term, least: int = CHOICE) -> _Written:
        """`term`, in brackets if its precedence is below `least`."""
        written = self._unbracketed(term)
        return written if written.precedence >= least else self._bracketed(written.text)

    def _bracketed(self, text: str, pair: str = "()") -> _Written:
        return _Written(self.brackets(text, pair), ATOM, "letter")

    def _off_the_line(self, term: Term, least: int) -> _Written:
        """The same for a place that needs no brackets in a notation that stacks."""
        return self._written(term, CHOICE if self.STACKS else least)

    def _exponent_or_radicand(self, term: Term) -> str:
        """On one line, anything but a single number or name is bracketed there, even sin(x)."""
        return self._off_the_line(term, ATOM + 1 if term.operands else ATOM).text

    def _unbracketed(self, term: Term) -> _Written:
        head, operands = term.head, term.operands
        if isinstance(head, Fraction | float):
            return self._number(head)
        if head is Mark.PI:
            head = "π"
        if isinstance(head, str):
            return _Written(self.name(head), ATOM, "letter" if len(head) == 1 else "")
        if isinstance(head, Mark):
            inside = self.write(operands[0])
            is_a_variable = isinstance(operands[0].head, str)
            return _Written(self.PRIME % (inside if is_a_variable else self.brackets(inside)), RAISED, "letter")
        if isinstance(head, Primitive):
            return self._condition(head, *operands)
        if head in (ADD, SUBTRACT):
            left, right = self._written(operands[0], SUM), self._written(operands[1], QUOTIENT)
            return _Written(self.row(left.text, self.sign("+" if head is ADD else "−"), right.text), SUM)
        if head is NEGATE:
            return _Written(self.row(self.sign("−", spaced=False), self._written(operands[0], QUOTIENT).text), NEGATIVE)
        if head is MULTIPLY:
            return self._product(*operands)
        if head is DIVIDE:
            return self._quotient(*operands)
        if head is POWER:
            return self._power(*operands)
        if head is WHERE:
            return self._cases(term)
        return self._call(head, *operands)

    def _number(self, number: Fraction | float) -> _Written:
        """A Fraction has all its digits, and a float six. Very large and very small ones get a power of 10."""
        if number < 0:
            return self._written(-Term(-number))
        if isinstance(number, Fraction):
            exact = _DIGITS.divide(number.numerator, number.denominator).normalize(_DIGITS)
            text = format(exact, "f" if -7 < exact.adjusted() < 16 else "e")
        else:
            text = f"{number:.6g}"
        digits, _, exponent = text.partition("e")
        if not exponent:
            return _Written(self.NUMBER % digits, ATOM, "digit")
        return self._written(times(Term(Fraction(digits)), whole(10) ** whole(int(exponent))))

    def _product(self, a: Term, b: Term) -> _Written:
        left, right = self._written(a), self._written(b, PRODUCT)
        unsigned = a.operands[0] if a.head is NEGATE else a
        # A leading minus needs no brackets, as in −2x, unless a slash would then run into the next factor.
        has_a_slash = unsigned.head is DIVIDE and not self.STACKS
        if left.precedence < PRODUCT and (left.precedence != NEGATIVE or has_a_slash):
            left = self._bracketed(left.text)
        last_factor = a.operands[1] if a.head is MULTIPLY else unsigned
        if right.start == "digit" or last_factor in (ZERO, ONE):
            between = self.sign("·")
        elif unsigned.is_number and right.start == "letter" and not re.search("[·⁰¹²³⁴⁵⁶⁷⁸⁹]", left.text):
            between = ""  # 2x, but 2 · 10⁹ x
        else:
            between = self.GAP
        return _Written(self.row(left.text, between, right.text), min(left.precedence, PRODUCT), left.start)

    def _quotient(self, a: Term, b: Term) -> _Written:
        top = self._off_the_line(a, NEGATIVE)
        text = self.FRACTION % (top.text, self._off_the_line(b, RAISED).text)
        if self.STACKS:  # it counts as a digit, since 2 before ½ would read as two and a half
            return _Written(text, PRODUCT, "digit")
        return _Written(text, min(top.precedence, QUOTIENT), top.start)

    def _power(self, base: Term, exponent: Term) -> _Written:
        op, below, above = base.head, self._written(base, ATOM), self._exponent_or_radicand(exponent)
        if isinstance(op, Op) and not op.formula and not below.start:  # the base is a function by its name
            name, argument = self._name_of(op), base.operands[0]
            if op.name in INVERSE_OF and exponent.is_whole and exponent.at({}) > 1:  # trigonometry has sin²(x)
                return _Written(self.row(self.power(name, above), self.brackets(self.write(argument))), RAISED)
            # Any other is bracketed, since ln(x)² could be taken for ln(x²).
            is_ln_x = op is LOG and isinstance(argument.head, str)
            below = self._bracketed(self.row(name, self.GAP, self.write(argument)) if is_ln_x else below.text)
        return _Written(self.power(below.text, above), RAISED, below.start)

    def _call(self, op: Op, *operands: Term) -> _Written:
        if op is EXP and operands[0] == ONE:
            return self._written(Term("e"))
        if op is EXP and self._spellings[op] == "e":
            return self._power(Term("e"), operands[0])
        if op in (SQRT, ROOT):
            index = self.write(operands[1]) if op is ROOT else ""
            return _Written(self.root(self._exponent_or_radicand(operands[0]), index), RAISED, "letter")
        if op is ABS:
            return self._bracketed(self.write(operands[0]), "||")
        name = self._name_of(op)
        if op is LOG_TO_A_BASE:
            name, operands = self.subscript(name, self._off_the_line(operands[1], ATOM).text), operands[:1]
        with_commas = [part for operand in operands for part in (", ", operand)][1:]
        return _Written(self.row(name, self.brackets(self.sentence(with_commas))), ATOM)

    def _name_of(self, op: Op) -> str:
        name = self._spellings.get(op, op.name)
        if op in UNKNOWN_FUNCTIONS:  # its letter is set like a variable
            return self.row(self.name(name[0]), self.words(name[1:]))
        if name.endswith("⁻¹") and self.STACKS:
            return self.power(self.words(name[:-2]), self.write(-ONE))
        return self.words(name)

    def _condition(self, kind: Primitive, a: Term, b: Term) -> _Written:
        if kind in _RELATIONS:
            sign = _RELATIONS[kind]
            if b.variables and (not a.variables or b.size < a.size):  # x > 0 reads better than 0 < x
                a, b, sign = b, a, _MIRRORED.get(sign, sign)
            between, precedence = self.sign(sign), RELATION
        else:
            between, precedence = self.words(f" {kind} "), CHOICE
        left, right = self._written(a, precedence + 1), self._written(b, precedence + 1)
        return _Written(self.row(left.text, between, right.text), precedence)

    def _cases(self, term: Term) -> _Written:
        branches = []
        while term.head is WHERE:
            condition, value, term = term.operands
            branches.append((self.write(condition), self._written(value, SUM).text))
        return _Written(self.cases(branches, self._written(term, SUM).text), CHOICE)
