"""Calls from signal handlers and finalizers, at the two times when nothing can be imported.

At any other time such a call is written through like the one that it interrupts.
"""

from __future__ import annotations

import builtins
import contextlib
import copy
import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeVar, cast

from eventio.errors import EventIOError, warn
from eventio.lazy import ImportUnderWay, catch_up, put_off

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
    """Make a writer's method safe to call during an import or at interpreter shutdown.

    A call that meets an import under way is repeated later, so the method must load all that it
    needs before it writes.
    """

    @functools.wraps(method)
    def guarded(writer: Any, *arguments: Any, **keywords: Any) -> None:
        if sys.meta_path is None and (importer := writer._eventio.output.importer):
            importer.restore()
        try:
            method(writer, *arguments, **keywords)
        except ImportUnderWay:
            with contextlib.suppress(Exception):  # the caller may empty a buffer once we return
                arguments, keywords = copy.deepcopy((arguments, keywords))
            put_off.append(functools.partial(_call_late, method, writer, *arguments, **keywords))
            catch_up()

    return cast(Method, guarded)


def settle(finish: Callable[[], None]) -> None:
    """Flush, sync or close: now, and again after any calls that have been put off."""
    finish()
    if put_off:
        put_off.append(functools.partial(_call_late, finish))
        catch_up()


def _call_late(method: Callable[..., None], /, *arguments: Any, **keywords: Any) -> None:
    try:
        method(*arguments, **keywords)
    except (EventIOError, ImportError) as error:  # its caller has gone
        warn(f"a value from a signal handler or a finalizer is lost: {error}")


class Importer:
    """Restores the import system, which Python takes apart before it finalizes globals.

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
