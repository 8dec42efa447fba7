"""One use of one rule of differentiation, in the form that a course gives it, with the mistakes that students make.

A rule goes only one level down, and marks what is left to do with a prime. For `x² sin(x)`, `use_rule` gives

    rule      product rule
    form      (f g)′ = f′ g + f g′
    parts     f = x², g = sin(x)
    result    (x²)′ sin(x) + x² (sin(x))′
    mistakes  (x²)′ (sin(x))′, and four more

The local derivatives come from the engine's own rules, which are run on letters. This module only arranges them.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import compress
from typing import NamedTuple

import sympy

from ..core.op import Op
from ..core.primitives import Primitive
from ..ops.choices import MAX, MIN, WHERE
from ..ops.exponentials import ACOSH, SQRT
from ..ops.trigonometry import TAN
from ..rules import ADD, DIVIDE, EXP, GENERAL_POWER, MULTIPLY, NEGATE, POWER, SUBTRACT
from .algebra import from_sympy, to_sympy
from .functions import TEXTBOOK_OPS, UNKNOWN_FUNCTIONS, unknown_function
from .letters import terms_from
from .notation import Sentence
from .simplifying import simplified
from .terms import ONE, TWO, ZERO, E, Term, added, cases, has_decimals, number_term, signed_terms, times

F, G, H, C, N = map(Term, "fghcn")


class Mistake(NamedTuple):
    """What a student may write in place of a rule's result. One who makes it once may repeat all of its `kind`.

    The `hint` is a format string. It can name `{term}`, `{variable}`, the rule's letters such as `{f}`, and the terms
    that it `mentions`, as `{0}` and `{1}`.
    """

    kind: str
    result: Term
    hint: str
    mentions: Sequence[Term] = ()


class RuleUse(NamedTuple):
    """One step of a derivative. `form` is the rule in general, and `parts` says what its letters stand for here."""

    rule: str
    result: Term
    form: Sentence
    parts: Mapping[Term, Term] = {}
    mistakes: Sequence[Mistake] = ()


@lru_cache(1024)
def use_rule(term: Term, variable: str) -> RuleUse:
    """The first step in differentiating `term`."""
    head, varies = term.head, [variable in operand.variables for operand in term.operands]
    if variable not in term.variables:
        hint = "{term} does not change with {variable}, so its derivative is 0."
        mistakes = [Mistake("constant kept", term, hint), Mistake("constant as 1", ONE, hint)]
        return RuleUse("constant rule", ZERO, [C.prime, " = 0"], {C: term}, mistakes)
    if head == variable:
        mistake = Mistake("variable kept", term, "The derivative of {variable} itself is 1.")
        return RuleUse("variable rule", ONE, [term.prime, " = 1"], {}, [mistake])
    if not isinstance(head, Op):
        return RuleUse("step rule", ZERO, ["a condition is 1 or 0, and flat but for its jump"])
    if head in (ADD, SUBTRACT):
        return _sum(term)
    if head is NEGATE or (head is MULTIPLY and not all(varies)) or (head is DIVIDE and not varies[1]):
        return _constant_multiple(term, varies)
    if head is MULTIPLY:
        return _product(*term.operands)
    if head is DIVIDE:
        return _quotient(*term.operands) if varies[0] else _reciprocal(*term.operands)
    if head is WHERE:
        return _piecewise(*term.operands)
    if head in (MAX, MIN):
        return _extreme(head, *term.operands)
    return _function(GENERAL_POWER if head is POWER and varies[1] else head, term, Term(variable), varies)


def _from_form(rule: str, left: Term, right: Term, parts: dict[Term, Term], mistakes: list[Mistake]) -> RuleUse:
    """The use of the rule `left′ = right`. Both sides, and the mistakes, are written in the letters of `parts`."""
    mistakes = [mistake._replace(result=mistake.result.replace(parts)) for mistake in mistakes]
    return RuleUse(rule, right.replace(parts), [left.prime, " = ", right], parts, mistakes)


@lru_cache(256)
def _local_derivatives(op: Op, *operands: Term) -> list[Term]:
    """What the engine's rule gives for these letters and constants, in a textbook's form."""
    if op is TAN:  # the engine has 1 + tan²
        return [from_sympy(to_sympy(Term(TEXTBOOK_OPS["sec"], *operands) ** TWO), in_decimals=False)]

    def with_plain_whole_numbers(*values: float) -> object:
        return op.rule(*[term.at({}) if term.is_whole else value for value, term in zip(values, operands)])

    def tidied(term: Term) -> Term:
        # The engine's rules guard against a 0, and on paper we do not.
        derivative, u = to_sympy(term, partial(sympy.Symbol, nonzero=True)), sympy.Wild("u")
        if op in (POWER, GENERAL_POWER) and isinstance(derivative, sympy.Piecewise):
            derivative = derivative.args[-1].expr
        else:
            derivative = derivative.replace(sympy.Piecewise((1, u > 0), (-1, True)), sympy.sign(u))
        return from_sympy(derivative, has_decimals(*operands))

    if op is ACOSH:  # the engine's rule takes two roots, for the sake of floating point
        return [tidied(ONE / Term(SQRT, operands[0] ** TWO - ONE))]
    try:
        try:
            derivatives = terms_from(op.rule, operands)
        except TypeError:  # the rule may use a whole number as an index, or in an `if`
            derivatives = terms_from(with_plain_whole_numbers, operands)
    except TypeError as error:
        raise TypeError(
            f"the slope of {op.name} cannot be written on paper ({error}). Write it with arithmetic and cg. functions: "
            "cg.exp for math.exp, cg.where for if."
        ) from None
    return list(map(tidied, derivatives))


def _sum(term: Term) -> RuleUse:
    signs, summands = zip(*signed_terms(term))

    def signed(terms: Iterable[Term]) -> list[Term]:
        return [part if sign is ADD else -part for sign, part in zip(signs, terms)]

    primes = signed(summand.prime for summand in summands)
    hint = "The derivative of the term {0} is missing."
    mistakes = [
        Mistake(f"term {index}", added(primes[:index] + primes[index + 1 :]), hint, [summand])
        for index, summand in enumerate(summands[:12])
    ]
    if len(summands) > 3:
        return RuleUse("sum rule", added(primes), ["differentiate term by term"], {}, mistakes)
    form: Sentence = [added(signed([F, G, H])).prime, " = ", added(signed([F.prime, G.prime, H.prime]))]
    return RuleUse("sum rule", added(primes), form, dict(zip([F, G, H], summands)), mistakes)


def _constant_multiple(term: Term, varies: list[bool]) -> RuleUse:
    """For c f, f c, f / c and −f."""
    letters = [F if it_varies else C for it_varies in varies]
    left = Term(term.head, *letters)
    lost = "The factor {c}" if C in letters else "The minus sign"
    mistake = Mistake("factor lost", F.prime, lost + " in {term} stays in the derivative.")
    parts = dict(zip(letters, term.operands))
    return _from_form("constant multiple rule", left, left.replace({F: F.prime}), parts, [mistake])


def _product(f: Term, g: Term) -> RuleUse:
    by_f, by_g = _local_derivatives(MULTIPLY, F, G)
    first, second = F.prime * by_f, by_g * G.prime
    here = " Here f = {f} and g = {g}."
    half = "The product rule has two terms, f′ g + f g′, and one of them is missing." + here
    neither = "The derivative of a product is not f′ g′: the product rule is f′ g + f g′." + here
    mistakes = [
        Mistake("f′g′", F.prime * G.prime, neither),
        Mistake("first term", first, half),
        Mistake("second term", second, half),
        Mistake("product's sign", first - second, "The product rule adds its two terms: f′ g + f g′." + here),
        Mistake("f′ + g′", F.prime + G.prime, "In the product rule, each derivative keeps the other factor." + here),
    ]
    return _from_form("product rule", F * G, first + second, {F: f, G: g}, mistakes)


def _quotient(g: Term, h: Term) -> RuleUse:
    bottom = H**TWO
    by_g, by_h = (simplified(derivative * bottom) for derivative in _local_derivatives(DIVIDE, G, H))
    first, second = G.prime * by_g, times(by_h, H.prime)
    top = added([first, second])
    rule = " The quotient rule is (g′ h − g h′) / h². Here g = {g} and h = {h}."
    mistakes = [
        Mistake("swapped", -top / bottom, "The sign is wrong, as if the two terms on top were swapped." + rule),
        Mistake("added", (first - second) / bottom, "The sign between the two terms on top is a minus." + rule),
        Mistake("not squared", top / H, "The denominator is squared." + rule),
        Mistake("no denominator", top, "The denominator is missing." + rule),
        Mistake("g′/h′", G.prime / H.prime, "The derivative of a quotient is not g′ / h′." + rule),
    ]
    return _from_form("quotient rule", G / H, top / bottom, {G: g, H: h}, mistakes)


def _reciprocal(c: Term, h: Term) -> RuleUse:
    """A constant over something needs no quotient rule: 5 / x² is 5x⁻²."""
    base, exponent = h, ONE
    if h.head is SQRT:
        base, exponent = h.operands[0], ONE / TWO
    elif h.head is POWER and not h.operands[1].variables:
        base, exponent = h.operands
    power = base**-exponent
    rewritten = power if c == ONE else c * power
    mistake = Mistake("c/h′", c / h.prime, "The derivative of c / h is not c / h′. Write {term} as {0}.", [rewritten])
    return RuleUse("rewrite as a power", rewritten.prime, [c / h, " = ", rewritten], {}, [mistake])


def _piecewise(condition: Term, f: Term, g: Term) -> RuleUse:
    hint = "That is the derivative of one piece only."
    mistakes = [Mistake("first piece", f.prime, hint), Mistake("second piece", g.prime, hint)]
    result = Term(WHERE, condition, f.prime, g.prime)
    return RuleUse("piecewise rule", result, ["differentiate each piece"], {F: f, G: g}, mistakes)


def _extreme(op: Op, f: Term, g: Term) -> RuleUse:
    """For max and min. The engine's rule is asked about a larger f, a larger g and a tie."""

    def derivative_at(*numbers: float) -> Term:
        shares = zip(op.rule(*numbers), (f.prime, g.prime))
        return added(times(number_term(float(share)), prime) for share, prime in shares if share)

    branches = [(Term(Primitive.LT, g, f), derivative_at(1, 0)), (Term(Primitive.LT, f, g), derivative_at(0, 1))]
    form = ["follow whichever is chosen; at a tie there is no slope, and the engine takes the mean"]
    return RuleUse(op.rule_name, cases(branches, derivative_at(0, 0)), form, {F: f, G: g})


