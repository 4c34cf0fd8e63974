"""What is to be drawn, whether as a picture or as characters."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eventio.api.table import ScalarTable
from eventio.arrays import Array
from eventio.errors import (
    AlignmentWarning,
    DivergenceWarning,
    EventIOWarning,
    InputError,
    UnknownNameError,
    warn,
)
from eventio.model.names import run_order
from eventio.model.selection import NameFilter, Names
from eventio.model.series import Series
from eventio.queries.cells import best_index, directions, divergence
from eventio.queries.grouping import By
from eventio.queries.histograms import BAND_QUANTILES, MEASURES, HistogramTable
from eventio.queries.reduction import Reduction
from eventio.queries.statistics import BAND_NAMES, DEFAULT_GRID, band_of, on_grid
from eventio.queries.thinning import thinned_rows
from eventio.text import count, no_such, some

_LARGEST = 1e300  # beyond it, the arithmetic of axes overflows
_MOST_NAMED = 8
_UNITS = (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")


@dataclass(frozen=True, slots=True)
class Style:
    log_y: bool = False
    log_x: bool = False
    xlim: tuple[float | None, float | None] | None = None
    ylim: tuple[float | None, float | None] | None = None
    xlabel: str | None = None
    ylabel: str | None = None
    title: str | None = None
    size: tuple[float, float] | None = None  # in inches
    together: bool = False
    minimize: Names = None
    maximize: Names = None


@dataclass(slots=True)
class Line:
    """A run's or a group's curve, with bands from the outside in. NaN is what cannot be drawn."""

    name: str
    tag: str
    x: Array
    y: Array
    bands: list[tuple[Array, Array]] = field(default_factory=list)
    counts: Array | None = None  # of a group: how many runs each point is of
    runs: int = 0  # of a group
    diverged: bool = False

    @property
    def label(self) -> str:
        return f"{self.name} ({count(self.runs, 'run')})" if self.runs else self.name

    def best(self, sign: int) -> tuple[float, float]:
        """x and y. A group's is of as many runs as it ever has: a lone survivor is no mean."""
        y = (
            self.y
            if self.counts is None
            else np.where(self.counts == self.counts.max(), self.y, np.nan)
        )
        row = best_index(y, sign)
        return self.x[row], y[row]

    def drawable(self, style: Style) -> Line:
        def shown(values: Array, log: bool) -> Array:
            return np.where((abs(values) < _LARGEST) & ((values > 0) | (not log)), values, np.nan)

        x = shown(self.x, style.log_x)
        # A band that reaches below a log scale goes down to the axis.
        bands = [(shown(low, False), shown(high, style.log_y)) for low, high in self.bands]
        y = np.where(x == x, shown(self.y, style.log_y), np.nan)
        return dataclasses.replace(self, x=x, y=y, bands=bands)

    def thinned(self, limit: int, xlim: Any = None) -> Line:
        """Within the limits of x. Where the line breaks, or its count changes, is kept."""
        low, high = (x if x is not None else np.nan for x in xlim or (None, None))
        if low > high:
            low, high = high, low
        inside = np.flatnonzero(~(self.x < low) & ~(self.x > high))
        start, stop = (max(inside[0] - 1, 0), inside[-1] + 2) if len(inside) else (0, len(self.x))
        y = self.y[start:stop]
        state = np.where(y == y, 1 if self.counts is None else self.counts[start:stop], 0)
        changes = np.flatnonzero(state[1:] != state[:-1])
        changes = changes[:: -(-len(changes) // limit) or 1]
        rows = start + np.union1d(thinned_rows(y, limit), np.append(changes, changes + 1))
        return dataclasses.replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            bands=[(low[rows], high[rows]) for low, high in self.bands],
            counts=None if self.counts is None else self.counts[rows],
        )


@dataclass(slots=True)
class Charts:
    x: str
    lines: list[Line]
    captions: list[str] = field(default_factory=list)  # what the lines and bands are
    cautions: list[EventIOWarning] = field(default_factory=list)  # for whoever draws them

    @property
    def tags(self) -> list[str]:
        return sorted({line.tag for line in self.lines})

    @property
    def x_label(self) -> str:
        return "seconds since the first point" if self.x == "time" else self.x

    def panels(self, style: Style) -> list[list[Line]]:
        """The lines of each chart, as far as they can be drawn."""
        if not self.lines:
            raise InputError("there is no curve to draw")
        for caution in self.cautions:
            warn(caution)
        lines = [line.drawable(style) for line in self.lines]
        if hidden := sum(int((x.y != x.y).sum()) for x in lines):
            reasons = "not finite" + " or not positive" * (style.log_y or style.log_x)
            warn(f"{count(hidden, 'point')} not drawn: {reasons}")
        by_tag: dict[str, list[Line]] = {tag: [] for tag in self.tags}
        for line in lines:
            by_tag[line.tag].append(line)
        panels = list(by_tag.values())
        return [[line for panel in panels for line in panel]] if style.together else panels

    def signs(self, style: Style) -> dict[str, int]:
        return directions(self.tags, style.minimize, style.maximize)

    def numbers(self) -> dict[str, int]:
        """One for each run or group, so that it has the same colour in every chart."""
        names = sorted({line.name for line in self.lines}, key=run_order)
        return {name: number for number, name in enumerate(names)}


def _chosen(tags: Names, known: Collection[str]) -> NameFilter:
    wanted = NameFilter(tags, "tags")
    for name in wanted.unmatched(known):
        raise UnknownNameError(no_such("tag", name, known))
    return wanted


def divergences(curves: Iterable[Series]) -> list[EventIOWarning]:
    by_run: dict[str, str] = {}
    for series in curves:
        if series.run not in by_run and (words := divergence(series)):
            by_run[series.run] = words
    more = list(by_run)[_MOST_NAMED:]
    sentences = [*list(by_run.values())[:_MOST_NAMED], *[f"so did {some(more)}"] * bool(more)]
    return [DivergenceWarning("; ".join(sentences))] if by_run else []


def of_table(
    table: ScalarTable,
    tags: Names,
    by: By,
    band: str | None,
    x: str,
    grid: Any,
    smooth: float,
    *,
    spikes: bool = False,
) -> Charts:
    wanted = _chosen(tags, table.tags)
    axis = x if tags is None and x not in ("step", "time") else None
    shown = (y for y in table.values() if wanted(y.tag) and y.tag != axis)
    table = table._with(list(shown), table.hparams)
    table = table.smooth(smooth) if smooth else table
    captions = [f"each run smoothed by {smooth:g}"] * bool(smooth)
    cautions = divergences(table.values())
    if by is not None or band:
        charts = _of_reduction(
            table._reduce(by, grid, x, spikes), NameFilter(None, ""), band or "std"
        )
        return Charts(x, charts.lines, charts.captions + captions, cautions + charts.cautions)
    if grid is not None:
        raise InputError("a grid aligns the runs of a group; also give by or band")
    lines = [
        Line(
            table._origin.name_of(y.run), tag, y.x, y.values, diverged=not np.isfinite(y.values[-1])
        )
        for tag, y in table._origin.place(table.values(), x)
    ]
    return Charts(x, lines, captions, cautions)


def of_series(series: Series, x: str, smooth: float) -> Charts:
    table = ScalarTable([series], {}, 0)
    table._origin.folder = series._folder or series.tag
    return of_table(table, None, None, None, x, None, smooth)


def of_reduction(reduction: Reduction, tags: Names, band: str) -> Charts:
    wanted = _chosen(tags, {tag for _, tag in reduction})
    diverged = (runs for (_, tag), runs in reduction._diverged.items() if wanted(tag))
    charts = _of_reduction(reduction, wanted, band)
    if names := dict.fromkeys(run for runs in diverged for run in runs):
        words = f"these runs end in NaN or infinity: {some(names, _MOST_NAMED)}"
        charts.cautions.insert(0, DivergenceWarning(words))
    return charts


def _of_reduction(reduction: Reduction, wanted: NameFilter, band: str) -> Charts:
    lines, keys = [], [key for key in reduction if wanted(key[1])]
    for key in keys:
        uneven = reduction._misaligned.get(key)
        result = on_grid(uneven, DEFAULT_GRID) if uneven else reduction[key]
        middle, *edges = band_of(result, band)
        low, high = (np.where(result.count > 1, edge, np.nan) for edge in edges)
        runs = reduction._sizes.get(key) or len(reduction.groups[key[0]])
        diverged = bool(reduction._diverged.get(key)) and not np.isfinite(middle[-1])
        lines.append(Line(*key, result.x, middle, [(low, high)], result.count, runs, diverged))
    charts = Charts(reduction._x, lines, [BAND_NAMES.get(band, "")])
    if tags := dict.fromkeys(key[1] for key in keys if key in reduction._misaligned):
        interpolated = f"each is interpolated onto {DEFAULT_GRID} positions, which grid sets"
        words = f"the runs log {some(tags)} at different steps, so {interpolated}"
        charts.cautions.append(AlignmentWarning(words))
    if tags or reduction._interpolated.intersection(keys):
        charts.captions.append("runs interpolated onto a grid")
    return charts


def of_histograms(table: HistogramTable, tags: Names, x: str) -> Charts:
    wanted, lines = _chosen(tags, table.tags), []
    if x not in ("step", "time"):
        raise InputError(f"x is {x!r}; histograms are drawn along 'step' or 'time'")
    rows = {key: y for key, y in table._curves.items() if wanted(key[1])}
    times = {key: Series(*key, steps, y[:, 0], y[:, 0]) for key, (steps, y) in rows.items()}
    origin = dataclasses.replace(table._origin, curves=times)
    for tag, placed in origin.place(times.values(), x):
        numbers = rows[placed.run, tag][1]
        cuts = numbers[:, len(MEASURES) :].T[: len(BAND_QUANTILES)]
        middle = len(cuts) // 2
        bands = [(cuts[n], cuts[-1 - n]) for n in range(middle)]
        line = Line(origin.name_of(placed.run), tag, placed.x, cuts[middle], bands)
        line.diverged = bool(numbers[-1, MEASURES.index("non_finite")] > 0)
        lines.append(line)
    charts = Charts(x, lines, ["histograms: median; 50%, 90% and all values"])
    if names := dict.fromkeys(f"{y.name}: {y.tag}" for y in lines if y.diverged):
        words = f"these histograms end with NaN or infinity: {some(names)}"
        charts.cautions.append(DivergenceWarning(words))
    return charts


def tick_labels(ticks: Iterable[float]) -> list[str]:
    """Exact, and as short as a unit such as k or M makes them."""
    numbers = [float(x) for x in ticks]
    largest = max(map(abs, numbers), default=0)
    units = [(size, name) for size, name in _UNITS if largest >= size] if largest >= 1e4 else []
    size, name = units[0] if units and largest < 1e15 else (1, "")
    short = [f"{x / size:.12g}{name * bool(x)}" for x in numbers]
    return min(short, [f"{x:,.13g}" for x in numbers], key=lambda x: sum(map(len, x)))
