"""The rule `spike`.

A value's *rise* is how far it lies above the running median, so the trend is left out. The curve's
*noise* is a high quantile of its recent rises, so a heavy tail counts as noise too. A spike is a
rise of many times that noise. On real trainings the top of the noise has reached 4 times, and the
least of the real jumps 25 times.

The median is of the 15 values before. The noise is the 99th percentile of the rises in the window,
or the usual change between neighbours if that is more. A spike must also be twice the highest of
those rises, and 15% of the level, or 50% within the first 60 values. A gradient norm that has
settled at under a fifth of its upper quartile must also reach 5 times that quartile. A spike
within 20 values of a restart is said to follow it.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eventio.arrays import HUGE, Array, all_true, median
from eventio.model.series import Series, passes, switched_on
from eventio.queries.diagnosing.findings import SPIKE, Finding, Rules, finding, step_at
from eventio.text import count

_MEDIAN_OF, _MEDIAN_EVERY = 15, 5  # values
_LEAST_HISTORY = 20  # values
_NOISE_QUANTILE = 0.99
_LEAST_RISE = 0.15  # of the level; on a smooth curve, a harmless bump is many times the noise
_ROUGH_START, _LEAST_AT_START = 60, 0.5  # in the first values, the noise is not well known yet
_BEYOND_NOISE = 2  # times the highest recent rise that was no spike
_LARGE_GRADIENT = 5  # times the upper quartile of all earlier norms
_BLOCK, _BLOCKS = 16, 8  # values, and blocks of them, in the quick first look at the noise
_CALM = 20  # values without a rise, which end a spike
_BACK_WITHIN = 0.01  # of the level
_JUST_AFTER = 20  # values since a restart
_MOST_SPIKES = 10  # findings of one curve


class _Spike(NamedTuple):
    row: int
    peak: int  # its row
    back: int | None  # likewise
    level: float
    noise: float
    size: float  # the peak's rise, in multiples of what a spike needs


def find_spikes(series: Series, restarts: list[int], rules: Rules) -> Iterator[Finding]:
    """Find a curve's spikes. `restarts` has the step at which each restart first logged it."""
    if len(series.values) <= _LEAST_HISTORY:
        return
    parts = passes(switched_on(series), _LEAST_HISTORY + 1)
    spikes = [(part, spike) for part in parts for spike in _spikes_in(part.values, rules)]
    if series.metric.is_gradient:
        spikes = [(part, spike) for part, spike in spikes if _is_large_gradient(part, spike)]
    kept = _most_telling([spike for _, spike in spikes])
    for number in kept:
        found = _described(*spikes[number], restarts)
        if number == kept[-1] and (more := len(spikes) - len(kept)):
            left_out = f". Not listed: {count(more, 'smaller spike')} of this curve"
            found = dataclasses.replace(found, message=found.message + left_out)
        yield found


