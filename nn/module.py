"""`Module`, the base class of every network: it finds its parameters, keeps its mode, and predicts."""

from __future__ import annotations

from collections import deque
from collections.abc import Collection, Container, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..engine.core.graph import forward_order
from ..engine.core.pickling import stored
from ..engine.data.tables import Table, column_names, feature_matrix
from ..engine.state.authors import package_of
from ..engine.state.reporting import Reporting, ReportingList, reports
from ..engine.value import Value
from .calling import matching_columns, preferring_forward
from .members import Logs, Path, is_searched, name_of, search
from .model import Model
from .modes import is_predicting, predicting
from .running import Memory, Running


@stored
class Module(Reporting, Model):
    """Anything that has parameters.

    Subclass it, keep Values or Modules as attributes, and write `__call__` or `forward` to compute one row's output.
    """

    __slots__ = ("_fit_and_predict_memory",)  # a slot is not in `vars`, so it is never copied or saved
    __dict__ = vars(Reporting)["__dict__"]  # Python would put its own here, which does not report changes
    _numbered: tuple[str, ...] = ()  # the lists whose items are named in the singular: layers[0] is layer0
    _reads: tuple[str, ...] = ("forward",)  # the attributes that a built-in `__call__` reads, for the compiler to watch

    def __init_subclass__(cls: Any, **options: object) -> None:
        """Connect `__call__` and `forward`, as calling.py describes."""
        super().__init_subclass__(**options)
        if package_of(cls) == "cleargrad":
            if "__call__" in vars(cls):
                cls.forward = cls.__call__  # for `super().forward(x)` in a subclass
            return
        users_classes = [vars(base) for base in cls.__mro__ if package_of(base) != "cleargrad"]
        forwards = [members["forward"] for members in users_classes if callable(members.get("forward"))]
        has_users_call = any("__call__" in members for members in users_classes)
        if "__call__" in vars(cls):
            cls.__call__ = matching_columns(vars(cls)["__call__"])
        if forwards and package_of(cls.forward) == "cleargrad":
            cls.forward = forwards[0]  # the built-in one must not hide that of a later base class
        elif forwards and not has_users_call and cls.__call__ is not Module.__call__:
            cls.__call__ = preferring_forward(cls.__call__)

    @matching_columns
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """The output for one row, from `forward`."""
        if not hasattr(self, "forward"):
            raise NotImplementedError(
                f"{type(self).__name__} needs a __call__ method, or a forward method, that computes one row's output"
            )
        return self.forward(*arguments, **options)

    def parameters(self) -> list[Value]:
        """The Values that training changes, each once."""
        memory, change_count = memory_of(self), reports.count
        if memory.parameters_found_at == change_count:
            return list(memory.parameters)
        attributes = {name: held for name, held in self._attributes().items() if name != "feature_names"}
        logs = Logs(memory.logs)
        paths: dict[Value, Path] = {}
        with search(attributes.items(), Value | Module, logs.unsearched) as found:
            for path, item in found:
                if not isinstance(item, Value):
                    paths.update(dict.fromkeys(item.parameters(), path))
                elif not item.is_constant:
                    paths[item] = path
        parameters = [value for value in paths if value.op is None or _is_a_scaled_weight(value, paths)]
        memory.logs = logs.without_parameters(paths[parameter] for parameter in parameters)
        if _would_report_a_change(attributes.values()):
            memory.parameters, memory.parameters_found_at = list(parameters), change_count
        return parameters

    def named_parameters(self) -> list[tuple[str, Value]]:
        """Each of `parameters()` with a name of its own, such as `layer1.neuron0.w2`."""
        names: dict[Value, str] = {}
        self._name_values("", names)
        return [(names.get(value) or f"parameter{index}", value) for index, value in enumerate(self.parameters())]

    def zero_grad(self) -> None:
        """Set every gradient to 0. Without this, each backward pass adds to the last one's."""
        for parameter in self.parameters():
            parameter.grad = 0.0

    @property
    def training(self) -> bool:
        """Whether it is in training mode, as it is at first. It never is inside `predict` or validation."""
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
        """Take this Module and those in it out of training mode. Returns itself."""
        return Module.train(self, False)  # a subclass may have a `train` that means something else

    def predict(self, X: Table) -> NDArray[np.float64]:
        """The raw outputs for each row of `X`, as a float array. They come from compiled code if possible."""
        names, memory = column_names(X), memory_of(self)
        if names:
            names = expected_columns(self, X) or names
        rows = feature_matrix(X, names)
        if memory.predictor is None or memory.predictor.names != names:
            memory.predictor = Running(predicting(self), (), memory, names)
        return memory.predictor.evaluate(np.empty(0), rows)

    def __getstate__(self) -> dict[str, object]:
        return vars(self).copy()

    def _members(self) -> Iterator[tuple[str, object]]:
        """The attributes, under the names that they contribute to `named_parameters`."""
        for name, attribute in self._attributes().items():
            if name in self._numbered:
                for index, item in enumerate(attribute):
                    yield f"{name.removesuffix('s')}{index}", item
            else:
                yield name, attribute

    def _name_values(self, prefix: str, names: dict[Value, str]) -> None:
        """Add each Value in this Module to `names`. One that is held in two places keeps its first name."""
        with search(self._members(), Value | Module) as found:
            for path, item in found:
                name = prefix + name_of(path)
                if isinstance(item, Value):
                    names.setdefault(item, name)
                elif type(item).named_parameters is Module.named_parameters:
                    item._name_values(f"{name}.", names)
                else:
                    for inner_name, value in item.named_parameters():
                        names.setdefault(value, f"{name}.{inner_name}")


