"""Steps through the user's code, as a debugger does, to find the line that a refusal should point to."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import Any

from .refusals import SourceLine, is_users, users_line


@contextmanager
def stepping(on_call: Callable[[FrameType, str, object], Any]) -> Iterator[None]:
    """Within this, `on_call` is the trace function of `sys.settrace`, in place of any debugger's."""
    debugger = sys.gettrace()
    try:
        sys.settrace(on_call)
        yield
    finally:
        sys.settrace(debugger)


def line_that_changes(read: Callable[[], object], run: Callable[[], object]) -> SourceLine | None:
    """Step through `run`, and stop it as soon as `read` gives something else."""
    place, before = None, read()

    def step(frame: FrameType, _event: str, _argument: object) -> object:
        nonlocal place
        if not is_users(frame):
            return None
        if read() != before:
            raise _Found
        place = users_line(frame)
        return step

    with suppress(_Found, Exception), stepping(step):
        run()
    return place


class _Found(BaseException):
    """Ends a run that has shown what it had to."""
