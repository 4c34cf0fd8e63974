"""Charts as a matplotlib figure. Text from logs is never typeset as mathematics."""

from __future__ import annotations

import dataclasses
import io
import math
import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from eventio.errors import InputError
from eventio.lazy import require
from eventio.model.training import FORK, RESTART
from eventio.showing.charts import Charts, Line, Style, tick_labels
from eventio.showing.labels import short_labels
from eventio.showing.scatter import Scatter
from eventio.storage import PathLike
from eventio.storage.staging import staged_file
from eventio.storage.suffixes import suffix_of
from eventio.text import no_such, printable, shorten_name

if TYPE_CHECKING:
    import matplotlib
    from matplotlib import figure, ticker
else:
    matplotlib, figure, ticker = (
        require(f"matplotlib{name}", "plot") for name in ("", ".figure", ".ticker")
    )

_PICTURE_SUFFIXES = ".png", ".svg", ".pdf"
_SIZE = 6.4, 4.2  # inches
_LONGEST_TICK = 14
_PICTURE_POINTS = 4000
_LONGEST_LEGEND = 60  # as many as there are looks
_NARROW = 4.5  # inches, below which a legend inside would cover the curves
_LEGEND_ROW, _LEGEND_CHARACTERS = 0.19, 14  # inches; and characters in an inch
_MOST_COUNT_MARKS = 4
_LABEL_WIDTH = 0.06  # as a share of the line
_DASHES = "-", "--", "-.", (0, (5, 1, 1, 1, 1, 1)), (0, (9, 2)), (0, (2, 2.5))
PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
# Publishers refuse matplotlib's default, Type 3.
_TRUETYPE: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}


