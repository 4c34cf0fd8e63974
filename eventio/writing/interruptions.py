"""Calls from signal handlers and finalizers, at the two times when nothing can be imported.

At any other time such a call is written through like the one that it interrupts.
"""

from __future__ import annotations

import builtins
import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

from eventio.errors import EventIOError, warn
from eventio.lazy import ImportUnderWay, after_import

Method = TypeVar("Method", bound=Callable[..., None])

_NEEDED_PACKAGES = sys.stdlib_module_names | {
    "PIL",
    "crc32c",
    "eventio",
    "google",
    "numpy",
    "torch",
}
_SETTINGS = "meta_path", "path", "path_hooks", "path_importer_cache"


def at_any_time(method: Method) -> Method:
    """For a writer's method. It must load all that it needs before it writes."""

    @functools.wraps(method)
    def guarded(writer: Any, *arguments: Any, **keywords: Any) -> None:
        if sys.meta_path is None and (importer := writer._eventio.output.importer):
            importer.restore()
        try:
            method(writer, *arguments, **keywords)
        except ImportUnderWay:
            after_import.append(
                functools.partial(_catch_up, method, writer, *arguments, **keywords)
            )

    return cast(Method, guarded)


def _catch_up(method: Callable[..., None], /, *arguments: Any, **keywords: Any) -> None:
    try:
        method(*arguments, **keywords)
    except (EventIOError, ImportError) as error:  # its caller has gone
        warn(f"a value from a signal handler or a finalizer is lost: {error}")


class Importer:
    """Python takes its import system apart before it finalizes a program's globals.

    This keeps the modules' contents and not the modules, since Python wipes those that survive.
    """

    def __init__(self) -> None:
        self._settings, self._open = {name: getattr(sys, name) for name in _SETTINGS}, open
        self._contents = {
            name: vars(module)
            for name, module in list(sys.modules.items())
            if name.partition(".")[0] in _NEEDED_PACKAGES and type(module) is ModuleType
        }

    def restore(self) -> None:
        vars(sys).update(self._settings)
        vars(builtins).setdefault("open", self._open)
        sys.modules.update(sys=sys, builtins=builtins)
        for name, content in self._contents.items():
            if name not in sys.modules:
                sys.modules[name] = module = ModuleType(name)
                vars(module).update(content)
