"""Guesses what a variable held in the earlier turns of a loop, since only its last value still has the name.

After `for x in xs: h = tanh(W @ x + h)`, the entry h[0] is the tanh of a sum of a dot that uses W[0, 0]. The earlier
entries h[0] are the other nodes of which that is true. So the way back from an entry to a parameter is followed
forward again, from each use of that parameter.

That alone would take any `W @ z` for an earlier turn of `y = W @ x`. So there have to be three turns or more, and all
that was computed between one and the next has to repeat. Even then the graph cannot tell a loop from the same lines
written out, so names.py never gives the turns the variable's bare name.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...engine.core.graph import serial_of
from ...engine.ops.logits import SOFTMAX
from ...engine.ops.sums import DOT
from ...engine.value import Value
from .formulas import Named
from .picture import Edge

_FEWEST_TURNS = 3  # two are often alike by chance
_LONGEST_WAY = 12  # ops between an entry and a parameter


class Loops:
    """The loops that built one graph, whose nodes are given in forward order."""

    def __init__(self, nodes: Sequence[Value], named: Sequence[Named]) -> None:
        self._nodes = [node for node in nodes if node.op]
        self._place = {node: place for place, node in enumerate(self._nodes)}
        self._name_of = {value: name for name, values in named for value in values.flat}
        self._uses: defaultdict[Value, list[Edge]] = defaultdict(list)  # oldest first
        for node in nodes:
            for position, operand in enumerate(node.operands):
                if not operand.is_constant:
                    self._uses[operand].append((node, position))

    def turns_of(self, values: np.ndarray) -> np.ndarray | None:
        """An array with a row for each turn, of which `values` is the last. None if no loop seems to have made it."""
        columns: list[list[Value]] = []
        for value in values.flat:
            turns = self._turns_of_node(value) if value.op else self._turns_of_operand(value)
            if len(turns) < _FEWEST_TURNS or turns[-1] is not value or (columns and len(turns) != len(columns[0])):
                return None
            if any(turn.op is not value.op or turn.is_constant for turn in turns):
                return None
            if any(operand is turns[-2] for operand in value.operands):  # a running total is better written as a sum
                return None
            columns.append(turns)
        table = np.array(columns, object).T
        is_a_loop = len(set(table.flat)) == table.size and self._repeats_in_full(table)
        return table.reshape(-1, *values.shape) if is_a_loop else None

    def last_state(self) -> np.ndarray | None:
        """The last turn of the newest computed vector that a dot has used. It may be the state of a recurrence."""
        for node in reversed(self._nodes):
            if node.op is DOT:
                half = len(node.operands) // 2
                for vector in node.operands[:half], node.operands[half:]:
                    if all(entry.op for entry in vector):
                        turns = list(map(self._turns_of_node, vector))
                        return np.array([each[-1] for each in turns], object) if all(turns) else None
        return None

    def start_of(self, turns: np.ndarray) -> np.ndarray | None:
        """The leaves from which a recurrence starts. They are to the first turn what that is to the second."""
        leaves = []
        for value in turns[:1].flat:
            before = self._turns_of_operand(value)
            if len(before) < 2 or before[1] is not value or before[0].op or before[0].is_constant:
                return None
            leaves.append(before[0])
        return np.array(leaves, object).reshape(turns.shape[1:]) if len(set(leaves)) == len(leaves) else None

    def _repeats_in_full(self, turns: np.ndarray) -> bool:
        """Whether the same ops, in the same order, lead from the end of each turn to the end of the next."""
        ends = [max(self._place[value if value.op else self._uses[value][-1][0]] for value in turn) for turn in turns]
        *earlier, last = (self._nodes[start + 1 : stop + 1] for start, stop in pairwise(ends))
        return bool(last) and all(len(body) == len(last) and all(map(self._is_like, body, last)) for body in earlier)

    def _is_like(self, earlier: Value, last: Value) -> bool:
        """Whether one line of code could have made both. That is not so for `X @ Wk` and `X @ Wv`."""
        if earlier.op is not last.op or len(earlier.operands) != len(last.operands):
            return False
        return all(
            self._name_of[old] == self._name_of.get(new)
            for old, new in zip(earlier.operands, last.operands)
            if old in self._name_of and old.op is new.op  # the start of a recurrence may have a name of its own
        )

    def _turns_of_operand(self, operand: Value) -> list[Value]:
        """What stands in its place in each turn, as the rows of the data do."""
        if not self._uses[operand]:
            return []
        user, position = self._uses[operand][-1]  # an earlier use of a state may be in the turn that made it
        return [node.operands[position] for node in self._turns_of_node(user)]

    def _turns_of_node(self, node: Value) -> list[Value]:
        way: list[Edge] = []
        while len(way) < _LONGEST_WAY:
            positions = range(len(node.operands))
            if leaves := [at for at in positions if not (node.operands[at].op or node.operands[at].is_constant)]:
                # A parameter has been in use since the first turn, and a row of data only since its own.
                position = min(leaves, key=lambda at: self._uses[node.operands[at]][0][0].serial)
                turns = self._followed_forward(node.operands[position], [*way, (node, position)])
                if len(turns) > 1:
                    return turns
            # An older operand may be from the turn before, but the newest is from this one.
            computed = [at for at in positions if node.operands[at].op]
            if not computed:
                break
            position = max(computed, key=lambda at: node.operands[at].serial)
            way.append((node, position))
            node = node.operands[position]
        return []

    def _followed_forward(self, parameter: Value, way_back: list[Edge]) -> list[Value]:
        """The nodes that the same ops lead to from `parameter`, oldest first."""
        reached = [parameter]
        for model, position in reversed(way_back):
            reached = [user for node in reached for user in self._users_like(model, node, position)]
        return sorted(reached, key=serial_of)

    def _users_like(self, model: Value, operand: Value, position: int) -> list[Value]:
        """The nodes that use `operand` as `model` uses its own."""
        users = [user for user, at in self._uses[operand] if at == position and user.op is model.op]
        if model.op is SOFTMAX and len(users) > 1:  # the probabilities of one row differ only in their class
            users = [user for user in users if user.inputs[-1] == model.inputs[-1]]
        return [user for user in users if len(user.operands) == len(model.operands)]
