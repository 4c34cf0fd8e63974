"""What a curve is laid out along: steps, its run's own time, or another tag."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true
from eventio.errors import InputError, UnknownNameError, warn
from eventio.model import names as run_names
from eventio.model.series import Series, by_step
from eventio.text import no_such, some

Span = tuple[float, float]


class Placed(NamedTuple):
    """A curve along an axis."""

    run: str
    x: Array
    values: Array
    wall_times: Array


@dataclass(slots=True)
class Origin:
    """The curves as they were loaded. Selecting and smoothing must not move a point."""

    curves: Mapping[tuple[str, str], Series]
    spans: dict[str, list[Span]] = field(default_factory=dict)  # of each writer's points, by run
    folder: str = ""  # the name of the run "."

    def name_of(self, run: str) -> str:
        return self.folder or run if run == "." else run

    def place(self, curves: Iterable[Series], x: str) -> list[tuple[str, Placed]]:
        """Each with its tag, in the order written."""
        if x == "step":
            return [(y.tag, Placed(y.run, y.steps, y.values, y.wall_times)) for y in curves]
        if x == "time":
            return self._along_time(curves)
        if not any(tag == x for _, tag in self.curves):
            raise UnknownNameError(
                no_such("tag", x, ["step", "time", *(k[1] for k in self.curves)])
            )
        placed, lacking = [], {}
        for series in curves:
            if not (axis := self._axis_of(series.run, x)):
                lacking[series.run] = True
                continue
            rows = (series.steps >= axis.steps[0]) & (series.steps <= axis.steps[-1])
            positions = interpolate(axis.steps, axis.values, series.steps[rows])
            known = np.isfinite(positions)
            columns = positions[known], series.values[rows][known], series.wall_times[rows][known]
            placed.append((series.tag, Placed(series.run, *columns)))
        if lacking:
            warn(f"runs without the tag {x!r} are left out: {some(lacking)}")
        return [(tag, curve) for tag, curve in placed if len(curve.x)]

    def _axis_of(self, run: str, tag: str) -> Series | None:
        """A sub-run, as of `add_scalars`, counts the steps of the run around it."""
        while (run, tag) not in self.curves:
            if run == ".":
                return None
            run = run_names.parent(run)
        return by_step(self.curves[run, tag])

    def _along_time(self, curves: Iterable[Series]) -> list[tuple[str, Placed]]:
        spans: dict[str, list[Span]] = {}
        for series in (x for x in self.curves.values() if x.run not in self.spans):
            if np.isnan(series.wall_times).all():
                raise InputError(f"run {series.run!r} has no wall times; use steps or a tag as x")
            span = np.nanmin(series.wall_times), np.nanmax(series.wall_times)
            known = spans.get(series.run, [span])[0]
            spans[series.run] = [(min(known[0], span[0]), max(known[1], span[1]))]
        spans |= self.spans
        return [
            (x.tag, Placed(x.run, _elapsed(x.wall_times, spans[x.run]), x.values, x.wall_times))
            for x in curves
        ]


def _elapsed(times: Array, spans: list[Span]) -> Array:
    """Seconds within the spans, which may overlap."""
    starts, ends = np.array(sorted(spans)).T
    gaps = np.append(0, np.maximum(starts[1:] - np.maximum.accumulate(ends)[:-1], 0)).cumsum()
    seconds: Array = times - starts[0] - gaps[starts.searchsorted(times, "right") - 1]
    return seconds


def ascending(curve: Placed, x: str) -> Placed:
    """With the last value at a position that is repeated."""
    if all_true(curve.x[1:] > curve.x[:-1]):
        return curve
    if x not in ("step", "time") and not all_true(curve.x[1:] >= curve.x[:-1]):
        raise InputError(f"{x!r} goes backwards in run {curve.run!r}, so runs cannot align on it")
    _, from_end = np.unique(curve.x[::-1], return_index=True)
    return Placed(curve.run, *(column[len(curve.x) - 1 - from_end] for column in curve[1:]))


def interpolate(x: Array, y: Array, positions: Array) -> Array:
    """Linearly between neighbours. NaN beyond the ends and next to a NaN, but not on a point."""
    wanted = positions if x.dtype.kind == "f" else _floor(positions)
    left = (x.searchsorted(wanted, "right") - 1).clip(0)  # in x's own type, which spares a copy
    right = np.minimum(left + 1, len(x) - 1)
    with np.errstate(all="ignore"):
        share = (positions - x[left]) / (x[right] - x[left])
        between = np.where(y[left] == y[right], y[left], y[left] * (1 - share) + y[right] * share)
    values = np.where(positions == x[left], y[left], between)
    return np.where((positions >= x[0]) & (positions <= x[-1]), values, np.nan)


def _floor(positions: Array) -> Array:
    whole = positions if positions.dtype.kind == "i" else np.floor(positions).clip(-9e18, 9e18)
    return whole.astype(np.int64)
