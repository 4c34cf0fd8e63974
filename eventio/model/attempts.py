"""The starts of a training's program: which were restarts, and how the training ended.

An *attempt* is one start of the program: a writer, or the ranks that worked side by side. A later
attempt is a *restart* if it has a START marker, or carries the main curve on. Any other, such as an
evaluation of old checkpoints, adds to the training without taking it over.

In these timelines the main curve is `loss`, and the first attempt logged it at steps 0 to 999:

    the later writer logs                   verdict
    loss at 900, 901, 902 ...               a restart from step 900
    loss at 1000                            a restart from step 1000, since it goes past the end
    loss at 0, and then 1000, 1001 ...      a restart from step 1000; the first value is a baseline
    val/loss at 300 and 400                 an evaluation: it leaves the main curve alone
    loss at 300, 600 and 1000               an evaluation: it is sparser, and stops at about the end
    loss at 500, 510 ... 790                a restart if its steps advance at the training's speed
    a marker at step 500                    a restart from step 500, whatever follows

`restarts.py` then says what each restart has replaced. This module must not import NumPy.
"""

from __future__ import annotations

import enum
import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from eventio.kinds.ending import Ending
from eventio.kinds.outcomes import FAILED, STOPPED
from eventio.kinds.recorded import Provenance
from eventio.model import metrics
from eventio.model.contents import Key, LogFile, Track, tally_of
from eventio.model.writers import SOON, FilesByPart, Moment, Writer, just_after, writers_of
from eventio.pickling import Upgradable, public
from eventio.proto.note_pb2 import Note
from eventio.text import natural_key

_BASELINE_JUMP = 1.5  # times the usual distance between steps
_SPARSER, _FAR_SPARSER = 2, 10  # likewise
_FEW_ROWS = 10  # below which a writer's speed tells nothing
_SAME_SPEED = 2  # the factor within which two writers advance alike
_LEADING_ROWS = 64  # in which a baseline is looked for


@public
@dataclass(frozen=True)
class Attempt(Upgradable):
    """One start of the program. `outcome` is "finished", "stopped", "failed" or None.

    `provenance` is what `provenance=True` recorded, such as "command" and "git/commit".
    """

    first_time: float | None
    last_time: float | None
    first_step: int | None
    outcome: str | None
    is_restart: bool = field(default=False, compare=False)
    provenance: Provenance = field(default_factory=dict, compare=False, repr=False)


class Restart(NamedTuple):
    """A writer that took the training up again from `step` of `curve`."""

    began: Moment
    curve: Key | None  # None if there was no curve before it
    step: int
    is_marked: bool


class Follows(enum.Enum):
    """How a job follows those before it."""

    RESUMES = "resumes"  # they have ended, whatever the clocks say
    FORKS = "forks"  # it takes their history up to its own first step, even if they go on
    BESIDE = "beside"  # the writers' times decide


