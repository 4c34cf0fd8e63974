"""The rule `gradient`."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

import numpy as np

from eventio.queries.diagnosing.findings import GRADIENT, Finding, Rules, Trace
from eventio.text import count

_HISTORY, _LEAST_HISTORY = 100, 3  # histograms
_BEYOND_EXTREME = 2  # how far it must also pass all of its history
_VANISHED_FOR = 3  # histograms in a row, since a batch may leave a layer unused
_CONVERGED = 0.1  # a loss that has fallen to this share takes its gradients with it


def find_gradients(layers: list[Trace], losses: list[Trace], rules: Rules) -> Iterator[Finding]:
    """One finding for all that exploded, and one for all that vanished."""
    for sign, factor in ((1, rules.explosion), (-1, rules.vanishing)):
        found = [x for layer in layers if (x := _first_break(layer, sign, factor, losses))]
        if found:
            _, finding = min(found, key=lambda x: (x[1].step, -x[0]))
            more = f"; {count(len(found) - 1, 'more tag')} followed" if len(found) > 1 else ""
            yield dataclasses.replace(finding, message=finding.message + more)


def _first_break(
    layer: Trace, sign: int, factor: float, losses: list[Trace]
) -> tuple[float, Finding] | None:
    """With its size. In logarithms times `sign`, vanishing is exploding."""
    for trace in layer.part(layer.values >= 0).passes(_LEAST_HISTORY + 1):
        levels, limit = sign * np.log(trace.values.clip(1e-300)), np.log(factor)
        for row in (levels - np.minimum.accumulate(levels) >= limit).nonzero()[0].tolist():
            start = max(row - _HISTORY, 0)
            past = np.sort(levels[start:row][trace.values[start:row] > 0])  # zero is switched off
            if len(past) < _LEAST_HISTORY:
                continue
            usual, ahead = past[len(past) // 2], levels[row : row + _VANISHED_FOR]
            if levels[row] - usual < limit:
                continue
            if sign > 0 and levels[row] - past[-1] < np.log(_BEYOND_EXTREME):
                continue
            stays = len(ahead) == _VANISHED_FOR and ahead.min() - usual >= limit
            then, now = trace.steps[[(start + row) // 2, row]]
            if sign < 0 and (not stays or any(_has_converged(x, then, now) for x in losses)):
                continue
            recovered = bool(levels[-1] - usual < limit / 2 and layer.values[-1] >= 0)
            words = (
                f"{'exploded' if sign > 0 else 'vanished'} at {trace.at(row)}: its root mean "
                f"square is {trace.values[row]:.3g}, and was typically {np.exp(sign * usual):.3g}"
            )
            words += ". It has come back" * recovered
            return levels[row] - usual, trace.finding(GRADIENT, row, words, recovered)
    return None


def _has_converged(loss: Trace, then: int, now: int) -> bool:
    before, after = (loss.values[loss.steps <= step][-1:] for step in (then, now))
    return bool(len(before) and abs(after[0]) <= _CONVERGED * abs(before[0]))
