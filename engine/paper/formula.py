"""Reads a formula as people type or paste it. What could mean two things is refused, and nothing is run as Python."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.node import number_of
from ..core.op import Op
from .functions import INVERSE_OF, OP_NAMED, is_unknown
from .parser import Parser
from .terms import E, Term
from .words import NAME, FormulaError, Token, Vocabulary, ambiguous, normalised

_BEFORE_AN_EQUALS_SIGN = re.compile(r"((?:(?!\bif\b|\bwhere\b).)*)(?<![<>=!])=(?!=)", re.DOTALL)
_HEADING = re.compile(rf"\s*\\?({NAME})\s*(?:\(([\w\s,\\]+)\))?\s*")
_OPERATOR = re.compile(
    rf"\s*(?:\(?[d∂]\s*/\s*[d∂]\s*\\?(\w|{NAME}(?=[\s(]))\)?|\\frac\s*\{{\s*[d∂]\s*}}\s*\{{\s*[d∂]\s*\\?({NAME})\s*}})"
)
_DIFFERENTIAL = re.compile(r"(?:/|}\s*\{)\s*([d∂][^\W\d])\b")
_CALL_OF_A_LETTER = re.compile(r"\((?:[^\W\d]|[fghuv]\([^\W\d]\))\)")
_A_TIMES = {f"a{name}" for name in INVERSE_OF}
_MAY_BE_EULERS = re.compile(r"(?<![\w.])((?:[2-9]|\d\d+)e)([-+]\d)(?!\d)")


@dataclass(frozen=True)
class Formula:
    """A formula that has been read."""

    term: Term
    variables: list[str]  # in the order of their first use
    spellings: Mapping[Op, str] = field(default_factory=dict)  # the names that its functions were typed with
    name: str = ""  # the L of L = ...
    wrt: str | None = None  # the x of f(x) = ..., or of d/dx
    is_a_derivative: bool = False  # whether it starts with d/dx

    def at(self, values: Mapping[str, Any]) -> Any:
        """Its result for these numbers. Given Values, it builds their graph."""
        for part in self.term.walk():
            if is_unknown(part.head):
                raise FormulaError(f"unknown function {str(part.head)!r}: with numbers, write its formula out")
        for name in self.variables:
            if name not in values:
                raise FormulaError(f"the variable {name} is missing: give its value as {name}=NUMBER")
        return self.term.at(values)


def read_formula(formula: str, known: Collection[str] = ()) -> Formula:
    """The `known` names are variables, whatever else they could be read as."""
    text, name, wrt, known = normalised(formula), "", None, list(known)
    if before := _BEFORE_AN_EQUALS_SIGN.match(text):
        if not (heading := _HEADING.fullmatch(before[1])):
            raise FormulaError("this is an equation; give one formula, or name it as in y = x^2")
        text, name, arguments = text[before.end() :], heading[1], re.findall(NAME, heading[2] or "")
        known, wrt = known + arguments, arguments[0] if len(arguments) == 1 else None
    if re.match(r"\s*(?:\\frac\s*\{\s*)?[d∂]\^.*(?:/|\{)\s*[d∂]", text):
        raise FormulaError("for a second derivative, derive the first one's .result")
    if operator := _OPERATOR.match(text):
        text, wrt = text[operator.end() :], operator[1] or operator[2]
        known.append(wrt)
    if (found := _MAY_BE_EULERS.search(text)) and not _is_code(formula):
        ambiguous(found[0], f"{found[1]} {found[2][0]} {found[2][1]}", found[0].upper())

    if found := re.search(r"(?<![\w.])([2-9]e)(\d[a-z])", text):  # a power loses its place when it is pasted
        ambiguous(found[0], f"{found[1]}^({found[2]})", f"{found[0][:-1].upper()}{found[0][-1]}")

    tokens = _tokens(text, known, OP_NAMED, _is_code(formula))
    parser = Parser(tokens, OP_NAMED, known)
    term = parser.whole()
    variables = list(dict.fromkeys(token.text for token in tokens if token.kind == "variable"))
    if name in variables:
        raise FormulaError(f"{name} names both the result and a variable; call the result something else")
    return Formula(term, variables, parser.spellings, name, wrt, bool(operator))


def read_answer(answer: str, variables: Collection[str], terms: Collection[Term]) -> Term:
    """An answer to an exercise, in its `variables`. It may name any op in the exercise's `terms`."""
    text = normalised(answer)
    if before := _BEFORE_AN_EQUALS_SIGN.match(text):  # f′(x) =, or dy/dx =
        text = text[before.end() :]
    parts = [part for term in terms for part in term.walk()]
    if E in parts:
        text = _MAY_BE_EULERS.sub(r"\1 \2", text)
    ops = {part.head for part in parts if isinstance(part.head, Op) and not part.head.formula}
    functions = OP_NAMED | {op.name: op for op in ops if op.name.isidentifier() and op.name not in OP_NAMED}
    if "a" in variables:  # acos x is a cos x, unless the exercise has an arccosine
        functions = {name: op for name, op in functions.items() if op in ops or name not in _A_TIMES}
    term = Parser(_tokens(text, variables, functions, is_code=False), functions, variables).whole()
    letters = {op.name[0] for op in ops if is_unknown(op)}
    for part in term.walk():
        if is_unknown(part.head) and str(part.head)[0] not in letters:
            raise FormulaError(f"{part.head} is not a function of this formula")
    return term


def read_number(name: str, text: str) -> float:
    """The value of the variable `name`, such as −1.5, 3e-4 or pi/2."""
    try:
        number = number_of(read_formula(_MAY_BE_EULERS.sub(lambda found: found[0].upper(), text)).at({}))
    except FormulaError:
        number = math.nan
    if math.isnan(number):
        raise FormulaError(f"the value of {name} must be a number such as -1.5 or pi/2, not {text!r}")
    return number


def _is_code(formula: str) -> bool:
    return bool(re.search(r"(?<!\*)\*(?!\*)", formula))


def _tokens(text: str, known: Collection[str], functions: Collection[str], is_code: bool) -> list[Token]:
    if (found := _DIFFERENTIAL.search(text)) and found[1] not in known:
        raise FormulaError(f"{found[1]} belongs to a derivative, and d/{found[1]} can only start the formula")
    return _with_unknown_functions(Vocabulary(text, known, functions, is_code).tokens(), known)


def _with_unknown_functions(tokens: list[Token], known: Collection[str]) -> list[Token]:
    """The letters of f(2x) and u(x) are functions, unless they are also used as variables."""
    letters = {token.text for token in tokens if token.kind == "variable" and len(token.text) == 1} - {*known}
    calls = {}
    for index, token in enumerate(tokens):
        if token.text in letters:
            call = "".join(" " * each.follows_a_space + each.text for each in tokens[index + 1 : index + 7])
            calls[token.text] = found = _CALL_OF_A_LETTER.match(call)
            if not (found or call.startswith("'") or (call.startswith("(") and token.text in "fghFGH")):
                letters.remove(token.text)
    for letter in sorted(letters - {*"fghuvFGH"}):
        if found := calls[letter]:
            ambiguous(letter + found[0], f"{letter}*{found[0]}", "f, g, h, u or v for a function")
    return [token._replace(kind="function") if token.text in letters else token for token in tokens]
