"""One tag of two trainings, point by point."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true, median
from eventio.model.series import Series, by_step, take
from eventio.queries.diffing import rows
from eventio.queries.diffing.rows import Row
from eventio.queries.diffing.sides import Check, Side

_MOST_UNSEEN = 1 / 3  # of the base's steps, at its end


class Pairs(NamedTuple):
    """The values of two curves at the steps that both have, in the order of those."""

    steps: Array
    base: Array
    new: Array

    @property
    def are_equal(self) -> Array:
        equal: Array = (self.base == self.new) | (np.isnan(self.base) & np.isnan(self.new))
        return equal


def paired(base: Series, new: Series) -> Pairs:
    """Pair two curves' points. Where a step is repeated, the nth value goes with the nth."""
    base, new = in_order(base), in_order(new)
    if np.array_equal(base.steps, new.steps):
        return Pairs(base.steps, base.values, new.values)
    repeat = np.arange(len(base)) - base.steps.searchsorted(base.steps)
    theirs = new.steps.searchsorted(base.steps) + repeat
    has_partner = theirs < new.steps.searchsorted(base.steps, "right")
    return Pairs(base.steps[has_partner], base.values[has_partner], new.values[theirs[has_partner]])


def in_order(series: Series) -> Series:
    if all_true(series.steps[1:] >= series.steps[:-1]):
        return series
    return take(series, series.steps.argsort(kind="stable"))


def pairs_of(tag: str, base: Side, new: Side) -> Pairs:
    """Pair a tag's points, and undo what only the way of storing them has changed."""
    curves = base.curves[tag], new.curves[tag]
    has_golden = base.is_golden or new.is_golden
    steps, ours, theirs = paired(*map(by_step, curves)) if has_golden else paired(*curves)
    if has_golden or base.has_every_digit != new.has_every_digit:
        ours, theirs = _snapped(ours, base, theirs, new), _snapped(theirs, new, ours, base)
    return Pairs(steps, ours, theirs)


def _snapped(values: Array, side: Side, others: Array, other_side: Side) -> Array:
    """Give a value its partner's digits, if the partner is that value as a float32.

    A golden file spells a float32 with its fewest digits, and most writers store no more.
    """
    has_other_digits = side.is_golden or not other_side.has_every_digit
    if other_side.is_golden or not has_other_digits:
        return values
    with np.errstate(over="ignore"):
        return np.where(values.astype(np.float32) == others, others, values)


def judge(tag: str, base: Side, new: Side, check: Check) -> Row:
    """Return the verdict on a tag that both sides have. Its earliest failure counts."""
    pairs = pairs_of(tag, base, new)
    if not len(pairs.steps):
        spans = (
            f"{x.steps.min():,} to {x.steps.max():,}" for x in (base.curves[tag], new.curves[tag])
        )
        verdict = rows.NO_COMMON_STEP if check.is_judged else rows.NOT_JUDGED
        return Row(tag, verdict, note="steps {} against {}".format(*spans))
    rounding = base.rounding.get(tag, 0) + new.rounding.get(tag, 0)
    with np.errstate(all="ignore"):
        row = _on_common_steps(tag, pairs, check, rounding, base.curves[tag])
    if not check.is_judged:
        return row._replace(verdict=rows.NOT_JUDGED, step=None)
    base_curve, new_curve = in_order(base.curves[tag]), in_order(new.curves[tag])
    if (bad := _first_new_nan(base_curve, new_curve)) is not None:
        step = int(new_curve.steps[bad])
        if row.step is None or step <= row.step or row.note:
            value = next(iter(base_curve.values[base_curve.steps == step].tolist()), None)
            found = {"step": step, "base": value, "new": float(new_curve.values[bad]), "note": None}
            return row._replace(verdict=rows.NOT_FINITE, **found)  # type: ignore[arg-type]
    if not row.has_failed and ends_early(base_curve, new_curve):
        return ended_early(row, int(base_curve.steps[-1]), int(new_curve.steps[-1]))
    first, end, last_common = (
        int(base_curve.steps[0]),
        int(base_curve.steps[-1]),
        int(pairs.steps[-1]),
    )
    if not row.has_failed and end - last_common > _MOST_UNSEEN * (end - first):
        note = f"none after step {last_common:,} of {end:,}"
        return row._replace(verdict=rows.NO_COMMON_STEP, note=note)
    return row


