"""A derivative worked line by line."""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy

from .. import rules
from ..core.numbers import is_number
from ..core.op import Op
from .algebra import OutOfTime, from_sympy, spelled_out, to_sympy, with_undefined_functions, within
from .checking import Verdict, judge
from .formula import Formula, read_answer, read_formula
from .letters import LARGEST, terms_from, too_long
from .moves import BARE, Move, move_for
from .notation import LaTeX, MathML, Sentence, Text
from .simplifying import simplified
from .terms import Mark, Term, number_term

_MOST_LINES = 80
_LARGEST_LINE = 3000
_SECONDS = 10
_MOST_PLACES = 3  # that one line uses its rule in
_WIDEST_COLUMN = 48
_NAMED_IN_WORDS = rules.EXP, rules.LOG, rules.SIGMOID  # not the e rule, or the σ rule


@dataclass(frozen=True, repr=False)
class Line:
    """One line of working: the `rule` that was used, and the whole derivative after it."""

    rule: str
    term: Term
    reason: Sentence
    variable: str
    notation: Text

    @property
    def expression(self) -> sympy.Expr:
        """In SymPy, with a `Derivative` for each part that is still to be done."""
        return with_undefined_functions(spelled_out(to_sympy(self.term, by=self.variable)))

    def why(self, notation: Text | None = None) -> str:
        """The rule, its general form, and what its letters are here."""
        return (notation or self.notation).sentence(self._sentence())

    def _sentence(self) -> Sentence:
        return [self.rule + ": " * bool(self.reason), *self.reason]

    def __repr__(self) -> str:
        return f"= {self.notation.write(self.term)}    {self.why()}"


class Derivation:
    """See `derive`."""

    def __init__(self, source: object, wrt: str | None) -> None:
        wrt = wrt.name if isinstance(wrt, sympy.Symbol) else wrt
        if not isinstance(wrt, str | None):
            raise TypeError(f'wrt is the name of a variable, such as "x", not {type(wrt).__name__}')
        formula = _read(source, wrt)
        self.function, self.variables, self._spellings = formula.term, formula.variables, formula.spellings
        self.wrt, self._text = _chosen(self.variables, wrt or formula.wrt), Text(self._spellings)
        if (size := self.function.size) > LARGEST:
            raise too_long(f"it has {size:,} numbers, letters and operations, and the limit is {LARGEST}")
        self._refuse_undefined(self.function)
        try:
            with within(_SECONDS):
                self.steps = list(self._lines())
        except OutOfTime:
            raise too_long(f"SymPy needs more than {_SECONDS} seconds for it") from None
        self._answer = self.steps[-1].term

    @property
    def answer(self) -> str:
        """The last line, as text."""
        return self._text.write(self._answer)

    @cached_property
    def result(self) -> sympy.Expr:
        """The derivative as a SymPy expression, in real symbols."""
        return self.steps[-1].expression

    def check(self, answer: object) -> Verdict:
        """True for any answer that is equivalent to the derivative. Otherwise false, with a `.hint`."""
        if not isinstance(answer, str | int | float | sympy.Expr) and not callable(answer):
            raise TypeError(f'an answer is a formula such as "2x", not {type(answer).__name__}')
        try:
            if isinstance(answer, str):
                term = read_answer(answer, self.variables, [self.function, self._answer])
            else:
                term = number_term(float(answer)) if type(answer) in (int, float) else _read(answer, None).term  # type: ignore[arg-type]
            if strangers := sorted(term.variables - set(self.variables)):
                raise ValueError(f"{strangers[0]} is not a variable of this formula")
            self._refuse_undefined(term)
        except ValueError as error:
            return Verdict(False, f"It could not be read: {error}.")
        return judge(self.function, self.wrt, self._answer, term, self._text)

    def _refuse_undefined(self, term: Term) -> None:
        for part in reversed(list(term.walk())):
            if part.head is rules.DIVIDE and not part.operands[1].variables and part.operands[1].at({}) == 0:
                raise ValueError(f"{self._text.write(part)} divides by zero")
            if not part.variables and not math.isfinite(number := part.at({})):
                name = self._text.write(part) if part.operands else "a number in it"
                raise ValueError(f"{name} is {'not a real number' if math.isnan(number) else 'infinite, or too large'}")

    def _lines(self) -> Iterator[Line]:
        term = self.function.prime
        for count in range(_MOST_LINES + 1):
            pending = dict.fromkeys(part for part in term.walk() if part.head is Mark.PRIME)
            if not pending:
                break
            if count == _MOST_LINES or term.size > _LARGEST_LINE:
                raise too_long(
                    f"it needs more than {_MOST_LINES} lines" if count == _MOST_LINES else "its lines grow too long"
                )
            moves = _next_moves({prime: move_for(prime.operands[0], self.wrt) for prime in pending})
            term = term.replace({prime: move.result for prime, move in moves.items()})
            yield Line(
                self._rule_of(*next(iter(moves.items()))), term, _reason(list(moves.values())), self.wrt, self._text
            )
        if self._text.write(neatest := simplified(term)) != self._text.write(term):
            yield Line("simplify", neatest, (), self.wrt, self._text)

    def _rule_of(self, prime: Term, move: Move) -> str:
        """It is the arctan rule to someone who typed arctan."""
        op = prime.operands[0].head
        is_named_for_it = isinstance(op, Op) and move.rule == f"{op.name} rule" and op not in _NAMED_IN_WORDS
        return f"{self._spellings.get(op, op.name)} rule" if is_named_for_it else move.rule  # type: ignore

    def _held(self) -> str:
        others = [name for name in self.variables if name != self.wrt and name in self.function.variables]
        return f"′ is ∂/∂{self.wrt}, with {', '.join(others)} held constant" if others else ""

    def __repr__(self) -> str:
        rows = [(self._text.derivative_of(self.function, self.wrt), self._held())]
        rows += [(f"= {self._text.write(line.term)}", line.why()) for line in self.steps]
        if (width := max(len(formula) for formula, _ in rows)) <= _WIDEST_COLUMN:
            return "\n".join(f"{formula:{width}}    {why}".rstrip() for formula, why in rows)
        return "\n".join(f"{formula}\n      {why}".rstrip() for formula, why in rows)

    @property
    def latex(self) -> str:
        """An `aligned` environment, for math mode."""
        latex = LaTeX(self._spellings)
        rows = [f"& {latex.derivative_of(self.function, self.wrt)} && {latex.words(self._held())}"]
        rows += [f"&= {latex.write(line.term)} && {line.why(latex)}" for line in self.steps]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def in_mathml(self) -> list[tuple[str, str]]:
        """Each line's formula and reason, as `<math>` elements."""
        mathml = MathML(self._spellings)
        rows: list[tuple[str, Sentence]] = [(mathml.derivative_of(self.function, self.wrt), [self._held()])]
        rows += [(mathml.row(mathml.sign("="), mathml.write(line.term)), line._sentence()) for line in self.steps]
        return [(f'<math displaystyle="true">{formula}</math>', _in_clauses(why, mathml)) for formula, why in rows]

    def _repr_latex_(self) -> str:
        # Unlike MathML, this is typeset even in a notebook that is not trusted.
        return f"$\\displaystyle {self.latex}$"


