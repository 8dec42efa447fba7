"""Picks the form of a derivative that a textbook would end on.

SymPy's `simplify` is slow, and its result is often hard to connect with the working. So a few of its rewrites are tried
in turn, and each is kept only if it makes the formula clearly shorter. `((x − 1) − (x + 1)) / (x − 1)²` becomes
`−2 / (x − 1)²`, but `2x sin(x) + x² cos(x)` stays, since taking out the x would gain little.

What is tried depends on the formula's size and never on the clock, so that the answer is the same on every machine.
"""

import math
from collections.abc import Callable
from contextlib import suppress

import sympy
from sympy import Expr
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ..rules import ADD, SIGMOID
from .algebra import from_sympy, sum_from_sympy, to_sympy
from .functions import UNKNOWN_FUNCTIONS
from .terms import Term, has_decimals, heads, signed_terms

_MAX_EXPANDED_TERMS = 60
_MAX_EXPANDED_POWER = 30
_MAX_DEGREE = 12  # for the slow rewrites


def _cases_outside(expression: Expr) -> Expr:
    return sympy.piecewise_fold(expression) if len(expression.atoms(sympy.Piecewise)) <= 2 else expression


def _without_signs(expression: Expr) -> Expr:
    return expression.replace(sympy.sign, lambda x: abs(x) / x)


def _expanded_under_roots(expression: Expr) -> Expr:
    return expression.replace(
        lambda part: part.is_Pow and part.base.is_Mul, lambda part: part.base.expand() ** part.exp
    )


def _expanded(expression: Expr) -> Expr:
    return sympy.expand(expression, log=False, power_exp=False)


def _as_one_fraction(expression: Expr) -> Expr:
    top, bottom = sympy.fraction(sympy.together(expression))
    return sympy.factor_terms(sympy.expand(top, log=False)) / bottom


def _by_trigonometry(expression: Expr) -> Expr:
    """Each angle is hidden behind a letter, or SymPy would spend minutes on halving that of cos 64x."""
    calls = expression.atoms(TrigonometricFunction, HyperbolicFunction)
    letters = {angle: sympy.Dummy(real=True) for angle in sympy.ordered({call.args[0] for call in calls})}
    if not 0 < len(letters) <= 2:
        return expression
    hidden = expression.xreplace({call: call.func(letters[call.args[0]]) for call in calls})
    return sympy.trigsimp(hidden).xreplace({letter: angle for angle, letter in letters.items()})


_SLOW_REWRITES = {sympy.factor: 60, _by_trigonometry: 30}  # each with the largest Term that it is tried on


def simplified(term: Term) -> Term:
    """The neatest form of `term` that can be found in a moment."""
    expression, in_decimals = to_sympy(term), has_decimals(term)
    best = _in_the_order_of(term, expression, in_decimals)
    if best.size >= term.size and UNKNOWN_FUNCTIONS.intersection(heads(term)):
        return term  # it is a rule as a textbook states it
    has_a_sigmoid = SIGMOID in heads(best)

    rewrites: list[Callable[[Expr], Expr]] = [_cases_outside, _without_signs, sympy.powsimp, sympy.factor_terms]
    if _count_expanded_terms(expression) <= _MAX_EXPANDED_TERMS:
        rewrites += [_expanded_under_roots, _expanded, _as_one_fraction, *_SLOW_REWRITES]
    for rewrite in rewrites:
        if best.size <= 3:
            break
        if rewrite in _SLOW_REWRITES and (best.size > _SLOW_REWRITES[rewrite] or _degree(expression) > _MAX_DEGREE):
            continue
        takes_out_factors = rewrite is sympy.factor_terms and not expression.is_Add and not in_decimals
        if takes_out_factors or rewrite in (_cases_outside, _expanded_under_roots):
            size_ratio = 1.1  # a textbook does these even if they save nothing
        elif has_a_sigmoid or rewrite is _by_trigonometry:
            size_ratio = 0.5  # a familiar form such as σ (1 − σ) is given up only for a much shorter one
        else:
            size_ratio = 0.8
        with suppress(ValueError, TypeError, NotImplementedError, sympy.BasePolynomialError):
            rewritten = rewrite(expression)
            if rewritten == expression:
                continue
            candidate = from_sympy(rewritten, in_decimals)
            if candidate.size < size_ratio * best.size:
                best, expression = candidate, rewritten
    return best


def _degree(expression: Expr) -> int:
    """Its degree, roughly as SymPy sees it: e^(100x) is a polynomial in e^x, and x^0.77 is one in x^0.01."""
    exponents = [part.as_base_exp()[1] for part in expression.atoms(sympy.Pow, sympy.exp)]
    return max((max(abs(n.p), n.q) for exponent in exponents for n in exponent.atoms(sympy.Rational)), default=1)


def _count_expanded_terms(expression: Expr) -> float:
    """How many terms expanding it would give. The count is exact only up to the limit."""
    counts = list(map(_count_expanded_terms, expression.args))
    if expression.is_Pow and expression.exp.is_Number and counts[0] <= _MAX_EXPANDED_TERMS:
        if abs(expression.exp) > _MAX_EXPANDED_POWER:
            return math.inf
        power = math.ceil(abs(expression.exp))
        return math.comb(int(counts[0]) + power - 1, power)
    return sum(counts) if expression.is_Add else min(math.prod(counts), _MAX_EXPANDED_TERMS + 1)


def _in_the_order_of(term: Term, expression: Expr, in_decimals: bool) -> Term:
    """`expression` as a Term. If no terms of a sum have merged, they keep the order that they have in `term`."""
    parts = [to_sympy(part if sign is ADD else -part) for sign, part in signed_terms(term)]
    summands = [summand for part in parts if part != 0 for summand in part.as_ordered_terms()]
    if expression.is_Add and len(summands) == len(expression.args):
        return sum_from_sympy(summands, in_decimals)
    return from_sympy(expression, in_decimals)
