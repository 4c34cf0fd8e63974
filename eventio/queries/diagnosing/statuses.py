"""A training's state, pace and findings."""

from __future__ import annotations

import dataclasses
import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError, NoMatchWarning, Reason, warn
from eventio.file_names import has_lost_its_process
from eventio.kinds.outcomes import FAILED
from eventio.kinds.scalar import Scalar
from eventio.model.divergence import Divergence
from eventio.model.leading import leading_curves
from eventio.model.metrics import is_loss
from eventio.model.selection import NameFilter, Names
from eventio.model.series import Series
from eventio.model.snapshot import Snapshot
from eventio.model.training import Training
from eventio.pickling import Upgradable, public
from eventio.queries.diagnosing import totals
from eventio.queries.diagnosing.alarms import present_findings
from eventio.queries.diagnosing.diagnosis import (
    Diagnoser,
    standing_series,
    without_spikes_of_divergence,
)
from eventio.queries.diagnosing.findings import Finding, Rules
from eventio.queries.diagnosing.states import QUIET, RUNNING, STATES, Progress, progress_of
from eventio.text import describe, no_such

NOT_READ = Reason.UNREADABLE, Reason.NOT_TFRECORD

_TREND_POINTS = 10
_ABANDONED_SECONDS = 24 * 3600  # of silence, after which nobody waits for a training


@public
@dataclass(frozen=True, slots=True)
class RunStatus(Upgradable):
    """How one training is doing. What the log does not tell is None.

    `state` is "finished", "stopped", "failed", "running" or "quiet". `error` says why it failed or
    stopped, usually as the type of an exception. `metrics` has the last value of each chosen tag.
    `jobs` are its folders, and `parent` is the training that it was forked from.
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


class _Known(NamedTuple):
    """A status but for the clock, and the training that it was made from."""

    training: Training
    status: RunStatus
    progress: Progress
    all_findings: list[Finding]
    ends_in_nan: list[Divergence]
    is_complete: bool  # whether it has reached its total


class Monitor:
    """Gives the statuses of one snapshot after another, and examines only what has changed."""

    def __init__(
        self, stale: float | None, total: int | None, metrics: Names, rules: Rules
    ) -> None:
        for name, value in {"stale": stale, "total": total}.items():
            if value is not None and not (isinstance(value, int | float | np.number) and value > 0):
                raise InputError(f"{name} is {describe(value)}; use a number above 0")
        if total is not None and not 1 <= total < 2**63:
            raise InputError(f"total is {describe(total)}; use a count of steps")
        self._stale, self._total = stale, None if total is None else int(total)
        self._diagnoser = Diagnoser(rules)
        self._metrics = None if metrics is None else NameFilter(metrics, "metrics")
        self._losses = self._diagnoser.losses
        self._known: dict[str, _Known] = {}

    def warn_if_unmatched(self, snapshot: Snapshot) -> None:
        for names in filter(None, [self._losses, self._metrics]):
            warn_of_unknown_tags(names.given, snapshot)

    def statuses(self, snapshot: Snapshot) -> list[RunStatus]:
        """Return each training's status as of now, with those in trouble first."""
        before, self._known = self._known, {}
        for name, training in snapshot.trainings.items():
            if name in before and before[name].training is training:
                self._known[name] = before[name]
            elif training.history.writers:  # a folder may hold nothing but embeddings
                self._known[name] = self._examine(training)
        now = time.time()
        return sorted((_at(x.status, x.progress, now) for x in self._known.values()), key=_urgency)

    def alarms(self, status: RunStatus) -> dict[str, Finding]:
        """Return what is wrong with a training at present, as a finding for each rule."""
        known = self._known[status.run]
        history = known.training.history
        if history.is_starting and status.state == RUNNING:
            return {}  # it may be about to repair what is found
        is_live = status.state == RUNNING
        return present_findings(history, known.all_findings, known.ends_in_nan, is_live)

    def have_all_ended(self, statuses: list[RunStatus]) -> bool:
        """Whether no training can go on.

        One that has long been quiet is not waited for, unless there is nothing else to wait for.
        """
        open_ended = [x for x in statuses if not self._has_ended(x)]
        return len(open_ended) < len(statuses) and all(
            x.state == QUIET and (x.seconds_since_last or math.inf) > _ABANDONED_SECONDS
            for x in open_ended
        )

    def _has_ended(self, status: RunStatus) -> bool:
        """Whether a training is known to be over. A quiet one may only be in a long pause."""
        if status.state != QUIET:
            return status.state != RUNNING
        known = self._known[status.run]
        files = [file.name for x in known.training.history.current for _, file in x.files]
        return known.is_complete or all(map(has_lost_its_process, files))

    def _examine(self, training: Training) -> _Known:
        history, scalars = training.history, standing_series(training, Scalar.kind)
        progress = progress_of(training, scalars, self._total, self._stale, self._losses or is_loss)
        (step, rate), total = progress.pace, progress.total
        seconds_left = max(total - step, 0) / rate if total and rate and step is not None else None
        shown, findings = self._shown(scalars), self._diagnoser.all_findings(training, scalars)
        status = RunStatus(
            run=training.name,
            state=progress.state,
            error=progress.error,
            step=step,
            total=total,
            seconds_since_last=None,
            stale_seconds=progress.stale_seconds,
            steps_per_second=rate,
            seconds_left=seconds_left,
            restarts=len(history.restarted),
            unreadable=any(x.reason in NOT_READ for run in training.members for x in run.damage),
            metrics={series.tag: float(series.values[-1]) for series in shown},
            findings=without_spikes_of_divergence(findings),
            jobs=list(training.lineage.jobs),
            parent=training.lineage.parent,
            _trends={series.tag: _trend(series.values) for series in shown},
        )
        is_complete = bool(total and totals.has_reached(total, scalars))
        ends_in_nan = self._diagnoser.ends_in_nan(scalars) if findings else []
        return _Known(training, status, progress, findings, ends_in_nan, is_complete)

    def _shown(self, scalars: list[Series]) -> list[Series]:
        if self._metrics:
            return [series for series in scalars if series.is_named(self._metrics)]
        return leading_curves(scalars, self._diagnoser.is_loss, prefers_losses=bool(self._losses))


def warn_of_unknown_tags(names: Names, snapshot: Snapshot) -> None:
    if names:
        tags = sorted({tag for _, tag in snapshot.selected_tags()})
        for name in NameFilter(names, "tags").unmatched(tags):
            warn(NoMatchWarning(no_such("tag", name, tags)))


def _at(status: RunStatus, progress: Progress, now: float) -> RunStatus:
    age, state = progress.age(now), progress.state_at(now)
    left = status.seconds_left if state == RUNNING else None
    return dataclasses.replace(status, state=state, seconds_since_last=age, seconds_left=left)


def _urgency(status: RunStatus) -> tuple[int, int]:
    lasting = any(not finding.recovered for finding in status.findings)
    trouble = 0 if lasting or status.state == FAILED else 1 if status.findings else 2
    return min(trouble, 1) if status.state == QUIET else trouble, STATES.index(status.state)


def _trend(values: Array) -> Array:
    """Return the mean of each of a few stretches."""
    size = min(_TREND_POINTS, len(values))
    bounds = np.arange(size + 1) * len(values) // size
    with np.errstate(all="ignore"):
        means: Array = np.add.reduceat(values, bounds[:-1]) / (bounds[1:] - bounds[:-1])
    return means
