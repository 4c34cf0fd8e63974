"""The markup of what `add_table` has logged. `logged_tables.js` searches and follows its rows."""

from __future__ import annotations

import html
import re
from collections.abc import Iterable

from eventio.kinds.table import Table
from eventio.kinds.table.markup import Cell
from eventio.secrets import HIDDEN
from eventio.showing.report.privacy import Scrubber
from eventio.text import cell_text, printable_lines

_MAY_NAME_A_SETTING = re.compile(r"[\w./-]{1,60}")


def table_markup(table: Table, scrubber: Scrubber) -> str:
    # Secrets are found first, so that they are also hidden where an earlier row quotes them.
    names = list(map(scrubber.name, table.columns))
    rows = [_without_secrets(zip(names, x.values(), strict=True), scrubber) for x in table.rows]
    header = "".join(f"<th>{html.escape(name)}</th>" for name in names)
    body = "".join(f"<tr>{''.join(_cell_markup(x, scrubber) for x in row)}</tr>" for row in rows)
    return f"<table><thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"


def _without_secrets(row: Iterable[tuple[str, Cell]], scrubber: Scrubber) -> list[Cell]:
    """Hide the cells that are secrets by their column's name, or by a name in the cell before."""
    cells: list[Cell] = []
    before: Cell = None
    for column, cell in row:
        names = [column]
        if isinstance(before, str) and _MAY_NAME_A_SETTING.fullmatch(before):
            names.append(before)
        is_secret = cell != "" and any(scrubber.hide_if_secret(name, cell) for name in names)
        cells.append(HIDDEN if is_secret else cell)
        if cell is not None:
            before = cells[-1]
    return cells


def _cell_markup(cell: Cell, scrubber: Scrubber) -> str:
    if isinstance(cell, str):
        text = "\t".join(map(printable_lines, scrubber.text(cell).split("\t")))
        return f"<td>{html.escape(text, quote=False)}</td>"
    if cell is None:
        return '<td class="none"></td>'
    text, exact = cell_text(cell), repr(cell)
    hint = f' title="{exact}"' if text not in (exact, exact.removesuffix(".0")) else ""
    return f'<td class="number"{hint}>{text}</td>'
