"""Streams of values and of events, as they were written. These keep nothing, and need no index."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Generator, Iterable, Iterator

from eventio import progress
from eventio.errors import Damage, DamageHandler, damage_handler
from eventio.kinds.base import Value
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier
from eventio.kinds.registry import EMBEDDING
from eventio.limits import Limits
from eventio.loading.discovery import RunFiles, Source
from eventio.loading.follow import Follower
from eventio.loading.options import ReadOptions
from eventio.loading.picking import Picker
from eventio.loading.projector import Projector
from eventio.loading.scanning.parsing import join_stretches, parse
from eventio.loading.scanning.scanner import Scanner
from eventio.loading.scanning.templates import Templates
from eventio.proto.event_pb2 import Event
from eventio.storage import read_ahead
from eventio.tfrecord.files import RecordCursor

ValueGroups = Generator[Iterable[Value], None, None]


def follow_values(options: ReadOptions, stop: threading.Event) -> ValueGroups:
    """Give the selected values in groups, and wait for new ones until `stop` is set."""
    source, report = Source(options, wait=True), damage_handler(options.on_damage)
    return Follower(source, options.selection, report, options.limits).follow(stop)


def stream_values(options: ReadOptions) -> ValueGroups:
    """Give the selected values in groups. A path that holds no logs is an error at once."""
    selection, report = options.selection, damage_handler(options.on_damage)
    source = Source(options)
    listed = source.runs(report, configs=EMBEDDING in selection.kinds)
    if selection.kinds <= {EMBEDDING}:
        for run in listed.values():
            run.logs.clear()
    chosen = source.select(selection.runs, listed)
    progress.expect(sum(file.size for run in chosen for file in run.logs))

    def groups() -> ValueGroups:
        picker = Picker(selection, report)
        yield from value_groups(chosen, picker, report, options.limits, Templates())
        if selection.has_filters:
            selection.warn_if_unmatched(listed, picker.series, picker.any_value)

    return groups()


def value_groups(
    runs: list[RunFiles],
    picker: Picker,
    report: DamageHandler,
    limits: Limits,
    templates: Templates | None,
) -> Iterator[Iterable[Value]]:
    files = read_ahead(file for run in runs for file in run.logs)
    for run in runs:
        classifier = Classifier(run.name)
        for file in itertools.islice(files, len(run.logs)):
            # Files are known not to be copies of each other only as far as they were listed.
            cursor = RecordCursor(file, limits, bulk=bool(templates), as_listed=len(run.logs) > 1)
            decoder = ValueDecoder(limits)
            scanner = Scanner(file.name, classifier, templates, limits, media=picker.media)
            for rows in scanner.scan(cursor.to_end()):
                if isinstance(rows, Damage):
                    report(rows)
                else:
                    yield from picker.pick(rows, file, decoder)
            yield decoder.finish()
        projector = Projector(run.configs)
        for damage in projector.damage:
            report(damage)
        yield picker.pick_embeddings(projector.listed)


def stream_events(options: ReadOptions) -> Iterator[Event]:
    source, report = Source(options), damage_handler(options.on_damage)
    files = [file for run in source.select(bool, source.runs(report)) for file in run.logs]

    def events() -> Iterator[Event]:
        for log in read_ahead(files):
            cursor = RecordCursor(log, options.limits)
            for item in join_stretches(_parse_all(cursor, options.limits)):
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
