"""The engine. To learn how it works, read value.py, rules.py and backward.py, in that order."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from .backward import chain_rule
from .explain.debugging import which
from .ops.op import Slopes
from .ops.table import RULES
from .value import Value

globals().update(RULES)  # so that `break cg.engine.tanh_rule` works for every rule, wherever it is written
__all__ = ["Value", "chain_rule", "which"]
__all__ += RULES

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Slopes]: ...
