"""LaTeX and MathML. Each says only how the pieces of a formula are spelled, and `Text` decides where brackets go."""

import re
from html import escape

from sympy.printing.latex import greek_letters_set
from sympy.printing.pretty.pretty_symbology import greek_unicode

from .notation import Sentence, Text

_LATEX_SIGNS = {"−": "-", "·": r"\cdot", "≤": r"\le", "≥": r"\ge", "≠": r"\ne", "∂": r"\partial ", "<": "<", ">": ">"}
# Renderers disagree on escapes inside \text, so these characters are set outside it.
_LATEX_CHARACTERS = {
    **_LATEX_SIGNS,
    **{letter: rf"\{name} " for name, letter in greek_unicode.items() if name.lower() in greek_letters_set},
    **{character: "\\" + character for character in "{}$&#%_"},
    "λ": r"\lambda ",
    "φ": r"\varphi ",
    "\\": r"\backslash ",
    "^": r"\hat{}",
    "~": r"\sim ",
    "′": "'",
}
_LATEX_CHARACTER = re.compile(f"([{re.escape(''.join(_LATEX_CHARACTERS))}])")


def _letter_and_subscript(name: str) -> tuple[str, str]:
    """theta_1 is θ and 1, and x is x with no subscript."""
    found = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|(\d+))", name)
    stem, subscript = (found[1], found[2] or found[3]) if found else (name, "")
    return greek_unicode.get(stem.replace("lambda", "lamda"), stem), subscript  # lamda is how Unicode spells it


class LaTeX(Text):
    """For math mode, with amsmath."""

    STACKS = True
    GAP = r"\,"
    PRIME = "%s'"
    FRACTION = r"\frac{%s}{%s}"
    DERIVATIVE = r" \frac{%s}{%s}%s"

    def words(self, text: str) -> str:
        pieces = _LATEX_CHARACTER.split(" ".join(text.splitlines()))
        return "".join(_LATEX_CHARACTERS.get(piece, rf"\text{{{piece}}}") for piece in pieces if piece)

    def name(self, text: str) -> str:
        letter, index = _letter_and_subscript(text)
        if not re.fullmatch("[a-zA-Z0-9]", letter):
            letter = self.words(letter)
        if not index:
            return letter
        return self.subscript(letter, index if index.isdigit() else self.name(index))

    def sign(self, sign: str, spaced: bool = True) -> str:
        return super().sign(_LATEX_SIGNS.get(sign, sign), spaced)

    def brackets(self, inside: str, pair: str = "()") -> str:
        return rf"{{\left{pair[0]}{inside}\right{pair[1]}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def subscript(self, base: str, index: str) -> str:
        return f"{base}_{{{index}}}"

    def root(self, inside: str, index: str) -> str:
        return rf"\sqrt[{index}]{{{inside}}}" if index else rf"\sqrt{{{inside}}}"

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        rows = "".join(rf"{value} & \text{{if }} {condition} \\ " for condition, value in branches)
        return rf"\begin{{cases}} {rows}{otherwise} & \text{{otherwise}} \end{{cases}}"


class MathML(Text):
    """For browsers, which draw it without loading anything."""

    STACKS = True
    GAP = '<mspace width="0.17em"></mspace>'
    NUMBER = "<mn>%s</mn>"
    PRIME = "<mrow>%s<mtext>′</mtext></mrow>"
    EQUALS = '<mrow><mo form="infix">=</mo>%s</mrow>'
    FRACTION = "<mfrac>%s%s</mfrac>"
    DERIVATIVE = "<mrow><mfrac>%s%s</mfrac>%s</mrow>"

    def clauses(self, sentence: Sentence) -> str:
        """The sentence as a `<math>` element for each clause, since a browser breaks a line only between two."""
        ends = [end for end, part in enumerate(sentence, 1) if isinstance(part, str) and re.search("[,;:]", part)]
        clauses = [sentence[start:end] for start, end in zip([0, *ends], [*ends, None])]
        return "".join(f"<math>{self.sentence(clause)}</math>" for clause in clauses if clause)

    def row(self, *parts: str) -> str:
        return f"<mrow>{''.join(parts)}</mrow>"

    def words(self, text: str) -> str:
        return f"<mtext>{escape(text).replace(' ', '&#160;')}</mtext>"

    def name(self, text: str) -> str:
        letter, index = _letter_and_subscript(text)
        element = f"<mi>{escape(letter)}</mi>"
        return self.subscript(element, self.words(index)) if index else element

    def sign(self, sign: str, spaced: bool = True) -> str:
        return f'<mo form="{"infix" if spaced else "prefix"}">{escape(sign)}</mo>'

    def brackets(self, inside: str, pair: str = "()") -> str:
        is_tall = "<mfrac>" in inside or "<mtable" in inside
        left, right = (f'<mo lspace="0" rspace="0" stretchy="{str(is_tall).lower()}">{mark}</mo>' for mark in pair)
        return self.row(left, inside, right)

    def power(self, base: str, exponent: str) -> str:
        return f"<msup>{base}{exponent}</msup>"

    def subscript(self, base: str, index: str) -> str:
        return f"<msub>{base}{index}</msub>"

    def root(self, inside: str, index: str) -> str:
        return f"<mroot>{inside}{index}</mroot>" if index else f"<msqrt>{inside}</msqrt>"

    def cases(self, branches: list[tuple[str, str]], otherwise: str) -> str:
        rows = [(value, self.row(self.words("if "), condition)) for condition, value in branches]
        rows.append((otherwise, self.words("otherwise")))
        table = "".join(f"<mtr><mtd>{value}</mtd><mtd>{when}</mtd></mtr>" for value, when in rows)
        return self.row("<mo>{</mo>", f"<mtable>{table}</mtable>")
