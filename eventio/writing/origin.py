"""Where a writer was made, which tells what became of one that its program never closes.

A program that runs to its end vouches for such a writer, but not if the training crashed and
something caught the error, as a pool, a thread or a hyperparameter search does. No frame is kept
here, since that would keep the user's model in memory.
"""

from __future__ import annotations

import dis
import gc
import itertools
import sys
import threading
import traceback
from collections.abc import Iterable
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

_POOL_MODULES = ("concurrent.futures.process", "multiprocessing.pool", "process_executor")
_RUNNERS = ("threading", "IPython", "code", "_pyrepl")  # whose frames lead to every variable
_SEARCH_DEPTH = 5  # which reaches `trainer.logger.writer`, with a dict behind each dot
_LARGEST_SEARCHED = 1000  # items of a container; a larger one is data
_HOLD_NO_WRITER = (type, ModuleType, FunctionType, FrameType)


class Origin:
    """The calls that were under way when a writer was made."""

    def __init__(self, writer: object) -> None:
        self._writer_id, self.thread = id(writer), threading.current_thread()
        calls = list(traceback.walk_stack(sys._getframe(1)))
        self._places = {(id(x), x.f_code): (x.f_lasti, line) for x, line in calls}
        modules = (str(frame.f_globals.get("__name__")) for frame, _ in calls)
        self.is_in_pool = any(name.endswith(_POOL_MODULES) for name in modules)
        self._handled = _fingerprint(sys.exc_info()[1])

    def passing_exception(self) -> BaseException | None:
        """Return the exception that is passing or being handled, unless the writer is younger.

        A whole training may run in an `except` block, as when it is tried with a smaller batch.
        """
        error = sys.exc_info()[1]
        return error if error and _fingerprint(error) != self._handled else None

    def is_orderly_drop(self, frame: FrameType) -> bool:
        """Whether `frame` has let go of the writer in the ordinary way, and not after an error.

        That is so if the very call that made the writer has returned to the frame. It is also so if
        the frame has no `except` after that call, which could have swallowed an error.
        """
        if (place := self._places.get((id(frame), frame.f_code))) is None:
            return False
        instruction, line = place
        return instruction == frame.f_lasti or not _catches_after(frame.f_code, line or 0)

    def was_ended_by(self, error: BaseException) -> bool:
        """Whether an exception ended one of the calls that made the writer."""
        ended = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][1:]  # one caught it
        ours = [x for x in ended if (id(x), x.f_code) in self._places]
        return self._is_among(value for frame in ours for value in frame.f_locals.values())

    def is_used_in(self, error: BaseException) -> bool:
        """Whether any call that an exception passed through had the writer at hand."""
        values: list[Any] = []
        for frame, _ in traceback.walk_tb(error.__traceback__):
            if str(frame.f_globals.get("__name__")).partition(".")[0] in _RUNNERS:
                continue
            values += map(frame.f_globals.get, frame.f_code.co_names)
            if frame.f_locals is not frame.f_globals:
                values += frame.f_locals.values()
        return self._is_among(values)

    def _is_among(self, values: Iterable[Any]) -> bool:
        """Whether some values are the writer or lead to it. This runs none of the user's code."""
        for _ in range(_SEARCH_DEPTH):
            by_id = {id(value): value for value in values}
            if self._writer_id in by_id:
                return True
            values = gc.get_referents(*filter(_may_hold_a_writer, by_id.values()))
        return False


def remembered_exceptions() -> list[BaseException]:
    """Return the caught exceptions that something still holds, as a future does."""
    return [x for x in gc.get_objects() if issubclass(type(x), BaseException) and x.__traceback__]


def _fingerprint(error: BaseException | None) -> object:
    """Return what tells an exception from a later one, which may well get the same address."""
    trace = error and error.__traceback__
    return id(error), type(error), trace and trace.tb_lasti


def _catches_after(code: CodeType, line: int) -> bool:
    """Whether some code has an `except` clause below a line."""
    lines, current = dict(dis.findlinestarts(code)), 0
    for instruction, following in itertools.pairwise(dis.get_instructions(code)):
        current = lines.get(following.offset) or current
        is_bare = (instruction.opname, following.opname) == ("PUSH_EXC_INFO", "POP_TOP")
        if current > line and (is_bare or following.opname.endswith("EXC_MATCH")):
            return True
    return False


def _may_hold_a_writer(value: Any) -> bool:
    if type(value) in (list, tuple, dict, set):
        return len(value) <= _LARGEST_SEARCHED
    return not issubclass(type(value), _HOLD_NO_WRITER)
