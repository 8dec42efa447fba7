"""Writes terms as text, LaTeX or MathML. One walk decides where brackets go, and a notation only spells things."""

import re
from collections.abc import Mapping, Sequence
from decimal import Context
from enum import IntEnum
from fractions import Fraction
from html import escape
from typing import NamedTuple

from sympy.printing.latex import greek_letters_set
from sympy.printing.pretty.pretty_symbology import greek_unicode

from .. import rules
from ..core.op import Op
from ..core.primitives import Primitive
from ..ops import choices, exponentials
from .functions import LOG_TO_A_BASE, ROOT, is_unknown
from .terms import ONE, ZERO, Mark, Term

Sentence = Sequence[str | Term]

_RAISED = str.maketrans("0123456789−n", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_USUAL_SPELLINGS = {rules.LOG: "ln", rules.SIGMOID: "σ", rules.EXP: "e"}
_RELATIONS = {Primitive.LT: "<", Primitive.LE: "≤", Primitive.EQ: "=", Primitive.NE: "≠"}
_MIRRORED = {"<": ">", "≤": "≥"}
_SQUARED_ON_THE_NAME = {"sin", "cos", "tan", "sinh", "cosh", "tanh", "sec", "csc", "cot", "sech", "csch", "coth"}


class _Level(IntEnum):
    """How tightly something holds together."""

    CHOICE, RELATION, SUM, NEGATIVE, QUOTIENT, PRODUCT, POWER, ATOM = range(8)


class _Written(NamedTuple):
    text: str
    level: _Level
    start: str = ""  # "digit" or "letter", if it begins with one. That decides how it joins a factor before it.


class Text:
    """One line, which `derive` and `check` can read back."""

    stacks = False  # whether fractions and exponents leave the line, and so need no brackets

    def __init__(self, spellings: Mapping[Op, str] = {}) -> None:
        self._spellings = {**_USUAL_SPELLINGS, **spellings}

    def write(self, term: Term) -> str:
        """A formula."""
        return self._written(term).text

    def sentence(self, parts: Sentence) -> str:
        """Words with formulas among them."""
        return self.row(*(self.words(part) if isinstance(part, str) else self.write(part) for part in parts))

    def derivative_of(self, term: Term, variable: str) -> str:
        """d/dx [...], with ∂ if there are other variables."""
        d = self.name("∂" if term.variables - {variable} else "d")
        by = self.row(d, self.name(variable))
        operator = self.fraction(d, by) if self.stacks else f"{d}/{by} "
        return self.row(operator, self.brackets(self.write(term), "[]"))

    # ---- Spelling ----

    def row(self, *parts: str) -> str:
        return "".join(parts)

    def words(self, text: str) -> str:
        return text

    name = number = function = words

    def sign(self, sign: str, spaced: bool = True) -> str:
        return f" {sign} " if spaced else sign

    def gap(self) -> str:
        return " "

    def brackets(self, inside: str, pair: str = "()") -> str:
        return pair[0] + inside + pair[1]

    def fraction(self, top: str, bottom: str) -> str:
        return f"{top} / {bottom}"

    def power(self, base: str, exponent: str) -> str:
        if re.fullmatch(r"\d+|n|\(−\d+\)|\(n − 1\)", exponent):
            return base + exponent.strip("()").replace(" ", "").translate(_RAISED)
        return f"{base}^{exponent}"

    def prime(self, base: str) -> str:
        return base + "′"

    def subscript(self, base: str, index: str) -> str:
        return base + index.translate(_LOWERED) if index.isdigit() else f"{base}_{index}"

    def root(self, inside: str, index: str) -> str:
        return {"": "√", "3": "∛", "4": "∜"}.get(index, f"√[{index}]") + inside

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        return "".join(f"{value} if {condition}, else " for condition, value in branches) + otherwise

    # ---- The walk ----

    def _at_least(self, level: _Level, term: Term) -> _Written:
        return self._raised_to(level, self._written(term))

    def _raised_to(self, level: _Level, written: _Written) -> _Written:
        return written if written.level >= level else _Written(self.brackets(written.text), _Level.ATOM, "letter")

    def _inline(self, level: _Level, term: Term) -> str:
        return self._at_least(_Level.CHOICE if self.stacks else level, term).text

    def _written(self, term: Term) -> _Written:
        head, operands = term.head, term.operands
        if isinstance(head, Fraction | float):
            return self._number(head)
        if isinstance(head, str) or head is Mark.PI:
            name = head if isinstance(head, str) else "π"
            return _Written(self.name(name), _Level.ATOM, "letter" * (len(name) == 1))
        if isinstance(head, Mark):
            is_bare = isinstance(operands[0].head, str)
            inside = self.write(operands[0])
            return _Written(self.prime(inside if is_bare else self.brackets(inside)), _Level.POWER, "letter")
        if isinstance(head, Primitive):
            return self._condition(head, *operands)
        if head in (rules.ADD, rules.SUBTRACT):
            left, right = self._at_least(_Level.SUM, operands[0]), self._at_least(_Level.QUOTIENT, operands[1])
            return _Written(self.row(left.text, self.sign("+" if head is rules.ADD else "−"), right.text), _Level.SUM)
        if head is rules.NEGATE:
            inside = self._at_least(_Level.QUOTIENT, operands[0]).text
            return _Written(self.row(self.sign("−", spaced=False), inside), _Level.NEGATIVE)
        if head is rules.MULTIPLY:
            return self._product(*operands)
        if head is rules.DIVIDE:
            return self._quotient(*operands)
        if head is rules.POWER:
            return self._power(*operands)
        if head is choices.WHERE:
            return self._cases(term)
        return self._call(head, operands)

    def _number(self, number: Fraction | float) -> _Written:
        if number < 0:
            return _Written(self.row(self.sign("−", spaced=False), self._number(-number).text), _Level.NEGATIVE)
        if isinstance(number, Fraction):
            exact = Context(prec=60).divide(number.numerator, number.denominator).normalize(Context(prec=60))
            digits, _, exponent = format(exact, "f" if -7 < exact.adjusted() < 16 else "e").partition("e")
        else:
            digits, _, exponent = f"{number:.6g}".partition("e")
        if not exponent:
            return _Written(self.number(digits), _Level.ATOM, "digit")
        scale = Term(Fraction(10)) ** Term(Fraction(int(exponent)))
        return self._written(scale if digits == "1" else Term(Fraction(digits)) * scale)

    def _product(self, a: Term, b: Term) -> _Written:
        left, right = self._written(a), self._at_least(_Level.PRODUCT, b)
        if left.level is not _Level.NEGATIVE or (_has_a_slash(a) and not self.stacks):
            left = self._raised_to(_Level.PRODUCT, left)
        coefficient = a.operands[0] if a.head is rules.NEGATE else a
        is_tight = coefficient.is_number and right.start == "letter" and not re.search(r"[·⁰¹²³⁴⁵⁶⁷⁸⁹]", left.text)
        last = a.operands[1] if a.head is rules.MULTIPLY else coefficient
        between = self.sign("·") if right.start == "digit" or last in (ZERO, ONE) else self.gap() * (not is_tight)
        return _Written(self.row(left.text, between, right.text), min(left.level, _Level.PRODUCT), left.start)

    def _quotient(self, a: Term, b: Term) -> _Written:
        top = self._at_least(_Level.CHOICE if self.stacks else _Level.NEGATIVE, a)
        text = self.fraction(top.text, self._inline(_Level.POWER, b))
        if self.stacks:  # 2 before ½ would read as two and a half
            return _Written(text, _Level.PRODUCT, "digit")
        return _Written(text, min(top.level, _Level.QUOTIENT), top.start)

    def _power(self, base: Term, exponent: Term) -> _Written:
        is_simple = not exponent.operands and self._written(exponent).level is _Level.ATOM
        raised = self.write(exponent) if self.stacks or is_simple else self.brackets(self.write(exponent))
        op = base.head
        if isinstance(op, Op) and op.name in _SQUARED_ON_THE_NAME and exponent.is_whole and exponent.at({}) > 1:
            name = self.power(self._name_of(op), raised)
            return _Written(self.row(name, self.brackets(self.write(base.operands[0]))), _Level.POWER)
        written = self._at_least(_Level.ATOM, base)
        if isinstance(op, Op) and not op.formula and not written.start:  # ln(x)² could be taken for ln(x²)
            is_bare = op is rules.LOG and isinstance(base.operands[0].head, str)
            inside = self.row(self._name_of(op), self.gap(), self.write(base.operands[0])) if is_bare else written.text
            written = _Written(self.brackets(inside), _Level.ATOM, "letter")
        return _Written(self.power(written.text, raised), _Level.POWER, written.start)

    def _call(self, op: Op, operands: Sequence[Term]) -> _Written:
        if op is rules.EXP and (self._spellings[op] == "e" or operands[0] == ONE):
            return self._written(Term("e")) if operands[0] == ONE else self._power(Term("e"), operands[0])
        if op in (exponentials.SQRT, ROOT):
            inside, index = self.write(operands[0]), self.write(operands[1]) if op is ROOT else ""
            is_bare = self.stacks or (not operands[0].operands and self._written(operands[0]).level is _Level.ATOM)
            return _Written(self.root(inside if is_bare else self.brackets(inside), index), _Level.POWER, "letter")
        if op is choices.ABS:
            return _Written(self.brackets(self.write(operands[0]), "||"), _Level.ATOM, "letter")
        name = self._name_of(op)
        if op is LOG_TO_A_BASE:
            name, operands = self.subscript(name, self._inline(_Level.ATOM, operands[1])), operands[:1]
        listed = [part for operand in operands for part in (self.words(", "), self.write(operand))][1:]
        return _Written(self.row(name, self.brackets(self.row(*listed))), _Level.ATOM)

    def _name_of(self, op: Op) -> str:
        name = self._spellings.get(op, op.name)
        if is_unknown(op):
            return self.row(self.name(name[0]), self.words(name[1:]))
        if name.endswith("⁻¹") and self.stacks:
            return self.power(self.function(name[:-2]), self.write(-ONE))
        return self.function(name)

    def _condition(self, kind: Primitive, a: Term, b: Term) -> _Written:
        if kind in _RELATIONS:
            sign = _RELATIONS[kind]
            if b.variables and (not a.variables or b.size < a.size):
                a, b, sign = b, a, _MIRRORED.get(sign, sign)
            between, level = self.sign(sign), _Level.SUM
        else:
            between, level = self.words(f" {kind} "), _Level.RELATION
        sides = self._at_least(level, a).text, self._at_least(level, b).text
        return _Written(self.row(sides[0], between, sides[1]), _Level(level - 1))

    def _cases(self, term: Term) -> _Written:
        branches = []
        while term.head is choices.WHERE:
            condition, value, term = term.operands
            branches.append((self.write(condition), self._at_least(_Level.SUM, value).text))
        return _Written(self.cases(branches, self._at_least(_Level.SUM, term).text), _Level.CHOICE)


def _has_a_slash(term: Term) -> bool:
    return term.head is rules.DIVIDE or (term.head is rules.NEGATE and term.operands[0].head is rules.DIVIDE)


def _stem_and_index(name: str) -> tuple[str, str]:
    found = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|(\d+))", name)
    return (found[1], found[2] or found[3]) if found else (name, "")


