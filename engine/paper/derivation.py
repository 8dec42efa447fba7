"""`Derivation`: a derivative worked line by line, which is what `cg.derive` returns.

The working starts as the function with a prime on it. Each line uses one rule on some of the primes that are left, and
when there are none, a last line simplifies:

    (5x²)′ = 5(x²)′ = 5 · 2x = 10x
"""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy

from ..core.numbers import is_number
from ..core.op import Op
from ..core.pickling import stored
from ..rules import DIVIDE, EXP, LOG, SIGMOID
from .algebra import OutOfTime, from_sympy, spelled_out, time_limit, to_sympy, with_undefined_functions
from .checking import Verdict, judge
from .differentiation import RuleUse, use_rule
from .formula import Formula, read_answer, read_formula
from .letters import terms_from
from .notation import Sentence, Text
from .refusals import MAX_SIZE, too_long
from .simplifying import simplified
from .terms import Mark, Term, number_term, subterms
from .typesetting import LaTeX, MathML

_SECONDS = 10
_MAX_LINES = 80
_MAX_LINE_SIZE = 3000
_MAX_USES_SHOWN = 3  # of a rule, in one line
_MAX_COLUMN_WIDTH = 48  # if a formula is wider, the reasons are printed under the formulas and not beside them
_TRIVIAL_RULES = "constant rule", "variable rule"
_SHORT_RULES = *_TRIVIAL_RULES, "power rule", "constant multiple rule"


@stored
@dataclass(frozen=True, repr=False)
class Line:
    """One line of working: the `rule` that was used, and the whole derivative after it."""

    rule: str
    term: Term
    reason: Sentence
    variable: str
    notation: Text = Text()  # an older pickle has none

    @property
    def expression(self) -> sympy.Expr:
        """The line in SymPy, with a `Derivative` for each part that is still to be done."""
        return with_undefined_functions(spelled_out(to_sympy(self.term, wrt=self.variable)))

    def why(self, notation: Text | None = None) -> str:
        """The rule, its general form, and what its letters are here."""
        return (notation or self.notation).sentence(self._sentence())

    def _sentence(self) -> Sentence:
        return [f"{self.rule}: ", *self.reason] if self.reason else [self.rule]

    def __repr__(self) -> str:
        return f"= {self.notation.write(self.term)}    {self.why()}"


@stored
class Derivation:
    """The derivative of `function` by `wrt`, with a `Line` in `steps` for each rule that it takes. See `derive`."""

    def __init__(self, source: object, wrt: str | None) -> None:
        wrt = wrt.name if isinstance(wrt, sympy.Symbol) else wrt
        if not isinstance(wrt, str | None):
            raise TypeError(f'wrt is the name of a variable, such as "x", not {type(wrt).__name__}')
        formula = _read(source, wrt)
        self.function, self.variables, self._spellings = formula.term, formula.variables, formula.spellings
        self.wrt = _chosen_variable(self.variables, wrt or formula.wrt)
        self._text = Text(self._spellings)
        self._typed = {"function": source, "wrt": wrt} if isinstance(source, str) else None
        if self.function.size > MAX_SIZE:
            raise too_long(
                f"it has {self.function.size:,} numbers, letters and operations, and the limit is {MAX_SIZE}"
            )
        self._refuse_undefined(self.function)
        try:
            with time_limit(_SECONDS):
                self.steps = list(self._work())
        except OutOfTime:
            raise too_long(f"SymPy needs more than {_SECONDS} seconds for it") from None
        self._answer = self.steps[-1].term

    def __getstate__(self) -> dict[str, Any]:
        """A pickle keeps the exercise and not the working, so it names as little of this package as it can."""
        return self._typed or {"function": self.function, "variables": self.variables, "wrt": self.wrt}

    def __setstate__(self, state: dict[str, Any]) -> None:
        function = state["function"]
        source = function if isinstance(function, str) else Formula(function, state["variables"])
        Derivation.__init__(self, source, state["wrt"])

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
            elif type(answer) is int or type(answer) is float:
                term = number_term(float(answer))
            else:
                term = _read(answer, None).term
            if foreign := term.variables.difference(self.variables):
                raise ValueError(f"{min(foreign)} is not a variable of this formula")
            self._refuse_undefined(term)
        except ValueError as error:
            return Verdict(False, f"It could not be read: {error}.")
        return judge(self.function, self.wrt, self._answer, term, self._text)

    # ---- Working ----

    def _refuse_undefined(self, term: Term) -> None:
        """Refuse a constant such as ln(−1) or 1/0. The message names the innermost one."""
        for part in reversed(list(subterms(term))):
            if part.head is DIVIDE and not part.operands[1].variables and part.operands[1].at({}) == 0:
                raise ValueError(f"{self._text.write(part)} divides by zero")
            if not part.variables and not math.isfinite(part.at({})):
                name = self._text.write(part) if part.operands else "a number in it"
                fault = "not a real number" if math.isnan(part.at({})) else "infinite, or too large"
                raise ValueError(f"{name} is {fault}")

    def _work(self) -> Iterator[Line]:
        term, count = self.function.prime, 0
        while primes := [part for part in subterms(term) if part.head is Mark.PRIME]:
            count += 1
            if count > _MAX_LINES:
                raise too_long(f"it needs more than {_MAX_LINES} lines")
            if term.size > _MAX_LINE_SIZE:
                raise too_long("its lines grow too long")
            uses = _for_one_line({prime: use_rule(prime.operands[0], self.wrt) for prime in primes})
            term = term.replace({prime: use.result for prime, use in uses})
            yield Line(self._rule_name(*uses[0]), term, _reason([use for _, use in uses]), self.wrt, self._text)
        neatest = simplified(term)
        if self._text.write(neatest) != self._text.write(term):
            yield Line("simplify", neatest, (), self.wrt, self._text)

    def _rule_name(self, prime: Term, use: RuleUse) -> str:
        """It is the arctan rule to someone who typed arctan, but nobody speaks of the e rule or the σ rule."""
        op = prime.operands[0].head
        if isinstance(op, Op) and use.rule == f"{op.name} rule" and op not in (EXP, LOG, SIGMOID):
            return f"{self._spellings.get(op, op.name)} rule"
        return use.rule

    # ---- Showing ----

    def _rows(self, notation: Text) -> Iterator[tuple[str, Sentence]]:
        """The formula and the reason of each row, starting with the exercise itself."""
        held = [name for name in self.variables if name != self.wrt and name in self.function.variables]
        note = f"′ is ∂/∂{self.wrt}, with {', '.join(held)} held constant" if held else ""
        yield notation.derivative_of(self.function, self.wrt), [note]
        for line in self.steps:
            yield notation.EQUALS % notation.write(line.term), line._sentence()

    def __repr__(self) -> str:
        rows = list(self._rows(self._text))
        width = max(len(formula) for formula, _ in rows)
        layout = "{0:{width}}    {1}" if width <= _MAX_COLUMN_WIDTH else "{0}\n      {1}"
        return "\n".join(
            layout.format(formula, self._text.sentence(why), width=width).rstrip() for formula, why in rows
        )

    @property
    def latex(self) -> str:
        """The whole working as an `aligned` environment, for math mode."""
        latex = LaTeX(self._spellings)
        rows = [f"&{formula} && {latex.sentence(why)}" for formula, why in self._rows(latex)]
        return "\\begin{aligned}\n" + " \\\\\n".join(rows) + "\n\\end{aligned}"

    def in_mathml(self) -> list[tuple[str, str]]:
        """Each row's formula and reason, as `<math>` elements."""
        mathml = MathML(self._spellings)
        return [(f'<math displaystyle="true">{row}</math>', mathml.clauses(why)) for row, why in self._rows(mathml)]

    def _repr_latex_(self) -> str:
        # Unlike MathML, this is typeset even in a notebook that is not trusted.
        return f"$\\displaystyle {self.latex}$"


