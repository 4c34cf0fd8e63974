"""`Series`: the points of one tag. It is the one type for a curve, from loading to drawing."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from eventio.arrays import Array, all_true
from eventio.model.metrics import Metric, metric_of
from eventio.model.names import below

AnySeries = TypeVar("AnySeries", bound="Series")

_LAST_ROW = np.array([-1])


@dataclass(slots=True, eq=False, repr=False)
class Series:
    """The steps, values and wall times of one tag, in a run or in a training.

    `abandoned` marks the points that a restart went back past, but has not logged again. It is None
    if there are none. In a training, `part` names the part that the series lies in, if any.

    A series that has been placed along another axis has its positions there as `steps`.
    """

    run: str
    tag: str
    steps: Array
    values: Array
    wall_times: Array
    abandoned: Array | None = field(default=None, kw_only=True)
    part: str = field(default="", kw_only=True)

    def __len__(self) -> int:
        return len(self.steps)

    @property
    def metric(self) -> Metric:
        return metric_of(self.tag)

    @property
    def has_diverged(self) -> bool:
        """Whether it ends in NaN or infinity, and is no mere schedule, counter or timing."""
        return not math.isfinite(self.values[-1]) and self.metric.can_diverge

    @property
    def own_tag(self) -> str:
        """The tag as it was logged, without its part in front."""
        return self.tag.partition(f"{self.part}/")[2] if self.part else self.tag

    def is_named(self, names: Callable[[str], bool]) -> bool:
        """Whether a filter accepts its tag, with or without its part in front."""
        return names(self.tag) or (bool(self.part) and names(self.own_tag))

    @property
    def own_run(self) -> str:
        """The run that it was logged in."""
        return below(self.run, self.part)


def changed(series: AnySeries, **fields: Any) -> AnySeries:
    """Return a copy with some fields replaced. This is `dataclasses.replace`, but quicker."""
    other = object.__new__(type(series))
    for name in series.__dataclass_fields__:
        setattr(other, name, fields[name] if name in fields else getattr(series, name))
    return other


def take(series: AnySeries, rows: Array | slice) -> AnySeries:
    """Return some of the points."""
    abandoned = None if series.abandoned is None else series.abandoned[rows]
    return changed(
        series,
        steps=series.steps[rows],
        values=series.values[rows],
        wall_times=series.wall_times[rows],
        abandoned=abandoned if abandoned is not None and abandoned.any() else None,
    )


def last_point(series: AnySeries) -> AnySeries:
    """Return the last point as a copy, which does not keep the others in memory."""
    return take(series, _LAST_ROW)


def standing(series: AnySeries) -> AnySeries:
    """Return the points that no restart has abandoned."""
    return series if series.abandoned is None else take(series, ~series.abandoned)


def switched_on(series: AnySeries) -> AnySeries:
    """Return the finite points, without the leading zeros of a term that is switched on later."""
    finite = np.isfinite(series.values)
    series = series if all_true(finite) else take(series, finite)
    if len(series) and not series.values[0]:
        return take(series, slice(int(series.values.astype(bool).argmax()), None))
    return series


def by_step(series: AnySeries) -> AnySeries:
    """Return the points sorted by step. Of several at one step, the last is kept."""
    steps = series.steps
    if all_true(steps[1:] > steps[:-1]):
        return series
    _, from_end = np.unique(steps[::-1], return_index=True)
    return take(series, len(steps) - 1 - from_end)


def passes(series: AnySeries, shortest: int = 1, least_fall: float = 0) -> list[AnySeries]:
    """Split a series where its steps go back, as they do for another fold, rank or attempt."""
    steps = series.steps
    falls = (steps[1:] < steps[:-1]).nonzero()[0]
    if not len(falls):
        return [series] if len(steps) >= shortest else []
    starts = [0, *(falls[steps[falls] - steps[falls + 1].astype(float) >= least_fall] + 1).tolist()]
    bounds = zip(starts, [*starts[1:], len(steps)], strict=True)
    return [take(series, slice(a, b)) for a, b in bounds if b - a >= shortest]
