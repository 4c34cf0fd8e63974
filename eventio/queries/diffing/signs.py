"""The signs that a series has parted from its first copy at a restart. `resumes.py` asks here."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eventio.arrays import HUGE, Array, all_true, median
from eventio.model.divergence import end_in_nan
from eventio.model.evidence import Curve
from eventio.model.metrics import Role
from eventio.model.series import Series, take
from eventio.queries.diffing.pairs import Pairs, paired

_ROUNDING = 1e-5
_ERRATIC = 0.1  # of its changes; a tag that turns more often is a measurement, whatever its name
_JUMP = 3  # times the largest earlier change
WIDTHS = 3, 10, 30  # values, whose median is a level
_LEAST_HISTORY, _LEAST_BLOCKS, _MOST_BLOCKS = 8, 6, 40
_SIGMAS, _LEAST_SHIFT = 6, 0.05  # the latter as a share of the level

_SAME_BATCHES = 0.95  # the correlation of two copies' changes
_PAIRED_SIGMAS = 5
_PER_MEDIAN_DEVIATION = 1.48  # standard deviations, for normal noise
_RUN_OUT = 0.02  # of a schedule's highest value


class Sign(NamedTuple):
    """How one series has parted. `Parting`, in `resumes.py`, describes the fields."""

    step: int
    words: str
    has_fallen: bool
    level: float | None = None
    is_nan: bool = False


def plan_broken(first: Series, second: Series, *, may_adapt: bool) -> Sign | None:
    """Return where and how a schedule or a counter has left its course, if it has."""
    if not (
        len(second) and all_true(abs(first.values) < HUGE) and all_true(abs(second.values) < HUGE)
    ):
        return None
    changes = np.diff(first.values)
    turns = np.count_nonzero(np.diff(np.sign(changes[changes != 0])))
    is_counter = first.metric.role is Role.COUNTER
    if (changes < 0).any() if is_counter else turns > max(_ERRATIC * len(changes), 2):
        return None
    pairs = paired(first, second)
    if not len(pairs.steps):
        return _jump(take(first, first.steps < second.steps[0]), second)
    margin = _ROUNDING * abs(pairs.base)
    is_a_staircase = np.count_nonzero(changes) <= len(changes) / 2
    if is_counter and not is_a_staircase:  # a count of tokens may grow by another amount each time
        margin = margin + _SIGMAS * changes.std() * np.sqrt(np.arange(1, len(margin) + 1))
    differs = abs(pairs.new - pairs.base) > margin
    at = int(differs.argmax())
    # A rate that drops on a plateau may well do so at another step, once it has begun alike.
    if not differs[at] or (may_adapt and is_a_staircase and not is_counter and at > 0):
        return None
    step, old, new = int(pairs.steps[at]), pairs.base[at], pairs.new[at]
    return Sign(step, f"is {new:.6g} at step {step:,}, and was {old:.6g} the first time", new < old)


def _jump(before: Series, after: Series) -> Sign | None:
    """Return the jump at a restart of which no step was logged twice, if there is one.

    In these values of a schedule, the bar is the restart:

    9  8  7 | 6  5      no: it goes on at its pace
    9  8  7 | 1  2      yes: the warm-up begins again
    9  9  9 | 1  1      no: a constant rate may drop as planned
    2  1  0 | 9  8      no: a schedule that has run out may begin its next cycle
    """
    if len(before) < 3:
        return None
    changes, stride = np.diff(before.values), median(np.diff(before.steps.astype(float)))
    old, highest = float(before.values[-1]), float(before.values.max())
    is_moving = bool(changes[-2:].all())
    pace = abs(changes[-2:]).max() if is_moving else 0
    warms_up = len(after) > 2 and all_true(np.diff(after.values[:3]) > 0)
    for step, new in zip(after.steps[:3].tolist(), after.values[:3].tolist(), strict=True):
        rows_on = max((step - int(before.steps[-1])) / stride, 1)
        if before.metric.role is Role.COUNTER:
            is_jump = new < old or (is_moving and new - old > _JUMP**2 * rows_on * changes.max())
        else:
            # It may also jump as it has before, but a warm-up's rise is no precedent.
            later = changes[int((changes <= 0).argmax()) :] if (changes <= 0).any() else changes
            precedent = abs(later[np.sign(later) == np.sign(new - old)]).max(initial=0)
            usual = max(_JUMP * rows_on * pace, 1.5 * precedent, _LEAST_SHIFT * abs(old))
            is_a_planned_drop = new < old and not (is_moving or warms_up)
            is_a_new_cycle = is_moving and old < _RUN_OUT * highest and new <= 1.01 * highest
            is_jump = abs(new - old) > usual and not (is_a_planned_drop or is_a_new_cycle)
        if is_jump:
            return Sign(step, f"jumps from {old:.6g} to {new:.6g} at step {step:,}", new < old)
        if not warms_up:  # whose first value may lie near the old one by chance
            break
    return None


def turned_nan(first: Series, second: Series) -> Sign | None:
    """Return where a loss turns NaN for good, soon after a restart and unlike its first copy."""
    end = end_in_nan(second) if len(second) else None
    if not end or second.steps.searchsorted(end.step) >= WIDTHS[-1]:
        return None
    was_finite = first.values[first.steps.searchsorted(end.step).clip(max=len(first) - 1)]
    return Sign(end.step, end.words, False, is_nan=True) if np.isfinite(was_finite) else None


def level_shift(first: Series, second: Series) -> Sign | None:
    """Return where and how a loss has shifted, and for a rise the level that it should have.

    It has shifted if the median of its first 3, 10 or 30 values is off by 5%, and by six times what
    such medians waver. If both copies saw the same batches, only their difference's noise counts.
    """
    first, second = (take(x, abs(x.values) < HUGE) for x in (first, second))
    if not len(second):
        return None
    before, pairs = take(first, first.steps < second.steps[0]), paired(first, second)
    history = first.values[: len(before) + WIDTHS[-1]]
    if len(history) < _LEAST_HISTORY:
        return None
    for width in WIDTHS:
        margin, is_repeated = _margin(history, width), len(pairs.steps) >= width
        if is_repeated:
            old = median(pairs.base[:width])
            shift = median(pairs.new[:width] - pairs.base[:width])
            margin = min(margin, _margin_on_the_same_batches(pairs, width))
        elif min(len(before), len(second)) >= width:
            old = max([median(before.values[-width:]), *pairs.base.tolist()])
            shift = max(median(second.values[:width]) - old, 0)
        else:
            continue
        if abs(shift) > (margin := max(margin, _LEAST_SHIFT * abs(old))):
            expected = pairs.base[:width] if is_repeated else old
            values = pairs.new[:width] if is_repeated else second.values[:width]
            row = int((abs(values - expected) > abs(shift) / 2).argmax())
            step = int((pairs.steps if is_repeated else second.steps)[row])
            when = "the first time" if is_repeated else "just before"
            how = f"is about {old + shift:.4g} from step {step:,} on, and was {old:.4g} {when}"
            return Sign(step, how, shift < 0, old + margin / _SIGMAS if shift > 0 else None)
    return None


def _margin_on_the_same_batches(pairs: Pairs, width: int) -> float:
    """Return the narrower margin that holds if both copies saw the same batches, or else infinity.

    Most of a loss's noise is its batches'. What is left is the noise of the copies' difference.
    """
    base, new = pairs.base[:width], pairs.new[:width]
    if width < WIDTHS[1] or not (np.diff(base).std() and np.diff(new).std()):
        return np.inf
    begins_alike = abs(new[0] - base[0]) <= _ROUNDING * abs(base[0])
    if not (begins_alike or np.corrcoef(np.diff(base), np.diff(new))[0, 1] > _SAME_BATCHES):
        return np.inf
    deviation = _PER_MEDIAN_DEVIATION * median(abs(new - base - median(new - base)))
    return float(_PAIRED_SIGMAS * deviation / np.sqrt(width))


def _margin(history: Array, width: int) -> float:
    """Return by how much two levels of so many values may differ by chance.

    That goes by how the curve's own levels have wavered around their trend, since the noise of
    neighbouring values is seldom independent.
    """
    blocks = min(len(history) // width, _MOST_BLOCKS)
    if blocks < _LEAST_BLOCKS:
        width, blocks = 1, min(len(history), _MOST_BLOCKS)
    levels = np.median(history[-blocks * width :].reshape(blocks, width), axis=1)
    return float(_SIGMAS * np.sqrt(2) * Curve(np.arange(blocks), levels).noise)
