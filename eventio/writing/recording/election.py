"""Which process of a machine samples it, when several write the same training.

Whoever first locks one byte of a shared, empty file samples. The byte's position comes
from the training's name. The system frees the lock when its process dies, so another takes over.
"""

from __future__ import annotations

import contextlib
import functools
import os
import socket
import sys
import tempfile
import zlib

if sys.platform != "win32":
    import fcntl

# The system's locks keep other processes out. This says which of our own writers holds each.
_holders: dict[tuple[int, int], object] = {}  # by process and position


class SamplerLock:
    """The right to sample this machine for one training."""

    def __init__(self, training: str) -> None:
        # The folder for temporary files may be shared between machines.
        self._position = zlib.crc32(ascii((socket.gethostname(), training)).encode()) >> 1
        self._key = os.getpid(), self._position

    def try_to_take(self) -> bool:
        """Return whether this writer holds it now. Without file locks, it does."""
        if _holders.setdefault(self._key, self) is not self:
            return False
        if sys.platform != "win32" and (file := _lock_file()) is not None:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self._position)
            except (BlockingIOError, PermissionError):
                return False
            except OSError:
                pass
        return True

    def release(self) -> None:
        if _holders.get(self._key) is self:
            if sys.platform != "win32" and (file := _lock_file()) is not None:
                with contextlib.suppress(OSError):
                    fcntl.lockf(file, fcntl.LOCK_UN, 1, self._position)
            _holders.pop(self._key, None)


@functools.cache
def _lock_file() -> int | None:
    """Open the file once, and for good: closing it would free all of this process's locks."""
    with contextlib.suppress(OSError):
        path = os.path.join(tempfile.gettempdir(), f"eventio-samplers-{os.getuid()}")
        return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    return None
