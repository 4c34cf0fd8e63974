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

from eventio import exits
from eventio.errors import EventIOError, warn
from eventio.lazy import own_threads
from eventio.writing import verdicts
from eventio.writing.interruptions import Importer
from eventio.writing.outputs.base import Output

outputs: weakref.WeakSet[Output] = weakref.WeakSet()
before_exit: list[Callable[[], None]] = []  # called while the outputs still take records
# By a writer's id: called when it begins a file, as it does when it logs after it was closed.
on_new_file = weakref.WeakValueDictionary[str, Callable[[], None]]()
unfinished: set[Output] = set()  # kept alive, so that a writer that was dropped uploads at exit
# Once exit has begun, no thread can be counted on, and a newly added `atexit` hook never runs.
exiting = not threading.main_thread().is_alive()
_is_child = False  # of `multiprocessing`
# The outermost frame of the main thread, or in a child the one in which its target is run.
_main_frame: FrameType | None = None
_child_error: BaseException | None = None
_final_verdict: verdicts.Verdict | None = None


def may_wait() -> bool:
    """Return whether this thread may wait for a writer's thread or for fsspec's.

    A finalizer runs on whichever thread collects it, which may be one of those.
    """
    if threading.get_ident() in own_threads:
        return False
    return "fsspec" not in sys.modules or threading.current_thread().name != "fsspecIO"


def watch_for_exit() -> None:
    """Get ready to tell how the process ends. A child of `multiprocessing` skips `atexit`."""
    global _is_child, exiting, _main_frame
    util = sys.modules.get("multiprocessing.util")
    if util and not _is_child and sys.modules["multiprocessing"].parent_process():
        _is_child, exiting = True, util.is_exiting()
        util.Finalize(None, _finish, exitpriority=0)
        bootstrap = util.process.BaseProcess._bootstrap.__code__
        _main_frame = next((x for x in _main_frames() if x.f_code is bootstrap), None)
    elif not (_main_frame or exiting):
        _main_frame = next(reversed(_main_frames()), None)


def _main_frames() -> list[FrameType]:
    """Return the main thread's frames. This call's own would be a cycle that holds them all."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    frames = []
    while frame:
        if frame.f_globals is not globals():
            frames.append(frame)
        frame = frame.f_back
    return frames


def verdict_if_ended() -> verdicts.Verdict | None:
    """Return how the program has ended, if the caller is one of its exit hooks or finalizers."""
    if threading.current_thread() is not threading.main_thread():
        return None
    if exiting or not threading.main_thread().is_alive():
        return verdict()
    # Before that come `sys.excepthook`, and the finalizers of what the last exception has held.
    is_outside = not (_is_child or hasattr(sys, "ps1") or _main_frame in _main_frames())
    return found if is_outside and (found := verdict()) != verdicts.NOT_CLOSED else None


def verdict() -> verdicts.Verdict:
    """Return how the program has ended."""
    if _is_child and _main_frame:
        return verdicts.of_child(_main_frame, _child_error)
    return _final_verdict or verdicts.of_program(_main_frame)


def _finish() -> None:
    global exiting, _child_error, _final_verdict, _main_frame
    exiting, importer, _child_error = True, None, sys.exc_info()[1]
    _final_verdict, _main_frame = verdict(), None  # which would keep the program's globals alive
    for hook in before_exit:
        hook()
    for output in list(outputs):
        output.importer = importer = importer or Importer()
        try:
            output.at_exit()
        except EventIOError as error:
            with contextlib.suppress(Warning):
                warn(str(error))


def _after_fork() -> None:
    global _is_child, exiting, _main_frame, _final_verdict
    _is_child = exiting = False
    _main_frame = _final_verdict = exits.latest = None
    own_threads.clear()
    unfinished.clear()
    for output in list(outputs):
        output.after_fork()


# The latest hook runs first. That of `weakref`, which closes fsspec's sessions, must come after
# ours, so a finalizer that does nothing makes `weakref` register it now.
weakref.finalize(_finish, bool)
atexit.register(_finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
