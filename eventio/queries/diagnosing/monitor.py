"""`Monitor`: the statuses of one snapshot after another, at the cost of what is new.

A training that has not changed is not examined again. Nor is a long one that has only logged more
points, as long as they bring no news. To tell, the rules look at its *recent* points: those since
it was last examined, and some thousands before. What they find there is never shown. It only calls
for an examination of the whole history:

    the recent points have                          the training is examined
    a finding of a new rule or tag                  at once
    a finding that has changed, or one that lasts   at once, unless that has lately happened a lot
    nothing new                                     now and then, for a drift too slow to show there
"""

from __future__ import annotations

import dataclasses
import math
import time
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.errors import Damage
from eventio.file_names import has_lost_its_process
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.model.attempts import Restart
from eventio.model.contents import Key, last_rows
from eventio.model.run import as_arrays
from eventio.model.series import Series
from eventio.model.snapshot import Snapshot
from eventio.model.training import Lineage, Training
from eventio.queries.diagnosing.alarms import is_surely_lost
from eventio.queries.diagnosing.findings import DIVERGED, Finding
from eventio.queries.diagnosing.machine import pulse_of
from eventio.queries.diagnosing.pace import pace_of, quiet_after
from eventio.queries.diagnosing.states import HUNG, QUIET, RUNNING, last_time_of
from eventio.queries.diagnosing.statuses import Examination, Examiner, RunStatus

LONG_TRAINING = 200_000  # points; a shorter one is as quickly examined whole
_CONTEXT = 2000  # points of each series before the new ones, several times what a spike is held to
_REGULAR_SHARE = 0.01  # of the time, for examining one training with nothing new
_MOST_SHARE, _IN_A_ROW = 0.02, 10  # likewise if it keeps having news, after so many examinations
_ABANDONED_SECONDS = 24 * 3600  # of silence, after which nobody waits for a training


class _Structure(NamedTuple):
    """What stays the same while a training only logs more points of the same series."""

    settings: str
    lineage: Lineage
    damage: list[list[Damage]]
    writers: list[tuple[object, ...]]
    restarts: list[Restart]
    is_starting: bool


class _RecentFindings(NamedTuple):
    findings: list[Finding]
    kinds: set[tuple[str, str]]  # their rules and tags


class _Checkpoint(NamedTuple):
    """What a long training was like when it was last examined."""

    structure: _Structure
    first_rows: dict[tuple[int, Key], int]  # of the recent points, by writer and series
    recent: _RecentFindings
    next_due: float  # for the regular examination
    next_allowed: float  # for one after news of a known kind


class _Known(NamedTuple):
    training: Training
    examination: Examination | None
    checkpoint: _Checkpoint | None = None
    has_unexamined_points: bool = False


