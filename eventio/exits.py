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
from types import CodeType
from typing import Any, NamedTuple


class ExitCall(NamedTuple):
    succeeded: bool  # whether its code was 0 or None
    handled: type[BaseException] | None  # the exception that the caller was handling
    callers: list[CodeType]


latest: ExitCall | None = None


def is_success(code: object) -> bool:
    return code is None or (isinstance(code, int) and code == 0)


def running_code() -> list[CodeType]:
    """Return the code of each function that is running on this thread, the innermost first."""
    frame: Any = sys._getframe(1)
    found = []
    while frame:
        found.append(frame.f_code)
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
            if threading.current_thread() is threading.main_thread():
                latest = ExitCall(is_success(request.code), handled, running_code())
            raise

    return wrapper


def install() -> None:
    sys.exit = _remembering(sys.exit)
    quitter: Any = _sitebuiltins.Quitter  # the class of `exit` and `quit`
    quitter.__call__ = _remembering(quitter.__call__)