class History:
    """The writers of one training, and what each of them did to it."""

    def __init__(self, *jobs: FilesByPart | tuple[FilesByPart, Follows]) -> None:
        """Take the files of one job, or those of several with how each follows the others."""
        self.files: dict[str, list[LogFile]] = {}
        self.writers: list[Writer] = []
        self._forking: set[Writer] = set()  # the writers with which a fork begins
        self._first_own_job = 0  # those before it are a parent's
        for number, job in enumerate(jobs):
            self._add_job(number, *(job if isinstance(job, tuple) else (job, Follows.BESIDE)))
        self.in_order = sorted(self.writers, key=lambda writer: writer.began)
        self.restarts: dict[Writer, Restart] = {}
        self.missing: set[Key] = set()  # series whose columns a rule needed, and did not find
        if len(self.writers) > 1:
            self._find_restarts()

    def _add_job(self, number: int, files: FilesByPart, follows: Follows) -> None:
        writers, offset = writers_of(files), 0
        if self.writers:
            offset = max(x.ended.generation for x in self.writers) + (follows is not Follows.BESIDE)
        for writer in writers:
            writer.job, writer.generation = number, writer.generation + offset
            writer.ended = Moment(writer.ended.generation + offset, writer.ended.time)
        if follows is Follows.FORKS:
            first_end = min((x.ended for x in writers if x.advances), default=None)
            self._forking.update(
                x
                for x in writers
                if (x.marker or x.curves) and (not first_end or x.began <= first_end)
            )
            self._first_own_job = number
        self.writers += writers
        for part, run in files.items():
            self.files.setdefault(part, []).extend(run)

    def is_own(self, writer: Writer) -> bool:
        """Whether a writer is the training's own, and not of the parent that it was forked from."""
        return writer.job >= self._first_own_job

    def columns(self, writer: Writer, key: Key) -> tuple[Sequence[int], Sequence[float]] | None:
        """Return a writer's steps and times of a series, or note that they are missing."""
        if (columns := writer.columns(key)) is None:
            self.missing.add(key)
        return columns

    def _find_restarts(self) -> None:
        timed = (writer for writer in self.writers if writer.first_time)
        running = sorted(timed, key=lambda writer: writer.ended, reverse=True)
        predecessors = {x.successor: x for x in self.writers if x.successor}
        earlier = EarlierCurves()
        for writer in self.in_order:
            began = writer.began
            if writer.marker:
                began = Moment(writer.generation, just_after(writer.marker))
            while running and running[-1].ended < began:
                earlier.add(running.pop())
            if writer in predecessors:
                earlier.add(predecessors[writer])
            if found := self._resumes(writer, earlier):
                is_marked = bool(writer.marker) or writer in self._forking
                self.restarts[writer] = Restart(began, *found, is_marked)

    def _resumes(self, writer: Writer, earlier: EarlierCurves) -> tuple[Key | None, int] | None:
        """Return the curve that a writer carries on and the step it does so from, if it does."""
        takeover = max(file.takeover for _, file in writer.files)
        is_certain = bool(writer.marker) or takeover == Note.FROM_FIRST_STEP
        is_certain = is_certain or (writer in self._forking and writer.advances)
        is_settled = writer.rewrite_id is not None and writer.rewrite_id == earlier.rewrite_id
        if not is_certain and (is_settled or takeover == Note.NOTHING):
            return None
        key = earlier.main_curve_in(writer, any_curve=is_certain)
        if key is None:
            if not writer.marker:
                return (None, 0) if is_certain else None
            return earlier.main_curve_at(writer.marker.step), writer.marker.step

        ours, theirs = writer.curves[key], earlier.tallies[key]
        step = ours.first_step
        if step <= theirs.highest_step and ours.advances and not takeover:
            step = self._step_after_baseline(writer, key, earlier.strides[key])
        if not is_certain and earlier.is_only_revisited(key, writer, step):
            return None
        # A curve that starts afresh while another goes on counts something within each job.
        if step <= theirs.lowest_step and (other := earlier.curve_that_goes_on(writer)):
            key, step = other, writer.curves[other].first_step
        if writer.marker and not earlier.counts_something_else(key, step, writer.marker.step):
            step = writer.marker.step
        return key, step

    def _step_after_baseline(self, writer: Writer, key: Key, stride: float) -> int:
        """Return the writer's first step on a curve, passing over one that a jump follows."""
        if not writer.has_columns(key):
            self.missing.add(key)
            return writer.curves[key].first_step
        steps = itertools.chain.from_iterable(x.columns()[0] for x in writer.tracks[key])
        first, *following = dict.fromkeys(itertools.islice(steps, _LEADING_ROWS))
        next_gap = following[1] - following[0] if len(following) > 1 else 0
        if following and following[0] - first > _BASELINE_JUMP * max(stride, next_gap):
            return following[0]
        return first

    @functools.cached_property
    def attempts(self) -> list[list[Writer]]:
        """The writers of each attempt, in the order that they began."""
        attempts: list[list[Writer]] = []
        for writer in self.in_order:
            if attempts and self._works_beside(writer, attempts[-1]):
                attempts[-1].append(writer)
            else:
                attempts.append([writer])
        return attempts

    @property
    def own_attempts(self) -> list[list[Writer]]:
        return [attempt for attempt in self.attempts if self.is_own(attempt[0])]

    @property
    def forked(self) -> list[Writer]:
        """The writers with which the training left its parent."""
        return [
            writer for writer in self.in_order if writer in self._forking and self.is_own(writer)
        ]

    def _works_beside(self, writer: Writer, attempt: list[Writer]) -> bool:
        if writer.job != attempt[0].job and writer.generation != attempt[0].generation:
            return False
        ended = [x for x in attempt if x.ended < writer.began or x.successor is writer]
        if (restart := self.restarts.get(writer)) and any(restart.curve in x.curves for x in ended):
            return False
        # A rank that logs nothing has "ended" as soon as it has opened its file.
        is_idle = not any(x.curves for x in attempt)
        return len(ended) < len(attempt) or (
            is_idle and writer.first_time - attempt[0].first_time <= SOON
        )

    @functools.cached_property
    def restarted(self) -> list[list[Writer]]:
        """The attempts that took over from an earlier one which had trained."""
        found, has_trained = [], False
        for attempt in self.own_attempts:
            if has_trained and any(writer in self.restarts for writer in attempt):
                found.append(attempt)
            has_trained = has_trained or any(writer.advances for writer in attempt)
        return found

    @functools.cached_property
    def current(self) -> list[Writer]:
        """The writers that speak for the training now, since no other has taken their work over.

        An evaluation neither revives a dead training, nor finishes a live one.
        """
        current: list[Writer] = []
        for writer in filter(self.is_own, self.in_order):
            ended = [x for x in current if x.ended < writer.began or x.successor is writer]
            if writer not in self.restarts:
                ended = [x for x in ended if _gives_way(x, writer)]
            current = [x for x in current if x not in ended] + [writer]
        return current

    @property
    def is_starting(self) -> bool:
        """Whether the newest writer has logged too little to tell if it is a restart."""
        if not self.in_order:
            return False
        *others, newest = self.in_order
        follows_training = any(x.advances and x.ended < newest.began for x in others)
        return follows_training and not (newest.ending or newest.marker or newest.advances)

    def first_step(self, attempt: list[Writer], key: Key) -> int | None:
        """Return the step from which an attempt logged a series, not counting a baseline."""
        steps = (
            self._step_after_baseline(writer, key, 0) if track.rows > 2 else track.first_step
            for writer in attempt
            if (track := writer.curves.get(key))
        )
        return min(steps, default=None)

    def describe(self, writers: list[Writer]) -> Attempt:
        """Return what users are told about one attempt, or about one of its writers."""
        curves = [(key, track) for writer in writers for key, track in writer.curves.items()]
        scalars = [(key, track) for key, track in curves if key.kind == "scalar"]
        advancing = [(key, track) for key, track in scalars if track.advances]
        ending = ending_of(writers)
        return Attempt(
            first_time=min((x.first_time for x in writers if x.first_time), default=None),
            last_time=max(x.last_time for x in writers) or None,
            first_step=min(
                (track.first_step for _, track in advancing or scalars or curves), default=None
            ),
            outcome=ending.outcome if ending else None,
            is_restart=any(writers[0] in attempt for attempt in self.restarted),
            provenance=provenance_of(writers),
        )


