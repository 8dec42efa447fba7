"""The paths by which each gradient arrives, and the reason when it comes to 0."""

import heapq
from collections import defaultdict
from typing import NamedTuple

from ...engine import rules
from ...engine.core.arithmetic import gated_product
from ...engine.core.numbers import OFF
from ...engine.explain.wording import Wording
from ...engine.value import Value

_MOST_PATHS = 16  # listed for each value; all of them are highlighted


class _Path(NamedTuple):
    """Its last link, and which of that user's paths led there."""

    product: float
    user: Value
    which: int
    slope: float


class Paths:
    """For a graph whose backward pass has just run."""

    def __init__(self, words: Wording, index: dict[Value, int]) -> None:
        self._words, self._index = words, index
        self._slopes = {node: node.op.rule(*node.inputs) for node in words.nodes if node.op}
        self._uses: defaultdict[Value, list[tuple[Value, int]]] = defaultdict(list)
        self._kept = {words.result: [_Path(1.0, words.result, -1, 1.0)]}
        self._counts = {words.result: 1}
        self._stops: dict[Value, tuple[Value, int] | Value] = {}  # for a gradient of 0: a link, or a node that cancels
        for node in reversed(words.nodes):
            if node is not words.result and not node.is_constant:
                self._arrive_at(node)
            for position, operand in enumerate(node.operands):
                self._uses[operand].append((node, position))

    def _arrive_at(self, node: Value) -> None:
        uses = [(user, self._slopes[user][position]) for user, position in self._uses[node]]
        paths = (
            _Path(0.0 if slope is OFF else gated_product(path.product, slope), user, which, slope)
            for user, slope in uses
            for which, path in enumerate(self._kept[user])
        )
        self._kept[node] = heapq.nlargest(_MOST_PATHS, paths, key=lambda path: abs(path.product))
        self._counts[node] = sum(self._counts[user] for user, _ in uses)
        if not node.grad:
            link = next((link for link in self._uses[node] if link[0].grad), None)
            is_cancelled = any(user.grad and slope for user, slope in uses)
            self._stops[node] = node if is_cancelled else link or self._stops[uses[0][0]]

    def of(self, node: Value) -> dict[str, object]:
        """Its largest paths, a sentence on the others, and one on why its gradient is 0 if it is."""
        words, paths = self._words, [] if node is self._words.result else self._kept.get(node, [])
        others = self._counts[node] - len(paths) if paths else 0
        rest = node.grad - sum(path.product for path in paths)
        return {
            "paths": [
                [self._index[user], which, "0 (off)" if slope is OFF else words.factor(slope), words.number(product)]
                for product, user, which, slope in paths
            ],
            "morePaths": f"{others:,} smaller paths add {words.number(rest)}" if others else "",
            "why": self.why_zero(node) if node in self._stops else "",
        }

    def why_zero(self, node: Value) -> str:
        """One sentence."""
        words, stop = self._words, self._stops[node]
        if isinstance(stop, Value):
            cause = f"what arrives at {words.name(stop)} along its paths cancels out"
        else:
            cause = self.why_stopped(*stop)
        more = ", and its other paths bring nothing either" * (self._counts[node] > 1 and stop is not node)
        return f"{words.derivative(node)} is 0 because {cause}{more}."

    def why_stopped(self, user: Value, position: int) -> str:
        """Why nothing goes from `user` to one of its operands."""
        words, operand = self._words, self._words.name(user.operands[position])
        if user.op is rules.RELU:
            number = words.number(user.inputs[0])
            return f"the relu at {words.name(user)} is switched off: {operand} = {number} is not above 0"
        if self._slopes[user][position] is OFF:
            return f"the path from {words.name(user)} to {operand} is switched off"
        return f"the slope from {words.name(user)} to {operand} is {words.slope_formula(user, position)} = 0"
