"""`read_events`: a stream of `Event` messages."""

from __future__ import annotations

from collections.abc import Iterator

from eventio.errors import Damage, OnDamage, damage_handler
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.loading.discovery import Source
from eventio.loading.paths import Paths
from eventio.loading.scanning.parsing import join_stretches, parse
from eventio.proto.event_pb2 import Event
from eventio.storage import StorageOptions, read_ahead
from eventio.tfrecord.files import RecordCursor


def read_events(
    file: Paths,
    *,
    on_damage: OnDamage = "warn",
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
) -> Iterator[Event]:
    """Stream the `Event` messages of a file, or of each file in a folder in turn."""
    report = damage_handler(on_damage)
    source = Source(file, storage_options, limits)
    files = [x for run in source.select(bool, source.runs(report)) for x in run.logs]

    def events() -> Iterator[Event]:
        for log in read_ahead(files):
            for item in join_stretches(_parse_all(RecordCursor(log, limits), limits)):
                if isinstance(item, Damage):
                    report(item)
                else:
                    yield item

    return events()


def _parse_all(cursor: RecordCursor, limits: Limits) -> Iterator[Event | Damage]:
    for item in cursor.to_end():
        if isinstance(item, Damage):
            yield item
        else:
            yield from (parse(item, index, cursor.name, limits) for index in range(len(item)))
