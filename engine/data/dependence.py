"""Keeps code that works on floats from cutting a derivative short without a word.

`cg.grad(lambda x: model.predict([[x]]))` would turn x into a float, and give 0. So `cg.grad` notes its variables here,
and whatever takes the numbers out of Values first asks whether they depend on one.
"""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

from ..core.graph import forward_order

Result = TypeVar("Result")

_variables: ContextVar[frozenset[Any]] = ContextVar("variables", default=frozenset())
variables_in_play = _variables.get  # the Values that a `cg.grad` around this call differentiates by


def differentiating(variables: Iterable[object], job: Callable[[], Result]) -> Result:
    """Do `job`, with these Values in play too. A context manager could be left half done by Ctrl-C."""
    outer = _variables.get()
    try:
        _variables.set(outer.union(variables))
        return job()
    finally:
        _variables.set(outer)


def refuse_to_cut(values: Iterable[Any]) -> None:
    """Raise if one of these Values, whose numbers are about to be taken, depends on a variable in play."""
    variables = _variables.get()
    if variables and not variables.isdisjoint(forward_order(*values)):
        raise TypeError(
            "cannot differentiate through predict, fit or a compiled function, which work on plain numbers. "
            "Call the model or the function itself, as in cg.grad(model), or pass x.data to hold it fixed."
        )
