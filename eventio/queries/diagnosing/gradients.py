"""The rule `gradient`."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

import numpy as np

from eventio.model.series import Series, passes, take
from eventio.queries.diagnosing.findings import GRADIENT, Finding, Rules, finding, step_at
from eventio.text import count

_HISTORY, _LEAST_HISTORY = 100, 3  # histograms
_BEYOND_EXTREME = 2  # how far it must also pass all of its history
_VANISHED_FOR = 3  # histograms in a row, since a batch may leave a layer unused
_CONVERGED = 0.1  # a loss that has fallen to this share takes its gradients with it


def find_gradients(layers: list[Series], losses: list[Series], rules: Rules) -> Iterator[Finding]:
    """Yield one finding for all layers that exploded, and one for all that vanished."""
    for sign, factor in ((1, rules.explosion), (-1, rules.vanishing)):
        found = [x for layer in layers if (x := _first_break(layer, sign, factor, losses))]
        if found:
            _, first = min(found, key=lambda x: (x[1].step, -x[0]))
            more = f"; {count(len(found) - 1, 'more tag')} followed" if len(found) > 1 else ""
            yield dataclasses.replace(first, message=first.message + more)


def _first_break(
    layer: Series, sign: int, factor: float, losses: list[Series]
) -> tuple[float, Finding] | None:
    """Return a layer's first explosion with its size. With a `sign` of -1, its first vanishing."""
    for series in passes(take(layer, layer.values >= 0), _LEAST_HISTORY + 1):
        levels, limit = sign * np.log(series.values.clip(1e-300)), np.log(factor)
        for row in (levels - np.minimum.accumulate(levels) >= limit).nonzero()[0].tolist():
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


def _has_converged(loss: Series, then: int, now: int) -> bool:
    before, after = (loss.values[loss.steps <= step][-1:] for step in (then, now))
    return bool(len(before) and abs(after[0]) <= _CONVERGED * abs(before[0]))
