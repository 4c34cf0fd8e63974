"""Which findings are about the present, and so are a reason to act."""

from __future__ import annotations

import math

import numpy as np

from eventio.kinds.scalar import Scalar
from eventio.model.attempts import History
from eventio.model.contents import Key
from eventio.model.metrics import is_loss
from eventio.model.training import Training
from eventio.queries.diagnosing.findings import DIVERGED, NON_FINITE, Finding

_SURELY_LOST = 5  # values in a row that are not finite; a live training may skip a few bad batches


def present_findings(
    training: Training, findings: list[Finding], is_live: bool
) -> dict[str, Finding]:
    """Return a finding for each rule that applies. What an earlier attempt got over does not."""
    found: dict[str, Finding] = {}
    for x in findings:
        if not (x.recovered and x.step < _latest_start(training.history, x.tag)):
            found.setdefault(x.rule, x)
        if x.rule == NON_FINITE and not x.recovered and is_loss(x.tag):
            series = training.series(Scalar.kind).get(x.tag)
            if series and (not is_live or np.count_nonzero(series.steps >= x.step) >= _SURELY_LOST):
                found.setdefault(DIVERGED, x)
    return found


def _latest_start(history: History, tag: str) -> float:
    """Return the step from which the latest restart or fork logged a tag. It may not have yet."""
    attempt = history.restarted[-1] if history.restarted else history.forked
    if not attempt:
        return -math.inf
    keys: set[Key] = {key for writer in attempt for key in writer.curves if key.tag == tag}
    steps = (history.first_step(attempt, key) for key in keys)
    return min((step for step in steps if step is not None), default=math.inf)
