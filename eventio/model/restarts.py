"""Which of a training's values a later attempt has replaced.

`attempts.py` says which writers were restarts, and from which step of the main curve each went on.
**A restart goes back to one moment in the earlier attempt:** the time at which the main curve
reached that step. Two rules follow.

1. What the earlier attempt logged from that moment on is replaced, whatever each tag's steps count.
   Without a START marker, a tag that no restart has logged again keeps those points. They are
   marked as *abandoned*.
2. Nothing logged before that moment is cut. Any other later value replaces only the earlier point
   at its own step.

Here the first attempt died after step 5, and the second went on from step 4. Time runs to the
right. Values in brackets are replaced, and the one with a star is abandoned:

                      first attempt                  | second attempt
    loss              0    1    2    3   [4]  [5]    |      4    5    6
    loss vs samples   0   32   64   96 [128] [160]   |    128  160  192
    accuracy (epochs)           0              1*    |
    val/loss         [0]             3               |  0
                                         ^ the moment

The second attempt's `val/loss` at step 0 is a baseline from before it loaded its checkpoint. By the
second rule it replaces one point, and takes that point's place in the curve.

Times are only ever compared within one writer, which has one clock. Where they tell nothing, as
when a whole curve was written at once, steps decide: a tag that counts the same steps as the main
curve is replaced from the restart's step on. Writers that ran at the same time, or that recorded no
times, never replace one another's values.

Nothing is removed from a file's record, so a later file can always change these verdicts. A
resuming writer uses this module too, so it imports NumPy only in the functions that readers call.
"""

from __future__ import annotations

import bisect
import enum
import functools
import itertools
import math
import operator
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from eventio.kinds.recorded import PROVENANCE_TAG
from eventio.kinds.registry import CURVE_KINDS
from eventio.model import metrics
from eventio.model.attempts import EarlierCurves, History, Restart
from eventio.model.contents import Key, Track
from eventio.model.writers import Moment, Piece, Writer
from eventio.proto.note_pb2 import Note

if TYPE_CHECKING:
    from eventio.arrays import Array

    Times = Sequence[float] | Array

_SAME_SCALE = 1.5  # a tag whose steps pass the main curve's by this factor counts in another unit
_MOST_BASELINES = 2  # a restart that logs more of a tag's old steps has started that tag again


class Fate(enum.IntEnum):
    """What became of a value. Where several restarts have a say, the highest fate counts."""

    KEPT = 0
    ABANDONED = 1
    REPLACED = 2
    REPLACED_BY_MARKER = 3


class Cut(NamedTuple):
    """The values of one series that an earlier writer logged from a restart's moment on.

    Between the main curve's last point before the moment and its first point after it, a value may
    belong to either step. There its own step decides. Without those times, it always does.
    """

    step: int
    last_step: float = math.inf
    time_before: float | None = None
    time_after: float = math.inf

    def covers(self, steps: Any, times: Any) -> Any:
        """Return whether the cut takes a point, given its step and time, or arrays of them."""
        if self.time_before is None:
            return steps >= self.step
        in_between = (times >= self.time_before) & (steps >= self.step) & (steps <= self.last_step)
        return (times > self.time_after) | in_between


class _Clock(NamedTuple):
    """The curve by which a moment is found in an earlier writer, and that moment."""

    key: Key
    cut: Cut
    first_time: float = 0.0
    last_time: float = 0.0


# For each fate and main curve: the lowest step among the restarts from each one on, or None.
_LowestSteps = dict[tuple[Fate, Key | None], list[Any]]


