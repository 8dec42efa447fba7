"""Derivatives worked line by line as in a textbook, and the checking of a student's answer.

Everything here passes around a `Term`, which is a formula as an expression tree. In the order of the work:

terms            the tree itself
formula          reads text into a Term, with the next three
  normalising    rewrites Unicode, LaTeX and NumPy's spellings as plain text
  tokenizer      cuts that into tokens, and decides whether `xy` is one name or a product
  parser         builds the tree, and refuses what could be read in two ways
functions        the functions that a formula can name
refusals         the errors for a formula that cannot be read, or is too long
letters          gets a Term from a Python function, by running it on letters in place of numbers
differentiation  one use of one rule, with the mistakes that students make in it
derivation       applies the rules line by line; this is what `derive` returns
algebra          converts Terms to SymPy and back
simplifying      picks the neatest of SymPy's forms for the last line
checking         judges an answer, and finds the mistake that leads to it
notation         writes a Term as text; `typesetting` writes it as LaTeX or MathML

Another name for a function goes in `functions`, another symbol or LaTeX command in `normalising`, and a hint for
another mistake in `differentiation`. A new op of the engine needs nothing here, since its own rule is used. If SymPy
has a function of the same name, listing it in `_SAME_NAME` in `algebra` lets SymPy simplify it too.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..core.pickling import NOT_YET_IMPORTED

if TYPE_CHECKING:
    from .derivation import Derivation

for _name in "Derivation", "Line", "Term", "Mark", "Text", "Verdict":
    NOT_YET_IMPORTED[_name] = f"{__name__}.derivation"


def derive(formula_or_function: str | Callable[..., object], wrt: str | None = None) -> Derivation:
    """The derivative worked by hand, one rule to a line. Print it, or let a notebook typeset it.

    It takes a formula as people type it, a function of one or more numbers, or a SymPy expression. `wrt` names the
    variable, and may be left out if there is only one. The derivation has `.steps`, each with its `.rule`, a
    `.result` in SymPy, `.latex`, and `.check(answer)`.

    >>> derivation = derive("x^2 sin(x)")
    >>> derivation.steps[0].rule, derivation.answer
    ('product rule', '2x sin(x) + x² cos(x)')
    >>> bool(derivation.check("x(2 sin x + x cos x)"))
    True
    """
    # SymPy takes a third of a second to import, so it waits until it is needed.
    return importlib.import_module(".derivation", __name__).Derivation(formula_or_function, wrt)
