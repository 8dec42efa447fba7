"""`which()`, for a debugger's prompt."""

import builtins
import inspect
import os
from collections.abc import Iterator
from contextvars import ContextVar
from types import FrameType, FunctionType

from ..backward import backward, chain_rule
from ..core.graph import forward_order, serial_of
from ..core.tracers import tracers
from ..value import Value, new_node
from .naming import variable_names
from .steps import backward_steps
from .wording import Wording

# After an error the program's frames are no longer on the call stack, so a debugger leaves the innermost one here.
failed_frame: ContextVar[FrameType | None] = ContextVar("failed_frame", default=None)


def which() -> str:
    """The node whose rule is running, or else how far the forward pass has come, under your own variables' names."""
    if tracers.has_one_here():
        return "cleargrad is running this code on symbols, to compile it or to work it on paper"
    frames = list(frames_from(failed_frame.get() or inspect.currentframe()))
    return _backward_pass(frames) or _operation(frames) or _between_operations(frames)


def frames_from(frame: FrameType | None) -> Iterator[FrameType]:
    """This frame, then its caller, and so on."""
    while frame is not None:
        yield frame
        frame = frame.f_back


def _backward_pass(frames: list[FrameType]) -> str:
    """How far the backward pass has come, if one is running."""
    result = node = None
    for frame in frames:
        if frame.f_code is chain_rule.__code__:
            result = node = frame.f_locals["node"]  # someone may call it by hand, with no pass around it
        elif frame.f_code in (backward.__code__, backward_steps.__code__):
            result, node = frame.f_locals["result"], frame.f_locals.get("node")
            break
    if result is None:
        return ""
    words = Wording(forward_order(result))
    if node is None or not result.grad:
        return f"the backward pass from {words.name(result)} is starting, and has come to no node yet"
    return f"{words.computation(node)}, with gradient {words.number(node.grad)}"


def _operation(frames: list[FrameType]) -> str:
    """What value.py is computing, if anything. That node is not there yet, so the call is repeated to make its twin."""
    calls = [frame for frame in frames if frame.f_code.co_filename == new_node.__code__.co_filename]
    if not calls or calls[-1].f_code.co_name in ("__init__", "<module>"):
        return ""
    code, variables = calls[-1].f_code, calls[-1].f_locals
    arguments = [variables.get(name) for name in code.co_varnames[: code.co_argcount]]
    try:
        twin = FunctionType(code, calls[-1].f_globals)(*arguments)
    except Exception:  # the program is about to meet this error itself, or has just met it
        return ""
    if not (isinstance(twin, Value) and twin.op):
        return ""
    words = Wording(forward_order(twin))
    return "the forward pass is computing " + words.computation(twin).removeprefix(f"{words.name(twin)} = ")


def _between_operations(frames: list[FrameType]) -> str:
    """The newest Value that a variable holds, unless a backward pass has been through it already."""
    for frame in frames:
        if frame.f_code.co_name == "backward" and hasattr(frame.f_locals.get("self"), "grad"):
            return "this is the backward pass of another engine, and which() knows only cleargrad's"
    finished = [value for value in variable_names() if hasattr(value, "is_constant")]
    newest = max(finished, key=serial_of, default=None)
    if newest is None or newest.grad:
        return "no backward pass is running"
    return f"the forward pass has come to {Wording(forward_order(newest)).computation(newest)}"


# The launch configurations of VS Code set this, so that its Watch panel finds `which` in the user's frames too.
if os.environ.get("CLEARGRAD_WHICH"):
    vars(builtins)["which"] = which
