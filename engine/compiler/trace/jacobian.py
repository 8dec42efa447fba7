"""Makes a program of a trace for its Jacobian: the derivative of each result by each parameter.

It takes the cheapest of three ways:

- A reverse pass for each result, if their graphs share little.
- Otherwise, a forward pass for each parameter.
- If the function has no rows, those passes become the rows of one program, and share a vector's lanes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...core.graph import forward_order, nodes_since
from ...core.primitives import Primitive
from ...value import Value
from ..ir.program import ROW, Column, Leaf, Outputs, Program
from .builder import Builder, Guard
from .loop_nodes import LoopNode
from .recording import MOST_OPERANDS
from .tracing import Trace

_PASSES_WORTH_A_BLOCK = 4  # a block of rows takes about as long as this many passes on single numbers


class Layout(NamedTuple):
    """Where the derivatives are among a program's outputs. By default they are all there, in order."""

    places: np.ndarray | None = None  # of the `vector`'s entries in the flat Jacobian, whose others are 0
    directions: np.ndarray | None = None  # the rows to run, each of which gives one column of the Jacobian
    is_reverse: bool = False  # or rather one row of it


def jacobian_program(trace: Trace, guard: Guard, *, averaged: bool, padded: bool) -> tuple[Program, Layout] | None:
    """The program for each row's Jacobian, or for their mean if `averaged`. None if too large with this guard.

    The program's `mean` is NaN if a result is not finite. An entry of its `vector` is NaN if a derivative is.
    """
    averaged &= trace.has_rows
    builder = Builder(trace, guard, averages=averaged)
    nodes, _ = nodes_since(0, trace.results)
    gaps = [builder.emit(Primitive.SUB, (output, output)) for output in trace.outputs]  # NaN unless it is finite
    outputs = Outputs(builder.alarm(), _mean_of_all(builder, gaps))
    count, width = len(trace.results), len(trace.parameters)

    passes = width if trace.has_rows else _PASSES_WORTH_A_BLOCK
    room: float = passes * _size(nodes)  # reverse mode is chosen if it visits no more nodes than this
    if averaged:
        room = float("inf")
    elif guard is Guard.ALL:
        room = MOST_OPERANDS // 4
    graphs = _graphs_that_fit(trace.results, room)
    if graphs is not None:
        derivatives = dict(_reverse(builder, graphs, builder.weight(padded and averaged)))
    elif guard is Guard.ALL:
        return None
    elif trace.has_rows:
        derivatives = dict(_forward(builder, nodes))
    else:
        return _direction_in_each_row(builder, nodes, outputs)

    if trace.has_rows and not averaged:
        per_row = tuple(derivatives.get(place, builder.zero) for place in range(count * width))
        outputs = outputs._replace(vector=(_mean_of_all(builder, list(derivatives.values())),), per_row=per_row)
        return builder.program(outputs), Layout()
    places = sorted(place for place, derivative in derivatives.items() if derivative != builder.zero)
    layout = Layout(np.array(places, int) if len(places) < count * width else None)
    return builder.program(outputs._replace(vector=tuple(map(derivatives.__getitem__, places)))), layout


def _mean_of_all(builder: Builder, positions: list[int]) -> int:
    """The mean over the rows of these numbers' sum. It serves only to show whether any of them is NaN."""
    if not positions:
        return builder.zero
    total = builder.emit(Primitive.SUM, tuple(positions)) if len(positions) > 1 else positions[0]
    return builder.averaged([(total, builder.one)])


def _size(nodes: list[Value]) -> int:
    """How many nodes there would be if no loop were rolled."""
    return len(nodes) + sum(node.length * _size(node.nodes) for node in nodes if type(node) is LoopNode)


def _graphs_that_fit(results: Sequence[Value], room: float) -> list[list[Value]] | None:
    """Each result's own graph, or None if together they have more nodes than there is `room` for."""
    graphs = []
    for result in results:
        graphs.append(forward_order(result))
        room -= _size(graphs[-1])
        if room < 0:
            return None
    return graphs


def _reverse(builder: Builder, graphs: list[list[Value]], seed: int) -> Iterator[tuple[int, int]]:
    """A pass for each result. Yields each derivative's place in the flat Jacobian, and its position."""
    columns = {parameter: column for column, parameter in enumerate(builder.trace.parameters)}
    if not builder.guards_all:
        builder.remember_derivatives()
    for row, nodes in enumerate(graphs):
        builder.prepare(nodes)
        sources = [node for node in nodes if node in columns]
        for source, derivative in zip(sources, builder.pull_back(nodes, sources, [(nodes[-1], seed)])):
            yield row * len(columns) + columns[source], derivative


def _forward(builder: Builder, nodes: list[Value]) -> Iterator[tuple[int, int]]:
    """A pass for each parameter. It yields what `_reverse` does."""
    trace, parameters = builder.trace, set(builder.trace.parameters)
    builder.remember_derivatives()
    inner = [node for node in nodes if node not in parameters]
    for column, parameter in enumerate(trace.parameters):
        tangents = builder.push_forward(inner, {parameter: builder.one})
        for row, result in enumerate(trace.results):
            yield row * len(parameters) + column, tangents.get(result, builder.zero)


def _direction_in_each_row(builder: Builder, nodes: list[Value], outputs: Outputs) -> tuple[Program, Layout]:
    """One pass, for a function that has no rows of its own. Row i seeds the i-th parameter, or the i-th result.

    So the function and its rules are worked out once, before the rows, and the lanes of a vector share the rest.
    """
    trace, recording = builder.trace, builder.recording
    is_reverse = len(trace.results) < len(trace.parameters)
    starts = trace.results if is_reverse else trace.parameters
    row = recording.leaf(Leaf.COLUMN, ROW)  # its number is the row's index
    seeds = [(start, builder.emit(Primitive.EQ, (row, recording.constant(at)))) for at, start in enumerate(starts)]
    if is_reverse:
        derivatives = builder.pull_back(nodes, trace.parameters, seeds)
    else:
        tangents = builder.push_forward(nodes, dict(seeds))
        derivatives = [tangents.get(result, builder.zero) for result in trace.results]
    program = builder.program(
        outputs._replace(vector=(_mean_of_all(builder, derivatives),), per_row=tuple(derivatives))
    )
    layout = Layout(directions=np.arange(float(len(starts))), is_reverse=is_reverse)
    return replace(program, columns={row: Column(0, 0)}, row_shapes=((),)), layout
