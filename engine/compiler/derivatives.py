"""`compiled=True`: the derivative of a function of one point, from compiled code.

The point becomes the parameters of a function that has no rows. What is left to decide is how to pass any further
arguments. In `cg.grad(loss, compiled=True)(w, X, 3)`, the array `X` is an input of the program, so its numbers may
change. The int 3 is built in, so another one means another recording. If the function turns out to need an input's
actual numbers, as `np.median(X)` does, more kinds of argument are built in from then on.
"""

from collections.abc import Hashable
from types import MethodType
from typing import Any, NoReturn

import numpy as np

from ..calculus.derivatives import Derivative, Function, shaped
from ..core.numbers import Recorder
from ..core.op import Op
from ..core.tracers import numbers_of, tracers
from ..data.dependence import variables_in_play
from ..data.rows import Argument
from ..ops.array import Array
from ..ops.nested import Numbers, object_array
from ..ops.vectors import array, data
from ..state.reporting import Opaque
from ..value import new_node
from .backends import choose_backend
from .compiled import with_its_gradient
from .executable import GRADIENT, JACOBIAN, Executable
from .specialization import Specialization
from .trace.refusals import NotCompilable

_MOST_KEPT = 32
_FLOAT = np.dtype(float)

Arguments = dict[int | str, Any]  # by position or by name


def _refuse(*_: float) -> NoReturn:
    raise TypeError("cannot differentiate a derivative from compiled=True any further; leave that option out")


_COMPILED = Op("compiled derivative", _refuse, _refuse)


class CompiledDerivative(Opaque):
    """Gives what `eager` gives. `kind` is "grad", "value_and_grad", "jacobian" or "hessian"."""

    def __init__(self, f: Function, eager: Derivative, kind: str, strict: bool) -> None:
        self.function, self._eager, self._kind, self._strict = f, eager, kind, strict
        self._specializations: dict[Hashable, Specialization] = {}
        self._built_in_level = 0  # at 1, floats and arrays of ints are built in, and at 2 arrays of floats too

    def __call__(self, at: Numbers, *args: object, **kwargs: object) -> Any:
        if type(at) is not np.ndarray or at.dtype is not _FLOAT:
            at = object_array(at)
            if _has_values(at):
                return self._eager(at, *args, **kwargs)
            at = data(at)
        if variables_in_play() or (tracers and tracers.has_one_here()):  # the result has to be a graph
            return self._eager(at, *args, **kwargs)

        key: Hashable = at.shape
        arguments: Arguments = {}
        inputs: Arguments = {}
        if args or kwargs:
            arguments = dict(enumerate(args)) | kwargs  # type: ignore[assignment]
            if any(_has_values(given) for given in arguments.values() if isinstance(given, Recorder | Array)):
                return self._eager(at, *args, **kwargs)
            inputs = {name: np.asarray(given)[None] for name, given in arguments.items() if self._is_input(given)}
            keys = [
                _input_key(inputs[name]) if name in inputs else _built_in_key(arguments[name]) for name in arguments
            ]
            key = key, *zip(arguments, keys)
        try:
            specialization = self._specializations.get(key)
            # It holds the first built-in arguments that had this key, and those may have changed since.
            if specialization is None or (len(arguments) > len(inputs) and not _is_current(specialization)):
                specialization = self._specialize(key, at, arguments, inputs)
            return self._run(specialization, at, [*inputs.values()])
        except (NotCompilable, IndexError):
            if not inputs:
                raise
        # The function needs the numbers of an argument, so more kinds of argument have to be built in.
        level = self._built_in_level
        self._built_in_level += 1
        if all(self._is_input(arguments[name]) for name in inputs):  # that would give the very same recording
            self._built_in_level += 1
        try:
            return self(at, *args, **kwargs)
        except Exception:
            self._built_in_level = level
            raise

    def _run(self, specialization: Specialization, at: np.ndarray, rows: list[np.ndarray]) -> object:
        theta, kind = at.ravel(), self._kind
        executable = specialization.current(theta, rows)
        if kind in ("jacobian", "hessian"):
            _, jacobian = executable.run(JACOBIAN, theta, rows, None, self._strict)
            if kind == "hessian":
                return _as_result(jacobian[1:], at.shape + at.shape, executable)
            return _as_result(jacobian, executable.trace.result_shape + at.shape, executable)
        value, gradient = executable.run(GRADIENT, theta, rows, None, self._strict)
        if at.ndim != 1 or executable.outside_values:
            value, gradient = _as_result(np.array(value), (), executable), _as_result(gradient, at.shape, executable)
        return gradient if kind == "grad" else (value, gradient)

    def _is_input(self, given: object) -> bool:
        if type(given) is np.ndarray and given.dtype.kind == "f":
            return self._built_in_level < 2
        if type(given) is np.ndarray and given.dtype in (np.int32, np.int64):  # small ones act as floats do
            return not self._built_in_level and given.size > 0 and given.min() > -(2**15) and given.max() < 2**15
        return isinstance(given, float) and not self._built_in_level

    def _specialize(self, key: Hashable, at: np.ndarray, arguments: Arguments, inputs: Arguments) -> Specialization:
        # `function` closes over tuples, which cannot change, so that no call has to check them.
        f, parameters, shape, names = self.function, tuple(array(at, label="x").flat), at.shape, tuple(inputs)
        fixed = tuple((name, None if name in inputs else given) for name, given in arguments.items())

        def function(*rows: object) -> Numbers:
            given = dict(fixed) | dict(zip(names, rows))
            by_name = {name: given.pop(name) for name, _ in fixed if isinstance(name, str)}
            return f(array(parameters).reshape(shape) if shape else parameters[0], *given.values(), **by_name)

        traced = with_its_gradient(function, parameters) if self._kind == "hessian" else function
        described = [
            Argument(f"argument {name}", rows.shape[1:], is_of_ints=rows.dtype.kind == "i")
            for name, rows in inputs.items()
        ]
        for old in list(self._specializations)[: 1 - _MOST_KEPT]:
            self._specializations.pop(old, None)
        self._specializations[key] = made = Specialization(traced, parameters, described, choose_backend(), False)
        return made


def _is_current(specialization: Specialization) -> bool:
    return specialization.executable is not None and specialization.executable.is_current()


def _has_values(numbers: object) -> bool:
    return any(isinstance(entry, Recorder) for entry in object_array(numbers).flat)


def _input_key(rows: np.ndarray) -> Hashable:
    return rows.shape, rows.dtype.kind


def _built_in_key(given: Any) -> Hashable:
    """A key that is equal for arguments that one program serves. That program keeps the first of them alive."""
    if isinstance(given, list | tuple | dict):
        return type(given), *map(_built_in_key, given.items() if isinstance(given, dict) else given)
    if type(given) is np.ndarray:
        return given.shape, given.dtype, given.tobytes()
    if type(given) is MethodType:  # which is made anew each time that it is looked up
        return given
    return repr(given) if isinstance(given, int | float | str | np.generic) else id(given)


def _as_result(numbers: np.ndarray, shape: tuple[int, ...], executable: Executable) -> Any:
    """The numbers in that shape. If outside Values went in, they are Values, so that no gradient is silently lost."""
    if operands := executable.outside_values:
        inputs = numbers_of(operands)
        numbers = np.array(
            [new_node(number, _COMPILED, operands, inputs) for number in numbers.ravel().tolist()], object
        )
    return shaped(numbers, shape)
