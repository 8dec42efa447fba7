"""Builds a term from a formula's tokens."""

import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction
from functools import reduce

from .. import rules
from ..core.op import Op
from ..core.primitives import Primitive
from ..ops import choices, exponentials, rounding
from ..ops.registry import SPELLINGS
from .functions import INVERSE_OF, LOG_TO_A_BASE, OP_NAMED, ROOT, is_unknown, unknown_function
from .letters import terms_from
from .terms import ONE, PI, TWO, ZERO, E, Term, applied, cases, number_term, whole
from .words import END, FormulaError, Token, ambiguous, refuse_vectors

DEEPEST = 50

_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}
_RELATIONS = {"<": Primitive.LT, "<=": Primitive.LE, "!=": Primitive.NE, "==": Primitive.EQ, "=": Primitive.EQ}
_MIRRORED = {">": Primitive.LT, ">=": Primitive.LE}


def _root(x: Term, index: Term) -> Term:
    if index == TWO:
        return Term(exponentials.SQRT, x)
    return Term(ROOT, x, index) if index.is_whole and index.at({}) > 2 else x ** (ONE / index)


def _logarithm(x: Term, base: Term = E) -> Term:
    return Term(rules.LOG, x) if base == E else Term(LOG_TO_A_BASE, x, base)


def _step(x: Term) -> Term:
    return cases([(Term(Primitive.LT, ZERO, x), ONE)], ZERO)


# The functions that are not just an op on their arguments.
_BUILDERS: dict[str, Callable[..., Term]] = {
    "log": _logarithm,
    "root": _root,
    "cbrt": lambda x: _root(x, whole(3)),
    "step": _step,
    "heaviside": _step,
    "round": lambda x, digits=ZERO: Term(rounding.ROUND, x, digits),
    "pow_": lambda base, exponent: base**exponent,
    "square_": lambda x: x**TWO,
    "clip_": lambda x, low, high: terms_from(choices.clip, [x, low, high])[0],
    "where": lambda condition, a, b: applied(choices.WHERE, [condition, a, b]),
}


