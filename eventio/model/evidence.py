"""What two jobs' curves say about whether one went on from the other.

`jobs.py` asks three questions here:

- Does a job start afresh? It does if its main curve begins within about one stride of step zero.
- Does it fit an earlier job? It must begin within or just after that one's steps, and at its level
  there, as far as that curve's own noise and slope allow.
- Have two jobs that cover the same steps *parted*? Then neither may replace the other. A retry
  repeats a short stretch, or the very same values. Forks go on at length with different ones.

The constants below put numbers on these. "Just after" is at most three points or 2% of the steps.
A level may be off by twice the noise plus 2%. "At length" is ten points or more, and a tenth of the
steps before the checkpoint, or 3% of them if the two jobs are about as long.
"""

from __future__ import annotations

import enum
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true
from eventio.model import metrics
from eventio.model.contents import Key, Track, joined, tally_of
from eventio.model.run import as_arrays
from eventio.model.training import Training

_FRESH_STRIDES = 1.5  # from zero, or from the other job's first step
_WARM_UP_STRIDES = 10
_GAP_STRIDES, _GAP_SHARE = 3, 0.02  # of a killed job's last steps, which it may not have flushed
_LEAST_SHARE = 0.05  # of the other job's steps; before that, all trainings look alike
_NEAR, _NOISE_ROWS = 5, 100  # rows on either side of a step
_SIGMAS, _LEVEL_SHARE = 2, 0.02  # by which a level may be off
_LEAST_ROWS = 10
_AT_LENGTH, _AT_LIKE_LENGTH = (
    0.1,
    0.03,
)  # shares of the steps before; the latter if both are as long


class Fit(enum.IntEnum):
    NONE = 0
    LEVEL = 1
    EXACT = 2  # it repeats the other's very values


class Curve(NamedTuple):
    """The finite points of a job's curve, sorted by step."""

    steps: Array
    values: Array

    @property
    def stride(self) -> float:
        return float(self.steps[-1] - self.steps[0]) / max(len(self.steps) - 1, 1)

    def between(self, low: float, high: float) -> Curve:
        rows = slice(self.steps.searchsorted(low), self.steps.searchsorted(high, "right"))
        return Curve(self.steps[rows], self.values[rows])

    @property
    def noise(self) -> float:
        """The deviation of its noise. Second differences leave the trend out."""
        bends = abs(np.diff(self.values, 2))
        return float(np.median(bends)) / 1.65 if len(bends) else 0.0


class Start(NamedTuple):
    """Where a job that does not start afresh took its main curve up."""

    key: Key
    step: int
    own_stride: float


def may_be_a_resume(job: Training) -> bool:
    """Whether any curve begins late. This quick look spares most jobs all the rest."""
    tracks = [track for run in job.members for _, x in run.segments for track in x.tracks.values()]
    longest = max(tracks, key=lambda x: (x.rows, x.steps is not None), default=None)
    if longest is None or longest.rows == 1:
        return any(track.first_step > 1 for track in tracks)
    if any(x.first_step > 1 and x.first_step > _FRESH_STRIDES * x.stride > 0 for x in tracks):
        return True
    if longest.steps is None or longest.rows < 3:
        return False
    first, second, third = longest.columns()[0][:3]
    return second - first > _FRESH_STRIDES * (third - second) > 0  # a baseline, and then a jump


def start_of(job: Training) -> Start | None:
    """Return where a job's main curve begins, or None if it starts afresh or has no curve."""
    tallies = _tallies(job)
    if not tallies:
        return None
    key = metrics.main_curve(tallies)
    writer = next(writer for writer in job.history.in_order if key in writer.curves)
    step, track = job.history.first_step([writer], key) or 0, tallies[key]
    stride = (track.highest_step - step) / max(track.rows - 1, 1)
    return Start(key, step, stride) if step > max(_FRESH_STRIDES * stride, 1) else None


def _tallies(job: Training) -> dict[Key, Track]:
    tracks: dict[Key, list[Track]] = {}
    for writer in job.history.in_order:
        for key, track in writer.curves.items():
            if key.kind == "scalar":
                tracks.setdefault(key, []).append(track)
    return {key: tally_of(x) for key, x in tracks.items()}


def curve_of(job: Training, key: Key) -> Curve | None:
    """Return a job's curve. If a filter has kept it from being loaded, the job notes that."""
    writers = [writer for writer in job.history.in_order if key in writer.curves]
    if not writers or any(job.history.columns(writer, key) is None for writer in writers):
        return None
    track = joined([track for writer in writers for track in writer.tracks[key]])
    steps, _, values = as_arrays(track.steps, track.times, track.numbers)
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[steps[rows].argsort(kind="stable")]
    return Curve(steps[rows], values[rows].clip(-1e150, 1e150)) if len(rows) else None


