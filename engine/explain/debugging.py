"""`which()`, for a debugger's prompt.

Every module in which a backward pass can stop imports it, because the prompt sees only that module's names.
"""

import inspect

_PASSES = ("backward", "backward_steps")


def which() -> str:
    """The node whose rule is running, under the names of your own variables."""
    frame, node = inspect.currentframe(), None
    while frame is not None:
        name = frame.f_code.co_name if frame.f_globals.get("__name__", "").startswith("cleargrad.") else ""
        if name in ("chain_rule", *_PASSES):
            node = frame.f_locals.get("node", node)
        if name in _PASSES:
            return frame.f_locals["result"]._describe(node)
        frame = frame.f_back
    return "no backward pass is running" if node is None else node._describe(node)