class LaTeX(Text):
    """For math mode, with amsmath."""

    stacks = True
    _SIGNS = {"−": "-", "·": r"\cdot", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "∂": r"\partial "}
    _GREEK = {letter: rf"\{name} " for name, letter in greek_unicode.items() if name.lower() in greek_letters_set}
    _GREEK |= {"λ": r"\lambda ", "φ": r"\varphi "}

    def words(self, text: str) -> str:
        # Renderers disagree on escapes within \text, so the special characters are set between the pieces.
        special = {"\\": r"\backslash ", "^": r"\hat{}", "~": r"\sim ", "′": "'", **{c: "\\" + c for c in "{}$&#%_"}}
        special |= {"<": "<", ">": ">", **self._SIGNS, **self._GREEK}
        pieces = re.split(f"([{re.escape(''.join(special))}])", " ".join(text.splitlines()))
        return "".join(special.get(piece) or rf"\text{{{piece}}}" for piece in pieces if piece)

    def name(self, text: str) -> str:
        stem, index = _stem_and_index(text)
        stem = greek_unicode.get(stem.replace("lambda", "lamda"), stem)
        letter = stem if stem.isascii() and stem.isalnum() and len(stem) == 1 else self.words(stem)
        return f"{letter}_{{{index if index.isdigit() else self.name(index)}}}" if index else letter

    def number(self, text: str) -> str:
        return text

    function = words

    def sign(self, sign: str, spaced: bool = True) -> str:
        return super().sign(self._SIGNS.get(sign, sign), spaced)

    def gap(self) -> str:
        return r"\,"

    def brackets(self, inside: str, pair: str = "()") -> str:
        return rf"{{\left{pair[0]}{inside}\right{pair[1]}}}"

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def prime(self, base: str) -> str:
        return base + "'"

    def subscript(self, base: str, index: str) -> str:
        return f"{base}_{{{index}}}"

    def root(self, inside: str, index: str) -> str:
        return rf"\sqrt[{index}]{{{inside}}}" if index else rf"\sqrt{{{inside}}}"

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        rows = "".join(rf"{value} & \text{{if }} {condition} \\ " for condition, value in branches)
        return rf"\begin{{cases}} {rows}{otherwise} & \text{{otherwise}} \end{{cases}}"


