"""Every rule on which values of a run a restart has replaced, for every kind that has steps.

A writer that began after another's last event replaces, of that other's values:

    if it has a START marker at step N      all from step N on
    if it takes a curve on, step by step    those of each of its tags, from its own first step on
    otherwise, as an evaluation does        those at its very tags and steps

A marker also cuts what its own writer wrote before it. The rules need only each file's tallies.
"""

from __future__ import annotations

import bisect
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from eventio.kinds.registry import CURVE_KINDS
from eventio.logs.index import FileIndex, Marker, Segment, Track
from eventio.proto.note_pb2 import Note
from eventio.scanning.rows import Key

if TYPE_CHECKING:
    from eventio.arrays import Array

_NEVER = math.inf


@dataclass(eq=False)
class Writer:
    """The files of one `SummaryWriter`, or one file of any other."""

    files: list[FileIndex] = field(default_factory=list)
    # On a clock that all the run's writers agree on; zero if it recorded no times.
    began: float = 0.0
    ended: float = 0.0
    ahead: float = 0.0  # how far that clock is ahead of its own
    resumes: bool = False  # it takes a curve of the run on

    def time_of(self, marker: Marker) -> float:
        return max(marker.wall_time + self.ahead, self.began)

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
    writers: dict[object, Writer] = {}
    for file in files:
        writer = writers.setdefault(file.writer or id(file), Writer())
        writer.files.append(file)
        if file.began:
            writer.began = min(file.began, writer.began or math.inf)
            writer.ended = max(file.ended, writer.ended)
    return list(writers.values())


def _agree_on_a_clock(writers: list[Writer]) -> None:
    """Move times such that they tell what eventio's markers saw, whatever each host's clock said.

    A marker lists the files that were there, so its writer began after all that it saw of them.
    Ranks that resume together are made to overlap, so that neither replaces the other.
    """
    by_start: dict[float, list[Writer]] = {}
    for writer in writers:
        for file in writer.files:
            by_start.setdefault(file.began, []).append(writer)
    moved: Writer | None = None
    for writer in writers:
        marker = next((x for x in writer.markers if x.earlier), None)
        seen = dict(sorted(marker.earlier)) if marker else {}
        others = [
            (x, seen[time]) for time in seen for x in by_start.get(time, ()) if x is not writer
        ]
        after = [ended + other.ahead for other, ended in others]
        if moved and not seen and writer.files[0].writer and writer.began < moved.began:
            # Our files sort after those that were there, so this clock is behind as the last was.
            after = [moved.began, writer.began + moved.ahead]
        if after and 0 < writer.began <= max(after):
            began = math.nextafter(max(after), math.inf)
            writer.ahead = began - writer.began
            writer.began, writer.ended = began, max(began, writer.ended + writer.ahead)
            moved = writer
        for other in dict(others):
            if marker and _is_fellow_rank(other, writer, seen):
                overlap = math.nextafter(writer.time_of(marker), math.inf)
                other.ended = max(other.ended, overlap)


def _is_fellow_rank(other: Writer, writer: Writer, seen: dict[float, float]) -> bool:
    """An earlier try from the same checkpoint would have stopped, and would have the same tags."""
    if not other.markers or other.markers[0].step != writer.markers[0].step:
        return False
    gone_on = any(file.ended > seen.get(file.began, 0) for file in other.files)
    return gone_on or (bool(writer.curves) and writer.curves.keys().isdisjoint(other.curves))


class _LowestAfter:
    """Answers: of the steps named after some time, which is the lowest?"""

    def __init__(self, times_and_steps: Iterable[tuple[float, int]]) -> None:
        pairs = sorted(times_and_steps)
        self._times = [time for time, _ in pairs]
        steps = (step for _, step in reversed(pairs))
        self._lowest = list(itertools.accumulate(steps, min, initial=_NEVER))[::-1]

    def __call__(self, time: float) -> float:
        return self._lowest[bisect.bisect_right(self._times, time)]


class Rollback(NamedTuple):
    """How far a restart without a marker went back, in the run's longest curve that it cut."""

    step: int
    key: Key


