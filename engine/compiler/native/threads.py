"""A thread pool that runs a segment of tape on each part of a job.

Waking a thread takes as long as a small job does. So a worker that has finished spins in native code for a moment,
watching a *control block* in memory for the next job, and only then goes back to sleep. The calling thread takes parts
too, so a job never waits for a worker to wake.
"""

from __future__ import annotations

import atexit
import os
import threading
import timeit

import numpy as np

from .emit import Var
from .jit import entry_point, find_target, machine_code
from .kernel_writer import Kernel, Spec

# The control block's 64-bit fields. It is the table of both kernels. Python fills in the job, from _PARTS on.
_IDLE_SPINS, _UNCLAIMED, _UNFINISHED, _PARTS, _SEGMENT, _SHARED, _LOCAL, _STRIDE = range(8)
_IDLE_SECONDS = 0.002
_TRIAL_SPINS = 2000


def _field(k: Kernel, field: int, type: str = "i64") -> Var:
    return k.table.load(type, 8 * field)


def _atomic(k: Kernel, field: int, operation: str, operand: Var | str = "i64 1") -> Var:
    """Change a field atomically, and give its old value."""
    return k.let("i64", f"atomicrmw {operation} {k.table.at(8 * field)}, {operand} seq_cst")


def _poll(k: Kernel, field: int) -> Var:
    """Read a field that other threads change."""
    if "sse2" in k.target.features:
        k.call("void", "llvm.x86.sse2.pause")
    return k.let("i64", f"load atomic i64, {k.table.at(8 * field)} acquire, align 8")


def _try_a_part(k: Kernel) -> Var:
    """Claim a part and run it, if any is unclaimed. Gives whether any was."""
    saw_work = _poll(k, _UNCLAIMED) > 0
    with k.when(saw_work):
        ticket = _atomic(k, _UNCLAIMED, "sub")
        with k.when(ticket > 0):  # or else another thread was quicker
            local = _field(k, _LOCAL, "ptr").at((_field(k, _PARTS) - ticket) * _field(k, _STRIDE))
            k.run_segment(_field(k, _SEGMENT, "ptr"), _field(k, _SHARED, "ptr"), local)
            _atomic(k, _UNFINISHED, "sub")
    return saw_work


def lead(k: Kernel) -> None:
    """The calling thread's kernel: publish the job's parts, and take them too until all are finished."""
    for field in _UNFINISHED, _UNCLAIMED:
        _atomic(k, field, "xchg", _field(k, _PARTS))
    with k.do_while() as loop:
        _try_a_part(k)
        loop.condition = _poll(k, _UNFINISHED) > 0


def work(k: Kernel) -> None:
    """A worker's kernel: take parts until there have been none for a while."""
    with k.do_while(k.constant("i64", 0)) as loop:
        idle_spins = _try_a_part(k).select(0, loop.carried[0] + 1)
        loop.carried, loop.condition = [idle_spins], idle_spins < _field(k, _IDLE_SPINS)


class _Pool:
    """The workers of one process, and their control block."""

    def __init__(self) -> None:
        self._code = machine_code(find_target(), [Spec(lead), Spec(work)])
        self._lead = self._code[Spec(lead)].call
        control = np.zeros(16, dtype=np.int64)
        self._control, self._address = control.data, control.ctypes.data
        # One spin takes from 1 to 100 ns, depending on the processor, so it is timed.
        self._control[_IDLE_SPINS] = _TRIAL_SPINS
        trial = min(timeit.repeat(self._work_until_idle, number=1, repeat=3))
        self._control[_IDLE_SPINS] = int(_TRIAL_SPINS * _IDLE_SECONDS / max(trial, 1e-6))
        self._workers: list[tuple[threading.Thread, threading.Lock]] = []  # each sleeps until its lock is released
        self._is_closed = False
        self.in_use = threading.Lock()
        atexit.register(self._close)  # no worker may still be running when its machine code is freed

    def run(self, job: tuple[int, ...], worker_count: int) -> None:
        while len(self._workers) < worker_count:
            signal = threading.Lock()
            thread = threading.Thread(target=self._serve, args=[signal], name="cleargrad", daemon=True)
            self._workers.append((thread, signal))
            thread.start()
        for field, entry in enumerate(job, _PARTS):
            self._control[field] = entry
        self._wake(worker_count)
        self._lead(self._address, None, None)

    def _work_until_idle(self) -> None:
        self._code[Spec(work)].call(self._address, None, None)

    def _serve(self, signal: threading.Lock) -> None:
        while signal.acquire() and not self._is_closed:
            self._work_until_idle()

    def _wake(self, worker_count: int) -> None:
        for _, signal in self._workers[:worker_count]:
            if signal.locked():
                signal.release()

    def _close(self) -> None:
        self._is_closed = True
        self._wake(len(self._workers))
        for thread, _ in self._workers:
            thread.join()


_pools: dict[int, _Pool] = {}  # by process, because threads do not survive a fork


def run_parts(parts: int, segment: int, shared: int, local: int, stride: int, thread_count: int) -> None:
    """Run a segment of tape on each of the local memories, which lie `stride` bytes apart.

    If another thread is using the pool, this one does all the parts itself.
    """
    if parts > 1 and thread_count > 1:
        pool = _pools.get(os.getpid()) or _pools.setdefault(os.getpid(), _Pool())
        if not pool.in_use.locked():
            with pool.in_use:
                return pool.run((parts, segment, shared, local, stride), min(parts, thread_count) - 1)
    for part in range(parts):
        entry_point().call(segment, shared, local + part * stride)
