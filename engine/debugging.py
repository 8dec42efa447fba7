"""For use at a debugger's prompt."""

import inspect


def which() -> str:
    """The node whose rule is running, under the names of your own variables."""
    from .backward import forward_order  # these are built on the modules that import this one
    from .wording import Wording

    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name != "chain_rule":
        frame = frame.f_back
    if frame is None or frame.f_back is None or not hasattr(node := frame.f_locals["node"], "label"):
        return "no backward pass is running"
    caller = frame.f_back.f_locals  # Value.backward or backward_steps, which knows the result
    words = Wording(forward_order(caller.get("self", caller.get("result", node))))
    return f"{words.computation(node)}, with gradient {words.number(node.grad)}"
