"""The rule `slowdown`.

The curve is cut into short stretches, each with its own pace. A pause for an evaluation, a
checkpoint or a restart slows only the stretch that it lies in, so it takes several in a row.

A stretch has 4 to 50 values. Five in a row, which together last at least 5 minutes, must have under
half the median speed of those before.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eventio.arrays import Array, median
from eventio.model.series import Series, passes
from eventio.queries.diagnosing.findings import SLOWDOWN, Finding, finding, step_at
from eventio.queries.diagnosing.machine import words_on_changes
from eventio.text import count, duration

_SLOWER = 2  # times the usual seconds for a step
_LEAST_SECONDS = 300
_IN_A_ROW = 5  # stretches
_SHORTEST, _LONGEST, _STRETCH_SHARE = 4, 50, 0.01  # in values, and as a share of them
# A pace that held for neither this share of the training nor so long was a warm-up, as when a
# replay buffer is filled.
_USUAL_SHARE, _USUAL_SECONDS = 0.2, 1800


def find_slowdown(series: Series, scalars: list[Series]) -> Iterator[Finding]:
    """Yield the latest slowdown of a training's main curve.

    It says how many came before, and what changed in the machine's samples among the `scalars`.
    """
    times = series.wall_times
    if not times[-1] - times[0] > _LEAST_SECONDS:
        return
    series = passes(series)[-1]
    size = min(max(int(len(series) * _STRETCH_SHARE), _SHORTEST), _LONGEST)
    rows = np.arange((len(series) - 1) % size, len(series), size)
    steps, seconds = np.diff(series.steps[rows].astype(float)), np.diff(series.wall_times[rows])
    is_timed = (steps > 0) & (seconds > 0) & (series.wall_times[rows[:-1]] > 0)
    rows, seconds = rows[:-1][is_timed], seconds[is_timed]
    paces = seconds / steps[is_timed]
    if not (slowdowns := list(_slowdowns(paces, seconds))):
        return
    first, stop, usual = slowdowns[-1]
    row = _first_slow_row(series, int(rows[first]), size, usual)
    is_over = len(paces) - stop >= _IN_A_ROW
    words = (
        f"slowed from {1 / usual:.3g} to {1 / median(paces[first:stop]):.3g} steps a second at "
        f"{step_at(series, row)}, "
    )
    lasted = duration(seconds[first:stop].sum())
    if is_over:
        words += f"for {lasted}. It was back to its pace at {step_at(series, rows[stop])}"
    else:
        words += f"and has stayed slow for {lasted}"
    if len(slowdowns) > 1:
        words += f". That follows {count(len(slowdowns) - 1, 'earlier slowdown')}"
    began, ended = series.wall_times[[row, rows[stop - 1] + size]]
    before = began - max(ended - began, _USUAL_SECONDS), began
    if changes := words_on_changes(scalars, before, (began, ended)):
        words += f". {changes}"
    yield finding(series, SLOWDOWN, row, words, is_over)


def _slowdowns(paces: Array, seconds: Array) -> Iterator[tuple[int, int, float]]:
    """Yield the first stretch of each slowdown, the one after its last, and the pace before it."""
    if len(paces) < 2 * _IN_A_ROW:
        return
    least_ahead = np.lib.stride_tricks.sliding_window_view(paces, _IN_A_ROW).min(axis=1)
    stop, usual, usual_at = _IN_A_ROW, 0.0, 0
    for first in np.flatnonzero(least_ahead > _SLOWER * paces.min()).tolist():
        if first < stop:
            continue
        if first > 1.05 * usual_at:  # a median of so many hardly moves
            usual, usual_at = median(paces[:first]), first
        if least_ahead[first] <= _SLOWER * usual:
            continue
        # It lasts while runs of slow stretches follow one another closely.
        starts = first + np.flatnonzero(least_ahead[first:] > _SLOWER * usual)
        stop = int(starts[(np.diff(starts, append=np.inf) > 2 * _IN_A_ROW).argmax()]) + _IN_A_ROW
        was_usual = first >= _USUAL_SHARE * stop or seconds[:first].sum() >= _USUAL_SECONDS
        if was_usual and seconds[first:stop].sum() >= _LEAST_SECONDS:
            yield first, stop, usual


def _first_slow_row(series: Series, start: int, size: int, usual: float) -> int:
    """Return the row, in or just before a slow stretch, from which time has been lost."""
    rows = slice(max(start - size, 0), start + size + 1)
    lost = series.wall_times[rows] - _SLOWER * usual * series.steps[rows]
    return int(rows.start + lost.argmin())
