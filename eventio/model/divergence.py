"""Whether a training has diverged. `status`, `compare`, `top` and the report all ask here.

It has if a loss ends in NaN or infinity, or if its main loss does one of these:

    2.6  2.5  9.8  10.4  10.1  10.2 ...     it goes far above its best and stays there
    2.6  2.5  2.9   3.4   4.1   4.9 ...     the same, slowly
    2.6  2.5    0     0     0     0 ...     it drops to exactly 0, as Transformers logs NaN

A loss near zero may well grow tenfold and still be good, and one that has jumped may be on its way
back. So a rise counts only if it has undone most of the training, and is not falling any more. No
rise counts where the goal moves, as in reinforcement learning, a GAN or a curriculum.
"""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true, median
from eventio.model import leading
from eventio.model.metrics import Role, words
from eventio.model.series import Series, passes, take

_FAR_ABOVE = 0.5  # of the best level
_FAR_ABOVE_IF_HELD_OUT = 9  # since anything less may be overfitting
_NOISE_WIDTHS = 4  # by which the rise must also exceed the curve's noise
_FIRST_SHARE = 0.1  # of the values; the loss must be back above the level it had after these
_LEAST_UNDONE = 0.02  # of all that the loss has fallen
_VAST = 1000  # times the best level, which counts however little that is of the whole fall
_STILL_FALLING = 0.2  # of the rise, between the last two quarters of the time since
_ROUNDING = 1e-6
_FEWEST_VALUES = 10
_SHORTEST_STAY, _LONGEST_STAY, _STAY_SHARE = 3, 50, 0.05  # in values, and as a share of them
_ZEROS = 3  # in a row
_BEFORE_ZEROS = 10  # values
_ROUNDED_AWAY = 1e-3  # Transformers has rounded losses to four decimals
_SETS_THE_GOAL = re.compile(
    r"\b(beta|lambda|anneal\w*|curriculum|difficulty|stage|(kl\w*|loss) (weight|coef\w*))\b"
)


class Divergence(NamedTuple):
    """`series` went wrong at `step`. `words` say how, and follow the tag in a sentence."""

    series: Series
    step: int
    words: str
    is_zero: bool = False


def divergence_of(curves: Collection[Series]) -> Divergence | None:
    """Return how a training has diverged, if it has, given its scalars."""
    losses = [series for series in curves if series.metric.is_loss]
    found = next(filter(None, map(end_in_nan, losses)), None)
    return found or (of_main_loss(curves) if losses else None)


def end_in_nan(series: Series) -> Divergence | None:
    if not series.has_diverged:
        return None
    finite = np.flatnonzero(np.isfinite(series.values))
    step = int(series.steps[finite[-1] + 1 if len(finite) else 0])
    return Divergence(series, step, f"is not finite from step {step:,} on")


def of_main_loss(
    curves: Collection[Series], is_loss: leading.IsLoss = leading.is_named_as_loss
) -> Divergence | None:
    """Return how the main loss has risen or dropped to zero for good, if it has."""
    loss = leading.training_loss(curves, is_loss) or leading.held_out_loss(curves, None, is_loss)
    if loss is None or loss.metric.chases_a_target:
        return None
    if loss.abandoned is not None:
        loss = take(loss, ~loss.abandoned)
    loss = passes(loss)[-1] if len(loss) else loss  # of several folds, the latest
    if len(loss) < _ZEROS:
        return None
    found = _drop_to_zero(loss, curves) if loss.values[-1] == 0 else _lasting_rise(loss)
    if not found or leading.is_reinforcement_learning(curves):
        return None
    return found if found.is_zero or not _has_goal_moved(curves, found) else None


