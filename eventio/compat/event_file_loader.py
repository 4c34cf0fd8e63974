"""TensorBoard's `EventFileLoader` and its kin, which give what is new in one file."""

from __future__ import annotations

from collections.abc import Iterator

from eventio.compat.tensor_forms import TensorForms
from eventio.errors import Damage, DamageWarning, warn
from eventio.limits import DEFAULT_LIMITS
from eventio.loading.scanning.parsing import join_stretches, parse
from eventio.proto.event_pb2 import Event
from eventio.storage import PathLike, locate_file
from eventio.tfrecord.files import RecordCursor
from eventio.tfrecord.splitter import Batch


class _Loader:
    """Keeps a place in a file that may grow.

    The file is opened anew for each `Load`, so `detect_file_replacement` has nothing to change.
    """

    def __init__(self, file_path: PathLike, detect_file_replacement: bool = False) -> None:
        self._file = locate_file(file_path)
        self._given = 0  # the end of the last record that was given, in uncompressed bytes
        self._is_compressed = False
        self._reported: set[object] = set()

    def _new_records(self) -> Iterator[tuple[Batch, int]]:
        """Yield each record that has not been given yet, as a batch and a position in it."""
        store, path = self._file.store, self._file.path
        if not store.exists(path):
            return
        offset = 0 if self._is_compressed else self._given
        cursor = RecordCursor(store.file(path), DEFAULT_LIMITS, offset=offset)
        for item in cursor.to_end():
            self._is_compressed |= cursor.splitter.compressed
            if isinstance(item, Damage):
                self._report_once(item)
                continue
            for index in range(len(item)):
                if (end := sum(item.extent(index))) > self._given:
                    self._given = end
                    yield item, index

    def _new_events(self) -> Iterator[Event]:
        name = self._file.name
        parsed = (parse(*record, name, DEFAULT_LIMITS) for record in self._new_records())
        for item in join_stretches(parsed):
            if isinstance(item, Damage):
                self._report_once(item)
            else:
                yield item

    def _report_once(self, damage: Damage) -> None:
        if (identity := (damage.offset, damage.reason)) not in self._reported:
            self._reported.add(identity)
            warn(DamageWarning(damage))


class RawEventFileLoader(_Loader):
    """Reads a file's records as bytes."""

    def Load(self) -> Iterator[bytes]:
        """Yield the records that no earlier call has yielded."""
        return (bytes(batch.payload(index)) for batch, index in self._new_records())


class LegacyEventFileLoader(_Loader):
    """Reads a file's `Event` messages as they are stored."""

    def Load(self) -> Iterator[Event]:
        """Yield the events that no earlier call has yielded."""
        return self._new_events()


class EventFileLoader(_Loader):
    """Reads a file's `Event` messages, with each value turned into a tensor."""

    def __init__(self, file_path: PathLike, detect_file_replacement: bool = False) -> None:
        super().__init__(file_path)
        self._forms = TensorForms()

    def Load(self) -> Iterator[Event]:
        """Yield the events that no earlier call has yielded."""
        for event in self._new_events():
            yield from self._forms.convert(event)