class Figure(figure.Figure):
    """A figure that belongs to no window, shows in a notebook, and embeds TrueType fonts."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        _save(super(), *arguments, **options)

    def _repr_png_(self) -> bytes:
        self.savefig(picture := io.BytesIO(), format="png")
        return picture.getvalue()


def _save(picture: Any, *arguments: Any, **options: Any) -> None:
    with matplotlib.rc_context(_TRUETYPE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the box in its place says as much
        picture.savefig(*arguments, **options)


def check_picture_name(output: PathLike) -> None:
    if suffix_of(output) not in _PICTURE_SUFFIXES:
        raise InputError(f"the output is {str(output)!r}; end it in .png, .svg or .pdf")


def _style(options: dict[str, Any], output: PathLike | None) -> Style:
    known = [field.name for field in dataclasses.fields(Style)]
    for name in options.keys() - known:
        raise TypeError(no_such("keyword", name, [*known, "ax", "output"]))
    if output is not None:
        check_picture_name(output)
    return Style(**options)


def written(picture: Any, output: PathLike | None) -> Any:
    if output is not None:
        with staged_file(output, overwrite=True) as draft:
            _save(picture, draft)
    return picture


def draw_scatter(
    scatter: Scatter, ax: Any = None, output: PathLike | None = None, **options: Any
) -> Any:
    style = _style({"log_x": scatter.log_x, "log_y": scatter.log_y} | options, output)
    if scatter.categories:
        style = dataclasses.replace(style, log_x=False)
    picture = (
        Figure(style.size or _SIZE, dpi=130, layout="constrained")
        if ax is None
        else ax.figure.figure
    )
    axes = ax or picture.add_subplot()
    _set_scales(axes, style)
    sound = [point for point in scatter.points if point.y is not None]
    _, xs, ys, spreads = zip(*sound, strict=True) if sound else [()] * 4
    axes.scatter(xs, ys, 28, "C0", alpha=0.8, linewidths=0, zorder=3)
    if any(spreads):
        axes.errorbar(xs, ys, spreads, fmt="none", color="C0", linewidth=1)
    if lost := [point.x for point in scatter.points if point.y is None]:
        edge = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        axes.plot(lost, [float(scatter.sign >= 0)] * len(lost), "x", color="C3", **edge)
    if scatter.sign and sound:
        best = min(sound, key=lambda point: scatter.sign * (point.y or 0))
        label = short_labels(point.name for point in scatter.points)[best.name]
        axes.plot(best.x, best.y, "*", color="black", markersize=9, zorder=5)
        is_on_the_right = 2 * sum(x < best.x for x in xs) > len(xs)
        side = "right" if is_on_the_right else "left"
        _note(axes, f"{label}: {best.y:.4g}", (best.x, best.y), "black", side)
    label_axes(axes, scatter.x_label, style, [scatter.y_label], alone=True)
    if scatter.categories:
        ticks = short_labels(scatter.categories, _LONGEST_TICK).values()
        axes.set_xticks(
            range(len(ticks)), list(ticks), rotation=30 if len(ticks) > 4 else 0, **PLAIN_TEXT
        )
        axes.set_xlim(style.xlim or (-0.5, len(ticks) - 0.5))
    elif style.log_x:
        _label_log_axis(axes.xaxis)
    if style.title is None:
        captions = scatter.captions_on(style.log_x, style.log_y)
        axes.set_title("; ".join(captions), fontsize="small", pad=10, **PLAIN_TEXT)
    return written(picture, output)


def draw(charts: Charts, ax: Any = None, output: PathLike | None = None, **options: Any) -> Any:
    style = _style(options if ax is None else options | {"together": True}, output)
    panels, signs, numbers = charts.panels(style), charts.signs(style), charts.numbers()
    columns = min(math.ceil(math.sqrt(len(panels))), 4)
    rows = math.ceil(len(panels) / columns)
    size = style.size or (_SIZE if len(panels) == 1 else (5 * columns, 3.6 * rows + 0.6))
    picture = Figure(size, dpi=130, layout="constrained") if ax is None else ax.figure.figure

    keys: dict[tuple[int, str], Any] = {}
    labels = charts.labels()
    for position, lines in enumerate(panels, 1):
        axes = ax or picture.add_subplot(rows, columns, position)
        tags = list(dict.fromkeys(line.tag for line in lines))
        _set_scales(axes, style)
        for line in lines:
            number, nth = numbers[line.name], tags.index(line.tag)
            colour, dashes = (nth, nth // 10) if len(numbers) == 1 else (number, nth + number // 10)
            look: dict[str, Any] = {
                "color": f"C{colour % 10}",
                "linestyle": _DASHES[dashes % len(_DASHES)],
            }
            if any(what == FORK for _, _, what in line.marks):  # its parent's colour shows over it
                look["zorder"] = 1.9
            label = labels[line.name] if len(tags) == 1 else f"{labels[line.name]}: {line.tag}"
            sample = line.within(style.xlim).sampled(_PICTURE_POINTS)
            keys[number, label] = _draw_line(axes, sample, look)
        for tag in dict.fromkeys(line.full_tag for line in lines if line.full_tag in signs):
            _mark_best(axes, [line for line in lines if line.full_tag == tag], signs[tag])
        label_axes(axes, charts.x_label, style, tags, alone=len(panels) == 1)
    if style.title and len(panels) > 1:
        picture.suptitle(style.title)
    in_order = {label: keys[number, label] for number, label in sorted(keys)}
    _add_legend(
        axes if len(panels) == 1 else None, picture, in_order, charts, may_grow=not style.size
    )
    return written(picture, output)


def _draw_line(axes: Any, line: Line, look: dict[str, Any]) -> Any:
    """Draw a line and return its handle. Where a group is down to fewer runs, it is dotted."""
    colour, known = look["color"], line.y == line.y
    whole = known if line.counts is None else line.counts == line.runs
    (handle,) = axes.plot(line.x, np.where(whole, line.y, np.nan), linewidth=1.4, **look)
    handle.set_label(printable(line.label).replace("$", r"\$"))  # for a legend of the caller's own
    if (fewer := known & ~whole).any():
        joined = np.convolve(fewer, [1, 1, 1])[1:-1] > 0
        axes.plot(line.x, np.where(joined, line.y, np.nan), ":", color=colour, linewidth=1.4)
    padded = np.pad(known, 1)
    if (alone := known & ~padded[:-2] & ~padded[2:]).any():  # no line reaches these
        axes.plot(line.x[alone], line.y[alone], "o", color=colour, markersize=4)
    for band in line.bands:
        axes.fill_between(line.x, *band, color=colour, alpha=0.2, linewidth=0)
    if line.diverged and known.any():
        last = np.flatnonzero(known)[-1]
        axes.plot(line.x[last], line.y[last], "x", color=colour, markersize=8, markeredgewidth=2)
    for x, y, what in line.marks:
        axes.scatter(
            x, y, 36, "white", marker="D" if what == RESTART else "s", edgecolors=colour, zorder=3
        )
    if line.counts is not None:
        _mark_counts(axes, line, line.counts, colour)
    return handle


def _mark_counts(axes: Any, line: Line, counts: Any, colour: str) -> None:
    """Label each new low in a group's number of runs, or only the first few and the last."""
    since_peak = np.where(np.arange(len(counts)) < counts.argmax(), counts.max(), counts)
    lows = np.flatnonzero(np.diff(np.minimum.accumulate(since_peak), prepend=line.runs) < 0)
    lows = lows[line.y[lows] == line.y[lows]]
    lows = lows[np.diff(lows, append=2 * len(counts)) > len(counts) * _LABEL_WIDTH]
    for row in np.union1d(lows[: _MOST_COUNT_MARKS - 1], lows[-1:]):
        place = line.x[row], line.y[row]
        axes.plot(*place, "|", color=colour, markersize=10, markeredgewidth=1.5)
        _note(axes, f"{counts[row]} of {line.runs}", place, colour)


