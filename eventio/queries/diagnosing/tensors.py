"""The rule `gradient`, on what `add_parameters` logs of each tensor.

When one tensor goes wrong, the others follow within a step or two. So each sort of trouble is one
finding, which names the tensor that went first, and of several at one step the likeliest cause:

    a gradient explodes or vanishes     the one that changed most; `gradients.py` finds those
    a weight jumps                      the one that grew most
    values are NaN or infinite          a weight before any gradient, since it spoils them all;
                                        then the one whose finite values had grown most

Mixed precision lets gradients overflow by design, and then skips the step. So a short overflow is
no finding, and what the other gradients were at such a step does not count.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from eventio.arrays import HUGE, Array, median
from eventio.model import parameter_tags
from eventio.model.parameter_tags import MAX, NON_FINITE, RMS, WEIGHT, ParameterTag
from eventio.model.series import Series, by_step, passes, take
from eventio.queries.diagnosing.findings import GRADIENT, Finding, finding, step_at
from eventio.queries.diagnosing.gradients import first_of
from eventio.queries.diagnosing.non_finite import beyond_overflows
from eventio.text import count

_HISTORY, _LEAST_HISTORY = 100, 5  # values
_JUMP = 2  # times the highest of a weight's history
_SUDDEN = 10  # times its fastest change in that history
# Shares of a typical tensor's size. A weight that begins at zero is still finding its own.
_NEGLIGIBLE_GRADIENT, _NEGLIGIBLE_WEIGHT = 1e-4, 0.5
_WORDS = {RMS: "root mean square", MAX: "largest magnitude"}


class _Failure(NamedTuple):
    """A tensor's first stretch of values that are not finite. The least is the one to name."""

    step: int
    is_gradient: bool
    calm: float  # the more its finite values had grown, the lower
    tag: str


class Tensors:
    """The series that `add_parameters` has logged in one training."""

    def __init__(self, curves: list[Series], restarts_of: Callable[[Series], list[int]]) -> None:
        self._restarts_of = restarts_of
        self._by_tag = {series.tag: series for series in curves}
        self._curves: dict[tuple[bool, str], list[Series]] = {}  # by is_weight and statistic
        for series in curves:
            tag = _parsed(series)
            self._curves.setdefault((tag.quantity == WEIGHT, tag.statistic), []).append(series)

    def _of_weights(self, statistic: str) -> list[Series]:
        return self._curves.get((True, statistic), [])

    def _of_gradients(self, statistic: str) -> list[Series]:
        return self._curves.get((False, statistic), [])

    @property
    def gradients(self) -> list[Series]:
        """The root mean square of each gradient, without the steps at which any overflowed."""
        bad = [x.steps[x.values > 0] for x in self._of_gradients(NON_FINITE)]
        curves = self._of_gradients(RMS)
        if not any(map(len, bad)):
            return curves
        skipped = np.unique(np.concatenate(bad))
        return [take(x, ~np.isin(x.steps, skipped)) for x in curves]

    @property
    def negligible_gradient(self) -> float:
        return _NEGLIGIBLE_GRADIENT * _typical(self._of_gradients(RMS))

    def find_jumps(self) -> Iterator[Finding]:
        """Yield one finding for all weights that have jumped."""
        largest: dict[ParameterTag, tuple[float, Finding]] = {}  # of each tensor's statistics
        for statistic in RMS, MAX:
            least = _NEGLIGIBLE_WEIGHT * _typical(self._of_weights(statistic))
            for series in self._of_weights(statistic):
                if jump := _first_jump(series, least):
                    tensor = _parsed(series)._replace(statistic="")
                    both = jump, largest.get(tensor, jump)
                    largest[tensor] = min(both, key=lambda x: (x[1].step, -x[0]))
        if largest:
            yield first_of(list(largest.values()))

    def find_non_finite(self, losses: list[Series]) -> Iterator[Finding]:
        """Yield one finding for the tensors that have recovered, and one for the others."""
        weights, gradients = self._of_weights(NON_FINITE), self._of_gradients(NON_FINITE)
        is_lost = any(x.values[-1] > 0 for x in weights) or any(x.has_diverged for x in losses)
        found: dict[bool, dict[_Failure, Finding]] = {True: {}, False: {}}  # by `recovered`
        for series in weights + gradients:
            for row, back in self._bad_stretches(series, is_lost):
                step = int(series.steps[row])
                calm = -self._growth(series, step)
                failure = _Failure(step, series.metric.is_gradient, calm, series.tag)
                found[back is not None][failure] = _described(series, row, back)
        yield from (_first_failure(failures) for failures in found.values() if failures)

    def _bad_stretches(self, series: Series, is_lost: bool) -> Iterator[tuple[int, int | None]]:
        """Yield the first row and the row of recovery of a past failure, and of a lasting one.

        If the training is lost, even a short overflow at its end is no work of mixed precision.
        """
        is_bad = series.values > 0
        if not is_bad.any():
            return
        good, bad = (~is_bad).nonzero()[0], is_bad.nonzero()[0]
        end = int(good[-1]) + 1 if len(good) else 0  # from which it is bad for good
        if series.metric.is_gradient:
            starts = [0, *series.steps.searchsorted(self._restarts_of(series)).tolist()]
            bad = beyond_overflows(bad, starts)
        if len(bad) and bad[0] < end:
            yield int(bad[0]), int(good[good.searchsorted(bad[0])])
        if end < len(series) and (is_lost or (len(bad) and bad[-1] >= end)):
            yield end, None

    def _growth(self, counts: Series, step: int) -> float:
        """Return how far a tensor's last finite magnitude up to a step lay above its usual one."""
        largest = self._by_tag.get(str(_parsed(counts)._replace(statistic=MAX)))
        if largest is None:
            return 0
        values = largest.values[(largest.steps <= step) & (largest.values > 0)][-_HISTORY:]
        return float(values[-1]) / median(values) if len(values) else 0


