"""`plot`."""

from __future__ import annotations

import shutil
import sys
import time
from collections.abc import Sequence
from typing import Annotated, Any

from typer import Option

from eventio.api.logs import Logs
from eventio.api.table import ScalarTable
from eventio.cli.console import say, uses_colour
from eventio.cli.options import Common, Everything, LogPaths, with_common
from eventio.cli.sweep import (
    Axis,
    BandName,
    Grid,
    Smoothing,
    Sweep,
    axis_tag,
    parse_grid,
    tell_of_jobs,
    tell_of_restarts,
)
from eventio.cli.watching import Watch, awaited_logs, keep_drawing
from eventio.errors import InputError, warn
from eventio.model.leading import leading_first
from eventio.model.metrics import LOWER_IS_BETTER
from eventio.model.selection import NameFilter
from eventio.model.series import Series
from eventio.queries.axes import is_setting
from eventio.queries.tags import directions_so_far, matching, tags_of
from eventio.showing import charts, scatter
from eventio.showing.families import in_a_few_words
from eventio.showing.terminal import terminal_charts, terminal_scatter
from eventio.storage.staging import staged_file
from eventio.text import some

_MOST_CHARTS = 24
_CHARTS_ON_A_FEW_SCREENS = 6
_LINES_OF_A_CHART = 15  # at the least, with its title and legend

Limits = Annotated[
    str | None, Option(metavar="A:B", help="Show this axis from A to B. Either may be empty.")
]
Text = Annotated[str | None, Option(metavar="TEXT", help="Use this text in place of the default.")]


@with_common("kind")
def plot(
    common: Common,
    sweep: Sweep,
    paths: LogPaths,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Draw into this .png, .svg or .pdf file, and not into the terminal.",
        ),
    ] = None,
    smooth: Smoothing = 0,
    x: Axis = "step",
    band: BandName = None,
    grid: Grid = None,
    speed: Annotated[
        bool, Option("--speed", help="Draw steps per second, from the wall times.")
    ] = False,
    together: Annotated[bool, Option("--together", help="Draw all tags in one chart.")] = False,
    log_y: Annotated[bool, Option("--log", help="Make the y axis logarithmic.")] = False,
    log_x: Annotated[bool, Option("--log-x", help="Make the x axis logarithmic.")] = False,
    xlim: Limits = None,
    ylim: Limits = None,
    xlabel: Text = None,
    ylabel: Text = None,
    title: Text = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Make the picture W inches wide and H inches high.")
    ] = None,
    watch: Watch = False,
    everything: Everything = False,
) -> None:
    """Draw scalars, or histograms that --tag names, in the terminal or into a picture.

    Grouped runs are drawn as their mean with a band, by default one standard deviation. --min and
    --max mark a tag's best value. With a setting as --x, each training is one point. Without --tag,
    a terminal gets the charts of the six main tags.

    \b
    Examples:
      eventio plot runs --tag train/loss --smooth 0.9 --log
      eventio plot runs --tag 'val/*' --by lr --band ci95 --output val.pdf
      eventio plot runs --x lr --min val/loss
    """
    if speed and common.tag:
        raise InputError("--speed goes by each training's main curve, and takes no --tag")
    if output:
        from eventio.showing import figures

        figures.check_picture_name(output)
    style: dict[str, Any] = {"log_y": log_y, "log_x": log_x, "together": together}
    style |= {"xlabel": xlabel, "ylabel": ylabel, "title": title, "size": _pair("size", size, "x")}
    style |= {"xlim": _pair("xlim", xlim, ":"), "ylim": _pair("ylim", ylim, ":")}
    how = charts.Drawing(sweep.grouping, band, x, parse_grid(grid), smooth)
    wanted, axis = NameFilter(common.tag or None, "tags"), axis_tag(x)
    most_charts = sys.maxsize if everything else _MOST_CHARTS

    def draw_scatters(table: ScalarTable) -> str:
        if band or grid:
            raise InputError(
                f"{x!r} is a setting, so it gives a scatter, which has no band or grid"
            )
        by = sweep.grouping
        compared = table.compare(minimize=sweep.minimize, maximize=sweep.maximize, by=by)
        tags = _results(table, common.tag or sweep.ranked)
        if output and len(tags) > 1:
            raise InputError(
                f"a picture has room for one scatter; name one of {some(tags)} with --tag"
            )
        options = {name: value for name, value in style.items() if value}
        if output:
            with staged_file(output, common.storage_options, overwrite=True, inputs=paths) as draft:
                compared.plot(x, tags[0], output=draft, **options)
            return ""
        room = max(shutil.get_terminal_size().columns, 30), _LINES_OF_A_CHART
        _tell_of_the_rest(tags, most_charts)
        scatters = (scatter.of_comparison(compared, x, tag) for tag in tags[:most_charts])
        return "\n\n".join(terminal_scatter(y, charts.Style(**options), room) for y in scatters)

    def draw(table: ScalarTable, logs: Logs | None, lines: int | None = None) -> str:
        """Draw the charts, and return the text to print. They must fit into `lines`, if given."""
        table = sweep.best(table, smooth)
        if speed:
            table = table.steps_per_second()
        data = table.data.by_training()
        if is_setting(data, x):
            return draw_scatters(table.smooth(smooth) if smooth else table)
        shown = [y for y in data.series.values() if y.is_named(wanted)]
        if not common.tag:
            shown = [y for y in shown if axis not in (y.tag, y.own_tag)]
        if lines is not None and not (output or together):
            most = lines // _LINES_OF_A_CHART
        else:
            is_short = not (everything or output or together or common.tag)
            most = _CHARTS_ON_A_FEW_SCREENS if is_short else most_charts
        drawn = charts.of_scalars(data, _first(shown, most, sweep.ranked), how)
        if logs and common.tag:  # only a tag that is named may be a histogram
            chosen = table if sweep.where or sweep.top else None
            drawn = _with_histograms(drawn, logs, chosen, wanted, most_charts)
        tags = {line.full_tag: line.tag for line in drawn.lines}
        signs = directions_so_far(tags, sweep.minimize, sweep.maximize)
        style["minimize"] = [tag for tag, sign in signs.items() if sign == LOWER_IS_BETTER]
        style["maximize"] = [tag for tag, sign in signs.items() if sign != LOWER_IS_BETTER]
        if output:
            with staged_file(output, common.storage_options, overwrite=True, inputs=paths) as draft:
                figures.draw(drawn, output=draft, **style)
            return f"{output} was drawn at {time.strftime('%H:%M:%S')}" if watch else ""
        columns, height = shutil.get_terminal_size()
        share = (
            height - 8 if lines is None else lines // max(1 if together else len(drawn.tags), 1) - 5
        )
        room = max(columns, 30), max(min(share, 22), 10)
        return "\n\n".join(terminal_charts(drawn, charts.Style(**style), room, uses_colour()))

    # The axis may be a setting, and a filter that named it as a tag would be warned of.
    needed = common.tag and (["*"] if axis else [*common.tag, *sweep.ranked])
    if watch:
        if sweep.where:  # which may name any tag
            needed = None
        logs = awaited_logs(paths, sweep.with_resume(common.reading) | {"tags": needed or None})
        keep_drawing(
            logs, lambda lines: draw(sweep.meeting_conditions(logs.scalars()), logs, lines)
        )
    elif text := draw(*_load(common, sweep, paths, needed)):
        say(text)


