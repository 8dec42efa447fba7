"""Finds the attributes that users have put on Values, as in `w.scale = 2`.

A model has many Values, and usually none of them has an attribute. So a `State` watches only the attributes that exist
and that the user's code names. `p.momentum = 0` costs nothing, unless the function mentions `momentum`.

`vars(value)` would give every Value a dict, so this asks the garbage collector instead: a Value that has an attribute,
or a dict, refers to more objects than a bare one does.
"""

from collections.abc import Iterator, Sequence
from gc import get_referents
from typing import Any

from ..value import Value

BUILT_IN_NAMES = frozenset(dir(Value))
_BARE_COUNT = len(get_referents(Value(0.0)))


def namespaces_of(values: Sequence[Value]) -> list[dict[str, Any]]:
    """`vars(value)` for each Value that has an attribute, or whose `vars` has been asked for."""
    if len(get_referents(*values)) == _BARE_COUNT * len(values):
        return []
    return [vars(value) for value in values if len(get_referents(value)) > _BARE_COUNT]


def class_defaults(values: Sequence[Value], names: set[str]) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Each Value's `vars`, with those `names` for which its class has a default that the Value may come to override."""
    for kind in set(map(type, values)):
        added = names.intersection(dir(kind)) - BUILT_IN_NAMES
        if defaults := [name for name in added if not hasattr(getattr(kind, name), "__get__")]:
            yield from ((vars(value), defaults) for value in values if type(value) is kind)
