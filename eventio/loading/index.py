"""What is known of one event file. It only ever grows, as the file does."""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from eventio.errors import Damage
from eventio.kinds.ending import Ending
from eventio.loading.identity import Fingerprint
from eventio.loading.scanning.rows import Key

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam


# Where a row's entry is: its record's offset, size and checksum, its position there, whether it
# had a plugin, and how many values begin with it. That is -1 if it is damaged.
PLACE = struct.Struct("<qq4sIii")

_LONGEST_JOINED = 1 << 14  # rows


@dataclass(slots=True)
class Track:
    """The rows of one series in a segment: a tally and, if they were asked for, the columns.

    A column is a bytearray, which grows in place. Until it has to, that of a small file or from the
    cache is a slice of an array, which is quicker to make.
    """

    first_step: int
    lowest_step: int
    highest_step: int
    rows: int
    last_number: float
    steps: Any = None
    times: Any = None
    numbers: Any = None

    def extend(self, more: Track) -> None:
        if more.lowest_step < self.lowest_step:
            self.lowest_step = more.lowest_step
        if more.highest_step > self.highest_step:
            self.highest_step = more.highest_step
        self.rows += more.rows
        self.last_number = more.last_number
        if more.steps is None:
            self.drop_columns()
        elif self.steps is not None:
            self.steps, self.times, self.numbers = self.buffers()
            self.steps += memoryview(more.steps)
            self.times += memoryview(more.times)
            self.numbers += memoryview(more.numbers)

    def buffers(self) -> tuple[Any, Any, Any]:
        if self.steps is None or type(self.steps) is bytearray:
            return self.steps, self.times, self.numbers
        return bytearray(self.steps.data), bytearray(self.times.data), bytearray(self.numbers.data)

    def drop_columns(self) -> None:
        self.steps = self.times = self.numbers = None

    @property
    def tally(self) -> tuple[int, int, int, int, float]:
        return self.first_step, self.lowest_step, self.highest_step, self.rows, self.last_number

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Track) and (self.tally, self.buffers()) == (
            other.tally,
            other.buffers(),
        )


class Marker(NamedTuple):
    """A START marker."""

    step: int
    wall_time: float
    earlier: tuple[tuple[float, float], ...]  # the first time and the size of files that it saw


class Segment(NamedTuple):
    """A file up to its first marker, or from one marker to the next."""

    marker: Marker | None
    tracks: dict[Key, Track]  # in the order that they began

    def add(self, key: Key, track: Track) -> None:
        if (known := self.tracks.setdefault(key, track)) is not track:
            known.extend(track)

    def __reduce__(self) -> tuple[Any, ...]:
        """Short columns cross from a worker joined, since each object costs the caller its time."""
        tracks = list(self.tracks.values())
        kept = [x for x in tracks if x.steps is not None]
        if any(x.rows > _LONGEST_JOINED for x in kept):
            return Segment, tuple(self)
        columns = (
            bytearray().join([getattr(x, name) for x in kept])
            for name in ("steps", "times", "numbers")
        )
        return _split_segment, (
            self.marker,
            list(self.tracks),
            [(x.tally, x.steps is not None) for x in tracks],
            *columns,
        )


def _split_segment(
    marker: Marker | None, keys: list[Key], tallies: list[Any], *joined: bytearray
) -> Segment:
    import numpy as np

    steps, times, numbers = map(np.frombuffer, joined, (np.int64, float, float))
    tracks, stop = {}, 0
    for key, (tally, has_columns) in zip(keys, tallies, strict=True):
        track = tracks[key] = Track(*tally)
        if has_columns:
            rows = slice(stop, stop := stop + track.rows)
            track.steps, track.times, track.numbers = steps[rows], times[rows], numbers[rows]
    return Segment(marker, tracks)