class Restarts:
    """The verdicts on one training. `purge_step` adds a marker that is yet to be written."""

    def __init__(self, history: History, purge_step: int | None = None) -> None:
        self.history = history
        # Each restart comes with the number of its attempt and the `rewrite` that settled it.
        self._restarts: list[tuple[Restart, int, int | None]] = []
        self._last_attempt_with: dict[Key, int] = {}  # among the restarts
        for number, attempt in enumerate(history.attempts):
            found = [(history.restarts[x], x.rewrite_id) for x in attempt if x in history.restarts]
            self._restarts += [(restart, number, rewrite_id) for restart, rewrite_id in found]
            if found:
                self._last_attempt_with |= {key: number for x in attempt for key in x.tallies}
        if purge_step is not None:
            earlier = EarlierCurves()
            for writer in history.in_order:
                earlier.add(writer)
            curve, end = earlier.main_curve_at(purge_step), Moment(sys.maxsize, 0)
            self._restarts.append((Restart(end, curve, purge_step, True), sys.maxsize, None))
        self._restarts.sort(key=lambda item: item[0].began)

        self._known_steps: dict[tuple[int, int | None], _LowestSteps] = {}
        self._known_clocks: dict[tuple[Writer, Key | None, int], _Clock | None] = {}

    def missing_columns(self) -> set[Key]:
        """Return the series that the verdicts depend on, but whose columns were not loaded."""
        for writer in self.history.writers:
            for _, curve, step in self._restarts_after(writer, sys.maxsize):
                self._clock(writer, curve, step)
        return self.history.missing

    def cuts(self, writer: Writer, key: Key, times: Times) -> Iterator[tuple[Fate, Cut]]:
        """Apply the first rule to what one writer logged of a series, at the given times."""
        last_attempt = self._last_attempt_with.get(key, -1)
        for fate, curve, step in self._restarts_after(writer, last_attempt):
            if fate is Fate.REPLACED_BY_MARKER and step <= 0:  # it asks for a fresh start
                yield fate, Cut(step)
            elif clock := self._clock(writer, curve, step):
                is_logged_again = key in self._last_attempt_with
                if cut := _cut_of(writer, key, times, clock, fate, is_logged_again):
                    yield fate, cut

    def _restarts_after(
        self, writer: Writer, last_attempt: int
    ) -> Iterator[tuple[Fate, Key | None, int]]:
        """Yield the fate, the main curve and the lowest step of the restarts after a writer.

        `last_attempt` is the last restart that logged the tag. Later ones only abandon its points.
        """
        if writer.first_time:
            first = bisect.bisect(self._restarts, writer.ended, key=lambda item: item[0].began)
            for (fate, curve), steps in self._lowest_steps(last_attempt, writer.rewrite_id).items():
                if steps[first] is not None:
                    yield fate, curve, steps[first]
        later = writer.successor if writer.rewrite_id is None else None
        while later:  # a marker cuts what precedes it in its own file, whatever the times say
            restart = self.history.restarts[later]
            yield Fate.REPLACED_BY_MARKER, restart.curve, restart.step
            later = later.successor

    def _lowest_steps(self, last_attempt: int, settled_by: int | None) -> _LowestSteps:
        if (last_attempt, settled_by) not in self._known_steps:
            found = self._find_lowest_steps(last_attempt, settled_by)
            self._known_steps[last_attempt, settled_by] = found
        return self._known_steps[last_attempt, settled_by]

    def _find_lowest_steps(self, last_attempt: int, settled_by: int | None) -> _LowestSteps:
        steps: dict[tuple[Fate, Key | None], list[int | None]] = {}
        for number, (restart, attempt, rewrite_id) in enumerate(self._restarts):
            if settled_by is None or rewrite_id != settled_by:
                fate = Fate.REPLACED if attempt <= last_attempt else Fate.ABANDONED
                key = Fate.REPLACED_BY_MARKER if restart.is_marked else fate, restart.curve
                if key not in steps:
                    steps[key] = [None] * (len(self._restarts) + 1)
                steps[key][number] = restart.step

        def lower(a: int | None, b: int | None) -> int | None:
            return b if a is None else a if b is None else min(a, b)

        return {key: [*itertools.accumulate(x[::-1], lower)][::-1] for key, x in steps.items()}

    def _clock(self, writer: Writer, curve: Key | None, step: int) -> _Clock | None:
        if (writer, curve, step) not in self._known_clocks:
            self._known_clocks[writer, curve, step] = self._find_clock(writer, curve, step)
        return self._known_clocks[writer, curve, step]

    def _find_clock(self, writer: Writer, curve: Key | None, step: int) -> _Clock | None:
        """Find the moment at which a writer's main curve reached a step."""
        if curve is None or not writer.curves:
            return None
        key = curve if curve in writer.curves else self._own_main_curve(writer, curve)
        if key is None:
            return None
        by_steps = _Clock(key, Cut(step))
        if writer.curves[key].highest_step < step:
            return by_steps
        if (columns := self.history.columns(writer, key)) is None:
            return by_steps
        steps, times = columns
        if not (0 < times[0] <= times[-1] and _ascends(steps)):
            return by_steps
        row = bisect.bisect_left(steps, step)
        if row == 0:
            return _Clock(key, Cut(step, math.inf, -math.inf, times[0]), times[0], times[-1])
        if times[0] == times[-1] or not times[row - 1] <= times[row]:
            return by_steps
        last_step = steps[max(bisect.bisect_right(times, times[row], row) - 1, row)]
        return _Clock(key, Cut(step, last_step, times[row - 1], times[row]), times[0], times[-1])

    def _own_main_curve(self, writer: Writer, curve: Key) -> Key | None:
        """Return what stands in for the main curve in a rank or an evaluation that lacks it.

        A writer that had ended before that curve began lies wholly before any moment in it.
        """
        began, highest_step = self._extents[curve]
        own = metrics.main_curve(writer.curves)
        is_same_scale = writer.curves[own].highest_step <= _SAME_SCALE * max(highest_step, 1)
        if writer.ended >= began and (is_same_scale or not writer.advances):
            return own
        return None

    @functools.cached_property
    def _extents(self) -> dict[Key, tuple[Moment, int]]:
        """When each main curve's first writer began, and the curve's highest step."""
        extents = {}
        for curve in {restart.curve for restart, _, _ in self._restarts if restart.curve}:
            writers = [writer for writer in self.history.in_order if curve in writer.curves]
            extents[curve] = writers[0].began, max(x.curves[curve].highest_step for x in writers)
        return extents

    def _stretches(self, part: str, key: Key) -> list[tuple[Writer, Piece, Track]]:
        """Return the tracks of one run's series in the order of its files, with their writers."""
        return self._stretches_by_series.get((part, key), [])

    @functools.cached_property
    def _stretches_by_series(self) -> dict[tuple[str, Key], list[tuple[Writer, Piece, Track]]]:
        homes = {
            id(x.segment): (writer, x) for writer in self.history.writers for x in writer.pieces
        }
        found: dict[tuple[str, Key], list[tuple[Writer, Piece, Track]]] = {}
        for part, files in self.history.files.items():
            for segment in (segment for file in files for segment in file.segments):
                for key, track in segment.tracks.items():
                    if key.kind in CURVE_KINDS:
                        found.setdefault((part, key), []).append((*homes[id(segment)], track))
        return found

    def last_kept(self, key: Key) -> tuple[int, float | None]:
        """Return a series' highest step that no restart has replaced, for a resuming writer.

        The series' last number comes with it, or None if that was replaced.
        """
        stretches = self._stretches("", key)
        steps_kept, last_number = [stretches[0][2].lowest_step - 1], None
        for writer, piece, track in stretches:
            rows = self._leading_rows_kept(writer, piece, key, track)
            last_number = track.last_number if rows == track.rows else None
            if rows == track.rows:
                steps_kept.append(track.highest_step)
            elif rows:
                steps_kept.append(track.columns()[0][rows - 1])
        return max(steps_kept[1:] or steps_kept), last_number

    def _leading_rows_kept(self, writer: Writer, piece: Piece, key: Key, track: Track) -> int:
        if track.steps is None:
            return track.rows
        steps, times = track.columns()
        cuts = [cut for fate, cut in self.cuts(writer, key, times) if fate >= Fate.REPLACED]
        settled = piece.file.settled.fates.get(key[::2], []) if piece.file.settled else []
        replaced_at_the_end = settled[-1][1] if settled and settled[-1][0] >= Fate.REPLACED else 0
        return bisect.bisect(
            range(max(track.rows - replaced_at_the_end, 0)),
            False,
            key=lambda row: any(cut.covers(steps[row], times[row]) for cut in cuts),
        )

    def judge(self, part: str, key: Key, steps: Array, times: Array) -> tuple[Array, Array | None]:
        """Apply both rules to a run's series, given all its rows as they were written.

        This returns each row's `Fate`, and the order in which to show the rows if it differs.
        """
        import numpy as np

        fates = np.zeros(len(steps), np.uint8)
        if key.stored_tag == PROVENANCE_TAG:
            return fates, None
        stretches = self._stretches(part, key)
        for file, rows in _slices((piece.file, track) for _, piece, track in stretches):
            if file.settled and (recorded := file.settled.fates.get(key[::2])):
                kinds, lengths = zip(*recorded, strict=True)
                if sum(lengths) == rows.stop - rows.start:  # unless damage has taken rows since
                    fates[rows] = np.repeat(kinds, lengths)
        by_writer = _slices((writer, track) for writer, _, track in stretches)
        for writer, rows in by_writer:
            for fate, cut in self.cuts(writer, key.in_part(part), times[rows]):
                covered = cut.covers(steps[rows], times[rows])
                np.maximum(fates[rows], covered * np.uint8(fate), out=fates[rows])
        timed = [(writer, rows) for writer, rows in by_writer if writer.first_time]
        if len(timed) < 2 or max(x.began for x, _ in timed) <= min(x.ended for x, _ in timed):
            return fates, None
        kept_steps = steps[fates < Fate.REPLACED]
        if (kept_steps[1:] > kept_steps[:-1]).all():
            return fates, None
        _replace_at_own_steps(timed, steps, fates)
        return fates, self._order_with_revisits(timed, steps, fates)

    def _order_with_revisits(
        self, by_writer: list[tuple[Writer, slice]], steps: Array, fates: Array
    ) -> Array | None:
        """Return the kept rows, with a later writer's values at old steps put in their places.

        A tag that a restart has started again stays as written, so that its passes do not mix.
        """
        import numpy as np

        kept, revisits = fates < Fate.REPLACED, np.zeros(len(steps), bool)
        by_end = sorted(by_writer, key=lambda pair: pair[0].ended)
        tops = (steps[rows][kept[rows]].max(initial=steps.min()) for _, rows in by_end)
        highest = list(itertools.accumulate(tops, max))
        for writer, rows in by_writer:
            if earlier := bisect.bisect_left(by_end, writer.began, key=lambda pair: pair[0].ended):
                back = kept[rows] & (steps[rows] < highest[earlier - 1])
                is_few = len(np.unique(steps[rows][back])) <= _MOST_BASELINES
                if is_few or writer not in self._in_restarts:
                    revisits[rows] = back
        if not revisits.any():
            return None
        others, places = (kept & ~revisits).nonzero()[0], np.arange(len(steps), dtype=float)
        following = np.maximum.accumulate(steps[others]).searchsorted(steps[revisits], "right")
        places[revisits] = np.append(others, len(steps))[following] - 0.5
        order: Array = np.lexsort((steps, places))
        return order[kept[order]]

    @functools.cached_property
    def _in_restarts(self) -> set[Writer]:
        restarted = (writer for attempt in self.history.restarted for writer in attempt)
        return {*restarted, *self.history.forked}


