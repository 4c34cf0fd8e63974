"""How far a run has come, how fast it goes, and how long it may be silent."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.model.contents import Key, Track, last_rows, tally_of
from eventio.model.metrics import main_curves
from eventio.model.writers import Writer

_PAUSES = 3  # of its longest, after which a run is quiet
_LEAST_STALE, _UNKNOWN_STALE = 300, 1800  # seconds
_FEW = 3  # points, which tell no rhythm
_RHYTHM_POINTS = 100_000
_RECENT_POINTS, _RECENT_SECONDS = 20, 300


class Pace(NamedTuple):
    step: int | None
    steps_per_second: float | None


def curves_of(writers: list[Writer]) -> dict[Key, Track]:
    """Return the tally of each curve of some writers together."""
    if len(writers) == 1:
        return writers[0].curves
    tracks: dict[Key, list[Track]] = {}
    for writer in writers:
        for key, track in writer.curves.items():
            tracks.setdefault(key, []).append(track)
    return {key: tally_of(x) for key, x in tracks.items()}


def pace_of(writers: list[Writer], is_loss: Callable[[str], bool]) -> Pace:
    """Measure progress by the main curve of the latest phase. Other tags may count epochs."""
    if not (curves := curves_of(writers)):
        return Pace(None, None)
    main = main_curves(curves, is_loss)[-1]
    logging = [writer for writer in writers if main in writer.curves]
    training = [writer for writer in logging if not _looks_back(writer, logging, main)]
    tails = [tail for writer in training if (tail := _tail(writer, main))]
    if not tails:
        return Pace(curves[main].highest_step, None)
    steps, times = max(tails, key=lambda tail: tail[1][-1])
    step = int(steps[-1])
    stride = step - int(steps[-2]) if len(steps) > 1 else 0
    # Another tag may already have been logged at the next step.
    just_ahead = (x.highest_step for x in curves.values() if x.highest_step <= step + stride)
    return Pace(max([step, *just_ahead]), _rate(steps, times))


def _looks_back(writer: Writer, others: list[Writer], key: Key) -> bool:
    """Whether a writer stays behind one that it has not taken over from, as an evaluation does."""
    reached = writer.curves[key].highest_step
    return any(x.ended < writer.began and x.curves[key].highest_step > reached for x in others)


def _rate(steps: Array, times: Array) -> float | None:
    start = min(len(steps) - _RECENT_POINTS, int(times.searchsorted(times[-1] - _RECENT_SECONDS)))
    steps, times = steps[max(start, 0) :], times[max(start, 0) :]
    start = int(((steps[1:] < steps[:-1]).nonzero()[0] + 1).max(initial=0))
    seconds = float(times[-1] - times[start])
    return (int(steps[-1]) - int(steps[start])) / seconds if 0 < seconds < math.inf else None


def quiet_after(writers: list[Writer]) -> float:
    """Return the seconds of silence after which a training is quiet.

    The pauses of the most frequent tag include those for validation and for checkpoints.
    """
    longest, points = 0.0, 0
    for writer in writers:
        loaded = {key: x.rows for key, x in writer.curves.items() if writer.has_columns(key)}
        key = max(loaded, key=loaded.__getitem__, default=None)
        if key and 2 * loaded[key] > points and (tail := _tail(writer, key)):
            times = tail[1][(tail[1] > 0) & (tail[1] < np.inf)]
            longest = max(longest, float((times[1:] - times[:-1]).max(initial=0)))
            points = max(points, loaded[key])
    return max(_PAUSES * longest, _LEAST_STALE if points >= _FEW else _UNKNOWN_STALE)


def _tail(writer: Writer, key: Key) -> tuple[Array, Array] | None:
    """Return a writer's latest steps and times of a series, unless a filter has left it out."""
    if not writer.has_columns(key):
        return None
    steps, times = last_rows(writer.tracks[key], _RHYTHM_POINTS).columns()
    return np.asarray(steps), np.asarray(times)
