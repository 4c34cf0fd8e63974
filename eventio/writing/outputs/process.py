"""What forks and the end of the process do to the writers' outputs."""

from __future__ import annotations

import atexit
import contextlib
import os
import sys
import threading
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

from eventio.errors import EventIOError, warn
from eventio.lazy import own_threads
from eventio.writing.interruptions import Importer
from eventio.writing.outputs.base import Output

outputs: weakref.WeakSet[Output] = weakref.WeakSet()
endings: weakref.WeakKeyDictionary[Any, Callable[[Any], None]] = weakref.WeakKeyDictionary()
unfinished: set[Output] = set()  # kept alive, so that a writer that was dropped uploads at exit
# Once exit has begun, no thread can be counted on, and a newly added `atexit` hook never runs.
exiting = not threading.main_thread().is_alive()
_watches_child = False
_child_frame: FrameType | None = None  # in which `multiprocessing` runs its target
_child_error: BaseException | None = None


def may_wait() -> bool:
    """Return whether this thread may wait for a writer's thread or for fsspec's.

    A finalizer runs on whichever thread collects it, which may be one of those.
    """
    if threading.get_ident() in own_threads:
        return False
    return "fsspec" not in sys.modules or threading.current_thread().name != "fsspecIO"


def watch_for_exit() -> None:
    """Register the exit hook in a child of `multiprocessing`, where a fork skips `atexit`."""
    global _watches_child, exiting, _child_frame
    util = sys.modules.get("multiprocessing.util")
    if util and not _watches_child and sys.modules["multiprocessing"].parent_process():
        _watches_child, exiting = True, util.is_exiting()
        util.Finalize(None, _finish, exitpriority=0)
        frame = sys._current_frames().get(threading.main_thread().ident or 0)
        while frame and frame.f_code is not util.process.BaseProcess._bootstrap.__code__:
            frame = frame.f_back
        _child_frame = frame


def is_orderly(error: BaseException) -> bool:
    stops = isinstance(error, SystemExit) and error.code in (None, 0)
    return stops or isinstance(error, GeneratorExit)


def fatal_errors() -> list[str]:
    """Return the type names of the exception that is ending the process, and of its causes.

    An empty name stands for a failure of unknown type.
    """
    error: BaseException | None = None
    if _child_frame:
        if _child_frame.f_locals.get("exitcode"):  # only that tells, from Python 3.12 on
            return [""]
        error = _child_error
    elif (trace := getattr(sys, "last_traceback", None)) and not hasattr(sys, "ps1"):
        error = None if trace.tb_frame.f_back else sys.last_value  # test runners set it too
    errors: dict[int, str] = {}
    while error and id(error) not in errors and not is_orderly(error):
        errors[id(error)], error = type(error).__name__, error.__context__
    return list(errors.values())


def _finish() -> None:
    global exiting, _child_error
    exiting, importer, _child_error = True, None, sys.exc_info()[1]
    for ending, mark in list(endings.items()):
        with contextlib.suppress(EventIOError, Warning):  # what is not uploaded is told of below
            mark(ending)
    for output in list(outputs):
        output.importer = importer = importer or Importer()
        try:
            output.at_exit()
        except EventIOError as error:
            with contextlib.suppress(Warning):
                warn(str(error))


def _after_fork() -> None:
    global _watches_child, exiting, _child_frame
    _watches_child = exiting = False
    _child_frame = None
    own_threads.clear()
    unfinished.clear()
    for output in list(outputs):
        output.after_fork()


# The latest hook runs first. That of `weakref`, which closes fsspec's sessions, must come after.
weakref.finalize(_finish, bool)
atexit.register(_finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
