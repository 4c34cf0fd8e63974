"""The rule `gradient`, on the root mean square of each layer. `tensors.py` has the rest of it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eventio.arrays import Array
from eventio.model.metrics import metric_of
from eventio.model.series import Series, passes, take
from eventio.queries.diagnosing.findings import (
    GRADIENT,
    Finding,
    Rules,
    finding,
    followed_by,
    step_at,
)

_HISTORY, _LEAST_HISTORY = 100, 3  # values
_BEYOND_EXTREME = 2  # how far it must also pass all of its history
_VANISHED_FOR = 3  # values in a row, since a batch may leave a layer unused
_CONVERGED = 0.1  # a loss that has fallen to this share takes its gradients with it


def find_gradients(
    layers: list[Series], losses: list[Series], rules: Rules, negligible: float = 0
) -> Iterator[Finding]:
    """Yield one finding for all layers that exploded, and one for all that vanished.

    A tensor's gradient that is `negligible` both before and after a change does not count.
    """
    lost_from = np.inf  # after an explosion that lasts, saturated tensors are no news
    for sign, factor in ((1, rules.explosion), (-1, rules.vanishing)):
        found = [x for y in layers if (x := _first_break(y, sign, factor, losses, negligible))]
        found = [
            x for x in found if x[1].step < lost_from or not metric_of(x[1].tag).is_of_one_tensor
        ]
        if found:
            yield (first := first_of(found))
            lost_from = np.inf if first.recovered else first.step


def first_of(found: list[tuple[float, Finding]]) -> Finding:
    """Return the earliest of some findings, each with its size. Of several, the largest wins."""
    _, first = min(found, key=lambda x: (x[1].step, -x[0]))
    return followed_by(first, len({x.tag for _, x in found}) - 1)


def _first_break(
    layer: Series, sign: int, factor: float, losses: list[Series], negligible: float
) -> tuple[float, Finding] | None:
    """Return a layer's first explosion with its size. With a `sign` of -1, its first vanishing."""
    is_tensor = layer.metric.is_of_one_tensor
    for series in passes(take(layer, layer.values >= 0), _LEAST_HISTORY + 1):
        levels, limit = sign * np.log(series.values.clip(1e-300)), np.log(factor)
        rows = _candidates(levels, series.values > 0, limit, sign)
        if is_tensor:
            rows = _telling(series.values, rows, sign, factor, negligible)
        for row in rows.tolist():
            start = max(row - _HISTORY, 0)
            past = np.sort(levels[start:row][series.values[start:row] > 0])  # zero is switched off
            if len(past) < _LEAST_HISTORY:
                continue
            usual, ahead = past[len(past) // 2], levels[row : row + _VANISHED_FOR]
            if levels[row] - usual < limit:
                continue
            if sign > 0 and levels[row] - past[-1] < np.log(_BEYOND_EXTREME):
                continue
            stays = len(ahead) == _VANISHED_FOR and ahead.min() - usual >= limit
            then, now = series.steps[[(start + row) // 2, row]]
            if sign < 0 and (not stays or any(_has_converged(x, then, now) for x in losses)):
                continue
            recovered = bool(levels[-1] - usual < limit / 2 and layer.values[-1] >= 0)
            words = (
                f"{'exploded' if sign > 0 else 'vanished'} at {step_at(series, row)}: its root "
                f"mean square is {series.values[row]:.3g}, "
                f"and was typically {np.exp(sign * usual):.3g}"
            )
            words += ". It has come back" if recovered else ""
            return levels[row] - usual, finding(series, GRADIENT, row, words, recovered)
    return None


def _candidates(levels: Array, is_on: Array, limit: float, sign: int) -> Array:
    """Return the few rows that could be a break, so that a long curve costs little."""
    lowest = np.minimum.reduceat(np.where(is_on, levels, np.inf), range(0, len(levels), _HISTORY))
    lately = np.minimum(lowest, np.append(np.inf, lowest[:-1])).repeat(_HISTORY)[: len(levels)]
    is_far = levels - lately >= limit
    if sign > 0:
        is_far[1:] &= np.diff(levels) >= np.log(_BEYOND_EXTREME)
    return np.flatnonzero(is_far)


def _telling(values: Array, rows: Array, sign: int, factor: float, negligible: float) -> Array:
    """Leave out the breaks that a healthy tensor has, if it is logged at every step.

    Once a loss is near zero, a hard batch lifts a gradient far, but only to about its old size. An
    expert or a branch may go unused for long. And a bias that a normalisation cancels has nothing
    but rounding errors for a gradient.
    """
    if not len(rows):
        return rows
    highest = np.maximum.accumulate(values)
    if sign > 0:
        least = np.maximum(_BEYOND_EXTREME * highest[rows - 1], negligible)
        return rows.compress(values[rows] >= least)
    from_here_on = np.maximum.accumulate(values[::-1])[::-1]
    is_over = from_here_on[rows] * factor**0.5 <= highest[rows]
    return rows.compress(is_over & (values[rows] > 0) & (highest[rows] >= negligible))


def _has_converged(loss: Series, then: int, now: int) -> bool:
    before, after = (loss.values[loss.steps <= step][-1:] for step in (then, now))
    return bool(len(before) and abs(after[0]) <= _CONVERGED * abs(before[0]))
