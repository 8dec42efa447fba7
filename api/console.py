"""Lets the command print mathematics on a console that is not UTF-8: `∂x⁻²` comes out as `dx^(-2)`."""

import codecs
import re
import sys

from .engine.paper.normalising import plain_letters

_SIGNS = str.maketrans("∂×·−′", "d**-'")
_WORDS = dict(zip("≤≥≠…σΦφψπ√∛", "<= >= != ... sigmoid Phi phi psi pi sqrt cbrt".split()))  # noqa: SIM905
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻ⁿ]+")


def fall_back_to_ascii() -> None:
    """From now on, spell in ASCII whatever the standard output and error cannot encode."""
    codecs.register_error("cleargrad", _spell_in_ascii)
    for stream in sys.stdout, sys.stderr:
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="cleargrad")


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    """What to write for the character that failed, and the position at which to go on."""
    assert isinstance(error, UnicodeEncodeError)
    text, start = error.object, error.start
    if found := _SUPERSCRIPTS.match(text, start):
        exponent = plain_letters(found[0]).translate(_SIGNS)
        return f"^{exponent}" if exponent.isalnum() else f"^({exponent})", found.end()
    character = text[start]
    if character.isdigit():  # a subscript, which after log is its base
        underscore = "_" if text.endswith("log", 0, start) else ""
        return underscore + plain_letters(character), start + 1
    spelling = _WORDS.get(character) or character.translate(_SIGNS)
    return spelling.encode("ascii", "backslashreplace").decode(), start + 1
