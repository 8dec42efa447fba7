"""The options that `draw` and `frames` share, and their checks. The docstring of `draw` says what each one does."""

from collections.abc import Iterable
from dataclasses import dataclass

from ...engine.ops.nested import flatten
from ...engine.value import Value

LEVELS = ("ops", "neurons", "layers", "rows", "names")  # in the order in which they are tried
_DIRECTIONS = ("LR", "TB", "RL", "BT")
_HIDEABLE = ("values", "slopes", "gradients")


@dataclass(kw_only=True)
class Options:
    """What the user asked for. A new option is a field here and a keyword of `draw`."""

    level: str | None = None
    direction: str | None = None
    precision: int = 4
    paths_from: Value | None = None
    open_dots: bool = False
    inputs: Iterable[Value] = ()
    targets: Iterable[Value] = ()
    title: str = ""
    hide: str | Iterable[str] = ()

    def __post_init__(self) -> None:
        if self.direction not in (None, *_DIRECTIONS):
            raise ValueError(f"direction must be one of {', '.join(_DIRECTIONS)}, not {self.direction!r}")
        if self.level not in (None, *LEVELS):
            raise ValueError(f"level must be one of {', '.join(LEVELS)}, not {self.level!r}")
        if not isinstance(self.paths_from, Value | None):
            raise TypeError(f"paths_from takes one Value, not {type(self.paths_from).__name__}")
        self.hidden = {self.hide} if isinstance(self.hide, str) else set(self.hide or ())
        if unknown := self.hidden.difference(_HIDEABLE):
            raise ValueError(f"hide takes any of {', '.join(map(repr, _HIDEABLE))}, not {unknown.pop()!r}")
        # The leaves that hold data and not parameters, each with the word that its box shows.
        self.data_leaves = dict.fromkeys(flatten(self.inputs), "input") | dict.fromkeys(flatten(self.targets), "target")
