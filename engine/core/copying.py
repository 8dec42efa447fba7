"""Lets pickle and deepcopy take a graph of any depth.

Both recurse from a node into its operands, and would overflow the stack on a long chain. So each node first
hands over its ancestors, oldest first: by the time a node's operands are needed, they are done already.
"""

import threading
import weakref
from typing import Any, cast

from .graph import serial_of, walk_back
from .node import Node, serials
from .pickling import STORED, find, unpickle

_FIELDS = ("grad", "label", "op", "operands", "inputs", "is_constant")


class _HandedOver(set[int]):
    """The ids of the nodes that one pickler has been given. Its memo keeps this alive as long as they are."""

    def __reduce__(self) -> tuple[object, ...]:
        return tuple, ()


class _NewPickler(threading.local):
    """A pickler reduces each object once, so a call to this `__reduce__` means that a new one has begun."""

    handed_over: weakref.ref[_HandedOver]

    def __reduce__(self) -> tuple[object, ...]:
        fresh = _HandedOver()
        self.handed_over = weakref.ref(fresh)
        return bool, (fresh,)


_new_pickler = _NewPickler()


class _Ancestors:
    """Reduces to those ancestors of a node that the pickler has not been given yet."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def __reduce__(self) -> tuple[object, ...]:
        done = _new_pickler.handed_over()
        if done is None:  # another pickler came and went in between
            done = _HandedOver()
        inner, leaves = walk_back(self.node.operands, lambda node: id(node) in done)
        ancestors = [leaf for leaf in leaves if id(leaf) not in done] + inner
        done.update(map(id, [self.node, *ancestors]))
        return bool, (sorted(ancestors, key=serial_of),)


def reduce_flat(node: Node) -> tuple[object, ...]:
    """`Value.__reduce__`."""
    first = (_new_pickler, _Ancestors(node)) if node.operands else ()
    fields = [getattr(node, field) for field in _FIELDS]
    subclass = None if type(node) is STORED["Value"] else type(node)
    return unpickle, ("node", first, subclass, node.data, *fields), _users_attributes(node)


def _users_attributes(node: Node) -> object:
    """Its attributes and its subclass's slots, in the form that pickle takes. Unlike `vars`, this makes no dict."""
    attributes, slots = cast(tuple[Any, Any], object.__getstate__(node))
    if attributes:  # a closure would go on working on the original's operands
        attributes = {name: thing for name, thing in attributes.items() if name != "_backward"}
    own_slots = {name: thing for name, thing in slots.items() if name not in Node.__slots__}
    return (attributes, own_slots) if own_slots else attributes


def rebuild(_ancestors: object, subclass: type[Node] | None, *fields: object) -> Any:
    """The node that `reduce_flat` took apart."""
    node = object.__new__(subclass or find("Value"))
    for name, field in zip(("serial", "_data", *_FIELDS), (next(serials), *fields)):
        setattr(node, name, field)
    return node


STORED["node"] = rebuild
