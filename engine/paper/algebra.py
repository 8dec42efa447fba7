"""Terms to SymPy and back. SymPy is handed trees, never a user's text."""

import itertools
import operator
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache, partial, reduce
from inspect import CO_GENERATOR
from types import FrameType

import sympy
from sympy import Expr

from .. import rules
from ..core.op import Op
from ..core.primitives import LOGICAL, Primitive
from ..ops import activations, choices, exponentials, logits, normal_distribution, rounding, special, sums, trigonometry
from ..ops.registry import OPS
from .functions import LOG_TO_A_BASE, ROOT, TEXTBOOK, is_unknown
from .letters import terms_from
from .terms import ONE, PI, ZERO, E, Head, Mark, Term, applied, cases, number_term, whole

_ALIKE = "exp log sin cos tan asin acos atan atan2 sinh cosh tanh atanh erf floor sign"
_BOTH_WAYS: dict[Head, Callable[..., Expr]] = {
    **{OPS[name.upper()]: getattr(sympy, name) for name in _ALIKE.split()},
    **{choices.ABS: sympy.Abs, choices.MAX: sympy.Max, choices.MIN: sympy.Min, special.LGAMMA: sympy.loggamma},
    **{Primitive.LT: sympy.Lt, Primitive.LE: sympy.Le, Primitive.EQ: sympy.Eq, Primitive.NE: sympy.Ne},
    **{Primitive.AND: sympy.And, Primitive.OR: sympy.Or},
}
_HEAD_OF = {function: head for head, function in _BOTH_WAYS.items()}
_HEAD_OF |= {getattr(sympy, name): op for name, op in TEXTBOOK.items()}
_ARITHMETIC: dict[Head, Callable[..., Expr]] = {
    **{rules.ADD: operator.add, rules.SUBTRACT: operator.sub, rules.NEGATE: operator.neg},
    **{rules.MULTIPLY: operator.mul, rules.DIVIDE: operator.truediv, Mark.PI: lambda: sympy.pi},
}
_ONE_WAY: dict[Head, Callable[..., Expr]] = {
    rules.POWER: operator.pow,
    exponentials.SQRT: sympy.sqrt,
    exponentials.EXPM1: lambda x: sympy.exp(x) - 1,
    exponentials.LOG1P: lambda x: sympy.log(1 + x),
    sums.NORM: lambda *components: sympy.sqrt(sum(x**2 for x in components)),
    trigonometry.HYPOT: lambda x, y: sympy.sqrt(x**2 + y**2),
    special.POLYGAMMA: lambda x, order: sympy.polygamma(order, x),
}
# The ops that keep their names on paper, and whose `forward` is no formula to show. Others are defined by theirs.
_DEFINITIONS: dict[Head, Callable[..., Expr]] = {
    exponentials.LOG2: lambda x: sympy.log(x, 2),
    exponentials.LOG10: lambda x: sympy.log(x, 10),
    LOG_TO_A_BASE: sympy.log,
    rules.SIGMOID: lambda x: 1 / (1 + sympy.exp(-x)),
    activations.SOFTPLUS: lambda x: sympy.log(1 + sympy.exp(x)),
    normal_distribution.NORMAL_PROBABILITY: lambda x: (1 + sympy.erf(x / sympy.sqrt(2))) / 2,
    normal_distribution.NORMAL_DENSITY: lambda x: sympy.exp(-(x**2) / 2) / sympy.sqrt(2 * sympy.pi),
    logits.LOGSUMEXP: lambda *terms: sympy.log(sum(map(sympy.exp, terms))),
    rounding.ROUND: lambda x, digits: sympy.floor(x * 10**digits + sympy.S.Half) / 10**digits,
    ROOT: lambda x, index: sympy.sign(x) * abs(x) ** (1 / index) if index % 2 else x ** (1 / index),
    **{op: getattr(sympy, name) for name, op in TEXTBOOK.items()},
}
_CONSTANTS = {sympy.pi: PI, sympy.E: E, sympy.true: ONE, sympy.false: ZERO}
_LARGEST_EXACT = 10_000  # inside a power or a function; SymPy would work 9 ** 9 ** 9 out in full
_serials = itertools.count()


