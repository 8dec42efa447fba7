"""All that the page can choose. Whatever it sends is checked here, and none of it is ever run."""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...nn import ACTIVATIONS
from .tables import MOST_COLUMNS, MOST_ROWS
from .toys import FEATURES, TOYS

MOST_LAYERS, MOST_NEURONS = 6, 12
OPTIMIZERS = "sgd", "momentum", "adam"
GIVEN = "given"  # the user's own, among the data sets or the optimisers
LIVE = "optimizer", "lr", "batch", "l1", "l2"  # these can change during a run; any other starts a new one
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


@dataclass(frozen=True)
class Settings:
    """`share` is the percentage of rows to train on. `columns`, `target` and `task` are for a table."""

    data: str = "xor"
    noise: int = 0
    share: int = 50
    seed: int = 1
    features: tuple[str, ...] = ("x1", "x2")
    layers: tuple[int, ...] = (4, 2)
    activation: str = "tanh"
    optimizer: str = "sgd"
    lr: float = 0.03
    batch: int = 10  # 0 for all the rows
    l1: float = 0.0
    l2: float = 0.0
    columns: tuple[str, ...] = ()
    target: str = ""
    task: str = ""

    def changed(self, changes: Mapping[str, object]) -> "Settings":
        """With these, which may be texts from a URL. Names that are not settings are passed over."""
        return replace(self, **{name: check(name, changes[name]) for name, check in _CHECKS.items() if name in changes})


Check = Callable[[str, Any], Any]


def number_from(name: str, given: object, low: float, high: float) -> float:
    """A number within these limits, as people type it. A comma is a decimal point, unless it may be for thousands."""
    text = str(given).strip().replace("−", "-")
    if _THOUSANDS.fullmatch(text):
        raise ValueError(
            f"{name} is unclear: {text[:40]!r} may have a decimal comma. Write it with a point, or with no comma."
        )
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise ValueError(f"{name} must be a number from {low:,.10g} to {high:,.10g}, not {str(given)[:40]!r}")
    return number


def whole_from(name: str, given: object, low: int, high: int) -> int:
    """The same for a whole number, in which a comma can only be for thousands."""
    text = str(given).strip()
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    number = number_from(name, text, low, high)
    if "." in text or "," in text or not number.is_integer():  # to some, 1.000 is a thousand
        raise ValueError(f"{name} must be a whole number, in digits alone, not {text[:40]!r}")
    return int(number)


def _whole(low: int, high: int) -> Check:
    return lambda name, given: whole_from(name, given, low, high)


def _up_to(high: float) -> Check:
    return lambda name, given: number_from(name, given, 0, high)


def _one_of(choices: Collection[str]) -> Check:
    def check(name: str, given: object) -> object:
        if not isinstance(given, str) or given not in choices:
            raise ValueError(f"{name} must be one of {', '.join(filter(None, choices))}, not {str(given)[:40]!r}")
        return given

    return check


def _several(each: Check, fewest: int, most: int) -> Check:
    def check(name: str, given: object) -> tuple[object, ...]:
        items = given if isinstance(given, list | tuple) else [item for item in str(given).split(",") if item]
        if not fewest <= len(items) <= most:
            raise ValueError(f"there must be from {fewest} to {most} {name}, not {len(items)}")
        return tuple(each(f"each of the {name}", item) for item in items)

    return check


def _features(name: str, given: object) -> tuple[str, ...]:
    chosen = _several(_one_of(FEATURES), 1, len(FEATURES))(name, given)
    return tuple(feature for feature in FEATURES if feature in chosen)


_CHECKS: dict[str, Check] = {
    "data": _one_of([*TOYS, "table", GIVEN]),
    "noise": _whole(0, 50),
    "share": _whole(10, 100),
    "seed": _whole(0, 10**9),
    "features": _features,
    "layers": _several(_whole(1, MOST_NEURONS), 0, MOST_LAYERS),
    "activation": _one_of(ACTIVATIONS),
    "optimizer": _one_of([*OPTIMIZERS, GIVEN]),
    "lr": _up_to(1e6),
    "batch": _whole(0, MOST_ROWS),
    "l1": _up_to(100),
    "l2": _up_to(100),
    "columns": _several(lambda _, given: str(given), 0, MOST_COLUMNS),
    "target": lambda _, given: str(given),
    "task": _one_of(["", "classes", "amounts"]),
}
