"""Cuts a normalised formula into numbers, variables, constants, functions and symbols.

The hard part is a run of letters, here called a word. It may be one name or a product: `2xsinx` is 2, x, sin and x,
but `price` stays whole. So each word is cut into the longest pieces that are known, and `_is_a_product` decides from
those pieces and the rest of the formula. If both readings are likely, the word is refused.
"""

import re
import unicodedata
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from .refusals import FormulaError, refuse_ambiguous

NAME = r"(?:π|[^\W\dπ][^\Wπ]*)"  # π is never part of a longer name

_LEXEME = re.compile(
    r"\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    rf"|(?P<word>\\[a-zA-Z]+(?:_(?:\d+|\w+))?|{NAME})"
    r"|(?P<symbol>\*\*|[<>=!]=|\S))"
)
_DIFFERENTIAL = re.compile(r"(?:/|}\s*\{)\s*([d∂][^\W\d])\b")  # the dx of dy/dx
_BRACKETED_LETTER = re.compile(r"\((?:[^\W\d]|[fghuv]\([^\W\d]\))\)")  # (x), or (g(x))
_KEYWORDS = "if", "else", "and", "or"
_GREEK = (  # noqa: SIM905
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu "
    "xi pi rho sigma tau upsilon phi chi psi omega"
).split()
# Books disagree on these, or they are as likely to be a product of two letters.
_UNCLEAR_FUNCTIONS = {"lg": "log10", "ld": "log2", "lb": "log2", "sh": "sinh", "ch": "cosh", "th": "tanh"}


class Token(NamedTuple):
    """One piece of a formula. The parser never meets a "word", which becomes variables, constants and functions."""

    kind: Literal["number", "word", "variable", "constant", "function", "symbol", "end"]
    text: str
    space: str = ""  # a single space if any came before it, since `1/2 x` is clear and `1/2x` is not

    @property
    def starts_an_operand(self) -> bool:
        """Whether a factor, or a function's argument, can start with it."""
        return self.kind not in ("symbol", "end") or self.text in ("(", "[", "{", "√", r"\frac", r"\sqrt")


END = Token("end", "")


def as_typed(tokens: Sequence[Token]) -> str:
    """The text of the tokens, with their spaces."""
    return "".join(token.space + token.text for token in tokens).replace("§", "_")


def tokenize(text: str, known: Collection[str], functions: Collection[str], is_code: bool = False) -> list[Token]:
    """The tokens of `text`. The `known` names are variables, whatever else they could be read as.

    A formula `is_code` if it multiplies with `*`. Whoever types that also types whole names, so `lr` is no product.
    """
    found = _DIFFERENTIAL.search(text)
    if found and found[1] not in known:
        raise FormulaError(f"{found[1]} belongs to a derivative, and d/{found[1]} can only start the formula")
    tokens = _WordSplitter(text, known, functions, is_code).tokens()
    letters = _function_letters(tokens, known)
    return [token._replace(kind="function") if token.text in letters else token for token in tokens]


def _function_letters(tokens: list[Token], known: Collection[str]) -> set[str]:
    """The letters that name unknown functions, as in f(2x) and u(x). A letter does if every use of it is a call."""
    letters = {token.text for token in tokens if token.kind == "variable" and len(token.text) == 1} - {*known}
    last_call = {}
    for index, token in enumerate(tokens, 1):
        if token.text in letters:
            after = as_typed(tokens[index : index + 6])
            last_call[token.text] = call = _BRACKETED_LETTER.match(after)
            if not (call or after.startswith(("'", "(") if token.text in "fghFGH" else "'")):
                letters.remove(token.text)
    for letter in sorted(letters - {*"fghuvFGH"}):
        if call := last_call[letter]:
            refuse_ambiguous(letter + call[0], f"{letter}*{call[0]}", "f, g, h, u or v for a function")
    return letters


def _canonical(name: str) -> str:
    """One spelling for a variable, since θ and theta are the same name, and so are x_1 and x1."""
    description = unicodedata.name(name[0], "")
    if description.startswith("GREEK SMALL") and not name[1:2].isalpha():
        name = description.split()[-1].lower().replace("lamda", "lambda") + name[1:]
    return name.replace("_", "")


@lru_cache(32)
def _any_of(*names: str) -> str:
    """A regular expression for those of the names that have several letters, which tries the longest first."""
    return "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if len(name) > 1)


