"""Judges an answer to a derivative, and guesses what went wrong with it.

Simplifying cannot be trusted to show that two formulas are equal, so they are compared by their numbers, to forty
digits at many points. For a wrong answer, the derivative is worked again with each common mistake in turn. For
`sin(x²)`, forgetting the inner derivative gives cos(x²), so an answer with those numbers gets that mistake's hint.
"""

import itertools
import math
import random
import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import mpmath
import sympy

from ..core.pickling import stored
from ..rules import POWER
from .algebra import OpCall, OutOfTime, spelled_out, symbol, time_limit, to_sympy
from .differentiation import use_rule
from .functions import ROOT
from .notation import Text
from .terms import ZERO, Mark, Term, has_decimals, heads, subterms, whole

Point = dict[str, float]

_SECONDS = 4
_RANDOM_POINTS = 60
_SCALES = 1, 3, 0.3, 10, 0.03, 100, 1e-4, 1e4
_ROUND_NUMBERS = 1, 2, 0.5, -1, 3, -2, -0.5, 0.1, 5, 10, -10


@stored
@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer is right. Otherwise `hint` says what is likely to be wrong."""

    is_right: bool
    hint: str = ""

    def __bool__(self) -> bool:
        return self.is_right

    def __repr__(self) -> str:
        return "Right." if self else f"Not right. {self.hint}"


def judge(function: Term, variable: str, derivative: Term, typed: Term, notation: Text) -> Verdict:
    """Whether the `typed` answer agrees with the `derivative` of `function`, wherever that has one."""
    names, answer = sorted(function.variables | {variable}), _with_real_roots(typed)
    points = [
        point
        for point in _trial_points(names, function, answer)
        if _are_computable(point, function, derivative)
        and (_are_computable(point, answer) or math.isnan(answer.at(point)))
    ]
    try:
        with time_limit(_SECONDS):
            if not points:
                is_right = sympy.simplify(spelled_out(to_sympy(derivative - answer))) == 0
                return Verdict(is_right, "" if is_right else "It does not simplify to the derivative.")
            counterexample = _counterexample(derivative, answer, names, points)
    except OutOfTime:
        return Verdict(False, "It takes too long to compare with the derivative. Simplify it a little.")
    if counterexample is None:
        return Verdict(True)
    if answer != ZERO:  # too many mistakes lead to 0
        for wrong, hint in _likely_mistakes(function, variable, derivative, notation):
            is_the_answer = all(_are_close(point, wrong, answer) for point in points)
            if is_the_answer and not _are_close(counterexample, wrong, derivative):
                return Verdict(False, hint)
    difference = _describe_difference(function, derivative, answer, counterexample)
    return Verdict(False, f"{difference} It was read as {notation.write(typed)}.")


# ---- Comparing ----


def _with_real_roots(term: Term) -> Term:
    """To a student, x^(2/3) has a value where x is negative, so it becomes (∛x)²."""
    term = Term(term.head, *map(_with_real_roots, term.operands))
    if term.head is POWER:
        base, exponent = term.operands
        if not exponent.variables and not has_decimals(exponent):
            ratio = to_sympy(exponent)
            if ratio.is_Rational and ratio.q > 1 and ratio.q % 2:
                return Term(ROOT, base, whole(ratio.q)) ** whole(ratio.p)
    return term


def _trial_points(names: list[str], *terms: Term) -> Iterator[Point]:
    """Random points of every size, and some on either side of each constant in the terms, where a piece may start."""
    draw = random.Random(0)
    for index, scale in zip(range(_RANDOM_POINTS), itertools.cycle(_SCALES)):
        lowest = -1 if index % 3 else 0  # with many variables under logarithms, all must be positive at once
        yield {name: scale * draw.uniform(lowest, 1) for name in names}
    constants = {abs(part.at({})) for part in subterms(*terms) if not part.variables}
    largest = sorted(filter(math.isfinite, constants))[-20:]
    for constant, sign, offset, name in itertools.product(largest, (1, -1), (0.7, -0.7, 1e-4, -1e-4), names):
        point = {other: draw.uniform(0.1, 2) for other in names}
        yield point | {name: sign * constant + offset * draw.uniform(0.5, 1)}


def _are_computable(point: Point, *terms: Term) -> bool:
    """Whether they are finite there, with no power on the way so large that exact arithmetic would never end."""
    powers = {part for part in subterms(*terms) if part.operands and str(part.head) in ("exp", "**", "sinh", "cosh")}
    are_finite = all(math.isfinite(term.at(point)) for term in terms)
    return are_finite and not any(abs(power.at(point)) > 1e200 for power in powers)


def _counterexample(derivative: Term, answer: Term, names: list[str], points: list[Point]) -> Point | None:
    """The first of the points at which the two differ, or None."""
    expressions = [spelled_out(to_sympy(term)) for term in (derivative, answer)]
    if expressions[0] == expressions[1]:  # SymPy takes (√x)² for x, but it has no real value below 0
        return next((point for point in points if _has_no_real_value(answer, point)), None)

    if float in map(type, heads(derivative)) or expressions[0].has(OpCall):
        tolerance = 1e-4  # the working shows six digits of a long float, and a user's op may know only sixteen
    else:
        tolerance = 1e-12 if float in map(type, heads(answer)) else 1e-40
    # An error is relative to at least the derivative's usual size, since a tail may round to 0.
    sizes = [abs(derivative.at(point)) for point in points]
    usual_size = statistics.median(list(filter(None, sizes)) or [0])
    compute = sympy.lambdify(list(map(symbol, names)), expressions, "mpmath", dummify=True)

    def error_at(point: Point, digits: int) -> tuple[mpmath.mpf, bool]:
        """The answer's error, and whether that is too large."""
        with mpmath.workdps(digits):
            right, given = compute(*(mpmath.mpf(point[name]) for name in names))
            error = abs(right - given)
            return error, error > tolerance * max(abs(right), usual_size)

    def differ_at(point: Point) -> bool:
        is_nan = math.isnan(answer.at(point))
        try:
            rough_error, is_too_large = error_at(point, 60)
            if is_nan:  # floats may only have met 0 / 0, which more digits avoid
                return is_too_large or _has_no_real_value(answer, point)
            error, is_too_large = error_at(point, 90)
            return is_too_large and abs(rough_error - error) < 1e-3 * error  # an error of rounding would have shrunk
        except (ArithmeticError, TypeError, ValueError):
            return is_nan

    return next(filter(differ_at, points), None)


