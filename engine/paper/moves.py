"""One use of one rule, in the form that a course gives it, with the slips that students make there.

There is no calculus here. The slopes come from the engine's rules, and this only arranges them.
"""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy

from .. import rules
from ..core.op import Op
from ..core.primitives import Primitive
from ..ops import choices, exponentials, trigonometry
from .algebra import from_sympy, has_decimals, to_sympy
from .functions import TEXTBOOK, is_unknown, unknown_function
from .letters import terms_from
from .notation import Sentence
from .simplifying import simplified
from .terms import ONE, TWO, ZERO, E, Term, cases, number_term, signed_terms

F, G, H, C, N = map(Term, "fghcn")
BARE = "constant rule", "variable rule"


class Slip(NamedTuple):
    """What a student may write in place of a move's result. Slips of one `kind` tend to come together."""

    kind: str
    result: Term
    hint: Sentence


class Move(NamedTuple):
    """The derivative of one term, one step on. `form` is the rule in general, and `parts` what its letters are here."""

    rule: str
    result: Term
    form: Sentence
    parts: Sequence[tuple[Term, Term]] = ()
    slips: Sequence[Slip] = ()


@lru_cache(1024)
def move_for(term: Term, variable: str) -> Move:
    """The first step in differentiating `term`."""
    head, varies = term.head, [variable in operand.variables for operand in term.operands]
    if variable not in term.variables:
        hint: Sentence = [term, f" does not change with {variable}, so its derivative is 0."]
        slips = [Slip("constant kept", term, hint), Slip("constant as 1", ONE, hint)]
        return Move(BARE[0], ZERO, [C.prime, " = 0"], [(C, term)], slips)
    if head == variable:
        hint = [f"The derivative of {variable} itself is 1."]
        return Move(BARE[1], ONE, [term.prime, " = 1"], (), [Slip("x kept", term, hint)])
    if isinstance(head, Primitive):
        return Move("step rule", ZERO, ["a condition is 1 or 0, and flat but for its jump"])
    assert isinstance(head, Op)
    if head in (rules.ADD, rules.SUBTRACT):
        return _sum(term)
    if head is rules.NEGATE or (head is rules.MULTIPLY and not all(varies)) or (head is rules.DIVIDE and not varies[1]):
        return _multiple(term, varies.index(True))
    if head is rules.MULTIPLY:
        return _product(*term.operands)
    if head is rules.DIVIDE:
        return _quotient(*term.operands) if varies[0] else _as_a_power(*term.operands)
    if head in (choices.WHERE, choices.MAX, choices.MIN):
        return _by_cases(head, *term.operands)
    return _function(term, Term(variable), varies)


@lru_cache(256)
def _slopes(op: Op, operands: tuple[Term, ...]) -> list[Term]:
    """The engine's rule on these, which are letters or constants. It may guard against a 0; on paper we do not."""

    def as_in_a_textbook(slope: sympy.Expr) -> sympy.Expr:
        u = sympy.Wild("u")
        if op is trigonometry.TAN:
            return to_sympy(Term(TEXTBOOK["sec"], *operands) ** TWO)
        if op in (rules.POWER, rules.GENERAL_POWER) and isinstance(slope, sympy.Piecewise):
            return slope.args[-1].expr
        return slope.replace(sympy.Piecewise((1, u > 0), (-1, True)), lambda u: sympy.sign(u))

    try:
        try:
            slopes = terms_from(op.rule, operands)
        except TypeError:
            slopes = terms_from(lambda *values: op.rule(*map(_plain_if_whole, values, operands)), operands)
    except TypeError as error:
        raise TypeError(
            f"the slope of {op.name} cannot be written on paper ({error}). Write it with arithmetic and cg. functions: "
            "cg.exp for math.exp, cg.where for if."
        ) from None
    tidied = (to_sympy(slope, lambda name: sympy.Symbol(name, nonzero=True)) for slope in slopes)
    return [from_sympy(as_in_a_textbook(slope), has_decimals(*operands)) for slope in tidied]


def _plain_if_whole(value: Any, term: Term) -> Any:
    """A rule may use a whole number as an index, or in an `if`."""
    return term.at({}) if term.is_whole else value


def _added(terms: Sequence[Term]) -> Term:
    """Their sum, with `a − b` for `a + (−b)`."""
    return reduce(lambda total, term: total - term.operands[0] if term.head is rules.NEGATE else total + term, terms)


def _times(slope: Term, prime: Term, is_first: bool = False) -> Term:
    if slope.head is rules.NEGATE:
        return -_times(slope.operands[0], prime, is_first)
    return prime if slope == ONE else prime * slope if is_first else slope * prime


def _stated(rule: str, left: Term, right: Term, parts: dict[Term, Term], slips: Sequence[Slip]) -> Move:
    """The move for a form, and for slips, that are written in the letters of `parts`."""
    slips = [slip._replace(result=slip.result.replace(parts)) for slip in slips]
    return Move(rule, right.replace(parts), [left.prime, " = ", right], list(parts.items()), slips)


