"""Cuts a formula into numbers, variables, functions and symbols, whether it is plain text, Unicode or LaTeX."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from fractions import Fraction
from typing import Literal, NamedTuple, NoReturn

LONGEST = 2000
KEYWORDS = "if", "else", "and", "or"

_GREEK = (
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa", "lambda", "mu", "nu"),
    *("xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi", "omega"),
)
# Books disagree on these, or they are as likely to be a product of two letters.
_UNCLEAR_FUNCTIONS = {"lg": "log10", "ld": "log2", "lb": "log2", "sh": "sinh", "ch": "cosh", "th": "tanh"}

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺⁽⁾ᐟᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᶿ"
_PLAIN: dict[int, int | str | None] = {
    **str.maketrans("−–—‐×·⋅∙∗•÷⁄∕ᐟ’′∣〖〗", "----******////''|()", "\u200b\u2061\u2062\ufeff")
}
_PLAIN |= {ord("≤"): "<=", ord("≥"): ">=", ord("≠"): "!=", ord("∛"): "√[3]", ord("∜"): "√[4]"}
_REWRITES = {
    r"^\s*\{\\displaystyle(.*)}\s*$": r"\1",  # as Wikipedia's formulas are copied
    r"\b(?:np|jnp|numpy|math|torch|cg|sp|sympy)\.(?=[a-z])": "",
    r"\b(?:f(abs)|(max|min)imum)\(": r"\1\2(",
    r"\b(pow|clip|square)(?:er)?\(": r"\1_(",  # with no bracket, these are names for variables
    r"\barc\s+(?=sin|cos|tan|tg|cot|sec)": "arc",
    r"(?<![\w)}])\^\((\w)\)√": r"√[\1]",
    r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])": "",
    r"\\(?:q?quad|[,;:! ()\[\]])|[$~]": " ",
    r"\\(?:operatorname|mathrm|mathit|text)\s*\{\s*(\w+)\s*}": r" \1",
    r"\\(?:cdot|times|ast)(?![a-z])": "*",
    r"\\div(?![a-z])": "/",
    r"\\leq?(?![a-z])": "<=",
    r"\\geq?(?![a-z])": ">=",
    r"\\neq?(?![a-z])": "!=",
    r"\\[lr]?vert(?![a-z])": "|",
    r"\\([{}])": r"\1",
    r"\\partial\s*": "∂",
    r"\^\{?\\prime}?": "'",
    r"\\[dt]frac": r"\\frac",
    r"_\{(\w+)}": r"_\1 ",
    # Without braces, an argument is one character.
    r"(\\frac|\\sqrt(?:\[\w+])?)\s*(\w|\\[a-z]+)": r"\1{\2}",
}
_VECTOR_NOTATION = re.compile(r"[‖∇∑@ᵀ⊤]|\\(?:\||[lr]?Vert|top|intercal|nabla|sum|vec|mathbf|boldsymbol)")

NAME = r"(?:π|[^\W\dπ][^\Wπ]*)"
_TOKEN = re.compile(
    rf"\s*(?:(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<word>\\[a-zA-Z]+(?:_(?:\d+|\w+))?|{NAME})|(?P<symbol>\*\*|[<>=!]=|\S))"
)

Kind = Literal["number", "word", "variable", "constant", "function", "symbol", "end"]


class FormulaError(ValueError):
    """What is wrong with a formula, in one line."""


class Token(NamedTuple):
    """One piece of a formula. A word is yet to be told into variables, constants and functions."""

    kind: Kind
    text: str
    follows_a_space: bool = False

    @property
    def starts_an_operand(self) -> bool:
        """Whether something to multiply by, or to apply a function to, can start so."""
        return self.kind not in ("symbol", "end") or self.text in ("(", "[", "{", "√", r"\frac", r"\sqrt")


END = Token("end", "")


def ambiguous(text: str, first: str, second: str) -> NoReturn:
    """Refuses `text`, and shows its two readings."""
    raise FormulaError(f"{text} is ambiguous: write {first} or {second}")


def refuse_vectors(sign: str) -> NoReturn:
    """A transpose would otherwise pass for a power, and a norm for two absolute values."""
    raise FormulaError(
        f"{sign} is vector notation, and a formula is of single numbers: write the sum out, or use cg.grad on arrays"
    )


def plain_letters(text: str) -> str:
    """Mathematical italics and subscripts as ordinary letters and digits: 𝑤₁ becomes w1."""
    return unicodedata.normalize("NFKC", text)


def normalised(formula: str) -> str:
    """With one spelling for each operator and letter."""
    if len(formula) > LONGEST:
        raise FormulaError(f"the formula is too long: {len(formula):,} characters, and the limit is {LONGEST:,}")
    if found := _VECTOR_NOTATION.search(formula):
        refuse_vectors(found[0])
    text = re.sub(f"[{_RAISED}]+(?:⁄[{_RAISED}]+)?", _exponent, formula)
    text = re.sub(r"(?<![\d.])(\d*) ?([¼-¾⅐-⅞])", _mixed_number, text)
    text = plain_letters(re.sub("(?i)(?<=log)[₀-₉ₐ-ₜ]+", r"_{\g<0>}", text)).translate(_PLAIN)
    text = re.sub(r"(?i)(?<=log)\s*_\s*(\{\w+}|\d+(?:\.\d+)?|\w)?", lambda found: f"§{found[1] or ''} ", text)
    for pattern, plain in _REWRITES.items():
        text = re.sub(pattern, plain, text)
    return text.rstrip().removesuffix(".")


def _exponent(found: re.Match[str]) -> str:
    """There is no second level of raised characters, so eˣ² is e^(x^2)."""
    inside = re.sub(r"(?<=[^\W\d])(?=\d)", "^", plain_letters(found[0]))
    return f"^({inside})"


def _mixed_number(found: re.Match[str]) -> str:
    """2½ is 2.5, and ⅓ is (1/3)."""
    number = int(found[1] or 0) + Fraction(unicodedata.numeric(found[2])).limit_denominator(10)
    return f"({float(number) if found[1] and 1000 % number.denominator == 0 else number})"


def spoken(name: str) -> str:
    """θ and theta are one name, and so are x_1 and x1."""
    if (letter := unicodedata.name(name[0], "")).startswith("GREEK SMALL") and not name[1:2].isalpha():
        name = letter.split()[-1].lower().replace("lamda", "lambda") + name[1:]
    return name.replace("_", "")


class Vocabulary:
    """What the words of one formula stand for. The `known` variables are those that the user has named elsewhere."""

    def __init__(self, text: str, known: Collection[str], functions: Collection[str], is_code: bool) -> None:
        self._functions, self._is_code = functions, is_code
        found = _TOKEN.finditer(text)
        self._words = [Token(each.lastgroup, each[0].strip(), each[0][0].isspace()) for each in found]  # type: ignore[arg-type]
        self._known = {spoken(name): name for name in known}
        self._letters = {word.text for word in self._words if word.kind == "word" and len(word.text) == 1}

        def any_of(names: Collection[str]) -> str:
            return "|".join(re.escape(name) for name in sorted(names, key=len, reverse=True) if len(name) > 1)

        whole_names, subscript = any_of([*known, *_GREEK]), r"_\d+|_\w+"
        pieces = rf"(?:{whole_names})(?:{subscript})?", f"(?i:{any_of(functions)})", rf"[^\W\d_](?:\d+|{subscript})?"
        self._piece = re.compile("|".join([*pieces, r"\d+"]))
        self._has_b_cos = bool(re.search(r"\bb ?(?:sin|cos)", text))

    def tokens(self) -> list[Token]:
        """All of the formula."""
        return [
            token._replace(follows_a_space=word.follows_a_space and not index)
            for word, following in zip(self._words, [*self._words[1:], END])
            for index, token in enumerate(self._told_apart(word, following) if word.kind == "word" else [word])
        ]

    def _token(self, text: str) -> Token:
        if text.isdigit():
            return Token("number", text)
        if spoken(text) in self._known:
            return Token("variable", self._known[spoken(text)])
        if text in KEYWORDS:
            return Token("symbol", text)
        if text == "e" or text.lower() in ("pi", "π"):
            return Token("constant", text.lower())
        if text in self._functions or text.lower() in self._functions:
            return Token("function", text)
        return Token("variable", text)

    def _told_apart(self, word: Token, following: Token) -> Iterator[Token]:
        """`xsinx` as `x`, `sin` and `x`, but `price` as it is."""
        text = word.text
        if text in (r"\frac", r"\sqrt"):
            yield Token("symbol", text)
            return
        if text.startswith("\\"):
            text = text[1:].removeprefix("var")
            if text.lower().partition("_")[0] not in (*_GREEK, *self._functions):
                raise FormulaError(f"cleargrad does not know the LaTeX command {word.text}")
        whole = self._token(text)
        if whole.kind != "variable" or spoken(text) in self._known or len(text) == 1:
            yield self._unless_unclear(whole, following)
            return

        has_an_operand = following.starts_an_operand and following.text not in KEYWORDS
        if text in _UNCLEAR_FUNCTIONS and has_an_operand:
            ambiguous(text, f"{_UNCLEAR_FUNCTIONS[text]}(...)", "*".join(text))
        if (
            text[0] in self._letters
            and text[1:] in (*"23456789",)
            and not (self._is_code or self._has_a_first(text[0]))
        ):
            ambiguous(text, f"{text[0]}^{text[1]}", f"{text[0]}_{text[1]}")  # a power loses its place when it is pasted
        pieces = [self._token(piece) for piece in self._piece.findall(text)]
        is_greek = text.lower() in _GREEK or word.text.startswith("\\")
        if not is_greek and self._is_a_product(text, pieces, has_an_operand or following.text in ("^", "§", "|", "'")):
            yield from map(self._unless_unclear, pieces, [*pieces[1:], following])
            return
        is_called = following.text == "(" and not following.follows_a_space
        is_called |= following.kind == "word" and self._token(following.text).kind == "variable" and not is_greek
        if is_called and (text.isalpha() or text.startswith("__")):
            raise FormulaError(f"unknown function {text!r}; for a product, write {text}*(...)")
        if text.strip("_") != text:
            raise FormulaError(f"{text!r} is no name: a subscript is letters or digits, straight after its letter")
        if re.fullmatch(r"\w_[^\W\d]{2}", text) and text[-1] in (*self._known.values(), *self._letters):
            ambiguous(text, f"{text[:-1]} {text[-1]}", "a longer name")
        yield whole

    def _has_a_first(self, letter: str) -> bool:
        return any(f"{letter}1" in word.text for word in self._words)

    def _unless_unclear(self, token: Token, following: Token) -> Token:
        """Some names of functions can be read in two ways."""
        name = token.text
        if token.kind != "function":
            return token
        if name[1:] in ("sin", "cos", "tan") and (name[0] == "A" or (name[0] == "a" and self._has_b_cos)):
            ambiguous(name, f"{name[0]} {name[1:]}(...)", f"arc{name[1:]}(...)")
        is_tight = not following.follows_a_space
        base = name[3:] or following.text * (is_tight and following.kind == "number")
        if name.lower() in ("log", "log2", "log10") and base and is_tight and following.text not in ("(", "^"):
            ambiguous(f"log{base}", f"log_{base}(...)", f"log({base}...)")
        return token

    def _is_a_product(self, word: str, pieces: list[Token], has_an_operand: bool) -> bool:
        kinds = "".join({"function": "f", "number": "n"}.get(piece.kind, "v") for piece in pieces)
        letters = {piece.text for piece in pieces if piece.kind == "variable"}
        strangers = letters - {*self._known.values()} - self._letters
        if len("".join(self._piece.findall(word))) < len(word) or (kinds.endswith("f") and not has_an_operand):
            return False  # as for _rate, and vmax
        if not strangers or re.match(r"\w\w?_\d+[^\W\d_]", word):
            return True  # as for v_0t
        spells_a_function = bool(re.fullmatch("v?v?(fn?v?v?)*fn?(v|vv)?", kinds)) and (
            "fvv" not in kinds or len(strangers) < 2 or word.endswith(tuple("xyzt"))
        )
        if not self._is_code:  # whoever types * also types whole names
            is_short = kinds == "vv" or (kinds == "vvv" and (strangers < letters or strangers <= {*"xyz"}))
            return is_short or spells_a_function
        if spells_a_function and strangers <= {*"xyz"}:
            return True
        if spells_a_function or (kinds == "vv" and not letters.isdisjoint(self._known.values())):
            spaced = " ".join(piece.text for piece in pieces)
            ambiguous(word, spaced if spells_a_function else spaced.replace(" ", "*"), f"a name such as {word}_1")
        return False