class _WordSplitter:
    """Decides what the words of one formula stand for."""

    def __init__(self, text: str, known: Collection[str], functions: Collection[str], is_code: bool) -> None:
        self._text, self._functions, self._is_code = text, functions, is_code
        self._known = {_canonical(name): name for name in known}
        self._lexemes = [
            Token(found.lastgroup, found[0].strip(), " " if found[0][0].isspace() else "")  # type: ignore[arg-type]
            for found in _LEXEME.finditer(text)
        ]
        self._lone_letters = {word.text for word in self._lexemes if word.kind == "word" and len(word.text) == 1}
        self._sure_variables = self._lone_letters | {*self._known.values()}
        self._piece = re.compile(
            rf"(?:{_any_of(*known, *_GREEK)})(?:_\d+|_\w+)?"  # a whole name, perhaps with a subscript
            rf"|(?i:{_any_of(*functions)})"
            r"|[^\W\d_](?:\d+|_\d+|_\w+)?"  # one letter, perhaps with a subscript
            r"|\d+"
        )

    def tokens(self) -> list[Token]:
        tokens = []
        for lexeme, following in zip(self._lexemes, [*self._lexemes[1:], END]):
            pieces = self._split(lexeme.text, following) if lexeme.kind == "word" else [lexeme]
            for piece, after in zip(pieces, [*pieces[1:], following]):
                if piece.kind == "function":
                    self._refuse_unclear_function(piece.text, after)
            tokens += [pieces[0]._replace(space=lexeme.space), *pieces[1:]]
        return tokens

    def _classified(self, text: str) -> Token:
        """The token for `text`, taken whole."""
        if text.isdigit():
            return Token("number", text)
        if name := self._known.get(_canonical(text)):
            return Token("variable", name)
        if text in _KEYWORDS:
            return Token("symbol", text)
        if text == "e" or text.lower() in ("pi", "π"):
            return Token("constant", text.lower())
        if text in self._functions or text.lower() in self._functions:
            return Token("function", text)
        return Token("variable", text)

    def _split(self, word: str, following: Token) -> list[Token]:
        """The tokens of one word, given the lexeme that follows it."""
        if word in (r"\frac", r"\sqrt"):
            return [Token("symbol", word)]
        is_latex = word.startswith("\\")
        text = word[1:].removeprefix("var") if is_latex else word
        if is_latex and text.lower().partition("_")[0] not in (*_GREEK, *self._functions):
            raise FormulaError(f"cleargrad does not know the LaTeX command {word}")
        whole = self._classified(text)
        if whole.kind != "variable" or _canonical(text) in self._known or len(text) == 1:
            return [whole]

        has_an_operand = following.starts_an_operand and following.text not in _KEYWORDS
        if text in _UNCLEAR_FUNCTIONS and has_an_operand:
            refuse_ambiguous(text, f"{_UNCLEAR_FUNCTIONS[text]}(...)", "*".join(text))
        # Pasting turns x² into x2. That is a subscript for certain only in code, or if there is also an x1.
        letter = text[0]
        may_be_a_power = letter in self._lone_letters and re.fullmatch(".[2-9]", text) and not self._is_code
        if may_be_a_power and f"{letter}1" not in self._text:
            refuse_ambiguous(text, f"{letter}^{text[1]}", f"{letter}_{text[1]}")

        is_greek = is_latex or text.lower() in _GREEK
        pieces = list(map(self._classified, self._piece.findall(text)))
        if not is_greek and self._is_a_product(text, pieces, has_an_operand or following.text in ("^", "§", "|", "'")):
            return pieces

        is_called = following.text == "(" and not following.space
        is_called |= following.kind == "word" and self._classified(following.text).kind == "variable" and not is_greek
        if is_called and (text.isalpha() or text.startswith("__")):
            raise FormulaError(f"unknown function {text!r}; for a product, write {text}*(...)")
        if text.strip("_") != text:
            raise FormulaError(f"{text!r} is no name: a subscript is letters or digits, straight after its letter")
        if re.fullmatch(r"\w_[^\W\d]{2}", text) and text[-1] in self._sure_variables:  # a_nx may be a_n x
            refuse_ambiguous(text, f"{text[:-1]} {text[-1]}", "a longer name")
        return [whole]

    def _is_a_product(self, word: str, pieces: list[Token], has_an_operand: bool) -> bool:
        """Whether `word` is the product of its `pieces`, and not one long name."""
        # The shape has an f for each function, an n for each number and a v for the rest: xsin2y is "vfnv".
        shape = "".join({"function": "f", "number": "n"}.get(piece.kind, "v") for piece in pieces)
        variables = {piece.text for piece in pieces if piece.kind == "variable"}
        new = variables - self._sure_variables
        if self._piece.sub("", word) or (shape.endswith("f") and not has_an_operand):
            return False  # as for _rate, of which the pieces leave something over, and for vmax
        if not new or re.match(r"\w\w?_\d+[^\W\d_]", word):
            return True  # as for v_0t

        are_usual = new <= {*"xyz"}
        has_a_call = bool(re.fullmatch("v?v?(fn?v?v?)*fn?(v|vv)?", shape))
        has_a_call &= "fvv" not in shape or len(new) < 2 or word[-1] in "xyzt"  # sinwt has one, and single has not
        if not self._is_code:
            return has_a_call or shape == "vv" or (shape == "vvv" and (new < variables or are_usual))
        if has_a_call and are_usual:
            return True
        if has_a_call or (shape == "vv" and not variables.isdisjoint(self._known.values())):
            between = " " if has_a_call else "*"
            refuse_ambiguous(word, between.join(piece.text for piece in pieces), f"a name such as {word}_1")
        return False

    def _refuse_unclear_function(self, name: str, following: Token) -> None:
        """Refuse `Asin x` and `asin x + b cos x`, where a may be a factor, and `log2x`, where 2 may be one."""
        if re.fullmatch("[Aa](sin|cos|tan)", name) and (name[0] == "A" or re.search(r"\bb ?(sin|cos)", self._text)):
            refuse_ambiguous(name, f"{name[0]} {name[1:]}(...)", f"arc{name[1:]}(...)")
        if name.lower() in ("log", "log2", "log10") and not following.space and following.text not in ("(", "^"):
            base = name[3:] or following.text
            if name[3:] or following.kind == "number":
                refuse_ambiguous(f"log{base}", f"log_{base}(...)", f"log({base}...)")
