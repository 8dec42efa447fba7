"""Finishes a trace into a program for the slope of each result by each parameter, in the cheapest direction."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np

from ...core.graph import forward_order, nodes_since
from ...core.passes import pull_back, push_forward
from ...core.primitives import Primitive
from ...value import Value
from ..ir.program import ROW, Column, Leaf, Outputs, Program
from .builder import Builder, Guard
from .recording import MOST_OPERANDS
from .tracing import Trace

_PASSES_WORTH_A_BLOCK = 4  # a block of rows takes about as long as this many passes on single numbers


class Layout(NamedTuple):
    """Where the slopes are among a program's outputs. With neither field, they are all there, in order."""

    places: np.ndarray | None = None  # of the `vector`'s entries in the flat Jacobian, whose others are 0
    directions: np.ndarray | None = None  # the rows to run, each of which gives one column of the Jacobian
    is_reverse: bool = False  # or rather one row of it


def jacobian_program(trace: Trace, guard: Guard, *, averaged: bool, padded: bool) -> tuple[Program, Layout] | None:
    """For each row, or `averaged` over them. None if it would be too large with this guard.

    The program's `mean` is NaN if a result is not finite, and an entry of its `vector` is if a slope is NaN.
    """
    averaged &= trace.has_rows
    builder, (nodes, _) = Builder(trace, guard, averages=averaged), nodes_since(0, trace.results)
    gaps = [builder.emit(Primitive.SUB, (output, output)) for output in trace.outputs]
    outputs = Outputs(builder.alarm(), _mean_of_all(builder, gaps))
    count, width = len(trace.results), len(trace.parameters)

    passes = width if trace.has_rows else _PASSES_WORTH_A_BLOCK
    room = float("inf") if averaged else MOST_OPERANDS // 4 if guard is Guard.ALL else passes * len(nodes)
    if (graphs := _graphs_that_fit(trace.results, room)) is not None:
        slopes = dict(_reverse(builder, graphs, builder.weight(padded and averaged)))
    elif guard is Guard.ALL:
        return None
    elif trace.has_rows:
        slopes = dict(_forward(builder, nodes))
    else:
        return _direction_in_each_row(builder, nodes, outputs)

    if trace.has_rows and not averaged:
        per_row = tuple(slopes.get(place, builder.zero) for place in range(count * width))
        outputs = outputs._replace(vector=(_mean_of_all(builder, list(slopes.values())),), per_row=per_row)
        return builder.program(outputs), Layout()
    places = sorted(place for place, slope in slopes.items() if slope != builder.zero)
    layout = Layout(np.array(places, int) if len(places) < count * width else None)
    return builder.program(outputs._replace(vector=tuple(map(slopes.__getitem__, places)))), layout


def _mean_of_all(builder: Builder, positions: list[int]) -> int:
    total = builder.emit(Primitive.SUM, tuple(positions)) if len(positions) > 1 else [*positions, builder.zero][0]
    return builder.averaged([(total, builder.one)])


def _graphs_that_fit(results: Sequence[Value], room: float) -> list[list[Value]] | None:
    """Each result's own graph. Results that share little cost one pass in all, however many they are."""
    graphs = []
    for result in results:
        graphs.append(forward_order(result))
        if (room := room - len(graphs[-1])) < 0:
            return None
    return graphs


def _reverse(builder: Builder, graphs: list[list[Value]], seed: int) -> Iterator[tuple[int, int]]:
    """A pass for each result. Gives each slope's place in the flat Jacobian, and its position."""
    columns = {parameter: column for column, parameter in enumerate(builder.trace.parameters)}
    slopes_of: Callable[[Value], Sequence[float]] = (
        builder.slopes_of if builder.guards_all else cache(builder.slopes_of)
    )
    for row, nodes in enumerate(graphs):
        builder.survey(nodes)
        sources = [node for node in nodes if node in columns]
        for source, slope in zip(sources, pull_back(nodes, sources, [(nodes[-1], seed)], slopes_of, builder.add_up)):
            yield row * len(columns) + columns[source], slope


def _forward(builder: Builder, nodes: list[Value]) -> Iterator[tuple[int, int]]:
    """A pass for each parameter."""
    trace, slopes_of, parameters = builder.trace, cache(builder.slopes_of), set(builder.trace.parameters)
    inner = [node for node in nodes if node not in parameters]
    for column, parameter in enumerate(trace.parameters):
        tangents = push_forward(inner, {parameter: builder.one}, slopes_of, builder.add_up)
        for row, result in enumerate(trace.results):
            yield row * len(parameters) + column, tangents.get(result, builder.zero)


def _direction_in_each_row(builder: Builder, nodes: list[Value], outputs: Outputs) -> tuple[Program, Layout]:
    """One pass, for a function that has no rows of its own. Row i seeds the i-th parameter, or the i-th result.

    So the function and its rules are worked out once, before the rows, and the lanes of a vector share the rest.
    """
    trace, recording = builder.trace, builder.recording
    is_reverse = len(trace.results) < len(trace.parameters)
    starts, row = trace.results if is_reverse else trace.parameters, recording.leaf(Leaf.COLUMN, ROW)
    seeds = [(start, builder.emit(Primitive.EQ, (row, recording.constant(at)))) for at, start in enumerate(starts)]
    if is_reverse:
        slopes = pull_back(nodes, trace.parameters, seeds, builder.slopes_of, builder.add_up)
    else:
        tangents = push_forward(nodes, dict(seeds), builder.slopes_of, builder.add_up)
        slopes = [tangents.get(result, builder.zero) for result in trace.results]
    program = builder.program(outputs._replace(vector=(_mean_of_all(builder, slopes),), per_row=tuple(slopes)))
    layout = Layout(directions=np.arange(float(len(starts))), is_reverse=is_reverse)
    return replace(program, columns={row: Column(0, 0)}, row_shapes=((),)), layout