def _has_goal_moved(curves: Collection[Series], rise: Divergence) -> bool:
    """Whether the weight of a term, or the stage of a curriculum, went up as the loss did."""
    row = int(rise.series.steps.searchsorted(rise.step))
    before = rise.series.steps[row * 4 // 5]
    for series in curves:
        if _SETS_THE_GOAL.search(words(series.tag)) and not series.metric.is_loss:
            since = series.values[max(series.steps.searchsorted(before) - 1, 0) :]
            if since[-1] > since[0]:
                return True
    return False


def _drop_to_zero(loss: Series, curves: Collection[Series]) -> Divergence | None:
    """A loss that converges also ends at zero, but it falls towards it, or touches it before."""
    row = int(np.flatnonzero(loss.values).max(initial=-1)) + 1
    before = abs(loss.values[max(row - _BEFORE_ZEROS, 0) : row])
    is_abrupt = False
    if len(before) and before.all():
        earlier, later = before[: max(len(before) // 2, 1)], before[len(before) // 2 :]
        is_abrupt = median(later) > max(median(earlier) / 2, _ROUNDED_AWAY)
    norms = (x for x in curves if x.metric.role is Role.GRADIENT_NORM and len(x) >= _ZEROS)
    has_no_gradient = any(not np.isfinite(x.values[-_ZEROS:]).any() for x in norms)
    if len(loss) - row < _ZEROS or not (is_abrupt or has_no_gradient):
        return None
    step = int(loss.steps[row])
    how = f"is exactly 0 from step {step:,} on"
    how += f", and was {loss.values[row - 1]:.4g} before" if row else ""
    return Divergence(loss, step, f"{how}. Transformers and others log NaN as 0", is_zero=True)


def _lasting_rise(loss: Series) -> Divergence | None:
    far = _FAR_ABOVE_IF_HELD_OUT if loss.metric.is_held_out else _FAR_ABOVE
    lowest = loss.values.min()
    if len(loss) < _FEWEST_VALUES or loss.values[-1] <= lowest + far * abs(lowest):
        return None  # as for nearly every training, and at little cost
    finite = np.isfinite(loss.values)
    loss = loss if all_true(finite) else take(loss, finite)
    loss = take(loss, slice(int(loss.values.astype(bool).argmax()) if len(loss) else 0, None))
    if len(loss) < _FEWEST_VALUES:  # leading zeros are those of a term that is switched on later
        return None

    # The level is the median of each stretch, and the last stretch ends with the curve.
    values = loss.values
    size = min(max(int(len(values) * _STAY_SHARE), _SHORTEST_STAY), _LONGEST_STAY)
    offset = len(values) % size
    stretches = np.sort(values[offset:].reshape(-1, size), axis=1)
    levels = stretches[:, size // 2]
    at_best = int(levels.argmin())
    best, now = float(levels[at_best]), float(levels[-1])
    start = median(values[:_SHORTEST_STAY])
    early = float(levels[min(int(len(levels) * _FIRST_SHARE), at_best)])
    until_best = values[: offset + (at_best + 1) * size][-4 * size :]
    noise = median(abs(np.diff(until_best, 2))) / 2 if len(until_best) > 2 else 0
    if start <= best and noise <= _ROUNDING * abs(best):
        return None  # what has neither fallen nor wavered is a setting or a count, despite its name
    limit = best + max(far * abs(best), _NOISE_WIDTHS * noise)
    has_undone_much = now >= early and now - best > _LEAST_UNDONE * (start - best)
    if stretches[-1, size // 4] <= limit or not (has_undone_much or now > _VAST * abs(best) > 0):
        return None

    row = _first_row_above(values, limit, offset + int(np.flatnonzero(levels <= limit)[-1]) * size)
    if _is_falling(values[row:] - best):
        return None
    step = int(loss.steps[row])
    how = f"has stayed far above its best level, {best:.4g}, since step {step:,}"
    return Divergence(loss, step, f"{how}, and is now {now:.4g}")


def _first_row_above(values: Array, limit: float, start: int) -> int:
    """Return the row after `start` that best parts the values below a limit from those above."""
    balance = np.cumsum(np.where(values[start:] > limit, 1, -1))
    return min(start + int(balance.argmin()) + 1, len(values) - 1)


def _is_falling(excess: Array) -> bool:
    quarter = math.ceil(len(excess) / 4)
    before = excess[-2 * quarter : -quarter]
    return not len(before) or median(excess[-quarter:]) < (1 - _STILL_FALLING) * median(before)
