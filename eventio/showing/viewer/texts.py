"""TensorBoard's text plugin, with a bound on the work for one request.

The page asks for all texts of a run's tag at once. Formatting Markdown is slow, and quadratic for
some texts, and it cannot be interrupted. So there are three limits, and the page names each that
it has met:

1. Of very many texts, evenly spaced ones are shown, with the first and the last.
2. Of a very long text, the start is shown.
3. Texts are formatted from the newest back, while an estimate of the work allows it. The others are
   shown as they were logged. No clock is asked, so the page looks the same each time.

What `add_table` has logged is HTML already, so only the first two limits apply to it.
"""

from __future__ import annotations

import contextlib
import html
import re
from typing import Any

import numpy as np
from tensorboard import errors
from tensorboard.plugins.text import text_plugin

from eventio.arrays import Array
from eventio.errors import StorageError
from eventio.kinds.base import DecodeError
from eventio.kinds.table import markup
from eventio.limits import LimitError, Limits
from eventio.queries.thinning import evenly
from eventio.showing.viewer.live_logs import LiveLogs
from eventio.showing.viewer.provider import unsampled
from eventio.showing.viewer.served import ServedRun
from eventio.text import shorten

_MOST_TEXTS = 500
_LONGEST_TEXT, _MOST_CELLS = 100_000, 10_000  # in bytes; of one table
_MOST_SENT, _MOST_READ = 2_000_000, 64_000_000  # bytes, for all texts together
_FORMATTING_TIME = 600_000  # microseconds by the estimate, which errs on the slow side

_WHERE_TO_FIND = "Give <code>--points 0</code> to see all, or use <code>eventio cat</code>."
# What becomes an element or an entity, each of which the sanitizer has to handle.
_MARKUP = re.compile(rb"[\n|`*<>&#\[\\]|(?<![A-Za-z0-9])_")
_CODE = re.compile(rb"(?ms)^```\w*\n(.*?)^```$")
_MOST_FENCES = 100
_NESTING = re.compile(rb"(?m)^(?:[ \t]*(?:>|[-+*] |[0-9]{1,9}\. )|[ ]{4}|\t)+")


class TextPlugin(text_plugin.TextPlugin):
    def __init__(self, context: Any, logs: LiveLogs) -> None:
        super().__init__(context)
        self._logs = logs

    def text_impl(
        self, ctx: Any, run: str, tag: str, experiment: str, enable_markdown: bool
    ) -> list[dict[str, Any]]:
        """Return a tag's texts as HTML, oldest first. The page has the last one on top."""
        served = self._logs.served.get(run)
        if not isinstance(served, ServedRun) or tag not in served.labels(self.plugin_name):
            return []
        sizes, is_whole = served.sizes(self.plugin_name, tag), unsampled.get()
        count = len(sizes) if is_whole else _count_that_fits(sizes)
        try:
            texts = [
                (step, time, *_shown_part(cells, is_whole, served.run.source.limits))
                for step, time, cells in served.tensors(self.plugin_name, tag, count)
            ]
        except StorageError as error:  # a file has changed under us, which the next update mends
            raise errors.NotFoundError(str(error)) from None

        formatter, shown = _Formatter(enable_markdown), list[dict[str, Any]]()
        for step, time, part, note in reversed(texts):
            text = part if isinstance(part, str) else formatter.to_html(part)
            shown.append({"wall_time": time, "step": step, "text": note + text})
        unformatted = formatter.passed_over if enable_markdown else 0
        shown[0]["text"] = _note_on_all(len(shown), len(sizes), unformatted) + shown[0]["text"]
        return shown[::-1]


def _note_on_all(shown: int, total: int, unformatted: int) -> str:
    """Return the note on which of a tag's texts are left out or not formatted, if any are."""
    sentences = []
    if shown < total:
        spacing = "evenly spaced" if shown > 1 else "the last"
        sentences += [f"Showing {shown:,} of {total:,} texts, {spacing}.", _WHERE_TO_FIND]
    if unformatted:
        which = f"{unformatted:,} of {shown:,} texts" if shown > 1 else "this text"
        sentences.append(f"Markdown is not formatted in {which}, since that would take too long.")
    return _note(" ".join(sentences)) if sentences else ""


def _note(sentences: str) -> str:
    return f"<blockquote><p><strong>eventio:</strong> {sentences}</p></blockquote>"


def _count_that_fits(sizes: Array) -> int:
    """Return how many evenly spaced texts may be read and sent, given the size of each."""
    count = min(len(sizes), _MOST_TEXTS)
    while count > 1:
        chosen = sizes[evenly(len(sizes), count)]
        if chosen.sum() <= _MOST_READ and chosen.clip(max=_LONGEST_TEXT).sum() <= _MOST_SENT:
            break
        count = count * 9 // 10
    return count


def _shown_part(cells: Array, is_whole: bool, limits: Limits) -> tuple[Array | str, str]:
    """Return a logged table's HTML or else the texts to format, and a note if that is not all."""
    if not cells.ndim and cells.item().startswith(markup.START.encode()):
        with contextlib.suppress(DecodeError, LimitError):  # then it is a text like any other
            columns, rows = markup.from_html(cells.item().decode(), limits)
            if is_whole or len(cells.item()) <= _LONGEST_TEXT:
                return markup.to_html(columns, rows, typed=False), ""
            return _start_of_table(columns, rows)
    return (cells, "") if is_whole else _start_of(cells)