def _has_no_real_value(term: Term, point: Point) -> bool:
    """Whether it is NaN there because of a root or a logarithm of a negative number, and not of 0 / 0 or overflow."""
    return math.isnan(term.at(point)) and any(
        math.isnan(part.at(point)) and all(0 < abs(operand.at(point)) < math.inf for operand in part.operands)
        for part in subterms(term)
    )


def _are_close(point: Point, a: Term, b: Term) -> bool:
    """Whether they agree there in floats, or neither is finite."""
    first, second = a.at(point), b.at(point)
    if not math.isfinite(first + second):
        return math.isfinite(first) == math.isfinite(second)
    return math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-12)


# ---- Explaining a wrong answer ----


def _differentiated(term: Term, variable: str, wrong_step_for: Callable[[Term], Term | None]) -> Term:
    """`term` with every prime in it worked out. Each step is the right one, unless `wrong_step_for` gives another."""
    if term.head is Mark.PRIME:
        (inside,) = term.operands
        return _differentiated(wrong_step_for(inside) or use_rule(inside, variable).result, variable, wrong_step_for)
    return Term(term.head, *[_differentiated(operand, variable, wrong_step_for) for operand in term.operands])


def _likely_mistakes(function: Term, variable: str, derivative: Term, notation: Text) -> Iterator[tuple[Term, str]]:
    """The answer that each mistake leads to, with its hint: made once, and then made wherever it can be."""
    places: list[Term] = []  # every subterm that a rule is used on
    _differentiated(function.prime, variable, places.append)
    wrong_steps: dict[str, dict[Term, Term]] = {}  # by kind, and then by place
    first_hints: dict[str, str] = {}
    for place in dict.fromkeys(places):
        use = use_rule(place, variable)
        letters = {notation.write(letter): notation.write(part) for letter, part in use.parts.items()}
        for kind, wrong, template, mentions in use.mistakes:
            hint = template.format(
                *map(notation.write, mentions), term=notation.write(place), variable=variable, **letters
            )
            yield _differentiated(function.prime, variable, {place: wrong}.get), hint
            wrong_steps.setdefault(kind, {})[place] = wrong
            first_hints.setdefault(kind, hint)
    for kind, steps in wrong_steps.items():
        if len(steps) > 1:
            yield (
                _differentiated(function.prime, variable, steps.get),
                f"{first_hints[kind]} The same slip comes again.",
            )
    yield function, "That is the function itself, not its derivative."
    yield -derivative, "The sign is wrong: that is the negative of the derivative."
    for other in sorted(function.variables - {variable}):
        by_other = _differentiated(function.prime, other, lambda _: None)
        yield by_other, f"That is the derivative by {other}, not by {variable}."


def _describe_difference(function: Term, derivative: Term, answer: Term, counterexample: Point) -> str:
    """A sentence with the two values at one point, which has numbers as round as will show the difference."""

    def shows_it(point: Point) -> bool:
        beside = {name: number + 1e-7 for name, number in point.items()}
        is_a_kink = not math.isclose(derivative.at(point), derivative.at(beside), rel_tol=1e-3, abs_tol=1e-3)
        agrees = _are_close(point, derivative, answer) or _are_close(beside, derivative, answer)
        return _are_computable(point, function) and not (is_a_kink or agrees)

    candidates = [{name: float(first + index) for index, name in enumerate(counterexample)} for first in _ROUND_NUMBERS]
    for digits in 1, 2, 4, 8:
        candidates.append({name: float(f"{number:.{digits}g}") for name, number in counterexample.items()})
    point = next(filter(shows_it, candidates), counterexample)

    place = ", ".join(f"{name} = {number:.8g}" for name, number in point.items())
    right, given = derivative.at(point), answer.at(point)
    for digits in range(4, 17):
        if f"{right:.{digits}g}" != f"{given:.{digits}g}":
            yours = f"gives {given:.{digits}g}" if math.isfinite(given) else "has no value"
            sentence = f"At {place} the derivative is {right:.{digits}g}, but your answer {yours}."
            return sentence.replace(" -", " −")
    return f"At {place} it is off by a tiny amount. Write exact numbers, such as 1/3, pi or ln(2)."