def _sum(term: Term) -> Move:
    signs, terms = zip(*signed_terms(term))
    primes = [_times(_slopes(sign, (F, G))[1], part.prime) for sign, part in zip(signs, terms)]
    slips = [
        Slip(
            f"term {at}",
            _added(primes[:at] + primes[at + 1 :]),
            ["The derivative of the term ", part, " is missing."],
        )
        for at, part in enumerate(terms[:12])
    ]
    if len(terms) > 3:
        return Move("sum rule", _added(primes), ["differentiate term by term"], (), slips)
    letters = F, G, H
    left = reduce(lambda total, pair: Term(pair[0], total, pair[1]), zip(signs[1:], letters[1:]), F)
    right = _added([_times(_slopes(sign, (F, G))[1], letter.prime) for sign, letter in zip(signs, letters)])
    return _stated("sum rule", left, right, dict(zip(letters, terms)), [])._replace(slips=slips)


def _multiple(term: Term, index: int) -> Move:
    letters = [F if at == index else C for at in range(len(term.operands))]
    left, parts = Term(term.head, *letters), dict(zip(letters, term.operands))
    lost: Sentence = ["The factor ", parts[C]] if C in parts else ["The minus sign"]
    slip = Slip("factor lost", F.prime, [*lost, " in ", term, " stays in the derivative."])
    return _stated("constant multiple rule", left, left.replace({F: F.prime}), parts, [slip])


def _product(f: Term, g: Term) -> Move:
    by_f, by_g = _slopes(rules.MULTIPLY, (F, G))
    first, second = _times(by_f, F.prime, is_first=True), _times(by_g, G.prime)
    here: Sentence = ["Here f = ", f, " and g = ", g, "."]
    half: Sentence = ["The product rule has two terms, f′ g + f g′, and one of them is missing. ", *here]
    slips = [
        Slip(
            "f′g′",
            F.prime * G.prime,
            ["The derivative of a product is not f′ g′: the product rule is f′ g + f g′. ", *here],
        ),
        Slip("first term", first, half),
        Slip("second term", second, half),
        Slip("product's sign", first - second, ["The product rule adds its two terms: f′ g + f g′. ", *here]),
        Slip("f′ + g′", F.prime + G.prime, ["In the product rule, each derivative keeps the other factor. ", *here]),
    ]
    return _stated("product rule", F * G, first + second, {F: f, G: g}, slips)


def _quotient(g: Term, h: Term) -> Move:
    by_g, by_h = (simplified(slope * H**TWO) for slope in _slopes(rules.DIVIDE, (G, H)))  # over one denominator
    first, second = _times(by_g, G.prime, is_first=True), _times(by_h, H.prime)
    top = _added([first, second])
    rule: Sentence = ["The quotient rule is (g′ h − g h′) / h². Here g = ", g, " and h = ", h, "."]
    slips = [
        Slip("swapped", -top / H**TWO, ["The sign is wrong, as if the two terms on top were swapped. ", *rule]),
        Slip("added", (first - second) / H**TWO, ["The sign between the two terms on top is a minus. ", *rule]),
        Slip("not squared", top / H, ["The denominator is squared. ", *rule]),
        Slip("no denominator", top, ["The denominator is missing. ", *rule]),
        Slip("g′/h′", G.prime / H.prime, ["The derivative of a quotient is not g′ / h′. ", *rule]),
    ]
    return _stated("quotient rule", G / H, top / H**TWO, {G: g, H: h}, slips)


def _as_a_power(c: Term, h: Term) -> Move:
    """A constant over something needs no quotient rule."""
    base, exponent = h, ONE
    if h.head is exponentials.SQRT:
        base, exponent = h.operands[0], ONE / TWO
    elif h.head is rules.POWER and not h.operands[1].variables:
        base, exponent = h.operands
    power = base**-exponent
    rewritten = power if c == ONE else c * power
    slips = [
        Slip("c/h′", c / h.prime, ["The derivative of c / h is not c / h′. Write ", c / h, " as ", rewritten, "."])
    ]
    return Move("rewrite as a power", rewritten.prime, [c / h, " = ", rewritten], (), slips)


def _by_cases(op: Op, *operands: Term) -> Move:
    if op is choices.WHERE:
        condition, f, g = operands
        slips = [
            Slip("one piece", f.prime, hint := ["That is the derivative of one piece only."]),
            Slip("other", g.prime, hint),
        ]
        return Move(
            "piecewise rule",
            Term(op, condition, f.prime, g.prime),
            ["differentiate each piece"],
            [(F, f), (G, g)],
            slips,
        )

    def where_they_are(*numbers: float) -> Term:
        shares = zip(op.rule(*numbers), (F.prime, G.prime))
        return _added([_times(number_term(float(share)), prime) for share, prime in shares if share])

    branches = [(Term(Primitive.LT, G, F), where_they_are(1, 0)), (Term(Primitive.LT, F, G), where_they_are(0, 1))]
    parts = dict(zip((F, G), operands))
    form = ["follow whichever is chosen; at a tie there is no slope, and the engine takes the mean"]
    return Move(op.rule_name, cases(branches, where_they_are(0, 0)).replace(parts), form, list(parts.items()))


