"""The one number that stands for a curve in a comparison."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.counts import checked_count
from eventio.errors import InputError
from eventio.model.divergence import Divergence, end_in_nan
from eventio.model.series import Series, changed

# Shares of the longest run's steps. Stopping early is usual where the best value counts.
_SHORT, _SHORT_FOR_BEST = 0.9, 0.5
_ABANDONED = "from an abandoned attempt: the run has since restarted from an earlier point"
_EARLIER = "the latest earlier value, since the tag has none at that step"


class Cell(NamedTuple):
    value: float | None
    step: int | None
    note: str | None = None


def best_index(values: Array, sign: int) -> int:
    """Return the row of the best value, or -1 for the last row if none is a number."""
    if len(values) and not math.isnan(
        values[row := values.argmin() if sign > 0 else values.argmax()]
    ):
        return int(row)
    known = np.flatnonzero(~np.isnan(values))
    return int(known[(sign * values[known]).argmin()]) if len(known) else -1


def sentence_on(found: Divergence | None) -> str | None:
    return found and f"{found.series.run!r} diverged: {found.series.tag!r} {found.words}"


def _with_nan_for_zeros(series: Series, found: Divergence) -> Series:
    """Return a loss without the zeros that stand for NaN, which would be its best values."""
    return changed(series, values=np.where(series.steps >= found.step, np.nan, series.values))


@dataclass(frozen=True, slots=True)
class CellRule:
    """How a number is taken from each curve: its last, its best, or the one at a given step."""

    signs: dict[str, int]
    at: str | None
    last: int | None

    def __post_init__(self) -> None:
        if self.at is not None and self.last is not None:
            raise InputError("give at or last, not both")
        if self.at is not None and self.at not in self.signs:
            raise InputError(f"at is {self.at!r}; also minimize or maximize that tag")
        if self.last is not None:
            object.__setattr__(self, "last", checked_count("last", self.last))

    def cells(
        self, curves: dict[str, Series], tags: list[str], diverged: Divergence | None
    ) -> dict[str, Cell]:
        """Return one training's cells. Once it has diverged, none of them is to be trusted."""
        of_run = sentence_on(diverged)
        if diverged and diverged.is_zero and (tag := diverged.series.tag) in curves:
            curves = curves | {tag: _with_nan_for_zeros(curves[tag], diverged)}
        step = None
        if self.at is not None:
            leader = curves[self.at]
            step = int(leader.steps[best_index(leader.values, self.signs[self.at])])
        is_plain = not (of_run or self.last) and self.at is None
        cells = dict.fromkeys(tags, Cell(None, None))
        for tag in filter(curves.__contains__, tags):
            series, sign = curves[tag], self.signs.get(tag)
            value = series.values.item(-1)
            if is_plain and not sign and series.abandoned is None and math.isfinite(value):
                cells[tag] = Cell(value, series.steps.item(-1))
                continue
            value, at, note = self._cell(series, sign, step)
            notes = filter(None, (of_run or sentence_on(end_in_nan(series)), note))
            cells[tag] = Cell(value, at, "; ".join(notes) or None)
        return cells

    def meaning(self, tag: str) -> str:
        """Say in a few words which of a curve's values its cell is."""
        if self.last:
            return f"the mean of the last {self.last:,} values"
        if self.at not in (None, tag):
            return f"the value where {self.at} is best"
        return "the best value" if tag in self.signs else "the last value"

    def short_runs(self, curves: list[Series]) -> Iterator[str]:
        """Yield a note on each seed of a group that ended well before the longest."""
        end = max((int(x.steps[-1]) for x in curves), default=0)
        for series in curves:
            takes_best = self.at is not None or (series.tag in self.signs and not self.last)
            if end > 0 and series.steps[-1] < end * (_SHORT_FOR_BEST if takes_best else _SHORT):
                yield f"{series.run!r} ends at step {series.steps[-1]:,} of {end:,}"

    def _cell(self, series: Series, sign: int | None, step: int | None) -> Cell:
        values, rows, note = series.values, slice(-(self.last or 1), None), None
        if self.at is not None and series.tag != self.at:
            if not len(earlier := series.steps[series.steps <= step]):
                return Cell(None, None, f"{series.run!r} has no {series.tag!r} by step {step:,}")
            index = int(np.flatnonzero(series.steps == earlier.max())[-1])
            rows, note = slice(index, index + 1), None if earlier.max() == step else _EARLIER
        elif self.last is None and sign:
            index = best_index(values, sign) % len(values)
            rows = slice(index, index + 1)
        elif len(values) < (self.last or 1):
            note = f"{series.run!r} has fewer than {self.last} values of {series.tag!r}"
        if series.abandoned is not None and series.abandoned[rows].any():
            note = _ABANDONED
        value = values[rows][0]
        if self.last:
            with np.errstate(all="ignore"):
                value = values[rows].mean()
        return Cell(float(value), int(series.steps[rows][-1]), note)
