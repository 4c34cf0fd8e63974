"""`export`: scalars as a table that other programs open, or every kind as a folder of files."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

from eventio.api.logs import TableBuilder
from eventio.api.table import table_columns
from eventio.errors import InputError, OnDamage, refuse_if_damaged
from eventio.kinds.base import Value
from eventio.kinds.scalar import Scalar
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.loading.cache import CacheFolder
from eventio.loading.indexer import Request, Resume
from eventio.loading.loader import Tree
from eventio.loading.paths import Paths
from eventio.loading.projector import load_all
from eventio.model.selection import Kinds, Names, Selection, kind_names
from eventio.showing.files import TABLE_WRITERS, write_csv, write_files
from eventio.storage import PathLike, StorageOptions, locate
from eventio.storage.staging import check_vacant, staged_file, staged_folder
from eventio.storage.suffixes import suffix_of


@dataclass(slots=True)
class ExportReport:
    """How many scalars and other files were written, and how many values restarts had replaced."""

    points: int = 0
    files: int = 0
    superseded: int = 0


def export(
    path: Paths,
    output: PathLike,
    *,
    runs: Names = None,
    tags: Names = None,
    kinds: Kinds = None,
    steps: range | None = None,
    resume: Resume = "latest",
    wide: bool = False,
    hparams: bool = False,
    overwrite: bool = False,
    on_damage: OnDamage = "warn",
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
    cache: CacheFolder = None,
) -> ExportReport:
    """Write scalars to a .csv, .jsonl or .parquet file, or values of every kind to a new folder.

    `wide` and `hparams` shape the table, as in `ScalarTable.to_pandas`. `overwrite` gives up a
    file, and never a folder. The output appears whole or not at all.
    """
    suffix, kinds = suffix_of(output), kind_names(kinds)
    if output == "-":
        raise InputError(f"cannot write to stdout; use {', '.join(TABLE_WRITERS)} or a folder")
    if not (write_table := TABLE_WRITERS.get(suffix)):
        check_vacant(*locate(output, storage_options), TABLE_WRITERS)
    if write_table and Scalar.kind not in kinds:
        raise InputError(f"a {suffix} file holds scalars; for other kinds, name a folder")
    request = Request(
        Selection(runs, tags, Scalar if write_table else kinds, steps), limits, resume
    )
    tree = Tree(path, request, on_damage, executor, storage_options, cache)
    builder, report = TableBuilder(tree, Selection()), ExportReport()

    def other_values() -> Iterator[Value]:
        for run in tree.update(required=True):
            values, replaced, unmarked = run.stored_values()
            report.superseded += replaced
            yield from values
            yield from load_all(run.embeddings, tree.report)
            builder.add(run, keep=False)
            builder.unmarked[run.name] += unmarked

    inputs = [root.given for root in tree.source.roots]
    with (
        staged_file(output, storage_options, overwrite=overwrite, inputs=inputs)
        if write_table
        else staged_folder(output, storage_options)
    ) as draft:
        if write_table:
            for run in tree.update(required=True):
                builder.add(run, keep=False)
        else:
            report.files = write_files(other_values(), draft)
        table = builder.table()
        report.points = sum(map(len, table.values()))
        report.superseded += table.superseded
        if not (report.points or report.files or any(x.all_series() for x in tree.runs.values())):
            refuse_if_damaged(tree.source.name, tree.damage)
        tree.warn_of_restarts(builder.unmarked)
        tree.warn_if_unmatched(bool(report.points or report.files))
        if write_table and not table and (runs is not None or tags is not None):
            raise InputError("no scalars match; `eventio ls` shows what the logs hold")
        if write_table:
            write_table(table_columns(table, wide, hparams), draft)
        elif Scalar.kind in kinds:
            write_csv(table_columns(table, wide, hparams), draft / "scalars.csv")
    return report
