"""One description of charts for every renderer: matplotlib, the terminal, HTML and TensorBoard.

There is one path from series to a chart. The series are smoothed and placed along the x axis. With
groups, their seeds are aligned and reduced to a line with a band. A renderer then asks each line
for a sample of as many points as it has room for.

A chart shows one tag as it was logged, so the parts of a training are lines side by side in it.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import HUGE, Array
from eventio.counts import checked_number
from eventio.errors import AlignmentWarning, DivergenceWarning, EventIOWarning, InputError, warn
from eventio.model.divergence import end_in_nan
from eventio.model.leading import sorted_tags
from eventio.model.names import ancestors, run_order
from eventio.model.selection import Names
from eventio.model.series import Series
from eventio.model.table import Table
from eventio.model.training import FORK, RESTART
from eventio.queries.axes import along, is_tag
from eventio.queries.cells import best_index, sentence_on
from eventio.queries.grouping import By, group_sizes, mixed_words
from eventio.queries.histograms import BAND_QUANTILES, MEASURES
from eventio.queries.reduction import GroupAndTag, Reduced, reduce
from eventio.queries.sampling import MOST_SPIKES, sample_band
from eventio.queries.smoothing import smooth_table
from eventio.queries.statistics import BAND_NAMES, band_of
from eventio.queries.tags import directions, matching, tags_of
from eventio.showing.labels import short_labels
from eventio.text import count, printable, some

MARK_SYMBOLS = {RESTART: "◇", FORK: "□"}
_MOST_NAMED, _MOST_ABSENCES = 8, 3
_INCHES = 0.1, 60  # the shortest and longest side of a picture
_UNITS = (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")


class Drawing(NamedTuple):
    """How series become lines. With `by` or `band`, each group of seeds is one line."""

    by: By = None
    band: str | None = None
    x: str = "step"
    grid: Any = None
    smooth: float = 0

    @property
    def is_grouped(self) -> bool:
        return self.by is not None or bool(self.band)


@dataclass(frozen=True, slots=True)
class Style:
    """How lines look in a picture or in the terminal."""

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

    def __post_init__(self) -> None:
        for inches in () if self.size is None else self.size:
            checked_number("a side of size", inches, *_INCHES)
        for name, ends in {"xlim": self.xlim, "ylim": self.ylim}.items():
            if ends is not None:
                what = f"an end of {name}"
                checked = (x if x is None else checked_number(what, x, -HUGE, HUGE) for x in ends)
                object.__setattr__(self, name, tuple(checked))


@dataclass(slots=True)
class Line:
    """A run's or a group's curve, with bands from the outside in. NaN is what cannot be drawn."""

    name: str
    tag: str  # as it was logged
    full_tag: str  # as its training has it, with any part in front
    x: Array
    y: Array
    wall_times: Array
    bands: list[tuple[Array, Array]] = field(default_factory=list)
    diverged: bool = False
    marks: list[tuple[float, float, str]] = field(default_factory=list)  # at restarts and a fork
    # Only a group has these.
    counts: Array | None = None  # how many seeds each point is of
    runs: int = 0  # how many seeds it has
    with_tag: int = 0  # and how many of them have logged this tag
    mixed: list[str] = field(default_factory=list)  # the settings in which its seeds differ

    @property
    def label(self) -> str:
        return group_label(self.name, [self]) if self.runs else self.name

    def best(self, sign: int) -> tuple[float, float]:
        """Return the best point. A group's must be of all its seeds: a lone survivor is no mean."""
        y = self.y
        if self.counts is not None:
            y = np.where(self.counts == self.counts.max(), y, np.nan)
        row = best_index(y, sign)
        return self.x[row], y[row]

    def drawable(self, style: Style) -> Line:
        """Return the line with NaN for each value that its axes cannot show."""

        def shown(values: Array, log: bool) -> Array:
            return np.where((abs(values) < HUGE) & ((values > 0) | (not log)), values, np.nan)

        x = shown(self.x, style.log_x)
        # A band that reaches below a log scale goes down to the axis.
        bands = [(shown(low, False), shown(high, style.log_y)) for low, high in self.bands]
        y = np.where(x == x, shown(self.y, style.log_y), np.nan)
        marks = [
            x for x in self.marks if (x[0] > 0 or not style.log_x) and (x[1] > 0 or not style.log_y)
        ]
        return dataclasses.replace(self, x=x, y=y, bands=bands, marks=marks)

    def within(self, xlim: tuple[float | None, float | None] | None) -> Line:
        """Return the stretch between the limits of x, with one more point at either end."""
        low, high = (np.nan if limit is None else limit for limit in xlim or (None, None))
        if low > high:
            low, high = high, low
        inside = np.flatnonzero(~(self.x < low) & ~(self.x > high))
        return self._rows(slice(max(inside[0] - 1, 0), inside[-1] + 2)) if len(inside) else self

    def sampled(self, points: int, most_spikes: int = MOST_SPIKES) -> Line:
        """Return about so many even points, and all that stand out or at which the line breaks."""
        edges = self.bands[0] if self.bands else ()
        return self._rows(sample_band(self.y, edges, self.counts, points, most_spikes))

    def _rows(self, rows: Array | slice) -> Line:
        return dataclasses.replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            wall_times=self.wall_times[rows],
            bands=[(low[rows], high[rows]) for low, high in self.bands],
            counts=None if self.counts is None else self.counts[rows],
        )


