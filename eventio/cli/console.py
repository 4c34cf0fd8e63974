"""Printing: data to stdout, notices and progress to stderr. Users' text is never markup."""

from __future__ import annotations

import contextlib
import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from eventio import progress
from eventio.text import cell_text, printable, shorten_name

_GAP = "  "
_NARROWEST_CUT = 16
_PROGRESS_DELAY = 0.5


def say(text: str = "") -> None:
    try:
        sys.stdout.write(text + "\n")
    except BrokenPipeError:  # the reader has gone, as `head` does, and that is no failure
        sys.exit(0)


def flush() -> bool:
    """Whether anybody is still reading."""
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes at exit
        return False
    return True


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
    header: Sequence[str], rows: Iterable[Sequence[Any]], *, numeric: Iterable[int] = ()
) -> None:
    """On a terminal, columns that do not fit go on below, each time beside the first column."""
    lines = [[printable(cell_text(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(cell_len(line[column]) for line in lines) for column in range(len(header))]
    right = set(numeric)
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    for number, columns in enumerate(_groups(widths, right, room)):
        if number:
            say()
        for line in lines:
            cells = (_fit(line[x], widths[x], x in right) for x in columns)
            text = _GAP.join(cells).rstrip()
            say(f"\x1b[1m{text}\x1b[0m" if line is lines[0] and uses_colour() else text)


def _groups(widths: list[int], right: set[int], room: int) -> list[list[int]]:
    """Cuts `widths` where that is enough to fit, or where a column would not fit even alone."""
    last = len(widths) - 1
    spare = room - sum(widths[:last]) - len(_GAP) * last
    if last not in right and spare >= _NARROWEST_CUT:
        widths[last] = min(widths[last], spare)
    if widths[last] > spare:
        widths[0] = min(widths[0], room * 2 // 3)
    groups = [[0]]
    for column in range(1, len(widths)):
        widths[column] = min(widths[column], max(room - widths[0] - len(_GAP), 1))
        if sum(widths[x] + len(_GAP) for x in groups[-1]) + widths[column] > room:
            groups.append([0])
        groups[-1].append(column)
    return groups


def _fit(text: str, width: int, right: bool) -> str:
    padding = width - cell_len(text)
    if padding < 0:
        kept = next(n for n in range(width, 0, -1) if cell_len(shorten_name(text, n)) <= width)
        return set_cell_size(shorten_name(text, kept), width)
    return " " * padding + text if right else text + " " * padding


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
            from rich import console, progress

            self.display = progress.Progress(
                progress.BarColumn(),
                progress.DownloadColumn(),
                progress.TimeRemainingColumn(),
                console=console.Console(stderr=True, markup=False, emoji=False, highlight=False),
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
