"""SymPy can write a formula in many ways. This picks the one that a textbook would end on."""

import math
from collections.abc import Callable
from contextlib import suppress

import sympy
from sympy import Expr
from sympy.functions.elementary.hyperbolic import HyperbolicFunction
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from .. import rules
from .algebra import added_up, from_sympy, has_decimals, to_sympy
from .functions import is_unknown
from .terms import Term, signed_terms

_WORTH_A_CHANGE = 0.8  # a form that is only a little shorter is not worth losing sight of the working for
# What is tried depends on the formula's size and never on the clock, so that the answer is the same on every machine.
_MOST_TERMS, _HIGHEST_POWER = 60, 30  # to expand
_HIGHEST_DEGREE = 12  # to factor


def _cases_outside(expression: Expr) -> Expr:
    return sympy.piecewise_fold(expression) if len(expression.atoms(sympy.Piecewise)) <= 2 else expression


def _as_one_fraction(expression: Expr) -> Expr:
    top, bottom = sympy.fraction(sympy.together(expression))
    return sympy.factor_terms(sympy.expand(top, log=False)) / bottom


def _without_signs(expression: Expr) -> Expr:
    return expression.replace(sympy.sign, lambda x: abs(x) / x)


def _expanded_under_roots(expression: Expr) -> Expr:
    return expression.replace(
        lambda part: part.is_Pow and part.base.is_Mul, lambda part: part.base.expand() ** part.exp
    )


def _by_trigonometry(expression: Expr) -> Expr:
    """Each angle is hidden behind a letter, or SymPy would spend minutes on halving that of cos 64x."""
    calls = expression.atoms(TrigonometricFunction, HyperbolicFunction)
    letters = {angle: sympy.Dummy(real=True) for angle in sympy.ordered({call.args[0] for call in calls})}
    if not 0 < len(letters) <= 2:
        return expression
    hidden = expression.xreplace({call: call.func(letters[call.args[0]]) for call in calls})
    return sympy.trigsimp(hidden).xreplace({letter: angle for angle, letter in letters.items()})


def _degree(expression: Expr) -> int:
    """Roughly as SymPy sees it, to which e^(100x) is a polynomial in e^x, and x^0.77 one in x^0.01."""
    exponents = [part.as_base_exp()[1] for part in expression.atoms(sympy.Pow, sympy.exp)]
    return max((max(abs(n.p), n.q) for exponent in exponents for n in exponent.atoms(sympy.Rational)), default=1)


_LARGEST = {sympy.factor: 60, _by_trigonometry: 30}  # the slowest rewrites, and the size that each is tried on
_HABITS = _cases_outside, _expanded_under_roots  # these need not make it shorter
_REWRITES: list[Callable[[Expr], Expr]] = [
    _cases_outside,
    _without_signs,
    sympy.powsimp,
    sympy.factor_terms,
]
_EXPANDING_REWRITES: list[Callable[[Expr], Expr]] = [
    _expanded_under_roots,
    lambda expression: sympy.expand(expression, log=False, power_exp=False),
    _as_one_fraction,
    sympy.factor,
    _by_trigonometry,
]


def simplified(term: Term) -> Term:
    """The neatest form that can be found in a moment."""
    expression, in_decimals = to_sympy(term), has_decimals(term)
    best = _in_the_order_of(term, expression, in_decimals)
    if best.size >= term.size and any(is_unknown(part.head) for part in term.walk()):
        return term  # it is a rule as a textbook states it
    is_familiar = any(part.head is rules.SIGMOID for part in best.walk())  # as σ(1 − σ)
    may_expand = _terms_if_expanded(expression) <= _MOST_TERMS
    for rewrite in _REWRITES + _EXPANDING_REWRITES * may_expand:
        is_slow = rewrite in _LARGEST and (best.size > _LARGEST[rewrite] or _degree(expression) > _HIGHEST_DEGREE)
        if best.size <= 3 or is_slow:
            continue
        with suppress(ValueError, TypeError, NotImplementedError, sympy.polys.polyerrors.BasePolynomialError):
            rewritten = rewrite(expression)
            takes_out_factors = rewrite is sympy.factor_terms and not expression.is_Add and not in_decimals
            is_a_habit = rewrite in _HABITS or takes_out_factors
            share = 1.1 if is_a_habit else 0.5 if is_familiar or rewrite is _by_trigonometry else _WORTH_A_CHANGE
            if rewritten != expression and (candidate := from_sympy(rewritten, in_decimals)).size < share * best.size:
                best, expression = candidate, rewritten
    return best


def _terms_if_expanded(expression: Expr) -> float:
    counts = list(map(_terms_if_expanded, expression.args))
    if expression.is_Pow and expression.exp.is_Number and counts[0] <= _MOST_TERMS:
        power = math.ceil(min(abs(expression.exp), _HIGHEST_POWER + 1))
        return math.comb(int(counts[0]) + power - 1, power) if power <= _HIGHEST_POWER else math.inf
    return sum(counts) if expression.is_Add else min(math.prod(counts), _MOST_TERMS + 1)


def _in_the_order_of(term: Term, expression: Expr, in_decimals: bool) -> Term:
    """If no terms have merged, they stay in their places."""
    parts = [to_sympy(part if sign is rules.ADD else -part) for sign, part in signed_terms(term)]
    terms = [piece for part in parts if part != 0 for piece in part.as_ordered_terms()]
    if expression.is_Add and len(terms) == len(expression.args):
        return added_up(terms, in_decimals)
    return from_sympy(expression, in_decimals)
