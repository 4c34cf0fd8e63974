"""Turning charts' lines into the page's data, with restarts and findings marked on them."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.model.series import Series, changed, take
from eventio.model.table import Table
from eventio.model.training import RESTART
from eventio.queries.axes import along
from eventio.queries.grouping import Group
from eventio.queries.sampling import MOST_SPIKES
from eventio.showing import charts
from eventio.showing.charts import Charts, Drawing, Line, group_label
from eventio.showing.labels import short_labels
from eventio.showing.report.contents import Chart, Key
from eventio.showing.report.packing import Packer
from eventio.showing.report.privacy import Scrubber
from eventio.showing.report.rows import Rows

_MOST_BYTES = 4_500_000  # with Plotly, a page stays under 10 MB
_BYTES_OF_A_VALUE, _TRIES = 5, 3
_MEMBER_SHARE = 0.25  # of the points that other lines get
_MOST_POINTS, _FEWEST_POINTS = 2000, 8

ChartName = tuple[str, str]  # a kind, and a tag as it was logged


class Mark(NamedTuple):
    """A restart or a finding, at a step of a training's series."""

    kind: str
    series: Series
    step: int
    what: str  # RESTART, FORK, or a finding's rule
    finding: int | None = None  # its number

    @property
    def chart(self) -> ChartName:
        return self.kind, self.series.own_tag


class _PageLine(NamedTuple):
    """A line in its chart. Each mark is a position, what it marks, a row and a finding."""

    chart: Chart
    line: Line
    key: int
    faint: bool
    marks: list[tuple[float, str, int, int | None]]
    is_member: bool  # of a group; it is drawn only while a filter leaves part of that group


class ChartBuilder:
    """Builds a page's charts. `keys` has a legend key for each row, then for groups and parts."""

    def __init__(self, rows: Rows, groups: dict[str, Group], scrubber: Scrubber) -> None:
        self._rows, self._groups, self._scrubber = rows, groups, scrubber
        self.keys = [Key(x.label, x.colour, [n], x.name) for n, x in enumerate(rows.rows)]
        self._key_numbers = {(False, name): number for number, name in enumerate(rows.trainings)}
        self._legend: dict[int, list[Line]] = {}  # by key, for those that have a line
        self._group_labels = short_labels(dict.fromkeys(map(scrubber.name, groups)))
        self.charts: dict[ChartName, Chart] = {}
        self._lines: list[_PageLine] = []
        self._lines_of: dict[tuple[ChartName, str], list[_PageLine]] = {}  # by chart and run

    def add_scalars(self, table: Table, tags: list[str], how: Drawing) -> None:
        drawn = charts.of_scalars(table, tags, how)
        if how.smooth and not how.is_grouped:  # behind the smoothed line, so that spikes stay
            drawn.captions.append("faint: as logged")
            as_logged = charts.of_scalars(table, tags, how._replace(smooth=0))
            self._add(Scalar.kind, dataclasses.replace(drawn, lines=as_logged.lines), faint=True)
        self._add(Scalar.kind, drawn)
        if how.is_grouped:
            alone = charts.of_scalars(table, tags, Drawing(x=how.x, smooth=how.smooth))
            grouped = (x for x in alone.lines if ((Scalar.kind, x.tag), x.name) in self._lines_of)
            self._add(
                Scalar.kind, dataclasses.replace(alone, lines=list(grouped)), are_members=True
            )

    def add_histograms(self, table: Table, x: str) -> None:
        drawn = charts.of_histograms(table, None, "time" if x == "time" else "step")
        self._add(Histogram.kind, dataclasses.replace(drawn, captions=[]))

    def _add(
        self, kind: str, drawn: Charts, *, faint: bool = False, are_members: bool = False
    ) -> None:
        for line in drawn.lines:
            if (name := (kind, line.tag)) not in self.charts:
                tag, x_label = map(self._scrubber.name, (line.tag, drawn.x_label))
                captions = list(drawn.captions)
                if absent := drawn.absent.get(line.tag):
                    sizes = {self._scrubber.name(group): n for group, n in absent.items()}
                    captions.append(charts.absence_words(tag, sizes))
                self.charts[name] = Chart(kind, tag, x_label, captions)
            runs = self._groups[line.name].runs if line.runs else [line.name]
            key = self._key(line, runs)
            page_line = _PageLine(self.charts[name], line, key, faint, [], are_members)
            self._lines.append(page_line)
            if not are_members:
                self._legend.setdefault(key, []).append(line)
            for run in runs:
                self._lines_of.setdefault((name, run), []).append(page_line)

    def _key(self, line: Line, runs: list[str]) -> int:
        """Return the number of a line's key, adding it for a group's or a part's first line."""
        is_group = bool(line.runs)
        if (is_group, line.name) not in self._key_numbers:
            self._key_numbers[is_group, line.name] = len(self.keys)
            name = self._scrubber.name(line.name) if is_group else self._rows.names[line.name]
            label = self._group_labels[name] if is_group else self._rows.labels[line.name]
            rows = sorted({self._rows.number_of[run] for run in runs})
            self.keys.append(Key(label, self._rows.colour_of(line.name, is_group), rows, name))
        return self._key_numbers[is_group, line.name]

    def mark(self, marks: Iterable[Mark], table: Table, x: str) -> None:
        """Put each mark on the line of its run or group, in a table by training."""
        points, homes = list[Series](), []
        for mark in marks:
            series = mark.series
            lines = self._lines_of.get((mark.chart, series.own_run), [])
            meaning = mark.what, self._rows.number_of[series.run], mark.finding
            if lines and mark.kind == Scalar.kind:
                found = np.flatnonzero(series.steps == mark.step)[-1:]
                if len(found) and (found[0] or mark.what != RESTART):  # or the curve began there
                    # The tag becomes an index into `homes`, to find the point once it is placed.
                    points.append(changed(take(series, found), tag=str(len(points))))
                    homes.append((lines, meaning))
            elif x != "time":
                for line in lines:
                    line.marks.append((mark.step, *meaning))
        if not points:
            return
        for point in along(table, points, x):
            lines, meaning = homes[int(point.tag)]
            for line in lines:
                line.marks.extend((float(at), *meaning) for at in point.steps if np.isfinite(at))

    def pack(self) -> str:
        """Return the page's numbers, packed. If they are too large, try again with fewer points."""
        budget = _MOST_BYTES / _BYTES_OF_A_VALUE
        for _ in range(_TRIES):
            if len(text := self._pack(budget)) <= _MOST_BYTES:
                break
            budget *= 0.9 * _MOST_BYTES / len(text)
        return text

    def _pack(self, budget: float) -> str:
        packer, samples = Packer(), _sampled(self._lines, budget)
        for chart in self.charts.values():
            chart.lines, chart.members, chart.points, chart.points_shown = [], [], 0, 0
        for page_line, sample in zip(self._lines, samples, strict=True):
            chart, line, key, faint, marks, is_member = page_line
            extras = {"faint": faint, "marks": not faint and marks, "diverged": line.diverged}
            given = {name: value for name, value in extras.items() if value}
            packed = {"key": key, **given, **_packed(sample, packer)}
            (chart.members if is_member else chart.lines).append(packed)
            if not (faint or is_member):
                chart.points += len(line.x)
                chart.points_shown += len(sample.x)
        every = list(self.charts.values())
        return packer.pack(
            {
                "keys": self.keys,
                "legend": self._legend_entries(),
                "charts": [chart.scatter or chart.lines for chart in every],
                "members": [chart.members for chart in every],
            }
        )

    def _legend_entries(self) -> list[tuple[int, str]]:
        """Return the keys that have a line, and those of the rows that no line stands for."""
        drawn = {row for number in self._legend for row in self.keys[number].rows}
        entries = {n: row.label for n, row in enumerate(self._rows.rows) if n not in drawn}
        for number, lines in self._legend.items():
            label = self.keys[number].label
            entries[number] = (
                self._scrubber.name(group_label(label, lines)) if lines[0].runs else label
            )
        return sorted(entries.items(), key=lambda entry: (self.keys[entry[0]].rows[0], entry[0]))