def _function(op: Op, term: Term, x: Term, varies: list[bool]) -> RuleUse:
    """Any other op. Each operand that varies gets a letter, so that (x + 1)³ is u³ with u = x + 1."""
    names = ["u", "v", "w", *(f"u{index}" for index in range(term.size))]
    unused = (Term(name) for name in names if name not in term.variables)
    operands = [next(unused) if it_varies else operand for operand, it_varies in zip(term.operands, varies)]
    outer = Term(term.head, *operands)
    inner = dict(compress(zip(operands, term.operands), varies))
    derivatives = list(compress(_local_derivatives(op, *operands), varies))
    if op is not POWER:  # n uⁿ⁻¹ is known by heart in that form
        derivatives = list(map(simplified, derivatives))

    if len(inner) > 1:
        paths = [derivative * letter.prime for derivative, letter in zip(derivatives, inner)]
        hint = "{variable} is in more than one place in {term}, and each adds a term to the derivative."
        mistakes = [Mistake(f"only path {index}", path, hint) for index, path in enumerate(paths)]
        return _from_form("chain rule", outer, added(paths), inner, mistakes)

    (derivative,), ((u, g),) = derivatives, inner.items()
    result = derivative.replace(inner)
    mistakes = _function_mistakes(op, term, g, result, outer.replace({u: x}))
    if g == x:
        if op is POWER:
            return RuleUse("power rule", result, [(x**N).prime, " = ", N * x ** (N - ONE)], {N: operands[1]}, mistakes)
        if op in UNKNOWN_FUNCTIONS:
            return RuleUse("notation", result, [term.prime, " is written ", result], {}, mistakes)
        return _from_form("exponential rule" if op is GENERAL_POWER else op.rule_name, term, result, {}, mistakes)

    here = ": the chain rule gives f′(g) g′, and in {term} the inner function is g = {g}."
    mistakes = [
        Mistake("inner forgotten", result, "The inner derivative is missing" + here),
        Mistake("inner lost", derivative.replace({u: x}) * g.prime, "The inner function stays inside f′" + here),
        Mistake("inner inside", derivative.replace({u: g.prime}), "The inner derivative is a factor outside f′" + here),
        *(mistake._replace(result=mistake.result * g.prime) for mistake in mistakes),
        # Whoever takes e^(2x) for a power often leaves out the inner derivative as well.
        *(mistake._replace(kind="as a bare power") for mistake in mistakes if mistake.kind == "as a power"),
    ]
    f, f_prime = unknown_function("f"), unknown_function("f′")
    form: Sentence = [Term(f, G).prime, " = ", Term(f_prime, G) * G.prime]
    return RuleUse(
        "chain rule", result * g.prime, form, {Term(f, u): outer, G: g, Term(f_prime, u): derivative}, mistakes
    )


