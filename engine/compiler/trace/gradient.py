"""Makes a program of a trace: for its results on each row, or for their mean and its gradient."""

from dataclasses import replace

from ...core.graph import forward_order
from ..ir.program import Outputs, Program
from .builder import Builder, Guard
from .bundles import Bundling
from .symbols import Symbol
from .tracing import Trace


def forward_program(trace: Trace) -> Program:
    """The program that gives the function's results."""
    builder = Builder(trace, Guard.NONE)
    outputs, results = Outputs(builder.alarm(), builder.zero), tuple(trace.outputs)
    return builder.program(outputs._replace(per_row=results) if trace.has_rows else outputs._replace(vector=results))


def not_one_number(count: int) -> ValueError:
    """The error for the gradient of a function with several results."""
    return ValueError(f"a gradient needs one number for each row, such as a loss, but the function gives {count}")


def gradient_program(trace: Trace, guard: Guard, *, padded: bool) -> Program:
    """The program that gives the function's mean over the rows, and the gradient of that mean.

    If `padded`, the back end works on whole blocks of rows, and the padding must count for nothing.
    """
    if len(trace.results) != 1:
        raise not_one_number(len(trace.results))
    builder = Builder(trace, guard)
    weight = builder.weight(padded)
    mean = builder.averaged([(weight, trace.outputs[0])])
    alarm = builder.alarm()
    nodes = trace.inner_nodes if guard is Guard.NONE else forward_order(trace.results[0])
    builder.prepare(nodes)
    bundling = Bundling(builder, nodes) if guard is Guard.NONE and trace.has_rows else None
    if bundling:
        gradient = bundling.gradient(trace.results[0], weight)
    else:
        gradient = tuple(builder.pull_back(nodes, trace.parameters, [(trace.results[0], weight)]))
    program = builder.program(Outputs(alarm, mean, gradient))
    if guard is not Guard.RISKY:
        return program
    # Printed source uses the Values' labels as its variables' names.
    numbers = ((trace.number_of(node), node.label) for node in nodes if node.label)
    labels = {number.position: label for number, label in numbers if isinstance(number, Symbol)}
    labels.update((position, value.label) for position, value in enumerate(trace.parameters) if value.label)
    labels.update((symbol.position, value.label) for value, symbol in trace.captured.items() if value.label)
    return replace(program, labels=labels, gradient_of=builder.gradient_of)
