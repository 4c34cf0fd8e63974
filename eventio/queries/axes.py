"""Placing series along an axis: their steps, their training's own time, or another tag."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from eventio.arrays import Array, all_true
from eventio.errors import InputError, UnknownNameError, warn
from eventio.model.metrics import Role, metric_of
from eventio.model.names import ancestors
from eventio.model.series import Series, by_step, changed, passes, take
from eventio.model.settings import identity
from eventio.model.table import Table
from eventio.model.training import Span
from eventio.text import no_such, some

# Steps that go back by less than this share of their range are out of order, and no new pass.
_LEAST_FALL = 0.01


def is_tag(x: str) -> bool:
    return x not in ("step", "time")


def is_setting(table: Table, x: str) -> bool:
    """Whether an axis names a hyperparameter of a table by training.

    Many log their rate as a tag too. If they set different rates, it is the setting that is meant.
    """
    values = {identity(hparams[x]) for hparams in table.hparams.values() if x in hparams}
    if not (is_tag(x) and values):
        return False
    is_logged = any(x in (y.tag, y.own_tag) for y in table.loaded.values())
    return not is_logged or (len(values) > 1 and metric_of(x).role is Role.SCHEDULE)


def along(table: Table, series: Iterable[Series], x: str) -> list[Series]:
    """Return series of a table by training, with their positions along `x` as their steps."""
    if x == "step":
        return list(series)
    if x == "time":
        spans = _spans(table)
        return [changed(y, steps=_elapsed(y.wall_times, spans[y.run])) for y in series]

    axes = {(y.run, y.part): y for y in table.loaded.values() if x in (y.tag, y.own_tag)}
    if not axes:
        raise UnknownNameError(no_such("tag", x, ["step", "time", *(k[1] for k in table.loaded)]))
    in_any_part = {run: axis for (run, _), axis in axes.items()}
    placed, lacking = [], {}
    for y in series:
        # A part, or a folder within a run, counts the same steps as the run around it.
        nearest = [(y.run, y.part), *((run, "") for run in (y.run, *ancestors(y.run)))]
        axis = next(filter(None, map(axes.get, nearest)), in_any_part.get(y.run))
        if axis is None:
            lacking[y.run] = True
            continue
        positions = _positions(y, axis, table.spans.get(y.run, []))
        if (known := np.isfinite(positions)).any():
            placed.append(take(changed(y, steps=positions), known))
    if lacking:
        warn(f"runs without the tag {x!r} are left out: {some(lacking)}")
    return placed


def _positions(series: Series, axis: Series, spans: list[Span]) -> Array:
    """Return the axis tag's value at each point's step, or NaN where it has none.

    Where the steps began again, a step has several such values. Each point then takes the one from
    its own pass over the steps.
    """
    extent = float(axis.steps.max()) - float(axis.steps.min())
    axis_passes = passes(axis, least_fall=_LEAST_FALL * extent)
    numbers = _pass_numbers(series, axis_passes, spans, _LEAST_FALL * extent)
    if numbers is None:
        axis = by_step(axis)
        return interpolate(axis.steps, axis.values, series.steps)
    positions = np.full(len(series), np.nan)
    for number, one in enumerate(map(by_step, axis_passes)):
        rows = numbers == number
        positions[rows] = interpolate(one.steps, one.values, series.steps[rows])
    return positions


def _pass_numbers(
    series: Series, axis_passes: list[Series], spans: list[Span], least_fall: float
) -> Array | None:
    """Return which pass of the axis each point belongs to, or None if that cannot matter."""
    if len(axis_passes) == 1:
        return None
    ends = np.array([one.wall_times[-1] for one in axis_passes[:-1]])
    starts = np.array([one.wall_times[0] for one in axis_passes[1:]])
    if all_true(ends < starts):
        # A pass begins with its writer, or else halfway through the pause before it.
        borders = (ends + starts) / 2
        for began, _ in spans:
            borders[(ends < began) & (began <= starts)] = began
        return np.asarray(borders.searchsorted(series.wall_times, "right"))
    own_passes = passes(series, least_fall=least_fall)  # as of ranks, or of points with no times
    if len(own_passes) == len(axis_passes):
        return np.arange(len(own_passes)).repeat(list(map(len, own_passes)))
    return None


def _spans(table: Table) -> dict[str, list[Span]]:
    """Return when each training was at work. A table that came from no log has only its points."""
    spans: dict[str, list[Span]] = {}
    for series in (x for x in table.loaded.values() if x.run not in table.spans):
        if np.isnan(series.wall_times).all():
            raise InputError(f"run {series.run!r} has no wall times; use steps or a tag as x")
        span = np.nanmin(series.wall_times), np.nanmax(series.wall_times)
        known = spans.get(series.run, [span])[0]
        spans[series.run] = [(min(known[0], span[0]), max(known[1], span[1]))]
    return spans | table.spans


def _elapsed(times: Array, spans: list[Span]) -> Array:
    """Return the seconds that had passed within the spans, which may overlap."""
    starts, ends = np.array(sorted(spans)).T
    gaps = np.append(0, np.maximum(starts[1:] - np.maximum.accumulate(ends)[:-1], 0)).cumsum()
    seconds: Array = times - starts[0] - gaps[starts.searchsorted(times, "right") - 1]
    return seconds


def ascending(series: Series, x: str) -> Series:
    """Return a placed series sorted by position. Of several points at one, the last is kept."""
    if is_tag(x) and not all_true(series.steps[1:] >= series.steps[:-1]):
        raise InputError(f"{x!r} goes backwards in run {series.run!r}, so runs cannot align on it")
    return by_step(series)


def interpolate(x: Array, y: Array, positions: Array) -> Array:
    """Interpolate linearly. The result is NaN beyond the ends and next to a NaN."""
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
