"""A link holds only settings. These say, to its sender and to its reader, when that does not make the same run."""

from collections.abc import Mapping

from .problems import Given
from .run import Run
from .settings import GIVEN, Settings

_LIVE_NAMES = {
    "optimizer": "the optimiser",
    "lr": "the learning rate",
    "batch": "the batch size",
    "l1": "L1",
    "l2": "L2",
}


def own_parts(given: Given, settings: Settings) -> list[str]:
    """The parts of the run that come from the user's program."""
    is_own = {
        "model": given.model is not None,
        "data": settings.data == GIVEN,
        "loss": given.loss is not None,
        "optimiser": settings.optimizer == GIVEN,
    }
    return [part for part in is_own if is_own[part]]


def left_out_of_link(run: Run, given: Given) -> list[str]:
    """A sentence for each thing that this run depends on and that its link lacks."""
    settings, changes, sentences = run.now.settings, run.now.changes, []
    if parts := own_parts(given, settings):
        sentences.append(f"It does not hold your own {' or '.join(parts)}. Its reader needs your program too.")
    if settings.data == "table":
        sentences.append("It does not hold your table. Its reader needs the file too.")
    if names := [name for setting, name in _LIVE_NAMES.items() if any(change.what == setting for change in changes)]:
        sentences.append(f"You changed {' and '.join(names)} on the way. It uses the latest settings from the start.")
    if any(change.is_to_a_parameter for change in changes):
        sentences.append("It does not hold the weights that you set by hand.")
    return sentences


def mismatch_of(link: Mapping[str, object], given: Given) -> str:
    """Why this playground cannot give the run that the link was made from, or nothing if it may."""
    linked = str(link.get("own", "")).split(",")
    here = {"model": given.model, "data": given.data, "loss": given.loss, "optimiser": given.optimizer}
    if missing := [part for part in here if part in linked and here[part] is None]:
        return f"This is not the link's run, which used its sender's own {' and '.join(missing)}."
    is_whole = "layers" in link  # a link that was typed may have only a setting or two
    if is_whole and (extra := [part for part in ("model", "loss") if part not in linked and here[part] is not None]):
        return f"This is not the link's run, which did not use your own {' or '.join(extra)}."
    return ""
