"""Records as `Event` messages."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from typing import TypeVar

from google.protobuf.message import DecodeError

from eventio.errors import Damage, OnDamage, Reason, damage_handler
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.proto.event_pb2 import Event
from eventio.reading.abridging import LARGE, abridged
from eventio.reading.discovery import Source
from eventio.storage import PathLike, StorageOptions, read_ahead
from eventio.tfrecord.decoder import Batch
from eventio.tfrecord.files import RecordCursor

Item = TypeVar("Item")


def read_events(
    file: PathLike,
    *,
    on_damage: OnDamage = "warn",
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
) -> Iterator[Event]:
    """Stream the `Event` messages of a file, or of each file in a folder in turn."""
    report = damage_handler(on_damage)
    files = Source(file, storage_options).files(report)

    def events() -> Iterator[Event]:
        for log in read_ahead(files):
            for item in join_stretches(_parse_all(RecordCursor(log, limits))):
                if isinstance(item, Damage):
                    report(item)
                else:
                    yield item

    return events()


def _parse_all(cursor: RecordCursor) -> Iterator[Event | Damage]:
    for item in cursor.to_end():
        if isinstance(item, Damage):
            yield item
        else:
            yield from (parse(item, index, cursor.name) for index in range(len(item)))


def parse(batch: Batch, index: int, path: str, media: bool = True) -> Event | Damage:
    """Without `media`, large images and clips come back empty."""
    payload: bytes | memoryview = batch.payload(index)
    if not media and len(payload) > LARGE:
        payload = abridged(memoryview(payload))
    event = Event()
    try:
        # At a stray zero, protobuf 3.20 stops early and only warns.
        whole = event.MergeFromString(payload) == len(payload)  # type: ignore[arg-type]
    except (DecodeError, UnicodeDecodeError, RecursionError, SystemError):
        whole = False
    if whole and (event.wall_time or event.WhichOneof("what") or not _drop_unknown_fields(event)):
        return event
    other_messages = "other messages, such as tf.train.Example; eventio.tfrecord reads those"
    detail = other_messages if whole else "malformed, or nested too deeply"
    return Damage(path, *batch.extent(index), Reason.NOT_AN_EVENT, detail)


def _drop_unknown_fields(event: Event) -> bool:
    """Any message parses as an Event, with its fields set aside. Say whether there were such."""
    size = event.ByteSize()
    event.DiscardUnknownFields()
    return event.ByteSize() < size


def join_stretches(items: Iterable[Item | Damage]) -> Iterator[Item | Damage]:
    """Report a file of a million foreign records once."""
    held: Damage | None = None
    for item in items:
        foreign = isinstance(item, Damage) and item.reason is Reason.NOT_AN_EVENT
        if held and not foreign:
            yield held
            held = None
        if isinstance(item, Damage) and foreign:
            held = dataclasses.replace(held, size=held.size + item.size) if held else item
        else:
            yield item
    if held:
        yield held
