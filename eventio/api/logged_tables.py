"""`Tables`: what `load_tables` returns."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from eventio.api.tabular import Tabular
from eventio.kinds.table import Table
from eventio.pickling import State, public, restored, stored
from eventio.queries.frames import Columns
from eventio.queries.logged_tables import joined_columns
from eventio.text import count


@public
class Tables(Tabular):
    """The tables of some runs: a sequence with a `Table` for each call of `add_table`.

    As a dataframe it has all their rows, with run, tag and step before the tables' own columns.
    """

    def __init__(self, tables: Iterable[Table]) -> None:
        self._tables = list(tables)

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(table.run for table in self._tables))

    @property
    def tags(self) -> list[str]:
        return sorted({table.tag for table in self._tables})

    def __len__(self) -> int:
        return len(self._tables)

    def __iter__(self) -> Iterator[Table]:
        return iter(self._tables)

    def __getitem__(self, number: int) -> Table:
        return self._tables[number]

    def _columns(self) -> Columns:
        return joined_columns(self._tables)

    def __getstate__(self) -> State:
        return stored({"tables": self._tables})

    def __setstate__(self, state: Any) -> None:
        self._tables = restored("Tables", state)["tables"]

    def __repr__(self) -> str:
        sizes = len(self.runs), len(self.tags), len(self), sum(len(x.rows) for x in self)
        return f"Tables({', '.join(map(count, sizes, ('run', 'tag', 'table', 'row')))})"
