"""`export`: scalars as a table that other programs open, or every kind as a folder of files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from eventio.api.logs import warn_of_restarts
from eventio.errors import InputError, refuse_if_damaged
from eventio.kinds.base import Value
from eventio.kinds.scalar import Scalar
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.loading.projector import load_all
from eventio.model.selection import Kinds, kind_names
from eventio.pickling import public
from eventio.queries.frames import table_columns
from eventio.showing.files import TABLE_WRITERS, write_csv, write_files
from eventio.storage import PathLike, locate
from eventio.storage.staging import check_vacant, staged_file, staged_folder
from eventio.storage.suffixes import suffix_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


@public
@dataclass(slots=True)
class ExportReport:
    """How many scalars and other files were written, and how many values restarts had replaced."""

    points: int = 0
    files: int = 0
    superseded: int = 0


@takes_read_keywords(but="join")
def export(
    path: Paths,
    output: PathLike,
    *,
    kinds: Kinds = None,
    wide: bool = False,
    hparams: bool = False,
    overwrite: bool = False,
    **keywords: Unpack[ReadKeywords],
) -> ExportReport:
    """Write scalars to a .csv, .jsonl or .parquet file, or values of every kind to a new folder.

    `wide` and `hparams` shape the table, as in `ScalarTable.to_pandas`. `overwrite` gives up a
    file, and never a folder. The output appears whole or not at all.
    """
    suffix, kinds = suffix_of(output), kind_names(kinds)
    write_table = TABLE_WRITERS.get(suffix)
    options = ReadOptions.of(path, keywords | {"join": False}, Scalar if write_table else kinds)
    if output == "-":
        raise InputError(f"cannot write to stdout; use {', '.join(TABLE_WRITERS)} or a folder")
    if not write_table:
        check_vacant(*locate(output, options.storage_options), TABLE_WRITERS)
    elif Scalar.kind not in kinds:
        raise InputError(f"a {suffix} file holds scalars; for other kinds, name a folder")
    loader, selection = Loader(options), options.selection
    inputs = [root.given for root in loader.source.roots]
    with (
        staged_file(output, options.storage_options, overwrite=overwrite, inputs=inputs)
        if write_table
        else staged_folder(output, options.storage_options)
    ) as draft:
        snapshot = loader.refresh(required=True)
        runs = list(snapshot.runs.values())

        def other_values() -> Iterator[Value]:
            for run in runs:
                yield from run.stored_values()
                yield from load_all(run.embeddings, loader.report)

        table = snapshot.scalars(runs)
        report = ExportReport(
            points=sum(map(len, table.series.values())),
            files=0 if write_table else write_files(other_values(), draft),
            superseded=sum(run.replaced(selection.kinds).total for run in runs),
        )
        if not (report.points or report.files or any(run.all_tags() for run in runs)):
            refuse_if_damaged(snapshot.source, snapshot.damage)
        warn_of_restarts(runs, selection.kinds)
        snapshot.warn_if_unmatched(bool(report.points or report.files))
        is_filtered = not (selection.runs.everything and selection.tags.everything)
        if write_table and is_filtered and not table.series:
            raise InputError("no scalars match; `eventio ls` shows what the logs hold")
        if write_table:
            write_table(table_columns(table, wide, hparams), draft)
        elif Scalar.kind in kinds:
            write_csv(table_columns(table, wide, hparams), draft / "scalars.csv")
    return report
