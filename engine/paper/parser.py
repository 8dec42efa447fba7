"""Builds a Term from a formula's tokens, by recursive descent.

The grammar, from the loosest binding to the tightest:

    choice      a if condition else b
    condition   comparisons, joined by `and` and `or`
    comparison  0 < x <= 1
    sum         a + b - c
    product     a * b / c, and 2x with no sign between
    signed      -a
    power       a^b
    atom        a number, a variable, a bracket, a root, a fraction or a function with its argument

People leave out brackets, so it is often unclear where a denominator, an exponent or an argument ends: `e^2x` may be
e^(2x) or (e^2)x. Each time the parser has read one of these, it looks at what comes next. If that might have been meant
as part of it, the parser refuses the formula and shows both readings.
"""

import inspect
import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from fractions import Fraction

from ..core.op import Op
from ..core.primitives import Primitive
from ..ops.choices import ABS, MAX, MIN
from ..ops.registry import FUNCTIONS
from ..rules import EXP, LOG, NEGATE
from .functions import FUNCTION_NAMED, INVERSE_OF, UNKNOWN_FUNCTIONS, Function, logarithm, root, unknown_function
from .refusals import FormulaError, refuse_ambiguous, refuse_vectors
from .terms import ONE, PI, TWO, ZERO, E, Term, applied, cases, joined, number_term
from .tokenizer import END, Token, as_typed

_MAX_DEPTH = 50
_CLOSERS = {"(": ")", "[": "]", "{": "}", "|": "|"}
_RELATIONS = {"<": Primitive.LT, "<=": Primitive.LE, "!=": Primitive.NE, "==": Primitive.EQ, "=": Primitive.EQ}
_MIRRORED = {">": Primitive.LT, ">=": Primitive.LE}  # a > b is kept as b < a


