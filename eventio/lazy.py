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


class ImportUnderWay(EventIOError, ImportError):
    """A signal handler or a finalizer has interrupted `load`, whose modules are half made."""


_importing = threading.RLock()
_loaded: dict[str, Any] = {}
_under_way = False
put_off: collections.deque[Callable[[], object]] = collections.deque()  # until the import ends
own_threads: set[int] = set()  # the writers'; the importing thread may be waiting for one

# A child that is forked in the middle of another thread's import hangs when it needs that module.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_importing.acquire,
        after_in_parent=_importing.release,
        after_in_child=_importing.release,
    )


def load(module: str) -> Any:
    """Import one of our modules late. Whatever a writer's call may need comes through here."""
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
    catch_up()  # with what another thread put off as this one let go
    return _loaded[module]


def catch_up() -> None:
    """Make the calls that were put off, unless an import is under way, whose end will."""
    if put_off:
        with _turn_to_import() as free:
            while free and put_off:
                put_off.popleft()()


@contextlib.contextmanager
def _turn_to_import() -> Iterator[bool]:
    taken = _importing.acquire(blocking=threading.get_ident() not in own_threads)
    try:
        yield taken and not _under_way
    finally:
        if taken:
            _importing.release()


def loaded_class(module: str, name: str) -> Any:
    """For `isinstance`: the class if its module is loaded, and otherwise an empty tuple."""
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