def _in_clauses(sentence: Sentence, mathml: MathML) -> str:
    """A `<math>` element for each, since a browser breaks a line only between two of them."""
    ends = [at + 1 for at, part in enumerate(sentence) if isinstance(part, str) and {*",;:"} & {*part}]
    clauses = [sentence[start:end] for start, end in zip([0, *ends], [*ends, None])]
    return "".join(f"<math>{mathml.sentence(clause)}</math>" for clause in clauses if clause)


def _read(source: object, wrt: str | None) -> Formula:
    if isinstance(source, str):
        formula = read_formula(source, [wrt] if wrt else [])
        if wrt and formula.is_a_derivative and formula.wrt != wrt:
            raise ValueError(f"the formula asks for the derivative by {formula.wrt}, and wrt by {wrt}")
        return formula
    if isinstance(source, sympy.Expr):
        if sympy.count_ops(source) > LARGEST:
            raise too_long(f"it has over {LARGEST} operations")
        term = from_sympy(source, in_decimals=False)
        return Formula(term, sorted(term.variables))
    if not callable(source):
        advice = "; cg.explain works through a Value's graph" * (not is_number(source))
        raise TypeError(
            f'derive takes a formula such as "x^2 sin(x)" or a function, not {type(source).__name__}{advice}'
        )
    names = _arguments(source)
    try:
        terms = terms_from(source, list(map(Term, names)))
    except TypeError as error:
        error.add_note(
            "Write a function of single numbers with cg. functions: cg.sin for math.sin, and ** for a power."
        )
        raise
    if len(terms) != 1:
        raise ValueError(f"derive needs a function with one output, not {len(terms)}")
    return Formula(terms[0], names)


def _arguments(function: Callable[..., Any]) -> list[str]:
    try:
        arguments = inspect.signature(function).parameters.values()
    except ValueError:  # as for np.sin
        return ["x"]
    return [
        given.name for given in arguments if given.kind < given.VAR_POSITIONAL and given.default is given.empty
    ] or ["x"]


def _chosen(names: Sequence[str], wrt: str | None) -> str:
    if wrt is None and len(names) > 1:
        raise ValueError(f'there are several variables, {", ".join(names)}: choose one, as in wrt="{names[0]}"')
    if wrt is not None and names and wrt not in names:
        raise ValueError(f"{wrt} is not a variable of this formula, which has {', '.join(names)}")
    return wrt or [*names, "x"][0]


def _next_moves(moves: dict[Term, Move]) -> dict[Term, Move]:
    """The first rule that is due, in a few of its places. What a reader would do at a glance waits until the end."""
    rule = min((move.rule for move in moves.values()), key=lambda rule: rule in BARE)
    due = [(prime, move) for prime, move in moves.items() if move.rule == rule]
    is_short = rule in (*BARE, "power rule", "constant multiple rule")
    alike = [(prime, move) for prime, move in due if is_short or move.form == due[0][1].form or not move.parts]
    return dict(alike if is_short else alike[: 1 if due[0][1].parts else _MOST_PLACES])


def _reason(moves: list[Move]) -> Sentence:
    def joined(sentences: Sequence[Sentence], between: str) -> list[str | Term]:
        shown = list(dict.fromkeys(map(tuple, sentences)))
        parts = [part for sentence in shown[:_MOST_PLACES] for part in (between, *sentence)][1:]
        return parts + [f"{between}and so on"] * (len(shown) > _MOST_PLACES)

    places = [
        joined([(letter, " = ", part) for letter, part in move.parts if letter != part], ", ")
        for move in moves
        if move.parts
    ]
    return [
        *joined([move.form for move in moves], "; "),
        *[", with "] * any(places),
        *joined(list(filter(None, places)), "; "),
    ]
