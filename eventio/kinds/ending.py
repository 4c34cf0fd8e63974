"""How a writer ended, and the other notes that eventio puts into events."""

from __future__ import annotations

from typing import NamedTuple

from google.protobuf.message import DecodeError

from eventio.kinds.outcomes import FAILED, FINISHED, STOPPED
from eventio.proto.event_pb2 import Event
from eventio.proto.note_pb2 import Note, NotedEvent

FORM = "ending"  # the `Entry.form` of an ending; that entry has no step or time


class Ending(NamedTuple):
    outcome: str
    time: float
    error: str = ""
    of_copy: bool = False
    is_stated: bool = False  # by the program or its framework


def note_of(event: Event) -> Note:
    try:
        return NotedEvent.FromString(event.SerializeToString()).note
    except (DecodeError, UnicodeDecodeError):  # another program has used the field
        return Note()


def decode(event: Event) -> Ending:
    noted = note_of(event).ending
    outcome = STOPPED if noted.stopped else FAILED if noted.failed else FINISHED
    return Ending(outcome, event.wall_time, noted.error, noted.of_copy, noted.stated)
