"""Imports that wait until they are needed."""

from __future__ import annotations

import collections
import contextlib
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from eventio.errors import EventIOError, MissingExtraError
from eventio.locks import lending


class ImportUnderWay(EventIOError, ImportError):
    """`load` was called in the middle of another import, whose modules are half made.

    The caller is a signal handler, a finalizer or a writer's thread, none of which can wait.
    """


_importing = threading.RLock()
_loaded: dict[str, Any] = {}
_under_way = False
# Calls that wait for the current import to end.
put_off: collections.deque[Callable[[], object]] = collections.deque()
# The writers' threads. They never wait for an import, whose thread may be waiting for them.
own_threads: set[int] = set()

# A child that is forked in the middle of another thread's import hangs when it needs that module.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire,
        after_in_parent=_importing.release,
        after_in_child=_importing.release,
    )


def load(module: str) -> Any:
    """Import one of our modules on first use. A writer's calls make all late imports this way."""
    global _under_way
    if module in _loaded:
        return _loaded[module]
    with _turn_to_import() as free:
        if not free:
            raise ImportUnderWay(f"{module} cannot be imported in the middle of another import")
        try:
            _under_way = True
            _loaded[module] = importlib.import_module(module)
        finally:
            _under_way = False
            catch_up()
    catch_up()  # another thread may have put off a call just as this one released the lock
    return _loaded[module]


def catch_up() -> None:
    """Make the calls that were put off. If an import is under way, its end makes them instead."""
    if put_off:
        with _turn_to_import() as free:
            while free and put_off:
                put_off.popleft()()


@contextlib.contextmanager
def _turn_to_import() -> Iterator[bool]:
    taken = _importing.acquire(blocking=False)
    try:
        if taken or threading.get_ident() in own_threads:
            yield taken and not _under_way
        else:
            with lending(), _importing:
                yield not _under_way
    finally:
        if taken:
            _importing.release()


def loaded_class(module: str, name: str) -> Any:
    """Return a class for `isinstance`, or an empty tuple if its module is not imported yet."""
    return getattr(sys.modules.get(module), name, ())


def require(module: str, extra: str | None = None) -> Any:
    """Import an optional package, or say what provides it."""
    package = module.partition(".")[0]
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != package:
            raise
        source = f"it, or eventio-tb with its [{extra}] extra" if extra else "it"
        raise MissingExtraError(f"this needs the package {package}: install {source}") from None
