"""The mark that says how a writer ended: at `close`, when it is dropped, or at exit."""

from __future__ import annotations

import os
import sys
import time

from eventio.kinds import wire
from eventio.tfrecord.framing import frame
from eventio.writing.outputs import process
from eventio.writing.outputs.base import Output


class Ending:
    def __init__(self, output: Output, *, original: bool) -> None:
        self._output, self._original_pid = output, original and os.getpid()
        self._error: str | None = None  # for the next `close`
        self._closed_during = ""  # an exception's type, as when a `finally` closes
        process.endings[self] = Ending._at_exit

    def fail(self, error: BaseException | None) -> None:
        """Make the next `close` record this exception, or with None a failure of unknown cause."""
        if not (error and process.is_orderly(error)):
            self._error = type(error).__name__ if error else ""

    def close(self) -> None:
        error, self._error = self._error, None
        passing = sys.exc_info()[0] if error is None else None
        self._closed_during = passing.__name__ if passing else ""
        self._mark(error)
        self._output.close()

    def _at_exit(self) -> None:
        errors = process.fatal_errors()
        if self._closed_during and (self._closed_during in errors or errors == [""]):
            self._mark(self._closed_during, again=True)
        else:
            self._mark(None)
        self._closed_during = ""

    def __del__(self) -> None:
        if process and not process.exiting:  # at the very end, modules are emptied
            self._at_exit()

    def _mark(self, error: str | None, *, again: bool = False) -> None:
        if error is None:  # it may be an exit hook that closes
            error = next(iter(process.fatal_errors()), None)
        note = wire.ending_note(error, of_copy=self._original_pid != os.getpid())
        self._output.end(frame(wire.event_head(time.time(), 0) + note), again=again)
