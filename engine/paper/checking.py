"""Judges an answer to a derivative, and guesses what went wrong with it."""

import itertools
import math
import random
import statistics
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import mpmath
import sympy

from .. import rules
from .algebra import Named, OutOfTime, has_decimals, spelled_out, symbol, to_sympy, within
from .functions import ROOT
from .moves import Slip, move_for
from .notation import Sentence, Text
from .terms import ZERO, Mark, Term, whole

Point = dict[str, float]

_SECONDS = 4
_POINTS = 60
_SCALES = 1, 3, 0.3, 10, 0.03, 100, 1e-4, 1e4
_ROUND_NUMBERS = 1, 2, 0.5, -1, 3, -2, -0.5, 0.1, 5, 10, -10
_HUGE = 1e200


@dataclass(frozen=True, repr=False)
class Verdict:
    """True if the answer is right. Otherwise `hint` says what is likely to be wrong."""

    is_right: bool
    hint: str = ""

    def __bool__(self) -> bool:
        return self.is_right

    def __repr__(self) -> str:
        return "Right." if self else f"Not right. {self.hint}"


def judge(function: Term, variable: str, truth: Term, typed: Term, notation: Text) -> Verdict:
    """Two formulas are alike if they agree, to forty digits, at many points where the function has a slope."""
    names, answer = sorted(function.variables | {variable}), _with_real_roots(typed)
    points = [point for point in _trial_points(names, [function, answer]) if _are_tame([function, truth], point)]
    points = [point for point in points if _are_tame([answer], point) or math.isnan(answer.at(point))]
    try:
        with within(_SECONDS):
            differ = _comparison(truth, answer, names, points)
            if not points:
                is_right = sympy.simplify(spelled_out(to_sympy(truth - answer))) == 0
                return Verdict(is_right, "" if is_right else "It does not simplify to the derivative.")
            witness = next(filter(differ, points), None)
    except OutOfTime:
        return Verdict(False, "It takes too long to compare with the derivative. Simplify it a little.")
    if witness is None:
        return Verdict(True)
    for wrong, hint in _likely_answers(function, variable, truth) if answer != ZERO else ():  # too many slips lead to 0
        if all(_are_close(wrong, answer, point) for point in points) and not _are_close(wrong, truth, witness):
            return Verdict(False, notation.sentence(hint))
    return Verdict(
        False, f"{_where_they_differ(function, truth, answer, witness)} It was read as {notation.write(typed)}."
    )


def _with_real_roots(term: Term) -> Term:
    """To a student, x^(2/3) has a value where x is negative: it is (∛x)²."""
    term = Term(term.head, *map(_with_real_roots, term.operands))
    if term.head is rules.POWER and not (exponent := term.operands[1]).variables and not has_decimals(exponent):
        ratio = to_sympy(exponent)
        if ratio.is_Rational and ratio.q > 1 and ratio.q % 2:
            return Term(ROOT, term.operands[0], whole(ratio.q)) ** whole(ratio.p)
    return term


def _trial_points(names: list[str], terms: list[Term]) -> Iterator[Point]:
    """Unround numbers of every size, and some on either side of each number in the formulas, where a case may start."""
    draw = random.Random(0)
    numbers = {abs(part.at({})) for term in terms for part in term.walk() if not part.variables}
    centres = [sign * number for number in sorted(filter(math.isfinite, numbers))[-20:] for sign in (1, -1)]
    for index, scale in zip(range(_POINTS), itertools.cycle(_SCALES)):
        lowest = -1 if index % 3 else 0  # with many variables under logarithms, all must be positive at once
        yield {name: scale * draw.uniform(lowest, 1) for name in names}
    for centre, offset, name in itertools.product(centres, (0.7, -0.7, 1e-4, -1e-4), names):
        yield {other: draw.uniform(0.1, 2) for other in names} | {name: centre + offset * draw.uniform(0.5, 1)}


def _are_tame(terms: Iterable[Term], point: Point) -> bool:
    """Whether they have numbers there, with nothing on the way so large that exact arithmetic would never end."""
    parts = {part for term in terms for part in term.walk()}
    return all(math.isfinite(term.at(point)) for term in terms) and not any(
        abs(part.at(point)) > _HUGE
        for part in parts
        if len(part.operands) and part.head.name in ("exp", "**", "sinh", "cosh")  # type: ignore[union-attr]
    )


