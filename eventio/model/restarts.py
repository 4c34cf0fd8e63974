"""Every rule on which values of a run a restart has replaced, for every kind that has steps.

A writer that began after another's last event replaces, of that other's values:

    if it has a START marker at step N      all from step N on
    if it takes a curve on, step by step    those of each of its tags, from its own first step on
    otherwise, as an evaluation does        those at its very tags and steps

A marker also cuts what its own writer wrote before it. The rules need only each file's tallies.
"""

from __future__ import annotations

import bisect
import functools
import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from eventio.kinds.registry import CURVE_KINDS
from eventio.loading.index import FileIndex
from eventio.loading.scanning.rows import Key
from eventio.model.writers import Moment, Writer, writers_of
from eventio.proto.note_pb2 import Note

if TYPE_CHECKING:
    from eventio.arrays import Array

_NEVER = math.inf


class _LowestAfter:
    """Answers: of the steps named after some time, which is the lowest?"""

    def __init__(self, times_and_steps: Iterable[tuple[Moment, int]]) -> None:
        pairs = sorted(times_and_steps)
        self._times = [time for time, _ in pairs]
        steps = (step for _, step in reversed(pairs))
        self._lowest = list(itertools.accumulate(steps, min, initial=_NEVER))[::-1]

    def __call__(self, time: Moment) -> float:
        return self._lowest[bisect.bisect_right(self._times, time)]


class Rollback(NamedTuple):
    """How far a restart without a marker went back, in the run's longest curve that it cut."""

    step: int
    key: Key


class Restarts:
    """The restarts among a run's files. Their segments are numbered through, in order."""

    def __init__(self, files: Sequence[FileIndex]) -> None:
        writers = writers_of(files)
        writer_of = {id(file): writer for writer in writers for file in writer.files}
        self.segments = [segment for file in files for segment in file.segments]
        self.writers = [writer_of[id(file)] for file in files for _ in file.segments]
        self._marked = self._marked_steps()

        resumed: dict[Key, list[tuple[Moment, int]]] = {}
        self._revisited: dict[
            Key, dict[int, int]
        ] = {}  # the last writer, by its turn, at each lone step
        earlier: set[Key] = set()
        timed = sorted((x for x in writers if x.first_time), key=lambda x: x.began)
        self._beginnings = [writer.began for writer in timed]
        self.resumers: set[Writer] = set()  # those that take a curve of the run on
        for turn, writer in enumerate(timed if len(timed) > 1 else ()):
            takeover = max(file.takeover for file in writer.files)
            shared = {key: x for key, x in writer.curves.items() if key in earlier}
            earlier.update(writer.curves)
            advances = any(x.lowest_step < x.highest_step for x in shared.values())
            if takeover == Note.FROM_FIRST_STEP or (advances and not takeover):
                self.resumers.add(writer)
            for key, track in shared.items() if takeover != Note.NOTHING else ():
                if writer in self.resumers:
                    resumed.setdefault(key, []).append((writer.began, track.first_step))
                else:
                    self._revisited.setdefault(key, {})[track.first_step] = turn
        self._resumed = {key: _LowestAfter(starts) for key, starts in resumed.items()}
        self._revisits: dict[Key, tuple[Array, Array]] = {}

    def _marked_steps(self) -> list[float]:
        """For each segment, the lowest step from which a marker cuts it."""
        pairs = list(zip(self.segments, self.writers, strict=True))
        markers = sorted(
            (
                ((x.generation, y.marker.wall_time), y.marker.step, x)
                for y, x in pairs
                if y.marker and y.marker.wall_time > 0
            ),
            key=lambda marker: marker[0],
        )
        moments = [moment for moment, _, _ in markers]
        lowest_after = _LowestAfter(marker[:2] for marker in markers)

        @functools.cache
        def by_others(writer: Writer) -> float:
            """Those at its very last moment may be its own."""
            at_its_end = markers[
                bisect.bisect_left(moments, writer.ended) : bisect.bisect_right(
                    moments, writer.ended
                )
            ]
            steps = [
                lowest_after(writer.ended),
                *(step for _, step, x in at_its_end if x is not writer),
            ]
            return min(steps) if writer.first_time else _NEVER

        by_itself: dict[Writer, float] = {}
        steps = []
        for segment, writer in reversed(pairs):
            own = by_itself.get(writer, _NEVER)
            steps.append(min(own, by_others(writer)))
            by_itself[writer] = min(own, segment.marker.step) if segment.marker else own
        return steps[::-1]

    def _taken_over(self, segment: int, key: Key) -> float:
        writer = self.writers[segment]
        return (
            self._resumed[key](writer.ended)
            if writer.first_time and key in self._resumed
            else _NEVER
        )

    def ceiling(self, segment: int, key: Key) -> float:
        """The step from which all of a series is replaced in a segment; infinity if none."""
        if key.kind not in CURVE_KINDS:
            return _NEVER
        return min(self._marked[segment], self._taken_over(segment, key))

    @property
    def revisited(self) -> Collection[Key]:
        """The series of which more may be replaced than their `ceiling` tells."""
        return self._revisited.keys()

    def replaced(self, segment: int, key: Key, steps: Array) -> tuple[Array, int]:
        """Which of a series' rows in a segment are replaced, and how many without a marker."""
        if key.kind not in CURVE_KINDS:
            return _from_step(steps, _NEVER), 0
        replaced, writer = _from_step(steps, self.ceiling(segment, key)), self.writers[segment]
        if key in self._revisited and writer.first_time:
            lone_steps, turns = self._revisits_of(key)
            nearest = lone_steps[:-1].searchsorted(steps)
            later = turns[nearest] >= bisect.bisect_right(self._beginnings, writer.ended)
            replaced |= (lone_steps[nearest] == steps) & later
        return replaced, int((replaced & ~_from_step(steps, self._marked[segment])).sum())

    def evaluations(self, steps: dict[int, Array]) -> set[int]:
        """Given what is left of a curve by segment: those that add one step after another's end."""
        spans: dict[Writer, set[int]] = {}
        for segment, left in steps.items():
            if len(left) and (writer := self.writers[segment]).first_time:
                spans.setdefault(writer, set()).update((left.min(), left.max()))
        first_end = min((writer.ended for writer in spans), default=(0, 0.0))
        late = {x for x, span in spans.items() if len(span) == 1 and x.began > first_end}
        return {segment for segment in steps if self.writers[segment] in late}

    def _revisits_of(self, key: Key) -> tuple[Array, Array]:
        import numpy as np

        if key not in self._revisits:
            steps, turns = zip(*sorted(self._revisited[key].items()), strict=True)
            self._revisits[key] = np.array(steps), np.array(turns)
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
