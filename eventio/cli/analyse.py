"""`plot`, `compare`, `reduce` and `export`."""

from __future__ import annotations

import enum
import itertools
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Option

from eventio.analysis.loading import load_scalars
from eventio.analysis.reduction import STATISTICS
from eventio.analysis.table import ScalarTable, table_columns
from eventio.cli.console import notice, print_table, progress_bar, say, uses_colour
from eventio.cli.options import (
    Common,
    GroupBy,
    GroupPattern,
    Json,
    LogPath,
    Resume,
    ResumeOption,
    grouping,
    with_common,
)
from eventio.errors import Damage, InputError, OnDamage
from eventio.kinds.base import Value
from eventio.kinds.registry import EMBEDDING
from eventio.kinds.scalar import Scalar
from eventio.logs.projector import load_embeddings
from eventio.logs.selection import NameFilter
from eventio.presenting import plots
from eventio.presenting.export import TABLE_WRITERS, write_csv, write_files
from eventio.presenting.strict_json import to_json
from eventio.reading.stream import read
from eventio.storage import locate
from eventio.storage.staging import check_vacant, staged
from eventio.text import cell_text, count, shorten

Force = Annotated[bool, Option("--force", help="Replace the output file if it exists.")]

_MOST_CHARTS = 24
_OTHER_FORMATS = (
    ".json",
    ".tsv",
    ".txt",
    ".xlsx",
    ".xls",
    ".npz",
    ".feather",
    ".gz",
    ".pq",
    ".parq",
    ".h5",
    ".hdf5",
)


class Axis(str, enum.Enum):
    step = "step"
    time = "time"


def _load(common: Common, path: str, resume: Resume, on_damage: OnDamage = "warn") -> ScalarTable:
    with common.working() as executor:
        table = load_scalars(
            path, resume=resume.value, on_damage=on_damage, executor=executor, **common.reading
        )
    if table.superseded:
        notice(
            f"{count(table.superseded, 'point')} superseded by restarts; --resume all keeps them"
        )
    return table


def _load_curves(common: Common, path: str, resume: Resume) -> ScalarTable:
    table = _load(common, path, resume)
    common.check_names(path, table.runs, table.tags)
    if not table:
        raise InputError("no scalars match; `eventio ls` shows what the logs hold")
    return table


@with_common("kind")
def plot(
    common: Common,
    path: LogPath,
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
    groups, table = grouping(by, pattern), _load_curves(common, path, resume)
    style = plots.Style(x.value, smooth, log_scale)
    charts = plots.charts_of(table.reduce(groups) if groups else table, style)
    if len(charts) > _MOST_CHARTS:
        notice(f"drawing {_MOST_CHARTS} of {len(charts):,} tags; choose others with --tag")
        charts = dict(itertools.islice(charts.items(), _MOST_CHARTS))
    if hidden := sum(int((line.y != line.y).sum()) for lines in charts.values() for line in lines):
        notice(f"{count(hidden, 'point')} not drawn: not finite{' or not positive' * log_scale}")
    if output:
        with staged(output, common.storage_options, overwrite=True) as draft:
            plots.save_picture(charts, style, draft)
        return
    columns, lines = shutil.get_terminal_size()
    size = max(columns, 30), max(min(lines - 7, 22), 10)
    say("\n\n".join(plots.terminal_charts(charts, style, size, uses_colour())))


@with_common("kind")
def compare(
    common: Common,
    path: LogPath,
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
    table = _load_curves(common, path, resume)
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
    steps = comparison._step_columns
    header = [name for name in comparison.columns if name not in steps.values()]

    def text(row: dict[str, object], name: str) -> str:
        if name not in steps or row[name] is None:
            return cell_text(row[name])
        width = step_widths[name]
        return f"{row[name]:.5g} @{row[steps[name]]:<{width}}"

    step_widths = {name: max(len(cell_text(row[x])) for row in rows) for name, x in steps.items()}
    cells = [[text(row, name) for name in header] for row in rows]
    return print_table(header, cells, numeric=range(1, len(header)))


@with_common("kind")
def reduce(
    common: Common,
    path: LogPath,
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
    reduction = _load_curves(common, path, resume).reduce(grouping(by, pattern))
    reduction.write(output, statistics or STATISTICS, storage_options=common.storage_options)
    groups = [(name, len(x), shorten(", ".join(x), 200)) for name, x in reduction.groups.items()]
    print_table(["group", "runs", "which"], groups, numeric=[1])


@with_common()
def export(
    common: Common,
    path: LogPath,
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
    suffix = os.path.splitext(output)[1].lower()
    if output == "-" or suffix in (*_OTHER_FORMATS, *plots.PICTURE_SUFFIXES):
        raise InputError(
            f"cannot write {suffix or 'to stdout'}; use .csv, .jsonl, .parquet or a folder"
        )
    if suffix in TABLE_WRITERS and Scalar.kind not in common.kinds:
        raise InputError(f"a {suffix} file holds scalars; for other kinds, name a folder")
    with staged(
        output, common.storage_options, overwrite=force and suffix in TABLE_WRITERS
    ) as draft:
        if suffix in TABLE_WRITERS:
            table = (_load_curves if common.tag or common.run else _load)(common, path, resume)
            TABLE_WRITERS[suffix](table_columns(table, wide, hparams), draft)
            summary = count(sum(map(len, table.values())), "point")
        else:
            summary = _export_folder(common, path, draft, wide, hparams, resume)
    store, root = locate(output, common.storage_options)
    notice(f"wrote {summary} to {store.display(root)}")


def _export_folder(
    common: Common, path: str, folder: Path, wide: bool, hparams: bool, resume: Resume
) -> str:
    runs, tags, reported = set(), set(), set()

    def report(damage: Damage) -> None:
        """The logs are read twice."""
        if damage not in reported:
            reported.add(damage)
            notice(f"warning: {damage}")

    def others() -> Iterator[Value]:
        values: Iterator[Value] = read(
            path, kinds=common.selection.kinds - {Scalar.kind}, on_damage=report, **common.reading
        )
        if EMBEDDING in common.kinds:
            vectors = load_embeddings(
                path, storage_options=common.storage_options, **common.filters
            )
            values = itertools.chain(values, vectors)
        for value in values:
            runs.add(value.run)
            tags.add(value.tag)
            yield value

    folder.mkdir()
    with progress_bar():
        summary = count(write_files(others(), folder), "file")
    if Scalar.kind in common.kinds:
        table = _load(common, path, resume, report)
        write_csv(table_columns(table, wide, hparams), folder / "scalars.csv")
        runs.update(table.runs)
        tags.update(table.tags)
        summary += f" and {count(sum(map(len, table.values())), 'point')}"
    common.check_names(path, runs, tags)
    return summary
