"""Which files one writer made, and which writer began after which had ended.

A writer is one `SummaryWriter`, of eventio or of another library. eventio gives all files of a
writer one id. Of other libraries, each file is a writer of its own, except that the files which one
process opens in different parts of a training belong together. A START marker in the middle of a
file begins a new writer.

Wall times usually tell the order of writers. But the clocks of two hosts may disagree, so each of
eventio's markers lists the files that it saw. Such a marker opens a new *generation*, which comes
after those files whatever their times say. Times are compared only within one generation.

Even there, a marker never cuts a writer that came after it or together with it, such as a rank
whose clock is behind. `_was_not_before` says how that is known without a clock.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eventio.kinds.ending import Ending
from eventio.kinds.outcomes import FAILED
from eventio.kinds.registry import CURVE_KINDS
from eventio.kinds.wire import NO_EARLIER_FILES
from eventio.model.contents import Key, LogFile, Marker, Segment, Track, joined, tally_of
from eventio.model.recorded import shows_progress

FilesByPart = Mapping[str, Sequence[LogFile]]  # the training's own folder is the part ""

SOON = 60  # seconds within which two writers are taken to have begun together

_RANKS_APART = 2  # logged points by which one rank may be ahead of another
_HOST_AND_PROCESS = re.compile(r"tfevents\.[0-9]+\.(?:(.+\.[0-9]+)\.[0-9]+|(.+))")


class Moment(NamedTuple):
    generation: int
    time: float


class Piece(NamedTuple):
    """A segment, and where it lies."""

    part: str
    file: LogFile
    segment: Segment


@dataclass(eq=False)
class Writer:
    files: list[tuple[str, LogFile]] = field(default_factory=list)  # each with its part
    pieces: list[Piece] = field(default_factory=list)
    first_time: float = 0.0  # zero if it recorded no times
    last_time: float = 0.0
    job: int = 0  # its folder's number among the training's jobs
    generation: int = 0
    ended: Moment = Moment(0, 0.0)  # noqa: RUF009
    successor: Writer | None = None  # which a marker in the middle of the same file began

    @property
    def began(self) -> Moment:
        return Moment(self.generation, self.first_time)

    @functools.cached_property
    def marker(self) -> Marker | None:
        """The START marker with which it began. Of several, the one with the lowest step counts."""
        markers = (piece.segment.marker for piece in self.pieces if piece.segment.marker)
        return min(markers, default=None)

    @property
    def rewrite_id(self) -> int | None:
        """Which call of `rewrite` has settled its restarts, if any has."""
        return next((file.settled.rewrite_id for _, file in self.files if file.settled), None)

    @property
    def ending(self) -> Ending | None:
        """Return how this writer ended, or None if it may still be running.

        A forked copy's end does not count, unless the copy failed after the original had ended.
        """
        marks = sorted((x.ending for _, x in self.files if x.ending), key=lambda x: x.time)
        own = [mark for mark in marks if not mark.of_copy]
        if not own or self.successor:
            return None
        if any(x.writer and not x.ending and x.ended > own[-1].time for _, x in self.files):
            return None  # it has logged again since it was closed
        failures = (x for x in marks if x.outcome == FAILED and x.time > own[-1].time)
        return next(failures, own[-1])

    @functools.cached_property
    def tracks(self) -> dict[Key, list[Track]]:
        """The tracks of each series that has steps, by its name in the training."""
        tracks: dict[Key, list[Track]] = {}
        for part, _, segment in self.pieces:
            for key, track in segment.tracks.items():
                if key.kind in CURVE_KINDS:
                    tracks.setdefault(key.in_part(part), []).append(track)
        return tracks

    @functools.cached_property
    def tallies(self) -> dict[Key, Track]:
        """The tally of each of those series."""
        return {key: tally_of(x) if len(x) > 1 else x[0] for key, x in self.tracks.items()}

    @functools.cached_property
    def curves(self) -> dict[Key, Track]:
        """The tallies of those that show the training's progress."""
        return {key: tally for key, tally in self.tallies.items() if shows_progress(key)}

    @property
    def sampled_at(self) -> float:
        return max((file.sampled_at for _, file in self.files), default=0)

    @functools.cached_property
    def advances(self) -> bool:
        return any(track.advances for track in self.curves.values())

    def has_columns(self, key: Key) -> bool:
        return all(track.steps is not None for track in self.tracks[key])

    def columns(self, key: Key) -> tuple[Sequence[int], Sequence[float]] | None:
        """Return a series' steps and times, or None if a filter has kept them from being loaded."""
        return joined(self.tracks[key]).columns() if self.has_columns(key) else None


