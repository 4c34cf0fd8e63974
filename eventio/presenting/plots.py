"""Curves as a picture, or as characters."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from eventio.analysis.reduction import Reduction, Statistics
from eventio.analysis.series import smoothed
from eventio.analysis.table import ScalarTable
from eventio.analysis.thinning import Thinner
from eventio.arrays import Array
from eventio.lazy import require
from eventio.logs.run_names import run_order
from eventio.text import count, printable, shorten_name

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")

_PICTURE_POINTS = 4000
_LARGEST = 1e300  # beyond it, the arithmetic of axes overflows
_LONGEST_LEGEND = 30
_TERMINAL_COLOURS = (33, 208, 34, 160, 135, 130, 205, 244, 142, 37)
_TERMINAL_MARKS = "•x+o*#@%=~"


@dataclass(frozen=True, slots=True)
class Style:
    x: Literal["step", "time"]
    smoothing: float
    log_scale: bool


@dataclass(slots=True)
class Line:
    """A curve that may have a band around it. NaN marks what cannot be drawn."""

    label: str
    x: Array
    y: Array
    band: tuple[Array, Array] | None = None

    def thinned(self, limit: int) -> Line:
        thinner = Thinner(len(self.y), limit)
        thinner.feed(self.y)
        rows = thinner.chosen()
        band = self.band and (self.band[0][rows], self.band[1][rows])
        return Line(self.label, self.x[rows], self.y[rows], band)


Charts = dict[str, list[Line]]  # by tag


def charts_of(source: ScalarTable | Reduction, style: Style) -> Charts:
    """A reduction is drawn as its mean, with a band of one standard deviation."""

    def drawable(values: Array) -> Array:
        values = smoothed(values, style.smoothing)
        return np.where(
            (abs(values) < _LARGEST) & ((values > 0) | (not style.log_scale)), values, np.nan
        )

    charts: Charts = {}
    for (name, tag), curve in sorted(source.items(), key=lambda item: item[0][1]):
        item: Any = curve
        x = item.steps if style.x == "step" else item.wall_times - item.wall_times.min()
        if isinstance(source, ScalarTable):
            line = Line(name, x, drawable(item.values))
        else:
            band = (
                drawable(_lower_edge(item, style)),
                drawable(item.mean + np.nan_to_num(item.std)),
            )
            line = Line(
                f"{name} ({count(len(source.groups[name]), 'run')})", x, drawable(item.mean), band
            )
        charts.setdefault(tag, []).append(line)
    return charts


def _lower_edge(curve: Statistics, style: Style) -> Array:
    """A log scale cannot reach below zero, so there the band ends at the lowest run."""
    edge: Array = curve.mean - np.nan_to_num(curve.std)
    return np.where(edge > 0, edge, curve.min) if style.log_scale else edge


def _labels(charts: Charts) -> dict[str, int]:
    """A number for each run, so that it has the same colour in every chart."""
    labels = sorted({line.label for lines in charts.values() for line in lines}, key=run_order)
    return {label: number for number, label in enumerate(labels)}


def _x_label(style: Style) -> str:
    return "step" if style.x == "step" else "seconds since the first point"


def save_picture(charts: Charts, style: Style, path: Path) -> None:
    matplotlib = require("matplotlib", "plot")
    columns = min(math.ceil(math.sqrt(len(charts))), 4)
    rows = math.ceil(len(charts) / columns)
    numbers = _labels(charts)
    with (
        matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Data has no positive values")
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the box in its place says as much
        size = 5 * columns + 2, 3.6 * rows
        figure = require("matplotlib.figure").Figure(size, dpi=130, layout="constrained")
        handles = {}
        for position, (tag, lines) in enumerate(charts.items(), 1):
            axes = figure.add_subplot(rows, columns, position)
            for line in lines:
                handles[line.label] = _draw(
                    axes, line.thinned(_PICTURE_POINTS), numbers[line.label]
                )
            axes.set_title(shorten_name(printable(tag), 60))
            axes.set_xlabel(_x_label(style))
            axes.locator_params("x", integer=style.x == "step")
            axes.grid(alpha=0.3)
            if style.log_scale:
                _use_log_scale(axes)
        shown = list(numbers)[:_LONGEST_LEGEND]
        legend = figure.legend(
            [handles[label] for label in shown],
            ["…"] * len(shown),  # given here, a label with a leading "_" would be dropped
            loc="outside right upper",
            title=f"{len(shown)} of {len(handles)}" if len(shown) < len(handles) else None,
            fontsize="small" if len(shown) <= 15 * rows else "xx-small",
            frameon=False,
        )
        for text, label in zip(legend.get_texts(), shown, strict=True):
            text.set_text(shorten_name(printable(label), 40))
        figure.savefig(path)


def _draw(axes: Any, line: Line, number: int) -> Any:
    colour, dashes = f"C{number % 10}", ("-", "--", ":")[number // 10 % 3]
    (handle,) = axes.plot(line.x, line.y, color=colour, linestyle=dashes, linewidth=1.3)
    known = np.pad(line.y == line.y, 1)
    alone = known[1:-1] & ~known[:-2] & ~known[2:]  # no line reaches these
    axes.plot(line.x[alone], line.y[alone], "o", color=colour, markersize=4)
    if line.band:
        axes.fill_between(line.x, *line.band, color=colour, alpha=0.2, linewidth=0)
    return handle


def _use_log_scale(axes: Any) -> None:
    """The default tick labels are typeset as mathematics, which is switched off."""
    ticker = require("matplotlib.ticker")
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    narrow = high < 10 * low
    axes.yaxis.set_minor_formatter(ticker.StrMethodFormatter("{x:g}" if narrow else ""))


def terminal_charts(
    charts: Charts, style: Style, size: tuple[int, int], colour: bool
) -> Iterator[str]:
    """Each chart as text. Users' text stays out of plotext, which would interpret it."""
    plotext = require("plotext", "plot")
    plotext.terminal.limit(False, False)
    numbers = _labels(charts)
    for tag, lines in charts.items():
        figure = plotext.figure
        figure.clear()
        figure.theme("colorless")
        figure.plot_size(*size)
        figure.label(_x_label(style))
        keys, xs, ys = [], [], []
        for line in (line.thinned(4 * size[0]) for line in lines):
            number = numbers[line.label] % len(_TERMINAL_COLOURS)
            code = _TERMINAL_COLOURS[number] if colour else None
            mark = "braille" if colour or len(lines) == 1 else _TERMINAL_MARKS[number]
            for y, symbol in [*((edge, "·") for edge in line.band or ()), (line.y, mark)]:
                known = (y == y) & np.isfinite(line.x)
                xs.append(line.x[known].astype(np.float64))
                ys.append(np.log10(y[known]) if style.log_scale else y[known])
                if known.any():
                    marker = plotext.marker(symbol, code)
                    signal = figure.signal(xs[-1].tolist(), ys[-1].tolist(), marker=marker)
                    figure.draw(signal.lines(symbol != "·"))
            key = "━" if mark == "braille" else mark
            key = f"\x1b[38;5;{code}m{key}\x1b[0m" if colour else key
            keys.append((key, shorten_name(printable(line.label), size[0] - 3)))
        if not sum(map(len, ys)):
            yield f"{printable(tag)}: no value that can be drawn"
            continue
        _set_ticks(figure.ruler("x"), np.concatenate(xs), False)
        _set_ticks(figure.ruler("y"), np.concatenate(ys), style.log_scale)
        picture = figure.build().string(colorless=not colour)
        yield "\n".join([printable(tag), picture.rstrip(), *_legend(keys, size[0])])


def _set_ticks(ruler: Any, values: Array, logarithms: bool) -> None:
    ticker = require("matplotlib.ticker", "plot")
    low, high = values.min(), values.max()
    ticks = ticker.MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
    if logarithms and high - low < 3:
        decades = np.arange(np.floor(low), np.ceil(high) + 1)
        ticks = np.log10([1, 2, 5]) + decades[:, None] if high - low > 0.7 else ticks
    shown = [x for x in np.ravel(ticks).tolist() if low <= x <= high] or [low]
    numbers = [10**x if logarithms else x for x in shown]
    labels = ([f"{x:.{digits}g}" for x in numbers] for digits in range(3 if logarithms else 7, 18))
    ruler.ticks(shown, next((x for x in labels if len(set(x)) == len(x)), numbers))


def _legend(keys: list[tuple[str, str]], width: int) -> Iterator[str]:
    shown = keys[:_LONGEST_LEGEND]
    cell = max(len(label) for _, label in shown) + 2
    cells = (f"{key} {label:<{cell}}" for key, label in shown)
    while row := list(itertools.islice(cells, max(width // (cell + 2), 1))):
        yield "".join(row).rstrip()
    if len(keys) > len(shown):
        yield f"and {len(keys) - len(shown)} more"
