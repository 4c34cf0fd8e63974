"""Whether a training could be one more of some seeds.

Single points are mostly noise, so each curve is cut into a few stretches of steps, and each stretch
gives a mean. The seeds' means give a prediction interval for one more: their mean, plus or minus
Student's t times their deviation times sqrt(1 + 1/n). A healthy seed must fail at most one time in
twenty *in all*, so that chance is shared out among all tags and stretches (Bonferroni).
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true, median
from eventio.model.series import Series, take
from eventio.queries.diffing import pairs, rows
from eventio.queries.diffing.rows import Row
from eventio.queries.diffing.sides import Check, Side
from eventio.queries.student import critical_value
from eventio.text import count

# The rest of one time in twenty is kept for means that are skewed, and so not quite normal.
_FALSE_ALARMS = 0.015
_STRETCHES = 5
_NEARLY = 0.9  # of the steps
_ROUNDING = 1e-6  # of a mean, since writers may store a float32


class Stretches(NamedTuple):
    """One tag's means. `seeds` has a row for each seed, and a column for each stretch."""

    first_steps: Array
    last_steps: Array
    seeds: Array
    new: Array

    @property
    def can_vary(self) -> bool:
        return bool(np.ptp(self.seeds, axis=0).any())

    def interval(self, chance: float, check: Check) -> tuple[Array, Array]:
        """Return the bounds that one more seed passes with that chance, in each stretch."""
        size, middle = len(self.seeds), self.seeds.mean(axis=0)
        spread = self.seeds.std(axis=0, ddof=1)
        if self.can_vary:  # seeds that agree by luck, as at an accuracy of 1, say nothing on spread
            spread = np.where(np.ptp(self.seeds, axis=0) > 0, spread, spread.max())
        t = critical_value(1 - chance * (2 if check.sign else 1), size - 1)
        reach = t * spread * math.sqrt(1 + 1 / size)
        reach += check.atol + (check.rtol + _ROUNDING) * abs(middle)
        low, high = middle - reach, middle + reach
        return low - (math.inf if check.sign > 0 else 0), high + (math.inf if check.sign < 0 else 0)


class Judged(NamedTuple):
    rows: list[Row]
    intervals: dict[str, tuple[Stretches, Array, Array]]  # by tag, for a picture


def judge(seeds: Sequence[Side], new: Side, checks: Mapping[str, Check]) -> Judged:
    """Return the verdict on each of some tags, which the new side and at least two seeds have."""
    curves = {
        tag: [pairs.in_order(x.curves[tag]) for x in (*seeds, new) if tag in x.curves]
        for tag in checks
    }
    with np.errstate(all="ignore"):
        stretches = {tag: _stretches(x[:-1], x[-1], checks[tag]) for tag, x in curves.items()}
    judged = [tag for tag in checks if checks[tag].is_judged]
    tests = sum(len(x.new) for tag in judged if (x := stretches[tag]) and x.can_vary)
    tests += sum(len({x.steps[-1] for x in curves[tag][:-1]}) > 1 for tag in judged)
    chance, result = _FALSE_ALARMS / max(tests, 1), Judged([], {})
    for tag, (*of_seeds, of_new) in curves.items():
        row = Row(tag, rows.NO_COMMON_STEP, note="with two seeds that ran to their end")
        if found := stretches[tag]:
            result.intervals[tag] = found, *found.interval(chance, checks[tag])
            row = _against_interval(of_new, checks[tag], *result.intervals[tag])
            if left_out := len(of_seeds) - len(found.seeds):
                row = row._replace(
                    note=f"{row.note}; {count(left_out, 'unfinished seed')} left out"
                )
        if not checks[tag].is_judged:
            row = row._replace(verdict=rows.NOT_JUDGED, step=None)
        elif (bad := _first_nan(of_seeds, of_new)) is not None:
            step, value = int(of_new.steps[bad]), float(of_new.values[bad])
            row = row._replace(verdict=rows.NOT_FINITE, step=step, base=None, new=value, note=None)
        elif found and _ends_early(of_seeds, of_new, chance):
            end = min(int(x.steps[-1]) for x in of_seeds)
            row = row if row.has_failed else pairs.ended_early(row, end, int(of_new.steps[-1]))
        result.rows.append(row)
    return result