def writers_of(files: FilesByPart) -> list[Writer]:
    """Return the writers of a training or of a single run, in the order of their first files."""
    writers = _group_files(files)
    for writer in writers:
        for part, file in writer.files:
            writer.pieces += [Piece(part, file, segment) for segment in file.segments]
            if file.began and not (file.shows_no_work and writer.first_time):
                writer.first_time = min(file.began, writer.first_time or math.inf)
                writer.last_time = max(file.ended, writer.last_time)
    _number_generations(writers)
    _outlast_markers(writers, files)
    return [piece for writer in writers for piece in _split_at_markers(writer)]


def _group_files(files: FilesByPart) -> list[Writer]:
    in_order = [(part, file) for part, run in files.items() for file in run]
    owners: dict[object, object] = {}
    if len(files) > 1:
        owners = _same_process([(part, file) for part, file in in_order if not file.writer])
    writers: dict[object, Writer] = {}
    for part, file in in_order:
        identity = file.writer or owners.get(id(file), id(file))
        writers.setdefault(identity, Writer()).files.append((part, file))
    return list(writers.values())


def _same_process(files: list[tuple[str, LogFile]]) -> dict[object, object]:
    """Map the id of each file to that of the first file which its program opened in any part."""
    owners: dict[object, object] = {}
    latest: dict[str, dict[str, LogFile]] = {}  # for each process, its latest file in each part
    for part, file in sorted(files, key=lambda pair: pair[1].began):
        match = _HOST_AND_PROCESS.search(file.name)
        process, host = match.groups() if match else (None, "")
        opened = latest.get(process or host, {})
        # Some libraries put no process id into the name. Then the times must fit too.
        at_work = (file.began <= x.ended + SOON or not x.has_values for x in opened.values())
        if part in opened or not (process or any(at_work)):
            opened = {}
        latest[process or host] = opened = opened | {part: file}
        owners[id(file)] = id(next(iter(opened.values())))
    return owners


def _number_generations(writers: list[Writer]) -> None:
    generation, at_work = 0, list[Writer]()
    sizes_seen: dict[float, float] = {}  # of each file that a marker saw, by its first time
    for writer in _as_they_came(writers):
        if markers := _markers_that_saw_files(writer):
            generation += 1
            sizes_seen.update(sorted(file for marker in markers for file in marker.earlier))
            at_work = _still_at_work(at_work, writer, markers[0], sizes_seen)
            for other in at_work:
                other.ended = Moment(generation, max(other.last_time, just_after(markers[0])))
        last_time = max(writer.last_time, just_after(writer.marker) if writer.marker else 0)
        writer.generation, writer.ended = generation, Moment(generation, last_time)
        at_work.append(writer)


def just_after(marker: Marker) -> float:
    """Return the first time after a marker. An event at its very time came before it."""
    return math.nextafter(marker.wall_time, math.inf) if marker.wall_time > 0 else 0.0


def _markers_that_saw_files(writer: Writer) -> list[Marker]:
    markers = (piece.segment.marker for piece in writer.pieces)
    return [x for x in markers if x and x.earlier not in ((), NO_EARLIER_FILES)]


def _outlast_markers(writers: list[Writer], files: FilesByPart) -> None:
    """Let no writer end before a marker of its generation that cannot have come after it."""
    by_generation: dict[int, list[Writer]] = {}
    for writer in writers:
        if writer.first_time and writer.files[0][1].writer:  # only eventio's files say enough
            by_generation.setdefault(writer.generation, []).append(writer)
    for generation, peers in by_generation.items():
        for marking, other in itertools.product((x for x in peers if x.marker), peers):
            assert marking.marker
            moment = Moment(generation, just_after(marking.marker))
            if other.ended < moment and _was_not_before(other, marking, files):
                other.ended = moment


def _was_not_before(other: Writer, marking: Writer, files: FilesByPart) -> bool:
    """Whether a writer began after another one that has a marker, or as its fellow rank."""
    seen = {began for marker in _markers_that_saw_files(other) for began, _ in marker.earlier}
    if any(file.began in seen for _, file in marking.files):
        return True
    # eventio gives a new file a name that sorts after all that are there.
    theirs, ours = (_first_places(x, files) for x in (other, marking))
    if (shared := theirs.keys() & ours.keys()) and all(theirs[x] > ours[x] for x in shared):
        return True
    return _opened_together(other, marking)


