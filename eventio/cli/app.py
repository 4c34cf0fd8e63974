"""The commands put together, and what becomes of their errors and warnings."""

from __future__ import annotations

import contextlib
import io
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from eventio.cli import analyse, diff, graphs, inspect, plot, rewrite, show, status
from eventio.cli.console import flush, notice
from eventio.errors import (
    EventIOError,
    EventIOWarning,
    LogNotFoundError,
    NoMatchWarning,
    RestartWarning,
    UnknownNameError,
)
from eventio.version import __version__

FAILURE, MISUSE = 1, 2

app = typer.Typer(
    help="Inspect, compare, plot, export and repair TensorBoard logs.",
    epilog="Try: eventio ls runs",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    inspect.ls,
    inspect.cat,
    inspect.check,
    status.status,
    show.view,
    show.report,
    plot.plot,
    analyse.compare,
    diff.diff,
    analyse.reduce,
    analyse.export,
    rewrite.rewrite,
    graphs.graph,
    graphs.memory,
):
    app.command()(_command)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"eventio {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def run(arguments: list[str] | None) -> None:
    if {"status", "diff"}.isdisjoint((sys.argv[1:] if arguments is None else arguments)[:1]):
        return _run(arguments, FAILURE)
    try:  # a script acts on the code 1, so only a verdict gives that
        return _run(arguments, MISUSE)
    except Exception:
        traceback.print_exc()
        sys.exit(MISUSE)


def _run(arguments: list[str] | None, failure: int) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with _ending_in_order(), warnings.catch_warnings():
            warnings.simplefilter("always", EventIOWarning)
            warnings.simplefilter("ignore", RestartWarning)  # the commands have their own notice
            warnings.showwarning = _show_warning
            try:
                app(arguments, prog_name="eventio")
            finally:
                flush()
    except (EventIOError, OSError) as error:
        notice(f"error: {error}")
        failed = isinstance(error, OSError) and not isinstance(error, LogNotFoundError)
        sys.exit(failure if failed else MISUSE)


@contextlib.contextmanager
def _ending_in_order() -> Iterator[None]:
    """Make SIGTERM unwind as Ctrl-C does, so that a half-made output is removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    if isinstance(message, NoMatchWarning) and message.leaves_nothing:
        raise UnknownNameError(str(message))
    notice(f"warning: {message}")
