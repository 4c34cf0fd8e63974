"""`FileIndex`: a file's contents, with what the loader needs to go on reading it later."""

from __future__ import annotations

import dataclasses
import operator
from dataclasses import dataclass, field
from typing import Any

from eventio.loading.identity import Fingerprint
from eventio.model.contents import Key, LogFile, Marker, Segment, Track, joined

_LONGEST_PACKED = 1 << 14  # rows of a track
_SMALL_SEGMENT = 1 << 12  # rows


@dataclass(slots=True)
class FileIndex(LogFile):
    metrics: dict[str, int] = field(default_factory=dict)  # each tag's points from `add_hparams`
    briefs: dict[tuple[str, str], str] = field(default_factory=dict)  # by kind and tag: the last
    records: int = 0
    # The kind and tag of each value that cannot be decoded, by its damage's offset and detail
    bad_values: dict[tuple[int, str], tuple[str, str]] = field(default_factory=dict)

    # Its classifier's memory. A small file that was scanned with others has no `metadata`.
    metadata: dict[str, bytes] | None = None
    assumed: dict[str, bytes | None] = field(default_factory=dict)

    bundle: tuple[
        str, ...
    ] = ()  # the files whose scalars the first of them has; see small_files.py

    # How far it has been read
    fingerprint: Fingerprint | None = None
    resume_at: int = 0  # zero if it can only be read again from its start
    compressed: bool = False
    unfinished: int = 0  # bytes of a last record that was cut short

    @property
    def inherited(self) -> dict[str, bytes]:
        """The metadata that it has taken from the run's earlier files."""
        return {tag: metadata for tag, metadata in self.assumed.items() if metadata}

    def note_times(self, first: float, latest: float, latest_sample: float) -> None:
        self.began = self.began or first
        self.ended = max(self.ended, latest)
        self.sampled_at = max(self.sampled_at, latest_sample)

    def note_points(self, first: float, last: float) -> None:
        self.points_span = min(self.points_span[0], first), max(self.points_span[1], last)

    def with_growth(self, more: FileIndex) -> FileIndex:
        """Return a new index that also has what was read from `resume_at` on.

        It shares this one's segments. Only the last few are merged, and only while they are of like
        size, so that a refresh costs what is new and a file never has many segments.
        """
        segments = self.segments + [x for x in more.segments if x.marker or x.tracks]
        while len(segments) > 1 and not segments[-1].marker:
            if _rows(segments[-2]) > 2 * _rows(segments[-1]) + _SMALL_SEGMENT:
                break
            segments[-2:] = [_merged(segments[-2:])]
        whole = dataclasses.replace(
            more,
            segments=segments,
            hparams=more.hparams if self.hparams is None else self.hparams,
            amendments=self.amendments | more.amendments,
            trial=self.trial or more.trial,
            texts=more.texts | self.texts,
            descriptions=more.descriptions | self.descriptions,
            damage=[x for x in self.damage if x.offset < self.resume_at] + more.damage,
            writer=self.writer or more.writer,
            began=self.began or more.began,
            ended=max(self.ended, more.ended),
            sampled_at=max(self.sampled_at, more.sampled_at),
            provenance=self.provenance or more.provenance,
            size=more.size or self.size,
            ending=more.ending or self.ending,
            original_size=self.original_size or more.original_size,
            takeover=more.takeover or self.takeover,
            link=self.link or more.link,
            is_merged=self.is_merged or more.is_merged,
            settled=more.settled or self.settled,
            metrics=self.metrics | {k: x + self.metrics.get(k, 0) for k, x in more.metrics.items()},
            briefs=self.briefs | more.briefs,
            bundle=self.bundle,
            records=self.records + more.records,
            bad_values=self.bad_values | more.bad_values,
        )
        whole.note_points(*self.points_span)
        return whole

    def whole_segments(self) -> list[Segment]:
        """Return the segments as a first reading gives them: one for each marker, and the first."""
        groups: list[list[Segment]] = []
        for segment in self.segments:
            if segment.marker or not groups:
                groups.append([])
            groups[-1].append(segment)
        return list(map(_merged, groups))

    def __reduce__(self) -> tuple[Any, ...]:
        """Cross from a worker process in few objects, since each one costs the caller time."""
        return _unpacked_index, ([_packed(x) for x in self.segments], _other_fields(self))


def add_track(segment: Segment, key: Key, more: Track) -> None:
    """Add rows to a segment that is still being read. Its columns grow in place."""
    track = segment.tracks.setdefault(key, more)
    if track is more:
        return
    track.lowest_step = min(track.lowest_step, more.lowest_step)
    track.highest_step = max(track.highest_step, more.highest_step)
    track.rows += more.rows
    track.last_number = more.last_number
    if track.steps is not None:
        track.steps, track.times, track.numbers = track.buffers()
        track.steps += memoryview(more.steps)
        track.times += memoryview(more.times)
        track.numbers += memoryview(more.numbers)


def _rows(segment: Segment) -> int:
    return sum(track.rows for track in segment.tracks.values())


def _merged(segments: list[Segment]) -> Segment:
    if len(segments) == 1:
        return segments[0]
    tracks: dict[Key, list[Track]] = {}
    places: dict[Key, bytearray] = {}
    for segment in segments:
        for key, track in segment.tracks.items():
            tracks.setdefault(key, []).append(track)
        for key, packed in segment.places.items():
            places.setdefault(key, bytearray()).extend(packed)
    return Segment(segments[0].marker, {key: joined(x) for key, x in tracks.items()}, places)


_other_fields = operator.attrgetter(*(x.name for x in dataclasses.fields(FileIndex)[1:]))


def _packed(segment: Segment) -> Segment | tuple[Any, ...]:
    kept = [track for track in segment.tracks.values() if track.steps is not None]
    if any(track.rows > _LONGEST_PACKED for track in kept):
        return segment
    names = "steps", "times", "numbers"
    columns = (bytearray().join([getattr(track, name) for track in kept]) for name in names)
    tallies = [(track.tally, track.steps is not None) for track in segment.tracks.values()]
    return segment.marker, segment.places, list(segment.tracks), tallies, *columns


def _unpacked_index(segments: list[Any], others: tuple[Any, ...]) -> FileIndex:
    return FileIndex([x if isinstance(x, Segment) else _unpacked(*x) for x in segments], *others)


def _unpacked(
    marker: Marker | None,
    places: dict[Key, bytearray],
    keys: list[Key],
    tallies: list[Any],
    *columns: bytearray,
) -> Segment:
    import numpy as np

    steps, times, numbers = map(np.frombuffer, columns, (np.int64, float, float))
    tracks, stop = {}, 0
    for key, (tally, has_columns) in zip(keys, tallies, strict=True):
        track = tracks[key] = Track(*tally)
        if has_columns:
            rows = slice(stop, stop + track.rows)
            track.steps, track.times, track.numbers = steps[rows], times[rows], numbers[rows]
            stop = rows.stop
    return Segment(marker, tracks, places)
