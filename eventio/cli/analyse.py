"""`compare`, `reduce` and `export`."""

from __future__ import annotations

import enum
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from eventio.api.comparison import Comparison
from eventio.api.export import ExportReport, export as export_logs, is_a_file_of_tables
from eventio.api.reduction import ALL_STATISTICS, STATISTICS
from eventio.cli.console import notice, print_file, print_table, say, uses_colour
from eventio.cli.options import (
    Common,
    Everything,
    Json,
    LogPaths,
    NewFolder,
    Resume,
    ResumeOption,
    with_common,
)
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
from eventio.errors import InputError, warn
from eventio.model.selection import NameFilter
from eventio.queries.comparison import Compared, compare as compare_table, top_rows
from eventio.queries.summaries import Summarizer
from eventio.showing import comparisons
from eventio.showing.captions import captions_of
from eventio.showing.charts import divergences
from eventio.showing.short_comparisons import shortened
from eventio.showing.strict_json import to_json
from eventio.storage import locate
from eventio.storage.staging import check_vacant, staged_file
from eventio.storage.suffixes import suffix_of
from eventio.text import count, printable, printable_lines, shorten, some

Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]


class Format(str, enum.Enum):
    text = "text"
    markdown = "markdown"
    csv = "csv"
    latex = "latex"


_FORMATS = {".txt": Format.text, ".md": Format.markdown, ".csv": Format.csv, ".tex": Format.latex}


