"""`HistogramTable`: what `load_histograms` returns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from eventio.api.tabular import Tabular, table_from, table_state
from eventio.model.selection import Names
from eventio.model.table import Table
from eventio.pickling import State, public, restored, stored
from eventio.queries.frames import Columns, Gappy, joined, repeated
from eventio.queries.histograms import BAND_QUANTILES, MEASURES
from eventio.text import count


@public
class HistogramTable(Tabular):
    """Statistics of logged histograms, as `load_histograms` returns them, with a row for each.

    The columns are run, tag, step, wall_time, count, non_finite, min, max, mean, std and norm. A
    column such as "q0.5" follows for each quantile that was asked for. The buckets are not kept.
    """

    def __init__(self, table: Table, quantiles: Sequence[float]) -> None:
        self.data, self._quantiles = table, list(quantiles)

    @property
    def runs(self) -> list[str]:
        return self.data.runs

    @property
    def tags(self) -> list[str]:
        return self.data.tags

    def __len__(self) -> int:
        return sum(map(len, self.data.series.values()))

    def plot(self, tags: Names = None, *, x: str = "step", **style: Any) -> Any:
        """Draw each tag's quantiles as bands. The rest is as for `ScalarTable.plot`."""
        from eventio.showing import charts, figures

        return figures.draw(charts.of_histograms(self.data, tags, x), **style)

    def _columns(self) -> Columns:
        series = list(self.data.series.values())
        names = [*MEASURES, *[""] * len(BAND_QUANTILES), *(f"q{q:g}" for q in self._quantiles)]
        rows = np.concatenate([np.empty((0, len(names))), *(x.values for x in series)])
        sizes = np.array(list(map(len, series)), np.intp)
        left_out = rows[:, MEASURES.index("non_finite")]
        return {
            "run": repeated([x.run for x in series], sizes),
            "tag": repeated([x.tag for x in series], sizes),
            "step": joined([x.steps for x in series], np.int64),
            "wall_time": joined([x.wall_times for x in series], float),
            **{name: column for name, column in zip(names, rows.T, strict=True) if name},
            "non_finite": Gappy(np.nan_to_num(left_out).astype(np.int64), np.isnan(left_out)),
        }

    def __getstate__(self) -> State:
        return stored({"table": table_state(self.data), "quantiles": self._quantiles})

    def __setstate__(self, state: Any) -> None:
        state = restored("HistogramTable", state)
        self.data, self._quantiles = table_from(state["table"]), state["quantiles"]

    def __repr__(self) -> str:
        sizes = len(self.runs), len(self.tags), len(self)
        return f"HistogramTable({', '.join(map(count, sizes, ('run', 'tag', 'histogram')))})"
