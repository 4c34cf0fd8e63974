"""The tables that `add_table` logged, joined into one set of columns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from eventio.kinds.table import Table
from eventio.model.run import Run
from eventio.model.selection import Selection
from eventio.queries.frames import Columns, as_given, repeated
from eventio.text import encodable, free_name


def tables_in(runs: Iterable[Run], wanted: Selection) -> Iterator[Table]:
    """Read the tables that restarts have left: by run, then by tag, then as they were written."""
    for run in runs:
        for kind, tag in run.keys:
            if kind == Table.kind and wanted.has_tag(tag, run.part):
                yield from (x for x in run.values(kind, tag) if isinstance(x, Table))


def joined_columns(tables: Sequence[Table]) -> Columns:
    """Return run, tag and step, and then every table's own columns in the order they first come.

    An own column that has one of those three names gets "table/" in front.
    """
    sizes = np.array([len(table.rows) for table in tables], np.intp)
    columns: Columns = {
        "run": repeated([table.run for table in tables], sizes),
        "tag": repeated([table.tag for table in tables], sizes),
        "step": np.array([table.step for table in tables], np.int64).repeat(sizes),
    }
    names = dict.fromkeys(name for table in tables for name in table.columns)
    for name in names:
        label = encodable(name)
        if label in columns:
            label = free_name(label, {*columns, *names}, "table/")
        columns[label] = as_given([row.get(name) for table in tables for row in table.rows])
    return columns


def own_columns(table: Table) -> Columns:
    """Return the columns of one table, without its run, tag and step."""
    columns: Columns = {}
    for name in table.columns:
        label = free_name(encodable(name), columns, "table/")
        columns[label] = as_given([row[name] for row in table.rows])
    return columns
