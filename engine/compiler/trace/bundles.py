"""Takes the weights of a wide dot as one operand, so that their gradient is one operation and not one for each.

A neuron with 784 inputs has the node `dot(w0 ... w783, x0 ... x783)`. The backward pass sees one operand
for all the weights, a bundle. The bundle's gradient is one block of 784 means, which halves the time to compile.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter, is_, itemgetter
from typing import Any, NamedTuple

import numpy as np

from ...core.passes import pull_back
from ...core.primitives import Primitive
from ...ops.sums import DOT
from ...value import Value
from ..ir.program import ROW, Arguments, Matrix, as_array
from .builder import Builder
from .symbols import Symbol

LEAST_WIDTH = 32  # narrower dots cost little, and their single means can share a matrix with those of others


@dataclass(eq=False)
class _Bundle:
    """Parameters that make up one side of a dot."""

    positions: Arguments


class _Side(NamedTuple):
    """A dot, seen as a bundle and its other operands."""

    bundle: _Bundle
    derivatives: Sequence[float]  # their positions, which a dot's rule can give because it only swaps the sides
    rest: slice  # its other operands, unless they are data


class Bundling:
    """A trace's graph, with its bundles. It is false if there are none. The `nodes` are in forward order."""

    def __init__(self, builder: Builder, nodes: list[Value]) -> None:
        self._builder, self._trace, self._nodes = builder, builder.trace, [node for node in nodes if node.op]
        self._bundles: dict[Arguments, _Bundle] = {}
        self._sides: dict[Value, _Side] = {}
        self._rows: dict[Arguments, bool] = {}
        for node in self._nodes:
            if node.op is DOT and len(node.operands) >= 2 * LEAST_WIDTH:
                self._bundle(node)

    def __bool__(self) -> bool:
        return bool(self._bundles)

    def gradient(self, result: Value, seed: int) -> Arguments:
        """The position of each parameter's gradient."""
        builder, parameters = self._builder, self._trace.parameters
        operands = {result, *chain.from_iterable(map(self._operands_of, self._nodes))}
        symbols = [number for number in map(self._trace.substitution.numbers.get, operands) if type(number) is Symbol]
        singles = sorted({symbol.position for symbol in symbols if symbol.position < len(parameters)})
        sources: list[Any] = [*map(parameters.__getitem__, singles), *self._bundles.values()]
        seeds: list[tuple[Value, Any]] = [(result, seed)]
        steps = builder.back_through_steps
        found = pull_back(self._nodes, sources, seeds, self._derivatives_of, self._add_up, self._operands_of, steps)

        gradient = np.full(len(parameters), builder.zero)
        gradient[singles] = found[: len(singles)]
        for positions, parts in zip(self._bundles, found[len(singles) :]):
            places = as_array(positions)
            if (gradient[places] == builder.zero).all() and len(set(positions)) == len(positions):
                gradient[places] = as_array(parts)
            else:  # some weights are used elsewhere too
                for at, part in zip(positions, parts):
                    gradient[at] = builder.sum([(gradient.item(at), builder.one), (part, builder.one)])
        return tuple(gradient.tolist())

    def _bundle(self, dot: Value) -> None:
        """If one side of this dot is all parameters, make a bundle of it."""
        parameters, number, half = self._trace.parameters, self._trace.number_of(dot), len(dot.operands) // 2
        if type(number) is not Symbol:
            return
        recorded = self._builder.operations[number.position]
        if recorded.kind is not Primitive.DOT:
            return
        for side, rest in (slice(half), slice(half, None)), (slice(half, None), slice(half)):
            positions = recorded.arguments[side]
            if max(positions) >= len(parameters):
                continue
            # Another Value may have a parameter's symbol, as `w * 1` does, and then the gradient must go through it.
            if all(map(is_, dot.operands[side], itemgetter(*positions)(parameters))):
                is_data = all(map(attrgetter("is_constant"), dot.operands[rest]))
                bundle = self._bundles.setdefault(positions, _Bundle(positions))
                self._sides[dot] = _Side(bundle, DOT.rule(*recorded.arguments)[side], slice(0) if is_data else rest)
                return

    def _operands_of(self, node: Value) -> Sequence[Any]:
        side = self._sides.get(node)
        return node.operands if side is None else (side.bundle, *node.operands[side.rest])

    def _derivatives_of(self, node: Value) -> Sequence[Any]:
        side, derivatives = self._sides.get(node), self._builder.derivatives_of(node)
        return derivatives if side is None else (side.derivatives, *derivatives[side.rest])

    def _add_up(self, node: Any, terms: list[tuple[Any, Any]]) -> Any:
        """As `Builder.add_up`, but a bundle has a local derivative, and gets a gradient, for each weight."""
        builder, recording = self._builder, self._builder.recording
        if type(node) is not _Bundle:
            return builder.add_up(node, terms)
        if terms and all(builder.operations[factor].stage is ROW and self._is_per_row(row) for factor, row in terms):
            arguments = tuple(chain.from_iterable((factor, *row) for factor, row in terms))
            return recording.block(Matrix.MEANS, arguments, len(node.positions))
        return [
            builder.add_up(
                self._trace.parameters[at], [(factor, Symbol(recording, row[index])) for factor, row in terms]
            )
            for index, at in enumerate(node.positions)
        ]

    def _is_per_row(self, positions: Arguments) -> bool:
        if positions not in self._rows:
            self._rows[positions] = all(self._builder.operations[position].stage is ROW for position in positions)
        return self._rows[positions]
