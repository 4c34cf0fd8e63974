"""Log lines that TensorFlow 1 programs put among their events."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from eventio.kinds.base import Value
from eventio.kinds.entry import Entry
from eventio.limits import Limits
from eventio.pickling import public


@public
@dataclass(slots=True, eq=False, repr=False)
class LogMessage(Value):
    """A log line. `level` is a number as in the `logging` module."""

    kind = "log_message"

    level: int
    message: str

    def _brief(self) -> str:
        return f"level {self.level}, {self.message!r}"


def decode(entry: Entry, limits: Limits) -> Iterator[LogMessage]:
    log = entry.source.log_message
    yield LogMessage(*entry.where, log.level, log.message)
