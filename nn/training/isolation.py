"""Tells whether the user's subclass of an optimiser has no way to get at a Value. If so, `fit` need not update them.

Code can get at a Value through a global, a closure or a default, all of which a `State` follows. It can also go through
`self`: by an attribute that it names, by reflection, or by handing `self` to a library such as pickle. The test is
blunt on purpose, since a false alarm costs only time.
"""

from ...engine.state import State
from ...engine.state.authors import is_a_librarys_module
from ...engine.state.code import REFLECTION, mentions_in
from ...engine.state.reachable import slots_of
from .optimizers import Optimizer

_CALLED_BY_A_STEP = frozenset({"step", "update", "settings"})
_LEAD_TO_VALUES = {"parameters", "zero_grad", "data", "grad", "_snapshot", "__init__", "__getstate__", *REFLECTION}
# These libraries do not look inside an object that they are given.
_HARMLESS = {"builtins", "types", "cleargrad", "numpy", "math", "random", "_random", "time", "collections", "functools"}


class Isolation:
    """`holds` says whether the optimiser's code is cut off from every Value. Its own steps cannot change that."""

    def __init__(self, optimizer: Optimizer) -> None:
        self._optimizer, self._kind, self._names = optimizer, type(optimizer), set(_CALLED_BY_A_STEP)
        classes = self._kind.__mro__[:-1]
        members = [member for kind in classes for name, member in vars(kind).items() if not name.startswith("__")]
        constructors = [getattr(vars(kind).get("__init__"), "__code__", None) for kind in classes]
        has_run_already = {code for each in constructors if each for code in mentions_in(each).codes}
        while True:  # an attribute may hold a function, which names more attributes
            self._attributes = self._named_attributes()
            self._state = state = State(*classes, *members, *self._attributes.values())
            for code in set(state.codes) - has_run_already:
                self._names |= mentions_in(code).names
            libraries = set(filter(is_a_librarys_module, state.packages))
            self.holds = self._names.isdisjoint(_LEAD_TO_VALUES) and libraries <= _HARMLESS
            self.holds &= not (state.reaches_a_value() or state.reaches(optimizer))
            if not self.holds or self._attributes.keys() == self._named_attributes().keys():
                break

    def is_current(self) -> bool:
        """Whether `holds` is still right, after other code has run."""
        now, before = self._named_attributes(), self._attributes
        has_the_same_attributes = now.keys() == before.keys() and all(now[name] is before[name] for name in now)
        return has_the_same_attributes and type(self._optimizer) is self._kind and self._state.is_unchanged()

    def _named_attributes(self) -> dict[str, object]:
        """The optimiser's attributes that its code names. A number leads nowhere, so those are left out."""
        optimizer = self._optimizer
        attributes = vars(optimizer) | {name: getattr(optimizer, name, None) for name in slots_of(type(optimizer))}
        named = {name: attributes[name] for name in self._names & attributes.keys()}
        return {name: held for name, held in named.items() if type(held) not in (int, float)}