@dataclass(slots=True)
class FileIndex:
    segments: list[Segment] = field(default_factory=lambda: [Segment(None, {})])
    places: dict[Key, bytearray] = field(default_factory=dict)  # of all but scalars
    hparams: dict[str, HParam] | None = None  # its first
    amendments: dict[str, HParam] = field(default_factory=dict)
    metrics: dict[str, int] = field(default_factory=dict)  # each tag's points from `add_hparams`
    briefs: dict[tuple[str, str], str] = field(default_factory=dict)  # by kind and tag: the last
    records: int = 0
    damage: list[Damage] = field(default_factory=list)
    # The kind and tag of each value that cannot be decoded, by its damage's offset and detail
    bad_values: dict[tuple[int, str], tuple[str, str]] = field(default_factory=dict)

    # Who wrote it, and when
    writer: str = ""  # eventio's id, which all files of one writer share
    began: float = 0.0  # zero if it records no times
    ended: float = 0.0
    points_span: tuple[float, float] = (math.inf, -math.inf)  # the times of its scalars
    size: int = 0  # up to its last event, the mark of its ending aside
    original_size: int = 0  # the same before any rewrite, if one has changed it
    ending: Ending | None = None
    takeover: int = 0  # a `Note.Takeover`

    # Its classifier's memory. A small file that was scanned with others has no `metadata`.
    metadata: dict[str, bytes] | None = None
    assumed: dict[str, bytes | None] = field(default_factory=dict)
    descriptions: dict[str, tuple[str, str]] = field(default_factory=dict)

    # How far it has been read
    fingerprint: Fingerprint | None = None
    resume_at: int = 0  # zero if it can only be read again from its start
    compressed: bool = False
    unfinished: int = 0  # bytes of a last record that was cut short

    def __reduce__(self) -> tuple[Any, ...]:
        return FileIndex, _fields_of_index(self)  # several times quicker than the default

    @property
    def inherited(self) -> dict[str, bytes]:
        return {tag: metadata for tag, metadata in self.assumed.items() if metadata}

    @property
    def is_epilogue(self) -> bool:
        """Whether it was begun only for the mark, since the file before could not take it."""
        return bool(self.ending and len(self.segments) == 1 and not self.segments[0].tracks)

    def note_times(self, first: float, latest: float) -> None:
        self.began, self.ended = self.began or first, max(self.ended, latest)

    def note_points(self, first: float, last: float) -> None:
        self.points_span = min(self.points_span[0], first), max(self.points_span[1], last)

    def extend(self, more: FileIndex) -> None:
        """Add what was read from `resume_at` on."""
        for key, track in more.segments[0].tracks.items():
            self.segments[-1].add(key, track)
        self.segments += more.segments[1:]
        for key, places in more.places.items():
            self.places.setdefault(key, bytearray()).extend(places)
        self.hparams = more.hparams if self.hparams is None else self.hparams
        self.amendments |= more.amendments
        self.metrics |= {tag: x + self.metrics.get(tag, 0) for tag, x in more.metrics.items()}
        self.briefs |= more.briefs
        self.records += more.records
        self.damage = [x for x in self.damage if x.offset < self.resume_at] + more.damage
        self.bad_values |= more.bad_values
        self.writer = self.writer or more.writer
        self.note_times(more.began, more.ended)
        self.note_points(*more.points_span)
        self.size, self.original_size = (
            more.size or self.size,
            self.original_size or more.original_size,
        )
        self.ending, self.takeover = more.ending or self.ending, more.takeover or self.takeover
        self.metadata, self.assumed = more.metadata, more.assumed
        self.descriptions = more.descriptions | self.descriptions
        self.fingerprint, self.resume_at = more.fingerprint, more.resume_at
        self.unfinished = more.unfinished


def hparams_in(indexes: Sequence[FileIndex]) -> dict[str, HParam] | None:
    """A run's first, as TensorBoard has it, with what `add_hparams` has added or changed since."""
    hparams = next((x.hparams for x in indexes if x.hparams is not None), None)
    for amendments in (x.amendments for x in indexes if x.amendments):
        hparams = dict(sorted(((hparams or {}) | amendments).items()))
    return hparams


_fields_of_index = operator.attrgetter(*FileIndex.__slots__)
