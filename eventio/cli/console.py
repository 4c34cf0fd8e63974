"""Printing: data to stdout, notices and progress to stderr. Users' text is never markup."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import sys
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from eventio import progress
from eventio.text import cell_text, printable, shorten_name

_GAP = 2
_NARROWEST_REMARK = 18
_UNLIMITED = 1 << 30
_PROGRESS_DELAY = 0.5


def say(text: str = "") -> None:
    try:
        sys.stdout.write(text + "\n")
    except OSError as error:
        _raise_unless_reader_has_gone(error)
        sys.exit(0)


def flush() -> bool:
    """Whether anybody is still reading."""
    try:
        sys.stdout.flush()
    except OSError as error:
        _raise_unless_reader_has_gone(error)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return False
    return True


def _raise_unless_reader_has_gone(error: OSError) -> None:
    """`head` goes early, and that is no failure. Windows calls a closed pipe invalid."""
    if error.errno != errno.EPIPE and (error.errno, sys.platform) != (errno.EINVAL, "win32"):
        raise error


def notice(text: str) -> None:
    sys.stderr.write(f"eventio: {printable(text)}\n")


def uses_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if abs(size) < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], *, numeric: Container[int] = ()
) -> None:
    """On a terminal, columns that do not fit go on below, each time beside the first column."""
    lines = [[printable(cell_text(cell)) for cell in row] for row in (header, *rows)]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else _UNLIMITED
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

    console = Console(width=room, color_system="standard" if uses_colour() else None)
    with console.capture() as capture:
        for group in groups:
            table = Table(box=None, pad_edge=False, padding=(0, _GAP // 2))
            for x in group:
                side: Any = "right" if x in numeric else "left"
                table.add_column(
                    Text(lines[0][x]), justify=side, width=widths[x] - _GAP, no_wrap=True
                )
            for line in lines[1:]:
                table.add_row(*(Text(shorten_name(line[x], widths[x] - _GAP)) for x in group))
            console.print(table, "")
    say("\n".join(map(str.rstrip, capture.get().rstrip().split("\n"))))


class _Bar:
    """Appears once the work has taken a moment."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PROGRESS_DELAY
        self._total = self._done = 0
        self.display: Any = None

    def expect(self, size: int) -> None:
        self._total += size

    def advance(self, size: int) -> None:
        self._done += size
        if self.display is None and time.monotonic() > self._due:
            from rich import progress

            self.display = progress.Progress(
                progress.BarColumn(),
                progress.DownloadColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True, markup=False, emoji=False, highlight=False),
                transient=True,
                redirect_stdout=False,
            )
            self.display.add_task("")
            self.display.start()
        if self.display:
            self.display.update(0, total=max(self._total, self._done), completed=self._done)


@contextlib.contextmanager
def progress_bar() -> Iterator[None]:
    bar = _Bar()
    token = progress.listener.set(bar if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        progress.listener.reset(token)
        if bar.display:
            bar.display.stop()
