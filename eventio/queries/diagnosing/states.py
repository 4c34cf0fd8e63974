"""A training's state: how it ended, or whether it still logs."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from eventio.file_names import time_in
from eventio.kinds.outcomes import FAILED, FINISHED, STOPPED
from eventio.kinds.scalar import Scalar
from eventio.model.attempts import ending_of
from eventio.model.metrics import is_loss
from eventio.model.series import Series
from eventio.model.training import Training
from eventio.queries.diagnosing import totals
from eventio.queries.diagnosing.diagnosis import standing_series
from eventio.queries.diagnosing.pace import Pace, pace_of, quiet_after

RUNNING, QUIET = "running", "quiet"
STATES = FAILED, QUIET, RUNNING, STOPPED, FINISHED


class Progress(NamedTuple):
    """All that a training's log tells of its state. Only the clock can make it quiet."""

    state: str
    error: str | None
    pace: Pace
    total: int | None
    last_time: float  # zero if it records no times
    stale_seconds: float

    @property
    def seconds_left(self) -> float | None:
        (step, rate), total = self.pace, self.total
        return max(total - step, 0) / rate if total and rate and step is not None else None

    def age(self, now: float) -> float | None:
        return max(now - self.last_time, 0) if self.last_time else None

    def state_at(self, now: float) -> str:
        is_silent = (age := self.age(now)) is None or age > self.stale_seconds
        return QUIET if self.state == RUNNING and is_silent else self.state


def state_now(training: Training) -> str:
    return training.ask(progress_of).state_at(time.time())


def progress_of(
    training: Training,
    scalars: list[Series] | None = None,
    given_total: int | None = None,
    stale: float | None = None,
    is_loss: Callable[[str], bool] = is_loss,
) -> Progress:
    """A caller may already have the standing scalars. An orderly end may have come too early."""
    history = training.history
    scalars = standing_series(training, Scalar.kind) if scalars is None else scalars
    pace, ending = pace_of(history.current, is_loss), ending_of(history.current)
    total = given_total or totals.total_of(training.hparams, scalars, pace.step)
    state, error = (ending.outcome, ending.error or None) if ending else (RUNNING, None)
    is_open_to_doubt = ending and state == FINISHED and not ending.is_stated
    if is_open_to_doubt and total and scalars and training.sees_all_scalars:
        if given_total:
            is_short = not totals.has_reached(total, scalars)
        else:
            is_short = totals.is_surely_short(training.hparams, scalars, pace.step or 0, total)
        state = STOPPED if is_short else state
    # A file that is still empty has only its name to tell when it was made.
    empty = (file for run in training.members for file in run.files if not file.size)
    times = [*(time_in(file.name) for file in empty), *(x.last_time for x in history.current)]
    stale = stale or quiet_after(history.writers)
    return Progress(state, error, pace, total, max(times, default=0), stale)
