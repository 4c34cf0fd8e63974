"""A table as one line of HTML, which TensorBoard shows and from which eventio reads it back.

TensorBoard takes a text for Markdown, but leaves a block of HTML alone. So `2*3*4` is stored once
and as it is, and looks the same whether Markdown is switched on or off:

    <table class="eventio">
    <thead><tr><th><pre>prompt</pre></th><th><pre>reward</pre></th></tr></thead>
    <tbody><tr><td>2*3*4=</td><td class="float"><pre>1.0</pre></td></tr></tbody></table>

Names and numbers are in `<pre>`, or TensorBoard would squeeze their columns to a letter's width
beside a long text.

A cell that is no text names its type as its class, which TensorBoard drops. What HTML would act on,
fold or hide is spelled in a way that shows and that can be undone: a line break as `<br>`, a tab as
`&emsp;`, a space that would vanish as `&nbsp;`, and a control character or a lone surrogate as
`<code>U+001B</code>`.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from eventio.kinds.base import DecodeError
from eventio.limits import Limits, check_size
from eventio.text import CONTROLS, describe

Cell = str | int | float | bool | None

START = '<table class="eventio"><thead><tr>'
_MIDDLE, _END = "</tr></thead><tbody>", "</tbody></table>"

_SPELLINGS = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": "<br>", "\t": "&emsp;"}
_CHARACTERS = {spelling: character for character, spelling in _SPELLINGS.items()} | {"&nbsp;": " "}
_VANISHING_SPACE = re.compile(r" (?:(?<![^ >] )|\Z)")  # at either end, or after a space or a break
_SPELLED = re.compile("|".join(_CHARACTERS) + r"|<code>U\+([0-9A-F]{4})</code>")
_CELL_BYTES, _ROW_BYTES = 64, 192  # roughly what each takes in memory, however little it holds


def to_html(columns: Iterable[str], rows: Iterable[Iterable[Cell]], *, typed: bool = True) -> str:
    """Return the markup of a table. Without `typed`, it is what TensorBoard makes of that."""
    header = "".join(f"<th><pre>{_escape(name)}</pre></th>" for name in columns)
    body = "".join(f"<tr>{''.join([_cell_html(x, typed) for x in row])}</tr>" for row in rows)
    start = START if typed else "<table><thead><tr>"
    return f"{start}{header}{_MIDDLE}{body}{_END}"


def _cell_html(cell: Cell, typed: bool) -> str:
    if isinstance(cell, str):
        return f"<td>{_escape(cell)}</td>"
    name, text = ("none", "") if cell is None else (type(cell).__name__, f"<pre>{cell!r}</pre>")
    return f'<td class="{name}">{text}</td>' if typed else f"<td>{text}</td>"


def _escape(text: str) -> str:
    for character, spelling in _SPELLINGS.items():
        text = text.replace(character, spelling)
    text = _VANISHING_SPACE.sub("&nbsp;", text)
    if text.isprintable():
        return text
    return CONTROLS.sub(lambda match: f"<code>U+{ord(match[0]):04X}</code>", text)


def _unescape(text: str) -> str:
    if "&" not in text and "<" not in text:
        return text
    return _SPELLED.sub(lambda x: chr(int(x[1], 16)) if x[1] else _CHARACTERS[x[0]], text)


_HEADINGS: dict[str, Callable[[str], Cell]] = {"<th": _unescape}
_CELLS: dict[str, Callable[[str], Cell]] = {
    "<td": _unescape,
    '<td class="int"': int,
    '<td class="float"': float,
    '<td class="bool"': {"True": True, "False": False}.__getitem__,
    '<td class="none"': {"": None}.__getitem__,
}


def from_html(markup: str, limits: Limits) -> tuple[list[str], list[list[Cell]]]:
    """Return the columns and the rows that `to_html` was given."""
    header, middle, body = markup.partition(_MIDDLE)
    if not (header.startswith(START) and middle and body.endswith(_END)):
        raise DecodeError(f"expected the markup of a table, found {describe(markup[:80])}")
    check_cell_count(markup.count("</td>") + markup.count("</th>"), body.count("</tr>"), limits)
    columns = list(map(str, _cells(header.removeprefix(START), "</th>", _HEADINGS)))
    if len(set(columns)) < len(columns):
        raise DecodeError("two columns of a table have the same name")
    lines = _split(body.removesuffix(_END), "</tr>")
    rows = [_cells(line.removeprefix("<tr>"), "</td>", _CELLS) for line in lines]
    if any(len(row) != len(columns) for row in rows):
        raise DecodeError(f"a row of a table does not have a cell for each of {len(columns)} names")
    return columns, rows


def _cells(line: str, end: str, readers: dict[str, Callable[[str], Cell]]) -> list[Cell]:
    cells = []
    for piece in _split(line, end):
        opening, _, text = piece.partition(">")
        try:
            cells.append(readers[opening](text.removeprefix("<pre>").removesuffix("</pre>")))
        except (KeyError, ValueError):
            raise DecodeError(f"a table has the malformed cell {describe(piece[:80])}") from None
    return cells


def _split(markup: str, end: str) -> list[str]:
    *pieces, rest = markup.split(end)
    if rest:
        raise DecodeError(f"a table lacks {end} after {describe(rest[:80])}")
    return pieces


def check_cell_count(cells: int, rows: int, limits: Limits) -> None:
    """Refuse a table that would outgrow the limit once it is read, as many empty cells can."""
    size = cells * _CELL_BYTES + rows * _ROW_BYTES
    check_size(f"a table with {cells:,} cells and a size in memory", size, limits)
