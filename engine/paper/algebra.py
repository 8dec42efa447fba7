"""Converts Terms to SymPy and back. SymPy is only ever given trees, and never a user's text.

An op that SymPy lacks, such as sigmoid, becomes an `OpCall`, which SymPy carries along without looking inside. So an
answer can end as σ(x) (1 − σ(x)). Where the meaning is needed, `spelled_out` puts in the definition, 1 / (1 + e^−x).
"""

import itertools
import math
import operator
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache, partial
from inspect import CO_GENERATOR
from types import FrameType

import sympy
from sympy import Expr, exp, log, sqrt

from .. import rules
from ..core.op import Op
from ..core.primitives import LOGICAL, Primitive
from ..ops import activations, choices, exponentials, logits, normal_distribution, rounding, special, sums, trigonometry
from ..ops.registry import OPS
from .functions import LOG_TO_A_BASE, ROOT, TEXTBOOK_OPS, UNKNOWN_FUNCTIONS
from .letters import terms_from
from .terms import ONE, PI, ZERO, E, Head, Mark, Term, added, applied, cases, joined, number_term, whole

_Table = dict[Head, Callable[..., Expr]]

_ARITHMETIC: _Table = {
    rules.ADD: operator.add,
    rules.SUBTRACT: operator.sub,
    rules.NEGATE: operator.neg,
    rules.MULTIPLY: operator.mul,
    rules.DIVIDE: operator.truediv,
}
_SAME_NAME = "exp log sin cos tan asin acos atan atan2 sinh cosh tanh atanh erf floor sign"
# What SymPy has a class of its own for. These convert in both directions.
_CLASSES: _Table = {
    **{OPS[name.upper()]: getattr(sympy, name) for name in _SAME_NAME.split()},
    choices.ABS: sympy.Abs,
    choices.MAX: sympy.Max,
    choices.MIN: sympy.Min,
    special.LGAMMA: sympy.loggamma,
    Primitive.LT: sympy.Lt,
    Primitive.LE: sympy.Le,
    Primitive.EQ: sympy.Eq,
    Primitive.NE: sympy.Ne,
    Primitive.AND: sympy.And,
    Primitive.OR: sympy.Or,
}
_TO_SYMPY: _Table = {
    **_CLASSES,
    Mark.PI: lambda: sympy.pi,
    rules.POWER: operator.pow,
    exponentials.SQRT: sqrt,
    exponentials.EXPM1: lambda x: exp(x) - 1,
    exponentials.LOG1P: lambda x: log(1 + x),
    sums.NORM: lambda *components: sqrt(sum(x**2 for x in components)),
    trigonometry.HYPOT: lambda x, y: sqrt(x**2 + y**2),
    special.POLYGAMMA: lambda x, order: sympy.polygamma(order, x),
}
# SymPy has these too, but would rewrite them. They stay OpCalls, so that sec x is still sec x at the end.
_TEXTBOOK: _Table = {
    op: getattr(sympy, op.name) for op in (*TEXTBOOK_OPS.values(), exponentials.ASINH, exponentials.ACOSH)
}
_HEAD_OF = {function: head for head, function in (_CLASSES | _TEXTBOOK).items()}
# An OpCall is defined by its op's `forward`, except for these, whose `forward` is written for floating point.
_DEFINITIONS: _Table = {
    **_TEXTBOOK,
    exponentials.LOG2: lambda x: log(x, 2),
    exponentials.LOG10: lambda x: log(x, 10),
    exponentials.CBRT: lambda x: sympy.sign(x) * sympy.cbrt(abs(x)),
    LOG_TO_A_BASE: log,
    rules.SIGMOID: lambda x: 1 / (1 + exp(-x)),
    activations.SOFTPLUS: lambda x: log(1 + exp(x)),
    normal_distribution.NORMAL_PROBABILITY: lambda x: (1 + sympy.erf(x / sqrt(2))) / 2,
    normal_distribution.NORMAL_DENSITY: lambda x: exp(-(x**2) / 2) / sqrt(2 * sympy.pi),
    logits.LOGSUMEXP: lambda *terms: log(sum(map(exp, terms))),
    rounding.ROUND: lambda x, digits: sympy.floor(x * 10**digits + sympy.S.Half) / 10**digits,
    ROOT: lambda x, index: sympy.sign(x) * abs(x) ** (1 / index) if index % 2 else x ** (1 / index),
}
_CONSTANTS = {sympy.pi: PI, sympy.E: E, sympy.true: ONE, sympy.false: ZERO}
_serials = itertools.count()


