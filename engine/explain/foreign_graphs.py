"""Copies a graph of someone else's engine into Values of ours, so that it can be drawn and explained like any other.

If they have run their backward pass, we run ours on the copy. Where the two differ, the copy's `.grad` is the right
gradient and its `._their_grad` is theirs. The first step that went wrong gets `._is_at_fault`, and the result a
`._verdict` in words. `Wording` reads these three.
"""

from collections import Counter
from typing import Any

import numpy as np

from ..core.graph import forward_order
from ..core.numbers import is_number
from ..value import Value, as_value, new_node
from .foreign_nodes import ForeignNode, Reading, agree, is_foreign
from .naming import names_by_id
from .wording import Wording


class Adoption:
    """Turns their nodes into ours. A node that several calls reach is copied once."""

    def __init__(self) -> None:
        self._copies: dict[int, Value] = {}  # by the id of their node, which may not be hashable
        self._originals: dict[Value, ForeignNode] = {}
        self._readings: dict[Value, Reading] = {}
        self._can_compare = True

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
        if isinstance(ours, Value) and ours in self._originals and ours.grad == 1 and self._can_compare:
            self._compare(ours)
        return ours

    def _copy(self, result: object) -> None:
        nodes = self._in_topological_order(result)
        names = names_by_id(type(result))
        uses = Counter(id(child) for theirs in nodes for child in theirs.children)
        for theirs in nodes:
            if theirs.children:
                reading = theirs.recognise()
                if reading is None:
                    reading = theirs.as_written()
                    self._can_compare = self._can_compare and theirs.can_be_trusted()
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
        if wrong:
            words = Wording(nodes)
            # Most of them are wrong only because a gradient that they were computed from is.
            first_wrong = [node for node in nodes if node in wrong and wrong.isdisjoint(users[node])]
            blames = [self._blame(node, users[node], words) for node in first_wrong]
            step, verdict = max(blames, key=lambda blame: blame[0].serial)
            vars(step)["_is_at_fault"], vars(result)["_verdict"] = True, verdict
        for node in wrong:
            vars(node)["_their_grad"] = self._originals[node].grad

    def _is_right(self, node: Value, size: float) -> bool:
        """Large terms may cancel in a gradient, and leave their rounding errors."""
        theirs = self._originals[node].grad
        return agree(node.grad, theirs) or abs(node.grad - theirs) < 1e-12 * size

    def _blame(self, node: Value, users: list[Value], words: Wording) -> tuple[Value, str]:
        """Which step gave `node` its wrong gradient, and how. Each step into it is tried by itself."""
        child, name = self._originals[node].node, words.name(node)
        culprit, how = users[-1], ""
        for user in users:
            theirs, right = self._originals[user], self._readings[user].derivative_by(child)
            local = theirs.sent_to(child)
            if local is None:
                continue
            if len(users) > 1 and agree(theirs.sent_to(child, start=7.0) or 0.0, local):
                how = f"it overwrites the gradient that {name} has from another use"
            elif not agree(local, right):
                how = f"its local derivative by {name} is {words.number(right)}, and yours is {words.number(local)}"
            elif not agree(theirs.sent_to(child, user.grad) or 0.0, user.grad * right):
                how = f"its local derivative is right, but is not multiplied by {words.derivative(user)}"
            if how:
                culprit = user
                break
        how = how or (
            "its local derivative is not to blame. Look at how your backward orders the steps, multiplies and adds up, "
            f"and at whether the gradient of {name} was 0 before it began"
        )
        gradients = f"{words.number(node.grad)}, and yours is {words.number(self._originals[node].grad)}"
        return culprit, (
            f"{words.derivative(node)} is {gradients}. "
            f"The first step that goes wrong is that of {words.definition(culprit)}: {how}."
        )


def adopt(thing: object) -> Any:
    """A node of anyone's engine as a Value of ours, with their gradients checked. Anything else as it is."""
    return Adoption().with_comparison(thing)