def provenance_of(attempt: Sequence[Writer]) -> Provenance:
    """Return what the lowest rank recorded, or an empty dict.

    A start that died before its first step may count as a rank of the next, so the latest wins.
    """
    files = (file for writer in reversed(attempt) for _, file in writer.files)
    found = [file.provenance for file in files if file.provenance]
    return dict(min(found, key=lambda x: natural_key(str(x.get("job/rank", 0))), default={}))


def _gives_way(other: Writer, writer: Writer) -> bool:
    """Whether an ended writer stops counting once a later one begins that is no restart."""
    is_tried_again = not other.advances and (
        not other.curves or metrics.main_curve(other.curves) in writer.curves
    )
    return is_tried_again or bool(other.ending and not writer.ending)


def ending_of(writers: Sequence[Writer]) -> Ending | None:
    """Return how writers that work together have ended, or None if one may still be running.

    One rank's failure is the training's, even while the others wait for it. So is its stop, once
    they have all ended.
    """
    endings = [writer.ending for writer in writers]
    failure = next((x for x in endings if x and x.outcome == FAILED), None)
    if failure or not (endings and all(endings)):
        return failure
    # A rank that logs nothing is often never closed, and tells nothing.
    telling = [x.ending for x in writers if x.advances] or endings
    return next((x for x in telling if x and x.outcome == STOPPED), telling[-1])


def _speed(writer: Writer, key: Key) -> float:
    """Return by how many steps a curve advanced in a second, or zero if that is unknown."""
    track, seconds = writer.curves[key], writer.last_time - writer.first_time
    return (track.highest_step - track.lowest_step) / seconds if seconds > 0 else 0


