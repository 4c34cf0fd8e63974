"""What forks and the end of the process do to the writers' outputs."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import weakref

from eventio.errors import EventIOError, warn
from eventio.lazy import own_threads
from eventio.writing.interruptions import Importer
from eventio.writing.outputs.base import Output

outputs: weakref.WeakSet[Output] = weakref.WeakSet()
unfinished: set[Output] = set()  # kept alive, so that a writer that was dropped uploads at exit
# From then on, no thread can be counted on. A hook that is added during `atexit` never runs.
exiting = not threading.main_thread().is_alive()
_watches_child = False


def may_wait() -> bool:
    """A finalizer runs on whichever thread collects it, which may be the one to wait for."""
    if threading.get_ident() in own_threads:
        return False
    return "fsspec" not in sys.modules or threading.current_thread().name != "fsspecIO"


def watch_for_exit() -> None:
    """A child that `multiprocessing` has forked never gets to `atexit`."""
    global _watches_child, exiting
    util = sys.modules.get("multiprocessing.util")
    if util and not _watches_child and sys.modules["multiprocessing"].parent_process():
        _watches_child, exiting = True, util.is_exiting()
        util.Finalize(None, _finish, exitpriority=0)


def _finish() -> None:
    global exiting
    exiting, importer = True, None
    for output in list(outputs):
        output.importer = importer = importer or Importer()
        try:
            output.at_exit()
        except EventIOError as error:
            with contextlib.suppress(Warning):
                warn(str(error))


def _after_fork() -> None:
    global _watches_child, exiting
    _watches_child = exiting = False
    own_threads.clear()
    unfinished.clear()
    for output in list(outputs):
        output.after_fork()


# The latest hook runs first. That of `weakref`, which closes fsspec's sessions, must come after.
weakref.finalize(_finish, bool)
atexit.register(_finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
