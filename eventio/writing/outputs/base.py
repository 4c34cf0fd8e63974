"""Where a writer's records go. The base class discards them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from eventio.storage import File
from eventio.writing.interruptions import Importer

TOP_RUN = "."

# Takes a function that gives records, the size of its input, and a name for that sort of work.
Submit = Callable[[Callable[[], bytes], int, str], None]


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

    spools = False  # whether its records reach their place only when it is closed
    importer: Importer | None = None  # from exit on; here, so that it goes when the writer does

    def appender(self, run: str) -> Callable[[bytes], None]:
        """Return a function that appends framed records to a run."""
        return lambda records: None

    def submitter(self, run: str) -> Submit | None:
        """Return a function that queues slow encoding, or None if this output has no queue."""
        return None

    def open(self) -> None:
        """Create the top run's file, so that a bad path shows at once."""

    def earlier_files(self, run: str) -> list[File]:
        """Return the files in a run that this output did not write."""
        return []

    def earlier_names(self, run: str) -> list[str]:
        """Return the names of the files and folders in a run's folder."""
        return []

    def reserve(self, folder: str) -> bool:
        """Create a folder for side files. Return False if it already exists."""
        return True

    def read_side_file(self, name: str) -> bytes:
        return b""

    def append_side_file(self, name: str, data: bytes) -> None:
        pass

    @property
    def is_open(self) -> bool:
        """Whether it has been opened or written to since the last `close`."""
        return False

    def release(self) -> None:
        """Give up the files' descriptors. A later write goes on in the same files."""

    def end(self, mark: bytes, *, again: bool) -> None:
        """Append an end mark to each run written since the last `close`, or with `again` to all."""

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