def _read(source: object, wrt: str | None) -> Formula:
    """The Formula for text, a SymPy expression or a function."""
    if isinstance(source, Formula):
        return source
    if isinstance(source, str):
        formula = read_formula(source, [wrt] if wrt else [])
        if wrt and formula.is_a_derivative and formula.wrt != wrt:
            raise ValueError(f"the formula asks for the derivative by {formula.wrt}, and wrt by {wrt}")
        return formula
    if isinstance(source, sympy.Expr):
        if sympy.count_ops(source) > MAX_SIZE:
            raise too_long(f"it has over {MAX_SIZE} operations")
        term = from_sympy(source, in_decimals=False)
        return Formula(term, sorted(term.variables))
    if not callable(source):
        advice = "" if is_number(source) else "; cg.explain works through a Value's graph"
        raise TypeError(
            f'derive takes a formula such as "x^2 sin(x)" or a function, not {type(source).__name__}{advice}'
        )
    names = _required_parameters(source) or ["x"]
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


def _required_parameters(function: Callable[..., object]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some, such as np.sin, have no signature
        return []
    return [each.name for each in parameters if each.kind < each.VAR_POSITIONAL and each.default is each.empty]


def _chosen_variable(names: Sequence[str], wrt: str | None) -> str:
    if not names:
        return wrt or "x"
    if wrt is None and len(names) > 1:
        raise ValueError(f'there are several variables, {", ".join(names)}: choose one, as in wrt="{names[0]}"')
    if wrt not in (None, *names):
        raise ValueError(f"{wrt} is not a variable of this formula, which has {', '.join(names)}")
    return wrt or names[0]


def _for_one_line(uses: dict[Term, RuleUse]) -> list[tuple[Term, RuleUse]]:
    """Which primes the next line works out, each with its rule's use. They all take the same rule.

    That is the leftmost rule, except that the trivial ones wait until the end. A short rule is used everywhere at once,
    one with letters to explain in a single place, and any other in a few.
    """
    first = min(uses.values(), key=lambda use: use.rule in _TRIVIAL_RULES)
    due = [(prime, use) for prime, use in uses.items() if use.rule == first.rule]
    if first.rule in _SHORT_RULES:
        return due
    return due[:1] if first.parts else [(prime, use) for prime, use in due if not use.parts][:_MAX_USES_SHOWN]


def _reason(uses: list[RuleUse]) -> Sentence:
    """The rule's general form and what its letters stand for, such as "(xⁿ)′ = n xⁿ⁻¹, with n = 2; n = 3"."""
    forms = _listed("; ", [use.form for use in uses])
    meanings = _listed(
        "; ",
        [
            _listed(", ", [(letter, " = ", part) for letter, part in use.parts.items() if letter != part])
            for use in uses
        ],
    )
    return [*forms, ", with ", *meanings] if meanings else forms


def _listed(separator: str, sentences: Iterable[Sentence]) -> Sentence:
    """The first few different sentences as one, with the separator between them."""
    different = list(dict.fromkeys(tuple(sentence) for sentence in sentences if sentence))
    parts = [part for sentence in different[:_MAX_USES_SHOWN] for part in (separator, *sentence)]
    if len(different) > _MAX_USES_SHOWN:
        parts.append(f"{separator}and so on")
    return parts[1:]
