"""`HistogramTable`: each histogram as a row of numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError
from eventio.kinds.histogram import Histogram
from eventio.loading.holdings import Holdings
from eventio.model.selection import NameFilter, Names
from eventio.queries.axes import Origin
from eventio.queries.frames import Columns, Gappy, Tabular, joined, repeated
from eventio.text import count, describe

# What a plot draws: the median, and bands from the outside in.
BAND_QUANTILES = 0.0, 0.05, 0.25, 0.5, 0.75, 0.95, 1.0
MEASURES = "wall_time", "count", "non_finite", "min", "max", "mean", "std", "norm"


class HistogramTable(Tabular):
    """A row per histogram: run, tag, step, wall_time, count, non_finite, min, max, mean, std, norm.

    A column such as "q0.5" follows for each quantile that was asked for. The buckets are not kept.
    """

    def __init__(self, quantiles: Sequence[float], origin: Origin) -> None:
        self._asked, self._origin = list(quantiles), origin
        if not all(isinstance(q, int | float) and 0 <= q <= 1 for q in self._asked):
            raise InputError(f"quantiles is {describe(quantiles)}; use numbers from 0 to 1")
        self._curves: dict[tuple[str, str], tuple[Array, Array]] = {}  # steps, and rows of measures

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(run for run, _ in self._curves))

    @property
    def tags(self) -> list[str]:
        return sorted({tag for _, tag in self._curves})

    def __len__(self) -> int:
        return sum(len(steps) for steps, _ in self._curves.values())

    def plot(self, tags: Names = None, *, x: str = "step", **style: Any) -> Any:
        """Each tag's quantiles as bands. The rest is as for `ScalarTable.plot`."""
        from eventio.showing import charts, figures

        return figures.draw(charts.of_histograms(self, tags, x), **style)

    def _add(self, run: str, tag: str, histograms: Iterable[Histogram]) -> None:
        quantiles = np.array([*BAND_QUANTILES, *self._asked])
        if rows := [(x.step, measures(x, quantiles)) for x in histograms]:
            steps, numbers = zip(*rows, strict=True)
            self._curves[run, tag] = np.array(steps), np.array(numbers)

    def _columns(self) -> Columns:
        steps = [x for x, _ in self._curves.values()]
        names = [*MEASURES, *[""] * len(BAND_QUANTILES), *(f"q{q:g}" for q in self._asked)]
        rows = np.concatenate([np.empty((0, len(names))), *(x for _, x in self._curves.values())])
        sizes = np.array(list(map(len, steps)), np.intp)
        measured: Columns = {name: x for name, x in zip(names, rows.T, strict=True) if name}
        left_out = rows[:, MEASURES.index("non_finite")]
        return {
            "run": repeated([run for run, _ in self._curves], sizes),
            "tag": repeated([tag for _, tag in self._curves], sizes),
            "step": joined(steps, np.int64),
            **measured,
            "non_finite": Gappy(np.nan_to_num(left_out).astype(np.int64), np.isnan(left_out)),
        }

    def __repr__(self) -> str:
        sizes = len(self.runs), len(self.tags), len(self)
        return f"HistogramTable({', '.join(map(count, sizes, ('run', 'tag', 'histogram')))})"


def histograms_in(run: Holdings, tags: NameFilter) -> Iterator[tuple[str, Any, int]]:
    """Each tag with its lazy values, and how many were replaced with no marker."""
    for kind, tag in sorted(run.series):
        if kind == Histogram.kind and tags(tag):
            yield tag, *run.values(kind, tag)


def measures(histogram: Histogram, quantiles: Array) -> list[float]:
    """As in `MEASURES`, then the quantiles. Values are taken to fill their bucket evenly."""
    edges, counts, size = histogram.edges, histogram.counts, histogram.count
    known = [histogram.wall_time, size, math.nan if (x := histogram.non_finite) is None else x]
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