class Parser:
    """Reads one formula. Afterwards, `spellings` has the name that each function was first typed with."""

    def __init__(self, tokens: Sequence[Token], functions: Mapping[str, Function], known: Collection[str]) -> None:
        self._tokens, self._functions, self._known = tokens, functions, known
        self._position = self._depth = 0
        self._last, self._next = END, self._peek(0)  # the token that was just taken, and the one after it
        self._open_brackets: list[str] = []
        self.spellings: dict[Op, str] = {}

    def parse(self) -> Term:
        """The Term for all the tokens."""
        term = self._choice()
        if self._next != END:
            raise _unexpected(self._next.text)
        return term

    # ---- Moving through the tokens ----

    def _peek(self, offset: int) -> Token:
        """The token that is `offset` places after the next one, or END."""
        index = self._position + offset
        return self._tokens[index] if 0 <= index < len(self._tokens) else END

    def _take(self) -> Token:
        self._position += 1
        self._last, self._next = self._next, self._peek(0)
        return self._last

    def _sees(self, *wanted: str) -> bool:
        """Whether the next token is of one of these kinds, or is one of these symbols."""
        kind, text, _ = self._next
        return (text if kind == "symbol" else kind) in wanted

    def _touches(self, *wanted: str) -> bool:
        """The same, with no space before that token."""
        return self._sees(*wanted) and not self._next.space

    def _touches_a_denominator(self) -> bool:
        """Whether something like /2 comes next, with no spaces."""
        return self._touches("/") and self._peek(1).kind == "number" and not self._peek(1).space

    def _accept(self, *symbols: str) -> str:
        """Take the next token and return its text if it is one of these symbols. Otherwise return ""."""
        return self._take().text if self._sees(*symbols) else ""

    def _typed(self, start: int, end: int | None = None) -> str:
        """For a message: the text from the token at `start` up to `end`, or up to here."""
        return as_typed(self._tokens[start : self._position if end is None else end]).strip()

    def _take_factor(self) -> str:
        """For a message: read one more factor, and return its text."""
        start = self._position
        self._accept("*", "/")
        self._power()
        return self._typed(start)

    def _nested(self, read: Callable[[], Term]) -> Term:
        """Every recursion goes through here, so that deep nesting gets a message and not a RecursionError."""
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise FormulaError(f"the formula is nested too deeply: the limit is {_MAX_DEPTH} levels")
        term = read()
        self._depth -= 1
        return term

    # ---- Operators ----

    def _choice(self) -> Term:
        """A condition on its own is 1 or 0. Outside all brackets, `a = b` is an equation and no condition."""
        branches, value = [], self._condition(allows_equals=bool(self._open_brackets))
        while self._accept("if"):
            branches.append((self._condition(), value))
            self._accept(",")
            if not self._accept("else"):
                raise FormulaError("an `if` needs its `else`, as in: x if x > 0 else 0")
            value = self._sum()
        return cases(branches, value)

    def _condition(self, allows_equals: bool = True) -> Term:
        alternatives = [self._comparison(allows_equals)]
        while keyword := self._accept("and", "or"):
            if keyword == "or":
                alternatives.append(self._comparison())
            else:
                alternatives[-1] = Term(Primitive.AND, alternatives[-1], self._comparison())
        return joined(Primitive.OR, alternatives)

    def _comparison(self, allows_equals: bool = True) -> Term:
        left, links = self._sum(), []
        while self._sees(*_RELATIONS, *_MIRRORED) and (allows_equals or not self._sees("=")):
            sign, right = self._take().text, self._sum()
            link = Term(_MIRRORED[sign], right, left) if sign in _MIRRORED else Term(_RELATIONS[sign], left, right)
            links.append(link)
            left = right
        return joined(Primitive.AND, links or [left])

    def _sum(self) -> Term:
        total = self._product()
        while sign := self._accept("+", "-"):
            total = total + self._product() if sign == "+" else total - self._product()
        return total

    def _product(self) -> Term:
        start, slash = self._position, None
        product = self._signed()
        while self._sees("*", "/") or self._sees_a_factor():
            sign = self._accept("*", "/")
            if not sign:
                self._check_implied_product(start, slash)
            slash = self._position - 1 if sign == "/" else None
            product = product / self._signed() if slash else product * self._signed()
        return product

    def _sees_a_factor(self) -> bool:
        """A bar opens an absolute value, unless one is waiting to be closed."""
        return self._open_brackets[-1:] != ["|"] if self._sees("|") else self._next.starts_an_operand

    def _check_implied_product(self, start: int, slash: int | None) -> None:
        """Refuse a product with no sign if it may mean something else. `slash` is where a division just came."""
        last, following = self._last, self._next
        is_a_coefficient = self._peek(-3).kind == last.kind == "number" and following.space  # as in 1/2 x
        if slash and not is_a_coefficient:
            top, bottom, rest = self._typed(start, slash), self._typed(slash + 1), self._take_factor()
            refuse_ambiguous(self._typed(start), f"{top}/({bottom} {rest})", f"({top}/{bottom}) {rest}")
        # cos(x²) 2x is a product, but (x + 1)2 may be a power that lost its place when it was pasted.
        is_a_factor = self._peek(1).starts_an_operand or self._peek(1).text == "^"
        is_set_apart = following.space and last.kind == "symbol"
        if following.kind == "number" and (last.kind == "number" or not (is_a_factor or is_set_apart)):
            raise FormulaError(f"an operator is missing between {last.text!r} and {following.text!r}")
        fraction = re.match(r"\\frac\{\d+}(\{\d+}|\d)", self._typed(self._position, self._position + 7))
        if fraction and last.kind == "number" and self._peek(-2).text != "^":  # it may be a mixed number
            number = last.text
            refuse_ambiguous(number + fraction[0], f"({number} + {fraction[0]})", rf"{number} \cdot {fraction[0]}")

    def _signed(self) -> Term:
        sign = self._accept("+", "-")
        term = self._nested(self._signed) if sign else self._power()
        return -term if sign == "-" else term

    def _power(self) -> Term:
        start, base = self._position, self._atom()
        caret, sign = self._position, self._accept("^", "**")
        if not sign:
            return base
        exponent = self._nested(self._signed)  # so that a^b^c is a^(b^c), and a^-1 needs no brackets
        may_be_a_matrix = isinstance(base.head, str) or self._next.starts_an_operand
        if exponent.head == "T" and "T" not in self._known and may_be_a_matrix:
            refuse_vectors(self._typed(start))
        if base.head == "E" and "E" not in self._known and exponent.variables:
            refuse_ambiguous(self._typed(start), "e^... for the exponential", "another letter for the variable")
        if sign == "^" and self._exponent_may_go_on(base, exponent):  # whoever types ** means what Python does
            below, above, rest = self._typed(start, caret), self._typed(caret + 1), self._take_factor()
            refuse_ambiguous(self._typed(start), f"{below}^({above}{rest})", f"({below}^{above}){rest}")
        if base == E:
            self.spellings.setdefault(EXP, "e")
            return Term(EXP, exponent)
        return base**exponent

    def _exponent_may_go_on(self, base: Term, exponent: Term) -> bool:
        """Whether what comes next could be meant as part of the exponent that was just read."""
        last = self._last
        if last.kind == "symbol":  # a bracket has closed it
            return False
        if self._touches_a_denominator():
            if exponent.variables:
                return exponent.head is NEGATE  # as in e^-x^2/2
            denominator = self._peek(1).text
            if last.text.isdigit() and denominator in ("2", "3", "4", "5"):
                return math.gcd(int(last.text), int(denominator)) == 1  # x^3/2 may, but nobody means x^(2/2)
        if self._touches("/"):
            return last.text == "1"  # nobody means x^1
        if last.kind == "number":
            return not base.variables and self._touches("variable", "constant", "(")  # e^2x may, but x^2y is x² y
        return self._touches("variable", "constant")

    # ---- Atoms ----

    def _atom(self) -> Term:
        return self._nested(self._read_atom)

    def _read_atom(self) -> Term:
        start, (kind, text, _) = self._position, self._take()
        if kind == "number":
            return _number(text)
        if kind == "constant":
            return E if text == "e" else PI
        if kind == "function":
            return self._function(start, text)
        if kind == "variable":
            if self._touches("[") and self._peek(2).text == "]":
                index = self._peek(1).text
                refuse_ambiguous(f"{text}[{index}]", f"{text}_{index}", f"{text}*{index}")
            return Term(text)
        if text == r"\frac":
            top, digits = self._atom(), self._next.text
            if self._sees("number") and len(digits) > 1:  # without braces, LaTeX takes only the first digit
                refuse_ambiguous(digits, f"{{{digits}}}", f"{{{digits[0]}}} {digits[1:]}")
            return top / self._atom()
        if text in ("√", r"\sqrt"):
            # The bracket of √[3]x holds an index, and that of √[x + 1] does not.
            after = self._peek(3)
            has_an_index = (
                self._sees("[") and self._peek(2).text == "]" and (after.starts_an_operand or after.text == "|")
            )
            index_term = self._atom() if has_an_index else TWO
            return root(self._radicand(start), index_term)
        if text not in _CLOSERS:
            raise _unexpected(text)
        inside, *more = self._bracketed(text)
        if more:
            raise _unexpected(",")
        if text == "|" and inside.head is ABS:
            refuse_vectors(self._typed(start))
        return Term(ABS, inside) if text == "|" else inside

    def _radicand(self, start: int) -> Term:
        """What is under the root whose sign is at `start`."""
        inner, radicand = self._position, self._atom()
        if self._last.kind != "symbol" and (self._touches("variable", "constant", "function") or self._sees("^")):
            sign, inside, rest = self._typed(start, inner), self._typed(inner), self._accept("^") + self._take_factor()
            refuse_ambiguous(self._typed(start), f"{sign}({inside}{rest})", f"({sign}({inside})){rest}")
        return radicand

    def _bracketed(self, opener: str) -> list[Term]:
        """The terms between commas, up to the bracket that closes `opener`."""
        self._open_brackets.append(opener)
        terms = [self._choice()]
        while self._accept(","):
            terms.append(self._choice())
        if self._next == END:
            raise FormulaError(f"a {opener!r} is never closed")
        if not self._accept(_CLOSERS[self._open_brackets.pop()]):
            raise _unexpected(self._next.text)
        return terms

    # ---- Functions ----

    def _function(self, start: int, typed: str) -> Term:
        """What follows a function's name: primes, a base or an exponent if it has any, and then its arguments."""
        name = typed if typed in self._functions or len(typed) == 1 else typed.lower()
        while len(typed) == 1 and self._accept("'"):
            name += "′"
        function = self._functions.get(name) or unknown_function(name)
        base = [self._atom()] if name == "log" and self._accept("§") else []
        exponent = None
        if self._accept("^", "**"):
            exponent = -self._atom() if self._accept("-") else self._atom()
        digits = self._last.text
        if (base or exponent) and re.fullmatch(r"(?!10$)\d\d+", digits) and self._sees("variable"):  # as in sin^23x
            before = self._typed(start, self._position - 1)
            refuse_ambiguous(before + digits, f"{before}{digits[0]} {digits[1:]}", f"{before}{{{digits}}}")
        if exponent == -ONE:
            if name not in INVERSE_OF:
                refuse_ambiguous(f"{typed}^-1", f"1/{typed}(...)", "the inverse's own name")
            function, name, exponent = INVERSE_OF[name], f"{name}⁻¹", None

        if opener := self._accept("(", "[", "{"):
            arguments = self._bracketed(opener)
        elif function in UNKNOWN_FUNCTIONS or not (self._next.starts_an_operand or self._sees("|", "-")):
            raise FormulaError(f"{typed} is a function, and needs an argument, as in {name}(x)")
        elif name in ("sqrt", "cbrt", "root"):
            arguments = [self._radicand(start)]
        else:
            arguments = [self._unbracketed_argument(start, is_a_logarithm=function is LOG)]
        if name == "log" and len(arguments) == 2 and arguments[1].variables and not arguments[0].variables:
            # Programs disagree on whether the base comes first.
            refuse_ambiguous(self._typed(start), "log_2(x) for a base of 2", "log_x(2)")

        term = _call(name, logarithm if name == "log" else function, arguments + base)
        if isinstance(function, Op) and term.head is function and not function.formula:
            self.spellings.setdefault(function, name)
        return term if exponent is None else term**exponent

    def _unbracketed_argument(self, start: int, is_a_logarithm: bool) -> Term:
        """It runs up to a space or the next function, so `sin 2x cos x` is sin(2x) cos(x)."""
        inner, argument = self._position, self._nested(self._signed)
        name = self._typed(start, inner)
        if argument == -ONE and self._next.starts_an_operand:  # as in tan-1(x)
            rest = self._take_factor()
            refuse_ambiguous(self._typed(start), f"{name}^-1 {rest}", f"{name}(-1) {rest}")
        while self._touches("variable", "constant"):
            argument *= self._power()
        if self._last.text == "pi" and self._sees("variable"):  # LaTeX needs the space in \sin \pi x
            argument *= self._power()

        may_go_on = self._sees("variable", "constant") or self._touches("(") or self._touches_a_denominator()
        if not argument.variables:  # ln 2 * x is common, but the sine of a constant is not
            may_go_on |= self._sees("(", "√") or (self._sees("*", "/") and not is_a_logarithm)
        if may_go_on and self._last.text != "|":
            inside, rest = self._typed(inner), self._take_factor()
            if inside.isdigit() and rest.startswith("(") and not self._tokens[inner].space:  # as in cos2(x)
                meant = f"log_{inside}" if is_a_logarithm else f"{name}^{inside}"
                refuse_ambiguous(self._typed(start), meant + rest, f"{name}({inside}{rest})")
            if rest[0] not in "*/":
                rest = f" {rest}"
            refuse_ambiguous(self._typed(start), f"{name}({inside}{rest})", f"{name}({inside}){rest}")
        return argument


