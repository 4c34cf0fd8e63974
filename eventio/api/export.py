"""`export`: scalars or tables as one file, or every kind as a folder of files."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from eventio.api.logs import warn_of_replaced
from eventio.errors import InputError, StorageError, refuse_if_damaged
from eventio.kinds.base import Value
from eventio.kinds.scalar import Scalar
from eventio.kinds.table import Table as LoggedTable
from eventio.loading.batches import Batches
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.loading.projector import load_all
from eventio.model.parts import HParams
from eventio.model.run import Replaced, Run
from eventio.model.selection import Kinds, Selection, kind_names
from eventio.model.snapshot import Snapshot
from eventio.model.table import Table
from eventio.model.training import Training
from eventio.pickling import public
from eventio.queries.frames import Columns, TableSchema, add_settings, table_columns
from eventio.queries.logged_tables import joined_columns, tables_in
from eventio.showing.files import TABLE_WRITERS, write_csv, write_files
from eventio.storage import PathLike, locate
from eventio.storage.staging import check_vacant, staged_file, staged_folder
from eventio.storage.suffixes import suffix_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


@public
@dataclass(slots=True)
class ExportReport:
    """What `export` wrote.

    `points` counts the scalars, or the rows of one file of tables. `files` counts the other files,
    and `superseded` the values that restarts had replaced.
    """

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

    With `kinds="table"`, the file has the rows of `load_tables` instead. `wide` and `hparams` shape
    it, as in `ScalarTable.to_pandas`. `overwrite` replaces a file, and never a folder. The output
    appears whole or not at all.
    """
    suffix, kinds = suffix_of(output), kind_names(kinds)
    write_table = TABLE_WRITERS.get(suffix)
    file_kind = LoggedTable.kind if is_a_file_of_tables(output, kinds) else Scalar.kind
    options = ReadOptions.of(path, keywords | {"join": False}, file_kind if write_table else kinds)
    if output == "-":
        raise InputError(f"cannot write to stdout; use {', '.join(TABLE_WRITERS)} or a folder")
    if not write_table:
        check_vacant(*locate(output, options.storage_options), TABLE_WRITERS)
    elif file_kind not in kinds:
        raise InputError(f"a {suffix} file holds scalars or tables; for other kinds, name a folder")
    elif wide and file_kind == LoggedTable.kind:
        raise InputError("wide applies to scalars; a table has its own columns already")
    loader = Loader(options)
    inputs = [root.given for root in loader.source.roots]
    with (
        staged_file(output, options.storage_options, overwrite=overwrite, inputs=inputs)
        if write_table
        else staged_folder(output, options.storage_options)
    ) as draft:
        batches = Batches(loader, _contents_of)
        runs = {name: x for of_training in batches.results.values() for name, x in of_training}
        runs = {name: runs[name] for name in loader.listed if name in runs}
        tables = _tables(batches) if file_kind == LoggedTable.kind else []
        report = ExportReport(
            points=sum(x.points for x in runs.values()) + sum(len(x.rows) for x in tables),
            files=0 if write_table else write_files(_other_values(batches), draft),
            superseded=sum(x.replaced.total for x in runs.values()),
        )
        if not (report.points or report.files or any(x.has_tags for x in runs.values())):
            refuse_if_damaged(loader.source.name, batches.damage)
        warn_of_replaced({name: x.replaced.unmarked for name, x in runs.items()})
        batches.warn_if_unmatched(bool(report.points or report.files or tables))
        selection = options.selection
        is_filtered = not (selection.runs.everything and selection.tags.everything)
        if write_table and is_filtered and not (report.points or tables):
            raise InputError(f"no {file_kind}s match; `eventio ls` shows what the logs hold")
        schema = TableSchema(
            sorted({tag for x in runs.values() for tag in x.scalar_tags}),
            {name: x.settings for name, x in runs.items() if x.points},
        )
        pieces = _pieces(batches, schema, wide, hparams)
        if file_kind == LoggedTable.kind:
            pieces = iter([_rows_of(tables, runs, hparams)])
        if write_table:
            write_table(pieces, draft)
        elif Scalar.kind in kinds:
            write_csv(pieces, draft / "scalars.csv")
    return report


def is_a_file_of_tables(output: PathLike, kinds: frozenset[str]) -> bool:
    """Return whether an export writes logged tables to one file. Scalars have the first claim."""
    return (
        suffix_of(output) in TABLE_WRITERS
        and LoggedTable.kind in kinds
        and Scalar.kind not in kinds
    )


class _Contents(NamedTuple):
    """What must be known of each run before the first row can be written."""

    scalar_tags: list[str]
    points: int
    settings: HParams
    replaced: Replaced
    has_tags: bool


def _contents_of(snapshot: Snapshot, training: Training) -> list[tuple[str, _Contents]]:
    found = []
    for name, run in training.runs.items():
        lengths = {series.tag: len(series) for series in run.all_series(Scalar.kind)}
        replaced = run.replaced(snapshot.selection.kinds)
        settings, has_tags = snapshot.settings(name), bool(run.all_tags())
        found.append(
            (name, _Contents([*lengths], sum(lengths.values()), settings, replaced, has_tags))
        )
    return found


def _other_values(batches: Batches[Any]) -> Iterator[Value]:
    if batches.loader.options.selection.kinds != {Scalar.kind}:
        for run in itertools.chain.from_iterable(batches.reread_runs()):
            yield from run.stored_values()
            yield from load_all(run.embeddings, batches.loader.report)


def _tables(batches: Batches[Any]) -> list[LoggedTable]:
    """Read all tables at once, since any of them can add a column or change a column's type."""
    return list(tables_in(itertools.chain.from_iterable(batches.reread_runs()), Selection()))


def _rows_of(tables: list[LoggedTable], runs: dict[str, _Contents], hparams: bool) -> Columns:
    columns = joined_columns(tables)
    if hparams:
        names, sizes = [x.run for x in tables], np.array([len(x.rows) for x in tables], np.intp)
        add_settings(columns, {name: runs[name].settings for name in names}, names, sizes)
    return columns


def _pieces(
    batches: Batches[Any], schema: TableSchema, wide: bool, hparams: bool
) -> Iterator[Columns]:
    """Yield the table's columns for some runs at a time. Even an empty table has one piece."""

    def columns_of(runs: list[Run]) -> Columns:
        table = Table({}, {})
        for run in runs:
            table.add_scalars(run)
        if not (schema.settings.keys() >= {*table.runs} and {*schema.tags} >= {*table.tags}):
            raise StorageError(f"{batches.loader.source.name} was replaced while it was exported")
        return table_columns(table, wide, hparams, schema)

    return map(columns_of, batches.reread_runs() if schema.tags else [[]])
