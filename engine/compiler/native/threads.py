"""Shares out the parts of a job among threads.

Waking a thread takes as long as a small job does. So a helper that has finished stays in native code for a
moment, watching a board in memory for the next job, and only then goes back to sleep.
"""

import atexit
import os
import threading
import timeit
from collections.abc import Callable

import numpy as np

from .emit import Var
from .jit import ENTRY_POINT, find_target, machine_code
from .kernels import Kernel, Spec, run_tape

# The board's fields. The caller fills in the job, then `lead` puts its parts on offer.
_IDLE_SPINS, _ON_OFFER, _UNFINISHED, _PARTS, _STRETCH, _SHARED, _OWN, _STRIDE = range(8)
_IDLE_SECONDS = 0.002
_TRIAL_SPINS = 2000


def _atomic(k: Kernel, operation: str, field: int, operand: Var | int) -> Var:
    operand = operand if isinstance(operand, Var) else k.constant("i64", operand)
    return k.let("i64", f"atomicrmw {operation} {k.table.at(8 * field)}, {operand} seq_cst")


def _watch(k: Kernel, field: int) -> Var:
    if "sse2" in k.target.features:
        k.call("void", "llvm.x86.sse2.pause")
    return k.let("i64", f"load atomic i64, {k.table.at(8 * field)} acquire, align 8")


def _take_part(k: Kernel) -> Var:
    """Run a part if one is on offer, and say whether one was."""
    is_on_offer = _watch(k, _ON_OFFER) > 0
    with k.when(is_on_offer):
        ticket = _atomic(k, "sub", _ON_OFFER, 1)
        with k.when(ticket > 0):
            part = k.table.load("i64", 8 * _PARTS) - ticket
            own = k.table.load("ptr", 8 * _OWN).at(part * k.table.load("i64", 8 * _STRIDE))
            stretch = k.table.load("ptr", 8 * _STRETCH)
            run_tape(k, stretch.load("ptr"), stretch.load("ptr", 8), k.table.load("ptr", 8 * _SHARED), own)
            _atomic(k, "sub", _UNFINISHED, 1)
    return is_on_offer


def lead(k: Kernel) -> Var:
    """Offer the job's parts, and take them too until all are finished. It never waits for a helper to wake."""
    for field in _UNFINISHED, _ON_OFFER:
        _atomic(k, "xchg", field, k.table.load("i64", 8 * _PARTS))
    with k.repeat(k.table) as loop:
        _take_part(k)
        loop.index = _watch(k, _UNFINISHED) > 0
    return k.table


def assist(k: Kernel) -> Var:
    """Take parts until there have been none for a while."""
    with k.repeat(k.constant("i64", 0)) as loop:
        idle = _take_part(k).select(0, loop.carried[0] + 1)
        loop.carried, loop.index = [idle], idle < k.table.load("i64", 8 * _IDLE_SPINS)
    return k.table


class _Helper(threading.Thread):
    def __init__(self, assist: Callable[[], None]) -> None:
        super().__init__(name="cleargrad", daemon=True)
        self._assist, self._alarm_clock = assist, threading.Lock()
        self._alarm_clock.acquire()
        self.is_dismissed = False

    def wake(self) -> None:
        if self._alarm_clock.locked():
            self._alarm_clock.release()

    def run(self) -> None:
        while self._alarm_clock.acquire() and not self.is_dismissed:
            self._assist()


class _Team:
    """The helpers of one process, and their board."""

    def __init__(self) -> None:
        self._code = machine_code(find_target(), [Spec(lead), Spec(assist)])
        self._lead, self._assist = (ENTRY_POINT(code.address) for code in self._code.values())
        board = np.zeros(16, dtype=np.int64)
        self._board, self._pointer = board.data, board.ctypes.data
        # One turn of the spin takes from 1 to 100 ns, depending on the processor.
        self._board[_IDLE_SPINS] = _TRIAL_SPINS
        trial = min(timeit.repeat(lambda: self._assist(self._pointer, None, None), number=1, repeat=3))
        self._board[_IDLE_SPINS] = int(_TRIAL_SPINS * _IDLE_SECONDS / max(trial, 1e-6))
        self._helpers: list[_Helper] = []
        self.in_use = threading.Lock()
        atexit.register(self._dismiss)  # none may still be running when its machine code is freed

    def run(self, job: tuple[int, ...], helper_count: int) -> None:
        while len(self._helpers) < helper_count:
            self._helpers.append(_Helper(lambda: self._assist(self._pointer, None, None)))
            self._helpers[-1].start()
        for field, entry in enumerate(job, _PARTS):
            self._board[field] = entry
        for helper in self._helpers[:helper_count]:
            helper.wake()
        self._lead(self._pointer, None, None)

    def _dismiss(self) -> None:
        for helper in self._helpers:
            helper.is_dismissed = True
            helper.wake()
            helper.join()


_teams: dict[int, _Team] = {}  # by process, because threads do not survive a fork


def run_parts(parts: int, stretch: int, shared: int, own: int, stride: int, thread_count: int) -> bool:
    """Run a stretch of tape on each of the own memories. Does nothing, and says so, if there is no help."""
    if min(parts, thread_count) < 2:
        return False
    team = _teams.get(os.getpid()) or _teams.setdefault(os.getpid(), _Team())
    if team.in_use.locked():
        return False
    with team.in_use:
        team.run((parts, stretch, shared, own, stride), min(parts, thread_count) - 1)
    return True