class EarlierCurves:
    """The curves of all the writers that have ended so far."""

    def __init__(self) -> None:
        self.tallies: dict[Key, Track] = {}
        self.strides: dict[Key, float] = {}  # the smallest that any one writer had
        self.rewrite_id: int | None = None  # of the latest writer
        self._main_curves: dict[Key, None] = {}  # of each writer, since ranks and phases differ
        self._speeds: dict[Key, float] = {}  # of the writer that logged each curve most densely
        self._added: set[Writer] = set()

    def add(self, writer: Writer) -> None:
        if writer in self._added:
            return
        self._added.add(writer)
        for key, track in writer.curves.items():
            known = self.tallies.get(key)
            self.tallies[key] = tally_of([known, track]) if known else track
            stride = track.stride if track.advances else math.inf
            if stride <= self.strides.get(key, math.inf):
                self.strides[key], self._speeds[key] = stride, _speed(writer, key)
        self._main_curves |= dict.fromkeys(metrics.main_curves(writer.curves))
        self.rewrite_id = writer.rewrite_id

    def _leading(self) -> dict[Key, Track]:
        """Return the writers' main curves, without those of writers that only evaluated."""
        curves = {key: self.tallies[key] for key in self._main_curves}
        frequent = metrics.often_logged(curves)
        return {k: x for k, x in curves.items() if k in frequent or metrics.is_training_loss(k.tag)}

    def main_curve_in(self, writer: Writer, *, any_curve: bool) -> Key | None:
        """Return the main curve if the writer logs it, or with `any_curve` the next best."""
        shared = {key: x for key, x in self._leading().items() if key in writer.curves}
        if any_curve and not shared:
            shared = self._shared_with(writer)
            if not (shared or writer.marker):
                shared = {key: self.tallies[key] for key in writer.curves if key in self.tallies}
        return metrics.main_curve(shared) if shared else None

    def main_curve_at(self, step: int) -> Key | None:
        """Return the main curve of the phase in which a step lies."""
        leading = self._leading()
        within = {k: x for k, x in leading.items() if x.lowest_step <= step <= x.highest_step + 1}
        return metrics.main_curve(within or leading) if leading else None

    def is_only_revisited(self, key: Key, writer: Writer, step: int) -> bool:
        """Whether a writer that logs the main curve from `step` on is only an evaluation."""
        ours, end, stride = writer.curves[key], self.tallies[key].highest_step, self.strides[key]
        if step == ours.highest_step:
            return step <= end
        if step > end or ours.highest_step > end + 2 * stride:  # the last checkpoint may lie beyond
            return False
        if ours.rows < _FEW_ROWS:
            return ours.stride >= _SPARSER * stride
        speed, earlier_speed = _speed(writer, key), self._speeds.get(key, 0)
        is_as_slow = 0 < speed / _SAME_SPEED <= earlier_speed <= speed * _SAME_SPEED
        return ours.stride >= _FAR_SPARSER * stride and not is_as_slow

    def curve_that_goes_on(self, writer: Writer) -> Key | None:
        """Return one of the training's curves that the writer does not start from its beginning."""
        going_on = {}
        for key, ours in writer.curves.items():
            theirs, metric = self.tallies.get(key), metrics.metric_of(key.tag)
            if theirs is None or metric.is_aside or (metric.is_held_out and not ours.advances):
                continue
            stride = ours.stride or self.strides[key]
            if theirs.lowest_step + stride <= ours.first_step <= theirs.highest_step + 2 * stride:
                going_on[key] = theirs
        return metrics.main_curve(going_on) if going_on else None

    def counts_something_else(self, key: Key, step: int, marked_step: int) -> bool:
        """Whether a curve goes on so far past a marker that its steps are in another unit."""
        stride = self.strides[key]
        is_far = step >= 2 * marked_step > 0 and step - marked_step > _FAR_SPARSER * stride
        return is_far and step <= self.tallies[key].highest_step + 2 * stride

    def _shared_with(self, writer: Writer) -> dict[Key, Track]:
        return {
            key: self.tallies[key]
            for key in writer.curves
            if key in self.tallies and metrics.metric_of(key.tag).follows_the_training
        }
