"""Threads for reading. NumPy and crc32c release the interpreter's lock for most of that."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import functools
import itertools
import math
import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

from eventio import cgroups, progress
from eventio.counts import checked_count

Item = TypeVar("Item")
Result = TypeVar("Result")

SETTING = "EVENTIO_THREADS"

_MOST = 4  # any more would mostly wait for the lock
_MOST_ON_REQUEST = 1024

is_worker = contextvars.ContextVar("is_worker", default=False)  # which starts none of its own


def available() -> int:
    """Return how many threads may read at once."""
    if is_worker.get() or sys.is_finalizing():
        return 1
    if setting := os.environ.get(SETTING):
        number = int(setting) if setting.isdecimal() and len(setting) < 20 else setting
        return max(checked_count(SETTING, number, 0, _MOST_ON_REQUEST), 1)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(int(min(cpus or 1, _quota(), _MOST)), 1)


@functools.cache
def _quota() -> float:
    """Return how many CPUs a container may use."""
    limit = cgroups.cpu_limit()
    return limit.cores if limit else math.inf


@contextlib.contextmanager
def borrowed(idle: list[Item], make: Callable[[], Item]) -> Iterator[Item]:
    """Lend an idle item, or a new one. It is idle again afterwards, unless there was an error."""
    try:
        item = idle.pop()
    except IndexError:
        item = make()
    yield item
    idle.append(item)


class _Progress:
    """Passes the workers' progress on, and ends their work there once nobody wants its result."""

    def __init__(self) -> None:
        self._listener, self.is_wanted = progress.listener.get(), True

    def expect(self, size: int) -> None:
        if self._listener:
            self._listener.expect(size)

    def advance(self, size: int) -> None:
        if not self.is_wanted:
            raise CancelledError
        if self._listener:
            self._listener.advance(size)

    def start_worker(self) -> None:
        is_worker.set(True)
        progress.listener.set(self)


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Generator[Result, None, None]:
    """Apply `work` to the items on some threads, which get only a little ahead of the caller.

    If the system allows no more threads, or Python is exiting, the caller does the rest itself.
    """
    listener, pending, items = _Progress(), collections.deque[Future[Result]](), iter(items)
    pool, waits = ThreadPoolExecutor(threads, "eventio-read", listener.start_worker), True

    def fulfil(future: Future[Result], item: Item) -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(item))
            except BaseException as error:
                future.set_exception(error)

    try:
        for item in items:
            pending.append(Future())
            try:
                pool.submit(fulfil, pending[-1], item)
            except RuntimeError:  # after which a running thread may still take the item up
                if pending[-1].cancel():
                    pending.pop()
                    items = itertools.chain([item], items)
                break
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
        yield from map(work, items)
    except GeneratorExit:  # which the collector may bring about on any thread, the pool's too
        waits = False
        raise
    finally:
        listener.is_wanted = False
        pool.shutdown(waits, cancel_futures=True)  # or they might write into a removed output


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Yield the items, while a thread makes the next ones. None must not be among them."""
    made = in_order(lambda _: next(items, None), itertools.repeat(None), 1)
    with contextlib.closing(made):
        while (item := next(made)) is not None:
            yield item
