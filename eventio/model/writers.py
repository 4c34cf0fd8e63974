"""The writers of a run, and which of them began after which had ended."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from eventio.kinds.ending import FAILED, Ending
from eventio.kinds.registry import CURVE_KINDS
from eventio.loading.index import FileIndex, Marker, Segment, Track
from eventio.loading.scanning.rows import Key

# A generation and a wall time. Each of eventio's markers opens a generation, so that only the
# times within one are compared: the hosts' clocks may disagree.
Moment = tuple[int, float]


@dataclass(eq=False)
class Writer:
    """The files of one `SummaryWriter`, or one file of any other."""

    files: list[FileIndex] = field(default_factory=list)
    first_time: float = 0.0  # zero if it recorded no times
    last_time: float = 0.0
    generation: int = 0
    ended: Moment = (0, 0.0)

    @property
    def began(self) -> Moment:
        return self.generation, self.first_time

    @property
    def ending(self) -> Ending | None:
        """The original's last, unless something that has no mark of its own has gone on since."""
        marks = [file.ending for file in self.files if file.ending]
        if not (own := [mark for mark in marks if not mark.of_copy]):
            return None
        if any(file.ended > own[-1].time and not file.ending for file in self.files):
            return None
        later = (x for x in marks if x.outcome == FAILED and x.time > own[-1].time)
        return next(later, own[-1])

    @functools.cached_property
    def markers(self) -> list[Marker]:
        return [x.marker for file in self.files for x in file.segments if x.marker]

    @functools.cached_property
    def curves(self) -> dict[Key, Track]:
        """Tallies over all its segments."""
        total = Segment(None, {})
        for segment in (segment for file in self.files for segment in file.segments):
            for key, track in segment.tracks.items():
                if key.kind in CURVE_KINDS:
                    total.add(key, dataclasses.replace(track, steps=None, times=None, numbers=None))
        return total.tracks


def writers_of(files: Iterable[FileIndex]) -> list[Writer]:
    """In the order of their files."""
    by_id: dict[object, Writer] = {}
    for file in files:
        writer = by_id.setdefault(file.writer or id(file), Writer())
        writer.files.append(file)
        if file.began and not (file.is_epilogue and writer.first_time):
            writer.first_time = min(file.began, writer.first_time or math.inf)
            writer.last_time = max(file.ended, writer.last_time)
    writers = list(by_id.values())
    _number_generations(writers)
    return writers


def _number_generations(writers: list[Writer]) -> None:
    generation, at_work = 0, list[Writer]()
    seen: dict[float, float] = {}  # each file's size, by its first time
    for writer in _as_they_came(writers):
        if marker := next((x for x in writer.markers if x.earlier), None):
            generation += 1
            seen.update(sorted(marker.earlier))
            at_work = _still_at_work(at_work, writer, marker, seen)
            for other in at_work:
                after_marker = math.nextafter(marker.wall_time, math.inf)
                other.ended = generation, max(other.last_time, after_marker)
        writer.generation, writer.ended = generation, (generation, writer.last_time)
        at_work.append(writer)


def _as_they_came(writers: list[Writer]) -> list[Writer]:
    """Our files sort after those that were there. Another's name may not, but a marker tells."""
    first_seen_by: dict[float, int] = {}
    for number, writer in enumerate(writers):
        for began, _ in (file for marker in writer.markers for file in marker.earlier):
            first_seen_by.setdefault(began, number)

    def place(number: int) -> float:
        file = writers[number].files[0]
        return number if file.writer else min(number, first_seen_by.get(file.began, math.inf) - 0.5)

    return [writers[number] for number in sorted(range(len(writers)), key=place)]


def _still_at_work(
    others: list[Writer], writer: Writer, marker: Marker, seen: dict[float, float]
) -> list[Writer]:
    """Those that resumed at the same step are fellow ranks, or an earlier try from there."""
    fellows = {x for x in others if x.markers and x.markers[0].step == marker.step}
    gone_on = {
        other
        for other in others
        if any(
            (x.original_size or x.size) > seen.get(x.began, 0) and not x.is_epilogue
            for x in other.files
        )
    }
    # The quiet ones may be ranks that are between two steps, unless this one takes up their tags.
    tags = writer.curves.keys()
    if tags and marker.step > 0 and all(tags.isdisjoint(x.curves) for x in fellows - gone_on):
        gone_on |= fellows
    # Any other that has grown by its clock before the marker was only late to arrive.
    return [x for x in others if x in gone_on and (x in fellows or x.last_time > marker.wall_time)]
