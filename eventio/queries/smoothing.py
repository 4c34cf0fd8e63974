"""TensorBoard's smoothing: a debiased moving average that passes over NaN and infinity."""

from __future__ import annotations

import numpy as np

from eventio.counts import checked_number
from eventio.model.series import AnySeries, changed
from eventio.model.table import Table


def check_weight(weight: float) -> None:
    checked_number("the smoothing weight", weight, 0, 1, open_ends="high")


def smooth(series: AnySeries, weight: float) -> AnySeries:
    check_weight(weight)
    finite = np.isfinite(series.values)
    average = series.values[finite] * (1 - weight)
    # Each round doubles how far back the average reaches, so there is no loop over points.
    reach = 1
    while reach < len(average) and (decay := weight**reach):
        average[reach:] += decay * average[:-reach]
        reach *= 2
    values = series.values.astype(np.float64)
    values[finite] = average / (1 - weight ** np.arange(1, len(average) + 1))
    return changed(series, values=values)


def smooth_table(table: Table, weight: float) -> Table:
    smoothed = table.changed(lambda x: x.with_series(smooth(y, weight) for y in x.series.values()))
    smoothed.smoothing += (weight,)
    return smoothed