def ended_early(row: Row, base_end: int, new_end: int) -> Row:
    note = f"at step {new_end:,} of {base_end:,}"
    return row._replace(verdict=rows.ENDS_EARLY, step=new_end, base=None, new=None, note=note)


def _on_common_steps(tag: str, pairs: Pairs, check: Check, rounding: float, curve: Series) -> Row:
    steps, base, new = pairs
    row = Row(tag, rows.EQUAL, None, float(base[-1]), float(new[-1]), len(steps), 0.0)
    if np.array_equal(base, new) and not curve.metric.depends_on_the_machine:
        return row
    equal = pairs.are_equal
    gaps = np.where(equal, 0, abs(new - base))
    if gaps[widest := int(np.nan_to_num(gaps, nan=0).argmax())] > 0:
        row = row._replace(largest_gap=float(gaps[widest]), largest_gap_step=int(steps[widest]))
    if summary := summary_of(curve, check):
        base_number, new_number = (summed_up(values, curve, check) for values in (base, new))
        gap = (
            check.sign * (new_number - base_number) if check.sign else abs(new_number - base_number)
        )
        row = row._replace(base=base_number, new=new_number, note=summary)
        if base_number == new_number or (base_number != base_number and new_number != new_number):
            return row._replace(verdict=rows.EQUAL if all_true(equal) else rows.CLOSE)
        if np.isfinite(base_number) and gap <= check.allowance(base_number) + rounding:
            return row._replace(verdict=rows.NOT_WORSE if check.sign else rows.CLOSE)
        if check.sign and np.isfinite(new_number) and not np.isfinite(base_number):
            return row._replace(verdict=rows.NOT_WORSE)
        return row._replace(verdict=rows.WORSE if check.sign else rows.DIFFERS, step=int(steps[-1]))
    is_close = np.isfinite(base) & (gaps <= check.atol + rounding + check.rtol * abs(base))
    if all_true(fits := equal | is_close):
        return row._replace(verdict=rows.EQUAL if all_true(gaps <= rounding) else rows.CLOSE)
    at = int(fits.argmin())
    return row._replace(
        verdict=rows.DIFFERS, step=int(steps[at]), base=float(base[at]), new=float(new[at])
    )


def summary_of(curve: Series, check: Check) -> str | None:
    """Say which one number stands for a curve, or return None if all its points count."""
    if curve.metric.depends_on_the_machine:
        return f"median of the last {check.last:,}" if check.last else "median"
    if check.last:
        return f"mean of the last {check.last:,}"
    return "last value" if check.sign else None


def summed_up(values: Array, curve: Series, check: Check) -> float:
    """Return the number that `summary_of` describes."""
    if not curve.metric.depends_on_the_machine:
        return float(values[-(check.last or 1) :].mean())
    values = values[-(check.last or len(values)) :]
    finite = values[np.isfinite(values)]
    return float(np.median(finite)) if len(finite) else np.nan


def _first_new_nan(base: Series, new: Series) -> int | None:
    """Return the row of the first NaN or infinity that the base does not have too.

    At a step that the base lacks, it counts as having one if its points on both sides are.
    """
    bad = np.flatnonzero(~np.isfinite(new.values))
    if not len(bad):
        return None
    steps, is_bad = new.steps[bad], ~np.isfinite(base.values)
    first, stop = base.steps.searchsorted(steps), base.steps.searchsorted(steps, "right")
    bad_before = np.append(0, is_bad.cumsum())
    between_bad = is_bad[(first - 1).clip(0)] & is_bad[first.clip(max=len(base) - 1)]
    is_known = np.where(stop > first, bad_before[stop] > bad_before[first], between_bad)
    return None if all_true(is_known) else int(bad[is_known.argmin()])


def ends_early(base: Series, new: Series) -> bool:
    """Whether a curve stops short of another, by more than logging more rarely explains."""
    shortfall = int(base.steps[-1]) - int(new.steps[-1])
    if shortfall <= 0:
        return False
    shared = base.steps[(base.steps >= new.steps[0]) & (base.steps <= new.steps[-1])]
    logs_as_often = len(new) < 2 or len(new) >= len(shared)
    return logs_as_often or shortfall >= median(np.diff(new.steps))
