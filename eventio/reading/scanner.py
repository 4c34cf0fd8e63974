"""One pass over an event file: scalars as columns where possible, and all else as entries."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from eventio.errors import Damage, Reason
from eventio.kinds.base import Value
from eventio.kinds.entry import Classifier, Entry
from eventio.kinds.registry import DECODE_ERRORS, ValueDecoder
from eventio.kinds.wire import WRITER_PREFIX
from eventio.limits import LimitError, Limits
from eventio.proto.event_pb2 import Event
from eventio.reading.events import join_stretches, parse
from eventio.storage import File
from eventio.tfrecord.decoder import Batch
from eventio.tfrecord.files import RecordCursor

if TYPE_CHECKING:
    from eventio.reading.layouts import Layouts
    from eventio.reading.scalar_columns import ScalarColumns

_SMALLEST_FAST_BATCH = 8
# Unknown records are parsed in growing samples, each of which may explain many of the rest.
_FIRST_SAMPLE, _LARGEST_SAMPLE = 16, 1024

Parsed = tuple[int, list[Entry]]  # a record's index in its batch, and its contents


@dataclass(slots=True)
class Block:
    """Adjacent records. Each is among `scalars` or among `parsed`, unless it holds no value."""

    batch: Batch
    indices: range
    scalars: ScalarColumns | None
    parsed: list[Parsed]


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


class Scanner:
    """Without `layouts` it takes the protobuf path alone, and needs no NumPy on a sound file."""

    def __init__(
        self, file: File, classifier: Classifier, layouts: Layouts | None, limits: Limits
    ) -> None:
        self.cursor = RecordCursor(file, limits, bulk=layouts is not None)
        self.decoder = ValueDecoder(limits)
        self.run = classifier.run
        self.tags = layouts.tags if layouts else []
        self.records = 0
        self.history = History(file.identity)
        self.classifier, self._layouts = classifier, layouts

    def advance(self) -> Iterator[Block | Damage]:
        return join_stretches(self._scan(self.cursor.advance()))

    def to_end(self) -> Iterator[Block | Damage]:
        return join_stretches(self._scan(self.cursor.to_end()))

    def decode(self, block: Block, index: int, entry: Entry) -> list[Value | Damage]:
        values: list[Value | Damage] = []
        try:
            values.extend(self.decoder.decode(entry))
        except DECODE_ERRORS as error:
            reason = Reason.TOO_LARGE if isinstance(error, LimitError) else Reason.BAD_VALUE
            detail = f"{entry.kind} {entry.tag!r} at step {entry.step}: {error}"
            values.append(Damage(self.cursor.name, *block.batch.extent(index), reason, detail))
        return values

    def _scan(self, items: Iterable[Batch | Damage]) -> Iterator[Block | Damage]:
        for item in items:
            if isinstance(item, Damage):
                yield item
                continue
            self.records += len(item)
            if self._layouts and len(item) >= _SMALLEST_FAST_BATCH:
                yield from self._scan_fast(item, self._layouts)
            else:
                yield from self._scan_slowly(item)

    def _scan_slowly(self, batch: Batch) -> Iterator[Block | Damage]:
        for index in range(len(batch)):
            event = parse(batch, index, self.cursor.name)
            if isinstance(event, Damage):
                yield event
            else:
                self._note_time(event.wall_time)
                yield Block(batch, range(index, index + 1), None, [(index, self._entries(event))])

    def _scan_fast(self, batch: Batch, layouts: Layouts) -> Iterator[Block | Damage]:
        import numpy as np

        from eventio.reading.heads import Heads
        from eventio.reading.layouts import UNKNOWN

        heads = Heads(batch)
        ids = np.full(len(batch), UNKNOWN)

        def block(indices: range, parsed: list[Parsed]) -> Block:
            return Block(batch, indices, layouts.gather(heads, ids, indices), parsed)

        pending, learnt = np.arange(len(batch)), True
        start, sample_size = 0, _FIRST_SAMPLE
        while start < len(batch):
            if learnt:
                layouts.identify(heads, pending, ids)
                pending, learnt = pending[ids.take(pending) == UNKNOWN], False
            parsed: list[Parsed] = []
            for index in pending[:sample_size].tolist():
                event = parse(batch, index, self.cursor.name)
                if isinstance(event, Damage):
                    heads.times[index] = 0
                    if index > start:
                        yield block(range(start, index), parsed)
                    yield event
                    start, parsed = index + 1, []
                    continue
                heads.times[index] = event.wall_time
                parsed.append((index, self._entries(event)))
                learnt |= layouts.learn(heads, index, event, parsed[-1][1])
            pending = pending[sample_size:]
            stop = int(pending[0]) if len(pending) else len(batch)
            if stop > start:
                yield block(range(start, stop), parsed)
            start, sample_size = stop, min(4 * sample_size, _LARGEST_SAMPLE)

        times = heads.times[(heads.times > 0) & (heads.times < math.inf)]
        if len(times):
            self._note_time(float(times[0]))
            self._note_time(float(times.max()))

    def _entries(self, event: Event) -> list[Entry]:
        if event.HasField("file_version") and self.history.writer == self.cursor.file.identity:
            writer = event.source_metadata.writer
            self.history.writer = (
                writer if writer.startswith(WRITER_PREFIX) else self.history.writer
            )
        return self.classifier.entries(event)

    def _note_time(self, wall_time: float) -> None:
        if 0 < wall_time < math.inf:
            self.history.began = self.history.began or wall_time
            self.history.ended = max(self.history.ended, wall_time)


def scanners(files: Iterable[File], limits: Limits, *, fast: bool = True) -> Iterator[Scanner]:
    """A scanner for each of the files, which come run by run. Finish one before the next."""
    layouts = None
    if fast:
        from eventio.reading.layouts import Layouts

        layouts = Layouts()
    for run, run_files in itertools.groupby(files, lambda file: file.folder):
        classifier = Classifier(run)
        if layouts:
            layouts.start_run()
        for file in run_files:
            yield Scanner(file, classifier, layouts, limits)
