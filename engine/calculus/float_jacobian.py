"""A Jacobian of floats. One pass carries an array, with an entry for each input or each output, whichever are fewer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.checks import careful_gradients
from ..core.graph import nodes_since
from ..core.passes import apply_rule, pull_back, push_forward
from ..value import Value

_MOST_NUMBERS_IN_A_PASS = 2**24


def jacobian(nodes: Sequence[Value], sources: Sequence[Value], outputs: Sequence[Value], strict: bool) -> np.ndarray:
    """A row for each output and a column for each source."""
    matrix = np.zeros((len(outputs), len(sources)))
    is_forward = len(sources) < len(outputs)
    starts, by_start = (sources, matrix.T) if is_forward else (outputs, matrix)
    width = max(_MOST_NUMBERS_IN_A_PASS // max(len(nodes), len(starts), 1), 1)
    for first in range(0, len(starts), width):
        chosen = starts[first : first + width]
        directions = np.eye(len(chosen)) if len(chosen) > 1 else [1.0]  # floats are quicker than arrays of one
        seeds = list(zip(chosen, directions))
        with np.errstate(all="ignore"):
            if is_forward:
                found = list(map(push_forward(nodes, dict(seeds), apply_rule, _add_up).get, outputs))
            else:
                found = pull_back(nodes, sources, seeds, apply_rule, _add_up)
        reached = [index for index, entry in enumerate(found) if entry is not None]
        by_start[first : first + width, reached] = np.transpose([found[index] for index in reached])

    # Where 0 has met inf, a path may have been cut. That has to be settled for one output at a time.
    for row in np.flatnonzero(~np.isfinite(matrix).all(axis=1)).tolist():
        gradients = careful_gradients(nodes_since(nodes[0].serial, [outputs[row]])[0], sources, strict)
        matrix[row] = [gradients[source] for source in sources]
    return matrix


def _add_up(_node: Value, terms: list[tuple[Any, float]]) -> Any:
    """The sum of the products, which may be floats or arrays. With no terms, it is None."""
    total = None
    for factor, derivative in terms:
        product = factor if derivative == 1.0 else factor * derivative
        total = product if total is None else total + product
    return total
