"""`which()`, for a debugger's prompt."""

import inspect

from ..core.graph import forward_order
from ..value import Value
from .wording import Wording

_PASSES = ("backward", "backward_steps")


def which() -> str:
    """The node whose rule is running, under the names of your own variables."""
    frame, node = inspect.currentframe(), None
    while frame is not None:
        is_ours = frame.f_globals.get("__name__", "").startswith("cleargrad.")
        if is_ours and frame.f_code.co_name in ("chain_rule", *_PASSES):
            node = frame.f_locals.get("node", node)
            if frame.f_code.co_name in _PASSES:
                return _describe(frame.f_locals["result"], node)
        frame = frame.f_back
    return "no backward pass is running" if node is None else _describe(node, node)


def _describe(result: Value, node: Value | None) -> str:
    """How far the backward pass from `result` has come."""
    words = Wording(forward_order(result))
    if node is None or not result.grad:
        return f"the backward pass from {words.name(result)} is starting, and has come to no node yet"
    return f"{words.computation(node)}, with gradient {words.number(node.grad)}"