def _results(table: ScalarTable, named: list[str]) -> list[str]:
    """Return the tags that are named, or else the main result."""
    tags = tags_of(table.data.by_training().series.values())
    return matching(named, tags) if named else leading_first(tags)[:1]


def _load(
    common: Common, sweep: Sweep, paths: list[str], needed: list[str] | None
) -> tuple[ScalarTable, Logs | None]:
    if not needed:
        return sweep.load(common, paths), None
    with common.working() as keywords:
        logs = Logs.of_trainings(paths, sweep.with_resume(keywords) | {"tags": needed})
    if not logs:
        return sweep.load(common, paths), None  # which says why there is nothing
    table = logs.scalars()
    tell_of_restarts(table.superseded)
    tell_of_jobs(table.data.lineages)
    return sweep.meeting_conditions(table, sweep.reading_outcomes(common, paths)), logs


def _with_histograms(
    drawn: charts.Charts, logs: Logs, chosen: ScalarTable | None, wanted: NameFilter, most: int
) -> charts.Charts:
    runs = None if chosen is None else [*chosen.runs, *chosen.hparams]
    histograms = logs.histograms(runs=runs).data.by_training()
    if tags := _first([x for x in histograms.series.values() if x.is_named(wanted)], most):
        more = charts.of_histograms(histograms, tags, drawn.x)
        captions = (drawn.captions if drawn.lines else []) + more.captions
        cautions = drawn.cautions + more.cautions
        return charts.Charts(drawn.x, drawn.lines + more.lines, captions, cautions, drawn.absent)
    if not drawn.lines:
        raise InputError("no scalars or histograms match; `eventio ls` shows what the logs hold")
    return drawn


def _first(series: list[Series], most: int, ranked: Sequence[str] = ()) -> list[str]:
    """Return the tags of as many charts as there is room for. A tag's parts share a chart.

    The tags that are `ranked` come first, then those that end in NaN, and then the metrics.
    """
    is_ranked = NameFilter(ranked, "tags")
    named = {x.own_tag for x in series if x.is_named(is_ranked)}
    lost = {x.own_tag for x in series if x.values.ndim == 1 and x.has_diverged}  # scalars only
    charts = leading_first(sorted({x.own_tag for x in series}))
    charts.sort(key=lambda tag: (tag not in named, tag not in lost))
    _tell_of_the_rest(charts, most := max(most, 1))
    if hidden := [tag for tag in charts[most:] if tag in lost]:
        warn(f"these end in NaN or infinity, and are not drawn: {in_a_few_words(hidden)}")
    drawn = set(charts[:most])
    return sorted({x.tag for x in series if x.own_tag in drawn})


def _tell_of_the_rest(tags: list[str], most: int) -> None:
    if len(tags) > most:
        warn(
            f"drawing {most} of {len(tags):,} tags; choose others with --tag, or give --all. "
            f"Not drawn: {in_a_few_words(tags[most:])}"
        )


def _pair(name: str, text: str | None, separator: str) -> tuple[float | None, ...] | None:
    if text is None:
        return None
    try:
        first, second = (float(x) if x or name == "size" else None for x in text.split(separator))
    except ValueError:
        raise InputError(f"--{name} is {text!r}; use two numbers, as in 6{separator}4") from None
    return first, second