@dataclass(slots=True)
class Charts:
    x: str
    lines: list[Line]
    captions: list[str] = field(default_factory=list)  # what the lines and bands are
    cautions: list[EventIOWarning] = field(default_factory=list)  # for whoever draws them
    absent: dict[str, dict[str, int]] = field(default_factory=dict)  # see `_absent_groups`

    def all_captions(self) -> list[str]:
        """Return the captions, and a word on the groups that have no line in some chart."""
        words = [printable(absence_words(tag, x)) for tag, x in self.absent.items()]
        if len(words) > _MOST_ABSENCES:
            words[_MOST_ABSENCES:] = ["and groups are missing from further charts"]
        return self.captions + words

    @property
    def tags(self) -> list[str]:
        return sorted_tags({line.tag for line in self.lines})

    @property
    def x_label(self) -> str:
        return axis_words(self.x)

    def panels(self, style: Style) -> list[list[Line]]:
        """Return the lines of each chart as far as they can be drawn, and warn of the rest."""
        if not self.lines:
            raise InputError("there is no curve to draw")
        for caution in self.cautions:
            warn(caution)
        lines = [line.drawable(style) for line in self.lines]
        if hidden := sum(int((x.y != x.y).sum()) for x in lines):
            reasons = "not finite or not positive" if style.log_y or style.log_x else "not finite"
            warn(f"{count(hidden, 'point')} not drawn: {reasons}")
        by_tag: dict[str, list[Line]] = {tag: [] for tag in self.tags}
        for line in lines:
            by_tag[line.tag].append(line)
        panels = list(by_tag.values())
        return [[line for panel in panels for line in panel]] if style.together else panels

    def signs(self, style: Style) -> dict[str, int]:
        """Return which values are better, for each full tag whose best value is to be marked."""
        tags = {line.full_tag: line.tag for line in self.lines}
        return directions(tags, style.minimize, style.maximize)

    def labels(self) -> dict[str, str]:
        """Return what a legend calls each run or group."""
        by_name: dict[str, list[Line]] = {}
        for line in self.lines:
            by_name.setdefault(line.name, []).append(line)
        labels = short_labels(by_name)
        return {
            x: group_label(labels[x], y) if y[0].runs else labels[x] for x, y in by_name.items()
        }

    def shared_name(self) -> str:
        """Return one name in full if the labels leave out what the names share."""
        labels = short_labels(dict.fromkeys(line.name for line in self.lines))
        return next((printable(x) for x, label in labels.items() if label != printable(x)), "")

    def numbers(self) -> dict[str, int]:
        """Number the runs or groups, so that each has the same colour in every chart."""
        names = sorted({line.name for line in self.lines}, key=run_order)
        return {name: number for number, name in enumerate(names)}


def axis_words(x: str) -> str:
    return "seconds since the first point" if x == "time" else x


def seeds_words(with_tag: int, runs: int) -> str:
    return count(runs, "run") if with_tag == runs else f"{with_tag} of {count(runs, 'run')}"


