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
from typing import Any, TypeVar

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
    """Threads that last, since each that is new keeps freed memory of its own.

    It passes their progress on, and ends their work there once nobody wants the result.
    """

    def __init__(self) -> None:
        self._listener, self._is_wanted = progress.listener.get(), True
        self._jobs = queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None]()

    def expect(self, size: int) -> None:
        if self._listener:
            self._listener.expect(size)

    def advance(self, size: int) -> None:
        if not self._is_wanted:
            raise CancelledError
        if self._listener:
            self._listener.advance(size)

    def hire(self) -> bool:
        """False if the system allows no more threads, or Python is exiting."""
        with contextlib.suppress(RuntimeError):
            threading.Thread(target=self._serve, name="eventio-read", daemon=True).start()
            return True
        return False

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        self._jobs.put((future := Future[Result](), work))
        return future

    def dismiss(self) -> None:
        self._is_wanted = False
        self._jobs.put(None)

    def _serve(self) -> None:
        is_worker.set(True)
        progress.listener.set(self)
        for future, work in iter(self._jobs.get, None):
            try:
                self.advance(0)
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)
            del future, work  # or the result would live while this waits
        self._jobs.put(None)  # for the next thread


def in_order(work: Callable[[Item], Result], items: Iterable[Item], count: int) -> Iterator[Result]:
    """`map` on so many threads, which get only a little ahead of the caller."""
    crew, pending = _Crew(), collections.deque[Future[Result]]()
    try:
        if not sum(crew.hire() for _ in range(count)):
            yield from map(work, items)
            return
        for item in items:
            pending.append(crew.submit(functools.partial(work, item)))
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
        crew.dismiss()
        wait(pending)  # or they might write into an output that is being removed


def ahead(items: Iterator[Item]) -> Iterator[Item]:
    """The items, while a thread makes the next ones. None is not among them."""
    crew, made, room = _Crew(), queue.SimpleQueue[Item | None](), threading.Semaphore(_ITEMS_AHEAD)

    def make() -> None:
        try:
            for item in items:
                made.put(item)
                room.acquire()
                crew.advance(0)
        finally:
            made.put(None)

    try:
        if not crew.hire():
            yield from items
            return
        future = crew.submit(make)
        while (item := made.get()) is not None:
            room.release()
            yield item
        future.result()
    finally:
        crew.dismiss()
        room.release()
