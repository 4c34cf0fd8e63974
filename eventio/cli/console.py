"""Printing: data to stdout, notices and progress to stderr. Users' text is never markup."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import sys
import threading
import time
from collections.abc import Container, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from eventio import progress
from eventio.showing.tables import UNLIMITED, table_text
from eventio.text import printable, printable_lines

_PROGRESS_DELAY = 0.5
_PRINTED_AT_ONCE = 1 << 20  # characters


def say(text: str = "") -> None:
    try:
        sys.stdout.write(text + "\n")
    except OSError as error:
        _raise_unless_reader_has_gone(error)
        sys.exit(0)


def flush() -> bool:
    """Flush stdout, and return whether anybody is still reading it."""
    try:
        sys.stdout.flush()
    except OSError as error:
        _raise_unless_reader_has_gone(error)
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return False
    return True


def _raise_unless_reader_has_gone(error: OSError) -> None:
    """Raise the error unless it is a closed pipe, as after `head`. Windows calls that EINVAL."""
    if error.errno != errno.EPIPE and (error.errno, sys.platform) != (errno.EINVAL, "win32"):
        raise error


def notice(text: str) -> None:
    sys.stderr.write(f"eventio: {printable(text)}\n")


def uses_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def line_width() -> int:
    """Return how wide a line may be. A file or a pipe sets no limit."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else UNLIMITED


def size_text(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if abs(size) < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], *, numeric: Container[int] = ()
) -> None:
    """Print a table. Columns too wide for a terminal go on below, beside the first column."""
    say(table_text(header, rows, numeric, line_width(), colour=uses_colour()))


def print_file(path: Path) -> None:
    """Print a file of exact data. Only on a terminal are its control characters spelled out."""
    with path.open(encoding="utf-8", newline="\n") as stream:
        while lines := stream.readlines(_PRINTED_AT_ONCE):
            text = "".join(lines).removesuffix("\n")
            say(printable_lines(text) if sys.stdout.isatty() else text)


class _Bar:
    """A progress bar that appears only once the work has taken a moment."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _PROGRESS_DELAY
        self._total = self._done = 0
        self._lock = threading.Lock()
        self.display: Any = None

    def expect(self, size: int) -> None:
        self._total += size

    def advance(self, size: int) -> None:
        with self._lock:
            self._advance(size)

    def _advance(self, size: int) -> None:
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
