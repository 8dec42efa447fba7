"""All that the page can choose. Whatever it sends is checked here, and none of it is ever run as code.

Each setting is one field of `Settings`, annotated with its check and that check's limits. A check takes the setting's
name and whatever the page or a link gave, and returns the value or raises a ValueError. For example,
`Settings().changed({"lr": "0,1"}).lr` is 0.1.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from ... import nn
from .tables import MOST_COLUMNS, MOST_ROWS
from .toys import FEATURES, TOYS

MOST_LAYERS, MOST_NEURONS = 6, 12
GIVEN = "given"  # stands for the user's own, among the data sets and among the optimisers
OPTIMIZERS: dict[str, partial[Any]] = {
    "sgd": partial(nn.SGD),
    "momentum": partial(nn.SGD, momentum=0.9),
    "adam": partial(nn.Adam),
}
# The settings that can change during a run, and what a sentence calls them. Any other change starts a new run.
LIVE = {"optimizer": "the optimiser", "lr": "the learning rate", "batch": "the batch size", "l1": "L1", "l2": "L2"}

_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+")


def as_float(name: str, given: object, low: float, high: float) -> float:
    """A number within these limits, as people type it. A comma is a decimal mark, unless it may be for thousands."""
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


def as_int(name: str, given: object, low: int, high: int) -> int:
    """A whole number within these limits. In it, a comma can only be for thousands."""
    text = str(given).strip()
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    number = as_float(name, text, low, high)
    if "." in text or "," in text or not number.is_integer():  # To some people, 1.000 is a thousand.
        raise ValueError(f"{name} must be a whole number, in digits alone, not {text[:40]!r}")
    return int(number)


def _as_choice(name: str, given: object, choices: Collection[str]) -> str:
    if not isinstance(given, str) or given not in choices:
        raise ValueError(f"{name} must be one of {', '.join(filter(None, choices))}, not {str(given)[:40]!r}")
    return given


def _as_text(name: str, given: object) -> str:
    return str(given)


def _as_tuple(name: str, given: object, each: Callable[..., object], most: int, fewest: int = 0) -> tuple[object, ...]:
    """The items of a list, or of a text with commas between them."""
    items = given if isinstance(given, list | tuple) else [item for item in str(given).split(",") if item]
    if not fewest <= len(items) <= most:
        raise ValueError(f"there must be from {fewest} to {most} {name}, not {len(items)}")
    return tuple(each(f"each of the {name}", item) for item in items)


def _as_features(name: str, given: object) -> tuple[str, ...]:
    chosen = _as_tuple(name, given, partial(_as_choice, choices=FEATURES), len(FEATURES), fewest=1)
    return tuple(feature for feature in FEATURES if feature in chosen)


@dataclass(frozen=True)
class Settings:
    """What the page has chosen. The folder's __init__.py has the three steps for a new control."""

    data: Annotated[str, _as_choice, [*TOYS, "table", GIVEN]] = "xor"
    noise: Annotated[int, as_int, 0, 50] = 0
    share: Annotated[int, as_int, 10, 100] = 50  # the percentage of the rows to train on
    seed: Annotated[int, as_int, 0, 10**9] = 1
    features: Annotated[tuple[str, ...], _as_features] = ("x1", "x2")
    layers: Annotated[tuple[int, ...], _as_tuple, partial(as_int, low=1, high=MOST_NEURONS), MOST_LAYERS] = (4, 2)
    activation: Annotated[str, _as_choice, nn.ACTIVATIONS] = "tanh"
    optimizer: Annotated[str, _as_choice, [*OPTIMIZERS, GIVEN]] = "sgd"
    lr: Annotated[float, as_float, 0, 1e6] = 0.03
    batch: Annotated[int, as_int, 0, MOST_ROWS] = 10  # 0 means all the rows
    l1: Annotated[float, as_float, 0, 100] = 0.0
    l2: Annotated[float, as_float, 0, 100] = 0.0
    # These are for a table. While they are empty, `problems.completed` guesses them.
    columns: Annotated[tuple[str, ...], _as_tuple, _as_text, MOST_COLUMNS] = ()
    target: Annotated[str, _as_text] = ""
    task: Annotated[str, _as_choice, ["", "classes", "amounts"]] = ""

    def changed(self, changes: Mapping[str, object]) -> "Settings":
        """A copy with these changes, which may be texts from a URL. Names that are not settings are ignored."""
        checked = {}
        for name, annotation in Settings.__annotations__.items():
            if name in changes:
                check, *limits = annotation.__metadata__
                checked[name] = check(name, changes[name], *limits)
        return replace(self, **checked)

    def changes_since(self, earlier: "Settings") -> dict[str, object]:
        """The settings that differ from the earlier ones, by name."""
        return {name: value for name, value in vars(self).items() if value != getattr(earlier, name)}
