"""Ops that are written by hand, as micrograd and microgpt write them.

    out = Value(t, (x,), "tanh")                # micrograd gives the result a closure, which adds to x.grad
    out._backward = closure

    out = Value(t, (x,), (1 - t * t,))          # microgpt gives it the local derivatives

Either way the node gets an ordinary `Op`, so it can be drawn, explained and stepped through like any other. But its
rule knows the derivatives only at this one point, as numbers, so it refuses to give a second derivative.
"""

import math
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from types import FunctionType
from typing import Any, NoReturn

import numpy as np

from ..backward import chain_rule
from ..core.graph import serial_of
from ..core.node import number_of, serials
from ..core.numbers import OFF, Number, Unknown, as_number
from ..core.op import LocalDerivatives, Op
from ..core.passes import apply_rule
from ..core.pickling import stored, unpickle
from ..core.tracers import numbers_of, tracers
from ..value import Value, as_value, new_node


def gradients_sent(
    step: Callable[[], object], result: Any, operands: Sequence[Any], gradient: float, start: float = 0.0
) -> list[Any]:
    """The operands' gradients after `step`, if they `start` there and the result has `gradient`. Nothing changes.

    The nodes may be those of anyone's engine.
    """
    saved = [(node, node.grad) for node in (result, *operands)]
    try:
        for operand in operands:
            operand.grad = start
        result.grad = gradient
        step()
        return [operand.grad for operand in operands]
    finally:
        for node, earlier in saved:
            node.grad = earlier


def variables_of(closure: object) -> dict[str, object]:
    """What a nested function uses of the function around it, by name."""
    found = {}
    if isinstance(closure, FunctionType):
        for name, cell in zip(closure.__code__.co_freevars, closure.__closure__ or ()):
            with suppress(ValueError):  # it has not been assigned yet
                found[name] = cell.cell_contents
    return found


def _values_used_by(closure: object) -> list[Value]:
    """Those that it can reach from its variables, through containers and the globals and attributes that it names."""
    if not isinstance(closure, FunctionType):
        return []
    # The `data` of `x.data` is not the script's global of that name, which may be a whole data set.
    names = [name for name in closure.__code__.co_names if not hasattr(Value, name)]
    things = [*variables_of(closure).values(), *map(closure.__globals__.get, names)]
    values: list[Value] = []
    seen: set[int] = set()
    for thing in things:  # the list grows as it is read
        if isinstance(thing, Value):
            values.append(thing)
        elif id(thing) not in seen:
            seen.add(id(thing))
            if isinstance(thing, list | tuple | dict):
                things += thing.values() if isinstance(thing, dict) else thing
            elif isinstance(thing, np.ndarray):
                things += list(thing.flat) if thing.dtype == object else []
            else:
                things += map(getattr(thing, "__dict__", {}).get, names)
    return values


def _refuse(name: str, what: str) -> NoReturn:
    raise TypeError(
        f"the op {name!r} was written by hand, for one point, so it cannot be {what}; "
        "make it with cg.op(value, slopes), or out of other ops"
    )


@stored
class _FirstDerivative:
    """The rule of a node that holds such an op's local derivative, in the graph that `cg.grad` builds."""

    def __init__(self, name: str) -> None:
        self.name, self.__name__ = name, f"{name}′_rule"

    def __call__(self, *_numbers: Number) -> NoReturn:
        _refuse(self.name, "differentiated twice")


@stored
class KnownDerivatives:
    """The rule of an op whose local derivatives were given as numbers."""

    def __init__(self, name: str, data: Number, inputs: Sequence[Number], derivatives: LocalDerivatives) -> None:
        self.name, self.__name__ = name, f"{name}_rule"
        self.data, self.inputs, self._derivatives = data, inputs, derivatives

    def as_op(self) -> Op:
        """The op that has this rule."""
        return Op(self.name, self.forward, self)

    def forward(self, *numbers: Number) -> Number:
        """The result, which is known only for the numbers that it was computed from."""
        if any(isinstance(number, Unknown) for number in numbers) or numbers != tuple(self.inputs):
            _refuse(self.name, "computed again from other numbers")
        return self.data

    def derivatives(self) -> LocalDerivatives:
        """The local derivatives."""
        return self._derivatives

    def __call__(self, *numbers: Any) -> LocalDerivatives:
        if not any(isinstance(number, Value) for number in numbers):
            return self.derivatives()
        if isinstance(self.data, Unknown):
            _refuse(self.name, "worked on paper, or differentiated inside compiled code")
        # `cg.grad` wants the derivatives as a graph. Each is a node that refuses to be differentiated in its turn.
        op, operands = Op(f"{self.name}′", self.forward, _FirstDerivative(self.name)), tuple(map(as_value, numbers))
        nodes: list[Any] = [new_node(float(local), op, operands, tuple(self.inputs)) for local in self.derivatives()]
        return nodes


