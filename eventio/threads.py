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
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from eventio import progress
from eventio.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

SETTING = "EVENTIO_THREADS"

_MOST = 4  # any more would mostly wait for the lock

is_worker = contextvars.ContextVar("is_worker", default=False)  # which starts none of its own


def available() -> int:
    """How many may work at once."""
    if is_worker.get() or sys.is_finalizing():
        return 1
    if setting := os.environ.get(SETTING):
        if not setting.isdecimal():
            raise InputError(f"{SETTING} is {setting!r}; use a count, such as 1 for no threads")
        return max(int(setting), 1)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(int(min(cpus or 1, _quota(), _MOST)), 1)


@functools.cache
def _quota() -> float:
    """The CPUs of a container."""
    with contextlib.suppress(OSError, ValueError):
        allowed, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return int(allowed) / int(period)
    return math.inf


class LastingPool(ThreadPoolExecutor):
    """Python's own refuses work once the main thread has ended. Then the caller does it."""

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with contextlib.suppress(RuntimeError):
            return super().submit(fn, *args, **kwargs)
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@contextlib.contextmanager
def borrowed(idle: list[Item], make: Callable[[], Item]) -> Iterator[Item]:
    """One that no other thread is using. It is given back if all goes well."""
    try:
        item = idle.pop()
    except IndexError:
        item = make()
    yield item
    idle.append(item)


class _Relay:
    """Passes a worker's progress on, and ends its work there once nobody wants the result."""

    def __init__(self) -> None:
        self._listener, self.is_wanted = progress.listener.get(), True

    def expect(self, size: int) -> None:
        if self._listener:
            self._listener.expect(size)

    def advance(self, size: int) -> None:
        if not self.is_wanted:
            raise GeneratorExit
        if self._listener:
            self._listener.advance(size)

    def run(self, work: Callable[[Item], Result], item: Item) -> Result:
        is_worker.set(True)
        progress.listener.set(self)
        return work(item)


def in_order(work: Callable[[Item], Result], items: Iterable[Item], count: int) -> Iterator[Result]:
    """`map` on so many threads, which get only a little ahead of the caller."""
    pool, relay = LastingPool(count, "eventio-read"), _Relay()
    pending, wait = collections.deque[Future[Result]](), True
    try:
        for item in items:
            pending.append(pool.submit(contextvars.Context().run, relay.run, work, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except GeneratorExit:  # which the collector may bring about on any thread, the pool's too
        wait = False
        raise
    finally:
        relay.is_wanted = False
        pool.shutdown(wait, cancel_futures=True)


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The items, while a thread makes the next ones."""
    made = in_order(lambda _: list(itertools.islice(items, 1)), itertools.count(), 1)
    return itertools.chain.from_iterable(itertools.takewhile(bool, made))
