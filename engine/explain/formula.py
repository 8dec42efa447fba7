"""Reads a formula as people type or paste it. Nothing in it is ever evaluated as Python."""

import inspect
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from .. import rules
from ..ops import choices
from ..ops.exponentials import exp, sqrt
from ..ops.rounding import round_to
from ..ops.spreading import evaluate, number_of
from ..ops.table import SPELLINGS
from ..value import Value

LONGEST, DEEPEST = 2000, 50

Term = Value | float


def _round(x: Term, digits: Term = 0) -> object:
    return round_to(x, int(number_of(digits)))


_FUNCTIONS = SPELLINGS | {"ln": SPELLINGS["log"], "σ": SPELLINGS["sigmoid"], "max": choices.max, "min": choices.min}
_FUNCTIONS |= {"abs": abs, "round": _round}
_CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e}
_OPERATORS = {"+": rules.ADD, "-": rules.SUBTRACT, "*": rules.MULTIPLY, "/": rules.DIVIDE}
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}

_PLAIN = str.maketrans("−–—×·⋅∙∗÷⁄", "---*****//")
_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻"
_LOWERED = str.maketrans(_RAISED, "0123456789-")
NAME = rf"(?:π|[^\W\d{_RAISED}π][^\W{_RAISED}π]*)"
_TOKEN = re.compile(rf"\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<name>{NAME})|(?P<symbol>\*\*|\S))")


class FormulaError(ValueError):
    """What is wrong with a formula, in one line."""


class _Token(NamedTuple):
    kind: str
    text: str
    follows_a_space: bool = False


def read(formula: str, variables: Mapping[str, Term]) -> tuple[str, Term, set[str]]:
    """The name that the formula gives its result, if any; that result; and the variables that it used."""
    if len(formula) > LONGEST:
        raise FormulaError(f"the formula is too long: {len(formula):,} characters, and the limit is {LONGEST:,}")
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"^({raised[0].translate(_LOWERED)})", formula.translate(_PLAIN))
    text = re.sub(r"\b(?:np|numpy|math|torch|cg)\.(?=[a-z])", "", plain_letters(text))
    named = re.match(rf"\s*({NAME})\s*(?:\([\w\s,]*\))?\s*=", text)
    parser = _Parser(text[named.end() :] if named else text, variables)
    result = parser.sum()
    if parser.next.kind != "end":
        raise FormulaError(f"unexpected {parser.next.text!r} in the formula")
    if named and named[1] in parser.used:
        raise FormulaError(f"{named[1]} names both the result and a variable; call the result something else")
    return named[1] if named else "", result, parser.used


def plain_letters(text: str) -> str:
    """Mathematical italics and subscripts as ordinary letters and digits: 𝑤₁ becomes w1."""
    return "".join(
        character if character in _RAISED else unicodedata.normalize("NFKC", character) for character in text
    )


class _Parser:
    """One method for each level of precedence, loosest first. Each computes its value as it reads."""

    def __init__(self, text: str, variables: Mapping[str, Term]) -> None:
        self._tokens = (
            _Token(str(found.lastgroup), found[0].strip().replace("**", "^"), found[0][0].isspace())
            for found in _TOKEN.finditer(text)
        )
        self.variables, self.used = variables, set[str]()
        self.next = self.last = _Token("end", "")
        self._open: list[str] = []
        self._depth = 0
        self._take()

    def _take(self) -> _Token:
        self.last, self.next = self.next, next(self._tokens, _Token("end", ""))
        return self.last

    def sum(self) -> Term:
        total = self._product()
        while self.next.text in ("+", "-"):
            total = evaluate(_OPERATORS[self._take().text], total, self._product())
        return total

    def _product(self) -> Term:
        product, operator = self._signed(), "*"
        while self.next.text in ("*", "/") or self._is_implied_product():
            if self.next.text in ("*", "/"):
                operator = self._take().text
            elif operator == "/":
                raise FormulaError("a/bc is ambiguous: write a/(b*c) or (a/b)*c")
            elif self.next.kind == "number":
                raise FormulaError(f"an operator is missing between {self.last.text!r} and {self.next.text!r}")
            product = evaluate(_OPERATORS[operator], product, self._signed())
        return product

    def _is_implied_product(self) -> bool:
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
        base = self._atom()
        if self.next.text != "^":
            return base
        self._take()
        exponent = self._signed()  # so that a^b^c is a^(b^c), and a^-1 needs no brackets
        if self.last.kind == "number" and self.next.kind == "name" and not self.next.follows_a_space:
            raise FormulaError(
                f"^{self.last.text}{self.next.text} is ambiguous: put the exponent in brackets, or a * after it"
            )
        if is_e:
            return exp(exponent)
        return evaluate(rules.GENERAL_POWER if isinstance(exponent, Value) else rules.POWER, base, exponent)

    def _atom(self) -> Term:
        kind, text, _ = self._take()
        if kind == "number":
            return float(text)
        if kind == "name":
            return self._named(text)
        if text == "√":
            if self.next.text == "√":
                raise FormulaError("write a root of a root with brackets: √(√x)")
            value = sqrt(self._atom())
            if self.next.text == "^" or (self.last.kind == "number" and self.next.kind == "name"):
                raise FormulaError("it is ambiguous how far the √ reaches: write sqrt(...)")
            return value
        if text in _CLOSERS:
            (value,) = self._bracketed(text, most=1)
            return evaluate(choices.ABS, value) if text == "|" else value
        raise FormulaError(f"unexpected {text!r} in the formula" if text else "the formula ends too soon")

    def _bracketed(self, opener: str, most: float) -> list[Term]:
        self._open.append(opener)
        values = [self.sum()]
        while self.next.text == "," and len(values) < most:
            self._take()
            values.append(self.sum())
        if self._take().text != _CLOSERS[self._open.pop()]:
            raise FormulaError(
                f"unexpected {self.last.text!r} in the formula" if self.last.text else f"a {opener!r} is never closed"
            )
        return values

    def _named(self, name: str) -> Term:
        if name in self.variables:
            self.used.add(name)
            return self.variables[name]
        if name in _CONSTANTS:
            return _CONSTANTS[name]
        if function := _FUNCTIONS.get(name.lower()):
            if self.next.text == "^":
                raise FormulaError(
                    f"a power of {name} is ambiguous: write {name}(x)^2, or asin and its like for an inverse"
                )
            if self.next.text not in ("(", "["):
                raise FormulaError(f"{name} needs brackets straight after it, as in {name}(x)")
            arguments = self._bracketed(self._take().text, most=math.inf)
            try:
                inspect.signature(function).bind(*arguments)
            except TypeError:
                wanted = "one argument" if len(inspect.signature(function).parameters) == 1 else "two arguments"
                raise FormulaError(f"{name} takes {wanted}, not {len(arguments)}") from None
            return function(*arguments)
        pieces = re.findall("|".join(map(re.escape, sorted(self.variables, key=len, reverse=True))), name)
        if "".join(pieces) == name:
            raise FormulaError(f"{name} is ambiguous: write {'*'.join(pieces)} for a product, or give {name}=NUMBER")
        if self.next.text == "(" and len(name) > 1:
            raise FormulaError(
                f"unknown function {name!r}; the functions are {', '.join(sorted(filter(str.isascii, _FUNCTIONS)))}"
            )
        raise FormulaError(f"the variable {name} is missing: give its value as {name}=NUMBER")