def _comparison(truth: Term, answer: Term, names: list[str], points: list[Point]) -> Callable[[Point], bool]:
    sides = [spelled_out(to_sympy(term)) for term in (truth, answer)]
    if sides[0] == sides[1]:
        return lambda point: math.isnan(answer.at(point)) and _leaves_the_reals(answer, point)
    # The derivation shows six digits of a long float, and an op of the user's may know only sixteen.
    tolerance = 1e-4 if _has_floats(truth) or sides[0].has(Named) else 1e-12 if _has_floats(answer) else 1e-40
    least_size = statistics.median(
        [size for point in points if (size := abs(truth.at(point)))] or [0]
    )  # a tail may round to 0
    both = sympy.lambdify(list(map(symbol, names)), sides, "mpmath", dummify=True)

    def gap(point: Point, digits: int) -> tuple[mpmath.mpf, mpmath.mpf]:
        with mpmath.workdps(digits):
            right, given = both(*(mpmath.mpf(point[name]) for name in names))
            return abs(right - given), max(abs(right), least_size)

    def differ(point: Point) -> bool:
        if math.isnan(answer.at(point)):
            with suppress(ArithmeticError, TypeError, ValueError):  # the floats may only have met 0 / 0
                return bool(gap(point, 60)[0] > tolerance * gap(point, 60)[1]) or _leaves_the_reals(answer, point)
            return True
        with suppress(ArithmeticError, TypeError, ValueError):
            (rough, _), (fine, size) = gap(point, 60), gap(point, 90)
            return bool(fine > tolerance * size and abs(rough - fine) < 1e-3 * fine)  # rounding would have shrunk
        return False

    return differ


def _has_floats(term: Term) -> bool:
    return any(isinstance(part.head, float) for part in term.walk())


def _leaves_the_reals(term: Term, point: Point) -> bool:
    """Whether it takes a root or a logarithm of a negative number."""
    return any(
        math.isnan(part.at(point)) and all(0 != abs(operand.at(point)) < math.inf for operand in part.operands)
        for part in term.walk()
    )


def _are_close(a: Term, b: Term, point: Point) -> bool:
    first, second = a.at(point), b.at(point)
    return (
        math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-12)
        or not math.isfinite(first + second)
        and (math.isfinite(first) == math.isfinite(second))
    )


def _worked(term: Term, variable: str, slip_at: Callable[[Term], Slip | None]) -> Term:
    """`term` with every derivative in it taken, rightly except where there is a slip."""
    if term.head is Mark.PRIME:
        slip = slip_at(term.operands[0])
        return _worked((slip or move_for(term.operands[0], variable)).result, variable, slip_at)
    operands = [_worked(operand, variable, slip_at) for operand in term.operands]
    return term if not operands else Term(term.head, *operands)


def _likely_answers(function: Term, variable: str, truth: Term) -> Iterator[tuple[Term, Sentence]]:
    """What each slip leads to, if it is made once, and if it is made wherever it can be."""
    places: dict[Term, None] = {}
    _worked(function.prime, variable, places.setdefault)
    slips = {place: {slip.kind: slip for slip in move_for(place, variable).slips} for place in places}
    for place, of_kind in slips.items():
        for slip in of_kind.values():
            yield _worked(function.prime, variable, {place: slip}.get), slip.hint
    for kind in dict.fromkeys(kind for of_kind in slips.values() for kind in of_kind):
        everywhere = {place: of_kind[kind] for place, of_kind in slips.items() if kind in of_kind}
        if len(everywhere) > 1:
            hint = [*next(iter(everywhere.values())).hint, " The same slip comes again."]
            yield _worked(function.prime, variable, everywhere.get), hint
    yield function, ["That is the function itself, not its derivative."]
    yield -truth, ["The sign is wrong: that is the negative of the derivative."]
    for other in sorted(function.variables - {variable}):
        yield _worked(function.prime, other, lambda _: None), [f"That is the derivative by {other}, not by {variable}."]


def _where_they_differ(function: Term, truth: Term, answer: Term, witness: Point) -> str:
    """At round numbers if they will do. A kink does not count."""

    def shows_it(point: Point) -> bool:
        beside = {name: number + 1e-7 for name, number in point.items()}
        is_smooth = math.isclose(truth.at(point), truth.at(beside), rel_tol=1e-3, abs_tol=1e-3)
        return (
            is_smooth
            and _are_tame([function], point)
            and not any(_are_close(truth, answer, at) for at in (point, beside))
        )

    rounded = ({name: float(f"{number:.{digits}g}") for name, number in witness.items()} for digits in (1, 2, 4, 8))
    tidy = ({name: float(number + index) for index, name in enumerate(witness)} for number in _ROUND_NUMBERS)
    point = next(filter(shows_it, itertools.chain(tidy, rounded)), witness)
    right, given = truth.at(point), answer.at(point)
    place = ", ".join(f"{name} = {number:.8g}" for name, number in point.items())
    digits = next((digits for digits in range(4, 17) if f"{right:.{digits}g}" != f"{given:.{digits}g}"), None)
    if digits is None:
        return f"At {place} it is off by a tiny amount. Write exact numbers, such as 1/3, pi or ln(2)."
    yours = f"gives {given:.{digits}g}" if math.isfinite(given) else "has no value"
    return f"At {place} the derivative is {right:.{digits}g}, but your answer {yours}.".replace("-", "−").replace(
        "e−", "e-"
    )
