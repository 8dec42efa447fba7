"""Counts the processor cores that threads can use. In a container that may be far fewer than the machine has."""

import functools
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def available() -> int:
    """The count of cores that this process may run on, or fewer if its container has a quota of time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(int(min(cores, quota())), 1)


@functools.cache
def quota(root: Path = Path("/")) -> float:
    """The tightest limit of Linux's control groups on this process, in cores' worth of time."""
    limits = [float("inf")]
    for folder in _control_groups(root):
        for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:  # versions 2 and 1
            with suppress(OSError, ValueError):  # no such file, or "max"
                time, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                if time > 0:  # -1 means no limit
                    limits.append(time / period)
    return min(limits)


def _control_groups(root: Path) -> Iterator[Path]:
    """The process's own groups and all above them. In a container, its own is usually mounted as the top one."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(path.lstrip("/"))
                for mount in {controllers, "cpu" if controllers else ""}:
                    yield from (root / "sys/fs/cgroup" / mount / part for part in (group, *group.parents))
