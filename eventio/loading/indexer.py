"""From a file's rows to its index."""

from __future__ import annotations

import array
import contextlib
import dataclasses
import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from eventio.errors import Damage
from eventio.kinds import ending
from eventio.kinds.decoding import DECODE_ERRORS, ValueDecoder
from eventio.kinds.entry import Classifier, Entry
from eventio.kinds.recorded import PROVENANCE_TAG, provenance_in
from eventio.kinds.registry import NO_VALUE
from eventio.kinds.scalar import Scalar
from eventio.kinds.wire import WRITER_PREFIX
from eventio.limits import Limits
from eventio.loading.identity import Fingerprint
from eventio.loading.index import FileIndex, add_track
from eventio.loading.parallel import reads_ahead
from eventio.loading.scanning.rows import Columns, Keys, Rows
from eventio.loading.scanning.scanner import Scanner, decode_row
from eventio.model.contents import PLACE, Key, Link, Marker, Segment, Settled, Track
from eventio.model.recorded import is_sample
from eventio.model.selection import Selection
from eventio.proto.event_pb2 import Event
from eventio.storage import File, read_ahead
from eventio.text import shorten
from eventio.tfrecord.files import RecordCursor
from eventio.tfrecord.framing import HEADER_SIZE, whole_records_size

if TYPE_CHECKING:
    from eventio.loading.scanning.templates import Templates

# Rows are sorted by series in groups: small enough for the cache, or else worth a turn per series.
_SMALLEST_GROUP, _LARGEST_GROUP, _ROWS_PER_SERIES = 1 << 18, 1 << 19, 128
_ROWS_PER_KEPT_SERIES = 64  # even past the largest, or a load would take tags × points
_LONGEST_BRIEF = 200
_LISTED_ROW_WEIGHT = 8  # a row in lists takes that much more memory than in arrays


@dataclass(frozen=True, slots=True)
class Request:
    """What to learn of a file, beyond its tallies, times, markers and hyperparameters.

    The selected values are decoded once, which counts them and finds their damage.
    """

    selection: Selection
    limits: Limits
    columns: bool = True  # of the selected series
    refreshable: bool = False  # also keep a fingerprint, descriptions and histograms' magnitudes
    magnitudes: bool = False  # keep those in any case, for the rules
    by_file: bool = False  # each file keeps its own scalars, and joins no bundle
    briefs: bool = False  # a few words on each tag's last selected value
    classifier: type[Classifier] = Classifier
    decodes: bool = True  # False keeps only the steps and times of the selected values
    extra: frozenset[tuple[str, str]] = frozenset()  # kinds and tags that count as selected too

    @property
    def media(self) -> bool:
        """Whether the bytes of large images and clips are needed. Counting them takes none."""
        return self.briefs

    def selects(self, kind: str, tag: str) -> bool:
        return self.selection.has_series(kind, tag) or (kind, tag) in self.extra

    def keeps(self, key: Key) -> bool:
        return self.columns and self.selects(key.kind, key.tag)


