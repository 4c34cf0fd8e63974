"""How far a run has come, how fast it goes, and how long it may be silent."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.loading.holdings import Holdings
from eventio.loading.index import Track
from eventio.loading.scanning.rows import Key
from eventio.model.writers import Writer

_PAUSES = 3  # of its longest, after which a run is quiet
_LEAST_STALE, _UNKNOWN_STALE = 300, 1800  # seconds
_FEW = 3  # points, which tell no rhythm
_RHYTHM_POINTS = 100_000
_RECENT_POINTS, _RECENT_SECONDS = 20, 300
# Names for the steps in all, the surest first. In RL, `num_steps` is often one rollout's.
_TOTALS = [
    re.compile(
        rf"(?!.*(env|eval|val|test|warm))(.*[./])?{name}_?(steps|timesteps|iters|iterations)"
    )
    for name in ("total(_train(ing)?)?", "(max|num)_train(ing)?", "train(ing)?", "max", "num")
]
_OVERRUN = 1.05


class Pace(NamedTuple):
    step: int | None
    steps_per_second: float | None


def pace_of(writers: list[Writer], is_loss: Callable[[str], bool]) -> Pace:
    """By the most frequent loss, or other curve. Other tags may count epochs or tokens."""
    tracks = [
        (key, track)
        for writer in writers
        for segment in (segment for file in writer.files for segment in file.segments)
        for key, track in segment.tracks.items()
        if key.kind == "scalar" and track.steps is not None
    ]
    if not tracks:
        return Pace(
            max((x.highest_step for y in writers for x in y.curves.values()), default=None), None
        )

    def rank(pair: tuple[Key, Track]) -> tuple[bool, int, int]:
        return is_loss(pair[0].tag), pair[1].rows, -pair[1].highest_step

    later = tracks
    while later:  # a next phase, such as fine-tuning, may go on under other tags
        main, _ = max(later, key=rank)
        latest = max((x for key, x in later if key == main), key=lambda x: _times(x)[-1])
        later = [(key, x) for key, x in later if _is_next_phase(x, latest)]
    steps, times = _tail(latest.steps, np.int64), _tail(latest.times, float)
    stride = int(steps[-1]) - int(steps[-2]) if len(steps) > 1 else 0
    step = int(steps[-1])
    lasts = (x.highest_step for _, x in tracks)
    return Pace(max([step, *(x for x in lasts if x <= step + stride)]), _rate(steps, times))


def _rate(steps: Array, times: Array) -> float | None:
    start = min(len(steps) - _RECENT_POINTS, int(times.searchsorted(times[-1] - _RECENT_SECONDS)))
    steps, times = steps[max(start, 0) :], times[max(start, 0) :]
    start = int(((steps[1:] < steps[:-1]).nonzero()[0] + 1).max(initial=0))
    seconds = float(times[-1] - times[start])
    return (int(steps[-1]) - int(steps[start])) / seconds if 0 < seconds < math.inf else None


def patience_with(runs: list[Holdings]) -> float:
    """Seconds. The pauses of the most frequent tag hold those for validation and checkpoints."""
    longest, points = 0.0, 0
    for segment in (x for run in runs for index in run.indexes for x in index.segments):
        tracks = (x for x in segment.tracks.values() if x.times is not None)
        if (track := max(tracks, key=lambda x: x.rows, default=None)) and 2 * track.rows > points:
            times = _tail(track.times, float)
            times = times[(times > 0) & (times < np.inf)]
            longest = max(longest, float((times[1:] - times[:-1]).max(initial=0)))
            points = max(points, track.rows)
    return max(_PAUSES * longest, _LEAST_STALE if points >= _FEW else _UNKNOWN_STALE)


def total_in(hparams: Mapping[str, Any], step: int | None) -> int | None:
    """One that the run has passed means something else. Transformers has -1 for none."""
    names = sorted(hparams, key=len)
    for name in (name for pattern in _TOTALS for name in filter(pattern.fullmatch, names)):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if (total := int(float(hparams[name]))) > max((step or 0) / _OVERRUN, 1):
                return total
    return None


def _tail(column: Any, dtype: Any) -> Array:
    """A copy, since a column cannot grow while an array shares its memory."""
    return np.frombuffer(column, dtype)[-_RHYTHM_POINTS:].copy()


def _times(track: Track) -> list[float]:
    """The first and the last."""
    ends: list[float] = np.frombuffer(track.times)[[0, -1]].tolist()
    return ends


def _is_next_phase(track: Track, before: Track) -> bool:
    goes_on = track.rows > 1 and track.first_step > before.highest_step
    return goes_on and _times(track)[0] >= _times(before)[-1]