def _function(term: Term, x: Term, varies: list[bool]) -> Move:
    """Any other op. Where its operand is not the variable itself, it is the outer function of a chain."""
    op = rules.GENERAL_POWER if term.head is rules.POWER and varies[1] else term.head
    assert isinstance(op, Op)
    free = [name for name in ("u", "v", "w", *(f"u{n}" for n in range(term.size))) if name not in term.variables]
    letters = tuple(Term(free.pop(0)) if is_varying else part for part, is_varying in zip(term.operands, varies))
    inner = {letter: part for letter, part, is_varying in zip(letters, term.operands, varies) if is_varying}
    slopes = [_neat(op, slope) for slope, is_varying in zip(_slopes(op, letters), varies) if is_varying]
    outer = Term(term.head, *letters)
    if len(inner) > 1:
        result = _added([slope * letter.prime for slope, letter in zip(slopes, inner)])
        hint: Sentence = [x, " is in more than one place in ", term, ", and each adds a term to the derivative."]
        slips = [
            Slip(f"only {at}", slope * letter.prime, hint) for at, (slope, letter) in enumerate(zip(slopes, inner))
        ]
        return _stated("chain rule", outer, result, inner, slips)

    (slope,), ((u, g),) = slopes, inner.items()
    slips = [Slip(kind, wrong.replace(inner), hint) for kind, wrong, hint in _slips(op, outer, slope, u, x)]
    if g == x:
        result = slope.replace(inner)
        if op is rules.POWER:
            form: Sentence = [(x**N).prime, " = ", N * x ** (N - ONE)]
            return Move("power rule", result, form, [(N, letters[1])], slips)
        if is_unknown(op):
            return Move("notation", result, [term.prime, " is written ", result], (), slips)
        rule = "exponential rule" if op is rules.GENERAL_POWER else op.rule_name
        return Move(rule, result, [term.prime, " = ", result], (), slips)

    here: Sentence = ["the chain rule gives f′(g) g′, and in ", term, " the inner function is g = ", g, "."]
    slips = [
        Slip("inner forgotten", slope.replace(inner), ["The inner derivative is missing: ", *here]),
        Slip("inner lost", slope.replace({u: x}) * g.prime, ["The inner function stays inside f′: ", *here]),
        Slip("inner inside", slope.replace({u: g.prime}), ["The inner derivative is a factor outside f′: ", *here]),
        *(slip._replace(result=slip.result * g.prime) for slip in slips),
        *(slip._replace(kind="as a bare power") for slip in slips if slip.kind == "as a power"),
    ]
    f, f_prime = unknown_function("f"), unknown_function("f′")
    parts = [(Term(f, u), outer), (G, g), (Term(f_prime, u), slope)]
    form = [Term(f, G).prime, " = ", Term(f_prime, G) * G.prime]
    return Move("chain rule", slope.replace(inner) * g.prime, form, parts, slips)


def _neat(op: Op, slope: Term) -> Term:
    return slope if op is rules.POWER else simplified(slope)


def _slips(op: Op, outer: Term, slope: Term, u: Term, x: Term) -> list[tuple[str, Term, Sentence]]:
    """Wrong slopes of one function of `u`."""
    written = outer.replace({u: x})
    slips: list[tuple[str, Term, Sentence]] = [("sign", -slope, ["Check the sign in the derivative of ", written, "."])]
    if op is rules.POWER:
        n = outer.operands[1]
        rule: Sentence = ["The power rule is (xⁿ)′ = n xⁿ⁻¹, and in ", written, ", n = ", n, "."]
        slips += [
            ("not lowered", n * outer, ["The exponent goes down by 1. ", *rule]),
            ("raised", n * u ** (n + ONE), ["The exponent goes down by 1, not up. ", *rule]),
            ("no factor", u ** (n - ONE), ["The exponent comes down as a factor. ", *rule]),
        ]
    elif op in (rules.GENERAL_POWER, rules.EXP):
        base = outer.operands[0] if op is rules.GENERAL_POWER else E
        slips += [
            (
                "as a power",
                u * base ** (u - ONE),
                ["The power rule is for a constant exponent, and ", written, " has none."],
            ),
            ("no logarithm", outer, ["The derivative of ", written, " has the factor ln(", base, ")."]),
        ]
    return [*slips, ("not differentiated", outer, [written, " has been left as it was, and not differentiated."])]