def extent_of(job: Training, key: Key) -> tuple[float, float, float]:
    """Return the lowest and highest step of a job's curve, and its stride, or else NaN."""
    tracks = []
    for run in job.members:  # which is far quicker than working out the job's writers
        own_key = Key(key.kind, key.stored_tag, key.stored_tag)
        if own_key.in_part(job.parts[run.name].name if run.name in job.parts else "") == key:
            tracks += [x.tracks[own_key] for _, x in run.segments if own_key in x.tracks]
    if not tracks:
        return np.nan, np.nan, np.nan
    track = tally_of(tracks) if len(tracks) > 1 else tracks[0]
    return track.lowest_step, track.highest_step, track.stride


def cover(extents: Array, start: Start) -> Array:
    """Return which extents a step lies within or just after, and clearly after their beginning."""
    lowest, highest, stride = extents.T
    stride = np.maximum(stride, start.own_stride)
    # Seeds whose logs begin after a warm-up have their first steps near one another's.
    strides = np.where(lowest <= _FRESH_STRIDES * stride, _FRESH_STRIDES, _WARM_UP_STRIDES)
    earliest = lowest + np.maximum(strides * stride, _LEAST_SHARE * (highest - lowest))
    earliest = np.where(strides == _FRESH_STRIDES, earliest, np.minimum(earliest, highest))
    latest = highest + np.maximum(_GAP_STRIDES * stride, _GAP_SHARE * highest)
    covered: Array = (np.maximum(earliest, lowest + 1) <= start.step) & (start.step <= latest)
    return covered


def died_at_its_start(job: Training, start: Start) -> bool:
    """Whether a job logged no more than a resume from about that step would before it trained."""
    tallies = _tallies(job)
    if any(x.advances or metrics.metric_of(key.tag).is_held_out for key, x in tallies.items()):
        return False
    track = tallies.get(start.key)
    return not track or abs(track.first_step - start.step) <= _GAP_STRIDES * start.own_stride


def last_step(job: Training) -> float:
    """Return the highest step of a job's main curve, or minus infinity if it has none."""
    tallies = _tallies(job)
    return tallies[metrics.main_curve(tallies)].highest_step if tallies else -np.inf


def fit(earlier: Curve, later: Curve, step: int) -> Fit:
    """Say how well a curve that goes on from a step fits the earlier one."""
    first = later.between(step, np.inf)
    first = Curve(first.steps[:_NEAR], first.values[:_NEAR])
    if not len(first.steps):
        return Fit.NONE
    if _repeats(earlier, first):
        return Fit.EXACT
    row = int(earlier.steps.searchsorted(step))
    near, around = (slice(max(row - n, 0), row + n) for n in (_NEAR, _NOISE_ROWS))
    steps, values = earlier.steps[near], earlier.values[near]
    slope = abs(values[-1] - values[0]) / max(int(steps[-1] - steps[0]), 1)
    margin = _SIGMAS * Curve(earlier.steps[around], earlier.values[around]).noise
    margin += _LEVEL_SHARE * abs(np.median(values)) + slope * max(step - int(steps[-1]), 0)
    # The first value counts alone too, since a job with a bad checkpoint may soon blow up.
    levels = first.values[0], np.median(first.values)
    is_near = any(values.min() - margin <= x <= values.max() + margin for x in levels)
    return Fit.LEVEL if is_near else Fit.NONE


def _repeats(earlier: Curve, later: Curve) -> bool:
    """Whether the curves have some steps in common, and the same values at them."""
    if not (len(earlier.steps) and len(later.steps)):
        return False
    rows = earlier.steps.searchsorted(later.steps).clip(max=len(earlier.steps) - 1)
    is_common = earlier.steps[rows] == later.steps
    ours, theirs = earlier.values[rows[is_common]], later.values[is_common]
    return len(ours) > 1 and all_true(abs(ours - theirs) <= 1e-4 * abs(theirs))


def have_parted(earlier: Curve, later: Curve, step: int, longest_retry: float) -> bool:
    """Whether two curves went different ways from a step on.

    `longest_retry` is the most that a retry would repeat, as a share of the steps before.
    """
    end = min(earlier.steps[-1], later.steps[-1])
    ours, theirs = earlier.between(step, end), later.between(step, end)
    if _repeats(ours, theirs):
        return False
    if earlier.steps[-1] - step > longest_retry * step:
        return True
    if min(len(ours.steps), len(theirs.steps)) < _LEAST_ROWS:
        return False
    is_as_long = earlier.steps[-1] - step >= (later.steps[-1] - step) / 2
    if end - step < (_AT_LIKE_LENGTH if is_as_long else _AT_LENGTH) * step:
        return False
    if earlier.steps[0] > step / 2 and earlier.steps[-1] == later.steps[-1]:
        return True  # both began there, and ran to the same end
    ours, theirs = (x.between((step + end) / 2, end) for x in (ours, theirs))
    if not (len(ours.steps) and len(theirs.steps)):
        return False
    level = np.median(ours.values)
    margin = 6 * max(ours.noise, theirs.noise) / len(ours.steps) ** 0.5 + _LEVEL_SHARE * abs(level)
    return bool(abs(np.median(theirs.values) - level) > margin)
