"""What `--watch` needs: waiting for logs, following them, and drawing in place."""

from __future__ import annotations

import contextlib
import shutil
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Annotated

from rich.console import Console
from rich.live import Live
from rich.text import Text
from typer import Option

from eventio.api.logs import Logs
from eventio.cli.console import flush, notice, progress_bar, say
from eventio.errors import InputError, LogNotFoundError, NoMatchWarning, UnknownNameError
from eventio.loading.options import ReadKeywords
from eventio.loading.watching import INTERVAL, Watcher
from eventio.text import printable

Watch = Annotated[
    bool, Option("--watch", "-w", help="Keep following the logs as they grow, until Ctrl-C.")
]


def awaited_logs(paths: list[str], keywords: ReadKeywords) -> Logs:
    """Wait until the logs exist, since a watcher may well start before its job does."""
    told = False
    while True:
        try:
            with progress_bar(), warnings.catch_warnings():
                warnings.simplefilter("ignore", NoMatchWarning)  # a run or a tag may yet come
                return Logs.of_trainings(paths, keywords)
        except LogNotFoundError as error:
            if not told:
                notice(f"{error}; waiting for it")
            told = True
            time.sleep(INTERVAL)


def looks(logs: Logs) -> Iterator[bool]:
    """Refresh for ever, and yield whether anything changed. This waits while a store is down."""
    watcher, failure, due = Watcher(logs.loader), "", time.monotonic()
    yield True
    while True:
        time.sleep(max((due := max(due + INTERVAL, time.monotonic())) - time.monotonic(), 0.1))
        try:
            is_due = watcher.sees_change() or bool(failure)
            changed = is_due and bool(logs.catch_up(watcher.changed_logs))
        except OSError as error:
            if not failure:
                notice(f"{error}; trying again")
            failure = str(error)
        else:
            yield changed or bool(failure)
            failure = ""


def terminal() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def can_redraw() -> bool:
    return sys.stdout.isatty() and not terminal().is_dumb_terminal


@contextlib.contextmanager
def screen() -> Iterator[Callable[[list[Text]], None]]:
    """Yield a function that redraws lines in place. The last ones stay on the screen."""
    shown: list[Text] = []

    def draw(lines: list[Text]) -> None:
        if lines != shown:
            shown[:] = lines
            joined = Text("\n", no_wrap=True, overflow="ellipsis").join(lines)
            live.update(joined, refresh=True)

    with Live(console=terminal(), auto_refresh=False, vertical_overflow="crop") as live:
        yield draw


def keep_drawing(logs: Logs, draw: Callable[[int], str]) -> None:
    """Call `draw` at each change, with the number of lines that fit. Warnings go below it."""
    size = None
    with screen() if can_redraw() else contextlib.nullcontext() as redraw:
        for changed in looks(logs):
            if size != (size := shutil.get_terminal_size()) or changed:
                with warnings.catch_warnings(record=True) as caught:
                    try:
                        text = draw(size.lines - 3)
                    except (InputError, UnknownNameError) as error:  # it may not be logged yet
                        text = f"waiting: {printable(str(error))}"
                notes = [printable(f"warning: {x.message}") for x in caught]
                if redraw:
                    redraw([*Text.from_ansi(text).split(), *map(Text, notes)])
                else:
                    say("\n".join([text, *notes, ""]))
                    if not flush():
                        return
