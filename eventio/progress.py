"""How far reading has come, for a command that wants to show it."""

from contextvars import ContextVar
from typing import Protocol


class Listener(Protocol):
    def expect(self, size: int) -> None:
        """Note that `size` more bytes are going to be read."""

    def advance(self, size: int) -> None:
        """Note that `size` more bytes have been read."""


listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def expect(size: int) -> None:
    if current := listener.get():
        current.expect(size)


def advance(size: int) -> None:
    if current := listener.get():
        current.advance(size)
