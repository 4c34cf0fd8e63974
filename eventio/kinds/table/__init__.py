"""Tables of text, numbers, bools and None. To TensorBoard each is a text, as `markup.py` says."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from eventio.kinds import wire
from eventio.kinds.base import Value
from eventio.kinds.entry import Entry
from eventio.kinds.registry import TABLE_MARK
from eventio.kinds.table import markup
from eventio.kinds.table.markup import Cell
from eventio.kinds.table.rows import plain_rows, to_grid
from eventio.kinds.tensor_proto import decode_blob
from eventio.limits import Limits
from eventio.pickling import public
from eventio.text import count, html_table, shorten, some

_ROWS_IN_A_NOTEBOOK, _LONGEST_IN_A_NOTEBOOK = 20, 200


@public
@dataclass(slots=True, eq=False, repr=False)
class Table(Value):
    """The rows of one call of `add_table`. Each row is a dict with a cell for every column."""

    kind = "table"

    columns: list[str]
    rows: list[dict[str, Cell]]

    def _brief(self) -> str:
        return count(len(self.rows), "row") + (f" of {some(self.columns)}" if self.columns else "")

    def __eq__(self, other: object) -> bool:
        """Compare cells by how they are spelled, so that NaN equals NaN, and 1 is not True."""

        def contents(x: Table) -> tuple[object, ...]:
            return x.run, x.tag, x.step, x.wall_time, x.columns, repr(x.rows)

        return isinstance(other, Table) and contents(self) == contents(other)

    def _repr_html_(self) -> str:
        shown = [
            [shorten(x, _LONGEST_IN_A_NOTEBOOK) if isinstance(x, str) else x for x in row.values()]
            for row in self.rows[:_ROWS_IN_A_NOTEBOOK]
        ]
        size = count(len(self.rows), "row")
        if len(shown) < len(self.rows):
            size = f"the first {len(shown)} of {size}"
        return html_table(self.columns, shown, f"{self.tag} at step {self.step:,}, {size}")


def encode(table: Any, columns: Any, limits: Limits) -> bytes:
    if isinstance(table, Table):
        table, columns = table.rows, table.columns if columns is None else columns
    names, rows = grid = to_grid(table, columns)
    markup.check_cell_count(len(names) * (len(rows) + 1), len(rows), limits)
    return wire.text_fields(markup.to_html(names, plain_rows(grid)), TABLE_MARK)


def decode(entry: Entry, limits: Limits) -> Iterator[Table]:
    columns, rows = markup.from_html(decode_blob(entry.source.tensor, limits).decode(), limits)
    yield Table(*entry.where, columns, [dict(zip(columns, row, strict=True)) for row in rows])
