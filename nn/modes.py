"""Training mode, and how `predict` and validation switch it off without changing the model."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

is_predicting: ContextVar[bool] = ContextVar("is_predicting", default=False)
times_asked = [0]  # for a model's mode. If tracing never asks, one program serves both modes.


def predicting(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with every Module's `training` false while it runs."""

    def in_eval_mode(x: object, *others: object) -> Any:
        token = is_predicting.set(True)
        try:
            return function(x, *others)
        finally:
            is_predicting.reset(token)

    return in_eval_mode
