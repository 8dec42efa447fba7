"""A link holds only settings. These functions tell its sender and its reader when that does not make the same run."""

from collections.abc import Mapping

from .problems import Given
from .run import Run, sets_a_parameter
from .settings import GIVEN, LIVE


def own_parts(run: Run) -> list[str]:
    """The parts of the run that come from the user's program. The page may have replaced their data or optimiser."""
    in_use = {"data": run.now.settings.data == GIVEN, "optimiser": run.now.settings.optimizer == GIVEN}
    return [part for part in run.problem.given.parts if in_use.get(part, True)]


def left_out_of_link(run: Run) -> list[str]:
    """A sentence for each thing that this run depends on and that its link lacks."""
    sentences = []
    changed = {what: value for changes in run.now.changes.values() for what, value in changes.items()}
    if parts := own_parts(run):
        sentences.append(f"It does not hold your own {' or '.join(parts)}. Its reader needs your program too.")
    if run.now.settings.data == "table":
        sentences.append("It does not hold your table. Its reader needs the file too.")
    if names := [LIVE[setting] for setting in LIVE if setting in changed]:
        sentences.append(f"You changed {' and '.join(names)} on the way. It uses the latest settings from the start.")
    if sets_a_parameter(changed):
        sentences.append("It does not hold the weights that you set by hand.")
    return sentences


def mismatch_of(link: Mapping[str, object], given: Given) -> str:
    """Why this playground cannot give the run that the link was made from. It is empty if nothing shows that."""
    linked = str(link.get("own", "")).split(",")
    if missing := [
        part for part in ("model", "data", "loss", "optimiser") if part in linked and part not in given.parts
    ]:
        return f"This is not the link's run, which used its sender's own {' and '.join(missing)}."
    extra = [part for part in ("model", "loss") if part in given.parts and part not in linked]
    if extra and "layers" in link:  # A link without its layers was typed by hand, and does not claim to be a whole run.
        return f"This is not the link's run, which did not use your own {' or '.join(extra)}."
    return ""
