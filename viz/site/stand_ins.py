"""What the scratchpad puts in the place of all that a browser cannot do: plots, and diagrams as PNG or PDF.

A script that plots is still worth running for its numbers. So each plotting call does nothing, and returns a `NoPlot`.
That can be plotted on in its turn, but any attempt to compute with it is an error, so no number can come from it.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import numpy as np

from ..diagram.drawing import Diagram

Tell = Callable[[str], None]

NO_PLOTS = "The scratchpad has no matplotlib, so it leaves out the plots and goes on."
# The special methods by which Python and NumPy would read an object's contents. An operator needs none here, since
# it is an error on any object that does not define it, and the other operand has to come through one of these.
_WAYS_TO_READ = "bool", "int", "float", "index", "len", "iter", "contains", "eq", "ne", "format", "array"


class NoPlot:
    """Stands for anything of matplotlib's. Its attributes, its items and what it returns are all itself."""

    def __init__(self, tell: Tell) -> None:
        self._tell = tell

    def __call__(self, *_arguments: object, **_options: object) -> "NoPlot":
        self._tell(NO_PLOTS)
        return self

    def __getattr__(self, name: str) -> "NoPlot":
        if name.startswith("_") or name == "to_numpy":  # by these, a library finds out whether an object has numbers
            raise AttributeError(name)
        return self

    def __getitem__(self, _key: object) -> "NoPlot":
        return self

    def __setitem__(self, _key: object, _setting: object) -> None:
        """A setting, as in `plt.rcParams["font.size"] = 14`, has no plot to change."""

    def __repr__(self) -> str:
        return "<a plot that the scratchpad has left out>"

    def subplots(self, nrows: int = 1, ncols: int = 1, *, squeeze: bool = True, **_options: object) -> tuple[Any, Any]:
        """A figure and its axes. These come in matplotlib's shape, because a loop over them may also compute."""
        grid = np.empty((nrows, ncols), object)
        for place in np.ndindex(grid.shape):
            grid[place] = self
        return self(), grid.squeeze()[()] if squeeze else grid


def _refuse(*_arguments: object, **_options: object) -> NoReturn:
    raise TypeError("the scratchpad has no matplotlib, so what a plotting call returns cannot be used here")


for _way in _WAYS_TO_READ:
    setattr(NoPlot, f"__{_way}__", _refuse)


class _NoMatplotlib:
    """An import hook, by which `matplotlib` and each module inside it holds nothing but a `NoPlot`."""

    def __init__(self, plot: NoPlot) -> None:
        self._plot = plot

    def find_spec(self, name: str, *_where: object) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if _is_matplotlib(name) else None  # type: ignore[arg-type]

    def create_module(self, _spec: ModuleSpec) -> None:
        """None asks Python for an ordinary empty module."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: getattr(self._plot, name)


def _is_matplotlib(module: str) -> bool:
    return module.partition(".")[0] == "matplotlib"


def _take_out_matplotlib() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _is_matplotlib(name)}


@contextmanager
def standing_in(tell: Tell) -> Iterator[None]:
    """While this lasts, what a browser cannot do is left out, and `tell` gets a sentence that says so."""
    viz: Any = sys.modules["cleargrad.viz"]  # as the student's code sees it
    plot, real_save, real_frames = NoPlot(tell), Diagram.save, viz.frames

    def can_write(path: str | PathLike[str]) -> bool:
        is_possible = Path(path).suffix.lower() not in (".png", ".pdf")
        if not is_possible:
            tell(f"The scratchpad saves diagrams only as SVG, so it leaves out the file {Path(path).name} and goes on.")
        return is_possible

    def save(diagram: Diagram, path: str | PathLike[str]) -> None:
        if can_write(path):
            real_save(diagram, path)

    def frames(value: object, path: str | PathLike[str] | None = None, **options: Any) -> list[Diagram]:
        return real_frames(value, path if path is not None and can_write(path) else None, **options)

    stand_ins: list[tuple[object, str, object]] = [(Diagram, "save", save), (viz, "frames", frames)]
    stand_ins += [(viz, name, plot) for name in viz.__all__ if name.startswith("plot_")]
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in stand_ins]
    hook: Any = _NoMatplotlib(plot)
    modules = _take_out_matplotlib()
    sys.meta_path.insert(0, hook)
    for owner, name, stand_in in stand_ins:
        setattr(owner, name, stand_in)
    try:
        yield
    finally:
        for owner, name, original in originals:
            setattr(owner, name, original)
        sys.meta_path.remove(hook)
        _take_out_matplotlib()
        sys.modules.update(modules)
