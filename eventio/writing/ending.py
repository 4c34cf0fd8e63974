"""The mark that says how a writer ended.

    the writer is                   the mark says
    closed                          what the caller states, or what the passing exception means,
                                    or else "finished"
    open when the program ends      how the program ended, unless an exception that was caught had
                                    ended the training before
    dropped without being closed    "stopped" at first, and then how the program ended. A good end
                                    does not count if an exception may have left the writer behind
    in use in a cell that raises    what that exception means

`verdicts.py` says what exceptions and exits mean. A later mark of a writer replaces an earlier one.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from eventio import exits
from eventio.errors import EventIOError
from eventio.kinds import wire
from eventio.kinds.outcomes import FAILED, FINISHED, STOPPED
from eventio.tfrecord.framing import frame
from eventio.writing import verdicts
from eventio.writing.origin import Origin, remembered_exceptions
from eventio.writing.outputs import process
from eventio.writing.outputs.base import Output
from eventio.writing.verdicts import BY_SIGNAL, FINISHED_NORMALLY, NOT_CLOSED, Verdict

_MOST_DROPPED = 10_000  # that are remembered; a loop may make a writer for each value

_endings: weakref.WeakSet[Ending] = weakref.WeakSet()
_dropped: collections.deque[Ending] = collections.deque(maxlen=_MOST_DROPPED)


class Ending:
    """Writes the mark of one writer. `progress` returns something that changes when it logs."""

    _newest = 0  # the number of this process's latest writer

    def __init__(
        self, output: Output, origin: Origin, progress: Callable[[], object], *, original: bool
    ) -> None:
        self._output, self._origin, self._progress = output, origin, progress
        self._original_pid = os.getpid() if original else None
        self._blamed: tuple[Verdict, object] | None = None  # with the progress at that time
        self._progress_after_cell: object = None
        self._last_cell: Verdict | None = None
        self._was_dropped_orderly = False
        self._newest_when_dropped: int | None = None
        # What an orderly end means. An adapter sets it once its framework says how training ended,
        # so that an evaluation afterwards changes nothing.
        self.if_orderly = FINISHED_NORMALLY
        self.before_mark: Callable[[], None] | None = None  # writes what must not come after it
        if original:
            Ending._newest += 1
            exits.latest = None  # since the program has gone on
        _endings.add(self)
        _watch_threads_and_cells()

    def blame(self, error: BaseException) -> None:
        """Let an exception decide how the writer ends, unless it goes on logging."""
        self._blamed = verdicts.of_exception(error), self._progress()

    def close(self, stated: Verdict | None = None) -> None:
        """Write the mark and close the files. A stated verdict holds even for a closed writer."""
        if stated:
            self._mark(stated, again=True)
        elif self._output.is_open:
            self._mark(self._known_trouble() or self._verdict_without_exception())
        self._output.close()

    def _known_trouble(self) -> Verdict | None:
        """Return the verdict of an exception that is passing, or that was blamed."""
        found = []
        if error := self._origin.passing_exception():
            found.append(verdicts.of_exception(error))
        if self._blamed and self._blamed[1] == self._progress():
            found.append(self._blamed[0])
        return next((verdict for verdict in found if verdict.outcome != FINISHED), None)

    def _verdict_without_exception(self) -> Verdict:
        if verdicts.is_in_signal_handler(x.f_code for x in exits.running_frames()):
            return BY_SIGNAL
        return process.verdict_if_ended() or FINISHED_NORMALLY

    def __del__(self) -> None:
        if not process or process.exiting or not self._output.is_open:  # modules are emptied last
            return
        trouble = self._known_trouble()
        self._mark(
            trouble or (NOT_CLOSED if self.if_orderly is FINISHED_NORMALLY else self.if_orderly)
        )
        dropping = sys._getframe().f_back
        if dropping is None:  # the thread's outermost call has ended
            is_orderly = threading.current_thread() is threading.main_thread()
        else:  # the garbage collector, which clears weak references first, tells nothing
            is_orderly = self in _endings and self._origin.is_orderly_drop(dropping)
        if not trouble and self._original_pid == os.getpid():
            self._was_dropped_orderly, self._newest_when_dropped = is_orderly, Ending._newest
            self._output.release()
            _endings.discard(self)
            _dropped.append(self)

    def _at_exit(self, program: Verdict, caught: list[BaseException]) -> bool:
        """Mark a writer that is still open. Return whether a caught exception had ended it."""
        errors = [error for error in caught if self._origin.was_ended_by(error)]
        at_prompt = getattr(sys, "last_value", None) if hasattr(sys, "ps1") else None
        if at_prompt and self._progress_after_cell is None and self._origin.is_used_in(at_prompt):
            errors.append(at_prompt)
        if program.outcome == FINISHED and self._last_cell:  # a notebook ends with its last cell
            program = self._last_cell
        for error in errors:
            self.blame(error)
        maker = self._origin.thread
        is_cut_off = self._origin.is_in_pool or (maker.daemon and maker.is_alive())
        if program.outcome == FINISHED and is_cut_off:
            program = NOT_CLOSED
        self._mark((trouble := self._known_trouble()) or program)
        return bool(trouble)

    def _after_cell(self, error: BaseException | None) -> None:
        before, self._progress_after_cell = self._progress_after_cell, self._progress()
        self._last_cell = verdict = verdicts.of_exception(error) if error else FINISHED_NORMALLY
        if error and verdict.outcome != FINISHED:  # noqa: SIM102
            if before != self._progress_after_cell or self._origin.is_used_in(error):
                self.close(verdict)

    def _mark(self, verdict: Verdict, *, again: bool = False) -> None:
        if self.before_mark:
            self.before_mark()
        outcome, reason, is_stated = self.if_orderly if verdict == FINISHED_NORMALLY else verdict
        note = wire.ending_note(
            None if outcome == FINISHED else reason,
            is_stopped=outcome == STOPPED,
            is_stated=is_stated,
            of_copy=self._original_pid != os.getpid(),
        )
        self._output.end(frame(wire.event_head(time.time(), 0) + note), again=again)


def stated(outcome: str) -> Verdict:
    """Return the verdict for an outcome that a program or its framework states."""
    return Verdict(outcome, is_stated=True)


def _open_endings() -> list[Ending]:
    return [ending for ending in list(_endings) if ending._output.is_open]


def _amend_dropped(verdict: Verdict, *, is_explained: bool = False) -> None:
    """Let the end of the program, or of a cell, speak for the writers that it dropped.

    A bad end is blamed only on those that no newer writer followed, and only if no open writer
    is known to be its cause.
    """
    while _dropped:
        ending = _dropped.popleft()
        is_suspect = ending._newest_when_dropped == Ending._newest and not is_explained
        if verdict.outcome == FINISHED:
            applies = ending._was_dropped_orderly
        else:
            applies = is_suspect and ending.if_orderly is FINISHED_NORMALLY
        if applies:
            with contextlib.suppress(EventIOError, Warning):
                ending._mark(verdict)


def _at_exit() -> None:
    program, endings = process.verdict(), _open_endings()
    caught, is_explained = remembered_exceptions() if endings else [], False
    for ending in endings:
        with contextlib.suppress(EventIOError, Warning):  # what is not uploaded is told of later
            is_explained |= ending._at_exit(program, caught)
    _amend_dropped(program, is_explained=is_explained and program.outcome == FAILED)


def _after_crash_of_thread(earlier_hook: Callable[[Any], object], crash: Any) -> None:
    for ending in _open_endings():
        origin, error = ending._origin, crash.exc_value
        if error and (origin.thread is crash.thread or origin.is_used_in(error)):
            ending.blame(error)
    earlier_hook(crash)


def _after_cell(result: Any) -> None:
    error = result and result.error_in_exec
    for ending in _open_endings():
        ending._after_cell(error)
    _amend_dropped(verdicts.of_exception(error) if error else FINISHED_NORMALLY)


def _watch_threads_and_cells() -> None:
    if getattr(threading.excepthook, "func", None) is not _after_crash_of_thread:
        threading.excepthook = functools.partial(_after_crash_of_thread, threading.excepthook)
    shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
    if shell and _after_cell not in shell.events.callbacks["post_run_cell"]:
        shell.events.register("post_run_cell", _after_cell)


process.before_exit.append(_at_exit)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_dropped.clear)