def memory_of(model: object) -> Memory:
    """What `parameters`, `fit` and `predict` remember about a model. Only a Module keeps it between calls."""
    memory = getattr(model, "_fit_and_predict_memory", None)
    if memory is None:
        memory = Memory()
        if isinstance(model, Module):
            object.__setattr__(model, "_fit_and_predict_memory", memory)
    return memory


def modules_in(model: object) -> list[Module]:
    """`model`, if it is a Module, and every Module inside it, in the order of their attributes."""
    modules = [model] if isinstance(model, Module) else []
    start = model._attributes().items() if isinstance(model, Module) else [("model", model)]
    with search(start, Module) as found:
        for _, module in found:
            modules += modules_in(module)
    return modules


def expected_columns(model: object, X: Table) -> list[str] | None:
    """The columns that the model was fitted on, or that a Standardize in it was made from, in their order."""
    fitted, given = getattr(model, "feature_names", None), column_names(X)
    if fitted is not None or given is None:
        return fitted
    for module in modules_in(model):
        if module.feature_names and set(module.feature_names) == set(given):
            return module.feature_names
    return None


def _is_a_scaled_weight(computed: Value, attributes: Container[Value]) -> bool:
    """`Value(draw) * 0.1` is a parameter. What is computed from other parameters, or from data alone, is not."""
    ancestors = [node for node in forward_order(computed)[:-1] if not node.is_constant]
    return any(node.op is None for node in ancestors) and not any(node in attributes for node in ancestors)


def _would_report_a_change(items: Collection[object]) -> bool:
    """Whether the parameters among `items` may be cached. A plain list, for one, can change without a report."""
    if set(map(type, items)) == {Value}:
        return True
    for item in items:
        if isinstance(item, Module):
            is_cached = memory_of(item).parameters_found_at == reports.count
            would_report = is_cached and type(item).parameters is Module.parameters
        elif isinstance(item, ReportingList | tuple):
            would_report = _would_report_a_change(item)
        elif isinstance(item, np.ndarray) and item.dtype == object:
            would_report = False
        else:
            would_report = not (isinstance(item, list | dict | deque) or is_searched(item))
        if not would_report:
            return False
    return True