def group_label(name: str, lines: list[Line]) -> str:
    """Return a legend's entry for all the lines of one group, with how many seeds they have."""
    fewest = min(lines, key=lambda line: line.with_tag)
    words = [seeds_words(fewest.with_tag, fewest.runs)]
    if (most := max(line.with_tag for line in lines)) > fewest.with_tag:
        others = {line.tag for line in lines if line.with_tag < most} - {fewest.tag}
        where = f"{fewest.tag} and others" if others else fewest.tag
        words = [seeds_words(most, fewest.runs), f"{fewest.with_tag} of {fewest.runs} in {where}"]
    return f"{name} ({', '.join(filter(None, [*words, mixed_words(fewest.mixed)]))})"


def of_scalars(table: Table, tags: Names, how: Drawing) -> Charts:
    """Describe a chart for each of some tags. By default that is every tag but the x axis."""
    table = table.by_training()
    wanted = set(matching(tags, tags_of(table.series.values())))
    axis = how.x if tags is None and is_tag(how.x) else None
    shown = (x for x in table.series.values() if x.tag in wanted and axis not in (x.tag, x.own_tag))
    table = table.with_series(shown)
    if how.smooth:
        table = smooth_table(table, how.smooth)
    if how.is_grouped:
        charts = _of_groups(reduce(table, how.by, how.grid, how.x), None, how.band or "std")
        charts.absent = _absent_groups(charts.lines, group_sizes(table, how.by))
    elif how.grid is not None:
        raise InputError("a grid aligns the runs of a group; also give by or band")
    else:
        placed = along(table, table.series.values(), how.x)
        charts = Charts(how.x, [_line(table, x, x.values, x.has_diverged) for x in placed])
        for series, line in zip(placed, charts.lines, strict=True):
            line.marks = list(_marks(table, series))
        marked = sorted({what for line in charts.lines for _, _, what in line.marks})
        charts.captions += [f"{MARK_SYMBOLS[what]} {what}" for what in marked]
    if how.smooth:
        charts.captions.append(f"each run smoothed by {how.smooth:g}")
    charts.cautions[:0] = divergences(table.series.values())
    return charts


def _absent_groups(lines: list[Line], sizes: Mapping[str, int]) -> dict[str, dict[str, int]]:
    """Return for each tag the groups of which no training has logged it, with their sizes."""
    drawn: dict[str, set[str]] = {}
    for line in lines:  # a part's line is named `<group>/<part>`
        drawn.setdefault(line.tag, set()).update((line.name, *ancestors(line.name)))
    absent = {tag: {x: n for x, n in sizes.items() if x not in drawn[tag]} for tag in sorted(drawn)}
    return {tag: groups for tag, groups in absent.items() if groups}


def absence_words(tag: str, sizes: Mapping[str, int]) -> str:
    (first, size), *others = sizes.items()
    more = f", and none of {count(len(others), 'more group')}" if others else ""
    return f"{tag}: 0 of {count(size, 'run')} of {first}{more}"


def _marks(table: Table, placed: Series) -> Iterator[tuple[float, float, str]]:
    """Yield the points at which a joined training's later jobs began. Their times identify them."""
    for step, what in table.marks.get((placed.run, placed.tag), ()):
        logged = table.series[placed.run, placed.tag]
        for row in np.flatnonzero(logged.steps == step)[-1:]:
            is_it = (placed.wall_times == logged.wall_times[row]) & (
                placed.values == logged.values[row]
            )
            yield from (
                (placed.steps[at], placed.values[at], what) for at in is_it.nonzero()[0][:1]
            )


def _line(table: Table, series: Series, y: Array, diverged: bool) -> Line:
    name = series.own_run if series.part else table.label(series.run)
    return Line(
        name, series.own_tag, series.tag, series.steps, y, series.wall_times, diverged=diverged
    )


def divergences(curves: Iterable[Series]) -> list[EventIOWarning]:
    """Return one warning on the trainings that have diverged, if any has."""
    by_run: dict[str, str] = {}
    for series in curves:
        if series.run not in by_run and (words := sentence_on(end_in_nan(series))):
            by_run[series.run] = words
    sentences = list(by_run.values())[:_MOST_NAMED]
    if more := list(by_run)[_MOST_NAMED:]:
        sentences.append(f"so did {some(more)}")
    return [DivergenceWarning("; ".join(sentences))] if by_run else []


