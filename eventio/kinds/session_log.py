"""Starts, stops and checkpoints."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from eventio.kinds.base import Value
from eventio.kinds.entry import Entry
from eventio.limits import Limits
from eventio.pickling import public

_STATUSES = {1: "start", 2: "stop", 3: "checkpoint"}


@public
@dataclass(slots=True, eq=False, repr=False)
class SessionLog(Value):
    """A session event. `status` is "start", "stop", "checkpoint" or "unspecified"."""

    kind = "session_log"

    status: str
    checkpoint_path: str
    message: str

    def _brief(self) -> str:
        return " ".join(filter(None, (self.status, self.checkpoint_path, self.message)))


def is_start(entry: Entry) -> bool:
    return entry.kind == SessionLog.kind and _status(entry) == "start"


def _status(entry: Entry) -> str:
    return _STATUSES.get(entry.source.session_log.status, "unspecified")


def decode(entry: Entry, limits: Limits) -> Iterator[SessionLog]:
    log = entry.source.session_log
    yield SessionLog(*entry.where, _status(entry), log.checkpoint_path, log.msg)
