"""What a writer knows of one run: its tags, their kinds and steps, and its hyperparameters."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
import os
import struct
import time
from collections.abc import Callable, Container
from typing import TYPE_CHECKING, Any

from eventio.errors import InputError, warn
from eventio.kinds import scalar, wire
from eventio.kinds.wall_time import to_seconds
from eventio.lazy import loaded_class
from eventio.limits import Limits, check_size
from eventio.locks import lendable_lock, locked
from eventio.pickling import State
from eventio.storage import File
from eventio.text import describe
from eventio.tfrecord.framing import frame, frame_parts, header_for
from eventio.writing import late, trackers
from eventio.writing.experiment import Experiment
from eventio.writing.outputs.base import Output

if TYPE_CHECKING:
    from eventio.kinds.entry import Entry
    from eventio.writing.earlier_job import EarlierJob
    from eventio.writing.survey import Survey

# From this step on, TensorBoard's table of hyperparameters fails.
HPARAMS_STEP_LIMIT = 1 << 31
NO_STEP = wire.STEP_MIN - 1

# A lone scalar's packer, its record's header, and what lies between its step and its number.
Packer = tuple[Callable[..., bytes], bytes, bytes]


@functools.cache
def _structs(prefix_size: int, numbers: str) -> list[tuple[Callable[..., bytes], bytes]]:
    sizes = range(len(wire.integer(2, HPARAMS_STEP_LIMIT)) + 1)
    structs = (struct.Struct(f"<Bd{size}s{prefix_size}s{numbers}") for size in sizes)
    return [(x.pack, header_for(x.size)) for x in structs]


def _packers(prefix: bytes, numbers: str) -> list[Packer]:
    """Return a packer for each size that the step's field can have."""
    prefix = wire.opening(5, len(prefix) + struct.calcsize(f"<{numbers}")) + prefix
    return [(*pair, prefix) for pair in _structs(len(prefix), numbers)]


class TagState:
    """One tag, as it is written."""

    __slots__ = ("highest", "kind", "latest", "narrow", "prefix", "tag", "wide")

    def __init__(self, tag: str, kind: str, highest: int = NO_STEP) -> None:
        self.tag, self.kind, self.highest = tag, kind, highest
        self.latest = NO_STEP  # of this writer; `highest` also counts the earlier ones

    def prepared(self) -> TagState:
        """Precompute the byte layouts that the fast path of scalars needs, and return self."""
        narrow, wide = (scalar.layout(self.tag, wide=x) for x in (False, True))
        self.prefix, self.narrow, self.wide = narrow.prefix, _packers(*narrow), _packers(*wide)
        return self


