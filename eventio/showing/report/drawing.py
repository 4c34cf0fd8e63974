"""From the curves of some runs to a page's charts, with their restarts and findings."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from eventio.api.table import ScalarTable
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.loading.holdings import Holdings
from eventio.model.attempts import attempts_of
from eventio.model.series import Series, take
from eventio.queries.diagnosing.findings import Finding
from eventio.queries.grouping import By
from eventio.queries.histograms import HistogramTable
from eventio.showing import charts
from eventio.showing.charts import Charts, Line
from eventio.showing.report.curves import choose_rows, packed
from eventio.showing.report.packing import Packer
from eventio.showing.report.privacy import Scrubber
from eventio.showing.report.runs import Rows
from eventio.showing.report.sheet import Chart, Key

RESTART = "restart"

_MOST_BYTES = 4_500_000  # with Plotly, a page stays under 10 MB
_BYTES_OF_A_VALUE, _TRIES = 5, 3

ChartName = tuple[str, str]  # a kind and a tag


class Drawing(NamedTuple):
    """How curves are drawn, as for `plot`."""

    by: By
    band: str | None
    x: str
    grid: Any
    smooth: float

    @property
    def is_grouped(self) -> bool:
        return self.by is not None or bool(self.band)


class Mark(NamedTuple):
    run: str
    tag: str
    step: int
    what: str  # a restart, or a finding's rule


class _Stroke(NamedTuple):
    """A line in its chart. Each mark is a position, what it marks, and a run's row."""

    chart: Chart
    line: Line
    key: int
    faint: bool
    marks: list[tuple[float, str, int]]


def restarts_in(runs: Iterable[Holdings]) -> Iterator[Mark]:
    for run in runs:
        for writer in attempts_of(run).restarts:
            for key, track in writer.curves.items():
                yield Mark(run.name, key.tag, track.first_step, RESTART)


class Draughtsman:
    """`keys` has one for each row, and then one for each group."""

    def __init__(self, rows: Rows, scrubber: Scrubber) -> None:
        self._rows, self._scrubber = rows, scrubber
        self.keys = [Key(x.label, x.colour, [n]) for n, x in enumerate(rows.rows)]
        self._key_of_group = {x: len(self.keys) + n for n, x in enumerate(rows.members)}
        self.keys += [
            Key(scrubber.name(x), rows.group_colours[x], y) for x, y in rows.members.items()
        ]
        self.charts: dict[ChartName, Chart] = {}
        self._strokes: list[_Stroke] = []
        self._stroke_of: dict[tuple[ChartName, int], _Stroke] = {}  # by chart and row

    def add_scalars(self, table: ScalarTable, tags: list[str], how: Drawing) -> None:
        drawn = charts.of_table(table, None, *how, spikes=True)
        wanted = set(tags)
        drawn.lines = [line for line in drawn.lines if line.tag in wanted]
        if how.smooth and not how.is_grouped:  # behind the smoothed line, so that spikes stay
            raw = charts.of_table(table, None, *how._replace(smooth=0))
            drawn.captions.append("faint: as logged")
            lines = [x for x in raw.lines if x.tag in wanted]
            self._add(Scalar.kind, dataclasses.replace(drawn, lines=lines), faint=True)
        self._add(Scalar.kind, drawn)

    def add_histograms(self, table: HistogramTable, x: str) -> None:
        drawn = charts.of_histograms(table, None, "time" if x == "time" else "step")
        drawn.lines = [line for line in drawn.lines if line.name in self._rows.number_of]
        self._add(Histogram.kind, dataclasses.replace(drawn, captions=[]))

    def _add(self, kind: str, drawn: Charts, *, faint: bool = False) -> None:
        for line in drawn.lines:
            if not (chart := self.charts.get(name := (kind, line.tag))):
                tag, x_label = map(self._scrubber.name, (line.tag, drawn.x_label))
                chart = self.charts[name] = Chart(kind, tag, x_label, drawn.captions)
            key = (self._key_of_group if line.runs else self._rows.number_of)[line.name]
            self._strokes.append(stroke := _Stroke(chart, line, key, faint, []))
            self._stroke_of |= {(name, row): stroke for row in self.keys[key].rows}

    def mark(self, marks: Iterable[Mark | Finding], table: ScalarTable, x: str) -> None:
        """On the line of each one's run or group."""
        points, homes = list[Series](), []
        for mark in marks:
            name, row = self.chart_of(mark, table), self._rows.number_of[mark.run]
            if not (stroke := self._stroke_of.get((name, row))):
                continue
            what = mark.what if isinstance(mark, Mark) else mark.rule
            if name[0] == Scalar.kind:
                series = table[mark.run, mark.tag]
                rows = np.flatnonzero(series.steps == mark.step)[-1:]
                point = take(series, rows[rows > 0] if what == RESTART else rows)  # else it began
                point.tag = str(len(points))  # to know it again, once it is placed
                points.append(point)
                homes.append((stroke, what, row))
            elif x != "time":
                stroke.marks.append((mark.step, what, row))
        for number, placed in table._origin.place(points, x) if points else ():
            stroke, what, row = homes[int(number)]
            stroke.marks.extend((float(at), what, row) for at in placed.x[np.isfinite(placed.x)])

    def chart_of(self, mark: Mark | Finding, table: ScalarTable) -> ChartName:
        return Scalar.kind if (mark.run, mark.tag) in table else Histogram.kind, mark.tag

    def pack(self) -> str:
        """What a value takes is known only once it is packed: irregular times double it."""
        budget = _MOST_BYTES / _BYTES_OF_A_VALUE
        for _ in range(_TRIES):
            if len(text := self._pack(budget)) <= _MOST_BYTES:
                break
            budget *= 0.9 * _MOST_BYTES / len(text)
        return text

    def _pack(self, budget: float) -> str:
        packer, chosen = Packer(), choose_rows([x.line for x in self._strokes], budget)
        for chart in self.charts.values():
            chart.lines, chart.points, chart.points_shown = [], 0, 0
        for (chart, line, key, faint, marks), rows in zip(self._strokes, chosen, strict=True):
            extras = {name: x for name, x in {"faint": faint, "marks": marks}.items() if x}
            chart.lines.append({"key": key, **extras, **packed(line, rows, packer)})
            if not faint:
                chart.points += len(line.x)
                chart.points_shown += len(rows)
        return packer.pack({"keys": self.keys, "charts": [x.lines for x in self.charts.values()]})