class MathML(Text):
    """For browsers, which draw it without loading anything."""

    stacks = True

    def row(self, *parts: str) -> str:
        return f"<mrow>{''.join(parts)}</mrow>"

    def words(self, text: str) -> str:
        return f"<mtext>{escape(text).replace(' ', '&#160;')}</mtext>"

    def name(self, text: str) -> str:
        stem, index = _stem_and_index(text)
        letter = f"<mi>{escape(greek_unicode.get(stem.replace('lambda', 'lamda'), stem))}</mi>"
        return f"<msub>{letter}{self.words(index)}</msub>" if index else letter

    def number(self, text: str) -> str:
        return f"<mn>{text}</mn>"

    function = words

    def sign(self, sign: str, spaced: bool = True) -> str:
        return f'<mo form="{"infix" if spaced else "prefix"}">{escape(sign)}</mo>'

    def gap(self) -> str:
        return '<mspace width="0.17em"></mspace>'

    def brackets(self, inside: str, pair: str = "()") -> str:
        is_tall = "<mfrac>" in inside or "<mtable" in inside
        left, right = (f'<mo lspace="0" rspace="0" stretchy="{str(is_tall).lower()}">{mark}</mo>' for mark in pair)
        return self.row(left, inside, right)

    def fraction(self, top: str, bottom: str) -> str:
        return f"<mfrac>{top}{bottom}</mfrac>"

    def power(self, base: str, exponent: str) -> str:
        return f"<msup>{base}{exponent}</msup>"

    def prime(self, base: str) -> str:
        return self.row(base, self.words("′"))

    def subscript(self, base: str, index: str) -> str:
        return f"<msub>{base}{index}</msub>"

    def root(self, inside: str, index: str) -> str:
        return f"<mroot>{inside}{index}</mroot>" if index else f"<msqrt>{inside}</msqrt>"

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        rows = [(value, self.row(self.words("if "), condition)) for condition, value in branches]
        cells = (f"<mtr><mtd>{a}</mtd><mtd>{b}</mtd></mtr>" for a, b in [*rows, (otherwise, self.words("otherwise"))])
        return self.row("<mo>{</mo>", f"<mtable>{''.join(cells)}</mtable>")
