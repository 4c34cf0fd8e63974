"""`plot`."""

from __future__ import annotations

import shutil
import time
from typing import Annotated, Any

from typer import Option

from eventio.api.logs import Logs
from eventio.api.table import ScalarTable
from eventio.cli.console import say, uses_colour
from eventio.cli.options import Common, LogPaths, with_common
from eventio.cli.sweep import (
    Axis,
    BandName,
    Grid,
    Smoothing,
    Sweep,
    axis_tag,
    parse_grid,
    tell_of_restarts,
)
from eventio.cli.watching import Watch, awaited_logs, keep_drawing
from eventio.errors import InputError, warn
from eventio.model.selection import NameFilter
from eventio.showing import charts
from eventio.showing.terminal import terminal_charts
from eventio.storage.staging import staged_file

_MOST_CHARTS = 24
_LINES_OF_A_CHART = 15  # at the least, with its title and legend

Limits = Annotated[str | None, Option(metavar="A:B", help="The axis's ends; either may be empty.")]
Text = Annotated[str | None, Option(metavar="TEXT", help="In place of the default.")]


@with_common("kind")
def plot(
    common: Common,
    sweep: Sweep,
    paths: LogPaths,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf to write.")
    ] = None,
    smooth: Smoothing = 0,
    x: Axis = "step",
    band: BandName = None,
    grid: Grid = None,
    together: Annotated[bool, Option("--together", help="Draw all tags in one chart.")] = False,
    log_y: Annotated[bool, Option("--log", help="A logarithmic y axis.")] = False,
    log_x: Annotated[bool, Option("--log-x", help="A logarithmic x axis.")] = False,
    xlim: Limits = None,
    ylim: Limits = None,
    xlabel: Text = None,
    ylabel: Text = None,
    title: Text = None,
    size: Annotated[str | None, Option(metavar="WxH", help="A picture's size in inches.")] = None,
    watch: Watch = False,
) -> None:
    """Draw scalars, or histograms that --tag names, in the terminal or into a picture.

    Grouped runs are drawn as their mean with a band, by default one standard deviation. --min and
    --max mark a tag's best value.

    \b
    Examples:
      eventio plot runs --tag train/loss --smooth 0.9 --log
      eventio plot runs --tag 'val/*' --by lr --band ci95 --output val.pdf
    """
    if output:
        from eventio.showing import figures

        figures.check_picture_name(output)
    style: dict[str, Any] = {"log_y": log_y, "log_x": log_x, "together": together}
    style |= {"xlabel": xlabel, "ylabel": ylabel, "title": title, "size": _pair("size", size, "x")}
    style |= {"xlim": _pair("xlim", xlim, ":"), "ylim": _pair("ylim", ylim, ":")}
    by, positions = sweep.grouping, parse_grid(grid)

    wanted, axis = NameFilter(common.tag or None, "tags"), axis_tag(x)

    def draw(table: ScalarTable, logs: Logs | None, lines: int | None = None) -> str:
        """`lines` is the room for all charts together, if they must fit."""
        table = sweep.best(table, smooth)
        tags = [tag for tag in table.tags if wanted(tag) and (common.tag or tag != axis)]
        most = _MOST_CHARTS if lines is None or output or together else lines // _LINES_OF_A_CHART
        drawn = charts.of_table(table, _first(tags, most), by, band, x, positions, smooth)
        if logs and common.tag:  # only a tag that is named may be a histogram
            chosen = table if sweep.where or sweep.top else None
            drawn = _with_histograms(drawn, logs, chosen, wanted)
        for name, globs in {"minimize": sweep.minimize, "maximize": sweep.maximize}.items():
            style[name] = list(filter(NameFilter(globs or (), ""), drawn.tags))
        if output:
            with staged_file(output, common.storage_options, overwrite=True, inputs=paths) as draft:
                figures.draw(drawn, output=draft, **style)
            return f"{output} was drawn at {time.strftime('%H:%M:%S')}" * watch
        columns, height = shutil.get_terminal_size()
        share = (
            height - 8 if lines is None else lines // max(1 if together else len(drawn.tags), 1) - 5
        )
        room = max(columns, 30), max(min(share, 22), 10)
        return "\n\n".join(terminal_charts(drawn, charts.Style(**style), room, uses_colour()))

    needed = common.tag and [*common.tag, *sweep.ranked, *filter(None, [axis])]
    if watch:
        logs = awaited_logs(paths, common, tags=needed or None, resume=sweep.resume.value)
        keep_drawing(
            logs, lambda lines: draw(sweep.meeting_conditions(logs.scalars()), logs, lines)
        )
    elif text := draw(*_load(common, sweep, paths, needed)):
        say(text)


def _load(
    common: Common, sweep: Sweep, paths: list[str], needed: list[str] | None
) -> tuple[ScalarTable, Logs | None]:
    if not needed:
        return sweep.load(common, paths), None
    with common.working() as executor:
        reading: dict[str, Any] = common.reading | {"tags": needed}
        logs = Logs(paths, resume=sweep.resume.value, executor=executor, **reading)
    if not logs:
        return sweep.load(common, paths), None  # which says why there is nothing
    table = logs.scalars()
    tell_of_restarts(table.superseded)
    return sweep.meeting_conditions(table), logs


def _with_histograms(
    drawn: charts.Charts, logs: Logs, chosen: ScalarTable | None, wanted: NameFilter
) -> charts.Charts:
    histograms = logs.histograms(runs=None if chosen is None else [*chosen.runs, *chosen.hparams])
    if tags := _first(list(filter(wanted, histograms.tags))):
        more = charts.of_histograms(histograms, tags, drawn.x)
        captions = drawn.captions * bool(drawn.lines) + more.captions
        cautions = drawn.cautions + more.cautions
        return charts.Charts(drawn.x, drawn.lines + more.lines, captions, cautions)
    if not drawn.lines:
        raise InputError("no scalars or histograms match; `eventio ls` shows what the logs hold")
    return drawn


def _first(tags: list[str], most: int = _MOST_CHARTS) -> list[str]:
    if len(tags) > (most := max(most, 1)):
        warn(f"drawing {most} of {len(tags):,} tags; choose others with --tag")
    return tags[:most]


def _pair(name: str, text: str | None, separator: str) -> tuple[float | None, ...] | None:
    if text is None:
        return None
    try:
        first, second = (float(x) if x or name == "size" else None for x in text.split(separator))
    except ValueError:
        raise InputError(f"--{name} is {text!r}; use two numbers, as in 6{separator}4") from None
    return first, second
