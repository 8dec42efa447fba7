"""The questions of the practice mode: what is asked, which answers are right, and which mistakes get a hint.

practice.js only tests whether an answer lies in a range. Suppose that a step adds 6 × 2 to a gradient of 1. Then about
13 is right. About 12 means that the student forgot the 1, and about 3 that they added the local derivative alone.
"""

import math

from ...engine.explain.steps import Step, Update
from ...engine.explain.wording import Wording
from ...engine.ops.logits import CROSS_ENTROPY
from ...engine.ops.sums import DOT

_TOLERANCE = 0.02  # as a fraction of the answer
_FLOAT_ERROR = 1e-12  # as a fraction of what was added up, so that 0 is right for 0.1 + 0.2 − 0.3


def question(step: Step, update: Update) -> dict[str, object] | None:
    """The question about one operand's gradient after this step.

    An operand that the step uses twice, as in `x * x`, is asked for at its last update. The earlier ones give None.
    """
    words, uses = step.words, [other for other in step.updates if other.operand is update.operand]
    if update is not uses[-1]:
        return None
    before, added = uses[0].before, sum(use.added for use in uses)
    local = sum(use.local_derivative for use in uses)
    answer, advice = before + added, _about_the_local_derivative(step, uses)
    upstream, earlier = words.derivative(step.node), f"the {words.number(before)} that it has already"
    wrong_answers = [
        (added, f"That is what arrives along this path. Add it to {earlier}."),
        (before + local, f"That has the local derivative alone. The chain rule multiplies it by {upstream}."),
        (before - added, f"Check the sign. {advice}"),
        (-answer, f"Check the sign. {advice}"),
        (before + step.gradient, f"That has {upstream} alone. Multiply it by the local derivative. {advice}"),
    ]
    size = max(abs(added), abs(before))
    rounding = size * _rounding_error(words, [before, step.gradient, local])

    def around(number: float) -> list[float]:
        """The answers that count as `number`. However much rounding may do, the sign has to be right."""
        margin = max(_TOLERANCE * abs(number), min(rounding, abs(number) / 2), _FLOAT_ERROR * size)
        return _interval(number, margin)

    mistakes = [{"range": around(number), "hint": hint} for number, hint in wrong_answers]
    too_rounded = "The numbers shown are rounded too much to settle this one. Press Show me."
    mistakes.append({"range": _interval(answer, rounding), "hint": too_rounded})

    given, hint = f"{upstream} is {words.number(step.gradient)}", f"Multiply {upstream} by the local derivative"
    if before:
        given += f", and {words.derivative(update.operand)} is {words.number(before)} so far"
        hint += f", and add {earlier}"
    if step.node.op is DOT:  # the formula of a long dot leaves out most of its products
        given += f". In this dot, {words.name(update.operand)} is multiplied by {words.number(local)}"
    return {"given": f"{given}.", "range": around(answer), "mistakes": mistakes, "hint": f"{hint}. {advice}"}


def _about_the_local_derivative(step: Step, uses: list[Update]) -> str:
    """Its formula, and what a student needs to know to read that."""
    formulas = [step.words.derivative_formula(step.node, use.position) for use in uses]
    if len(formulas) > 4:
        formulas[4:] = ["…"]
    advice = f"The local derivative is {' + '.join(formulas)}."
    if len(uses) > 1:
        advice += " It is used more than once here."
    if formulas[0].startswith("["):
        advice += " A test in [ ] is 1 if it holds, otherwise 0."
    if step.node.op is CROSS_ENTROPY:
        advice += " y is 1 for the true class, otherwise 0."
    return advice


def _rounding_error(words: Wording, numbers: list[float]) -> float:
    """The relative error that may come of working from these numbers as the page shows them."""
    shown = [float(words.number(number).replace("−", "-")) for number in numbers]
    return 0.0 if all(map(math.isclose, shown, numbers)) else 3 * 10.0 ** (1 - words.precision)


def _interval(centre: float, margin: float) -> list[float]:
    """The lowest and the highest answer. JSON has no infinity, so an interval that would need it is made empty."""
    return [centre - margin, centre + margin] if math.isfinite(abs(centre) + margin) else [1, 0]
