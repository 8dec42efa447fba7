"""Copies a graph of someone else's engine into Values of ours, so that it can be drawn and explained like any other.

If they have run their backward pass, we run ours on the copy. Where the two differ, the copy's `.grad` is the right
gradient and its `._their_grad` is theirs. The first step that went wrong gets `._is_at_fault`, and the result a
`._verdict` in words. `Wording` reads these three.
"""

import gc
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..checker import check_engine
from ..core.graph import forward_order
from ..core.numbers import is_number
from ..value import Value, as_value, new_node
from .foreign_nodes import ForeignNode, Reading, agree, children_of, is_foreign
from .naming import names_by_id
from .wording import Wording


class Adoption:
    """Turns their nodes into ours. A node that several calls reach is copied once."""

    def __init__(self) -> None:
        self._copies: dict[int, Value] = {}  # by the id of their node, which may not be hashable
        self._originals: dict[Value, ForeignNode] = {}
        self._readings: dict[Value, Reading] = {}

    def __call__(self, thing: Any) -> Any:
        """A node of theirs, or a list or an array of them, as ours. Anything else comes back as it is."""
        if isinstance(thing, list | tuple) or (type(thing) is np.ndarray and thing.dtype == object and thing.ndim):
            ours = list(map(self, thing))
            return ours if self._copies else thing
        if isinstance(thing, Value) or not is_foreign(thing):
            return thing
        if id(thing) not in self._copies:
            self._copy(thing)
        return self._copies[id(thing)]

    def with_comparison(self, thing: Any) -> Any:
        """The same, and if it is the one node that their backward pass started from, their gradients are checked."""
        ours = self(thing)
        if isinstance(ours, Value) and ours in self._originals:
            stale = [copy for copy, theirs in self._originals.items() if theirs.is_stale]
            if stale:
                vars(ours)["_verdict"] = (
                    f"{Wording(forward_order(ours)).computation(stale[0])} does not add up. Either an operand has "
                    "changed since, or that op's forward pass is wrong. So your gradients are not checked."
                )
            elif ours.grad and not _is_used_by_a_later_node(thing):
                self._compare(ours)
        return ours

    def _copy(self, result: object) -> None:
        nodes = self._in_topological_order(result)
        names = names_by_id(type(result))
        uses = Counter(id(child) for theirs in nodes for child in theirs.children)
        for theirs in nodes:
            if theirs.children:
                reading = theirs.recognise() or theirs.as_written()
                operands = [as_value(part) if is_number(part) else self._copies[id(part)] for part in reading.operands]
                copy = new_node(theirs.data, reading.op, tuple(operands), reading.inputs)
                self._readings[copy] = reading
                # They wrap the 2 of `x * 2` in a node, as they do a weight. But it is whole, nameless and used once.
                last = theirs.children[-1]
                if len(theirs.children) == 2 and type(last.data) is int and uses[id(last)] == 1:
                    wrapped = self._copies[id(last)]
                    wrapped.is_constant = not (wrapped.op or wrapped.label)
            else:
                copy = Value(theirs.data)
            copy.grad = theirs.grad
            copy.label = str(getattr(theirs.node, "label", "") or names.get(id(theirs.node), ""))
            self._copies[id(theirs.node)], self._originals[copy] = copy, theirs

    def _in_topological_order(self, result: object) -> list[ForeignNode]:
        """Their nodes have no serial numbers, so this takes a depth-first search."""
        order, entered = [], set(self._copies)
        pending: list[Any] = [result]
        while pending:
            node = pending.pop()
            if isinstance(node, ForeignNode):  # its children are done
                order.append(node)
            elif id(node) not in entered:
                if not is_foreign(node):
                    raise TypeError(f"an operand is {node!r}, and not a node. Is a plain number left unwrapped?")
                entered.add(id(node))
                theirs = ForeignNode(node)
                pending += theirs, *reversed(theirs.children)
        place = {id(theirs.node): index for index, theirs in enumerate(order)}
        if any(place.get(id(child), -1) >= index for index, theirs in enumerate(order) for child in theirs.children):
            raise ValueError("this graph has a cycle: a node is among the operands that it was computed from")
        return sorted(order, key=lambda theirs: bool(theirs.children))  # leaves first, as a learner makes them

    def _compare(self, result: Value) -> None:
        nodes = forward_order(result)
        for node in nodes:
            node.grad = 0.0
        try:
            result.backward()
        except FloatingPointError:  # there is no right gradient
            for node in self._originals:
                node.grad = self._originals[node].grad
            return
        size = max(abs(node.grad) for node in nodes)
        wrong = {node for node in nodes if not node.is_constant and not self._is_right(node, size)}
        users: dict[Value, list[Value]] = {node: [] for node in wrong}
        for node in reversed(nodes):
            for operand in wrong.intersection(node.operands):
                users[operand] += [node for each in node.operands if each is operand]
        for node in wrong:
            vars(node)["_their_grad"] = self._originals[node].grad
        if wrong:
            # Most of them are wrong only because a gradient that they were computed from is.
            first_wrong = {node: users[node] for node in nodes if node in wrong and wrong.isdisjoint(users[node])}
            vars(result)["_verdict"] = self._find_the_step(first_wrong, Wording(nodes))

    def _is_right(self, node: Value, size: float) -> bool:
        """Large terms may cancel in a gradient, and leave their rounding errors."""
        theirs = self._originals[node]
        rounding = 1e-5 if isinstance(theirs.node.grad, np.float32) else 1e-12
        return agree(node.grad, theirs.grad) or abs(node.grad - theirs.grad) < rounding * size

    def _find_the_step(self, first_wrong: dict[Value, list[Value]], words: Wording) -> str:
        """Mark the first step that went wrong, and say how. Each of these nodes comes with the nodes that use it."""
        blames = [(node, *blame) for node, users in first_wrong.items() for blame in self._blames(node, users, words)]
        node = max(first_wrong, key=lambda node: first_wrong[node][-1].serial if first_wrong[node] else math.inf)
        step, how = None, "Perhaps it was set by hand, or zeroed, or some of it is left from an earlier backward pass."
        if blames:
            node, step, how = max(blames, key=lambda blame: blame[1].serial)
        else:  # each step is right by itself, so the mistake, if it is one, is in their `backward`
            faults = check_engine(type(self._originals[node].node)).faults
            if found := next((fault for fault in faults if fault.kind not in ("value", "local derivative")), None):
                step = (first_wrong[node] or [node])[-1]
                how = f'cg.check_engine says "{found.advice.splitlines()[0]}"'
        verdict = f"{words.derivative(node)} is {words.number(node.grad)}, and yours is "
        verdict += f"{words.number(self._originals[node].grad)}. "
        if step is None:
            return verdict + how
        vars(step)["_is_at_fault"] = True
        return f"{verdict}The first step that goes wrong is that of {words.definition(step)}: {how}"

    def _blames(self, node: Value, users: list[Value], words: Wording) -> Iterator[tuple[Value, str]]:
        """Try each step into `node` by itself, and give what is wrong with it. The `users` come newest first."""
        child, name = self._originals[node].node, words.name(node)
        for user in reversed(users):
            theirs, right = self._originals[user], self._readings[user].derivative_by(child)
            local = theirs.sent_to(child)
            if local is None:
                continue
            if len(users) > 1 and agree(theirs.sent_to(child, start=7.0) or 0.0, local):
                yield user, f"it overwrites the gradient that {name} has from another use."
                return  # the steps before it may do that too, but what they lose is lost here in any case
            if local == 0 and not agree(right, 0):
                yield user, f"it sends nothing to {name}, though its local derivative is {words.number(right)}."
            elif not agree(local, right):
                numbers = f"{words.number(right)}, and yours is {words.number(local)}"
                yield user, f"its local derivative by {name} is {numbers}."
            elif not agree(theirs.sent_to(child, user.grad) or 0.0, user.grad * right):
                yield user, f"its local derivative is right, but is not multiplied by {words.derivative(user)}."


def _is_used_by_a_later_node(node: object) -> bool:
    """Then their backward pass began further on, and their gradients are those of another result."""
    others: Iterator[Any] = (thing for thing in gc.get_objects() if type(thing) is type(node))
    return any(child is node and other.grad for other in others for child in children_of(other))


def adopt(thing: object) -> Any:
    """A node of anyone's engine as a Value of ours, with their gradients checked. Anything else as it is."""
    return Adoption().with_comparison(thing)