class Indexer:
    """Takes the entries of one file."""

    def __init__(self, file: File, request: Request) -> None:
        self.index, self._file, self._request = FileIndex(), file, request
        self.decoder = ValueDecoder(request.limits)
        self._text_tags: set[str] = set()

    def add_entry(self, rows: Rows, row: int, base: int = 0) -> None:
        """Add a row that is no scalar. Its file begins at offset `base` of what was scanned."""
        entry, index, request = rows.entries[row], self.index, self._request
        if entry.kind == NO_VALUE:
            self._add_valueless(entry)
            return
        selected = request.decodes and request.selects(entry.kind, entry.tag)
        if entry.kind == "text" and request.decodes:
            self._add_text(entry)
        if not selected and entry.kind != "hparams":
            return
        incomplete = self.decoder.incomplete
        values = decode_row(self.decoder, rows, row, self._file.name)
        count = len(values) + self.decoder.incomplete - incomplete
        if values and isinstance(damage := values[-1], Damage):
            del values[-1]
            index.damage.append(damage)
            index.bad_values[damage.offset, damage.detail] = entry.kind, entry.tag
            count = -1
        elif entry.kind == "hparams":
            self._add_hparams(entry, values)
        elif entry.kind == "histogram" and (request.refreshable or request.magnitudes):
            rows.columns.values[row] = values[0]._magnitude()  # type: ignore[union-attr]
        self.add_briefs(values)
        if selected and request.columns and entry.kind != Scalar.kind:
            record = rows.columns.records[row]
            offset, size = rows.batch.extent(record)
            checksum = rows.batch.checksums(range(record, record + 1))
            place = PLACE.pack(
                offset - base, size, checksum, entry.position, bool(entry.plugin), count
            )
            key = rows.keys[rows.columns.series[row]]
            index.segments[-1].places.setdefault(key, bytearray()).extend(place)

    def add_briefs(self, values: Iterable[Any]) -> None:
        for value in values:
            if self._request.briefs and self._request.selection.has_step(value.step):
                self.index.briefs[value.kind, value.tag] = shorten(value._brief(), _LONGEST_BRIEF)

    def _add_hparams(self, entry: Entry, values: list[Any]) -> None:
        from eventio.kinds.hparams import amends, ending as ending_in, trial  # which is loaded

        if not values:
            self.index.ending = ending_in(entry) or self.index.ending
        elif amends(entry):
            self.index.amendments |= values[0].values
        elif self.index.hparams is None:
            self.index.hparams, self.index.trial = values[0].values, trial(entry)

    def _add_text(self, entry: Entry) -> None:
        """Keep a tag's first text if it may hold settings or provenance, whatever is selected."""
        if entry.tag in self._text_tags:
            return
        from eventio.kinds import text, text_settings  # which load NumPy

        self._text_tags.add(entry.tag)
        name = text_settings.name_of(entry.tag)
        if name or entry.tag == PROVENANCE_TAG:
            # A reader of texts is told of these errors.
            with contextlib.suppress(*DECODE_ERRORS, ValueError, RecursionError):
                for value in text.decode(entry, self._request.limits):
                    if not name:
                        self.index.provenance = provenance_in(value.text)
                    elif text_settings.may_be_settings(name, value.text):
                        self.index.texts[name] = value.step, value.text

    def _add_valueless(self, entry: Entry) -> None:
        if entry.form == "file_version":
            writer = entry.source.source_metadata.writer
            if writer.startswith(WRITER_PREFIX):
                self.index.writer = self.index.writer or writer
        elif entry.form == ending.FORM:
            self.index.ending = ending.decode(entry.source)
        elif isinstance(entry.source, Event):
            note = ending.note_of(entry.source)
            self.index.takeover = note.takeover or self.index.takeover
            self.index.original_size = self.index.original_size or note.original_size
            self.index.is_merged |= note.merged
            if note.HasField("link") and not self.index.link:
                self.index.link = Link(os.fsdecode(note.link.path), note.link.is_fork)
            if note.HasField("settled"):
                fates = {
                    (x.kind, x.stored_tag): list(zip(x.fates, x.lengths, strict=False))
                    for x in note.settled.series
                }
                self.index.settled = Settled(note.settled.rewrite_id, fates)
            for tag in note.metrics:
                self.index.metrics[tag] = self.index.metrics.get(tag, 0) + 1


def index_file(
    file: File,
    request: Request,
    templates: Templates | None,
    inherited: Mapping[str, bytes] | None = None,
    known: FileIndex | None = None,
    observe: Callable[[Rows], None] | None = None,
) -> FileIndex:
    """Read a file and return its index. Given what is `known` of it, return only what is new."""
    start = known.resume_at if known else 0
    classifier = request.classifier(file.folder, known.inherited if known else inherited)
    if known:
        classifier.metadata, classifier.assumed = dict(known.metadata or {}), dict(known.assumed)
    indexer = Indexer(file, request)
    index = indexer.index
    fingerprint = Fingerprint.of(file) if request.refreshable else None
    cursor = RecordCursor(file, request.limits, bulk=bool(templates), offset=start, as_listed=True)
    scanner = Scanner(cursor.name, classifier, templates, request.limits, media=request.media)
    group = _Group(index, request, fast=bool(templates))
    index.resume_at, settled = start, True
    for rows in scanner.scan(cursor.to_end(), ahead=bool(templates) and reads_ahead(file, start)):
        if isinstance(rows, Damage):
            index.damage.append(rows)
            continue
        if first := rows.marker:
            group.flush()
            note = ending.note_of(first.source)
            earlier = tuple(zip(note.earlier_began, note.earlier_size, strict=False))
            index.segments.append(Segment(Marker(first.step, first.wall_time, earlier), {}, {}))
        for row in rows.entries:
            indexer.add_entry(rows, row)
        group.add(rows)
        if observe:
            observe(rows)
        index.resume_at, index.size = rows.end, rows.end_of_events or index.size
        settled = not rows.batch.is_provisional
    group.flush()

    index.records, index.unfinished = cursor.records, cursor.splitter.unfinished
    index.compressed = cursor.splitter.compressed
    if index.compressed or indexer.decoder.incomplete or not settled:
        index.resume_at = 0
    indexer.add_briefs(indexer.decoder.finish())
    index.fingerprint = None if cursor.failed else fingerprint
    index.metadata = None if known and known.metadata is None else classifier.metadata
    index.assumed, index.descriptions = classifier.assumed, classifier.descriptions
    return index


