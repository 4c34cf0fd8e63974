"""Charts as characters."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from eventio.arrays import Array
from eventio.lazy import require
from eventio.showing.charts import MARK_SYMBOLS, Charts, Line, Style
from eventio.showing.labels import short_labels
from eventio.showing.scatter import Scatter
from eventio.text import printable, shorten_name

_LONGEST_LEGEND = 30
_COLOURS = (33, 208, 34, 160, 135, 130, 205, 244, 142, 37)
_MARKS = "•x+o*#@%=~"


def terminal_charts(
    charts: Charts, style: Style, size: tuple[int, int], colour: bool
) -> Iterator[str]:
    """Yield each chart as text. Users' text stays out of plotext, which would interpret it."""
    numbers, signs, labels = charts.numbers(), charts.signs(style), charts.labels()
    for lines in charts.panels(style):
        plotext, figure = _empty_figure(size)
        tags = list(dict.fromkeys(line.tag for line in lines))
        title = shorten_name(printable(style.title or ", ".join(tags)), size[0])
        keys, xs, ys = [], [], []
        for position, line in enumerate(lines):
            number = (numbers[line.name] if len(tags) == 1 else position) % len(_COLOURS)
            code = _COLOURS[number] if colour else None
            mark = "braille" if colour or len(lines) == 1 else _MARKS[number]
            few = line.within(style.xlim).sampled(4 * size[0])
            edges = (edge for band in few.bands for edge in band)
            for y, symbol in [*((edge, "·") for edge in edges), (few.y, mark)]:
                for x_part, y_part in _stretches(few.x, y, style):
                    xs.append(x_part)
                    ys.append(y_part)
                    marker = plotext.marker(symbol, code)
                    signal = figure.signal(x_part.tolist(), y_part.tolist(), marker=marker)
                    figure.draw(signal.lines(symbol != "·"))
            for at, height, what in few.marks:
                for x_part, y_part in _stretches(np.array([at * 1.0]), np.array([height]), style):
                    marker = plotext.marker(MARK_SYMBOLS[what], code)
                    figure.draw(figure.signal(x_part.tolist(), y_part.tolist(), marker=marker))
            key = "━" if mark == "braille" else mark
            key = f"\x1b[38;5;{code}m{key}\x1b[0m" if colour else key
            label = f"{labels[line.name]}: {line.tag}" if len(tags) > 1 else labels[line.name]
            label += _remarks(line, signs)
            keys.append((key, shorten_name(printable(label), size[0] - 3)))
        if not ys:
            yield f"{title}: no value that can be drawn"
            continue
        _set_ticks(figure.ruler("x"), np.concatenate(xs), style.log_x)
        _set_ticks(figure.ruler("y"), np.concatenate(ys), style.log_y)
        picture = figure.build().string(colorless=not colour).rstrip()
        x_label = printable(style.xlabel or charts.x_label)[: size[0]].center(size[0]).rstrip()
        captions = (caption[: size[0]] for caption in charts.all_captions())
        yield "\n".join([title, picture, x_label, *_legend(keys, size[0]), *captions])


def terminal_scatter(scatter: Scatter, style: Style, size: tuple[int, int]) -> str:
    """Return a scatter as text. Categories go by their numbers, which a line below explains."""
    log_x = (style.log_x or scatter.log_x) and not scatter.categories
    log_y = style.log_y or scatter.log_y
    xs = np.array([point.x + bool(scatter.categories) for point in scatter.points])
    ys = np.array([np.nan if point.y is None else point.y for point in scatter.points])
    is_lost, is_shown = np.isnan(ys), ((xs > 0) | (not log_x)) & ~((ys <= 0) & log_y)
    title = shorten_name(printable(style.title or scatter.y_label), size[0])
    if not (is_shown & ~is_lost).any():
        return f"{title}: no value that can be drawn"
    xs, ys, is_lost = xs[is_shown], ys[is_shown], is_lost[is_shown]
    xs, ys = np.log10(xs) if log_x else xs, np.log10(ys) if log_y else ys
    ys[is_lost] = np.nanmin(ys) if scatter.sign < 0 else np.nanmax(ys)
    plotext, figure = _empty_figure(size)
    for rows, mark in (~is_lost, "•"), (is_lost, "×"):
        if rows.any():
            marker = plotext.marker(mark, None)
            figure.draw(figure.signal(xs[rows].tolist(), ys[rows].tolist(), marker=marker))
    _set_ticks(figure.ruler("x"), xs, log_x)
    _set_ticks(figure.ruler("y"), ys, log_y)
    keys = [(f"{n}:", x) for n, x in enumerate(short_labels(scatter.categories).values(), 1)]
    if keys:
        figure.ruler("x").ticks(places := list(range(1, len(keys) + 1)), list(map(str, places)))
    x_label = printable(style.xlabel or scatter.x_label)[: size[0]].center(size[0]).rstrip()
    legend = _legend(keys, size[0]) if keys else ()
    picture = figure.build().string(colorless=True).rstrip()
    return "\n".join([title, picture, x_label, *legend, *scatter.captions_on(log_x, log_y)])


def _empty_figure(size: tuple[int, int]) -> tuple[Any, Any]:
    plotext = require("plotext", "plot")
    plotext.terminal.limit(False, False)
    figure = plotext.figure
    figure.clear()
    figure.theme("colorless")
    figure.plot_size(*size)
    return plotext, figure


def _stretches(x: Array, y: Array, style: Style) -> Iterator[tuple[Array, Array]]:
    """Yield a line's unbroken parts within the limits, as logarithms on a log scale."""
    known = (y > 0 if style.log_y else y == y) & (x == x)
    for values, limits in ((x, style.xlim), (y, style.ylim)):
        low, high = (np.nan if limit is None else limit for limit in limits or (None, None))
        known &= ~(values < low) & ~(values > high)
    rows = np.flatnonzero(known)
    for part in filter(len, np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)):
        yield (
            np.log10(x[part]) if style.log_x else x[part].astype(np.float64),
            np.log10(y[part]) if style.log_y else y[part],
        )


def _remarks(line: Line, signs: dict[str, int]) -> str:
    remarks = ["diverged"] if line.diverged else []
    if line.counts is not None and line.counts[-1] < line.runs:
        row = np.flatnonzero(line.counts != line.counts[-1])[-1:] + 1
        remarks.append(f"{line.counts[-1]} from {_position(line.x[row[0] if len(row) else 0])} on")
    if line.full_tag in signs:
        x, y = line.best(signs[line.full_tag])
        remarks.append(f"best {y:.4g} at {_position(x)}")
    return "".join(f", {remark}" for remark in remarks)


def _position(x: float) -> str:
    return f"{x:,.0f}" if abs(x) >= 100 else f"{x:.3g}"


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