def _is_large_gradient(series: Series, spike: _Spike) -> bool:
    """Once a loss is near zero, a hard batch lifts its gradient far, but only to its old size."""
    earlier = series.values[: spike.row : max(spike.row // 1000, 1)]
    old_size = float(np.quantile(earlier, 0.75))
    has_settled = _LARGE_GRADIENT * spike.level < old_size
    return not has_settled or bool(series.values[spike.peak] > _LARGE_GRADIENT * old_size)


def _most_telling(spikes: list[_Spike]) -> list[int]:
    """Return the numbers of the latest spike, of those that last, and then of the largest."""

    def rank(number: int) -> tuple[bool, bool, float]:
        return number < len(spikes) - 1, spikes[number].back is not None, -spikes[number].size

    return sorted(sorted(range(len(spikes)), key=rank)[:_MOST_SPIKES])


def _spikes_in(values: Array, rules: Rules) -> Iterator[_Spike]:
    if _never_rises(values):
        return
    values = values.clip(-HUGE, HUGE)
    levels = _running_median(values)
    rises = values - levels
    # On a steep descent the median lags behind, and only neighbours show the noise.
    changes = np.diff(values, prepend=values[0]) / np.sqrt(2)
    usual = np.maximum(rises, changes)  # from which each spike is taken out once it is found
    with np.errstate(over="ignore", invalid="ignore"):  # `spike_sigmas` may be infinite
        least = np.maximum(_LEAST_RISE * abs(levels), rules.spike_sigmas * _least_noise(usual))
    least[:_ROUGH_START] = np.maximum(
        least[:_ROUGH_START], _LEAST_AT_START * abs(levels[:_ROUGH_START])
    )
    peaks, calm_from = list[int](), _LEAST_HISTORY
    for row in np.flatnonzero(rises > least).tolist():
        if row < calm_from:
            continue
        start = max(row - rules.spike_window, 0)
        # Each earlier spike counts once, so that what happens all the time is noise.
        past = np.append(usual[start:row], [rises[x] for x in peaks if x >= start])
        rank = int(_NOISE_QUANTILE * (len(past) - 1))
        typical_change = median(abs(changes[row - _LEAST_HISTORY + 1 : row]))
        noise = max(float(np.partition(past, rank)[rank]), typical_change)
        needed = max(rules.spike_sigmas * noise, _BEYOND_NOISE * usual[start:row].max(), least[row])
        if rises[row] <= needed:
            continue
        calm_from = _calm_from(rises, row, needed / _BEYOND_NOISE)
        level, peak = float(levels[row]), row + int(values[row:calm_from].argmax())
        usual[row:calm_from] = 0
        peaks.append(peak)
        back = _recovery_row(values, peak, level + max(_BACK_WITHIN * abs(level), noise / 2))
        yield _Spike(row, peak, back, level, noise, float(values[peak] - level) / float(needed))


def _never_rises(values: Array) -> bool:
    """Whether no value is far above the lowest before it. This settles most curves at once."""
    lowest = np.minimum.accumulate(values)
    return all_true(values - _LEAST_RISE * abs(lowest) <= lowest)


def _running_median(values: Array) -> Array:
    """Return for each value the median of some just before it. It is renewed every few values."""
    padded = np.concatenate([np.full(_MEDIAN_OF, values[0]), values[:-1]])
    windows = np.sort(sliding_window_view(padded, _MEDIAN_OF)[::_MEDIAN_EVERY], axis=1)
    return windows[:, _MEDIAN_OF // 2].repeat(_MEDIAN_EVERY)[: len(values)]


def _least_noise(rises: Array) -> Array:
    """Return for each value a rise that every one of the last few blocks has reached."""
    highest = np.maximum.reduceat(rises, np.arange(0, len(rises), _BLOCK))
    before = np.concatenate([np.zeros(_BLOCKS), highest[:-1]])
    least: Array = sliding_window_view(before, _BLOCKS).min(axis=1)
    return least.repeat(_BLOCK)[: len(rises)]


def _calm_from(rises: Array, row: int, high: float) -> int:
    """Return the row after a spike's last high rise."""
    while len(ahead := np.flatnonzero(rises[row + 1 : row + 1 + _CALM] > high)):
        row += 1 + int(ahead[-1])
    return row + 1


def _recovery_row(values: Array, peak: int, level: float) -> int | None:
    """Return the first row at which the curve is back at a level, as are most values after it."""
    start, reach = peak + 1, 4 * _CALM
    while start < len(values):
        is_back = values[start : start + reach + _MEDIAN_OF] <= level
        balance = np.convolve(np.where(is_back, 1, -1), np.ones(_MEDIAN_OF))[_MEDIAN_OF - 1 :]
        if len(rows := np.flatnonzero((is_back & (balance >= 0))[:reach])):
            return start + int(rows[0])
        start, reach = start + reach, 8 * reach
    return None


def _described(series: Series, spike: _Spike, restarts: list[int]) -> Finding:
    row, value = spike.row, float(series.values[spike.row])
    words = f"jumped to {value:.4g} at {step_at(series, row)}"
    if follows_restart(series, restarts, row):
        words += ", just after a restart"
    words += f": from {spike.level:.4g}"
    if spike.noise > 1e-6 * (value - spike.level):
        words += f", and by {(value - spike.level) / spike.noise:,.0f} times its noise"
    words += (
        f". It peaked at {series.values[spike.peak]:.4g}, and " if spike.peak > row else ". It "
    )
    if spike.back is None:
        return finding(series, SPIKE, row, words + "has not come back")
    return finding(series, SPIKE, row, f"{words}came back at {step_at(series, spike.back)}", True)


def follows_restart(series: Series, restarts: list[int], row: int) -> bool:
    starts = series.steps.searchsorted(restarts)
    return bool(((starts > 0) & (starts <= row) & (row < starts + _JUST_AFTER)).any())
