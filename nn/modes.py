"""Training mode, and how `predict` and validation switch it off without changing the model."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

is_predicting: ContextVar[bool] = ContextVar("is_predicting", default=False)


def predicting(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with every Module's `training` false while it runs."""

    def in_eval_mode(x: object, *others: object) -> Any:
        before = is_predicting.get()
        try:  # not with a token, which Ctrl-C could lose
            is_predicting.set(True)
            return function(x, *others)
        finally:
            is_predicting.set(before)

    return in_eval_mode
