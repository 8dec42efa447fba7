"""Every op, rule and function, gathered from the families."""

import copyreg
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import rules
from ..core.op import Op
from ..core.pickling import STORED, unpickle
from . import activations, choices, exponentials, logits, normal_distribution, rounding, special, sums, trigonometry

_ELEMENTWISE = exponentials, trigonometry, activations, special, rounding
_FAMILIES = rules, *_ELEMENTWISE, normal_distribution, choices, sums, logits

OPS = {name: op for family in _FAMILIES for name, op in vars(family).items() if isinstance(op, Op)}
RULES = {op.rule.__name__: op.rule for op in OPS.values()}

# The functions that work number by number. Each becomes a method of Value, and can be used in a formula.
FUNCTIONS: dict[str, Callable[..., Any]] = {}
for _op in OPS.values():
    for _family in _ELEMENTWISE:
        _function = getattr(_family, _op.name, None)
        if _function and _function.__module__ in ("cleargrad", _family.__name__):  # and not one that it imports
            FUNCTIONS[_op.name] = _function

# The same, and also as NumPy spells them: its np.acos is called arccos.
SPELLINGS = FUNCTIONS | {getattr(np, name).__name__: FUNCTIONS[name] for name in FUNCTIONS if hasattr(np, name)}


def _reduce(op: Op) -> tuple[Callable[..., Op], tuple[object, ...]]:
    """Our own ops are pickled and copied by name, so that `op is ADD` stays true."""
    for name, ours in OPS.items():
        if ours is op:
            return unpickle, ("op", name)
    return unpickle, ("Op", op.name, op.forward, op.rule, op.derivative_formulas, op.formula)


STORED.update(op=OPS.__getitem__, Op=Op)
copyreg.pickle(Op, _reduce)