class ClosureRule(KnownDerivatives):
    """The rule of an op with a `_backward` closure. It runs the closure, and reads the local derivatives off."""

    def __init__(self, name: str, node: Value, closure: Callable[[], object]) -> None:
        super().__init__(name, node.data, node.inputs, ())
        self.node, self.closure = node, closure

    def derivatives(self) -> LocalDerivatives:
        """In a backward pass the closure gets the node's real gradient, so that one which clips it still does."""
        return self._per_unit_of(self.node.grad or 2.0)  # with 1, a closure that ignores it would seem right

    def _per_unit_of(self, gradient: float) -> list[Number]:
        sent = gradients_sent(self.closure, self.node, self.node.operands, gradient)
        return [as_number(amount) / gradient for amount in sent]

    def require_the_chain_rule(self) -> None:
        """Only a closure that multiplies by the result's gradient has local derivatives at all."""
        for small, large in zip(self._per_unit_of(2.0), self._per_unit_of(-(2.0**20))):
            if not math.isclose(small, large) and math.isfinite(large):
                raise ValueError(
                    f"the _backward of the op {self.name!r} does not send back a multiple of the result's gradient, "
                    "so it has no local derivative. Is a `* out.grad` missing?"
                )

    def __reduce__(self) -> tuple[object, ...]:
        """A copy of the closure would go on adding to the original's operands, so a copy keeps just the numbers."""
        return unpickle, ("KnownDerivatives", self.name, self.data, self.inputs, self.derivatives())


def define(node: Value, children: Iterable[object], name_or_derivatives: str | Iterable[float]) -> None:
    """Do the rest of `Value(data, children, op)` or `Value(data, children, local_grads)`."""
    if isinstance(children, str) or not isinstance(children, Iterable):
        raise TypeError(f"after its number, Value takes a tuple of operands, not {children!r}. For a name, use label=.")
    given = vars(node)
    given["_prev"] = children if isinstance(children, set | list) else tuple(children)
    if isinstance(name_or_derivatives, str):
        given["_op"] = name_or_derivatives
    elif isinstance(name_or_derivatives, Iterable):
        given["_local_grads"] = tuple(name_or_derivatives)
    else:
        raise TypeError(f"local_grads needs a number for each operand, in a tuple, as in ({name_or_derivatives!r},)")
    if not given.get("_op"):
        given["_op"] = _callers_name()
    _make_op(node)


def _callers_name() -> str:
    """An op that has no name is called after the function that made it."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_name == "__init__":
        frame = frame.f_back
    name = frame.f_code.co_name.strip("_")
    return name if name.isidentifier() else "op"


def _make_op(node: Value) -> None:
    """Give `node` the operands and the op that follow from what the user has set on it so far."""
    given = vars(node)
    children, closure = given.get("_prev", node.operands), given.get("_backward")
    if not isinstance(type(node)._backward, property):  # a subclass has it as a method
        closure = node._backward
    operands = list(map(as_value, children))
    if isinstance(children, set):
        operands.sort(key=serial_of)
    if closure is not None:
        # It says what each Value receives in all, and it may reach one that was left out of the children.
        reached = _values_used_by(closure)
        operands = list(dict.fromkeys(operands + [value for value in reached if value.serial < node.serial]))
    if not operands:
        code = getattr(closure, "__code__", None)
        if code and "grad" in code.co_names and "_prev" not in given:  # `lambda: None` is no hook
            raise TypeError("a leaf takes no step of the backward pass, so its _backward would never run")
        node.op, node.operands, node.inputs = None, (), ()
        return
    if max(map(serial_of, operands)) > node.serial:
        node.serial = next(serials)  # a result has to be newer than its operands
    name = str(given.get("_op") or (node.op.name if node.op else "op"))
    node.operands, node.inputs = tuple(operands), numbers_of(operands)
    if closure is not None:
        if tracers.has_one_here():
            _refuse(name, "compiled or worked on paper")
        node.op = ClosureRule(name, node, closure).as_op()
        return
    derivatives = list(map(as_number, given.get("_local_grads", ()))) or [OFF] * len(operands)
    if len(derivatives) != len(operands):
        raise ValueError(f"the op {name!r} has {len(operands)} operands, but {len(derivatives)} local gradients")
    node.op = KnownDerivatives(name, number_of(node), node.inputs, derivatives).as_op()


def _attribute(key: str, default: Callable[[Value], object]) -> property:
    """One of micrograd's attributes. Until the user sets it, it is worked out from our own."""

    def get(node: Value) -> object:
        return vars(node)[key] if key in vars(node) else default(node)

    def set_(node: Value, thing: object) -> None:
        vars(node)[key] = thing
        if key != "_op" or (node.op and isinstance(node.op.rule, KnownDerivatives)):
            _make_op(node)

    return property(get, set_)


def _one_step(node: Value) -> Callable[[], None]:
    """The node's step as it is now, so that a new `_backward` can call the old one."""
    op, operands, inputs = node.op, node.operands, node.inputs

    def step() -> None:
        if op and node.grad:
            stand_in = new_node(node.data, op, operands, inputs)
            stand_in.grad = node.grad
            chain_rule(stand_in)

    return step


ATTRIBUTES = {
    "_prev": _attribute("_prev", lambda node: node.operands),
    "_children": _attribute("_prev", lambda node: node.operands),
    "_op": _attribute("_op", lambda node: node.op.name if node.op else ""),
    "_backward": _attribute("_backward", _one_step),
    "_local_grads": _attribute("_local_grads", lambda node: tuple(map(float, apply_rule(node))) if node.op else ()),
}
