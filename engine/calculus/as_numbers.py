"""A Jacobian of floats. One pass carries an array, with an entry for each input or each output, whichever are fewer."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.checks import careful_gradients
from ..core.graph import nodes_since
from ..core.op import LocalDerivatives
from ..core.passes import pull_back, push_forward
from ..value import Value

_MOST_NUMBERS_IN_A_PASS = 2**24


def jacobian(nodes: Sequence[Value], sources: Sequence[Value], outputs: Sequence[Value], strict: bool) -> np.ndarray:
    """A row for each output and a column for each source."""
    slopes = np.zeros((len(outputs), len(sources)))
    is_forward = len(sources) < len(outputs)
    starts, by_start = (sources, slopes.T) if is_forward else (outputs, slopes)
    width = max(_MOST_NUMBERS_IN_A_PASS // max(len(nodes), len(starts), 1), 1)
    for first in range(0, len(starts), width):
        chosen = starts[first : first + width]
        seeds = list(zip(chosen, np.eye(len(chosen)) if len(chosen) > 1 else [1.0]))
        with np.errstate(all="ignore"):
            if is_forward:
                found = list(map(push_forward(nodes, dict(seeds), _slopes_of, _add_up).get, outputs))
            else:
                found = pull_back(nodes, sources, seeds, _slopes_of, _add_up)
        reached = [index for index, entry in enumerate(found) if entry is not None]
        by_start[first : first + width, reached] = np.transpose([found[index] for index in reached])

    # Where 0 has met inf, a path may have been cut. That has to be settled for one output at a time.
    for row in np.flatnonzero(~np.isfinite(slopes).all(axis=1)).tolist():
        gradients = careful_gradients(nodes_since(nodes[0].serial, [outputs[row]])[0], sources, strict)
        slopes[row] = [gradients[source] for source in sources]
    return slopes


def _slopes_of(node: Value) -> LocalDerivatives:
    assert node.op is not None
    return node.op.rule(*node.inputs)


def _add_up(_node: Value, terms: list[tuple[Any, float]]) -> Any:
    """Of floats or of arrays. With no terms, None."""
    total = None
    for rate, slope in terms:
        product = rate if slope == 1.0 else rate * slope
        total = product if total is None else total + product
    return total