class RunState:
    _lock = lendable_lock()  # two threads must not be given the same step

    def __init__(self, name: str, output: Output, limits: Limits, folder: str | None) -> None:
        """`folder` is the run's path or URL, or None if nothing is written."""
        self.name, self.limits = name, limits
        self.tracks: dict[str, TagState] = {}
        self.experiment = Experiment()
        self._warned: set[tuple[str, str]] = set()
        self.output, self._consulted = output, False
        self._purge_step: int | None = None  # of a marker in this output, which no survey reads
        self.earlier_job: EarlierJob | None = None
        self.write: Callable[[bytes], None] = output.appender(name)
        self.submit = output.submitter(name)
        self.folder = folder
        if folder:
            trackers.announce_folder(folder)
        self.relay_to_trackers()

    def relay_to_trackers(self) -> None:
        """Hand all later records to MLflow and ClearML too, if one of them listens by now."""
        is_relayed = isinstance(self.write, trackers.Relay)
        if self.folder and not is_relayed and trackers.any_wants_events():
            self.write = trackers.Relay(self.write, self.folder)
            self.submit = None  # so that every record is encoded at the call, and comes by there

    def as_plain_data(self) -> State:
        tracks = [(track.tag, track.kind, track.highest) for track in list(self.tracks.values())]
        experiment = dataclasses.asdict(self.experiment)
        return {"tracks": tracks, "experiment": experiment, "warned": self._warned}

    def go_on_from(self, data: State) -> None:
        """Take over what a pickled writer knew of this run."""
        self.tracks = {tag: TagState(tag, kind, highest) for tag, kind, highest in data["tracks"]}
        self.experiment, self._warned = Experiment(**data["experiment"]), set(data["warned"])

    def warn(self, tag: str, alteration: str, detail: str = "") -> None:
        if (tag, alteration) not in self._warned:
            self._warned.add((tag, alteration))
            subject = f"tag {tag!r}: " if tag else ""
            warn(f"{subject}{alteration}" + (f" ({detail})" if detail else ""))

    def _earlier_logs(self) -> list[File]:
        return [x for x in self.output.earlier_files(self.name) if "tfevents" in x.base_name]

    def follows_earlier_logs(self) -> bool:
        return bool(self.earlier_job or self._earlier_logs())

    def consult(self) -> None:
        """Read what earlier writers left in the folder, or else in the earlier job, once."""
        if self._consulted:
            return
        known: Container[str] = ()
        if files := self._earlier_logs():
            found = late.survey.survey(files, self.limits, self._purge_step)
            self.experiment.inherit(found, self.tracks)
            self._go_on_after(found, known)
            known = found.kinds
        if self.earlier_job and (files := self.earlier_job.files(self.name)):
            self._go_on_after(late.survey.survey(files, self.limits, self._purge_step), known)
        self._consulted = True

    def _go_on_after(self, found: Survey, known: Container[str]) -> None:
        for tag, kind in found.kinds.items():
            if tag not in known:
                self._note(tag, kind, found.highest[tag])

    def note(self, entry: Entry) -> None:
        """Take account of a value that came ready-made."""
        if late.entry.takes_tag(entry.kind):
            self._note(entry.tag, entry.kind, entry.step)
            self.experiment.note_point(entry.tag, entry.step)
        if entry.kind == "hparams" and self.experiment.hparams is None:
            with contextlib.suppress(*late.decoding.DECODE_ERRORS):
                for value in late.hparams.decode(entry, self.limits):
                    self.experiment.add(value.values)

    def _note(self, tag: str, kind: str, step: int) -> None:
        track = self._claim(tag, kind)
        track.highest = max(track.highest, step)

    def track(self, tag: str, kind: str) -> TagState:
        """Return the track to write this kind to.

        TensorBoard fails on a tag with two kinds, so a second kind gets the tag `<tag>/<kind>`.
        """
        if kind != scalar.Scalar.kind:  # a scalar is too cheap to be worth reading a folder for
            self.consult()
        name = tag
        while (track := self._claim(name, kind)).kind != kind:
            name = f"{name}/{kind}"
        if name != tag:
            self.warn(tag, f"it holds another kind, so this {kind} is written as {name!r}")
        return track

    def _claim(self, tag: str, kind: str) -> TagState:
        """Return the tag's track, creating it with this kind if the tag is new."""
        if tag not in self.tracks:  # only then, so that a known tag costs nothing more
            self.relay_to_trackers()
        return self.tracks.get(tag) or self.tracks.setdefault(tag, TagState(tag, kind))

    def place(self, tag: str, kind: str, step: int | None) -> tuple[TagState, int]:
        """Return a value's track and step. With no step, it follows the tag's highest."""
        if step is None:
            self.consult()
        track = self.track(tag, kind)
        step = self._take_step(track, step)
        if kind == scalar.Scalar.kind:
            self.experiment.note_point(track.tag, step)
            if step >= HPARAMS_STEP_LIMIT:
                self.consult()
                self.warn_of_large_step()
        return track, step

    @locked
    def _take_step(self, track: TagState, step: int | None) -> int:
        if step is None:
            step = 0 if track.highest == NO_STEP else min(track.highest + 1, wire.STEP_MAX)
        if step > track.highest:
            track.highest = step
        track.latest = step
        return step

    @locked
    def next_step(self, track: TagState) -> int | None:
        """Take a known scalar's next step quickly, or return None if `place` is needed."""
        if self._consulted and 0 <= (step := track.highest + 1) < HPARAMS_STEP_LIMIT:
            track.highest = step
            return step
        return None

    def warn_of_large_step(self) -> None:
        if self.experiment.hparams is not None:
            self.warn("", "with a step of 2**31 or more, TensorBoard's HParams table fails")

    def to_step(self, tag: str, step: Any) -> int | None:
        if step is None:
            return None
        try:
            number = _exact_integer(step) or scalar.to_number(step)
        except InputError:
            raise InputError(f"the step is {describe(step)}; use an integer") from None
        if not wire.STEP_MIN <= number <= wire.STEP_MAX:
            raise InputError(f"the step is {describe(number)}; use an integer that fits in int64")
        if number != int(number):
            self.warn(tag, "fractional steps are cut to whole ones", f"{number} to {int(number)}")
        return int(number)

    def to_time(self, tag: str, wall_time: Any) -> float:
        if wall_time is None:
            return time.time()
        try:
            seconds = to_seconds(wall_time)
        except (InputError, OverflowError):
            raise InputError(
                f"walltime is {describe(wall_time)}; use a date or seconds since 1970"
            ) from None
        if not math.isfinite(seconds):  # TensorBoard would drop the rest of the file
            self.warn(tag, "a walltime that is not finite is replaced by the current time")
            return time.time()
        return seconds

    def record(self, head: bytes, body: bytes = b"") -> bytes:
        check_size("a record", len(head) + len(body), self.limits)
        return frame_parts(head, body)

    def write_start(self, step: int) -> None:
        """Write two START markers, since TensorBoard's Python loader ignores a run's first.

        The second says how far the earlier files had come, since hosts' clocks may disagree.
        """
        self._purge_step, note = step, wire.earlier_files_note(wire.NO_EARLIER_FILES)
        if files := self._earlier_logs():
            note = wire.earlier_files_note(late.survey.unnoted_sizes(files, self.limits))
        marker = wire.start_event(time.time(), step)
        self.write(frame(marker) + frame(marker + note))


if hasattr(os, "register_at_fork"):  # the lock's holder may be a thread that the child lacks
    os.register_at_fork(after_in_child=lambda: setattr(RunState, "_lock", lendable_lock()))


def _exact_integer(step: Any) -> int | None:
    """Return the integer in a string or a Decimal, which a float might round; otherwise None."""
    if isinstance(step, (str, loaded_class("decimal", "Decimal"))):
        with contextlib.suppress(ValueError):
            return int(str(step))
    return None
