"""Derivatives on paper.

terms        a formula as a tree, just as it was written
formula      gets that tree from text, which `words` cuts up and `parser` puts together
functions    what a formula can name: sec, asinh and the like, beside the engine's own
letters      gets that tree from a function, by running it on letters
moves        one use of one rule, in a course's form, and the slips that students make in it
derivation   the moves, line by line
checking     judges an answer
algebra      hands terms to SymPy; `simplifying` picks the neatest of its forms
notation     writes terms as text, LaTeX or MathML
"""

import importlib
from collections.abc import Callable
from typing import Any


def derive(formula_or_function: str | Callable[..., Any], wrt: str | None = None) -> Any:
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