class OutOfTime(BaseException):
    """Not an Exception, so that SymPy cannot catch it."""


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Raise OutOfTime if SymPy takes longer. A signal or a thread would not work in a notebook or a browser."""
    deadline = time.monotonic() + seconds

    def watch(frame: FrameType, event: str, _argument: object) -> None:
        is_due = event == "call" and time.monotonic() > deadline and not frame.f_code.co_flags & CO_GENERATOR
        if is_due and str(frame.f_globals.get("__name__")).startswith(("sympy.", "mpmath.")):
            raise OutOfTime

    if is_free := sys.getprofile() is None:
        sys.setprofile(watch)
    try:
        yield
    finally:
        if is_free:
            sys.setprofile(None)


def symbol(name: str) -> sympy.Symbol:
    """A variable."""
    return sympy.Symbol(name, real=True)


class Named(sympy.Function):
    """An op that SymPy does not have."""

    op: Op
    is_real = True

    def _sympystr(self, printer: sympy.printing.StrPrinter) -> str:
        return f"{self.op.name}({printer.stringify(self.args, ', ')})"


@lru_cache(256)
def _named(op: Op) -> type[Named]:
    def on_floats(*numbers: float) -> float:
        return op.forward(*map(float, numbers))

    # The class's name goes into the code that `lambdify` writes, so it must not be the user's.
    # SymPy also orders factors by it, which must not depend on what was derived before.
    return type(f"op{op.name.encode().hex()}_{next(_serials)}", (Named,), {"op": op, "_imp_": staticmethod(on_floats)})


def to_sympy(term: Term, variable: Callable[[str], Expr] = symbol, by: str = "") -> Expr:
    """What `term` comes to. A derivative in it that is still to be taken is one `by` that variable."""

    def condition(term: Term) -> Expr:
        if term.head in (Primitive.AND, Primitive.OR):
            return _BOTH_WAYS[term.head](*map(condition, term.operands))
        return _BOTH_WAYS[term.head](*map(number, term.operands)) if term.head in LOGICAL else sympy.Ne(number(term), 0)

    def number(term: Term) -> Expr:
        head = term.head
        if isinstance(head, str | Fraction | float):
            return variable(head) if isinstance(head, str) else sympy.sympify(head, strict=isinstance(head, float))
        if head in LOGICAL:
            return sympy.Piecewise((1, condition(term)), (0, True))
        if head is choices.WHERE:
            test, if_true, if_false = term.operands
            return sympy.Piecewise((number(if_true), condition(test)), (number(if_false), True))
        operands = list(map(number, term.operands))
        if head in _ARITHMETIC:
            return _ARITHMETIC[head](*operands)
        if head is Mark.PRIME:
            return sympy.Derivative(*operands, variable(by))
        if head is rules.SIGMOID and operands[0].could_extract_minus_sign():
            return 1 - _named(rules.SIGMOID)(-operands[0])
        function = _BOTH_WAYS.get(head) or _ONE_WAY.get(head) or _named(head)
        return function(*[_tame(operand, head is rules.POWER and not at) for at, operand in enumerate(operands)])

    return number(term)


def _tame(expression: Expr, is_a_base: bool) -> Expr:
    largest = _LARGEST_EXACT**10 if is_a_base else _LARGEST_EXACT
    numbers = expression.atoms(sympy.Rational)
    return expression.xreplace({n: sympy.Float(n, 60) for n in numbers if max(abs(n), n.q / 10**20) > largest})


def spelled_out(expression: Expr) -> Expr:
    """With SymPy's own functions for ours, wherever an op can be written in them."""

    def definition(call: Named) -> Expr:
        if call.op in _DEFINITIONS:
            return _DEFINITIONS[call.op](*call.args)
        names = {f"u{index}": argument for index, argument in enumerate(call.args)}
        try:
            (term,) = terms_from(call.op.forward, list(map(Term, names)))
        except (TypeError, ValueError):  # it is written with `math` or `if`, so it can only be computed
            return call
        return spelled_out(to_sympy(term, names.__getitem__))

    return expression.replace(lambda part: isinstance(part, Named), definition)


def with_undefined_functions(expression: Expr) -> Expr:
    """With f(x) and f′(x) as SymPy has them."""

    def undefined(call: Named) -> Expr:
        u, name = sympy.Dummy("xi", real=True), call.op.name
        return sympy.Function(name[0], real=True)(u).diff(u, name.count("′")).subs(u, *call.args)

    return expression.replace(lambda part: isinstance(part, Named) and is_unknown(part.op), undefined)


