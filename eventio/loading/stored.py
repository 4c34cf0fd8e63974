"""Reading single values from their files. Of all but scalars, a snapshot holds only the place."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from eventio.errors import Damage, StorageError
from eventio.kinds.entry import Classifier, Entry
from eventio.limits import Limits
from eventio.loading.index import FileIndex
from eventio.model.values import Place
from eventio.proto.event_pb2 import Event
from eventio.storage import File
from eventio.tfrecord.files import RecordCursor
from eventio.tfrecord.framing import FOOTER, FOOTER_SIZE, HEADER_SIZE, masked_crc32c
from eventio.tfrecord.splitter import Batch

_LONGEST_READ_AHEAD = 8 << 20


class StoredFiles(NamedTuple):
    """The files of one run. This is the `EntrySource` that the model is given."""

    files: Sequence[File]
    indexes: Sequence[FileIndex]
    limits: Limits

    def reader(self) -> Callable[[Place], Entry]:
        events: EventReader | None = None
        metadata: dict[str, bytes] = {}  # each tag's first, as the scan knew it

        def read(place: Place) -> Entry:
            nonlocal events, metadata
            file, index = self.files[place.file], self.indexes[place.file]
            if events is None or events.file is not file:
                events = EventReader(file, index.compressed, self.limits)
                metadata = (index.metadata or {}) | index.inherited
            classifier = Classifier(file.folder, metadata if place.has_plugin else {})
            entries = classifier.entries(events.at(place), only=place.position)
            return next(entry for entry in entries if entry.kind == place.key.kind)

        return read


class EventReader:
    """Reads one file's events by place. Going forwards is cheap, whatever the file and store."""

    def __init__(self, file: File, is_compressed: bool, limits: Limits) -> None:
        self.file, self._is_compressed, self._limits = file, is_compressed, limits
        self._window, self._start, self._ahead = b"", 0, 0
        self._batches: Iterator[Batch | Damage] | None = None
        self._last: tuple[int, Event] | None = None

    def at(self, place: Place) -> Event:
        if self._last is None or self._last[0] != place.offset:
            if not self._start <= place.offset <= self._start + len(self._window) - place.size:
                self._move_to(place)
            start = place.offset - self._start
            payload = self._window[start + HEADER_SIZE : start + place.size - FOOTER_SIZE]
            if FOOTER.pack(masked_crc32c(payload)) != place.checksum:
                name = self.file.name
                raise StorageError(f"{name} has changed since it was read; refresh() the logs")
            self._last = place.offset, Event.FromString(payload)
        return self._last[1]

    def _move_to(self, place: Place) -> None:
        file = self.file
        if file.seekable and not self._is_compressed:
            near = 0 <= place.offset - self._start - len(self._window) <= self._ahead
            self._window = file.read(place.offset, place.size + (self._ahead if near else 0))
            self._start = place.offset
            if not file.store.local:  # where each request takes long
                self._ahead = min(max(2 * self._ahead, 64 << 10), _LONGEST_READ_AHEAD)
            return
        if self._batches is None or place.offset < self._start:
            self._batches = RecordCursor(file, self._limits).to_end()
        self._window = b""
        for batch in self._batches:
            if isinstance(batch, Batch) and sum(batch.extent(-1)) > place.offset:
                self._window, self._start = batch.buffer, batch.offset
                return
