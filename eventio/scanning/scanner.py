"""One pass over an event file: scalars as columns where possible, and all else as entries."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from eventio.errors import Damage, Reason
from eventio.kinds.base import Value
from eventio.kinds.decoding import DECODE_ERRORS, ValueDecoder
from eventio.kinds.entry import Classifier, Entry
from eventio.kinds.wire import WRITER_PREFIX
from eventio.limits import LimitError, Limits
from eventio.proto.event_pb2 import Event
from eventio.scanning.parsing import join_stretches, parse
from eventio.storage import File
from eventio.tfrecord.files import RecordCursor
from eventio.tfrecord.splitter import Batch

if TYPE_CHECKING:
    from eventio.arrays import Array
    from eventio.scanning.rows import ScalarColumns
    from eventio.scanning.templates import Templates

_SMALLEST_FAST_BATCH = 8
# Unknown records are parsed in growing samples, each of which may explain many of the rest.
_FIRST_SAMPLE, _LARGEST_SAMPLE = 16, 1024

Parsed = tuple[int, list[Entry]]  # a record's index in its batch, and its contents


@dataclass(slots=True)
class Block:
    """Adjacent records. Each is among `scalars` or among `parsed`."""

    batch: Batch
    indices: range = range(0)
    wall_times: Sequence[float] | Array = ()  # of each record
    scalars: ScalarColumns | None = None
    parsed: list[Parsed] = field(default_factory=list)
    writers: list[tuple[int, str]] = field(default_factory=list)  # the ids in eventio's headers


class Start(NamedTuple):
    """A START marker."""

    step: int
    wall_time: float
    points_before: dict[str, int]  # in its file, by tag


@dataclass(slots=True)
class History:
    """Who wrote a file and when, which decides what a restart replaced."""

    writer: str  # the file itself, unless its header names a writer
    began: float = 0.0  # zero if it records no times
    ended: float = 0.0
    starts: list[Start] = field(default_factory=list)  # filled by whoever counts the points

    def name_writer(self, writer: str) -> None:
        if not self.writer.startswith(WRITER_PREFIX):
            self.writer = writer

    def note_time(self, wall_time: float) -> None:
        if 0 < wall_time < math.inf:
            self.began = self.began or wall_time
            self.ended = max(self.ended, wall_time)


class Scanner:
    """Without `templates` it takes the protobuf path alone, and needs no NumPy on a sound file.

    Without `media`, large images and clips come back empty.
    """

    def __init__(
        self,
        file: File,
        classifier: Classifier,
        templates: Templates | None,
        limits: Limits,
        *,
        media: bool = True,
    ) -> None:
        self.cursor = RecordCursor(file, limits, bulk=templates is not None)
        self.decoder = ValueDecoder(limits)
        self.classifier, self.run = classifier, classifier.run
        self.tags = templates.tags if templates else []
        self.records = 0
        self.history = History(file.path)
        self._templates, self._media = templates, media

    def advance(self) -> Iterator[Block | Damage]:
        return join_stretches(self.scan(self.cursor.advance()))

    def to_end(self) -> Iterator[Block | Damage]:
        return join_stretches(self.scan(self.cursor.to_end()))

    def decode(self, block: Block, index: int, entry: Entry) -> list[Value | Damage]:
        values: list[Value | Damage] = []
        try:
            values.extend(self.decoder.decode(entry))
        except DECODE_ERRORS as error:
            reason = Reason.TOO_LARGE if isinstance(error, LimitError) else Reason.BAD_VALUE
            detail = f"{entry.kind} {entry.tag!r} at step {entry.step}: {error}"
            values.append(Damage(self.cursor.name, *block.batch.extent(index), reason, detail))
        return values

    def scan(self, items: Iterable[Batch | Damage]) -> Iterator[Block | Damage]:
        for item in items:
            if isinstance(item, Damage):
                yield item
                continue
            self.records += len(item)
            if self._templates and len(item) >= _SMALLEST_FAST_BATCH:
                yield from self._scan_fast(item, self._templates)
            else:
                yield from self._scan_slowly(item)

    def _scan_slowly(self, batch: Batch) -> Iterator[Block | Damage]:
        for index in range(len(batch)):
            block = Block(batch, range(index, index + 1))
            event = self._parse_into(block, index)
            if isinstance(event, Damage):
                yield event
            else:
                block.wall_times = [event.wall_time]
                self.history.note_time(event.wall_time)
                yield block

    def _scan_fast(self, batch: Batch, templates: Templates) -> Iterator[Block | Damage]:
        import numpy as np

        from eventio.scanning.stamps import Stamps
        from eventio.scanning.templates import UNKNOWN

        stamps, ids = Stamps(batch), np.full(len(batch), UNKNOWN)

        def completed(block: Block, start: int, stop: int) -> Iterator[Block]:
            if stop > start:
                block.indices, block.wall_times = range(start, stop), stamps.times[start:stop]
                block.scalars = templates.gather(stamps, ids, block.indices)
                yield block

        pending, learnt = np.arange(len(batch)), True
        start, sample_size = 0, _FIRST_SAMPLE
        while start < len(batch):
            if learnt:
                templates.identify(stamps, pending, ids)
                pending, learnt = pending[ids.take(pending) == UNKNOWN], False
            block = Block(batch)
            for index in pending[:sample_size].tolist():
                event = self._parse_into(block, index)
                if isinstance(event, Damage):
                    stamps.times[index] = 0
                    yield from completed(block, start, index)
                    yield event
                    start, block = index + 1, Block(batch)
                else:
                    stamps.times[index] = event.wall_time
                    learnt |= templates.learn(stamps, index, event, block.parsed[-1][1])
            pending = pending[sample_size:]
            stop = int(pending[0]) if len(pending) else len(batch)
            yield from completed(block, start, stop)
            start, sample_size = stop, min(4 * sample_size, _LARGEST_SAMPLE)

        times = stamps.times[(stamps.times > 0) & (stamps.times < math.inf)]
        if len(times):
            self.history.note_time(float(times[0]))
            self.history.note_time(float(times.max()))

    def _parse_into(self, block: Block, index: int) -> Event | Damage:
        event = parse(block.batch, index, self.cursor.name, self._media)
        if not isinstance(event, Damage):
            block.parsed.append((index, self.classifier.entries(event)))
            if event.file_version and event.source_metadata.writer.startswith(WRITER_PREFIX):
                block.writers.append((index, event.source_metadata.writer))
                self.history.name_writer(event.source_metadata.writer)
        return event


def scanners(
    files: Iterable[File], limits: Limits, templates: Templates | None, *, media: bool = True
) -> Iterator[Scanner]:
    """A scanner for each of the files, which come run by run. Finish one before the next."""
    for run, run_files in itertools.groupby(files, lambda file: file.folder):
        classifier = Classifier(run)
        if templates:
            templates.start_run()
        for file in run_files:
            yield Scanner(file, classifier, templates, limits, media=media)