class Restarts:
    """The restarts among a run's files. Their segments are numbered through, in order."""

    def __init__(self, files: Sequence[FileIndex]) -> None:
        writers = writers_of(files)
        if any(marker.earlier for writer in writers for marker in writer.markers):
            _agree_on_a_clock(writers)
        writer_of = {id(file): writer for writer in writers for file in writer.files}
        self.segments = [segment for file in files for segment in file.segments]
        self.writers = [writer_of[id(file)] for file in files for _ in file.segments]
        self._marked = self._marked_steps()

        resumed: dict[Key, list[tuple[float, int]]] = {}
        self._revisited: dict[Key, dict[int, float]] = {}  # the latest time for each lone step
        earlier: set[Key] = set()
        timed = [writer for writer in writers if writer.began]
        for writer in sorted(timed, key=lambda x: x.began) if len(timed) > 1 else ():
            takeover = max(file.takeover for file in writer.files)
            shared = {key: x for key, x in writer.curves.items() if key in earlier}
            earlier.update(writer.curves)
            advances = any(x.lowest_step < x.highest_step for x in shared.values())
            writer.resumes = takeover == Note.FROM_FIRST_STEP or (advances and not takeover)
            for key, track in shared.items() if takeover != Note.NOTHING else ():
                if writer.resumes:
                    resumed.setdefault(key, []).append((writer.began, track.first_step))
                else:
                    self._revisited.setdefault(key, {})[track.first_step] = writer.began
        self._resumed = {key: _LowestAfter(starts) for key, starts in resumed.items()}
        self._revisits: dict[Key, tuple[Array, Array]] = {}

    def _marked_steps(self) -> list[float]:
        """For each segment, the lowest step from which a marker cuts it."""
        pairs = list(zip(self.segments, self.writers, strict=True))
        markers = sorted(
            (
                (x.marker.step, writer.time_of(x.marker), writer)
                for x, writer in pairs
                if x.marker and x.marker.wall_time > 0
            ),
            key=lambda marker: marker[0],
        )

        @functools.cache
        def by_others(writer: Writer) -> float:
            later = (step for step, time, x in markers if x is not writer and time >= writer.ended)
            return next(later, _NEVER) if writer.began else _NEVER

        by_itself: dict[Writer, float] = {}
        steps = []
        for segment, writer in reversed(pairs):
            own = by_itself.get(writer, _NEVER)
            steps.append(min(own, by_others(writer)))
            by_itself[writer] = min(own, segment.marker.step) if segment.marker else own
        return steps[::-1]

    def _taken_over(self, segment: int, key: Key) -> float:
        writer = self.writers[segment]
        return self._resumed[key](writer.ended) if writer.began and key in self._resumed else _NEVER

    def ceiling(self, segment: int, key: Key) -> float:
        """The step from which all of a series is replaced in a segment; infinity if none."""
        if key.kind not in CURVE_KINDS:
            return _NEVER
        return min(self._marked[segment], self._taken_over(segment, key))

    def replaced(self, segment: int, key: Key, steps: Array) -> tuple[Array, int]:
        """Which of a series' rows in a segment are replaced, and how many without a marker."""
        if key.kind not in CURVE_KINDS:
            return _from_step(steps, _NEVER), 0
        replaced, writer = _from_step(steps, self.ceiling(segment, key)), self.writers[segment]
        if key in self._revisited and writer.began:
            lone_steps, times = self._revisits_of(key)
            nearest = lone_steps[:-1].searchsorted(steps)
            replaced |= (lone_steps[nearest] == steps) & (times[nearest] > writer.ended)
        return replaced, int((replaced & ~_from_step(steps, self._marked[segment])).sum())

    def _revisits_of(self, key: Key) -> tuple[Array, Array]:
        import numpy as np

        if key not in self._revisits:
            steps, times = zip(*sorted(self._revisited[key].items()), strict=True)
            self._revisits[key] = np.array(steps), np.array(times)
        return self._revisits[key]

    @functools.cached_property
    def rollbacks(self) -> dict[int, Rollback]:
        """By segment. Its values from there on are of an attempt that was given up."""
        cuts = [
            (track.rows, key, self._taken_over(number, key))
            for number, segment in enumerate(self.segments if self._resumed else ())
            for key, track in segment.tracks.items()
            if self._taken_over(number, key) <= min(track.highest_step, self._marked[number] - 1)
        ]
        if not cuts:
            return {}
        _, longest, _ = max(cuts)
        steps = {step for _, key, step in cuts if key == longest}
        reached = (
            (number, self._taken_over(number, longest)) for number in range(len(self.segments))
        )
        return {number: Rollback(int(step), longest) for number, step in reached if step in steps}

    def abandoned(self, segment: int, steps: Array, times: Array) -> Array:
        """Which rows of a curve were logged after the point that a rollback went back to.

        Times tell that where it was logged alongside the cut curve, whose steps may count another
        thing. Otherwise the steps must.
        """
        import numpy as np

        step, key = self.rollbacks[segment]
        cut = self.segments[segment].tracks.get(key)
        if cut and cut.steps is not None and cut.highest_step >= step:
            cut_steps, cut_times = (
                np.frombuffer(cut.steps, np.int64),
                np.frombuffer(cut.times),
            )
            if times[0] < cut_times[-1] and cut_times[0] < times[-1]:
                later: Array = (times > cut_times[(cut_steps >= step).argmax()]) | (steps == step)
                return later
        return _from_step(steps, step)


def _from_step(steps: Array, step: float) -> Array:
    chosen: Array = steps != steps if step == _NEVER else steps >= step
    return chosen