@with_common("kind")
def compare(
    common: Common,
    sweep: Sweep,
    paths: LogPaths,
    sort: Annotated[
        str | None,
        Option(
            metavar="TAG",
            help="Sort the rows by this tag or setting. The lowest or the best comes first.",
        ),
    ] = None,
    reverse: Annotated[
        bool,
        Option("--reverse", help="Reverse the order. With --sort and --top, keep the highest."),
    ] = False,
    at: Annotated[
        str | None,
        Option(
            metavar="TAG",
            help="Take every tag at the step where this one, of --min or --max, is best.",
        ),
    ] = None,
    last: Annotated[
        int | None, Option(min=1, metavar="K", help="Take the mean of each tag's last K values.")
    ] = None,
    baseline: Annotated[
        str | None,
        Option(metavar="GROUP", help="Test each group of --by against this one, as in lr=0.1."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        Option(
            metavar="GLOB,...",
            help="Show these settings, in place of those that differ; repeatable.",
        ),
    ] = None,
    smooth: Smoothing = 0,
    format_: Annotated[
        Format | None,
        Option("--format", help="Print the table in this format. The default is text."),
    ] = None,
    digits: Annotated[
        int | None, Option(min=0, metavar="N", help="Show each result with N decimals.")
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the whole table to this .txt, .md, .csv or .tex file.",
        ),
    ] = None,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Show a row per run or group: the settings that differ, and each tag's last or best value.

    Without --sort, rows are sorted by the first tag given to --min or --max. Printed text is cut to
    the main tags, settings and rows, and says what it left out. Other formats and files are whole.
    A row in JSON has no key for what it lacks, unless --all is given.

    \b
    Examples:
      eventio compare runs --sort val/loss
      eventio compare runs --where 'val/loss<0.3' --columns lr,batch_size
      eventio compare runs --tag 'test/*' --max val/acc --at val/acc --by lr --format latex
    """
    if output and not (format_ := format_ or _FORMATS.get(suffix_of(output))):
        raise InputError(
            f"--output is {output!r}; end it in {', '.join(_FORMATS)}, or give --format"
        )
    summarizer = Summarizer(sweep.minimize, sweep.maximize, sort, at, last)
    table, summaries = sweep.load_summaries(common, paths, summarizer, smooth)
    if not (sort := sort or sweep.first_ranked(table)) and sweep.top:
        raise InputError("--top needs a tag to rank by: give --min TAG, --max TAG or --sort")
    settings = [name for text in columns or () for name in text.split(",") if name]
    compared = compare_table(
        table.select(tags=common.tag and common.tag + sweep.ranked).data,
        minimize=sweep.minimize,
        maximize=sweep.maximize,
        sort_by=sort,
        by=sweep.grouping,
        at=at,
        last=last,
        baseline=baseline,
        columns=settings if columns else None,
        summaries=summaries,
    )
    comparison = Comparison(**vars(compared))
    # --min and --max say which rows are the top. A plain --sort leaves that to --reverse.
    is_top_reversed = reverse and sort != sweep.first_ranked(table)
    if is_top_reversed:
        _reverse(comparison.rows, sort)
    if sweep.top:
        comparison.rows = top_rows(comparison, comparison.rows, sweep.top)
    rows = comparison.rows
    if reverse and not is_top_reversed:
        _reverse(rows, sort)
    if format_ is Format.csv and not as_json:  # which has no place for a caption
        notice(" ".join(captions_of(comparison, has_bold=False, has_signs=False)))
    if output:
        with staged_file(output, common.storage_options, overwrite=True, inputs=paths) as draft:
            draft.write_text(_spelled(comparison, format_, digits, False) + "\n", encoding="utf-8")
    elif as_json:
        filled = [{name: x for name, x in row.items() if x is not None} for row in rows]
        say(to_json(rows if everything else filled))
    elif everything or format_ not in (None, Format.text):
        say(_spelled(comparison, format_, digits, sys.stdout.isatty()))
    else:
        named = [*sweep.ranked, *settings, *filter(None, (sort, at))]
        short, left_out = shortened(
            comparison,
            _naming_columns(named),
            all_tags=bool(common.tag),
            all_rows=bool(sweep.top or common.run),
        )
        say(_text(short, digits, sys.stdout.isatty(), all_notes=False))
        for sentence in left_out:
            say(printable(sentence))


def _naming_columns(names: list[str]) -> NameFilter:
    """Accept the columns that some names mean, also with a part or "hparams/" in front."""
    return NameFilter([*names, *(f"*/{name}" for name in names)], "names")


def _reverse(rows: list[dict[str, Any]], sort: str | None) -> None:
    """Reverse the rows in place. Those that lack the value stay last."""
    rows.reverse()
    rows.sort(key=lambda row: (cell := row.get(sort or "run", 0)) is None or cell != cell)


def _spelled(comparison: Comparison, format_: Format | None, digits: int | None, tty: bool) -> str:
    match format_:
        case Format.csv:
            exact = comparison.to_csv().removesuffix("\n")
            return printable_lines(exact) if tty else exact
        case Format.markdown:
            return comparison.to_markdown(digits).rstrip()
        case Format.latex:
            return comparison.to_latex(digits).rstrip()
    return _text(comparison, digits, tty, all_notes=True)


def _text(comparison: Compared, digits: int | None, tty: bool, *, all_notes: bool) -> str:
    room = shutil.get_terminal_size().columns if tty else comparisons.DEFAULT_WIDTH
    return comparisons.to_text(comparison, digits, room, tty and uses_colour(), all_notes=all_notes)


@with_common("kind")
def reduce(
    common: Common,
    sweep: Sweep,
    paths: LogPaths,
    output: NewFolder,
    statistics: Annotated[
        list[str] | None,
        Option("--stat", metavar="NAME", help=f"Write only these of: {', '.join(ALL_STATISTICS)}."),
    ] = None,
    band: BandName = None,
    x: Axis = "step",
    grid: Grid = None,
    smooth: Smoothing = 0,
) -> None:
    """Write statistics over groups of runs, as runs that TensorBoard shows.

    --band also writes a chart per tag, for TensorBoard's custom scalars.

    \b
    Examples:
      eventio reduce runs --by lr --grid 200 --band ci95 --output reduced
      eventio reduce runs --by-pattern '(.*)/seed' --stat mean --stat std -o reduced
    """
    check_vacant(*locate(output, common.storage_options))
    table = sweep.best(sweep.load(common, paths, axis_tag(x)), smooth)
    table = table.select(tags=common.tag or None)
    for caution in divergences(table.data.by_training().series.values()):
        warn(caution)
    table = table.smooth(smooth) if smooth else table
    reduction = table.reduce(sweep.grouping, grid=parse_grid(grid), x=x)
    chosen = statistics or STATISTICS
    reduction.write(output, chosen, band=band, storage_options=common.storage_options)  # type: ignore[arg-type]
    groups = [(name, len(y), shorten(", ".join(y), 200)) for name, y in reduction.groups.items()]
    print_table(["group", "runs", "which"], groups, numeric=[1])
    for group, mixed in reduction.mixed.items():
        notice(f"the runs of {group} also differ in {some(mixed)}, so they are no mere seeds")


@with_common()
def export(
    common: Common,
    paths: LogPaths,
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="Write to this .csv, .jsonl or .parquet file, or new folder. Use - for stdout.",
        ),
    ],
    wide: Annotated[
        bool, Option("--wide", help="Write a row for each run and step, and a column for each tag.")
    ] = False,
    hparams: Annotated[bool, Option("--hparams", help="Add a column for each setting.")] = False,
    resume: ResumeOption = Resume.latest,
    force: Force = False,
    as_json: Annotated[
        bool, Option("--json", help="With --output -, print JSON Lines in place of CSV.")
    ] = False,
) -> None:
    """Write scalars or logged tables to one file, or values of every kind to a folder.

    \b
    Examples:
      eventio export runs --output scalars.parquet --hparams
      eventio export runs --output scalars.csv --wide --tag 'val/*'
      eventio export runs --output - --tag val/loss --json
      eventio export runs --output generations.jsonl --kind table
      eventio export runs --output samples --kind image --kind audio
    """

    def export_to(target: str | Path) -> ExportReport:
        with common.working() as keywords:
            report = export_logs(
                paths,
                target,
                kinds=common.kinds,
                wide=wide,
                hparams=hparams,
                overwrite=force,
                **keywords | {"resume": resume.value},
            )
        tell_of_restarts(report.superseded)
        return report

    if output == "-":  # by way of a file, so that a failed export prints no half of a table
        with tempfile.TemporaryDirectory(prefix="eventio-") as folder:
            export_to(draft := Path(folder, "table.jsonl" if as_json else "table.csv"))
            print_file(draft)
        return
    if as_json:
        raise InputError("--json goes with --output -; for a file, end its name in .jsonl")
    report = export_to(output)
    files = f"{count(report.files, 'file')} and " if report.files else ""
    store, root = locate(output, common.storage_options)
    noun = "row" if is_a_file_of_tables(output, common.kinds) else "point"
    notice(f"wrote {files}{count(report.points, noun)} to {store.display(root)}")
