"""Reads a formula that has no numbers for its variables, as people write on paper: `2x sin x`, `ax² + bx`, `sec²x`."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..ops.exponentials import log
from .formula import CONSTANTS, FUNCTIONS, KEYWORDS, NAME, FormulaError, Parser, Term, Token, normalised, tokens_of

_GREEK = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "kappa", "lambda", "mu", "nu", "xi"),
    *("rho", "sigma", "tau", "phi", "chi", "psi", "omega"),
)
_LATEX = {r"\\(?:left|right|[,;! ])|\$": " ", r"\\(?:cdot|times)": "*", r"\\[dt]?frac": " frac", r"_\{(\w+)}": r"_\1"}
_LATEX |= {r"\\sqrt\s*\[": " root[", "∛|cbrt": " root[3]", r"\blog_\{?(\d+|[^\W\d])}?": r" logbase[\1]"}
_LATEX |= {r"\\(?:operatorname|mathrm|text)\{(\w+)}": r" \1", r"\\": " "}
_BEFORE_AN_EQUALS_SIGN = re.compile(r"((?:(?!\bif\b|\bwhere\b).)*)(?<![<>=!])=(?!=)", re.DOTALL)
_INVERSES = {name: f"a{name}" for name in ("sin", "cos", "tan", "sec", "csc", "cot", "sinh", "cosh", "tanh")}
_FORMS = "frac", "root", "logbase"  # each takes two things, one after the other


class Handwriting:
    """A formula's text, cut into its words. In an answer, the `known` variables are the only ones."""

    def __init__(
        self,
        formula: str,
        known: Sequence[str],
        is_an_answer: bool = False,
        functions: Mapping[str, Callable[..., Any]] = {},
    ) -> None:
        self._functions = {**FUNCTIONS, **functions}
        text, self.wrt = normalised(formula), None
        for pattern, plain in _LATEX.items():
            text = re.sub(pattern, plain, text)
        if heading := _BEFORE_AN_EQUALS_SIGN.match(text):  # f(x) =, or dy/dx =
            text, arguments = text[heading.end() :], re.fullmatch(rf"\s*{NAME}\s*\(([\w\s,]+)\)\s*", heading[1])
            if not (is_an_answer or arguments or re.fullmatch(rf"\s*{NAME}\s*", heading[1])):
                raise FormulaError("this is an equation; give one formula, or name it as in y = x^2")
            named = re.findall(NAME, arguments[1]) if arguments and not is_an_answer else []
            known, self.wrt = [*known, *named], named[0] if len(named) == 1 else None
        if re.match(r"\s*[d∂]\^", text) and not is_an_answer:
            raise FormulaError("for a second derivative, derive the first one's .result")
        if not is_an_answer and (operator := re.match(rf"\s*[d∂]\s*/\s*[d∂]({NAME})", text)):
            if known and operator[1] not in known:
                raise FormulaError(f"the formula asks for the derivative by {operator[1]}, and wrt by {known[0]}")
            text, self.wrt, known = text[operator.end() :], operator[1], [*known, operator[1]]

        self._known, self._is_an_answer = set(known), is_an_answer
        self._is_code = bool(re.search(r"(?<!\*)\*(?!\*)", formula))  # whoever types * also types whole names
        spellings = {_as_spoken(name): name for name in known}
        whole = [
            token._replace(text=spellings.get(_as_spoken(token.text), token.text))
            for token in tokens_of(text.rstrip().removesuffix("."))
        ]
        self._alone = {token.text for token in whole if token.kind == "name" and len(token.text) == 1}
        self._tokens = [piece for token in whole for piece in self._pieces(token)]
        self.variables = list(dict.fromkeys(token.text for token in self._tokens if self._is_a_variable(token)))
        for token, following in zip(self._tokens, self._tokens[1:]):
            is_called = following.text == "(" and not following.follows_a_space
            is_called |= (
                following.kind == "name"
                and following.text not in KEYWORDS
                and len(token.text) > 1
                and token.text not in _GREEK
            )
            if (
                is_called
                and self._is_a_variable(token)
                and token.text not in known
                and _looks_like_a_function(token.text)
            ):
                raise FormulaError(f"unknown function {token.text!r}; for a product, write {token.text}*(...)")

    def read(self, variable: Callable[[str], Term], number: Callable[[float], Term]) -> Term:
        """Its value, given what each variable and each number stands for."""
        parser = _HandParser(self._tokens, {name: variable(name) for name in self.variables}, number)
        parser.functions = self._functions
        return parser.whole()

    def _is_a_variable(self, token: Token) -> bool:
        is_reserved = (
            token.text in (*CONSTANTS, *KEYWORDS, *self._functions, *_FORMS) or token.text.lower() in FUNCTIONS
        )
        return token.kind == "name" and (token.text in self._known or not is_reserved)

    def _pieces(self, token: Token) -> Iterator[Token]:
        """`xsinx` as `x`, `sin` and `x`, but `price` as it is."""
        pieces = [token.text]
        if self._is_a_variable(token) and token.text not in (*self._known, *_GREEK, "lg"):
            words = sorted([*self._known, *filter(str.isascii, self._functions), *_GREEK, "pi"], key=len, reverse=True)
            letter = r"[^\W\d_]" if self._is_an_answer else r"[^\W\d_](?:\d+|_\w+)?"
            found = re.findall(
                "|".join([*(re.escape(word) for word in words if len(word) > 1), letter, r"\d+"]), token.text
            )
            pieces = found if "".join(found) == token.text and self._is_a_product(found) else pieces
        for index, piece in enumerate(pieces):
            yield Token(token.kind if not piece.isdigit() else "number", piece, token.follows_a_space and not index)

    def _is_a_product(self, pieces: list[str]) -> bool:
        kinds = "".join("f" if piece in self._functions else "n" if piece.isdigit() else "v" for piece in pieces)
        strangers = (
            {piece for piece, kind in zip(pieces, kinds) if kind == "v"} - self._known - self._alone - {"e", "pi"}
        )
        if not strangers or self._is_an_answer:
            return not strangers
        if not self._is_code:
            is_short = kinds == "vv" or (
                kinds == "vvv" and (len(strangers) < len(set(pieces) - {"e"}) or strangers <= {*"xyz"})
            )
            return is_short or bool(re.fullmatch("v?v?(fn?v?)+", kinds))
        if kinds == "vv" and not self._known.isdisjoint(pieces):
            raise FormulaError(f"{''.join(pieces)} is ambiguous: write {'*'.join(pieces)}, or give it a longer name")
        return False


