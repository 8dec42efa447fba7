"""Runs `diagnose` on the moment that is shown, and looks back for the epoch at which each finding began.

A diagnosis is slow, so during play most moments get none. If a ReLU was alive at epoch 10 and dead at epoch 50, the
page says "since 50" while it plays. In a pause, the moments between are bisected to find the first.
"""

import time
from bisect import bisect_left

from ...engine.ops.sums import mean
from ...engine.value import as_value
from ...nn.training.diagnosis import Finding, diagnose
from .run import Moment, Run, sets_a_parameter
from .view_model import Json

_SECONDS_BETWEEN_DIAGNOSES = 0.7
_DEAD_WITHOUT_TRAINING = (
    "They are 0 on every row here, so they cannot learn. Raise their biases, start from other weights, "
    "or use leaky_relu."
)


class Findings:
    """What has gone wrong in a run."""

    def __init__(self, run: Run) -> None:
        self._run, self._due = run, 0.0
        self._latest: list[Json] = []

    def current(self, is_playing: bool) -> list[Json]:
        """The findings for the page. During play they may be a little old, so as to take a twentieth of the time."""
        run, started = self._run, time.perf_counter()
        if not is_playing or started >= self._due:
            # A temporary moment is soon forgotten, and with it the fact that the finding was already there.
            moment = run.moments[run.at - 1] if is_playing and run.now.is_temporary else run.now
            self._latest = []
            for finding in self._at(moment):
                # What was so from the start has another cause than what came later, so the two are listed apart.
                old = self._names_affected(finding, run.moments[0])
                new = [name for name in finding.names if name not in old]
                for names in filter(None, [old, new]):
                    self._latest.append(self._described(finding._replace(names=names), is_playing))
            self._due = started + max(_SECONDS_BETWEEN_DIAGNOSES, 20 * (time.perf_counter() - started))
        return self._latest

    def _at(self, moment: Moment) -> list[Finding]:
        if moment.findings is None:
            run, problem = self._run, self._run.problem
            with problem.holding(moment.theta):
                loss = as_value(mean([problem.loss_of_row(row) for row in run.sample_rows]))
                found = diagnose(loss, problem.parameters).findings
            if moment.losses[0] < run.moments[0].losses[0] / 10:  # Once the model has learnt, these two are harmless.
                found = [each for each in found if each.kind not in ("saturated units", "vanishing gradients")]
            moment.findings = found
        return moment.findings

    def _names_affected(self, finding: Finding, moment: Moment) -> list[str]:
        """Those of the finding's units or layers that had the same trouble at that moment."""
        then = {_without_size(name) for each in self._at(moment) if each.kind == finding.kind for name in each.names}
        return [name for name in finding.names if _without_size(name) in then]

    def _first_moment(self, finding: Finding, is_playing: bool) -> Moment:
        """The earliest moment that is known to have the finding. Only a pause has time to diagnose any more of them."""
        moments = self._run.moments[: self._run.at + 1]

        def has_it(moment: Moment) -> bool:
            return bool(self._names_affected(finding, moment))

        after_last_clear = 0
        for at, moment in enumerate(moments):
            if moment.findings is not None:
                if has_it(moment):
                    break
                after_last_clear = at + 1
        return moments[at if is_playing else bisect_left(moments, True, after_last_clear, at, key=has_it)]

    def _described(self, finding: Finding, is_playing: bool) -> Json:
        first, advice = self._first_moment(finding, is_playing), finding.message
        was_set_by_hand = sets_a_parameter(first.changes.get(first.epoch, {}))
        if finding.kind == "dead ReLUs" and (first.epoch == 0 or was_set_by_hand):
            advice = _DEAD_WITHOUT_TRAINING
        return {"what": str(finding).partition("\n")[0], "advice": advice, "since": first.epoch}


def _without_size(name: str) -> str:
    """`layer0 (2e-05)` gives `layer0`."""
    return name.partition(" (")[0]
