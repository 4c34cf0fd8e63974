"""The rule `spike`: the spike score of OLMo 2, arXiv 2501.00656."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eventio.arrays import Array, all_true
from eventio.model.series import Series, passes, take
from eventio.queries.diagnosing.findings import SPIKE, Finding, Rules, finding, step_at

_LEAST_HISTORY = 100  # values, where the window is not full yet
_LEAST_RISE = 0.01  # of the mean; on a flat curve, rounding alone is many deviations
_CALM = 20  # values that must be back, on average, for the curve to be
_HEAVY_TAIL = 3.3  # the 99th percentile over the 84th, from the median; 2.3 for normal noise
_DWARFS = 100
_JUST_AFTER = 20  # values since a restart
_LARGEST = 1e150  # whose square is still finite


def find_spikes(series: Series, restarts: list[int], rules: Rules) -> Iterator[Finding]:
    """Find a curve's spikes. `restarts` has the step at which each restart first logged it."""
    least = min(_LEAST_HISTORY, rules.spike_window)
    if len(series.values) > least:
        finite = np.isfinite(series.values)
        series = series if all_true(finite) else take(series, finite)
        if len(series.values) and not series.values[0]:  # it is switched on later
            series = take(series, slice(series.values.astype(bool).argmax(), None))
        for part in passes(series, least + 1):
            yield from _episodes(part, restarts, rules, least)


def _episodes(series: Series, restarts: list[int], rules: Rules, least: int) -> Iterator[Finding]:
    values, window = series.values.clip(-_LARGEST, _LARGEST), rules.spike_window
    means, deviations = _history(values, window)
    margins = np.maximum(rules.spike_sigmas * deviations, _LEAST_RISE * abs(means))
    high = ((values - means >= margins) & (margins > 0))[least:].nonzero()[0] + least
    high = high[~_is_in_the_tail(values, high, window)]
    while len(high):
        first = high[0]
        # With no new high for a whole window, the curve's own past says nothing any more.
        together = int((np.diff(high, append=np.inf) > window).argmax()) + 1
        stop = high[together] if together < len(high) else len(values)
        mean, deviation = means[first], deviations[first]
        level = mean + max(deviation, _LEAST_RISE * abs(mean))
        back = _return(values[:stop], high[:together], level)
        end = stop if back is None else back
        peak = first + int(values[first:end].argmax())
        score = (
            f"{(values[first] - mean) / deviation:,.0f}σ " if deviation > 1e-6 * abs(mean) else ""
        )
        words = (
            f"jumped to {series.values[first]:.4g} at {step_at(series, first)}"
            + (", just after a restart" if _follows_restart(series, restarts, first) else "")
            + f": {score}above the mean {mean:.4g} of its last {min(first, window):,} values. "
            + (f"It peaked at {series.values[peak]:.4g}, and " if peak != first else "It ")
            + ("has not come back" if back is None else f"came back at {step_at(series, back)}")
        )
        yield finding(series, SPIKE, first, words, back is not None)
        high = high[high >= end]


def _is_in_the_tail(values: Array, high: Array, window: int) -> Array:
    """Whether a high value is usual for a loss with a heavy tail.

    A deviation says little of a loss that most batches put near zero, and a few far above.

    There a high counts only if it lasts, or dwarfs the others.
    """
    verdicts, judged_at = np.zeros(len(high), bool), -window
    for number, row in enumerate(high.tolist()):
        if row >= judged_at + window // 10:
            past, judged_at = np.sort(values[max(row - window, 0) : row]), row
            middle, usual, rare = past[(np.array([0.5, 0.84, 0.99]) * len(past)).astype(int)]
        if rare - middle > _HEAVY_TAIL * (usual - middle):
            lasts = (values[row : row + _CALM] > rare).sum() > _CALM * 3 // 4
            verdicts[number] = not lasts and values[row] - middle < _DWARFS * (rare - middle)
    return verdicts


def _history(values: Array, window: int) -> tuple[Array, Array]:
    """Return for each value the mean and the deviation of up to `window` values before it."""
    sizes = np.arange(len(values), dtype=float)
    sizes[0], sizes[window:] = 1, window
    means = _sums_before(values, window) / sizes
    variances = _sums_before(values * values, window) / sizes - means * means
    return means, np.sqrt(np.maximum(variances, 0))


def _sums_before(values: Array, window: int) -> Array:
    """Return for each value the sum of those in the window before it.

    This goes by blocks, since a running sum would never recover its digits after one vast value.
    """
    window = min(window, len(values))
    blocks = np.zeros((-(-len(values) // window), window))
    blocks.ravel()[1 : len(values)] = values[:-1]
    sums = blocks.cumsum(axis=1)
    if len(blocks) > 1:
        sums[1:, :-1] += blocks[:-1, :0:-1].cumsum(axis=1)[:, ::-1]
    return sums.ravel()[: len(values)]


def _return(values: Array, high: Array, level: float) -> int | None:
    """Return the first row from which the curve is at its old level, with no new high ahead."""
    start, reach = high[0] + 1, 4 * _CALM
    while start < len(values):
        rows = np.arange(start, min(start + reach, len(values)))
        excess = values[start : start + reach + _CALM] - level
        ahead = np.convolve(excess, np.ones(_CALM))[_CALM - 1 :][: len(rows)]
        quiet = high.searchsorted(rows) == high.searchsorted(rows + _CALM)
        if len(calm := rows[quiet & (ahead <= 0) & (excess[: len(rows)] <= 0)]):
            return int(calm[0])
        start, reach = start + reach, 8 * reach
    return None


def _follows_restart(series: Series, restarts: list[int], row: int) -> bool:
    starts = series.steps.searchsorted(restarts)
    return bool(((starts > 0) & (starts <= row) & (row < starts + _JUST_AFTER)).any())
