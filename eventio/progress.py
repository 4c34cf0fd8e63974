"""How far reading has come, for a command that wants to show it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Protocol


class Listener(Protocol):
    def expect(self, size: int) -> None:
        """Note that `size` more bytes are going to be read."""

    def advance(self, size: int) -> None:
        """Note that `size` more bytes have been read."""


listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_is_expected = ContextVar("is_expected", default=False)


def expect(size: int) -> None:
    if (current := listener.get()) and not _is_expected.get():
        current.expect(size)


@contextlib.contextmanager
def already_expected() -> Iterator[None]:
    """Mark some reading as one share of a whole that has been announced with `expect`."""
    token = _is_expected.set(True)
    try:
        yield
    finally:
        _is_expected.reset(token)


def advance(size: int) -> None:
    if current := listener.get():
        current.advance(size)
