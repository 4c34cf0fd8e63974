"""A thread that a signal handler or a finalizer may start and stop, unlike one of `threading`."""

from __future__ import annotations

import _thread
import contextlib
import sys
import threading
import time
from collections.abc import Callable

from eventio.lazy import own_threads
from eventio.locks import lending
from eventio.writing.outputs import process


class Worker:
    """Runs `work` at once. Its two signals are plain locks, which are sent by releasing them."""

    def __init__(self, work: Callable[[Worker], None]) -> None:
        self.has_ended = False
        self.is_too_late = False  # whoever stopped it has given up waiting
        self._should_stop, self._done = threading.Lock(), threading.Lock()
        self._should_stop.acquire()
        self._done.acquire()
        try:
            _thread.start_new_thread(self._run, (work,))
        except RuntimeError:  # the system allows no more threads, or Python is exiting
            self.has_ended = True

    def _run(self, work: Callable[[Worker], None]) -> None:
        own_threads.add(threading.get_ident())
        try:
            work(self)
        finally:
            own_threads.discard(threading.get_ident())
            self.has_ended = True
            self._done.release()

    def sleep(self, seconds: float) -> bool:
        """Pause the work. Return True, and early, if it is to stop."""
        return self._should_stop.acquire(timeout=seconds)

    def stop(self, deadline: float) -> None:
        """Ask the work to end, and wait for that until a time of `time.monotonic`."""
        with contextlib.suppress(RuntimeError):  # a signal handler has just done the same
            self._should_stop.release()
        if not self.has_ended and process.may_wait() and not sys.is_finalizing():
            with lending():
                self._done.acquire(timeout=max(deadline - time.monotonic(), 0))
        self.is_too_late = True
