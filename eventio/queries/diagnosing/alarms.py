"""Which findings are about the present, and so are a reason to act."""

from __future__ import annotations

import math

import numpy as np

from eventio.model.attempts import History
from eventio.model.contents import Key
from eventio.model.divergence import Divergence
from eventio.queries.diagnosing.findings import DIVERGED, Finding

_SURELY_LOST = 5  # values in a row that are not finite; a live training may skip a few bad batches


def present_findings(
    history: History, findings: list[Finding], ends_in_nan: list[Divergence], is_live: bool
) -> dict[str, Finding]:
    """Return a finding for each rule that applies. What an earlier attempt got over does not."""
    found: dict[str, Finding] = {}
    for x in findings:
        if not (x.recovered and x.step < _latest_start(history, x.tag)):
            found.setdefault(x.rule, x)
    for end in ends_in_nan:
        if not is_live or is_surely_lost(end):
            series, step, words, _ = end
            message = f"{series.tag!r} {words}"
            found.setdefault(
                DIVERGED, Finding(series.run, DIVERGED, series.tag, step, message, False)
            )
    return found


def is_surely_lost(end_in_nan: Divergence) -> bool:
    return bool(np.count_nonzero(end_in_nan.series.steps >= end_in_nan.step) >= _SURELY_LOST)


def _latest_start(history: History, tag: str) -> float:
    """Return the step from which the latest restart or fork logged a tag. It may not have yet."""
    attempt = history.restarted[-1] if history.restarted else history.forked
    if not attempt:
        return -math.inf
    keys: set[Key] = {key for writer in attempt for key in writer.curves if key.tag == tag}
    steps = (history.first_step(attempt, key) for key in keys)
    return min((step for step in steps if step is not None), default=math.inf)
