"""Lets pickle and deepcopy take a graph of any depth.

Both recurse from a node into its operands, and would overflow the stack on a long chain. So each node first
hands over its ancestors, oldest first: by the time a node's operands are needed, they are done already.
"""

from __future__ import annotations

import threading
import weakref
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .value import Value

_FIELDS = ("_data", "grad", "label", "op", "operands", "inputs")


class _HandedOver(set[int]):
    """The ids of the nodes that one pickler has been given. Its memo keeps this alive as long as they are."""

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()


class _NewPickler(threading.local):
    """A pickler reduces each object once, so a call to this `__reduce__` means that a new one has begun."""

    handed_over: weakref.ref[_HandedOver]

    def __reduce__(self) -> tuple[Any, ...]:
        fresh = _HandedOver()
        self.handed_over = weakref.ref(fresh)
        return bool, (fresh,)


_new_pickler = _NewPickler()


class _Ancestors:
    """Reduces to those ancestors of a node that the pickler has not been given yet."""

    def __init__(self, node: Value) -> None:
        self.node = node

    def __reduce__(self) -> tuple[Any, ...]:
        done = _new_pickler.handed_over()
        if done is None:  # another pickler came and went in between
            done = _HandedOver()
        done.add(id(self.node))
        nodes = [self.node]
        for node in nodes:
            for operand in node.operands:
                if id(operand) not in done:
                    done.add(id(operand))
                    nodes.append(operand)
        return bool, (sorted(nodes[1:], key=lambda node: node.serial),)


def reduce_flat(node: Value) -> tuple[Any, ...]:
    """`Value.__reduce__`."""
    first = (_new_pickler, _Ancestors(node)) if node.operands else ()
    fields = [getattr(node, field) for field in _FIELDS]
    return _rebuild, (first, type(node), *fields), getattr(node, "__dict__", None)


def _rebuild(_ancestors: object, kind: type[Value], *fields: Any) -> Value:
    from .value import Value  # which imports this module

    node = object.__new__(kind)
    Value.__init__(node, 0.0)
    for name, field in zip(_FIELDS, fields):
        setattr(node, name, field)
    return node
