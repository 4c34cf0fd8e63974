"""The rule `non-finite`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true
from eventio.model.series import Series
from eventio.queries.diagnosing.findings import NON_FINITE, Finding, finding, followed_by, step_at
from eventio.text import count

# Mixed precision raises its loss scale until the gradients overflow, and then skips that step. Its
# first scale may take many halvings to fit.
_OVERFLOWS, _OVERFLOWS_AT_START = 5, 25  # values in a row


class _Episode(NamedTuple):
    finding: Finding
    last_step: float
    is_vital: bool


def find_non_finite(
    curves: list[Series],
    is_vital: Callable[[Series], bool],
    restarts_of: Callable[[Series], list[int]],
    *,
    histograms: bool = False,
) -> Iterator[Finding]:
    """Find NaN and infinity. Tags that fail together are one finding, under the first of them.

    One that is not vital counts from its first number on: a reward is NaN until an episode ends.
    """
    episodes = [
        x for series in curves for x in _episodes(series, is_vital, restarts_of, histograms)
    ]
    episodes.sort(key=lambda x: (x.finding.recovered, x.finding.step, not x.is_vital))
    groups: list[list[_Episode]] = []
    for episode in episodes:
        first = groups[-1][0] if groups else None
        alike = first and first.finding.recovered == episode.finding.recovered
        if first and alike and episode.finding.step <= first.last_step:
            groups[-1].append(episode)
        else:
            groups.append([episode])
    for (first_finding, _, _), *others in groups:
        tags = {x.finding.tag for x in others} - {first_finding.tag}
        yield followed_by(first_finding, len(tags))


def _episodes(
    series: Series,
    is_vital: Callable[[Series], bool],
    restarts_of: Callable[[Series], list[int]],
    histogram: bool,
) -> Iterator[_Episode]:
    """Yield an episode for all that the curve has recovered from, and one for what it has not."""
    finite = np.isfinite(series.values)
    if all_true(finite):
        return
    if not (histogram or series.metric.can_diverge or is_vital(series)):
        finite = ~np.isnan(series.values)  # an infinite loss scale or time left is no fault
    good, bad = finite.nonzero()[0], (~finite).nonzero()[0]
    starts = [0, *series.steps.searchsorted(restarts_of(series)).tolist()]
    if series.metric.is_gradient and not series.metric.is_loss:
        bad = beyond_overflows(bad, starts)
    vital = is_vital(series)
    if not vital:
        bad = bad[bad > good[0]] if len(good) else bad[:0]
    recovered, lasting = np.split(bad, [bad.searchsorted(good[-1]) if len(good) else 0])

    def state(row: int) -> str:
        value = series.values[row]
        return "holds NaN or infinity" if histogram else f"is {'NaN' if value != value else value}"

    # What the latest attempt has recovered from is told apart, since that is about the present.
    for past in filter(len, np.split(recovered, recovered.searchsorted(starts[-1:]))):
        back = good[good.searchsorted(past[0])]
        words = f"{state(past[0])} at {step_at(series, past[0])}"
        words += f", and recovered at {step_at(series, back)}"
        if again := int((past > back).sum()):
            words += f"; so were {count(again, 'later value')}, up to {step_at(series, past[-1])}"
        yield _Episode(
            finding(series, NON_FINITE, past[0], words, True), series.steps[back - 1], vital
        )
    if len(lasting):
        words = f"{state(lasting[0])} from {step_at(series, lasting[0])} on, and has not recovered"
        yield _Episode(finding(series, NON_FINITE, lasting[0], words), math.inf, vital)


def beyond_overflows(bad: Array, starts: list[int]) -> Array:
    """Return the rows of a gradient's bad values, without those that mixed precision explains."""
    stretches = np.split(bad, np.flatnonzero(np.diff(bad) > 1) + 1) if len(bad) else []
    kept = (
        x for x in stretches if len(x) > (_OVERFLOWS_AT_START if x[0] in starts else _OVERFLOWS)
    )
    return np.concatenate([bad[:0], *kept])