def index_opening(file: File, size: int, limits: Limits) -> FileIndex | None:
    """Index a file's first bytes. Return None if it cannot be read or is compressed."""
    try:
        head = file.read(0, size)
    except OSError:
        return None
    if len(head) < file.size:  # a cut record would set off a search for damage
        head = head[: whole_records_size(head, len(head) - HEADER_SIZE)]
    request = Request(Selection(kinds=Scalar.kind), limits, decodes=False)
    opening = index_file(dataclasses.replace(file, size=len(head), head=head), request, None)
    return None if opening.compressed else opening


def index_in_turn(
    files: Iterable[File],
    request: Request,
    templates: Templates | None,
    observe: Callable[[Rows], None] | None = None,
) -> Iterator[FileIndex]:
    """Index the files of one run, each with the metadata of those before it."""
    inherited: dict[str, bytes] = {}
    for file in read_ahead(files):
        index = index_file(file, request, templates, inherited, observe=observe)
        inherited = (index.metadata or {}) | inherited
        yield index


class _Group:
    """Rows that wait to be sorted into the tracks of the last segment."""

    def __init__(self, index: FileIndex, request: Request, *, fast: bool) -> None:
        self._index, self._request, self._fast = index, request, fast
        self._parts: list[Columns] = []
        self._keys, self._size = Keys(), 0

    def add(self, rows: Rows) -> None:
        series = rows.columns.series
        self._parts.append(rows.columns._replace(records=None))
        self._keys = rows.keys
        self._size += len(series) * (_LISTED_ROW_WEIGHT if isinstance(series, list) else 1)
        if self._is_full():
            self.flush(ends_segment=False)

    def _is_full(self) -> bool:
        if self._size < min(_SMALLEST_GROUP + _ROWS_PER_SERIES * len(self._keys), _LARGEST_GROUP):
            return False
        return self._size >= _ROWS_PER_KEPT_SERIES * self._keys.flags(self._request.keeps).count(1)

    def flush(self, *, ends_segment: bool = True) -> None:
        parts, self._parts, self._size = self._parts, [], 0
        if parts and self._fast:
            from eventio.loading.sorting import sort_into_tracks  # the templates have loaded NumPy

            is_whole = ends_segment and not self._index.segments[-1].tracks
            sort_into_tracks(
                parts, self._keys, self._request.keeps, [self._index], is_whole=is_whole
            )
        elif parts:
            _sort_without_numpy(parts, self._keys, self._request.keeps, self._index)


def _sort_without_numpy(
    parts: list[Columns], keys: Keys, keeps: Callable[[Key], bool], index: FileIndex
) -> None:
    by_series: dict[int, list[tuple[int, float, float]]] = {}
    for part in parts:
        for series, step, time, number in zip(*part[1:], strict=True):
            by_series.setdefault(series, []).append((step, time, number))
        if real := [x for x in zip(part.times, part.series, strict=True) if 0 < x[0] < math.inf]:
            samples = keys.flags(is_sample)
            last = max((time for time, series in real if not samples[series]), default=0)
            last_sample = max((time for time, series in real if samples[series]), default=0)
            index.note_times(real[0][0], last, last_sample)
    for series, points in by_series.items():
        if (key := keys[series]).kind != NO_VALUE:
            steps, times, numbers = zip(*points, strict=True)
            if key.kind == Scalar.kind and not is_sample(key):
                for time in times:
                    index.note_points(time, time)
            columns = array.array("q", steps), array.array("d", times), array.array("d", numbers)
            tally = steps[0], min(steps), max(steps), len(steps), numbers[-1]
            track = Track(*tally, *map(bytearray, columns)) if keeps(key) else Track(*tally)
            add_track(index.segments[-1], key, track)