def _cut_of(
    writer: Writer,
    key: Key,
    times: Times,
    clock: _Clock,
    fate: Fate,
    is_logged_again: bool,
) -> Cut | None:
    """Return which of a writer's values of one series came from the clock's moment on."""
    track, main, step = writer.tallies[key], writer.curves[clock.key], clock.cut.step
    if key == clock.key:
        return Cut(step)
    if main.highest_step < step:
        # The moment never came. Only a marker then cuts a tag that was a step or so ahead.
        is_just_ahead = track.highest_step <= step + 2 * main.stride
        return Cut(step) if fate is Fate.REPLACED_BY_MARKER and is_just_ahead else None
    counts_the_same = track.highest_step <= _SAME_SCALE * main.highest_step + 2 * main.stride
    if clock.cut.time_before is None or not times[0] > 0:
        return Cut(step) if counts_the_same else None
    # A curve that was written in one go, before or after the main one, has no use for the moment.
    is_apart = times[0] > clock.last_time or (times[-1] < clock.first_time and is_logged_again)
    if is_apart and counts_the_same and track.lowest_step < step <= track.highest_step:
        return Cut(step)
    return clock.cut


def _replace_at_own_steps(
    by_writer: list[tuple[Writer, slice]], steps: Array, fates: Array
) -> None:
    """Apply the second rule: a value replaces those at its step from writers that had ended."""
    import numpy as np

    def may_replace(writer: Writer) -> bool:
        return all(file.takeover != Note.NOTHING for _, file in writer.files)

    later = sorted((x for x in by_writer if may_replace(x[0])), key=lambda pair: pair[0].began)
    distinct, step_numbers = np.unique(steps, return_inverse=True)
    latest = np.full(len(distinct), -1)  # at each step, the last of `later` to have a value there
    for number, (_, rows) in enumerate(later):
        latest[step_numbers[rows][fates[rows] < Fate.REPLACED]] = number
    # The last entry of each of these stands for "no later writer".
    rewrite_ids = np.array([*(x.rewrite_id or 0 for x, _ in later), 0], np.uint64)
    given = [Fate.REPLACED_BY_MARKER if x.marker else Fate.REPLACED for x, _ in later]
    fate_given = np.array([*given, Fate.KEPT], np.uint8)
    for writer, rows in by_writer:
        first_after = bisect.bisect(later, writer.ended, key=lambda pair: pair[0].began)
        replacers = latest[step_numbers[rows]]
        replaced = (replacers >= first_after) & (fates[rows] < Fate.REPLACED)
        if writer.rewrite_id:
            replaced &= rewrite_ids[replacers] != np.uint64(writer.rewrite_id)
        fates[rows][replaced] = fate_given[replacers[replaced]]


def _slices(owners_and_tracks: Iterator[tuple[Any, Track]]) -> list[tuple[Any, slice]]:
    """Return the rows that each stretch of tracks with one owner takes in their whole series."""
    slices, stop = [], 0
    for _, group in itertools.groupby(owners_and_tracks, lambda pair: id(pair[0])):
        pairs = list(group)
        start, stop = stop, stop + sum(track.rows for _, track in pairs)
        slices.append((pairs[0][0], slice(start, stop)))
    return slices


def _ascends(steps: Any) -> bool:
    if numpy := sys.modules.get("numpy"):  # which is far quicker, but not worth an import
        steps = numpy.asarray(steps)
        return bool((steps[1:] >= steps[:-1]).all())
    return all(map(operator.le, steps, steps[1:]))