class OutOfTime(BaseException):
    """SymPy has used up its time. This is no Exception, so that SymPy cannot catch it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise OutOfTime if SymPy takes longer. A signal or a thread would not work in a notebook or a browser."""
    deadline = time.monotonic() + seconds

    def watch(frame: FrameType, event: str, _argument: object) -> None:
        # An error in a generator that is being closed would be printed and then lost.
        is_due = event == "call" and time.monotonic() > deadline and not frame.f_code.co_flags & CO_GENERATOR
        if is_due and str(frame.f_globals.get("__name__")).startswith(("sympy.", "mpmath.")):
            raise OutOfTime

    if sys.getprofile() is not None:  # the user's profiler must keep its place
        yield
        return
    sys.setprofile(watch)
    try:
        yield
    finally:
        sys.setprofile(None)


# ---- To SymPy ----

symbol: Callable[[str], Expr] = partial(sympy.Symbol, real=True)


class OpCall(sympy.Function):
    """An op with its arguments, inside a SymPy expression. Each op has its own subclass."""

    op: Op
    is_real = True

    def _sympystr(self, printer: sympy.printing.StrPrinter) -> str:
        return f"{self.op.name}({printer.stringify(self.args, ', ')})"


@lru_cache(256)
def _call_class(op: Op) -> type[OpCall]:
    def on_floats(*numbers: float) -> float:
        return op.forward(*map(float, numbers))

    # The class's name goes into the code that `lambdify` writes, so it must not be the user's text.
    # SymPy also orders factors by it, which must not depend on what was derived before.
    return type(f"op{op.name.encode().hex()}_{next(_serials)}", (OpCall,), {"op": op, "_imp_": staticmethod(on_floats)})


def to_sympy(term: Term, variable: Callable[[str], Expr] = symbol, wrt: str = "") -> Expr:
    """`term` in SymPy, with `variable(name)` for each variable. A prime becomes a `Derivative` by `wrt`."""

    def condition(term: Term) -> Expr:
        if term.head not in LOGICAL:
            return sympy.Ne(number(term), 0)
        convert = condition if term.head in (Primitive.AND, Primitive.OR) else number
        return _CLASSES[term.head](*map(convert, term.operands))

    def number(term: Term) -> Expr:
        head = term.head
        if isinstance(head, str):
            return variable(head)
        if term.is_number:
            return sympy.sympify(head)
        if head in LOGICAL:
            return sympy.Piecewise((1, condition(term)), (0, True))
        if head is choices.WHERE:
            test, if_true, if_false = term.operands
            return sympy.Piecewise((number(if_true), condition(test)), (number(if_false), True))
        operands = list(map(number, term.operands))
        if head in _ARITHMETIC:
            return _ARITHMETIC[head](*operands)
        if head is Mark.PRIME:
            return sympy.Derivative(*operands, variable(wrt))
        if head is rules.SIGMOID and operands[0].could_extract_minus_sign():
            return 1 - _call_class(head)(-operands[0])
        limits = [10**40, 10_000] if head is rules.POWER else itertools.repeat(10_000)
        function = _TO_SYMPY.get(head) or _call_class(head)
        return function(*map(_inexact_above, limits, operands))

    return number(term)


def _inexact_above(limit: int, expression: Expr) -> Expr:
    """The expression with floats for its large numbers. SymPy would otherwise work 9 ** 9 ** 9 out in full."""
    numbers = expression.atoms(sympy.Rational)
    return expression.xreplace({n: sympy.Float(n, 60) for n in numbers if max(abs(n), n.q / 10**20) > limit})


def spelled_out(expression: Expr) -> Expr:
    """The expression with each OpCall written in SymPy's own functions, wherever that can be done."""

    def definition(call: OpCall) -> Expr:
        if call.op in _DEFINITIONS:
            return _DEFINITIONS[call.op](*call.args)
        arguments = {f"u{index}": argument for index, argument in enumerate(call.args)}
        try:
            (term,) = terms_from(call.op.forward, list(map(Term, arguments)))
        except (TypeError, ValueError):  # it is written with `math` or `if`, so it can only be computed
            return call
        if term.head is call.op:  # it is a primitive, and is made of nothing simpler
            return call
        return spelled_out(to_sympy(term, arguments.__getitem__))

    return expression.replace(lambda part: isinstance(part, OpCall), definition)


