"""Shares out the parts of a job among threads. Native code runs without the interpreter's lock."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_pools: dict[int, ThreadPoolExecutor] = {}  # by process, because threads do not survive a fork


def available() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_parts(run_part: Callable[[int], None], part_count: int, thread_count: int) -> None:
    """Call `run_part` for each part. The calling thread works too, so it never waits for one to wake."""
    parts = iter(range(part_count))

    def work() -> None:
        for part in parts:
            run_part(part)

    helpers = []
    if min(part_count, thread_count) > 1:
        pool = _pools.get(os.getpid()) or _pools.setdefault(os.getpid(), ThreadPoolExecutor(thread_name_prefix="cleargrad"))
        helpers = [pool.submit(work) for _ in range(min(part_count, thread_count) - 1)]
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
