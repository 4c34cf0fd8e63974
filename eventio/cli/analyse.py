"""`plot`, `compare`, `reduce` and `export`."""

from __future__ import annotations

import enum
import itertools
import shutil
import sys
from typing import Annotated

from typer import Option

from eventio.analysis.loading import load_scalars
from eventio.analysis.reduction import STATISTICS
from eventio.analysis.table import ScalarTable
from eventio.cli.console import notice, print_table, say, uses_colour
from eventio.cli.options import (
    Common,
    GroupBy,
    GroupPattern,
    Json,
    LogPaths,
    Resume,
    ResumeOption,
    grouping,
    with_common,
)
from eventio.errors import InputError
from eventio.logs.selection import NameFilter
from eventio.presenting import comparisons, plots
from eventio.presenting.export import export as export_logs
from eventio.presenting.strict_json import to_json
from eventio.storage import locate
from eventio.storage.staging import check_vacant, staged_file
from eventio.text import count, shorten

Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]

_MOST_CHARTS = 24


class Axis(str, enum.Enum):
    step = "step"
    time = "time"


def _tell_of_restarts(superseded: int) -> None:
    if superseded:
        notice(f"{count(superseded, 'point')} superseded by restarts; --resume all keeps them")


def _load_curves(common: Common, paths: list[str], resume: Resume) -> ScalarTable:
    with common.working() as executor:
        table = load_scalars(paths, resume=resume.value, executor=executor, **common.reading)
    _tell_of_restarts(table.superseded)
    if not table:
        raise InputError("no scalars match; `eventio ls` shows what the logs hold")
    return table


@with_common("kind")
def plot(
    common: Common,
    paths: LogPaths,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf to write.")
    ] = None,
    smooth: Annotated[
        float, Option(metavar="WEIGHT", help="TensorBoard's smoothing, 0 to 0.999.")
    ] = 0,
    log_scale: Annotated[bool, Option("--log", help="A logarithmic y axis.")] = False,
    x: Annotated[Axis, Option("--x", help="What the x axis shows.")] = Axis.step,
    by: GroupBy = None,
    pattern: GroupPattern = None,
    resume: ResumeOption = Resume.latest,
) -> None:
    """Draw scalars in the terminal, or into a picture.

    Grouped runs are drawn as their mean, with a band of one standard deviation.

    \b
    Examples:
      eventio plot runs --tag train/loss --smooth 0.9 --log
      eventio plot runs --tag 'val/*' --by lr --output val.png
    """
    if output and not output.lower().endswith(plots.PICTURE_SUFFIXES):
        raise InputError(f"--output is {output!r}; end it in .png, .svg or .pdf")
    groups, table = grouping(by, pattern), _load_curves(common, paths, resume)
    style = plots.Style(x.value, smooth, log_scale)
    charts = plots.charts_of(table.reduce(groups) if groups else table, style)
    if len(charts) > _MOST_CHARTS:
        notice(f"drawing {_MOST_CHARTS} of {len(charts):,} tags; choose others with --tag")
        charts = dict(itertools.islice(charts.items(), _MOST_CHARTS))
    if hidden := sum(int((line.y != line.y).sum()) for lines in charts.values() for line in lines):
        notice(f"{count(hidden, 'point')} not drawn: not finite{' or not positive' * log_scale}")
    if output:
        with staged_file(output, common.storage_options, overwrite=True, inputs=paths) as draft:
            plots.save_picture(charts, style, draft)
        return
    columns, lines = shutil.get_terminal_size()
    size = max(columns, 30), max(min(lines - 7, 22), 10)
    say("\n\n".join(plots.terminal_charts(charts, style, size, uses_colour())))


@with_common("kind")
def compare(
    common: Common,
    paths: LogPaths,
    sort: Annotated[
        str | None,
        Option(metavar="TAG", help="Sort by this tag or hparam: ascending, or best first."),
    ] = None,
    minimize: Annotated[
        list[str] | None, Option("--min", metavar="GLOB", help="Show these tags' lowest value.")
    ] = None,
    maximize: Annotated[
        list[str] | None, Option("--max", metavar="GLOB", help="Show these tags' highest value.")
    ] = None,
    reverse: Annotated[bool, Option("--reverse", help="Reverse the order.")] = False,
    resume: ResumeOption = Resume.latest,
    as_json: Json = False,
) -> None:
    """Show a row per run: the hparams that differ, and each tag's last or best value.

    Without --sort, rows are sorted by the first tag given to --min or --max.

    \b
    Examples:
      eventio compare runs --sort val/loss
      eventio compare runs --tag 'val/*' --max val/acc
    """
    ranked = [*(minimize or ()), *(maximize or ())]
    common.tag = common.tag and common.tag + ranked
    table = _load_curves(common, paths, resume)
    sort = sort or next(
        (x for name in ranked for x in filter(NameFilter(name, "tags"), table.tags)), None
    )
    comparison = table.compare(minimize=minimize, maximize=maximize, sort_by=sort)
    rows = comparison.rows
    if reverse:  # runs that lack the value stay last
        rows.reverse()
        rows.sort(key=lambda row: (cell := row.get(sort or "run", 0)) is None or cell != cell)
    if as_json:
        return say(to_json(rows))
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else comparisons.DEFAULT_WIDTH
    return say(comparisons.to_text(comparison, None, room, uses_colour()))


@with_common("kind")
def reduce(
    common: Common,
    paths: LogPaths,
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="A new folder.")],
    by: GroupBy = None,
    pattern: GroupPattern = None,
    statistics: Annotated[
        list[str] | None,
        Option("--stat", metavar="NAME", help=f"Only these of: {', '.join(STATISTICS)}."),
    ] = None,
    resume: ResumeOption = Resume.latest,
) -> None:
    """Write statistics over groups of runs, as runs that TensorBoard shows.

    \b
    Examples:
      eventio reduce runs --by lr --output reduced
      eventio reduce runs --by-pattern '(.*)/seed' --stat mean --stat std -o reduced
    """
    check_vacant(*locate(output, common.storage_options))
    reduction = _load_curves(common, paths, resume).reduce(grouping(by, pattern))
    reduction.write(output, statistics or STATISTICS, storage_options=common.storage_options)
    groups = [(name, len(x), shorten(", ".join(x), 200)) for name, x in reduction.groups.items()]
    print_table(["group", "runs", "which"], groups, numeric=[1])


@with_common()
def export(
    common: Common,
    paths: LogPaths,
    output: Annotated[
        str,
        Option(
            "--output", "-o", metavar="OUT", help="A .csv, .jsonl or .parquet, or a new folder."
        ),
    ],
    wide: Annotated[bool, Option("--wide", help="A column for each tag.")] = False,
    hparams: Annotated[bool, Option("--hparams", help="A column for each hparam.")] = False,
    resume: ResumeOption = Resume.latest,
    force: Force = False,
) -> None:
    """Write scalars to a table, or values of every kind to a folder.

    \b
    Examples:
      eventio export runs --output scalars.parquet --hparams
      eventio export runs --output scalars.csv --wide --tag 'val/*'
      eventio export runs --output samples --kind image --kind audio
    """
    with common.working() as executor:
        report = export_logs(
            paths,
            output,
            kinds=common.kinds,
            resume=resume.value,
            wide=wide,
            hparams=hparams,
            overwrite=force,
            executor=executor,
            **common.reading,
        )
    _tell_of_restarts(report.superseded)
    files = f"{count(report.files, 'file')} and " * bool(report.files)
    store, root = locate(output, common.storage_options)
    notice(f"wrote {files}{count(report.points, 'point')} to {store.display(root)}")
