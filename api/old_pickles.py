"""A pickle names the module of everything in it. These are the places that earlier versions wrote."""

import sys
from types import ModuleType

from .engine import rules, value
from .engine.core import copying
from .engine.ops import choices, custom, logits, registry, sums, vectors
from .engine.ops.registry import FUNCTIONS, OPS, RULES
from .engine.state import reporting, snapshots
from .nn.regression import linear, logistic, summary
from .nn.training import losses, optimizers


class _Constant:
    """Constants had a class of their own."""


def _rebuild(ancestors: object, kind: type[value.Value], *fields: object) -> value.Value:
    is_constant = kind is _Constant
    return copying.rebuild(ancestors, value.Value if is_constant else kind, *fields, is_constant)


def let_them_open() -> None:
    """Make each old place lead to the new one."""
    vars(rules).update(OPS | RULES)
    vars(value).update(Constant=_Constant)
    places = {
        "engine.compiler.checks.reporting": vars(reporting),
        "engine.copying": {"_rebuild": _rebuild},
        "engine.functions": vars(choices) | vars(sums) | vars(logits) | FUNCTIONS,
        "engine.ops.copying": vars(copying),
        "engine.ops.table": vars(registry),
        "engine.ops.snapshots": vars(snapshots),
        "engine.custom": vars(custom),
        "engine.vectors": vars(vectors) | {"norm": sums.norm},
        "nn.linear": vars(linear),
        "nn.logistic": vars(logistic),
        "nn.losses": vars(losses),
        "nn.optimizers": vars(optimizers),
        "nn.summary": vars(summary),
    }
    for place, contents in places.items():
        module = sys.modules[f"cleargrad.{place}"] = ModuleType(f"cleargrad.{place}")
        vars(module).update({name: thing for name, thing in contents.items() if not name.startswith("__")})
