"""Where a writer's records go. The base class discards them."""

from __future__ import annotations

import atexit
import contextlib
import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass

from eventio.errors import EventIOError, warn
from eventio.storage import File
from eventio.writing.interruptions import Importer

TOP_RUN = "."

exiting = False  # from then on, no thread can be counted on
_outputs: weakref.WeakSet[Output] = weakref.WeakSet()


@dataclass(frozen=True, slots=True)
class Settings:
    """All that is needed to make the same output again in another process."""

    location: str  # an absolute path or a URL
    storage_options: dict[str, object]
    writer_id: str
    suffix: str
    flush_secs: float
    background: bool
    enabled: bool


class Output:
    """The files of one writer in one process. Runs are named relative to the log folder."""

    defers = False  # whether `submit` encodes after it has returned
    importer: Importer | None = None  # from exit on; here, so that it goes when the writer does

    def __init__(self) -> None:
        _outputs.add(self)

    def appender(self, run: str) -> Callable[[bytes], None]:
        """A function that appends framed records to a run."""
        return lambda records: None

    def submit(self, run: str, encode: Callable[[], bytes], size: int, work: str) -> None:
        """Append records that are slow to encode. `work` names what is done to `size` bytes."""
        self.appender(run)(encode())

    def open(self) -> None:
        """Create the top run's file, so that a bad path shows at once."""

    def earlier_files(self, run: str) -> list[File]:
        """The files in a run that this output did not write."""
        return []

    def earlier_names(self, run: str) -> list[str]:
        """The files and folders that a run's folder holds."""
        return []

    def reserve(self, folder: str) -> bool:
        """Create a folder for side files, unless it exists."""
        return True

    def read_side_file(self, name: str) -> bytes:
        return b""

    def append_side_file(self, name: str, data: bytes) -> None:
        pass

    def flush(self) -> None:
        pass

    def sync(self) -> None:
        pass

    def close(self) -> None:
        pass

    def after_fork(self) -> None:
        """Let go of the parent's files, threads and locks."""

    def at_exit(self) -> None:
        self.flush()


def _after_fork() -> None:
    global exiting
    exiting = False
    for output in list(_outputs):
        output.after_fork()


@atexit.register
def finish_outputs() -> None:
    """Queues are emptied first, into the outputs behind them."""
    global exiting
    exiting, importer = True, None
    for output in sorted(_outputs, key=lambda output: not output.defers):
        output.importer = importer = importer or Importer()
        try:
            output.at_exit()
        except EventIOError as error:
            with contextlib.suppress(Warning):
                warn(str(error))


def finish_before_threads_end() -> None:
    """A `multiprocessing` child never gets to `atexit`, and by then Python refuses the thread pools
    that fsspec needs. This earlier hook, which those pools use too, runs the latest added first.
    """
    global exiting
    try:
        threading._register_atexit(finish_outputs)  # type: ignore[attr-defined]
    except RuntimeError:
        exiting = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