def _function_mistakes(op: Op, term: Term, g: Term, derivative: Term, plain: Term) -> list[Mistake]:
    """Wrong versions of the local `derivative` of `term`, a function of `g`. Hints show it as `plain`, with x for g."""
    mistakes = [Mistake("sign", -derivative, "Check the sign in the derivative of {0}.", [plain])]
    if op is POWER:
        n = term.operands[1]
        rule = " The power rule is (xⁿ)′ = n xⁿ⁻¹, and in {0}, n = {1}."
        mistakes += [
            Mistake("not lowered", n * term, "The exponent goes down by 1." + rule, [plain, n]),
            Mistake("raised", n * g ** (n + ONE), "The exponent goes down by 1, not up." + rule, [plain, n]),
            Mistake("no factor", g ** (n - ONE), "The exponent comes down as a factor." + rule, [plain, n]),
        ]
    elif op in (GENERAL_POWER, EXP):
        base = E if op is EXP else term.operands[0]
        hint = "The power rule is for a constant exponent, and {0} has none."
        mistakes += [
            Mistake("as a power", g * base ** (g - ONE), hint, [plain]),
            Mistake("no logarithm", term, "The derivative of {0} has the factor ln({1}).", [plain, base]),
        ]
    hint = "{0} has been left as it was, and not differentiated."
    return [*mistakes, Mistake("not differentiated", term, hint, [plain])]
