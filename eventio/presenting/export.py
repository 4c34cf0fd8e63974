"""`export`: scalars as a table that other programs open, or every kind as a folder of files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass

from eventio.analysis.loading import TableBuilder
from eventio.analysis.table import table_columns
from eventio.errors import InputError, OnDamage
from eventio.kinds.base import Value
from eventio.kinds.scalar import Scalar
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.logs.indexer import Request, Resume
from eventio.logs.paths import Paths
from eventio.logs.projector import load_all
from eventio.logs.selection import Kinds, Names, Selection, kind_names
from eventio.logs.tree import Tree
from eventio.presenting.files import TABLE_WRITERS, write_csv, write_files
from eventio.presenting.plots import PICTURE_SUFFIXES
from eventio.storage import PathLike, StorageOptions
from eventio.storage.staging import staged

_OTHER_FORMATS = (
    *(".json", ".tsv", ".txt", ".xlsx", ".xls", ".npz", ".feather", ".gz", ".pq", ".parq", ".h5"),
    *(".hdf5", *PICTURE_SUFFIXES),
)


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
) -> ExportReport:
    """Write scalars to a .csv, .jsonl or .parquet file, or values of every kind to a new folder.

    `wide` and `hparams` shape the table, as in `ScalarTable.to_pandas`. `overwrite` gives up a
    file, and never a folder. The output appears whole or not at all.
    """
    suffix, kinds = os.path.splitext(output)[1].lower(), kind_names(kinds)
    if output == "-" or suffix in _OTHER_FORMATS:
        formats = "use .csv, .jsonl, .parquet or a folder"
        raise InputError(f"cannot write {suffix or 'to stdout'}; {formats}")
    write_table = TABLE_WRITERS.get(suffix)
    if write_table and Scalar.kind not in kinds:
        raise InputError(f"a {suffix} file holds scalars; for other kinds, name a folder")
    request = Request(
        Selection(runs, tags, Scalar if write_table else kinds, steps), limits, resume
    )
    tree = Tree(path, request, on_damage, executor, storage_options)
    builder, report = TableBuilder(tree, Selection()), ExportReport()

    def other_values() -> Iterator[Value]:
        for run in tree.update(required=True):
            values, replaced, unmarked = run.stored_values()
            report.superseded += replaced
            yield from values
            yield from load_all(run.embeddings, tree.report)
            builder.add(run, keep=False)
            builder.unmarked[run.name] += unmarked

    with staged(output, storage_options, overwrite=overwrite and bool(write_table)) as draft:
        if write_table:
            for run in tree.update(required=True):
                builder.add(run, keep=False)
        else:
            draft.mkdir()
            report.files = write_files(other_values(), draft)
        table = builder.table()
        report.points = sum(map(len, table.values()))
        report.superseded += table.superseded
        tree.warn_of_restarts(builder.unmarked)
        tree.warn_if_unmatched(bool(report.points or report.files))
        if write_table and not table and (runs is not None or tags is not None):
            raise InputError("no scalars match; `eventio ls` shows what the logs hold")
        if write_table:
            write_table(table_columns(table, wide, hparams), draft)
        elif Scalar.kind in kinds:
            write_csv(table_columns(table, wide, hparams), draft / "scalars.csv")
    return report