def of_reduction(reduced: Reduced, tags: Names, band: str) -> Charts:
    charts = _of_groups(reduced, tags, band)
    diverged = (reduced.diverged.get((line.name, line.tag), ()) for line in charts.lines)
    if names := dict.fromkeys(run for runs in diverged for run in runs):
        words = f"these runs end in NaN or infinity: {some(names, _MOST_NAMED)}"
        charts.cautions.insert(0, DivergenceWarning(words))
    return charts


def _of_groups(reduced: Reduced, tags: Names, band: str) -> Charts:
    full_tags = {key: reduced.full_tags.get(key, key[1]) for key in reduced.results}
    wanted = set(matching(tags, {full_tag: key[1] for key, full_tag in full_tags.items()}))
    keys = [key for key, full_tag in full_tags.items() if full_tag in wanted]
    charts = Charts(reduced.x, [band_line(reduced, key, band) for key in keys])
    charts.captions.append(BAND_NAMES.get(band, ""))
    if interpolated := dict.fromkeys(key[1] for key in keys if key in reduced.interpolated):
        charts.captions.append("runs interpolated onto a grid")
        if reduced.x == "step" and not reduced.has_grid:
            words = f"the runs log {some(interpolated)} at different steps, so each is interpolated"
            charts.cautions.append(AlignmentWarning(f"{words}; grid sets the positions"))
    return charts


def band_line(reduced: Reduced, key: GroupAndTag, band: str) -> Line:
    """Return a group's line. Where only one seed has a value, the band is NaN."""
    result, group = reduced.drawn_instead.get(key, reduced.results[key]), reduced.groups[key[0]]
    middle, *edges = band_of(result, band)
    low, high = (np.where(result.count > 1, edge, np.nan) for edge in edges)
    return Line(
        *key,
        full_tag=reduced.full_tags.get(key, key[1]),
        x=result.x,
        y=middle,
        wall_times=result.wall_times,
        bands=[(low, high)],
        diverged=key in reduced.diverged and not np.isfinite(middle[-1]),
        counts=result.count,
        runs=group.size,
        with_tag=reduced.sizes.get(key) or len(group.runs),
        mixed=group.mixed,
    )


def of_histograms(table: Table, tags: Names, x: str) -> Charts:
    """Describe each tag of a table from `measure_histograms` as its median, with quantile bands."""
    if is_tag(x):
        raise InputError(f"x is {x!r}; histograms are drawn along 'step' or 'time'")
    table = table.by_training()
    wanted, lines = set(matching(tags, tags_of(table.series.values()))), []
    for series in along(table, (y for y in table.series.values() if y.tag in wanted), x):
        cuts = series.values[:, len(MEASURES) :].T[: len(BAND_QUANTILES)]
        diverged = bool(series.values[-1, MEASURES.index("non_finite")] > 0)
        lines.append(line := _line(table, series, cuts[len(cuts) // 2], diverged))
        line.bands = [(cuts[number], cuts[-1 - number]) for number in range(len(cuts) // 2)]
    charts = Charts(x, lines, ["histograms: median; 50%, 90% and all values"])
    if names := dict.fromkeys(f"{line.name}: {line.tag}" for line in lines if line.diverged):
        words = f"these histograms end with NaN or infinity: {some(names)}"
        charts.cautions.append(DivergenceWarning(words))
    return charts


def tick_labels(ticks: Iterable[float]) -> list[str]:
    """Return labels that are exact, and as short as a unit such as k or M makes them."""
    numbers = [float(x) for x in ticks]
    largest = max(map(abs, numbers), default=0)
    units = [(size, name) for size, name in _UNITS if largest >= size] if largest >= 1e4 else []
    size, name = units[0] if units and largest < 1e15 else (1, "")
    short = [f"{x / size:.12g}{name if x else ''}" for x in numbers]
    return min(short, [f"{x:,.13g}" for x in numbers], key=lambda x: sum(map(len, x)))
