"""The engine. To learn how it works, read value.py, rules.py and backward.py, in that order.

Each line imports only from those above it.

core/       what the lesson stands on: ops as data, arithmetic on floats, graph walks, the checks of a pass
the lesson  value.py, rules.py and backward.py
ops/        every other op, by family; arrays, and NumPy's functions on Values
data/       users' tables, and calling a function on one of their rows
calculus/   grad, jacobian, hessian and gradcheck
checker/    finds the mistakes in someone's own engine
explain/    the backward pass in words
paper/      derivatives worked as in a textbook
state/      notices or undoes a change in anything that a function can reach
compiler/   turns a function of Values into machine code
"""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from .backward import chain_rule
from .core.op import LocalDerivatives
from .explain.debugging import which
from .ops import custom, methods  # noqa: F401  (importing `methods` completes Value)
from .ops.registry import RULES
from .value import Value

globals().update(RULES)  # so that `break cg.engine.tanh_rule` works for every rule, wherever it is written
__all__ = ["Value", "chain_rule", "which"]
__all__ += RULES

# A debugger's prompt sees only the names of the module that it has stopped in, and `p which()` has to work in any.
for _name, _module in list(sys.modules.items()):
    if _name.startswith(f"{__name__}."):
        vars(_module)["which"] = which

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., LocalDerivatives]: ...
