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
from eventio.queries.diagnosing.machine import CEASED_AFTER, Pulse, has_our_samples, pulse_of
from eventio.queries.diagnosing.pace import Pace, pace_of, quiet_after

RUNNING, HUNG, QUIET = "running", "hung", "quiet"
STATES = FAILED, HUNG, QUIET, RUNNING, STOPPED, FINISHED


class Progress(NamedTuple):
    """All that a training's log tells of its state. Only the clock can make it hung or quiet."""

    state: str
    error: str | None
    pace: Pace
    total: int | None
    last_time: float  # zero if it records no times
    stale_seconds: float
    pulse: Pulse

    @property
    def seconds_left(self) -> float | None:
        (step, rate), total = self.pace, self.total
        return max(total - step, 0) / rate if total and rate and step is not None else None

    def age(self, now: float) -> float | None:
        return max(now - self.last_time, 0) if self.last_time else None

    def state_at(self, now: float) -> str:
        if self.state != RUNNING:
            return self.state
        age, is_sampling = self.age(now), now - self.pulse.time <= CEASED_AFTER
        if age is None or age > self.stale_seconds:
            return HUNG if is_sampling else QUIET
        # If the training went on long after its last sample, only the sampling has stopped.
        ceased_together = (
            self.pulse.is_clockwork and self.last_time - self.pulse.time < CEASED_AFTER
        )
        return QUIET if ceased_together and not is_sampling and age > CEASED_AFTER else RUNNING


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
    stale = stale or quiet_after(history.writers)
    return Progress(
        state, error, pace, total, last_time_of(training), stale, pulse_of(history.current)
    )


def last_time_of(training: Training) -> float:
    """Return when a training last showed that it gets somewhere, or zero if that is unknown."""
    current = training.history.current
    # A file that is still empty has only its name to tell when it was made.
    empty = (file for run in training.members for file in run.files if not file.size)
    times = [*(time_in(file.name) for file in empty), *(x.last_time for x in current)]
    if not any(x.curves or has_our_samples(x) for x in current):  # a monitor, and no training
        times += [writer.sampled_at for writer in current]
    return max(times, default=0)
