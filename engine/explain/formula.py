"""Reads a formula as people type or paste it. Nothing in it is ever evaluated as Python."""

import inspect
import math
import operator
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .. import rules
from ..numbers.arithmetic import both, either
from ..ops import choices
from ..ops.exponentials import exp, sqrt
from ..ops.rounding import round_to
from ..ops.spreading import evaluate, number_of
from ..ops.table import SPELLINGS
from ..value import Value
from .textbook import TEXTBOOK

LONGEST, DEEPEST = 2000, 50

Term = Value | float


def _round(x: Term, digits: Term = 0) -> object:
    return round_to(x, int(number_of(digits)))


FUNCTIONS = (
    SPELLINGS | TEXTBOOK | {"ln": SPELLINGS["log"], "σ": SPELLINGS["sigmoid"], "max": choices.max, "min": choices.min}
)
FUNCTIONS |= {"abs": abs, "round": _round, "where": choices.where, "sgn": SPELLINGS["sign"]}
FUNCTIONS |= {name: lambda x: choices.where(x > 0, 1.0, 0.0) for name in ("step", "heaviside")}
KEYWORDS = "if", "else", "and", "or"
CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_OPERATORS = {"+": rules.ADD, "-": rules.SUBTRACT, "*": rules.MULTIPLY, "/": rules.DIVIDE}
_RELATIONS = {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge, "!=": operator.ne}
_RELATIONS |= {"==": operator.eq, "=": operator.eq}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}

_PLAIN = str.maketrans("−–—×·⋅∙∗÷⁄", "---*****//") | str.maketrans({"≤": "<=", "≥": ">=", "≠": "!="})
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᶿ"
NAME = rf"(?:π|[^\W\d{_RAISED}π][^\W{_RAISED}π]*)"
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>{NAME})|(?P<symbol>\*\*|[<>=!]=|\S))"
)


class FormulaError(ValueError):
    """What is wrong with a formula, in one line."""


class Token(NamedTuple):
    """A number, a name or a symbol."""

    kind: str
    text: str
    follows_a_space: bool = False


def read(formula: str, variables: Mapping[str, Term]) -> tuple[str, Term, set[str]]:
    """The name that the formula gives its result, if any; that result; and the variables that it used."""
    text = normalised(formula)
    named = re.match(rf"\s*({NAME})\s*(?:\([\w\s,]*\))?\s*=(?!=)", text)
    parser = Parser(tokens_of(text[named.end() :] if named else text), variables)
    result = parser.whole()
    if named and named[1] in parser.used:
        raise FormulaError(f"{named[1]} names both the result and a variable; call the result something else")
    return named[1] if named else "", result, parser.used


def normalised(formula: str) -> str:
    """With one spelling for each operator and letter."""
    if len(formula) > LONGEST:
        raise FormulaError(f"the formula is too long: {len(formula):,} characters, and the limit is {LONGEST:,}")
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"^({unicodedata.normalize('NFKC', raised[0])})", formula)
    text = plain_letters(re.sub("[¼-¾⅐-⅞]", r"(\g<0>)", text)).translate(_PLAIN)
    return re.sub(r"\b(?:np|numpy|math|torch|cg|sympy)\.(?=[a-z])", "", text)


def tokens_of(text: str) -> Iterator[Token]:
    """The words of a formula that is normalised."""
    for found in _TOKEN.finditer(text):
        yield Token(str(found.lastgroup), found[0].strip().replace("**", "^"), found[0][0].isspace())


def plain_letters(text: str) -> str:
    """Mathematical italics and subscripts as ordinary letters and digits: 𝑤₁ becomes w1."""
    return "".join(
        character if character in _RAISED else unicodedata.normalize("NFKC", character) for character in text
    )


