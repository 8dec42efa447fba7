"""What compiling does to the whole process, and how that is undone in the child of a fork."""

import gc
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_after_a_fork: dict[object, tuple[int, Callable[[], None]]] = {}  # for each job under way, its thread and its remedy


@contextmanager
def building(if_cut_short: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Pauses the collector: compiling makes many small objects and few cycles, and searching them doubles its time.

    If another thread forks meanwhile, this job never ends in the child, and `if_cut_short` is called there.
    """
    job, was_enabled = object(), gc.isenabled()

    def resume() -> None:
        if was_enabled:
            gc.enable()

    def remedy() -> None:
        if_cut_short()
        resume()

    _after_a_fork[job] = threading.get_ident(), remedy
    gc.disable()
    try:
        yield
    finally:
        resume()
        del _after_a_fork[job]


def _end_other_threads_jobs() -> None:
    for job, (thread, remedy) in list(_after_a_fork.items()):
        if thread != threading.get_ident():
            remedy()
            del _after_a_fork[job]


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_end_other_threads_jobs)