class Monitor:
    def __init__(self, examiner: Examiner) -> None:
        self._examiner = examiner
        self._known: dict[str, _Known] = {}

    def examinations(self, snapshot: Snapshot) -> dict[str, Examination]:
        """Return what is known of each training, by name."""
        before = self._known
        self._known = {
            name: self._updated(before.get(name), training)
            for name, training in snapshot.trainings.items()
        }
        return {name: x.examination for name, x in self._known.items() if x.examination}

    def _updated(self, known: _Known | None, training: Training) -> _Known:
        if known and known.training is training and not known.has_unexamined_points:
            return known
        if known and known.checkpoint and time.monotonic() < known.checkpoint.next_due:
            if known.training is training:
                return known
            if examination := self._without_news(known, training):
                return _Known(training, examination, known.checkpoint, has_unexamined_points=True)
        return self._examined(training, known.checkpoint if known else None)

    def _examined(self, training: Training, before: _Checkpoint | None) -> _Known:
        began = time.thread_time()
        examination = self._examiner.examine(training)
        if not examination or examination.progress.state != RUNNING:
            return _Known(training, examination)
        if sum(x.rows for y in training.history.writers for x in y.curves.values()) < LONG_TRAINING:
            return _Known(training, examination)
        first_rows = {
            (number, key): max(track.rows - _CONTEXT, 0)
            for number, writer in enumerate(training.history.current)
            for key, track in writer.curves.items()
        }
        recent = self._recent_findings(training, _recent_series(training, first_rows))
        now, cost = time.monotonic(), time.thread_time() - began
        pause = cost / _MOST_SHARE
        allowed = max(before.next_allowed if before else -math.inf, now - _IN_A_ROW * pause) + pause
        due = now + cost / _REGULAR_SHARE
        checkpoint = _Checkpoint(_structure(training), first_rows, recent, due, allowed)
        return _Known(training, examination, checkpoint)

    def _without_news(self, known: _Known, training: Training) -> Examination | None:
        """Bring an examination up to date, or return None if the training needs a new one."""
        checkpoint, examination = known.checkpoint, known.examination
        assert checkpoint and examination
        if _structure(training) != checkpoint.structure:
            return None
        recent = _recent_series(training, checkpoint.first_rows)
        findings, kinds = self._recent_findings(training, recent)
        # The recent points may show trouble before the whole history confirms it.
        has_news = findings != checkpoint.recent.findings or not all(x.recovered for x in findings)
        if kinds - checkpoint.recent.kinds or (
            has_news and time.monotonic() >= checkpoint.next_allowed
        ):
            return None
        history = training.history
        progress = examination.progress._replace(
            pace=pace_of(history.current, self._examiner.is_loss),
            last_time=last_time_of(training),
            pulse=pulse_of(history.current),
            stale_seconds=self._examiner.stale or quiet_after(history.writers),
        )
        last_values = {series.tag: float(series.values[-1]) for series in recent[Scalar.kind]}
        status = dataclasses.replace(
            examination.status,
            step=progress.pace.step,
            steps_per_second=progress.pace.steps_per_second,
            seconds_left=progress.seconds_left,
            stale_seconds=progress.stale_seconds,
            metrics={tag: last_values.get(tag, x) for tag, x in examination.status.metrics.items()},
        )
        return examination._replace(status=status, progress=progress)

    def _recent_findings(
        self, training: Training, recent: dict[str, list[Series]]
    ) -> _RecentFindings:
        diagnoser, scalars = self._examiner.diagnoser, recent[Scalar.kind]
        findings = diagnoser.all_findings(training, scalars, recent[Histogram.kind])
        lost = filter(is_surely_lost, diagnoser.ends_in_nan(scalars))
        kinds = {(x.rule, x.tag) for x in findings} | {(DIVERGED, x.series.tag) for x in lost}
        return _RecentFindings(findings, kinds)


def _structure(training: Training) -> _Structure:
    history = training.history
    return _Structure(
        repr(training.hparams),  # in which NaN equals itself
        training.lineage,
        [list(run.damage) for run in training.members],
        [(x.began, x.ending, x in history.current, list(x.curves)) for x in history.writers],
        list(history.restarts.values()),
        history.is_starting,
    )


def _recent_series(
    training: Training, first_rows: dict[tuple[int, Key], int]
) -> dict[str, list[Series]]:
    """Return the current writers' scalars and histograms from some rows on, by kind."""
    pieces: dict[Key, list[tuple[Array, ...]]] = {}
    for number, writer in enumerate(training.history.current):
        for key, tally in writer.curves.items():
            if key.kind in (Scalar.kind, Histogram.kind) and writer.has_columns(key):
                track = last_rows(writer.tracks[key], max(tally.rows - first_rows[number, key], 1))
                pieces.setdefault(key, []).append(
                    as_arrays(track.steps, track.times, track.numbers)
                )
    found: dict[str, list[Series]] = {Scalar.kind: [], Histogram.kind: []}
    for key, columns in pieces.items():
        steps, times, values = map(np.concatenate, zip(*columns, strict=True))
        part = key.tag.removesuffix(key.stored_tag)[:-1]
        found[key.kind].append(Series(training.name, key.tag, steps, values, times, part=part))
    return found


def have_all_ended(statuses: list[RunStatus], examinations: dict[str, Examination]) -> bool:
    """Whether no training can go on.

    One that has long been quiet is not waited for, unless there is nothing else to wait for.
    """
    open_ended = [x for x in statuses if not _has_ended(x, examinations[x.run])]
    return len(open_ended) < len(statuses) and all(
        x.state == QUIET and (x.seconds_since_last or math.inf) > _ABANDONED_SECONDS
        for x in open_ended
    )


def _has_ended(status: RunStatus, examination: Examination) -> bool:
    """Whether a training is known to be over. A quiet one may only be in a long pause."""
    if status.state != QUIET:
        return status.state not in (RUNNING, HUNG)
    return examination.is_complete or all(map(has_lost_its_process, examination.current_files))
