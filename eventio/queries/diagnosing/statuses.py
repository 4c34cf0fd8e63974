"""A training's state, pace and findings."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError, Reason
from eventio.kinds.outcomes import FAILED
from eventio.kinds.scalar import Scalar
from eventio.model.leading import leading_curves
from eventio.model.metrics import is_loss
from eventio.model.selection import Name, NameFilter, Names
from eventio.model.series import Series
from eventio.model.training import Training
from eventio.pickling import Upgradable, public
from eventio.queries.diagnosing import totals
from eventio.queries.diagnosing.alarms import present_findings
from eventio.queries.diagnosing.diagnosis import (
    Diagnoser,
    each_event_once,
    standing_series,
)
from eventio.queries.diagnosing.findings import Finding, Rules
from eventio.queries.diagnosing.states import HUNG, QUIET, RUNNING, STATES, Progress, progress_of
from eventio.text import describe

NOT_READ = Reason.UNREADABLE, Reason.NOT_TFRECORD

_TREND_POINTS = 10


@public
@dataclass(frozen=True, slots=True)
class RunStatus(Upgradable):
    """How one training is doing. What the log does not tell is None.

    `state` is "finished", "stopped", "failed", "running", "hung" or "quiet". `error` says why it
    failed or stopped, usually as the type of an exception. `metrics` has the last value of each
    chosen tag. `jobs` are its folders, and `parent` is the training that it was forked from.
    """

    run: str
    state: str
    error: str | None
    step: int | None
    total: int | None
    seconds_since_last: float | None
    stale_seconds: float
    steps_per_second: float | None
    seconds_left: float | None
    restarts: int
    unreadable: bool
    metrics: dict[str, float]
    findings: list[Finding]
    jobs: list[str]
    parent: str | None
    _trends: dict[str, Array] = field(default_factory=dict, compare=False, repr=False)


class Examination(NamedTuple):
    """Everything in a training's status that does not depend on the current time."""

    status: RunStatus
    progress: Progress
    alarms_if_running: dict[str, Finding]
    alarms_otherwise: dict[str, Finding]
    is_complete: bool  # whether it has reached its total
    current_files: list[str]

    def status_at(self, now: float) -> RunStatus:
        age, state = self.progress.age(now), self.progress.state_at(now)
        left = self.status.seconds_left if state == RUNNING else None
        return dataclasses.replace(
            self.status, state=state, seconds_since_last=age, seconds_left=left
        )

    def alarms(self, state: str) -> dict[str, Finding]:
        """Return what is wrong with the training at present, as a finding for each rule."""
        return self.alarms_if_running if state == RUNNING else self.alarms_otherwise


class Examiner:
    """Examines one training at a time. The arguments are those of `eventio.status`."""

    def __init__(
        self, stale: float | None, total: int | None, metrics: Names, rules: Rules
    ) -> None:
        for name, value in {"stale": stale, "total": total}.items():
            if value is not None and not (isinstance(value, int | float | np.number) and value > 0):
                raise InputError(f"{name} is {describe(value)}; use a number above 0")
        if total is not None and not 1 <= total < 2**63:
            raise InputError(f"total is {describe(total)}; use a count of steps")
        self.stale, self._total = stale, None if total is None else int(total)
        self.diagnoser = Diagnoser(rules)
        self._metrics = None if metrics is None else NameFilter(metrics, "metrics")
        self._losses = self.diagnoser.losses
        self.is_loss = self._losses or is_loss

    @property
    def named_tags(self) -> list[Name]:
        """The tags that the user has named, which had better exist."""
        return [name for x in (self._losses, self._metrics) if x for name in x.given]

    def examine(self, training: Training) -> Examination | None:
        """Return None for a training without a writer: a folder may hold nothing but embeddings."""
        history = training.history
        if not history.writers:
            return None
        scalars = standing_series(training, Scalar.kind)
        progress = progress_of(training, scalars, self._total, self.stale, self.is_loss)
        shown, findings = self._shown(scalars), self.diagnoser.all_findings(training, scalars)
        status = RunStatus(
            run=training.name,
            state=progress.state,
            error=progress.error,
            step=progress.pace.step,
            total=progress.total,
            seconds_since_last=None,
            stale_seconds=progress.stale_seconds,
            steps_per_second=progress.pace.steps_per_second,
            seconds_left=progress.seconds_left,
            restarts=len(history.restarted),
            unreadable=any(x.reason in NOT_READ for run in training.members for x in run.damage),
            metrics={series.tag: float(series.values[-1]) for series in shown},
            findings=each_event_once(findings, scalars),
            jobs=list(training.lineage.jobs),
            parent=training.lineage.parent,
            _trends={series.tag: _trend(series.values) for series in shown},
        )
        if_running, otherwise = {}, {}
        if findings:
            ends_in_nan = self.diagnoser.ends_in_nan(scalars)
            otherwise = present_findings(history, findings, ends_in_nan, is_live=False)
            if not history.is_starting:  # then it may be about to repair what is found
                if_running = present_findings(history, findings, ends_in_nan, is_live=True)
        is_complete = bool(progress.total and totals.has_reached(progress.total, scalars))
        files = [file.name for writer in history.current for _, file in writer.files]
        return Examination(status, progress, if_running, otherwise, is_complete, files)

    def _shown(self, scalars: list[Series]) -> list[Series]:
        if self._metrics:
            return [series for series in scalars if series.is_named(self._metrics)]
        return leading_curves(scalars, self.diagnoser.is_loss, prefers_losses=bool(self._losses))


def statuses_now(examinations: Iterable[Examination]) -> list[RunStatus]:
    """Return each training's status as of now, with those in trouble first."""
    now = time.time()
    return sorted((x.status_at(now) for x in examinations), key=_urgency)


def _urgency(status: RunStatus) -> tuple[int, int]:
    lasting = any(not finding.recovered for finding in status.findings)
    trouble = 0 if lasting or status.state in (FAILED, HUNG) else 1 if status.findings else 2
    return min(trouble, 1) if status.state == QUIET else trouble, STATES.index(status.state)


def _trend(values: Array) -> Array:
    """Return the mean of each of a few stretches."""
    size = min(_TREND_POINTS, len(values))
    bounds = np.arange(size + 1) * len(values) // size
    with np.errstate(all="ignore"):
        means: Array = np.add.reduceat(values, bounds[:-1]) / (bounds[1:] - bounds[:-1])
    return means
