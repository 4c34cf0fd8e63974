"""A record as an `Event` message."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Iterator
from typing import TypeVar

from google.protobuf.message import DecodeError

from eventio.errors import Damage, Reason
from eventio.limits import Limits
from eventio.loading.scanning.large_records import LARGE, count_values, without_media
from eventio.proto.event_pb2 import Event
from eventio.tfrecord.splitter import Batch

Item = TypeVar("Item")


def parse(
    batch: Batch, index: int, path: str, limits: Limits, media: bool = True
) -> Event | Damage:
    """Parse a record, or return its damage. Without `media`, large images and clips are empty."""
    payload: bytes | memoryview = batch.payload(index)
    most = limits._values_per_record
    if len(payload) > 2 * most and count_values(memoryview(payload), most + 1) > most:
        detail = f"a record has over {most:,} values, a limit that Limits(record_bytes=...) raises"
        return Damage(path, *batch.extent(index), Reason.TOO_LARGE, detail)
    if not media and len(payload) > LARGE:
        payload = without_media(memoryview(payload))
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
    """Drop an event's unknown fields, and return whether it had any.

    Any message parses as an Event, with its own fields set aside as unknown.
    """
    whole = event.SerializeToString()  # pure-Python protobuf would keep a stale `ByteSize`
    event.DiscardUnknownFields()
    return event.SerializeToString() != whole


def join_stretches(items: Iterable[Item | Damage]) -> Iterator[Item | Damage]:
    """Merge adjacent NOT_AN_EVENT damage, so that a million foreign records are reported once."""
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
