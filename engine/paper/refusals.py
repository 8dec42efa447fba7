"""The errors for a formula that cannot be read, could mean two things, or is too long to work on paper."""

from typing import NoReturn

MAX_SIZE = 300  # the numbers, letters and operations that a formula may have


class FormulaError(ValueError):
    """What is wrong with a formula, in one line."""


def refuse_ambiguous(text: str, first: str, second: str) -> NoReturn:
    """Refuse `text`, and show how to write each of its two readings."""
    raise FormulaError(f"{text} is ambiguous: write {first} or {second}")


def refuse_vectors(sign: str) -> NoReturn:
    """Refuse vector notation. A transpose would otherwise pass for a power, and a norm for two absolute values."""
    raise FormulaError(
        f"{sign} is vector notation, and a formula is of single numbers: write the sum out, or use cg.grad on arrays"
    )


def too_long(detail: str) -> ValueError:
    """The error for a formula that is too large, where `detail` says which limit it passed."""
    return ValueError(f"this formula is too long to work on paper: {detail}. cg.grad gives its slope at any point.")
