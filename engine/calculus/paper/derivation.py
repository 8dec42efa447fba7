"""A derivative worked line by line."""

import inspect
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import sympy

from ...explain.formula import FUNCTIONS, FormulaError
from ...explain.handwriting import Handwriting
from ...numbers.conversion import is_number
from ...ops.op import Op
from ...ops.spreading import evaluate
from .algebra import OutOfTime, from_sympy, spelled_out, to_sympy, within
from .checking import Verdict, judge
from .letters import LARGEST, holding, on_letters, term_of, terms_from, too_long
from .moves import BARE, Move, move_for
from .notation import LATEX, MATHML, TEXT, Sentence, Text
from .simplifying import simplified
from .terms import Mark, Term, number_term

_MOST_LINES = 80
_LARGEST_LINE = 3000
_SECONDS = 4
_MOST_PLACES = 3  # that one line uses its rule in
_WIDEST_COLUMN = 48


@dataclass(frozen=True, repr=False)
class Line:
    """One line of working: the `rule` that was used, and the whole derivative after it."""

    rule: str
    term: Term
    reason: Sentence
    variable: str

    @property
    def expression(self) -> sympy.Expr:
        """In SymPy, with a `Derivative` for each part that is still to be done."""
        return spelled_out(to_sympy(self.term, by=self.variable))

    def why(self, notation: Text = TEXT) -> str:
        """The rule, its general form, and what its letters are here."""
        return notation.sentence(self._sentence())

    def _sentence(self) -> Sentence:
        return [self.rule + ": " * bool(self.reason), *self.reason]

    def __repr__(self) -> str:
        return f"= {TEXT.write(self.term)}    {self.why()}"


class Derivation:
    """See `derive`."""

    def __init__(self, source: object, wrt: str | None) -> None:
        wrt = wrt.name if isinstance(wrt, sympy.Symbol) else wrt
        if not isinstance(wrt, str | None):
            raise TypeError(f'wrt is the name of a variable, such as "x", not {type(wrt).__name__}')
        self.function, names, wrt = _read(source, wrt)
        self.variables = names
        self.wrt = _chosen(names, wrt)
        _refuse_undefined(self.function)
        try:
            self.steps = list(self._lines())
        except OutOfTime:
            raise too_long(f"SymPy needs more than {_SECONDS} seconds for it") from None
        self._answer = self.steps[-1].term

    @property
    def answer(self) -> str:
        """The last line, as text."""
        return TEXT.write(self._answer)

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
                term = _parsed(Handwriting(answer, self.variables, is_an_answer=True, functions=self._functions()))
            else:
                term = number_term(float(answer)) if type(answer) in (int, float) else _read(answer, None)[0]  # type: ignore[arg-type]
            if strangers := sorted(term.variables - set(self.variables)):
                raise FormulaError(f"{strangers[0]} is not a variable of this formula")
            _refuse_undefined(term)
        except ValueError as error:
            return Verdict(False, f"It could not be read: {error}.")
        return judge(self.function, self.wrt, self._answer, term)

    def _functions(self) -> dict[str, Callable[..., Any]]:
        """The ops in the working that a formula cannot otherwise name, such as the user's own."""
        parts = (part for term in (self.function, self._answer) for part in term.walk())
        ops = {part.head for part in parts if isinstance(part.head, Op) and part.head.name not in FUNCTIONS}
        return {op.name: partial(evaluate, op) for op in ops if op.name.isidentifier() and not op.formula}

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
            yield Line(next(iter(moves.values())).rule, term, _reason(list(moves.values())), self.wrt)
        with within(_SECONDS):
            to_sympy(term)  # SymPy keeps what it finds, and this part cannot be left undone
        if TEXT.write(neatest := simplified(term)) != TEXT.write(term):
            yield Line("simplify", neatest, (), self.wrt)

    def _held(self) -> str:
        others = [name for name in self.variables if name != self.wrt and name in self.function.variables]
        return f"′ is ∂/∂{self.wrt}, with {', '.join(others)} held constant" if others else ""

    def __repr__(self) -> str:
        rows = [(TEXT.derivative_of(self.function, self.wrt), self._held())]
        rows += [(f"= {TEXT.write(line.term)}", line.why()) for line in self.steps]
        if (width := max(len(formula) for formula, _ in rows)) <= _WIDEST_COLUMN:
            return "\n".join(f"{formula:{width}}    {why}".rstrip() for formula, why in rows)
        return "\n".join(f"{formula}\n      {why}".rstrip() for formula, why in rows)

    @property
    def latex(self) -> str:
        """An `aligned` environment, for math mode."""
        rows = [f"& {LATEX.derivative_of(self.function, self.wrt)} && {LATEX.words(self._held())}"]
        rows += [f"&= {LATEX.write(line.term)} && {line.why(LATEX)}" for line in self.steps]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def in_mathml(self) -> list[tuple[str, str]]:
        """Each line's formula and reason, as `<math>` elements."""
        rows: list[tuple[str, Sentence]] = [(MATHML.derivative_of(self.function, self.wrt), [self._held()])]
        rows += [(MATHML.row(MATHML.sign("="), MATHML.write(line.term)), line._sentence()) for line in self.steps]
        return [(f'<math displaystyle="true">{formula}</math>', _in_clauses(why)) for formula, why in rows]

    def _repr_latex_(self) -> str:
        # Unlike MathML, this is typeset even in a notebook that is not trusted.
        return f"$\\displaystyle {self.latex}$"


def _in_clauses(sentence: Sentence) -> str:
    """A `<math>` element for each, since a browser breaks a line only between two of them."""
    ends = [at + 1 for at, part in enumerate(sentence) if isinstance(part, str) and {*",;:"} & {*part}]
    clauses = [sentence[start:end] for start, end in zip([0, *ends], [*ends, None])]
    return "".join(f"<math>{MATHML.sentence(clause)}</math>" for clause in clauses if clause)


def _read(source: object, wrt: str | None) -> tuple[Term, list[str], str | None]:
    """The formula, its variables, and the one to differentiate by if that is known."""
    if isinstance(source, str):
        writing = Handwriting(source, [wrt] if wrt else [])
        return _parsed(writing), writing.variables, wrt or writing.wrt
    if isinstance(source, sympy.Expr):
        if sympy.count_ops(source) > LARGEST:
            raise too_long(f"it has over {LARGEST} operations")
        term = from_sympy(source)
        return term, sorted(term.variables), wrt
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
    return terms[0], names, wrt


def _parsed(writing: Handwriting) -> Term:
    with on_letters():
        return term_of(writing.read(lambda name: holding(Term(name)), lambda number: holding(number_term(number))))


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


def _refuse_undefined(term: Term) -> None:
    for part in reversed(list(term.walk())):
        if not part.variables and not math.isfinite(number := part.at({})):
            name = TEXT.write(part) if part.operands else "a number in it"
            raise ValueError(f"{name} is {'not a real number' if math.isnan(number) else 'infinite, or too large'}")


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
