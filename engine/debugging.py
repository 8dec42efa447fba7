"""For use at a debugger's prompt."""

import inspect


def which() -> str:
    """The node whose rule is running, under the names of your own variables."""
    from .wording import Wording  # built on the modules that import this one

    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name != "chain_rule":
        frame = frame.f_back
    node = frame.f_locals.get("node") if frame else None
    if node is None or not hasattr(node, "label"):
        return "no backward pass is running"
    words = Wording([*node.operands, node])
    return f"{words.computation(node)}, with gradient {words.number(node.grad)}"
