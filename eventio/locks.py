"""Locks that cannot deadlock, although a signal handler or a finalizer may call in at any line.

Such a call runs on a thread that may hold a lock already, so no order of locking can be kept:

    thread A writes to file 1, and is interrupted by a handler that logs to file 2
    thread B writes to file 2, and is interrupted by a finalizer that logs to file 1

The rule is that a thread which has to wait lends out its locks meanwhile. So A lends the lock of
file 1, B's finalizer writes there, and A takes the lock back before its first call goes on.

That is safe only for code that may be interrupted by a call to itself at any line: to the call that
holds the lock, the borrower is one more such interruption.
"""

from __future__ import annotations

import contextlib
import functools
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])

# Lending takes a look at every lock, so it is spared for a wait of less than so many seconds.
PATIENCE = 0.05

_lendable: set[weakref.ref[threading.RLock]] = set()  # a WeakSet cannot be copied atomically


def lendable_lock() -> threading.RLock:
    """Return a re-entrant lock that its holder lends out while it waits for something else."""
    lock = threading.RLock()
    _lendable.add(weakref.ref(lock, _lendable.discard))
    return lock


@contextlib.contextmanager
def lending() -> Iterator[None]:
    """Lend out this thread's locks while it waits for another thread."""
    lent = []
    try:
        for lock in filter(None, (reference() for reference in _lendable.copy())):
            with contextlib.suppress(RuntimeError):  # once this thread does not hold it
                while True:
                    lock.release()
                    lent.append(lock)
        yield
    finally:
        for lock in sorted(lent, key=id):  # all threads take them back in the same order
            lock.acquire()


def locked(method: Method) -> Method:
    """Make a method hold its object's `_lock`, a re-entrant one, and lend while waiting for it."""

    @functools.wraps(method)
    def holding(self: Any, *arguments: Any) -> Any:
        lock = self._lock
        try:  # which begins before the lock is taken, since Ctrl-C may come right after that
            if lock.acquire(False) or lock.acquire(timeout=PATIENCE):
                return method(self, *arguments)
        finally:
            try:  # noqa: SIM105  (every logging call comes by here, and this is quicker)
                lock.release()
            except RuntimeError:
                pass
        with lending(), lock:
            return method(self, *arguments)

    return cast(Method, holding)