def with_undefined_functions(expression: Expr) -> Expr:
    """The expression with SymPy's undefined functions for our unknown ones, such as f(x) and f′(x)."""

    def undefined(call: OpCall) -> Expr:
        u, name = sympy.Dummy("xi", real=True), call.op.name
        return sympy.Function(name[0], real=True)(u).diff(u, name.count("′")).subs(u, *call.args)

    return expression.replace(lambda part: isinstance(part, OpCall) and part.op in UNKNOWN_FUNCTIONS, undefined)


# ---- From SymPy ----


def from_sympy(expression: Expr, in_decimals: bool) -> Term:
    """The Term that a person would write for it. If `in_decimals`, 49/5 becomes 9.8.

    Raises ValueError if it has no real value, or has a function that the engine has not.
    """
    function, arguments, convert = expression.func, expression.args, partial(from_sympy, in_decimals=in_decimals)
    if expression.is_Symbol:
        return Term(expression.name)
    if expression in _CONSTANTS:
        return _CONSTANTS[expression]
    if expression in (sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I):
        raise ValueError("this formula divides by zero, or has no real value")
    if expression.is_Add:
        return sum_from_sympy(expression.as_ordered_terms(), in_decimals)
    if expression.is_Mul or expression.is_Number or _is_a_denominator(expression):
        return _product_from_sympy(expression, in_decimals)
    if expression.is_Pow:
        base = convert(expression.base)
        return Term(exponentials.SQRT, base) if expression.exp == sympy.S.Half else base ** convert(expression.exp)
    if function is sympy.Piecewise and arguments[-1].cond is sympy.true:
        branches = [(convert(condition), convert(value)) for value, condition in arguments[:-1]]
        return cases(branches, convert(arguments[-1].expr))
    if function is sympy.ITE:
        return convert(expression.to_nnf())
    if function in (sympy.Gt, sympy.Ge):
        return convert(expression.reversed)
    if function is sympy.polygamma:
        return Term(special.POLYGAMMA, *map(convert, reversed(arguments)))
    head = expression.op if isinstance(expression, OpCall) else _HEAD_OF.get(function)
    if head is None:
        raise ValueError(f"cleargrad has no rule for {expression} on paper")
    operands = list(map(convert, arguments))
    return applied(head, operands) if isinstance(head, Op) else joined(head, operands)


def sum_from_sympy(summands: list[Expr], in_decimals: bool) -> Term:
    """Their sum in this order, except that it starts with one that is not negative: 1 − x, and not −x + 1."""
    terms = [from_sympy(summand, in_decimals) for summand in summands]
    first = next((index for index, term in enumerate(terms) if term.head is not rules.NEGATE), 0)
    return added([terms.pop(first), *terms])


def _is_a_denominator(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Rational and factor.exp < 0)


def _product_from_sympy(expression: Expr, in_decimals: bool) -> Term:
    """One fraction, with its sign and its coefficient in front."""
    coefficient, rest = expression.as_coeff_Mul()
    size = abs(coefficient)
    if size.is_Rational and max(size.p, size.q) < 2**53:
        is_decimal = in_decimals and 10**53 % size.q == 0  # its decimals come to an end
        top, bottom = ([Term(Fraction(size.p, size.q))], []) if is_decimal else ([whole(size.p)], [whole(size.q)])
    elif 0 < float(size) < math.inf or size == 0:
        top, bottom = [number_term(float(size))], []
    else:
        raise ValueError("a number in the derivative is too large or too small for a float")
    for factor in sorted(rest.as_ordered_factors(), key=_place_in_a_product):
        if _is_a_denominator(factor):
            bottom.append(from_sympy(1 / factor, in_decimals))
        elif factor != 1:
            top.append(from_sympy(factor, in_decimals))
    numerator, denominator = _multiplied(top), _multiplied(bottom)
    fraction = numerator if denominator == ONE else numerator / denominator
    return -fraction if coefficient < 0 else fraction


def _multiplied(factors: list[Term]) -> Term:
    return joined(rules.MULTIPLY, [factor for factor in factors if factor != ONE] or [ONE])


def _place_in_a_product(factor: Expr) -> tuple[bool, bool]:
    """Powers of letters come first, as in 2π x (x + 1) sin x, and σ(x) comes before (1 − σ(x))."""
    base, exponent = factor.args if factor.is_Pow else (factor, factor)
    return not (base.is_Atom and exponent.is_Atom), bool(base.is_Add and base.has(sympy.Function))
