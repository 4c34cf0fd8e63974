"""Markdown text, and tables of it."""

from __future__ import annotations

import html
import numbers
import os
from collections import UserString
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from eventio.arrays import Array, to_array
from eventio.errors import InputError
from eventio.kinds.base import Value, Warn
from eventio.kinds.entry import Entry
from eventio.kinds.table.rows import frame_grid
from eventio.kinds.tensor_proto import decode_strings, tensor_fields
from eventio.limits import Limits
from eventio.pickling import public
from eventio.text import describe, html_block, shorten


@public
@dataclass(slots=True, eq=False, repr=False)
class Text(Value):
    """A logged text, which TensorBoard shows as Markdown."""

    kind = "text"

    text: str

    def _brief(self) -> str:
        return repr(shorten(self.text, 60))

    def _repr_html_(self) -> str:
        return html_block(f"<pre>{html.escape(self.text)}</pre>")


def encode(text: Any, warn: Warn) -> bytes:
    """Encode a string, or a table given as a list of cells, a list of rows or a dataframe.

    TensorBoard's tables of texts have no header, so a dataframe's column names are the first row.
    """
    if grid := frame_grid(text):
        names, rows = grid
        text = [names, *(["" if cell is None else cell for cell in row] for row in rows)]
    elif hasattr(text, "__dlpack__"):
        text = to_array(text)
    try:
        cells = np.array(str(text) if isinstance(text, UserString) else text, object)
    except ValueError:
        raise InputError(f"the rows of a table have one length, unlike {describe(text)}") from None
    if cells.ndim > 2:
        raise InputError(f"a table has one or two dimensions, not {cells.ndim}")
    for index, cell in np.ndenumerate(cells):
        cells[index] = _to_utf8(cell, warn)
    return tensor_fields(cells, "text")


def _to_utf8(cell: Any, warn: Warn) -> bytes:
    if isinstance(cell, bytes):
        cell = cell.decode(errors="surrogateescape")
    if not isinstance(cell, str | numbers.Number | os.PathLike):
        raise InputError(f"expected a string or a table of strings, got {describe(cell)}")
    try:
        return str(cell).encode()
    except UnicodeEncodeError:  # TensorBoard would answer with an error
        warn("characters that are not valid Unicode are escaped")
        return str(cell).encode(errors="backslashreplace")


def decode(entry: Entry, limits: Limits) -> Iterator[Text]:
    cells = decode_strings(entry.source.tensor, limits)
    if cells.size == 1 and cells.ndim < 2:
        yield Text(*entry.where, cells.item().decode(errors="backslashreplace"))
    else:
        yield Text(*entry.where, _markdown_table(cells) if cells.size else "")


def _markdown_table(cells: Array) -> str:
    """Format cells as a Markdown table. The header, which Markdown demands, stays empty."""
    columns = cells.shape[-1] if cells.ndim > 1 else 1
    rows = [[""] * columns, ["---"] * columns]
    for row in cells.reshape(-1, columns):
        texts = (cell.decode(errors="backslashreplace") for cell in row)
        rows.append(["<br>".join(text.replace("|", "\\|").splitlines()) for text in texts])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
