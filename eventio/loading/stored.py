"""Values that stay in their files until they are asked for."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, overload

from eventio.arrays import Array
from eventio.errors import Damage, StorageError
from eventio.kinds.base import Value
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier, Entry
from eventio.limits import Limits
from eventio.loading.scanning.rows import Key
from eventio.proto.event_pb2 import Event
from eventio.storage import File
from eventio.text import count
from eventio.tfrecord.files import RecordCursor
from eventio.tfrecord.framing import FOOTER, FOOTER_SIZE, HEADER_SIZE, masked_crc32c
from eventio.tfrecord.splitter import Batch

_LONGEST_READ_AHEAD = 8 << 20


class Values(Sequence[Value]):
    """The values of one tag, each read when it is asked for. `steps` is known without reading."""

    def __init__(
        self,
        steps: Array,
        load: Callable[[Sequence[int]], Iterator[Value]],
        numbers: range | None = None,
    ) -> None:
        self.steps, self._load = steps, load
        self._numbers = range(len(steps)) if numbers is None else numbers

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Value: ...
    @overload
    def __getitem__(self, index: slice) -> Values: ...
    def __getitem__(self, index: int | slice) -> Value | Values:
        if isinstance(index, slice):
            return Values(self.steps[index], self._load, self._numbers[index])
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is beyond the tag's {count(len(self), 'value')}")
        return next(self._at([index]))

    def _at(self, indexes: Iterable[int]) -> Iterator[Value]:
        """In one pass over the files, if they ascend."""
        return self._load([self._numbers[index] for index in indexes])

    def __iter__(self) -> Iterator[Value]:
        return self._load(self._numbers)

    def __repr__(self) -> str:
        span = f", steps {self.steps[0]} to {self.steps[-1]}" if self else ""
        return f"Values({count(len(self), 'value')}{span})"


class StoredFile(NamedTuple):
    file: File
    compressed: bool
    metadata: dict[str, bytes]  # each tag's first, as the scan knew it


class Place(NamedTuple):
    """Where an entry is. Places sort as they were written."""

    file: int
    offset: int
    position: int
    size: int
    checksum: bytes
    has_plugin: int
    key: Key


# The entries that make a value, which are several only for a mesh, and its number among theirs.
Address = tuple[list[Place], int]


def load_values(
    files: Sequence[StoredFile], addresses: Iterable[Address], limits: Limits
) -> Iterator[Value]:
    reader = EntryReader(files, limits)
    for places, group in itertools.groupby(addresses, lambda address: address[0]):
        decoder = ValueDecoder(limits)
        values = [value for place in places for value in decoder.decode(reader.at(place))]
        values += decoder.finish()
        yield from (values[number] for _, number in group)


class EntryReader:
    """Reads a run's entries by place."""

    def __init__(self, files: Sequence[StoredFile], limits: Limits) -> None:
        self._files, self._limits = files, limits
        self._events: Events | None = None

    def at(self, place: Place) -> Entry:
        stored = self._files[place.file]
        if self._events is None or self._events.stored is not stored:
            self._events = Events(stored, self._limits)
        classifier = Classifier(stored.file.folder, stored.metadata if place.has_plugin else {})
        entries = classifier.entries(self._events.at(place), only=place.position)
        return next(entry for entry in entries if entry.kind == place.key.kind)


class Events:
    """Reads one file's events by place. Going forwards is cheap, whatever the file and store."""

    def __init__(self, stored: StoredFile, limits: Limits) -> None:
        self.stored, self._limits = stored, limits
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
                name = self.stored.file.name
                raise StorageError(f"{name} has changed since it was read; refresh() the logs")
            self._last = place.offset, Event.FromString(payload)
        return self._last[1]

    def _move_to(self, place: Place) -> None:
        file = self.stored.file
        if file.seekable and not self.stored.compressed:
            near = 0 <= place.offset - self._start - len(self._window) <= self._ahead
            self._window = file.read(place.offset, place.size + self._ahead * near)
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
