"""Tables as plain text. Users' text is never markup."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eventio.text import cell_text, printable, shorten_name

UNLIMITED = 1 << 30

_GAP = 2
_NARROWEST_REMARK = 18


class Bold(str):
    __slots__ = ()


def table_text(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    numeric: Container[int],
    room: int,
    *,
    colour: bool = False,
) -> str:
    """Columns that do not fit go on below, each time beside the first column."""
    rows = list(rows)
    lines = [[printable(cell_text(cell)) for cell in row] for row in (header, *rows)]
    if sum(widths := [max(map(cell_len, x)) + _GAP for x in zip(*lines, strict=True)]) > room:
        widths[0] = min(widths[0], room * 2 // 3)
    groups = [[0]]
    for column in range(1, len(header)):
        is_remark = column == len(header) - 1 and column not in numeric
        needed = min(widths[column], _NARROWEST_REMARK) if is_remark else widths[column]
        if groups[-1][1:] and sum(widths[x] for x in groups[-1]) + needed > room + _GAP:
            groups.append([0])
        groups[-1].append(column)
        widths[column] = min(widths[column], room + _GAP - sum(widths[x] for x in groups[-1][:-1]))

    console = Console(width=room, force_jupyter=False, color_system="standard" if colour else None)
    with console.capture() as capture:
        for group in groups:
            table = Table(box=None, pad_edge=False, padding=(0, _GAP // 2))
            for x in group:
                side: Any = "right" if x in numeric else "left"
                table.add_column(
                    Text(lines[0][x]), justify=side, width=widths[x] - _GAP, no_wrap=True
                )
            for row, line in zip(rows, lines[1:], strict=True):
                texts = ((shorten_name(line[x], widths[x] - _GAP), row[x]) for x in group)
                table.add_row(*(Text(text, "bold" * isinstance(x, Bold)) for text, x in texts))
            console.print(table, "")
    return "\n".join(map(str.rstrip, capture.get().rstrip().split("\n")))
