"""`Module`: what every model has in common."""

from __future__ import annotations

import functools
from collections import deque
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from typing import Any, Self

import numpy as np

from ..engine.core.graph import forward_order
from ..engine.data.tables import Table, column_names, feature_matrix, in_fitted_order
from ..engine.state.reporting import Reporting, ReportingList, reports
from ..engine.value import Value
from .members import Logs, Path, is_searched, name_of, search
from .modes import is_predicting, predicting
from .running import Memory, Running
from .saving.describing import Storable
from .storage import Saveable

_NO_THETA = np.empty(0)


class Module(Reporting, Saveable):
    """Anything that has parameters. Subclass it, keep Values or Modules as attributes, and write `__call__`."""

    __slots__ = ("_fit_and_predict_memory",)  # not an attribute, so it is never copied or saved
    __dict__ = vars(Reporting)["__dict__"]  # Python would put its own here, which does not report
    _numbered: tuple[str, ...] = ()  # lists whose items go by the singular: layers[0] is layer0

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        if "__call__" in vars(cls) and not cls.__module__.startswith("cleargrad."):
            cls.__call__ = _matching_names(vars(cls)["__call__"])  # type: ignore[method-assign]

    def __call__(self, x: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a __call__ method that computes one row's output")

    def parameters(self) -> list[Value]:
        """The Values that training changes, each once."""
        memory, count = memory_of(self), reports.count
        if memory.parameters[0] == count:
            return list(memory.parameters[1])
        attributes = {name: held for name, held in self._attributes().items() if name != "feature_names"}
        logs, found = Logs(memory.logs), dict[Value, Path]()
        with search(attributes.items(), Value | Module, logs.unsearched) as held:
            for path, item in held:
                if not isinstance(item, Value):
                    found.update(dict.fromkeys(item.parameters(), path))
                elif not item.is_constant:
                    found[item] = path
        parameters = [value for value in found if value.op is None or _is_a_starting_weight(value, found)]
        logs.forget_those_on(map(found.__getitem__, parameters))
        memory.logs = logs
        if _would_report_a_change(attributes.values()):
            memory.parameters = count, parameters[:]
        return parameters

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each of `parameters()` with a name of its own, such as `layer1.neuron0.w2`."""
        names: dict[Value, str] = {}
        self._name_values("", names)
        return [(names.get(value) or f"parameter{index}", value) for index, value in enumerate(self.parameters())]

    def zero_grad(self) -> None:
        """Forget the gradients so far. Without this, each backward pass adds to the last one's."""
        for parameter in self.parameters():
            parameter.grad = 0.0

    @property
    def training(self) -> Any:
        """Whether it is in training mode, as it is at first. Never so inside `predict` or validation."""
        mode = self._attributes().get("training", True)
        return False if mode is True and is_predicting.get() else mode

    @training.setter
    def training(self, mode: bool) -> None:
        vars(self)["training"] = mode

    def train(self, mode: bool = True) -> Self:
        """Put this Module and those in it into training mode, in which `Dropout` drops. Returns itself."""
        for module in modules_in(self):
            vars(module)["training"] = bool(mode)
        return self

    def eval(self) -> Self:
        """The opposite of `train`."""
        return Module.train(self, False)

    def predict(self, X: Table) -> np.ndarray:
        """The raw outputs for each row of `X`, as a float array. They come from compiled code if possible."""
        names, memory = column_names(X) and (expected_columns(self, X) or column_names(X)), memory_of(self)
        rows = feature_matrix(X, names)
        if memory.predictor is None or memory.predictor.names != names:
            memory.predictor = Running(predicting(self), (), memory, names)
        return memory.predictor.evaluate(_NO_THETA, rows)

    def __getstate__(self) -> dict[str, object]:
        return vars(self).copy()

    def _input_count(self) -> int | None:
        parts = getattr(self, self._parts) if self._parts else ()
        return next((part._input_count() for part in parts if isinstance(part, Storable)), None)

    def _likely_row_shapes(self) -> Iterable[tuple[int, ...]]:
        modules = modules_in(self)
        counts = [len(self.feature_names or ()), *(module._input_count() for module in modules)]
        held = (item for module in modules for item in vars(module).values())
        for item in held:
            counts += item.shape if isinstance(item, np.ndarray) else [len(item)] if isinstance(item, list) else []
        return *memory_of(self).row_shapes, *((count,) for count in counts if count), (), (1,), (2,), (3,)

    def _learnt_parts(self) -> list[Module]:
        return [module for module in modules_in(self) if module._is_learnt_from_data]

    def _members(self) -> Iterator[tuple[str, object]]:
        for name, attribute in self._attributes().items():
            if name in self._numbered:
                stem = name.removesuffix("s")
                yield from ((f"{stem}{index}", item) for index, item in enumerate(attribute))
            else:
                yield name, attribute

    def _name_values(self, prefix: str, names: dict[Value, str]) -> None:
        with search(self._members(), Value | Module) as held:
            for path, item in held:
                name = prefix + name_of(path)
                if isinstance(item, Value):
                    names.setdefault(item, name)
                elif type(item).named_parameters is Module.named_parameters:
                    item._name_values(f"{name}.", names)
                else:
                    for inner, value in item.named_parameters():
                        names.setdefault(value, f"{name}.{inner}")

    def _label_parameters(self) -> None:
        for name, value in self.named_parameters():
            if name.endswith(value.label):  # a label that the user chose is kept
                value.label = name


def memory_of(model: object) -> Memory:
    """What `fit` and `predict` remember about a model."""
    memory = getattr(model, "_fit_and_predict_memory", None)
    if memory is None:
        memory = Memory()
        if isinstance(model, Module):
            object.__setattr__(model, "_fit_and_predict_memory", memory)
    return memory


def _matching_names(call: Callable[..., Any]) -> Callable[..., Any]:
    """A user's `__call__`, given a DataFrame's row in the order of the columns that the model was fitted on."""

    @functools.wraps(call)
    def __call__(self: Module, *arguments: object, **options: object) -> object:
        if self.feature_names and arguments:
            arguments = in_fitted_order(arguments[0], self.feature_names), *arguments[1:]
        elif self.feature_names:
            options = {name: in_fitted_order(option, self.feature_names) for name, option in options.items()}
        return call(self, *arguments, **options)

    return __call__


def _would_report_a_change(items: Collection[object]) -> bool:
    """Whether the parameters among `items` are sure to stay the same for as long as nothing is reported."""
    for item in () if set(map(type, items)) == {Value} else items:
        if isinstance(item, Module):
            is_sure = type(item).parameters is Module.parameters and memory_of(item).parameters[0] == reports.count
        elif isinstance(item, ReportingList | tuple):
            is_sure = _would_report_a_change(item)
        else:
            is_an_array_of_objects = isinstance(item, np.ndarray) and item.dtype == object
            is_sure = not (isinstance(item, list | dict | deque) or is_an_array_of_objects or is_searched(item))
        if not is_sure:
            return False
    return True


def _is_a_starting_weight(computed: Value, attributes: Container[Value]) -> bool:
    """`Value(draw) * 0.1` is a parameter. What is computed from other parameters, or from data alone, is not."""
    ancestors = [node for node in forward_order(computed)[:-1] if not node.is_constant]
    return any(node.op is None for node in ancestors) and not any(node in attributes for node in ancestors)


def modules_in(model: object) -> list[Module]:
    """`model` and every Module inside it, in the order of their attributes."""
    found, start = ([model], model._attributes().items()) if isinstance(model, Module) else ([], [(0, model)])
    with search(start, Module) as held:
        return found + [inner for _, module in held for inner in modules_in(module)]


def expected_columns(model: object, X: Table) -> list[str] | None:
    """The columns that the model was fitted on, or that a Standardize in it was made from, in their order."""
    names, given = getattr(model, "feature_names", None), column_names(X)
    if names is not None or given is None:
        return names
    inner = (module.feature_names for module in modules_in(model))
    return next((names for names in inner if names and set(names) == set(given)), None)