def has_decimals(*terms: Term) -> bool:
    """Whether a number in them is written with a decimal point. What follows from them is then written so too."""
    return any(part.is_number and not part.is_whole for term in terms for part in term.walk())


def from_sympy(expression: Expr, in_decimals: bool) -> Term:
    """The way to write it. Raises ValueError if it has a function that the engine has not."""
    function, arguments, written = expression.func, expression.args, partial(from_sympy, in_decimals=in_decimals)
    if expression.is_Symbol:
        return Term(expression.name)
    if expression in _CONSTANTS:
        return _CONSTANTS[expression]
    if expression in (sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I):
        raise ValueError("this formula divides by zero, or has no real value")
    if expression.is_Add:
        return added_up(expression.as_ordered_terms(), in_decimals)
    if expression.is_Mul or expression.is_Rational or expression.is_Float or _is_below_the_line(expression):
        return _product(expression, in_decimals)
    if expression.is_Pow:
        base = written(expression.base)
        return Term(exponentials.SQRT, base) if expression.exp == sympy.S.Half else base ** written(expression.exp)
    if function is sympy.Piecewise and arguments[-1].cond == True:  # noqa: E712
        branches = [(written(condition), written(value)) for value, condition in arguments[:-1]]
        return cases(branches, written(arguments[-1].expr))
    if function is sympy.ITE:
        return written(expression.to_nnf())
    if function in (sympy.Gt, sympy.Ge):
        return written(expression.reversed)
    if function is sympy.polygamma:
        return Term(special.POLYGAMMA, *map(written, reversed(arguments)))
    head = expression.op if isinstance(expression, Named) else _HEAD_OF.get(function)
    if head is None:
        raise ValueError(f"cleargrad has no rule for {expression} on paper")
    operands = list(map(written, arguments))
    return applied(head, operands) if isinstance(head, Op) else reduce(lambda a, b: Term(head, a, b), operands)


def added_up(terms: list[Expr], in_decimals: bool) -> Term:
    """In this order, except that it starts with a term that is not negative."""
    lead = next((term for term in terms if not term.as_coeff_Mul()[0] < 0), terms[0])
    total = from_sympy(lead, in_decimals)
    for term in terms:
        if term is not lead:
            is_negative = term.as_coeff_Mul()[0] < 0
            total = total - from_sympy(-term, in_decimals) if is_negative else total + from_sympy(term, in_decimals)
    return total


def _is_below_the_line(factor: Expr) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Rational and factor.exp < 0)


def _product(expression: Expr, in_decimals: bool) -> Term:
    coefficient, rest = expression.as_coeff_Mul()
    size = abs(coefficient)
    if size.is_Rational and max(size.p, size.q) < 2**53:
        is_decimal = in_decimals and 10**53 % size.q == 0
        top, bottom = ([Term(Fraction(size.p, size.q))], []) if is_decimal else ([whole(size.p)], [whole(size.q)])
    elif 0 < float(size) < float("inf") or size == 0:
        top, bottom = [number_term(float(size))], []
    else:
        raise ValueError("a number in the derivative is too large or too small for a float")
    for factor in sorted(rest.as_ordered_factors(), key=_place_in_a_product):
        if _is_below_the_line(factor):
            bottom.append(from_sympy(1 / factor, in_decimals))
        elif factor != 1:
            top.append(from_sympy(factor, in_decimals))
    top, bottom = [term for term in top if term != ONE] or [ONE], [term for term in bottom if term != ONE]
    numerator = reduce(Term.__mul__, top)
    written = numerator / reduce(Term.__mul__, bottom) if bottom else numerator
    return -written if coefficient < 0 else written


def _place_in_a_product(factor: Expr) -> tuple[bool, bool]:
    """Powers of letters come first, as in 2π x (x + 1) sin x, and σ(x) comes before (1 − σ(x))."""
    base = factor.base if factor.is_Pow else factor
    return not (base.is_Atom and (not factor.is_Pow or factor.exp.is_Atom)), bool(
        base.is_Add and base.has(sympy.Function)
    )