def _sampled(page_lines: list[_PageLine], budget: float) -> list[Line]:
    """Sample all lines until they hold about so many values. Spikes are the last to go."""
    lines, shares = (
        [x.line for x in page_lines],
        [_MEMBER_SHARE if x.is_member else 1 for x in page_lines],
    )
    lengths = np.array([len(line.x) for line in lines], int)
    weights = np.array([1 + 2 * len(line.bands) for line in lines], int)

    def even_values(count: int) -> int:
        counts = np.ceil(count * np.array(shares))
        return int(weights @ np.where(lengths <= 2 * counts, lengths, counts))

    count, spikes, excess = _MOST_POINTS, MOST_SPIKES, 1.0
    while True:
        while count > _FEWEST_POINTS and even_values(count) * excess > budget:
            count = count * 9 // 10
        samples = [
            x.sampled(math.ceil(count * y), spikes) for x, y in zip(lines, shares, strict=True)
        ]
        total = weights @ np.array([len(sample.x) for sample in samples], int)
        if total <= 1.1 * budget or spikes <= _FEWEST_POINTS:
            return samples
        excess = min(total / even_values(count), 1.5 * excess)
        spikes = min(spikes // 4, 2 * count) or 1


def _packed(line: Line, packer: Packer) -> dict[str, Any]:
    """Return a line's columns as `charts.js` takes them."""
    fields: dict[str, Any] = {"x": packer.add(line.x), "y": packer.add(line.y)}
    if line.bands:
        fields["bands"] = [[packer.add(edge) for edge in band] for band in line.bands]
    if line.counts is not None:
        fields |= {"counts": packer.add(line.counts), "runs": line.runs}
    return fields