def _mark_best(axes: Any, lines: list[Line], sign: int) -> None:
    places = [(x, y) for x, y in (line.best(sign) for line in lines) if y == y]
    if places:
        place = min(places, key=lambda x: sign * x[1])
        axes.plot(*place, "*", color="black", markersize=9, zorder=5)
        _note(axes, f"{place[1]:.4g}", place, "black")


def _note(axes: Any, text: str, place: tuple[Any, Any], colour: str, side: str = "center") -> None:
    look: dict[str, Any] = {
        "color": colour,
        "fontsize": "small",
        "ha": side,
        "in_layout": False,
        **PLAIN_TEXT,
    }
    axes.annotate(text, place, (0, 7), textcoords="offset points", **look)


def _set_scales(axes: Any, style: Style) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Data has no positive values")
        axes.set(**{f"{x}scale": "log" for x in "xy" if getattr(style, f"log_{x}")})


def label_axes(axes: Any, x_label: str, style: Style, tags: list[str], *, alone: bool) -> None:
    names = shorten_name(printable(", ".join(tags)), 60)
    texts = {
        axes.set_xlabel: (style.xlabel, shorten_name(printable(x_label), 60)),
        axes.set_ylabel: (style.ylabel, names if alone else ""),
        axes.set_title: (style.title, "") if alone else (None, names),
    }
    for setter, (given, default) in texts.items():
        if given is not None:
            setter(given)
        elif default:
            setter(default, **PLAIN_TEXT)
    axes.margins(y=0.08)
    axes.set(**{name: x for name in ("xlim", "ylim") if (x := getattr(style, name))})
    if axes.get_xscale() == "linear":
        axes.xaxis.set_major_locator(_RoomyLocator(integer=x_label == "step"))
        axes.xaxis.set_major_formatter(_ShortFormatter())
    if style.log_y:
        _label_log_axis(axes.yaxis)
    axes.grid(alpha=0.3)


def _label_log_axis(axis: Any) -> None:
    low, high = sorted(axis.get_view_interval())
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    digits = "23456789" if high < 10 * low else "25" if high < 300 * low else ""
    if axis.axis_name == "x" and high > 30 * low:  # where labels need more room
        digits = ""
    axis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:.0e}"[0] in digits else "")


def _add_legend(
    axes: Any, picture: Any, keys: dict[str, Any], charts: Charts, *, may_grow: bool
) -> None:
    """Put the legend inside a lone chart if it is small. Otherwise the picture grows below."""
    shown = dict(list(keys.items())[:_LONGEST_LEGEND])
    labels = list(map(printable, shown))
    captions, width = charts.all_captions(), picture.get_figwidth()
    if len(shown) < len(keys):
        captions.append(f"{len(shown)} of {len(keys)}")
    if shared := charts.shared_name():
        captions.append(shorten_name(f"names such as {shared}", int(width * _LEGEND_CHARACTERS)))
    options = {"fontsize": "small", "title_fontsize": "small", "alignment": "left"}
    blanks = ["…"] * len(shown)  # given here, a label with a leading "_" would be dropped
    longest = max(map(len, labels + captions))
    is_roomy = len(shown) <= 8 and width >= _NARROW and longest < width * _LEGEND_CHARACTERS / 2
    if axes and (is_roomy or not isinstance(picture, Figure)):
        legend = axes.legend(shown.values(), blanks, title="\n".join(captions), **options)
    else:
        columns = max(int(width * _LEGEND_CHARACTERS / (max(map(len, labels)) + 9)), 1)
        place = {"loc": "outside lower center", "ncols": columns, "frameon": False}
        legend = picture.legend(
            shown.values(), blanks, title="\n".join(captions), **place, **options
        )
        if may_grow:
            rows = math.ceil(len(shown) / columns) + len(captions)
            picture.set_figheight(picture.get_figheight() + _LEGEND_ROW * max(rows - 2, 0))
    legend.get_title().set(**PLAIN_TEXT)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **PLAIN_TEXT)


class _RoomyLocator(ticker.MaxNLocator):
    """Places as many ticks as their labels leave room for."""

    def __call__(self) -> Any:
        characters = self.axis.get_tick_space() * 4.5  # it counts three ems a tick
        for intervals in range(8, 0, -1):
            self.set_params(nbins=intervals, steps=[1, 2, 5, 10], min_n_ticks=1)
            ticks, (low, high) = super().__call__(), sorted(self.axis.get_view_interval())
            room = characters * (ticks[1] - ticks[0]) / (high - low)
            if max(map(len, tick_labels(ticks))) + 2 <= room:
                break
        return ticks


class _ShortFormatter(ticker.Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return tick_labels([x])[0]

    def format_ticks(self, values: Any) -> list[str]:
        return tick_labels(values)
