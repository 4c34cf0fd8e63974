"""One tag over one group of runs, position by position."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from eventio.arrays import Array, all_true
from eventio.counts import checked_number
from eventio.errors import InputError
from eventio.pickling import Upgradable, public
from eventio.queries import student
from eventio.text import no_such

Band = Literal["std", "sem", "ci95", "iqr", "minmax"]
BAND_NAMES = {
    "std": "mean ± standard deviation",
    "sem": "mean ± standard error",
    "ci95": "mean, 95% interval (Student's t)",
    "iqr": "median, interquartile range",
    "minmax": "mean, lowest to highest",
}


@public
@dataclass(frozen=True, eq=False, repr=False)
class Statistics(Upgradable):
    """One tag over one group of seeds.

    `count` is how many runs have a number at each position `x`. `steps` is `x`, rounded.

    `std` is the sample standard deviation, so NaN for one run. `wall_times` is the mean time.
    """

    steps: Array
    wall_times: Array
    mean: Array
    std: Array
    min: Array
    max: Array
    median: Array
    count: Array
    x: Array
    _ranked: Array | None  # each position's numbers, ascending, one position after another

    @property
    def sem(self) -> Array:
        """The standard error of the mean."""
        error: Array = self.std / np.sqrt(np.maximum(self.count, 1))
        return error

    @property
    def iqm(self) -> Array:
        """The mean without the lowest and the highest quarter of the runs, each rounded down."""
        ranked, firsts = self._numbers()
        cut, positions = self.count // 4, np.arange(len(firsts)).repeat(self.count)
        ranks = np.arange(len(ranked)) - firsts[positions]
        inner = (ranks >= cut[positions]) & (ranks < (self.count - cut)[positions])
        with np.errstate(all="ignore"):
            sums: Array = np.bincount(positions[inner], ranked[inner], len(firsts))
            means: Array = sums / (self.count - 2 * cut)
        return means

    def quantile(self, q: float) -> Array:
        """Return a quantile of the seeds at each position, interpolated linearly as by NumPy."""
        q = checked_number("the quantile", q, 0, 1)
        ranked, firsts = self._numbers()
        ranked, rank = np.append(ranked, np.nan), q * (self.count - 1)
        low, high = (
            ranked[np.where(self.count, firsts + rounded(rank).astype(np.intp), -1)]
            for rounded in (np.floor, np.ceil)
        )
        with np.errstate(all="ignore"):
            return np.where(low == high, low, low * (1 - rank % 1) + high * (rank % 1))

    def interval(self, confidence: float = 0.95) -> tuple[Array, Array]:
        """Return the confidence interval of the mean, by Student's t. It is NaN for one run."""
        confidence = checked_number("the confidence", confidence, 0, 1, open_ends="low high")
        counts, places = np.unique(self.count, return_inverse=True)
        factors = np.array([student.critical_value(confidence, x - 1) for x in counts.tolist()])
        margin = factors[places] * self.sem
        return self.mean - margin, self.mean + margin

    def _numbers(self) -> tuple[Array, Array]:
        if self._ranked is None:
            raise InputError("a reduction from version 0.1.0 lacks the runs' values; reduce again")
        return self._ranked, self.count.cumsum() - self.count

    def __repr__(self) -> str:
        return f"Statistics({len(self.steps):,} steps, up to {self.count.max()} runs)"


def check_band(band: str) -> None:
    if band not in BAND_NAMES:
        raise InputError(no_such("band", str(band), BAND_NAMES))


def band_of(result: Statistics, band: str) -> tuple[Array, Array, Array]:
    """Return a band's middle and its two edges."""
    check_band(band)
    if band == "iqr":
        return result.median, result.quantile(0.25), result.quantile(0.75)
    if band == "minmax":
        return result.mean, result.min, result.max
    if band == "ci95":
        return result.mean, *result.interval(0.95)
    with np.errstate(invalid="ignore"):
        return result.mean, result.mean - getattr(result, band), result.mean + getattr(result, band)


def of_matrix(x: Array, times: Array, values: Array) -> Statistics:
    """Return the statistics of values whose last axis is the seeds."""
    values = np.array(values, float, order="C")
    values.sort()
    return summarise(x, times, values.ravel(), np.arange(len(x)) * values.shape[-1])


def summarise(x: Array, times: Array, values: Array, firsts: Array) -> Statistics:
    """Return the statistics of values that are sorted by position, and then ascend with NaN last.

    The values of each position begin at one of `firsts`.
    """
    sizes, known = np.diff(firsts, append=len(values)), ~np.isnan(values)
    gaps = None if all_true(known) else ~known
    count = sizes if gaps is None else np.add.reduceat(known, firsts, dtype=np.int64)
    last = np.maximum(count - 1, 0)

    def sums(terms: Array) -> Array:
        return np.add.reduceat(terms if gaps is None else np.where(gaps, 0, terms), firsts)

    with np.errstate(all="ignore"):
        mean = sums(values) / count
        deviations = mean.repeat(sizes)
        squares = sums(np.square(np.subtract(values, deviations, out=deviations), out=deviations))
        std = np.sqrt(squares / last)
        median = values[firsts + last // 2] / 2 + values[firsts + (last + 1) // 2] / 2
        steps = x if x.dtype.kind == "i" else x.round().astype(np.int64)
    low, high = values[firsts], values[firsts + last]
    return Statistics(
        steps,
        times,
        mean,
        std,
        low,
        high,
        median,
        count,
        x,
        values if gaps is None else values[known],
    )
