"""Finds a random draw in a function. Compiled, it would be drawn once and reused for every row and call."""

import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from types import FrameType
from typing import Any

from ..trace.refusals import NotCompilable, Place, is_users, users_line

_RANDOM = vars(random)
_SEEDING = {"seed", "random", "getrandbits", "randbytes"}  # in Python: Random's first, and SystemRandom's others


def is_generator(thing: object) -> bool:
    """Whether it is a random generator of Python's or NumPy's."""
    is_numpys = type(thing).__module__.startswith("numpy.random") and hasattr(thing, "standard_normal")
    return is_numpys or (issubclass(type(thing), random.Random) and not isinstance(thing, random.SystemRandom))


def _state(generator: Any) -> bytes:
    get = getattr(generator, "getstate", None) or getattr(generator, "get_state", None)
    return pickle.dumps(get() if get else generator.bit_generator.state)


class Generators:
    """The random generators that a function can reach, and how they stood when they were found."""

    def __init__(self) -> None:
        self._states: dict[object, bytes] = {}
        self._may_make_its_own = False

    def add(self, generator: object) -> None:
        """Remember how it stands."""
        self._states[generator] = _state(generator)

    def notice(self, thing: object) -> None:
        """Note anything else that comes from a module of random numbers."""
        module = getattr(thing, "__module__", None) if callable(thing) else type(thing).__module__
        self._may_make_its_own |= str(module).startswith(("random", "numpy.random", "secrets", "uuid"))

    def restore(self) -> None:
        """Put each generator back."""
        for generator, saved in self._states.items():
            state = pickle.loads(saved)
            put = getattr(generator, "setstate", None) or getattr(generator, "set_state", None)
            put(state) if put else setattr(generator.bit_generator, "state", state)  # type: ignore[attr-defined]

    def have_moved(self) -> bool:
        """Whether one has been drawn from."""
        return self._now() != list(self._states.values())

    def refuse_draws(self, run: Callable[[], object]) -> None:
        """After the function has run once: raise, at the line, if it draws other numbers each time."""
        if self.have_moved():
            after_one = self._now()
            run()
            if self._now() != after_one:  # otherwise it seeds the generator itself, and always draws the same
                after_two = self._now()
                raise _refusal(_line_at_which(lambda: self._now() != after_two, run))

    @contextmanager
    def refusing_entropy(self) -> Iterator[None]:
        """Raise, at the line, if the body makes a generator with no seed. NumPy's get theirs through `random` too."""
        places: list[Place | None] = []

        def on_call(frame: FrameType, _event: str, _argument: object) -> None:
            if frame.f_globals is _RANDOM and frame.f_code.co_name in _SEEDING and frame.f_locals.get("a") is None:
                places.append(users_line(frame))

        with _stepping(on_call) if self._may_make_its_own else nullcontext():
            yield
        if places:
            raise _refusal(places[0])

    def _now(self) -> list[bytes]:
        return list(map(_state, self._states))


@contextmanager
def _stepping(on_call: Callable[[FrameType, str, object], Any]) -> Iterator[None]:
    debugger = sys.gettrace()
    sys.settrace(on_call)
    try:
        yield
    finally:
        sys.settrace(debugger)


def _line_at_which(has_happened: Callable[[], bool], run: Callable[[], object]) -> Place | None:
    """Step through `run`, and give the last of the user's lines to start before something has happened."""
    places: list[Place | None] = [None]
    is_found = False

    def step(frame: FrameType, _event: str, _argument: object) -> object:
        nonlocal is_found
        if is_found or not is_users(frame) or (is_found := has_happened()):
            return None
        places[0] = users_line(frame)
        return step

    with _stepping(step):
        run()
    return places[0]


def _refusal(place: Place | None) -> NotCompilable:
    return NotCompilable(
        "cannot compile a random draw: it would be drawn once and reused for every row and call. "
        "Use cg.uniform(), cg.normal() or nn.Dropout, or draw the numbers beforehand and pass them as data."
    ).at(place)
