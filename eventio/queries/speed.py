"""How many steps a training made in a second, as a curve. It comes from any log's wall times."""

from __future__ import annotations

import dataclasses

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError
from eventio.model.contents import Key, Track
from eventio.model.metrics import main_curves
from eventio.model.recorded import is_sample_tag
from eventio.model.series import Series, passes, standing
from eventio.model.table import Table
from eventio.model.training import Span

TAG = "steps_per_second"

_STRETCHES = 500  # at the most, over a whole training
_LEAST_SECONDS = 1.0  # of a stretch, since a program may log many steps in one go


def speed_table(table: Table) -> Table:
    """Return a table by training, which has the one tag for each that records its times."""
    table = table.by_training()
    curves: dict[str, dict[Key, Series]] = {}
    for series in map(standing, table.loaded.values()):
        if len(series) > 1 and not is_sample_tag(series.own_tag):
            curves.setdefault(series.run, {})[Key("scalar", series.tag, series.own_tag)] = series
    speeds = {}
    for run in table.runs:
        if own := curves.get(run):
            phases = [own[key] for key in main_curves({k: _tally(x) for k, x in own.items()})]
            if speed := _speed(run, phases, table.spans.get(run, [])):
                speeds[run, TAG] = speed
    if not speeds:
        raise InputError("no curve has steps at different wall times, so there is no speed")
    return dataclasses.replace(table, series=speeds, as_loaded=table.loaded | speeds, smoothing=())


def _tally(series: Series) -> Track:
    steps = series.steps
    return Track(int(steps[0]), int(steps.min()), int(steps.max()), len(steps), 0.0)


def _speed(run: str, phases: list[Series], spans: list[Span]) -> Series | None:
    """Each point is the speed over the stretch that ends there, without any pause at a restart."""
    beginnings = np.sort([began for began, _ in spans])
    pieces: list[tuple[Array, Array, Array]] = []
    for curve in (one for phase in phases for one in passes(phase)):
        is_timed = (curve.wall_times > 0) & np.isfinite(curve.wall_times)
        steps, times = curve.steps[is_timed], curve.wall_times[is_timed]
        if len(steps) < 2:
            continue
        seconds, advance = np.diff(times), np.diff(steps.astype(float))
        writer = beginnings.searchsorted(times, "right")
        counts = (seconds >= 0) & (writer[1:] == writer[:-1])
        worked, advanced = (
            np.append(0, np.where(counts, x, 0).cumsum()) for x in (seconds, advance)
        )
        if not worked[-1]:
            continue
        length = max(worked[-1] / _STRETCHES, min(_LEAST_SECONDS, worked[-1] / 10))
        rows = np.unique(worked // length, return_index=True)[1]
        rates = np.diff(advanced[rows]) / np.diff(worked[rows])
        pieces.append((steps[rows[1:]], rates, times[rows[1:]]))
    return Series(run, TAG, *map(np.concatenate, zip(*pieces, strict=True))) if pieces else None
