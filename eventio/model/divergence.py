"""Whether a training has diverged. `status`, `compare`, `top` and the report all ask here.

It has if its main loss ends in NaN or infinity, or does one of these:

    2.6  2.5  9.8  10.4  10.1  10.2 ...     it goes far above its best and stays there
    2.6  2.5  2.9   3.4   4.1   4.9 ...     the same, slowly
    2.6  2.5    0     0     0     0 ...     it drops to exactly 0, as Transformers logs NaN

A loss near zero may well grow tenfold and still be good, and one that has jumped may be on its way
back. So a rise counts only if it has undone most of the training, and is not falling any more. No
rise counts where the goal moves, as in reinforcement learning, a GAN or a curriculum.

The loss's *level* is the median of a twentieth of its values, but of at least 3 and at most 50. A
rise is a divergence if all of these hold:

- The level is 50% above its best, or has lost three quarters of its fall. A held-out loss must be
  ten times its best. The rise must also exceed the noise, and by more if it has not lasted long.
- The level is back above the one that it had after the first tenth of the values, and has lost 2%
  of its whole fall. A thousand times its best counts in any case.
- The loss is not falling again.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from eventio.arrays import HUGE, Array, median
from eventio.model import leading
from eventio.model.metrics import Role, words
from eventio.model.series import Series, passes, standing, switched_on, take

_FAR_ABOVE = 0.5  # of the best level
_FAR_ABOVE_IF_HELD_OUT = 9  # since anything less may be overfitting
_REAL_FALL, _MOST_OF_IT = 0.25, 0.75  # losing most of a real fall is far too, as back to chance
_NOISE_WIDTHS = 4  # by which the rise must also exceed the curve's noise
_FIRST_SHARE = 0.1  # of the values; the loss must be back above the level it had after these
_LEAST_UNDONE = 0.02  # of all that the loss has fallen
_VAST = 1000  # times the best level, which counts however little that is of the whole fall
_STILL_FALLING, _LONG_STAY = 0.2, 200  # of the rise, in the last quarter of so many values
_ROUNDING = 1e-6
_FEWEST_VALUES = 8
_SHORTEST_STAY, _LONGEST_STAY, _STAY_SHARE = 3, 50, 0.05  # in values, and as a share of them
_ZEROS = 3  # in a row
_BEFORE_ZEROS = 10  # values
_ROUNDED_AWAY = 1e-3  # Transformers has rounded losses to four decimals
_NO_SETTINGS = Role.LOSS, Role.TIMING, Role.MACHINE, Role.PARAMETER
_SETS_THE_GOAL = re.compile(
    r"\b(beta(?! [12])|lambda|curriculum|difficulty|stage"
    r"|(kl\w*|loss) (weight|coef\w*|anneal\w*))\b"
)
_GOAL_MOVES_BY = 0.1  # of its setting, at the least


class Divergence(NamedTuple):
    """`series` went wrong at `step`. `words` say how, and follow the tag in a sentence."""

    series: Series
    step: int
    words: str
    is_zero: bool = False


def divergence_of(curves: Collection[Series]) -> Divergence | None:
    """Return how a training has diverged, if it has, given its scalars."""
    if not any(series.metric.is_loss for series in curves):
        return None
    return next(iter(main_losses_in_nan(curves)), None) or of_main_loss(curves)


def main_losses_in_nan(
    curves: Collection[Series], is_loss: leading.IsLoss = leading.is_named_as_loss
) -> list[Divergence]:
    """Return the training loss and the held-out one, if they end in NaN or infinity.

    A single term may be NaN for want of samples, and so may an evaluation that never had a number.
    """
    losses = list(filter(is_loss, curves))
    if not any(series.has_diverged for series in losses):
        return []
    training = leading.training_loss(losses, is_loss)
    held_out = leading.held_out_loss(losses, training, is_loss)
    if training and held_out and not np.isfinite(held_out.values).any():
        held_out = None
    main = list(filter(None, [training, held_out])) or losses
    return list(filter(None, map(end_in_nan, main)))


def end_in_nan(series: Series) -> Divergence | None:
    if not series.has_diverged:
        return None
    finite = np.flatnonzero(np.isfinite(series.values))
    step = int(series.steps[finite[-1] + 1 if len(finite) else 0])
    return Divergence(series, step, f"is not finite from step {step:,} on")


def of_main_loss(
    curves: Collection[Series], is_named_loss: leading.IsLoss | None = None
) -> Divergence | None:
    """Return how the main loss has risen or dropped to zero for good, if it has.

    If the user has named the losses, they are taken to be ones that should fall.
    """
    is_loss = is_named_loss or leading.is_named_as_loss
    loss = leading.training_loss(curves, is_loss) or leading.held_out_loss(curves, None, is_loss)
    if loss is None or len(loss := standing(loss)) < _ZEROS:
        return None
    loss, found = passes(loss)[-1], None  # of several folds, the latest
    if loss.values[-1] == 0:
        zeros_from = int(np.flatnonzero(loss.values).max(initial=-1)) + 1
        found = _drop_to_zero(loss, zeros_from, curves)
        if len(loss) - zeros_from < _ZEROS:
            loss = take(loss, slice(zeros_from))
    found = found or _lasting_rise(loss)
    return None if found and not is_named_loss and _does_goal_move(curves, found) else found


def _does_goal_move(curves: Collection[Series], found: Divergence) -> bool:
    """Whether the loss chases a target, or a term's weight or a curriculum rose as it did."""
    loss = found.series
    if loss.metric.chases_a_target or leading.is_reinforcement_learning(curves):
        return True
    shortly_before = loss.steps[int(loss.steps.searchsorted(found.step)) * 4 // 5]
    for series in curves:
        is_setting = series.metric.role not in _NO_SETTINGS
        if is_setting and not found.is_zero and _SETS_THE_GOAL.search(words(series.tag)):
            then = series.values[max(series.steps.searchsorted(shortly_before) - 1, 0)]
            if series.values[-1] > then + _GOAL_MOVES_BY * abs(then):
                return True
    return False


def _drop_to_zero(loss: Series, row: int, curves: Collection[Series]) -> Divergence | None:
    """A loss that converges also ends at zero, but it falls towards it, or touches it before."""
    before = abs(loss.values[max(row - _BEFORE_ZEROS, 0) : row])
    is_abrupt = False
    if len(before) and before.all():
        last = before[-_SHORTEST_STAY:]
        fall_per_value = (last[0] - last[-1]) / max(len(last) - 1, 1)
        is_abrupt = median(last) > _ROUNDED_AWAY and last[-1] > 1.1 * fall_per_value
    others = (x for x in curves if x.metric.role in (Role.GRADIENT_NORM, Role.LOSS))
    is_nan_beside = any(np.isnan(x.values[-_ZEROS:]).all() for x in others)
    if len(loss) - row < _ZEROS or not (is_abrupt or is_nan_beside):
        return None
    step = int(loss.steps[row])
    how = f"is exactly 0 from step {step:,} on"
    how += f", and was {loss.values[row - 1]:.4g} before" if row else ""
    return Divergence(loss, step, f"{how}. Transformers and others log NaN as 0", is_zero=True)


def _lasting_rise(loss: Series) -> Divergence | None:
    if len(loss) < _FEWEST_VALUES:
        return None
    lowest = float(loss.values.min())
    if loss.values[-1] <= lowest + _REAL_FALL * _MOST_OF_IT * abs(lowest):
        return None  # as for most trainings, and at little cost
    if len(loss := switched_on(loss)) < _FEWEST_VALUES:
        return None

    # The level is the median of each stretch, and the last stretch ends with the curve.
    values = loss.values.clip(-HUGE, HUGE)
    size = min(max(int(len(values) * _STAY_SHARE), _SHORTEST_STAY), _LONGEST_STAY)
    offset = len(values) % size
    stretches = np.sort(values[offset:].reshape(-1, size), axis=1)
    levels = stretches[:, size // 2]
    at_best = int(levels.argmin())
    best, now = float(levels[at_best]), float(levels[-1])
    fall = max(median(values[:_SHORTEST_STAY]), float(levels[0])) - best
    noise = _noise(values[: offset + (at_best + 1) * size][-4 * size :])
    if fall <= 0 and noise <= _ROUNDING * abs(best):
        return None  # what has neither fallen nor wavered is a setting or a count, despite its name
    limit = best + max(_far_above(best, fall, loss.metric.is_held_out), _NOISE_WIDTHS * noise)
    early = float(levels[min(int(len(levels) * _FIRST_SHARE), at_best)])
    has_undone_much = now >= early and now - best > _LEAST_UNDONE * fall
    if stretches[-1, size // 4] <= limit or not (has_undone_much or now > _VAST * abs(best) > 0):
        return None

    row = _first_row_above(values, limit, offset + int(np.flatnonzero(levels <= limit)[-1]) * size)
    if _may_be_luck(values[:row], len(values) - row, now - best) or _is_falling(
        values[row:] - best
    ):
        return None
    step = int(loss.steps[row])
    how = f"has stayed far above its best level, {best:.4g}, since step {step:,}"
    return Divergence(loss, step, f"{how}, and is now {now:.4g}")


def _far_above(best: float, fall: float, is_held_out: bool) -> float:
    """Return by how much a loss must lie above its best level."""
    if is_held_out:
        return _FAR_ABOVE_IF_HELD_OUT * abs(best)
    is_real = fall > _REAL_FALL * abs(best)
    return min(_FAR_ABOVE * abs(best), _MOST_OF_IT * fall if is_real else math.inf)


def _noise(values: Array) -> float:
    """Return about the deviation of some values from their trend."""
    return median(abs(np.diff(values, 2))) / 2 if len(values) > 2 else 0.0


def _first_row_above(values: Array, limit: float, start: int) -> int:
    """Return the row after `start` that best parts the values below a limit from those above."""
    balance = np.cumsum(np.where(values[start:] > limit, 1, -1))
    return min(start + int(balance.argmin()) + 1, len(values) - 1)


def _may_be_luck(before: Array, stay: int, rise: float) -> bool:
    """Whether a few hard batches in a row could make such a rise. A longer stay needs less."""
    changes = abs(np.diff(before[len(before) // 3 :][-_LONG_STAY:]))
    large_change = float(np.quantile(changes, 0.9)) if len(changes) else 0.0
    is_little_known = len(before) < 2 * _FEWEST_VALUES
    widths = _NOISE_WIDTHS * (2 if is_little_known else 1)
    return rise < widths * large_change * math.sqrt(_SHORTEST_STAY / stay)


def _is_falling(excess: Array) -> bool:
    """Whether the last quarter lies below the one before. Soon after a jump, a little counts."""
    quarter = math.ceil(len(excess) / 4)
    if not len(before := excess[-2 * quarter : -quarter]):
        return True
    share = _STILL_FALLING * min(max(len(excess) / _LONG_STAY, 0.1), 1)
    by_chance = 3 * _noise(excess[-2 * quarter - 2 :]) / math.sqrt(quarter)
    least = min(max(share * median(before), by_chance), _STILL_FALLING * median(before))
    return median(before) - median(excess[-quarter:]) > least