def _call(name: str, function: Function, arguments: list[Term]) -> Term:
    """The function on these arguments, after a check of their number."""
    if not isinstance(function, Op):
        return function(*_with_defaults(name, function, arguments))
    is_from_the_exercise = function not in FUNCTION_NAMED.values() and function not in UNKNOWN_FUNCTIONS
    if function in (MAX, MIN) or is_from_the_exercise:  # these may take any number
        return applied(function, arguments)
    # An op does not say how many operands it has, but its `cg.` function does. Any other takes one, as `abs` does.
    return Term(function, *_with_defaults(name, FUNCTIONS.get(function.name, abs), arguments))


def _with_defaults(name: str, function: Callable[..., object], arguments: list[Term]) -> list[Term]:
    """The arguments, and then the defaults of `function` for those that were left out."""
    signature = inspect.signature(function)
    try:
        bound = signature.bind(*arguments)
    except TypeError:
        wanted = ["one argument", "two arguments", "three arguments"][len(signature.parameters) - 1]
        raise FormulaError(f"{name.rstrip('_')} takes {wanted}, not {len(arguments)}") from None
    bound.apply_defaults()
    return [given if isinstance(given, Term) else number_term(given) for given in bound.args]


def _number(text: str) -> Term:
    """The exact number. Its size is checked first, since the Fraction for 1e999999999 would never be finished."""
    if Fraction(text.lower().partition("e")[0]) == 0:
        return ZERO
    if float(text) in (0, math.inf):
        raise FormulaError(f"{text} is too large or too small for a float")
    return Term(Fraction(text))


def _unexpected(text: str) -> FormulaError:
    if text == "'":
        return FormulaError("a prime can only follow a function's letter, as in f'(x)")
    return FormulaError(f"unexpected {text!r} in the formula" if text else "the formula ends too soon")
