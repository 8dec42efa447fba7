"""What practice asks, the range of right answers, and the ranges that some slip explains. See practice.js."""

import math

from ...engine.explain.steps import Step, Update
from ...engine.explain.wording import Wording
from ...engine.ops.logits import CROSS_ENTROPY
from ...engine.ops.sums import DOT

_TOLERANCE = 0.02  # as a share of the answer
_FLOAT_ERROR = 1e-12  # as a share of what was added up, so that 0 is right for 0.1 + 0.2 − 0.3


def question(words: Wording, step: Step, update: Update) -> dict[str, object] | None:
    """An operand that a step uses twice, as `x * x` does, is asked for once, at its last update."""
    uses = [other for other in step.updates if other.operand is update.operand]
    if update is not uses[-1]:
        return None
    before, formulas = uses[0].before, [words.slope_formula(step.node, use.position) for use in uses]
    update = update._replace(before=before, added=sum(use.added for use in uses), slope=sum(use.slope for use in uses))
    slope = f"The slope is {' + '.join(formulas[:4])}{' + …' * (len(uses) > 4)}."
    slope += " It is used more than once here." * (len(uses) > 1)
    slope += " A test in [ ] is 1 if it holds, otherwise 0." * formulas[0].startswith("[")
    slope += " y is 1 for the true class, otherwise 0." * (step.node.op is CROSS_ENTROPY)
    own, earlier = words.derivative(step.node), f"the {words.number(before)} that it has already"
    slips = [
        (update.added, f"That is what arrives along this path. Add it to {earlier}."),
        (before + update.slope, f"That has the slope alone. The chain rule multiplies it by {own}."),
        (before - update.added, f"Check the sign. {slope}"),
        (-update.after, f"Check the sign. {slope}"),
        (before + step.gradient, f"That has {own} alone. Multiply it by the slope. {slope}"),
    ]
    size = max(abs(update.added), abs(before))
    rounding = size * _rounding_error(words, [before, step.gradient, update.slope])

    def around(number: float) -> list[float]:
        """However much rounding may do, the sign has to be right."""
        margin = max(_TOLERANCE * abs(number), min(rounding, abs(number) / 2), _FLOAT_ERROR * size)
        return _interval(number, margin)

    hints = [{"range": around(number), "hint": hint} for number, hint in slips]
    too_rounded = "The numbers shown are rounded too much to settle this one. Press Show me."
    hints.append({"range": _interval(update.after, rounding), "hint": too_rounded})

    so_far = f", and {words.derivative(update.operand)} is {words.number(before)} so far" * bool(before)
    given = f"{own} is {words.number(step.gradient)}{so_far}."
    if step.node.op is DOT:  # whose own line leaves most of its terms out
        given += f" In this dot, {words.name(update.operand)} is multiplied by {words.number(update.slope)}."
    return {
        "given": given,
        "range": around(update.after),
        "slips": hints,
        "hint": f"Multiply {own} by the slope{f', and add {earlier}' * bool(before)}. {slope}",
    }


def _rounding_error(words: Wording, numbers: list[float]) -> float:
    """The relative error that may come of working from these numbers as the page shows them."""
    shown = [float(words.number(number).replace("−", "-")) for number in numbers]
    return 0.0 if all(map(math.isclose, shown, numbers)) else 3 * 10.0 ** (1 - words.precision)


def _interval(centre: float, margin: float) -> list[float]:
    """JSON has no infinity, so an interval that would need it is empty."""
    return [centre - margin, centre + margin] if math.isfinite(abs(centre) + margin) else [1, 0]
