"""Opens the pickles of versions 0.1.0 and 0.2.0, which name the module that each class or function was in then."""

import sys
from types import ModuleType
from typing import Any

from . import engine, nn, viz
from .engine import rules, value
from .engine.calculus.gradcheck import DerivativeCheck
from .engine.core.copying import rebuild
from .engine.core.op import Op
from .engine.core.pickling import find
from .engine.ops.registry import OPS, RULES

_MODULES_THAT_ARE_GONE = """
    engine.copying engine.custom engine.functions engine.gradcheck engine.steps engine.vectors engine.wording
    engine.calculus.paper engine.calculus.paper.checking engine.calculus.paper.derivation engine.calculus.paper.terms
    engine.compiler.checks.reporting engine.numbers.array engine.numbers.primitives
    engine.ops.chance engine.ops.copying engine.ops.normal engine.ops.op engine.ops.scores engine.ops.snapshots
    engine.ops.table
    nn.diagnosis nn.linear nn.logistic nn.losses nn.optimizers nn.storage nn.summary
"""
_MODULES_THAT_HAVE_LOST_NAMES = """
    engine.calculus engine.calculus.gradcheck nn.regression nn.training viz.diagram viz.page viz.plots
"""


class _Constant:
    """In 0.1.0, constants had a class of their own."""


def _rebuild(ancestors: object, kind: type[value.Value], *fields: object) -> value.Value:
    is_constant = kind is _Constant
    return rebuild(ancestors, value.Value if is_constant else kind, *fields, is_constant)


_HELPERS = {"_rebuild": _rebuild, "rebuild": rebuild, "_named": OPS.get, "Op": Op, "SlopeCheck": DerivativeCheck}


def _by_name(name: str) -> Any:
    """No name has been given to something else, so the name alone says where a thing is now."""
    for names in _HELPERS, vars(sys.modules["cleargrad"]), vars(engine), vars(nn), vars(viz):
        if name in names and not name.startswith("__"):
            return names[name]
    try:
        return find(name)
    except KeyError:
        raise AttributeError(name) from None


def let_them_open() -> None:
    """Make each old place lead to the new one."""
    for place in _MODULES_THAT_ARE_GONE.split():
        module = sys.modules[f"cleargrad.{place}"] = ModuleType(f"cleargrad.{place}")
        vars(module)["__getattr__"] = _by_name
    vars(rules).update(OPS | RULES)
    vars(value).update(Constant=_Constant)
    for place in _MODULES_THAT_HAVE_LOST_NAMES.split():
        vars(sys.modules[f"cleargrad.{place}"])["__getattr__"] = _by_name
