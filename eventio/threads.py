"""Threads for reading. NumPy and crc32c release the interpreter's lock for most of that."""

from __future__ import annotations

import collections
import contextlib
import contextvars
import functools
import math
import os
import queue
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, wait
from pathlib import Path
from typing import TypeVar

from eventio import progress
from eventio.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

SETTING = "EVENTIO_THREADS"

_MOST = 4  # any more would mostly wait for the lock
_ITEMS_AHEAD = 2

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


@contextlib.contextmanager
def borrowed(idle: list[Item], make: Callable[[], Item]) -> Iterator[Item]:
    """One that no other thread is using. It is given back if all goes well."""
    try:
        item = idle.pop()
    except IndexError:
        item = make()
    yield item
    idle.append(item)


class _Crew:
    """A thread for each piece of work. A pool would keep one queued if its thread cannot start.

    It passes their progress on, and ends their work there once nobody wants the result.
    """

    def __init__(self, size: int) -> None:
        self._listener, self._turns = progress.listener.get(), threading.Semaphore(size)
        self.is_wanted = True

    def expect(self, size: int) -> None:
        if self._listener:
            self._listener.expect(size)

    def advance(self, size: int) -> None:
        if not self.is_wanted:
            raise CancelledError
        if self._listener:
            self._listener.advance(size)

    def start(self, work: Callable[[], Result]) -> Future[Result] | None:
        """None if the system allows no more threads, or Python is exiting."""
        future = Future[Result]()

        def run() -> None:
            is_worker.set(True)
            progress.listener.set(self)
            try:
                with self._turns:
                    self.advance(0)
                    future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        with contextlib.suppress(RuntimeError):
            threading.Thread(target=run, name="eventio-read", daemon=True).start()
            return future
        return None


def in_order(work: Callable[[Item], Result], items: Iterable[Item], count: int) -> Iterator[Result]:
    """`map` on so many threads, which get only a little ahead of the caller."""
    crew, pending = _Crew(count), collections.deque[Future[Result]]()
    try:
        for item in items:
            if not (future := crew.start(functools.partial(work, item))):
                (future := Future[Result]()).set_result(work(item))
            pending.append(future)
            if len(pending) > 2 * count:
                yield pending[0].result()
                pending.popleft()
        while pending:
            yield pending[0].result()
            pending.popleft()
    except GeneratorExit:  # which the collector may bring about on any thread, the crew's too
        pending.clear()
        raise
    finally:
        crew.is_wanted = False
        wait(pending)  # or they might write into an output that is being removed


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The items, while a thread makes the next ones. None is not among them."""
    crew, made, room = _Crew(1), queue.SimpleQueue[Item | None](), threading.Semaphore(_ITEMS_AHEAD)

    def make() -> None:
        try:
            for item in items:
                made.put(item)
                room.acquire()
                crew.advance(0)
        finally:
            made.put(None)

    if not (future := crew.start(make)):
        yield from items
        return
    try:
        while (item := made.get()) is not None:
            room.release()
            yield item
        future.result()
    finally:
        crew.is_wanted = False
        room.release()