class Parser:
    """One method for each level of precedence, loosest first."""

    def __init__(self, tokens: Sequence[Token], functions: Mapping[str, Op], known: Collection[str]) -> None:
        self._tokens, self._functions, self._known = [*tokens, END], functions, known
        self._position = self._depth = 0
        self._open: list[str] = []
        self.spellings: dict[Op, str] = {}

    def whole(self) -> Term:
        """All the tokens."""
        term = self._choice()
        if self._next != END:
            raise self._unexpected(self._next)
        return term

    # ---- Tokens ----

    @property
    def _next(self) -> Token:
        return self._ahead(0)

    def _ahead(self, count: int) -> Token:
        index = self._position + count
        return self._tokens[index] if 0 <= index < len(self._tokens) else END

    def _take(self) -> Token:
        self._position += 1
        return self._ahead(-1)

    def _takes(self, *texts: str) -> bool:
        return self._next.text in texts and bool(self._take())

    def _typed(self, start: int, end: int | None = None) -> str:
        """The tokens from `start`, as they were typed."""
        tokens = self._tokens[start : self._position if end is None else end]
        return "".join(" " * token.follows_a_space + token.text for token in tokens).strip().replace("§", "_")

    def _rest_of_the_factor(self) -> str:
        """For a message: what is about to be read."""
        start = self._position
        self._takes("*", "/")
        self._power()
        return self._typed(start)

    def _touches(self, *kinds: str) -> bool:
        """Whether a token of one of these kinds, or with one of these texts, comes next with no space before it."""
        return not self._next.follows_a_space and (self._next.kind in kinds or self._next.text in kinds)

    def _touches_a_denominator(self) -> bool:
        return self._touches("/") and self._ahead(1).kind == "number" and not self._ahead(1).follows_a_space

    def _unexpected(self, token: Token) -> FormulaError:
        if token.text == "'":
            return FormulaError("a prime can only follow a function's letter, as in f'(x)")
        return FormulaError(f"unexpected {token.text!r} in the formula" if token.text else "the formula ends too soon")

    # ---- Operators ----

    def _choice(self) -> Term:
        """`a if condition else b`. A comparison on its own is 1 or 0."""
        branches, value = [], self._condition(may_be_an_equation=False)
        while self._takes("if"):
            branches.append((self._condition(), value))
            self._takes(",")
            if not self._takes("else"):
                raise FormulaError("an `if` needs its `else`, as in: x if x > 0 else 0")
            value = self._sum()
        return reduce(lambda rest, branch: applied(choices.WHERE, [*branch, rest]), reversed(branches), value)

    def _condition(self, may_be_an_equation: bool = True) -> Term:
        alternatives = [self._comparison(may_be_an_equation or bool(self._open))]
        while self._next.text in ("and", "or"):
            if self._take().text == "or":
                alternatives.append(self._comparison())
            else:
                alternatives[-1] = Term(Primitive.AND, alternatives[-1], self._comparison())
        return reduce(lambda a, b: Term(Primitive.OR, a, b), alternatives)

    def _comparison(self, may_be_an_equation: bool = True) -> Term:
        left, links = self._sum(), []
        while self._next.text in (*_RELATIONS, *_MIRRORED) and (may_be_an_equation or self._next.text != "="):
            sign, right = self._take().text, self._sum()
            links.append(
                Term(_MIRRORED[sign], right, left) if sign in _MIRRORED else Term(_RELATIONS[sign], left, right)
            )
            left = right
        return reduce(lambda a, b: Term(Primitive.AND, a, b), links) if links else left

    def _sum(self) -> Term:
        total = self._product()
        while self._next.text in ("+", "-"):
            total = total + self._product() if self._take().text == "+" else total - self._product()
        return total

    def _product(self) -> Term:
        start, slash = self._position, None
        product = self._signed()
        while self._next.text in ("*", "/") or self._is_an_implied_product():
            if self._next.text in ("*", "/"):
                slash = self._position if self._next.text == "/" else None
                self._take()
            else:
                self._check_implied_product(start, slash)
                slash = None
            product = product * self._signed() if slash is None else product / self._signed()
        return product

    def _is_an_implied_product(self) -> bool:
        return self._open[-1:] != ["|"] if self._next.text == "|" else self._next.starts_an_operand

    def _check_implied_product(self, start: int, slash: int | None) -> None:
        last, following = self._ahead(-1), self._next
        is_a_fraction = self._ahead(-3).kind == last.kind == "number" and following.follows_a_space  # as in 1/2 x
        if slash is not None and not is_a_fraction:
            top, bottom, rest = self._typed(start, slash), self._typed(slash + 1), self._rest_of_the_factor()
            ambiguous(self._typed(start), f"{top}/({bottom} {rest})", f"({top}/{bottom}) {rest}")
        # cos(x²) 2x is a product, but (x + 1)2 may be a power that lost its place when it was pasted.
        is_a_factor = self._ahead(1).starts_an_operand or self._ahead(1).text == "^"
        is_a_factor |= following.follows_a_space and last.kind == "symbol"
        if following.kind == "number" and (last.kind == "number" or not is_a_factor):
            raise FormulaError(f"an operator is missing between {last.text!r} and {following.text!r}")
        fraction = re.match(r"\\frac\{\d+}(\{\d+}|\d)", self._typed(self._position, self._position + 7))
        if fraction and last.kind == "number" and self._ahead(-2).text != "^":
            ambiguous(last.text + fraction[0], f"({last.text} + {fraction[0]})", rf"{last.text} \cdot {fraction[0]}")

    def _signed(self) -> Term:
        if self._next.text not in ("+", "-"):
            return self._power()
        return -self._nested(self._signed) if self._take().text == "-" else self._nested(self._signed)

    def _nested(self, read: Callable[[], Term]) -> Term:
        self._depth += 1
        if self._depth > DEEPEST:
            raise FormulaError(f"the formula is nested too deeply: the limit is {DEEPEST} levels")
        term = read()
        self._depth -= 1
        return term

    def _power(self) -> Term:
        start, base = self._position, self._atom()
        caret = self._position
        if not self._takes("^", "**"):
            return base
        exponent = self._nested(self._signed)  # so that a^b^c is a^(b^c), and a^-1 needs no brackets
        if exponent.head == "T" not in self._known and (isinstance(base.head, str) or self._next.starts_an_operand):
            refuse_vectors(self._typed(start))
        if base.head == "E" not in self._known and exponent.variables:
            ambiguous(self._typed(start), "e^... for the exponential", "another letter for the variable")
        if self._tokens[caret].text == "^" and self._may_run_on(base, exponent):
            written, inside, rest = self._typed(start, caret), self._typed(caret + 1), self._rest_of_the_factor()
            ambiguous(self._typed(start), f"{written}^({inside}{rest})", f"({written}^{inside}){rest}")
        if base == E:
            self.spellings.setdefault(rules.EXP, "e")
            return Term(rules.EXP, exponent)
        return base**exponent

    def _may_run_on(self, base: Term, exponent: Term) -> bool:
        """Whether what comes next could be meant as part of an exponent that has no brackets."""
        last = self._ahead(-1)
        if last.kind == "symbol":
            return False
        if self._touches_a_denominator() and exponent.variables:
            return exponent.head is rules.NEGATE  # as in e^-x^2/2
        if self._touches("/") and last.text == "1":
            return True
        if self._touches_a_denominator() and last.text.isdigit() and self._ahead(1).text in ("2", "3", "4", "5"):
            return math.gcd(int(last.text), int(self._ahead(1).text)) == 1  # x^3/2, but not x^2/2
        if last.kind == "number" and base.variables:  # x^2y is x² y
            return False
        return self._touches("variable", "constant") or (last.kind == "number" and self._touches("("))

    # ---- Operands ----

    def _atom(self) -> Term:
        return self._nested(self._operand)

    def _operand(self) -> Term:
        start, token = self._position, self._take()
        if token.kind == "number":
            if not math.isfinite(number := float(token.text)) or (
                number == 0 and Fraction(token.text.lower().split("e")[0])
            ):
                raise FormulaError(f"{token.text} is too large or too small for a float")
            return Term(Fraction(token.text) if number else Fraction(0))
        if token.kind == "variable" and self._touches("[") and self._ahead(2).text == "]":
            place = self._ahead(1).text
            ambiguous(f"{token.text}[{place}]", f"{token.text}_{place}", f"{token.text}*{place}")
        if token.kind in ("variable", "constant"):
            return Term(token.text) if token.kind == "variable" else E if token.text == "e" else PI
        if token.kind == "function":
            return self._function(token.text)
        if token.text == r"\frac":
            return self._atom() / self._latex_argument()
        if token.text in ("√", r"\sqrt"):
            index = self._atom() if self._next.text == "[" and self._is_an_index() else TWO
            return _root(self._radicand(start), index)
        if token.text not in _CLOSERS:
            raise self._unexpected(token)
        inside, *more = self._bracketed(token.text)
        if more:
            raise self._unexpected(Token("symbol", ","))
        if token.text == "|" and inside.head is choices.ABS:
            refuse_vectors(self._typed(start))
        return Term(choices.ABS, inside) if token.text == "|" else inside

    def _is_an_index(self) -> bool:
        """The 3 of √[3]x, as against the brackets of √[x + 1]."""
        return self._ahead(2).text == "]" and (self._ahead(3).starts_an_operand or self._ahead(3).text == "|")

    def _latex_argument(self) -> Term:
        """Without braces it is one character, which the writer of 1 over 23 may not know."""
        token = self._next
        if token.kind == "number" and len(token.text) > 1:
            ambiguous(token.text, f"{{{token.text}}}", f"{{{token.text[0]}}} {token.text[1:]}")
        return self._atom()

    def _radicand(self, start: int) -> Term:
        inner, radicand = self._position, self._atom()
        is_bare = self._ahead(-1).kind != "symbol"
        if is_bare and (self._touches("variable", "constant", "function") or self._next.text == "^"):
            sign, inside, rest = self._typed(start, inner), self._typed(inner), "^" * self._takes("^")
            rest += self._rest_of_the_factor()
            ambiguous(self._typed(start), f"{sign}({inside}{rest})", f"({sign}({inside})){rest}")
        return radicand

    def _bracketed(self, opener: str) -> list[Term]:
        self._open.append(opener)
        terms = [self._choice()]
        while self._takes(","):
            terms.append(self._choice())
        if (closer := self._take()).text != _CLOSERS[self._open.pop()]:
            raise self._unexpected(closer) if closer.text else FormulaError(f"a {opener!r} is never closed")
        return terms

    # ---- Functions ----

    def _function(self, typed: str) -> Term:
        start, name = self._position - 1, typed if typed in self._functions or len(typed) == 1 else typed.lower()
        while len(typed) == 1 and self._takes("'"):
            name += "′"
        op = self._functions.get(name) or unknown_function(name)
        base = [self._atom()] if name == "log" and self._takes("§") else []
        exponent = None
        if self._takes("^", "**"):
            exponent = -self._atom() if self._takes("-") else self._atom()
        digits = self._ahead(-1).text
        if (base or exponent) and re.fullmatch(r"(?!10$)\d\d+", digits) and self._next.kind == "variable":
            head = self._typed(start, self._position - 1)
            ambiguous(head + digits, f"{head}{digits[0]} {digits[1:]}", f"{head}{{{digits}}}")
        if exponent == -ONE:
            if name not in INVERSE_OF:
                ambiguous(f"{typed}^-1", f"1/{typed}(...)", "the inverse's own name")
            op, name, exponent = INVERSE_OF[name], f"{name}⁻¹", None

        if self._next.text in ("(", "[", "{"):
            arguments = self._bracketed(self._take().text)
        elif is_unknown(op) or not (self._next.starts_an_operand or self._next.text in ("|", "-")):
            raise FormulaError(f"{typed} is a function, and needs an argument, as in {name}(x)")
        else:
            arguments = [self._radicand(start) if op in (exponentials.SQRT, ROOT) else self._bare_argument(start, op)]
        if name == "log" and len(arguments) == 2 and arguments[1].variables and not arguments[0].variables:
            ambiguous(self._typed(start), "log_2(x) for a base of 2", "log_x(2)")  # programs disagree on the order
        term = self._applied(name, op, arguments + base)
        if term.head is op and op is not ROOT and not op.formula:
            self.spellings.setdefault(op, name)
        return term if exponent is None else term**exponent

    def _bare_argument(self, start: int, op: Op) -> Term:
        """`sin 2x cos x` is sin(2x) cos(x)."""
        inner, argument = self._position, self._nested(self._signed)
        is_minus_one = argument == -ONE
        while self._touches("variable", "constant") and not is_minus_one:
            argument = argument * self._power()
        if self._ahead(-1).text == "pi" and self._next.kind == "variable":  # LaTeX needs the space in \sin \pi x
            argument = argument * self._power()

        name, inside = self._typed(start, inner), self._typed(inner)
        if is_minus_one and self._next.starts_an_operand:
            rest = self._rest_of_the_factor()
            ambiguous(self._typed(start), f"{name}^-1 {rest}", f"{name}(-1) {rest}")
        may_go_on = self._next.kind in ("variable", "constant") or self._touches("(") or self._touches_a_denominator()
        if not argument.variables:
            may_go_on |= self._next.text in ("(", "√") or (self._next.text in ("*", "/") and op is not rules.LOG)
        if may_go_on and self._ahead(-1).text != "|":
            rest = self._rest_of_the_factor()
            if inside.isdigit() and rest.startswith("(") and not self._tokens[inner].follows_a_space:
                meant = f"log_{inside}" if op is rules.LOG else f"{name}^{inside}"
                ambiguous(self._typed(start), meant + rest, f"{name}({inside}{rest})")
            gap = " " * (rest[0] not in "*/")
            ambiguous(self._typed(start), f"{name}({inside}{gap}{rest})", f"{name}({inside}){gap}{rest}")
        return argument

    def _applied(self, name: str, op: Op, arguments: list[Term]) -> Term:
        if op in (choices.MAX, choices.MIN) or op not in OP_NAMED.values() and not is_unknown(op):
            return applied(op, arguments)
        function = _BUILDERS.get(name) or SPELLINGS.get(op.name) or (lambda x: None)
        signature = inspect.signature(function)
        try:
            bound = signature.bind(*arguments)
        except TypeError:
            wanted = ["one argument", "two arguments", "three arguments"][len(signature.parameters) - 1]
            raise FormulaError(f"{name.rstrip('_')} takes {wanted}, not {len(arguments)}") from None
        if name in _BUILDERS:
            return _BUILDERS[name](*arguments)
        bound.apply_defaults()
        return Term(op, *(given if isinstance(given, Term) else number_term(given) for given in bound.args))
