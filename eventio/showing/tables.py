"""Tables as plain text. Users' text is never markup."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from eventio.text import cell_text, printable, shorten_name

UNLIMITED = 1 << 30
GAP = 2

_NARROWEST_REMARK = 18
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|$~&]")


class Bold(str):
    __slots__ = ()


def column_widths(lines: Sequence[Sequence[str]]) -> list[int]:
    """Return how many cells of a terminal each column takes, with the gap after it."""
    columns = zip(*lines, strict=True)
    return [max(map(len if "".join(x).isascii() else cell_len, x)) + GAP for x in columns]


def padded(text: str, width: int, *, is_number: bool, bold: bool = False) -> str:
    """Fit a cell into a column of that width. Numbers are aligned to the right."""
    width = max(width - GAP, 1)
    if text.isascii() and len(text) <= width and not bold:
        return text.rjust(width) if is_number else text.ljust(width)
    text = shorten_name(text, width)
    text = set_cell_size(text, width) if cell_len(text) > width else text
    padding = " " * (width - cell_len(text))
    text = f"\x1b[1m{text}\x1b[0m" if bold else text
    return padding + text if is_number else text + padding


def table_text(
    header: Sequence[str],
    rows: Iterable[Sequence[Any]],
    numeric: Container[int],
    room: int,
    *,
    colour: bool = False,
) -> str:
    """Lay out a table. Columns that do not fit go on below, each time beside the first column."""
    rows = [header, *rows]
    lines = [[printable(cell_text(cell)) for cell in row] for row in rows]
    widths = column_widths(lines)
    if sum(widths) > room:
        widths[0] = min(widths[0], room * 2 // 3)
    groups = [[0]]
    for column in range(1, len(header)):
        is_remark = column == len(header) - 1 and column not in numeric
        needed = min(widths[column], _NARROWEST_REMARK) if is_remark else widths[column]
        if groups[-1][1:] and sum(widths[x] for x in groups[-1]) + needed > room + GAP:
            groups.append([0])
        groups[-1].append(column)
        widths[column] = min(widths[column], room + GAP - sum(widths[x] for x in groups[-1][:-1]))

    def line(texts: list[str], row: Sequence[Any], group: list[int]) -> str:
        cells = []
        for x in group:
            bold = colour and (row is header or isinstance(row[x], Bold))
            cells.append(padded(texts[x], widths[x], is_number=x in numeric, bold=bold))
        return (" " * GAP).join(cells).rstrip()

    both = list(zip(lines, rows, strict=True))
    return "\n\n".join("\n".join(line(*pair, group) for pair in both) for group in groups)


def markdown_text(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text))


def markdown_table(cells: Sequence[Sequence[str]], numeric: Container[int]) -> str:
    """Lay out a header and rows that are Markdown already."""
    header, *rows = cells
    rule = ["---:" if column in numeric else ":---" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
