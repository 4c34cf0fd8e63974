"""`Monitor`: the statuses of one snapshot after another, at the cost of what is new.

A training that has not changed is not examined again. Nor is a long one that has only logged more
points, as long as they bring no news. To tell, the rules look at its *recent* points: those since
it was last examined, and some thousands before. As soon as the findings on these change, it is
examined whole, so every finding that is shown rests on its whole history.

A drift that is too slow to show in the recent points is found by the next regular examination.
Those are spaced such that they take a small share of the time.
"""

from __future__ import annotations

import dataclasses
import math
import time
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.file_names import has_lost_its_process
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.model.contents import Key, last_rows
from eventio.model.run import as_arrays
from eventio.model.series import Series
from eventio.model.snapshot import Snapshot
from eventio.model.training import Training
from eventio.queries.diagnosing.alarms import is_surely_lost
from eventio.queries.diagnosing.findings import NON_FINITE, SPIKE
from eventio.queries.diagnosing.pace import pace_of, quiet_after
from eventio.queries.diagnosing.states import QUIET, RUNNING
from eventio.queries.diagnosing.statuses import Examination, Examiner, RunStatus

LONG_TRAINING = 200_000  # points; a shorter one is as quickly examined whole
_CONTEXT = 2000  # points of each series before the new ones, several times what a spike is held to
_SHARE_OF_TIME = 0.01  # for the regular examinations of one training
_ABANDONED_SECONDS = 24 * 3600  # of silence, after which nobody waits for a training


class _Checkpoint(NamedTuple):
    """What a long training was like when it was last examined whole."""

    shape: object
    first_rows: dict[tuple[int, Key], int]  # of the recent points, by writer and series
    news: object  # what the rules found in those
    next_due: float


class _Known(NamedTuple):
    training: Training
    examination: Examination | None
    checkpoint: _Checkpoint | None = None
    is_whole: bool = True  # False if only its recent points have been looked at since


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
        if known and known.training is training and known.is_whole:
            return known
        if known and known.checkpoint and time.monotonic() < known.checkpoint.next_due:
            if known.training is training:
                return known
            if examination := self._without_news(known, training):
                return _Known(training, examination, known.checkpoint, is_whole=False)
        return self._examined_whole(training)

    def _examined_whole(self, training: Training) -> _Known:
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
        news = self._news(training, _recent_series(training, first_rows))
        next_due = time.monotonic() + (time.thread_time() - began) / _SHARE_OF_TIME
        return _Known(
            training, examination, _Checkpoint(_shape(training), first_rows, news, next_due)
        )

    def _without_news(self, known: _Known, training: Training) -> Examination | None:
        """Bring an examination up to date, or return None if the training needs a new one."""
        checkpoint, examination = known.checkpoint, known.examination
        assert checkpoint and examination
        if _shape(training) != checkpoint.shape:
            return None
        recent = _recent_series(training, checkpoint.first_rows)
        if self._news(training, recent) != checkpoint.news:
            return None
        history = training.history
        progress = examination.progress._replace(
            pace=pace_of(history.current, self._examiner.is_loss),
            last_time=max(writer.last_time for writer in history.current),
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

    def _news(self, training: Training, recent: dict[str, list[Series]]) -> object:
        """Return what the rules find in the recent points, without the figures that keep moving."""
        diagnoser, scalars = self._examiner.diagnoser, recent[Scalar.kind]
        findings = diagnoser.all_findings(training, scalars, recent[Histogram.kind])
        in_nan = list(map(is_surely_lost, diagnoser.ends_in_nan(scalars)))
        sudden = [(x.tag, x.step) for x in findings if x.rule in (SPIKE, NON_FINITE)]
        return in_nan, sudden, {(x.rule, x.tag, x.recovered) for x in findings}


def _shape(training: Training) -> object:
    """Return what stays the same while a training only logs more points of the same series."""
    history = training.history
    return (
        repr(training.hparams),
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
        return status.state != RUNNING
    return examination.is_complete or all(map(has_lost_its_process, examination.current_files))