class Parser:
    """One method for each level of precedence, loosest first. Each computes its value as it reads."""

    functions: Mapping[str, Callable[..., Any]] = FUNCTIONS

    def __init__(
        self, tokens: Iterable[Token], variables: Mapping[str, Term], number: Callable[[float], Term] = float
    ) -> None:
        self._tokens, self._number = iter(tokens), number
        self.variables, self.used = variables, set[str]()
        self.next = self.last = Token("end", "")
        self.taken: list[Token] = []
        self._open: list[str] = []
        self._depth = 0
        self._take()

    def whole(self) -> Term:
        """The value of all the tokens."""
        result = self._choice()
        if self.next.kind != "end":
            raise FormulaError(f"unexpected {self.next.text!r} in the formula")
        return result

    def _take(self) -> Token:
        self.last, self.next = self.next, next(self._tokens, Token("end", ""))
        self.taken.append(self.last)
        return self.last

    def _choice(self) -> Term:
        """`a if condition else b`. A comparison on its own is 1 or 0."""
        branches, value = [], self._comparison(is_a_condition=False)
        while self.next.text == "if":
            self._take()
            branches.append((self._condition(), value))
            if self.next.text == ",":
                self._take()
            if self._take().text != "else":
                raise FormulaError("an `if` needs its `else`, as in: x if x > 0 else 0")
            value = self._sum()
        for condition, earlier in reversed(branches):
            value = choices.where(condition, earlier, value)
        return value

    def _condition(self) -> Term:
        condition = self._comparison()
        while self.next.text in ("and", "or"):
            join = both if self._take().text == "and" else either
            condition = join(number_of(condition), number_of(self._comparison()))
        return condition

    def _comparison(self, is_a_condition: bool = True) -> Term:
        left, holds = self._sum(), None
        while self.next.text in _RELATIONS and (is_a_condition or self.next.text != "="):
            relation, right = _RELATIONS[self._take().text], self._sum()
            holds, left = both(True if holds is None else holds, relation(left, right)), right
        return left if holds is None else float(holds) if type(holds) is bool else holds

    def _sum(self) -> Term:
        total = self._product()
        while self.next.text in ("+", "-"):
            total = evaluate(_OPERATORS[self._take().text], total, self._product())
        return total

    def _product(self) -> Term:
        product, sign = self._signed(), "*"
        while self.next.text in ("*", "/") or self._is_implied_product():
            if self.next.text in ("*", "/"):
                sign = self._take().text
            elif sign == "/" and self._follows_a_fraction():
                sign = "*"
            elif sign == "/":
                below, beside = self.last.text, self.next.text
                raise FormulaError(
                    f"it is ambiguous whether {beside!r}, after {below!r}, is divided by: write a/(b*c) or (a/b)*c"
                )
            elif self.next.kind == "number" and not self._may_multiply_by_a_number():
                raise FormulaError(f"an operator is missing between {self.last.text!r} and {self.next.text!r}")
            product = evaluate(_OPERATORS[sign], product, self._signed())
        return product

    def _may_multiply_by_a_number(self) -> bool:
        return False

    def _follows_a_fraction(self) -> bool:
        return False

    def _may_belong_to_the_exponent(self, base: Token) -> bool:
        return True

    def _is_implied_product(self) -> bool:
        if self.next.text in KEYWORDS:
            return False
        if self.next.text == "|":
            return self._open[-1:] != ["|"]
        return self.next.kind in ("name", "number") or self.next.text in ("(", "[", "{", "√")

    def _signed(self) -> Term:
        """Every kind of nesting passes through here, so this is where its depth is limited."""
        self._depth += 1
        if self._depth > DEEPEST:
            raise FormulaError(f"the formula is nested too deeply: the limit is {DEEPEST} levels")
        if self.next.text in ("+", "-"):
            value = -self._signed() if self._take().text == "-" else self._signed()
        else:
            value = self._power()
        self._depth -= 1
        return value

    def _power(self) -> Term:
        is_e = self.next.text == "e" and "e" not in self.variables
        base, base_token = self._atom(), self.last
        if self.next.text != "^":
            return base
        self._take()
        exponent = self._signed()  # so that a^b^c is a^(b^c), and a^-1 needs no brackets
        if self._runs_on() and self._may_belong_to_the_exponent(base_token):
            raise FormulaError(
                f"^{self.last.text}{self.next.text} is ambiguous: put the exponent in brackets, or a * after it"
            )
        if is_e:
            return exp(exponent)
        return evaluate(rules.GENERAL_POWER if isinstance(exponent, Value) else rules.POWER, base, exponent)

    def _runs_on(self) -> bool:
        return self.last.kind == "number" and self.next.kind == "name" and not self.next.follows_a_space

    def _atom(self) -> Term:
        kind, text, _ = self._take()
        if kind == "number":
            return self._number(float(text))
        if kind == "name":
            return self._named(text)
        if text == "√":
            if self.next.text == "√":
                raise FormulaError("write a root of a root with brackets: √(√x)")
            value = sqrt(self._atom())
            if self.next.text == "^" or self._runs_on():
                raise FormulaError("it is ambiguous how far the √ reaches: write sqrt(...)")
            return value
        if text in _CLOSERS:
            (value,) = self._bracketed(text, most=1)
            return evaluate(choices.ABS, value) if text == "|" else value
        raise FormulaError(f"unexpected {text!r} in the formula" if text else "the formula ends too soon")

    def _bracketed(self, opener: str, most: float) -> list[Term]:
        self._open.append(opener)
        values = [self._choice()]
        while self.next.text == "," and len(values) < most:
            self._take()
            values.append(self._choice())
        if self._take().text != _CLOSERS[self._open.pop()]:
            raise FormulaError(
                f"unexpected {self.last.text!r} in the formula" if self.last.text else f"a {opener!r} is never closed"
            )
        return values

    def _named(self, name: str) -> Term:
        if name in self.variables:
            self.used.add(name)
            return self.variables[name]
        if name in CONSTANTS:
            return self._number(CONSTANTS[name])
        if name.lower() in FUNCTIONS:
            if self.next.text == "^":
                raise FormulaError(
                    f"a power of {name} is ambiguous: write {name}(x)^2, or asin and its like for an inverse"
                )
            if self.next.text not in ("(", "["):
                raise FormulaError(f"{name} needs brackets straight after it, as in {name}(x)")
            return self._call(name)
        pieces = re.findall("|".join(map(re.escape, sorted(self.variables, key=len, reverse=True))), name)
        if "".join(pieces) == name:
            raise FormulaError(f"{name} is ambiguous: write {'*'.join(pieces)} for a product, or give {name}=NUMBER")
        if self.next.text == "(" and len(name) > 1:
            raise FormulaError(
                f"unknown function {name!r}; the functions are {', '.join(sorted(filter(str.isascii, FUNCTIONS)))}"
            )
        raise FormulaError(f"the variable {name} is missing: give its value as {name}=NUMBER")

    def _call(self, name: str) -> Term:
        return self._apply(name, self._bracketed(self._take().text, most=math.inf))

    def _apply(self, name: str, arguments: list[Term]) -> Term:
        signature = inspect.signature(function := self.functions.get(name) or self.functions[name.lower()])
        try:
            signature.bind(*arguments)
        except TypeError:
            wanted = ["one argument", "two arguments", "three arguments"][len(signature.parameters) - 1]
            raise FormulaError(f"{name} takes {wanted}, not {len(arguments)}") from None
        return function(*arguments)
