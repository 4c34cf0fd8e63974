"""What an exception, or the end of the program, says about a training.

A training has *finished* only on evidence. It has *failed* if an error ended it. It was *stopped*
if something ended it on purpose, or if nothing tells how it ended.
"""

from __future__ import annotations

import dis
import functools
import re
import signal
import sys
import traceback
from collections.abc import Iterable
from types import CodeType, FrameType
from typing import Any, NamedTuple

from eventio import exits
from eventio.kinds.outcomes import FAILED, FINISHED, STOPPED

# Exceptions that end a training on purpose: Ctrl-C, Optuna's `TrialPruned`, Lightning's
# `SIGTERMException`, and what users call theirs. They go by name, so that nothing is imported.
_ON_PURPOSE = re.compile(
    r"KeyboardInterrupt|GeneratorExit|Stop(Async)?Iteration"
    r"|\w*(Cancell?ed|Pruned|SIGTERM|Sigterm|Preempt(ed|ion)|EarlyStop(ping)?|StopTraining)"
    r"(Error|Exception)?"
)
_HANDLER_PARAMETERS = re.compile(r"\b_*sig(nal)?_?(num(ber)?|no)? _*(stack_?|current_)?frame$")


class Verdict(NamedTuple):
    outcome: str
    reason: str = ""  # usually the type of an exception
    is_stated: bool = False  # by the program or its framework, and not inferred


FINISHED_NORMALLY = Verdict(FINISHED)
NOT_CLOSED = Verdict(STOPPED, "not closed")
BY_SIGNAL = Verdict(STOPPED, "signal")


def of_exception(error: BaseException) -> Verdict:
    """Judge the exception that is ending a training."""
    if type(error).__name__ == "Exit" and vars(error).get("exit_code") == 0:  # of click and typer
        return FINISHED_NORMALLY
    if not isinstance(error, SystemExit):
        return _of_exception_class(type(error))
    if (verdict := _of_exception_class(type(error))).outcome == STOPPED:
        return verdict
    callers = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    handled = type(error.__context__) if error.__context__ else None
    return _of_exit(exits.ExitCall(exits.is_success(error.code), handled, callers))


def _of_exception_class(cls: type[BaseException]) -> Verdict:
    is_on_purpose = any(_ON_PURPOSE.fullmatch(base.__name__) for base in cls.__mro__)
    return Verdict(STOPPED if is_on_purpose else FAILED, cls.__name__)


def _of_exit(call: exits.ExitCall) -> Verdict:
    """Judge a call of `sys.exit`. Hydra and others make it while they handle the real error."""
    if is_in_signal_handler(call.callers):
        return BY_SIGNAL
    if call.handled and not issubclass(call.handled, SystemExit):
        cause = _of_exception_class(call.handled)
        if cause.outcome == STOPPED or (cause.outcome == FAILED and not call.succeeded):
            return cause
    return FINISHED_NORMALLY if call.succeeded else Verdict(FAILED, "SystemExit")


def of_program(main_frame: FrameType | None) -> Verdict:
    """Judge the end of this process, given the outermost frame of its main thread."""
    trace = getattr(sys, "last_traceback", None)
    # A prompt and a test runner leave a traceback there too, but the program has gone on since.
    if trace and not trace.tb_frame.f_back and not hasattr(sys, "ps1") and sys.last_value:
        if isinstance(sys.last_value, StopIteration):  # which nothing has expected
            return Verdict(FAILED, "StopIteration")
        return of_exception(sys.last_value)
    if main_frame is None:
        return NOT_CLOSED
    instruction = dis.opname[main_frame.f_code.co_code[main_frame.f_lasti]]
    if instruction.startswith("RETURN"):
        return FINISHED_NORMALLY
    # The program has ended in the latest call of `sys.exit`, or in a `finally` around it. If not,
    # that was caught, and nothing tells the code of the `raise SystemExit(...)` that came later.
    call = exits.latest
    if call and (call.main_instruction == main_frame.f_lasti or instruction == "RERAISE"):
        return _of_exit(call)
    return NOT_CLOSED


def of_child(bootstrap_frame: FrameType, passing: BaseException | None) -> Verdict:
    """Judge the end of a child of `multiprocessing`, given the frame that runs its target."""
    if passing:
        return of_exception(passing)
    # From Python 3.12 on, the exception has been dealt with by now, and only its code is left.
    succeeded = not bootstrap_frame.f_locals.get("exitcode")
    if exits.latest and exits.latest.succeeded == succeeded:
        return _of_exit(exits.latest)
    return FINISHED_NORMALLY if succeeded else Verdict(FAILED)


def is_in_signal_handler(callers: Iterable[CodeType]) -> bool:
    """Whether one of some functions handles a signal.

    A handler may have taken itself off by now, so the usual names of its parameters count too.
    """
    installed = {_code_of(signal.getsignal(number)) for number in signal.valid_signals()}
    return any(
        code in installed
        or _HANDLER_PARAMETERS.search(" ".join(code.co_varnames[: code.co_argcount]))
        for code in callers
    )


def _code_of(handler: Any) -> CodeType | None:
    while isinstance(handler, functools.partial):
        handler = handler.func
    if not callable(handler):
        return None
    return getattr(handler, "__code__", None) or getattr(type(handler).__call__, "__code__", None)
