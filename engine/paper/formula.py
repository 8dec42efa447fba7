"""Reads a formula as people type or paste it. What could mean two things is refused, and nothing is run as Python.

This module takes off what stands before the formula proper, such as `L =` or `d/dx`. The rest goes through
`normalising`, `tokenizer` and `parser`. For `f(t) = a t^2`, the Formula has the name f, the variables a and t, and the
wrt t.
"""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core.node import number_of
from ..core.op import Op
from .functions import FUNCTION_NAMED, INVERSE_OF, UNKNOWN_FUNCTIONS
from .normalising import normalised
from .parser import Parser
from .refusals import FormulaError, refuse_ambiguous
from .terms import E, Term, heads, subterms
from .tokenizer import NAME, tokenize

# After an `if` or a `where`, an equals sign is a comparison.
_LEFT_SIDE = re.compile(r"((?:(?!\bif\b|\bwhere\b).)*)(?<![<>=!])=(?!=)", re.DOTALL)
_NAME_AND_ARGUMENTS = re.compile(rf"\s*\\?({NAME})\s*(?:\(([\w\s,\\]+)\))?\s*")
_D_BY_DX = re.compile(
    rf"\s*(?:\(?[d∂]\s*/\s*[d∂]\s*\\?(\w|{NAME}(?=[\s(]))\)?"
    rf"|\\frac\s*\{{\s*[d∂]\s*}}\s*\{{\s*[d∂]\s*\\?({NAME})\s*}})"
)
_HIGHER_DERIVATIVE = re.compile(r"\s*(?:\\frac\s*\{\s*)?[d∂]\^.*(?:/|\{)\s*[d∂]")
_E_AND_A_SIGN = re.compile(r"(?<![\w.])((?:[2-9]|\d\d+)e)([-+])(\d)(?!\d)")  # 3e-2 is 0.03, or 3e − 2
_E_AND_A_PASTED_POWER = re.compile(r"(?<![\w.])([2-9])e(\d[a-z])")  # 3e2x is 300x, or 3e^(2x)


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
        """Its value for these numbers: a float, or a Value with its computation graph if they are Values."""
        for head in heads(self.term):
            if head in UNKNOWN_FUNCTIONS:
                raise FormulaError(f"unknown function '{head}': with numbers, write its formula out")
        for name in self.variables:
            if name not in values:
                raise FormulaError(f"the variable {name} is missing: give its value as {name}=NUMBER")
        return self.term.at(values)


def read_formula(formula: str, known: Collection[str] = ()) -> Formula:
    """The Formula that the text stands for. The `known` names are variables, whatever else they could be read as."""
    text, name, wrt, known = normalised(formula), "", None, list(known)
    if left_side := _LEFT_SIDE.match(text):
        heading = _NAME_AND_ARGUMENTS.fullmatch(left_side[1])
        if not heading:
            raise FormulaError("this is an equation; give one formula, or name it as in y = x^2")
        text, name, arguments = text[left_side.end() :], heading[1], re.findall(NAME, heading[2] or "")
        known += arguments
        wrt = arguments[0] if len(arguments) == 1 else None
    if _HIGHER_DERIVATIVE.match(text):
        raise FormulaError("for a second derivative, derive the first one's .result")
    if operator := _D_BY_DX.match(text):
        text, wrt = text[operator.end() :], operator[1] or operator[2]
        known.append(wrt)

    is_code = bool(re.search(r"(?<!\*)\*(?!\*)", formula))
    found = _E_AND_A_SIGN.search(text)
    if found and not is_code:
        refuse_ambiguous(found[0], " ".join(found.groups()), found[0].upper())
    if found := _E_AND_A_PASTED_POWER.search(text):
        refuse_ambiguous(found[0], f"{found[1]}e^({found[2]})", f"{found[1]}E{found[2]}")

    tokens = tokenize(text, known, FUNCTION_NAMED, is_code)
    parser = Parser(tokens, FUNCTION_NAMED, known)
    term = parser.parse()
    variables = list(dict.fromkeys(token.text for token in tokens if token.kind == "variable"))
    if name in variables:
        raise FormulaError(f"{name} names both the result and a variable; call the result something else")
    return Formula(term, variables, parser.spellings, name, wrt, bool(operator))


def read_answer(answer: str, variables: Collection[str], exercise: Collection[Term]) -> Term:
    """An answer in the given `variables`. The terms of the `exercise` settle what would otherwise be unclear."""
    text = normalised(answer)
    if left_side := _LEFT_SIDE.match(text):  # such as f′(x) = or dy/dx =
        text = text[left_side.end() :]
    if E in subterms(*exercise):
        text = _E_AND_A_SIGN.sub(r"\1 \2\3", text)

    # The answer may name any op of the exercise, such as one of the user's own.
    ops = {head for head in heads(*exercise) if isinstance(head, Op) and not head.formula}
    functions = {op.name: op for op in ops if op.name.isidentifier()} | FUNCTION_NAMED
    if "a" in variables:  # then acos x is a cos x, unless the exercise has an arccosine
        for name, inverse in INVERSE_OF.items():
            if inverse not in ops:
                functions.pop(f"a{name}", None)

    term = Parser(tokenize(text, variables, functions), functions, variables).parse()
    letters = {op.name[0] for op in ops & UNKNOWN_FUNCTIONS}
    for head in heads(term):
        if head in UNKNOWN_FUNCTIONS and str(head)[0] not in letters:
            raise FormulaError(f"{head} is not a function of this formula")
    return term


def read_number(name: str, text: str) -> float:
    """The value of the variable `name`, such as −1.5, 3e-4 or pi/2."""
    try:
        number = number_of(read_formula(_E_AND_A_SIGN.sub(lambda found: found[0].upper(), text)).at({}))
    except FormulaError:
        number = math.nan
    if math.isnan(number):
        raise FormulaError(f"the value of {name} must be a number such as -1.5 or pi/2, not {text!r}")
    return number