def _start_of_table(columns: list[str], rows: list[list[markup.Cell]]) -> tuple[str, str]:
    """Return a long table's first rows as HTML, and the note on it. A lone long row is cut."""
    sizes = np.cumsum([sum(len(str(cell)) + len("<td></td>") for cell in row) for row in rows])
    shown = rows[: sizes.searchsorted(_LONGEST_TEXT, "right")]
    part = f"the first {len(shown):,} of {len(rows):,} rows"
    if rows and not shown:
        room = max(_LONGEST_TEXT // len(columns), 1)
        shown = [[shorten(x, room) if isinstance(x, str) else x for x in rows[0]]]
        part = "the start of the first row"
    note = "" if shown == rows else _note(f"Showing {part}. {_WHERE_TO_FIND}")
    return markup.to_html(columns, shown, typed=False), note


def _start_of(cells: Array) -> tuple[Array, str]:
    """Return as much of a text or a table of texts as is shown, and a note if that is not all."""
    whole_size = sum(map(len, cells.flat))
    if whole_size <= _LONGEST_TEXT and cells.size <= _MOST_CELLS:
        return cells, ""
    table = np.atleast_2d(_flattened(cells).T).T[:, :_MOST_CELLS]
    table = table[: _MOST_CELLS // table.shape[1]]
    row_sizes = np.cumsum([sum(map(len, row)) for row in table])
    table = table[: max(int(row_sizes.searchsorted(_LONGEST_TEXT, "right")), 1)].copy()
    if row_sizes[0] > _LONGEST_TEXT:
        room = _LONGEST_TEXT // table.size
        table[0] = [cell[:room].decode(errors="ignore").encode() for cell in table[0]]
    part = f"{sum(map(len, table.flat)):,} of {whole_size:,} bytes"
    if table.size < cells.size:
        part += f", in {table.size:,} of {cells.size:,} cells"
    note = _note(f"Showing the first {part}. {_WHERE_TO_FIND}")
    return table if cells.ndim else table.reshape(()), note


def _flattened(cells: Array) -> Array:
    """Return the first plane of a table of more than two dimensions, as TensorBoard shows it."""
    return text_plugin.reduce_to_2d(cells) if cells.ndim > 2 else cells


class _Formatter:
    """Turns texts into HTML as TensorBoard does, until the time for one request is spent."""

    def __init__(self, as_markdown: bool) -> None:
        self._as_markdown, self._time_left = as_markdown, float(_FORMATTING_TIME)
        self.passed_over = 0

    def to_html(self, cells: Array) -> str:
        if not cells.size:
            return ""
        if (needed := formatting_time(cells, self._time_left)) <= self._time_left:
            self._time_left -= needed
            with contextlib.suppress(RecursionError):  # as of quotes within quotes
                return str(text_plugin.text_array_to_html(cells, self._as_markdown))
        self.passed_over += 1
        if not cells.ndim:
            return _as_logged(cells.item())
        return str(text_plugin.make_table(np.frompyfunc(_as_logged, 1, 1)(_flattened(cells))))


def _as_logged(text: bytes) -> str:
    element = "pre" if b"\n" in text else "p"
    return f"<{element}>{html.escape(text.decode(), quote=False)}</{element}>"


def formatting_time(cells: Array, enough: float = np.inf) -> float:
    """Estimate the microseconds that TensorBoard takes to format texts, stopping beyond `enough`.

    The weights are from timing Python-Markdown and the sanitizer on plain and on nasty texts.
    """
    # TensorBoard pads all cells of a table to the longest.
    total = cells.size * (400 + max(map(len, cells.flat)) / 100)
    for text in cells.flat:
        if (total := total + 10 * text.count(b"\0")) + len(text) > enough:
            return np.inf
        text, code = _split_off_code(re.sub(rb"\r\n?", b"\n", text.replace(b"\0", b"")))
        total += len(code) + 60 * sum(map(code.count, b'<>&"'))
        marks = len(_MARKUP.findall(text))
        total += len(text) + 60 * marks + marks**2 / 100
        total += sum(15 * len(x) + len(x) ** 2 / 4 for x in _NESTING.findall(text))
        for block in text.split(b"\n\n") if marks else ():
            # Each mark may make the parser search the rest of its paragraph.
            total += len(block) * (block.count(b"[") / 5 + len(_MARKUP.findall(block)) / 200)
            # Each row of a table is filled up to the width of its header.
            width = max(line.count(b"|") for line in block.lstrip().split(b"\n", 2)[:2])
            total += 60 * max(width * block.count(b"\n") - block.count(b"|"), 0)
    return float(total)


def _split_off_code(text: bytes) -> tuple[bytes, bytes]:
    """Return a text without its fenced code, and that code, which Markdown only has to escape."""
    fences = text.count(b"```")
    if not 0 < fences <= _MOST_FENCES or b"~~~" in text or 2 * len(_CODE.findall(text)) != fences:
        return text, b""  # there is none, or it is unclear where it lies
    return _CODE.sub(b"\n", text), b"".join(_CODE.findall(text))