def _stretches(seeds: list[Series], new: Series, check: Check) -> Stretches | None:
    """Return the means over the steps that all reach.

    A seed that ends in NaN is left out. So is one that ends early, or it would hide the rest.
    """
    usual_end = median(np.array([x.steps[-1] for x in seeds]))
    sound = [x for x in seeds if np.isfinite(x.values[-1]) and x.steps[-1] >= _NEARLY * usual_end]
    if len(sound) < 2:
        return None
    curves = _on_common_steps([*sound, new])
    new = curves[-1]
    first, last = max(int(x.steps[0]) for x in curves), min(int(x.steps[-1]) for x in curves)
    if first > last:
        return None
    if pairs.summary_of(new, check):
        reached = (x.values[: x.steps.searchsorted(last, "right")] for x in curves)
        means = np.array([[pairs.summed_up(values, new, check)] for values in reached])
        firsts = lasts = np.array([last])
    else:
        number = min(_STRETCHES, last - first + 1)
        firsts = np.array([first + (last - first + 1) * n // number for n in range(number)])
        lasts = np.append(firsts[1:] - 1, last)
        means = np.array([_means(x, firsts, lasts) for x in curves])
    has_points = new.steps.searchsorted(lasts, "right") > new.steps.searchsorted(firsts)
    usable = np.isfinite(means[:-1]).all(axis=0) & (has_points | (len(firsts) == 1))
    if not usable.any():
        return None
    return Stretches(firsts[usable], lasts[usable], means[:-1, usable], means[-1, usable])


def _on_common_steps(curves: list[Series]) -> list[Series]:
    """Where some curves are logged more rarely than others, keep only the steps that all have."""
    steps = curves[0].steps
    if all(np.array_equal(x.steps, steps) for x in curves):
        return curves
    for curve in curves[1:]:
        steps = steps[np.isin(steps, curve.steps)]
    if len(steps) < _NEARLY * min(map(len, curves)):  # as episodes end at steps of their own
        return curves
    return [take(curve, np.isin(curve.steps, steps)) for curve in curves]


def _means(curve: Series, firsts: Array, lasts: Array) -> list[float]:
    bounds = zip(
        curve.steps.searchsorted(firsts), curve.steps.searchsorted(lasts, "right"), strict=True
    )
    pieces = (curve.values[start:stop] for start, stop in bounds)
    finite = (x if all_true(flags := np.isfinite(x)) else x[flags] for x in pieces)
    return [float(x.mean()) if len(x) else math.nan for x in finite]


def _against_interval(new: Series, check: Check, found: Stretches, low: Array, high: Array) -> Row:
    fits, middle = (found.new >= low) & (found.new <= high), found.seeds.mean(axis=0)
    at = -1 if all_true(fits) else int(fits.argmin())
    gaps = np.nan_to_num(abs(found.new - middle), nan=0)
    what = pairs.summary_of(new, check) or (
        f"mean of steps {found.first_steps[at]:,} to {found.last_steps[at]:,}"
    )
    failure = rows.WORSE if check.sign else rows.UNLIKE_THE_SEEDS
    return Row(
        new.tag,
        failure if at >= 0 else rows.NOT_WORSE if check.sign else rows.LIKE_THE_SEEDS,
        int(found.first_steps[at]) if at >= 0 else None,
        float(middle[at]),
        float(found.new[at]),
        int(np.count_nonzero(new.steps <= found.last_steps[-1])),
        float(gaps.max()),
        int(found.first_steps[gaps.argmax()]),
        f"{what}; a further seed would have {_range_in_words(low[at], high[at])}",
    )


def _range_in_words(low: float, high: float) -> str:
    if math.isinf(low) != math.isinf(high):
        return f"at most {high:.4g}" if math.isinf(low) else f"at least {low:.4g}"
    return f"{low:.4g} to {high:.4g}"


def _first_nan(seeds: list[Series], new: Series) -> int | None:
    """Return the row of a NaN or infinity unlike any that a seed has: a first, or a last value."""
    bad = np.flatnonzero(~np.isfinite(new.values))
    if not len(bad):
        return None
    if all(all_true(np.isfinite(x.values)) for x in seeds):
        return int(bad[0])
    if new.has_diverged and not any(x.has_diverged for x in seeds):
        return int(np.flatnonzero(np.isfinite(new.values)).max(initial=-1)) + 1
    return None


def _ends_early(seeds: list[Series], new: Series, chance: float) -> bool:
    """Where the seeds stop at different steps, one more may well be the shortest."""
    ends = np.array([x.steps[-1] for x in seeds], float)
    reach = critical_value(1 - 2 * chance, len(ends) - 1) * ends.std(ddof=1)
    is_short = new.steps[-1] < max(
        ends.mean() - reach * math.sqrt(1 + 1 / len(ends)), ends.min() / 2
    )
    return bool(is_short) and pairs.ends_early(seeds[int(ends.argmin())], new)
