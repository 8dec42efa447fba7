"""How `predict` and validation switch training mode off without changing the model.

`Module.training` reads the flag here. Each thread has its own, so one thread may predict while another trains.
"""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

is_predicting: ContextVar[bool] = ContextVar("is_predicting", default=False)


def predicting(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with every Module's `training` false while it runs."""

    def in_eval_mode(x: object, *others: object) -> Any:
        before = is_predicting.get()
        try:  # Ctrl-C could come between `set` and storing its token, so the old value is kept instead
            is_predicting.set(True)
            return function(x, *others)
        finally:
            is_predicting.set(before)

    return in_eval_mode
