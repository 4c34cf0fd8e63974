"""The rule `non-finite`."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eventio.arrays import all_true
from eventio.queries.diagnosing.findings import NON_FINITE, Finding, Trace
from eventio.text import count


class _Episode(NamedTuple):
    finding: Finding
    last_step: float


def find_non_finite(
    traces: list[Trace], is_vital: Callable[[str], bool], *, histograms: bool = False
) -> Iterator[Finding]:
    """Tags that fail together are one episode, under the one that went first.

    One that is not vital counts from its first number on: a reward is NaN until an episode ends.
    """
    episodes = [x for trace in traces for x in _episodes(trace, is_vital, histograms)]
    episodes.sort(key=lambda x: (x.finding.recovered, x.finding.step, not is_vital(x.finding.tag)))
    groups: list[list[_Episode]] = []
    for episode in episodes:
        first = groups[-1][0] if groups else None
        alike = first and first.finding.recovered == episode.finding.recovered
        if first and alike and episode.finding.step <= first.last_step:
            groups[-1].append(episode)
        else:
            groups.append([episode])
    for (finding, _), *others in groups:
        tags = {x.finding.tag for x in others} - {finding.tag}
        more = f"; {count(len(tags), 'more tag')} followed" if tags else ""
        yield dataclasses.replace(finding, message=finding.message + more)


def _episodes(trace: Trace, is_vital: Callable[[str], bool], histogram: bool) -> Iterator[_Episode]:
    """All that the curve has recovered from, and then what it has not."""
    finite = np.isfinite(trace.values)
    if all_true(finite):
        return
    good, bad = finite.nonzero()[0], (~finite).nonzero()[0]
    if not is_vital(trace.tag):
        bad = bad[bad > good[0]] if len(good) else bad[:0]
    past, lasting = np.split(bad, [bad.searchsorted(good[-1]) if len(good) else 0])

    def state(row: int) -> str:
        value = trace.values[row]
        return "holds NaN or infinity" if histogram else f"is {'NaN' if value != value else value}"

    if len(past):
        back = good[good.searchsorted(past[0])]
        words = f"{state(past[0])} at {trace.at(past[0])}, and recovered at {trace.at(back)}"
        if again := int((past > back).sum()):
            words += f"; so were {count(again, 'later value')}, up to {trace.at(past[-1])}"
        yield _Episode(trace.finding(NON_FINITE, past[0], words, True), trace.steps[back - 1])
    if len(lasting):
        words = f"{state(lasting[0])} from {trace.at(lasting[0])} on, and has not recovered"
        yield _Episode(trace.finding(NON_FINITE, lasting[0], words), math.inf)
