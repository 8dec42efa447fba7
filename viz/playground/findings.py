"""Runs `diagnose` on the moment that is shown, and looks back for the epoch at which each problem began."""

import time
from bisect import bisect_left

from ...engine.ops.sums import mean
from ...engine.value import as_value
from ...nn.training.diagnosis import Finding, diagnose
from .inspection import loss_of_row
from .run import Moment, Run
from .view_model import Data

_SECONDS_BETWEEN_DIAGNOSES = 0.7
_DEAD_WITHOUT_TRAINING = (
    "They are 0 on every row here, so they cannot learn. Raise their biases, start from other weights, "
    "or use leaky_relu."
)


class Findings:
    """What has gone wrong in a run."""

    def __init__(self, run: Run) -> None:
        self._run, self._due = run, 0.0
        self._latest: list[Data] = []

    def current(self, is_playing: bool) -> list[Data]:
        """While it plays they may be a moment old, so that they take a twentieth of the time at most."""
        run, started = self._run, time.perf_counter()
        if not is_playing or started >= self._due:
            # A passing moment is soon forgotten, and with it that a problem was there already.
            moment = run.moments[run.at - 1] if is_playing and run.now.is_passing else run.now
            parts = [part for finding in self._at(moment) for part in self._split_by_age(finding)]
            self._latest = [self._described(part, is_playing) for part in parts]
            self._due = started + max(_SECONDS_BETWEEN_DIAGNOSES, 20 * (time.perf_counter() - started))
        return self._latest

    def _at(self, moment: Moment) -> list[Finding]:
        run = self._run
        if moment.findings is None:
            with run.holding(moment.theta):
                loss = as_value(mean([loss_of_row(run, row) for row in run.sample_rows]))
                found = diagnose(loss, run.parameters).findings
            if moment.losses[0] < run.moments[0].losses[0] / 10:  # once it has learnt, these are no problem
                found = [each for each in found if each.kind not in ("saturated units", "vanishing gradients")]
            moment.findings = found
        return moment.findings

    def _names_affected(self, finding: Finding, moment: Moment) -> list[str]:
        """Those of the finding's units or layers that had the same problem at that moment."""
        then = {_without_size(name) for each in self._at(moment) if each.kind == finding.kind for name in each.names}
        return [name for name in finding.names if _without_size(name) in then]

    def _split_by_age(self, finding: Finding) -> list[Finding]:
        """What was so from the start has another cause than what came later."""
        old = self._names_affected(finding, self._run.moments[0])
        new = [name for name in finding.names if name not in old]
        return [finding._replace(names=names) for names in (old, new) if names]

    def _first_moment(self, finding: Finding, is_playing: bool) -> Moment:
        """The earliest that is known to have it. In a pause there is time to search those that play went past."""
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

    def _described(self, finding: Finding, is_playing: bool) -> Data:
        first, advice = self._first_moment(finding, is_playing), finding.message
        was_set_by_hand = any(change.epoch == first.epoch and change.is_to_a_parameter for change in first.changes)
        if finding.kind == "dead ReLUs" and (first.epoch == 0 or was_set_by_hand):
            advice = _DEAD_WITHOUT_TRAINING
        return {"what": str(finding).partition("\n")[0], "advice": advice, "since": first.epoch}


def _without_size(name: str) -> str:
    """`layer0 (2e-05)` is `layer0`."""
    return name.partition(" (")[0]