def _first_places(writer: Writer, files: FilesByPart) -> dict[str, int]:
    """Return where a writer's first file in each part stands among that part's files."""
    firsts = dict(reversed(writer.files))
    return {
        part: next(number for number, x in enumerate(files[part]) if x is file)
        for part, file in firsts.items()
    }


def _opened_together(one: Writer, other: Writer) -> bool:
    """Whether two writers are ranks that each found the folder empty, and marked the same step.

    Two tries that logged to folders of their own, which were then copied into one, found that too.
    But ranks have tags of their own or keep pace with each other.
    """
    if not (one.marker and other.marker and one.marker.step == other.marker.step):
        return False
    if any(file.is_merged for _, file in one.files) or not all(map(_saw_nothing, (one, other))):
        return False
    pairs = [(x, other.curves[key]) for key, x in one.curves.items() if key in other.curves]
    if not pairs:
        return True
    ours, theirs = max(pairs, key=lambda pair: pair[0].rows)
    return abs(ours.highest_step - theirs.highest_step) <= _RANKS_APART * max(ours.stride, 1)


def _saw_nothing(writer: Writer) -> bool:
    markers = (piece.segment.marker for piece in writer.pieces)
    return any(marker and marker.earlier == NO_EARLIER_FILES for marker in markers)


def _as_they_came(writers: list[Writer]) -> list[Writer]:
    """Put each file of another library before the first marker that saw it.

    eventio's own files need no help, since their names sort after those that were there.
    """
    first_seen_by: dict[float, int] = {}
    for number, writer in enumerate(writers):
        for marker in _markers_that_saw_files(writer):
            for began, _ in marker.earlier:
                first_seen_by.setdefault(began, number)

    def place(number: int) -> float:
        _, file = writers[number].files[0]
        return number if file.writer else min(number, first_seen_by.get(file.began, math.inf) - 0.5)

    return [writers[number] for number in sorted(range(len(writers)), key=place)]


def _still_at_work(
    others: list[Writer], writer: Writer, marker: Marker, sizes_seen: dict[float, float]
) -> list[Writer]:
    """Return the earlier writers that had not ended when this one wrote its marker.

    One that resumed at the same step is either a fellow rank or an earlier try from there.
    """
    parts = {piece.part for piece in writer.pieces if piece.segment.marker}

    def has_grown(part: str, file: LogFile) -> bool:
        size = file.original_size or file.size
        return part in parts and size > sizes_seen.get(file.began, 0) and not file.shows_no_work

    same_step = {x for x in others if x.marker and x.marker.step == marker.step}
    grown = {x for x in others if any(has_grown(*pair) for pair in x.files)}
    # One that has not grown may be a rank between two steps, unless this writer takes up its tags.
    tags = writer.curves.keys()
    if tags and marker.step > 0 and all(tags.isdisjoint(x.curves) for x in same_step - grown):
        grown |= same_step
    # If any other has grown with events from before the marker, those were only late to arrive.
    return [x for x in others if x in grown and (x in same_step or x.last_time > marker.wall_time)]


def _split_at_markers(writer: Writer) -> list[Writer]:
    """Begin a new writer at each marker that follows values in its own folder."""
    stretches: list[list[Piece]] = [[]]
    number_in: dict[str, int] = {}
    has_values: set[str] = set()
    for piece in writer.pieces:
        if piece.segment.marker and piece.part in has_values:
            number_in[piece.part] = number_in.get(piece.part, 0) + 1
            has_values.remove(piece.part)
        if any(map(shows_progress, piece.segment.tracks)):
            has_values.add(piece.part)
        if number_in.get(piece.part, 0) == len(stretches):
            stretches.append([])
        stretches[number_in.get(piece.part, 0)].append(piece)
    if len(stretches) == 1:
        return [writer]
    writers = [dataclasses.replace(writer, pieces=pieces) for pieces in stretches]
    for earlier, later in itertools.pairwise(writers):
        earlier.successor = later
        if later.marker and later.marker.wall_time > 0:
            later.first_time = earlier.last_time = later.marker.wall_time
            earlier.ended = Moment(writer.generation, math.nextafter(later.first_time, 0))
    for each in writers:
        if each.marker:
            each.ended = max(each.ended, Moment(writer.generation, just_after(each.marker)))
    return writers
