r"""Rewrites a formula in Unicode, LaTeX or NumPy's spelling as plain text, so that the parser meets one spelling.

For example, `2·𝑥² − \left(np.sin(x)\right)` becomes `2*x^(2) - (sin(x))`. Of LaTeX, only `\frac`, `\sqrt` and the
names of functions and Greek letters are left. The base of a logarithm is marked with §, since an underscore would join
it to the name: `log₂x` becomes `log§{2} x`.
"""

import re
import unicodedata
from fractions import Fraction

from .refusals import FormulaError, refuse_vectors

_MAX_CHARACTERS = 2000
_VECTOR_NOTATION = re.compile(r"[‖∇∑@ᵀ⊤]|\\(?:\||[lr]?Vert|top|intercal|nabla|sum|vec|mathbf|boldsymbol)")
_SUPERSCRIPTS = "[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺⁽⁾ᐟᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᶿ]+"
_LOOKALIKES = str.maketrans("−–—‐×·⋅∙∗•÷⁄∕ᐟ’′∣〖〗", "----******////''|()", "\u200b\u2061\u2062\ufeff")

# Each regular expression is replaced in turn.
_REWRITES = {
    "∛": "√[3]",
    "∜": "√[4]",
    r"^\s*\{\\displaystyle(.*)}\s*$": r"\1",  # Wikipedia's formulas are copied with this around them.
    r"\b(?:np|jnp|numpy|math|torch|cg|sp|sympy)\.(?=[a-z])": "",
    r"\b(?:f(abs)|(max|min)imum)\(": r"\1\2(",
    r"\b(pow|clip|square)(?:er)?\(": r"\1_(",  # With no bracket, these are names for variables.
    r"\barc\s+(?=sin|cos|tan|tg|cot|sec)": "arc",
    r"(?<![\w)}])\^\((\w)\)√": r"√[\1]",  # ³√x is a cube root.
    r"\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])": "",
    r"\\(?:q?quad|[,;:! ()\[\]])|[$~]": " ",
    r"\\(?:operatorname|mathrm|mathit|text)\s*\{\s*(\w+)\s*}": r" \1",
    r"\\(?:cdot|times|ast)(?![a-z])": "*",
    r"\\div(?![a-z])": "/",
    r"≤|\\leq?(?![a-z])": "<=",
    r"≥|\\geq?(?![a-z])": ">=",
    r"≠|\\neq?(?![a-z])": "!=",
    r"\\[lr]?vert(?![a-z])": "|",
    r"\\([{}])": r"\1",
    r"\\partial\s*": "∂",
    r"\^\{?\\prime}?": "'",
    r"\\[dt]frac": r"\\frac",
    r"_\{(\w+)}": r"_\1 ",
    r"(\\frac|\\sqrt(?:\[\w+])?)\s*(\w|\\[a-z]+)": r"\1{\2}",  # Without braces, an argument is one character.
}


def normalised(formula: str) -> str:
    """The formula with one spelling for each operator and letter."""
    if len(formula) > _MAX_CHARACTERS:
        raise FormulaError(
            f"the formula is too long: {len(formula):,} characters, and the limit is {_MAX_CHARACTERS:,}"
        )
    if found := _VECTOR_NOTATION.search(formula):
        refuse_vectors(found[0])
    # These come first, because `plain_letters` forgets which characters were raised or lowered.
    text = re.sub(f"{_SUPERSCRIPTS}(?:⁄{_SUPERSCRIPTS})?", _exponent, formula)
    text = re.sub(r"(?<![\d.])(\d*) ?([¼-¾⅐-⅞])", _mixed_number, text)
    text = re.sub("(?i)(?<=log)[₀-₉ₐ-ₜ]+", r"_{\g<0>}", text)

    text = plain_letters(text).translate(_LOOKALIKES)
    text = re.sub(r"(?i)(?<=log)\s*_\s*(\{\w+}|\d+(?:\.\d+)?|\w)?", r"§\1 ", text)
    for pattern, plain in _REWRITES.items():
        text = re.sub(pattern, plain, text)
    return text.rstrip().removesuffix(".")


def plain_letters(text: str) -> str:
    """Mathematical italics, subscripts and superscripts as ordinary letters and digits: 𝑤₁ becomes w1."""
    return unicodedata.normalize("NFKC", text)


def _exponent(found: re.Match[str]) -> str:
    """There is no second level of superscripts, so eˣ² is e^(x^2)."""
    inside = re.sub(r"(?<=[^\W\d])(?=\d)", "^", plain_letters(found[0]))
    return f"^({inside})"


def _mixed_number(found: re.Match[str]) -> str:
    """2½ is (2.5), and ⅓ is (1/3)."""
    number = int(found[1] or 0) + Fraction(unicodedata.numeric(found[2])).limit_denominator(10)
    is_decimal = found[1] and 1000 % number.denominator == 0
    return f"({float(number) if is_decimal else number})"