def _parsed(series: Series) -> ParameterTag:
    tag = parameter_tags.parse(series.tag)
    assert tag
    return tag


def _typical(curves: list[Series]) -> float:
    """Return the size that a middling tensor had early on, before anything went wrong."""
    early = (series.values[: _HISTORY // 5] for series in curves)
    sizes = [median(positive) for values in early if len(positive := values[values > 0])]
    return median(np.array(sizes)) if sizes else 0


def _first_jump(weight: Series, least: float) -> tuple[float, Finding] | None:
    """Return a weight's first jump to at least some size, with the factor by which it grew."""
    for one_pass in passes(take(weight, weight.values > 0), _LEAST_HISTORY + 1):
        series = by_step(one_pass)
        values = series.values.clip(max=HUGE)
        has_doubled = (values[1:] >= _JUMP * values[:-1]) & (values[1:] >= least)
        for row in (has_doubled.nonzero()[0] + 1).tolist():
            rows = slice(max(row - _HISTORY, 0), row + 1)
            if row < _LEAST_HISTORY or not _is_jump(series.steps[rows], values[rows]):
                continue
            before, after = float(values[row - 1]), float(values[row])
            is_back = bool(weight.values[-1] < _JUMP**0.5 * before)
            words = (
                f"jumped at {step_at(series, row)}: its {_WORDS[_parsed(weight).statistic]} "
                f"went from {before:.3g} to {after:.3g}"
            )
            words += ". It has come back" if is_back else ""
            return after / before, finding(series, GRADIENT, row, words, is_back)
    return None


def _is_jump(steps: Array, values: Array) -> bool:
    """Whether the last value is far above the others, and got there far faster than they moved."""
    speeds = abs(np.diff(values)) / np.diff(steps.astype(float)).clip(1)
    is_high = values[-1] >= _JUMP * values[:-1].max()
    return bool(is_high and speeds[-1] >= _SUDDEN * speeds[:-1].max())


def _described(series: Series, row: int, back: int | None) -> Finding:
    words = f"counts {series.values[row]:,.0f} NaN or infinite at {step_at(series, row)}, and "
    words += "has not recovered" if back is None else f"recovered at {step_at(series, back)}"
    return finding(series, GRADIENT, row, words, back is not None)


def _first_failure(failures: dict[_Failure, Finding]) -> Finding:
    """Return the finding that stands for all. It says if others failed at the very same step."""
    first = min(failures)
    steps = {x.tag: x.step for x in sorted(failures, reverse=True) if x.tag != first.tag}
    at_once = sum(step == first.step for step in steps.values())
    message = failures[first].message
    if at_once:
        message += f"; {count(at_once, 'more tensor')} failed at that step"
    if later := len(steps) - at_once:
        message += f"; {count(later, 'more tensor')} followed"
    return dataclasses.replace(failures[first], message=message)
