"""Each histogram as a row of numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError
from eventio.kinds.histogram import Histogram
from eventio.model.run import Run
from eventio.model.selection import Selection
from eventio.model.series import Series
from eventio.model.snapshot import Snapshot
from eventio.model.table import Table
from eventio.text import describe

# What a plot draws: the median, and bands from the outside in.
BAND_QUANTILES = 0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0
MEASURES = "count", "non_finite", "min", "max", "mean", "std", "norm"


def check_quantiles(quantiles: Sequence[float]) -> None:
    if not all(isinstance(q, int | float) and 0 <= q <= 1 for q in quantiles):
        raise InputError(f"quantiles is {describe(quantiles)}; use numbers from 0 to 1")


def measure_histograms(
    snapshot: Snapshot, runs: Sequence[Run], wanted: Selection, quantiles: Sequence[float] = ()
) -> Table:
    """Read some runs' histograms. Each value of the table's series is a row of numbers.

    Such a row has `MEASURES`, then `BAND_QUANTILES`, and then the quantiles that were asked for.
    """
    table = snapshot.empty_table([run.name for run in runs])
    all_quantiles = np.array([*BAND_QUANTILES, *quantiles])
    for run in runs:
        for kind, tag in run.keys:
            if kind == Histogram.kind and wanted.has_tag(tag, run.part):
                histograms: Iterable[Histogram] = run.values(kind, tag)  # type: ignore[assignment]
                if rows := [(x.step, measures(x, all_quantiles), x.wall_time) for x in histograms]:
                    columns = map(np.array, zip(*rows, strict=True))
                    table.series[run.name, tag] = Series(run.name, tag, *columns)
    if whole_runs := snapshot.whole_runs(runs):
        table.whole_runs = measure_histograms(snapshot.whole, whole_runs, wanted, quantiles)
    return table


def measures(histogram: Histogram, quantiles: Array) -> list[float]:
    """Return `MEASURES` and then the quantiles. Values are taken to fill their bucket evenly."""
    edges, counts, size = histogram.edges, histogram.counts, histogram.count
    known = [size, math.nan if (x := histogram.non_finite) is None else x]
    filled = np.flatnonzero(counts > 0)
    if not (size > 0 and len(filled)):
        return known + [math.nan] * (5 + len(quantiles))
    with np.errstate(all="ignore"):
        edges = np.fmin(np.fmax(edges, histogram.min), histogram.max)
        left, right, counts = edges[filled], edges[filled + 1], counts[filled]
        total, squares = histogram.sum, histogram.sum_squares
        if total is None or squares is None:  # as from TensorFlow 2
            total = float(counts @ (left / 2 + right / 2))
            squares = counts @ ((left * left + left * right + right * right) / 3)
        mean = np.float64(total) / size
        std = np.sqrt(np.maximum(squares / size - mean * mean, 0))
        ranks, ends = quantiles * counts.sum(), counts.cumsum()
        bucket = ends[:-1].searchsorted(ranks)
        rest = (ends[bucket] - ranks) / counts[bucket]
        cuts = left[bucket] * rest + right[bucket] * (1 - rest)
        return [*known, histogram.min, histogram.max, mean, std, np.sqrt(squares), *cuts.tolist()]
