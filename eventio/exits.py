"""Remembers the program's latest call of `sys.exit`, `exit` or `quit`.

Python tells an exit hook nothing of the exit code, and a writer needs it to say whether its
training finished. So these functions are wrapped, and otherwise do just what they did. That happens
on `import eventio` already, since `sys.exit(main())` looks the function up before `main` runs.
"""

from __future__ import annotations

import _sitebuiltins
import functools
import sys
import threading
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any, NamedTuple


class ExitCall(NamedTuple):
    succeeded: bool  # whether its code was 0 or None
    handled: type[BaseException] | None  # the exception that the caller was handling
    callers: list[CodeType]
    main_instruction: int = -1  # at which the outermost frame then stood


latest: ExitCall | None = None


def is_success(code: object) -> bool:
    return code is None or (isinstance(code, int) and code == 0)


def running_frames() -> list[FrameType]:
    """Return the frame of each function that has led to the caller, the innermost first."""
    frame: FrameType | None = sys._getframe(1).f_back
    found = []
    while frame:
        found.append(frame)
        frame = frame.f_back
    return found


def _remembering(exit_function: Callable[..., Any]) -> Any:
    @functools.wraps(exit_function)
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        global latest
        handled = sys.exc_info()[0]
        try:
            return exit_function(*arguments, **keywords)
        except SystemExit as request:
            is_main = threading.current_thread() is threading.main_thread()
            if is_main and (frames := running_frames()):
                callers, instruction = [x.f_code for x in frames], frames[-1].f_lasti
                latest = ExitCall(is_success(request.code), handled, callers, instruction)
            raise

    return wrapper


def install() -> None:
    sys.exit = _remembering(sys.exit)
    quitter: Any = _sitebuiltins.Quitter  # the class of `exit` and `quit`
    quitter.__call__ = _remembering(quitter.__call__)