def _as_spoken(name: str) -> str:
    """θ and theta are one name, and so are x_1 and x1."""
    letter = unicodedata.name(name, "") if len(name) == 1 else ""
    return (
        letter.split()[-1].lower().replace("lamda", "lambda")
        if letter.startswith("GREEK SMALL")
        else name.replace("_", "")
    )


def _looks_like_a_function(name: str) -> bool:
    return name in ("f", "g", "h") or (len(name) > 1 and name.isalpha())


class _HandParser(Parser):
    """A function needs no brackets and may carry a power, and a space counts for more."""

    def _is_a_function(self, token: Token) -> bool:
        return token.text not in self.variables and (
            token.text.lower() in FUNCTIONS or token.text in (*self.functions, *_FORMS)
        )

    def _may_multiply_by_a_number(self) -> bool:
        """As in `cos(x²) 2x`. But `x2` may be a power that lost its place."""
        return self.last.kind == "symbol" or (self.next.follows_a_space and self.last.kind == "name")

    def _follows_a_fraction(self) -> bool:
        """As in `1/2 x`."""
        kinds = [token.kind for token in self.taken[-3::2]]
        return kinds == ["number", "number"] and self.next.follows_a_space

    def _may_belong_to_the_exponent(self, base: Token) -> bool:
        """`x^2y` is x² y, but `e^2x` is anyone's guess."""
        is_exponential = base.kind == "number" or base.text == "e"
        return is_exponential and not self._is_a_function(self.next)

    def _named(self, name: str) -> Term:
        if name == "frac":
            return self._atom() / self._atom()
        if name in _FORMS:
            base = self._atom()
            argument = self._atom() if name == "root" or self.next.text in ("(", "[", "{") else self._bare_argument()
            return argument ** (1 / base) if name == "root" else log(argument) / log(base)
        if not self._is_a_function(self.last):
            return super()._named(name)
        name, exponent = name if name in self.functions else name.lower(), None
        if self.next.text == "^":
            self._take()
            is_negative = self.next.text == "-" and bool(self._take())
            exponent = -self._atom() if is_negative else self._atom()
            if [token.text for token in self.taken[-4:] if token.text not in "(){}^"][-2:] == ["-", "1"]:
                if name not in _INVERSES:
                    raise FormulaError(f"{name}^-1 is ambiguous: write 1/{name}(x), or name the inverse")
                name, exponent = _INVERSES[name], None
        value = self._call(name) if self.next.text in ("(", "[", "{") else self._apply(name, [self._bare_argument()])
        return value if exponent is None else value**exponent

    def _bare_argument(self) -> Term:
        """`sin 2x cos x` is sin(2x) cos(x)."""
        argument = self._signed()
        while self.next.kind == "name" and self.next.text not in KEYWORDS and not self._is_a_function(self.next):
            if self.next.follows_a_space:
                raise FormulaError(f"it is ambiguous whether {self.next.text} is inside the function: use brackets")
            argument = argument * self._power()
        return argument
