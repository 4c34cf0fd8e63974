"""What one event file holds, exactly as it was written.

These records are the input of every rule in this package. The loader fills them while it reads a
file, and never changes them once a snapshot refers to them. When a file grows, the new values
become a further segment, so that old and new snapshots share all the earlier ones.

A resuming writer uses this module too, so it must not import NumPy.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from eventio.errors import Damage
from eventio.kinds.ending import Ending
from eventio.kinds.recorded import PROVENANCE_TAG, Provenance

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam

# Where an entry is: its record's offset, size and checksum, its position in that record, whether it
# names a plugin, and how many values begin with it. That count is -1 if the entry is damaged.
PLACE = struct.Struct("<qq4sIii")


class Key(NamedTuple):
    """The name of a series."""

    kind: str
    tag: str  # as the user knows it
    stored_tag: str  # as the file has it, which differs for the pieces of a mesh

    def in_part(self, part: str) -> Key:
        """Return the name that this series has in a training, if it lies in the given part."""
        return Key(self.kind, f"{part}/{self.tag}", self.stored_tag) if part else self


@dataclass(slots=True)
class Track:
    """The stored rows of one series in one segment: their tally and, if wanted, their columns.

    A column is any buffer of 8-byte numbers: a bytearray while it grows, or a slice of an array.
    """

    first_step: int
    lowest_step: int
    highest_step: int
    rows: int
    last_number: float
    steps: Any = None
    times: Any = None
    numbers: Any = None

    @property
    def tally(self) -> tuple[int, int, int, int, float]:
        return self.first_step, self.lowest_step, self.highest_step, self.rows, self.last_number

    @property
    def advances(self) -> bool:
        """Whether it has values at more than one step."""
        return self.lowest_step < self.highest_step

    @property
    def stride(self) -> float:
        """The mean distance between its steps. It is zero for a single value."""
        return (self.highest_step - self.lowest_step) / max(self.rows - 1, 1)

    def columns(self) -> tuple[Sequence[int], Sequence[float]]:
        """Return its steps and times as sequences of Python numbers, without a copy."""
        steps, times = memoryview(self.steps).cast("B"), memoryview(self.times).cast("B")
        return steps.cast("q"), times.cast("d")

    def buffers(self) -> tuple[Any, Any, Any]:
        """Return the columns as bytearrays, copying those that are not."""
        if self.steps is None or type(self.steps) is bytearray:
            return self.steps, self.times, self.numbers
        return bytearray(self.steps.data), bytearray(self.times.data), bytearray(self.numbers.data)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Track):
            return False
        return self.tally == other.tally and self.buffers() == other.buffers()


def tally_of(tracks: Sequence[Track]) -> Track:
    """Return the tally of several tracks in a row, without columns."""
    return Track(
        tracks[0].first_step,
        min(track.lowest_step for track in tracks),
        max(track.highest_step for track in tracks),
        sum(track.rows for track in tracks),
        tracks[-1].last_number,
    )


def joined(tracks: Sequence[Track]) -> Track:
    """Return several tracks in a row as one. It has columns only if all of them do."""
    if len(tracks) == 1:
        return tracks[0]
    whole = tally_of(tracks)
    if all(track.steps is not None for track in tracks):
        whole.steps = bytearray().join([track.steps for track in tracks])
        whole.times = bytearray().join([track.times for track in tracks])
        whole.numbers = bytearray().join([track.numbers for track in tracks])
    return whole


def last_rows(tracks: Sequence[Track], count: int) -> Track:
    """Return the last rows of several tracks in a row, without copying the earlier ones.

    Only the columns and `rows` of the result are right, and not the rest of its tally.
    """
    tails: list[Track] = []
    for track in reversed(tracks):
        rows = min(count, track.rows)
        columns = (
            memoryview(x).cast("B")[-8 * rows :] for x in (track.steps, track.times, track.numbers)
        )
        tails.append(Track(0, 0, 0, rows, track.last_number, *columns))
        if not (count := count - rows):
            break
    return joined(tails[::-1])


class Marker(NamedTuple):
    """A START marker, which `purge_step` writes."""

    step: int
    wall_time: float
    earlier: tuple[tuple[float, float], ...]  # the first time and the size of each file that it saw


class Segment(NamedTuple):
    """A stretch of a file. A new one begins at each marker, and where a refresh went on reading."""

    marker: Marker | None
    tracks: dict[Key, Track]  # in the order that they began
    places: dict[Key, bytearray]  # a packed `PLACE` for each row, for all kinds but scalars


class Link(NamedTuple):
    """What `resume_from` or `fork_from` recorded. The path is relative to the file's folder."""

    path: str
    is_fork: bool


class Settled(NamedTuple):
    """What `rewrite` recorded about a file's restarts, since it may have dropped the evidence.

    For each series, by kind and stored tag, `fates` has pairs of a `Fate` and a number of rows.
    """

    rewrite_id: int  # the same in all files whose restarts were settled together
    fates: dict[tuple[str, str], list[tuple[int, int]]]


@dataclass(slots=True)
class LogFile:
    """The contents of one event file."""

    segments: list[Segment] = field(default_factory=lambda: [Segment(None, {}, {})])
    hparams: dict[str, HParam] | None = None  # its first record of them
    trial: str = ""  # the name that TensorBoard's hparams API gives to all repeats of one trial
    amendments: dict[str, HParam] = field(default_factory=dict)  # from later `add_hparams` calls
    # The step and the first text of each name that may hold settings; see `kinds/text_settings.py`
    texts: dict[str, tuple[int, str]] = field(default_factory=dict)
    descriptions: dict[str, tuple[str, str]] = field(default_factory=dict)  # and display names
    damage: list[Damage] = field(default_factory=list)

    name: str = ""  # without its folder
    writer: str = ""  # eventio's id, which all files of one writer share
    began: float = 0.0  # the time of its first event, or zero if it records no times
    # The time of its last sample of the machine. `ended`, `points_span` and `size` omit samples.
    sampled_at: float = 0.0
    ended: float = 0.0
    points_span: tuple[float, float] = (math.inf, -math.inf)  # the times of its scalars
    size: int = 0  # up to its last event, not counting the mark of how its writer ended
    ending: Ending | None = None
    link: Link | None = None
    provenance: Provenance | None = None

    # These come from `rewrite`, and describe the file as it was before.
    original_size: int = 0
    takeover: int = 0  # a `Note.Takeover`
    settled: Settled | None = None
    is_merged: bool = False  # into one run with the files of another folder

    @property
    def has_values(self) -> bool:
        """Whether it has any but samples and provenance.

        The loader may have put its scalars with those of the file before.
        """
        first, last = self.points_span
        keys = (key for segment in self.segments for key in segment.tracks)
        return first <= last or any(
            key.tag != PROVENANCE_TAG and not (self.sampled_at and key.kind == "scalar")
            for key in keys
        )

    @property
    def shows_no_work(self) -> bool:
        """Whether it holds only samples or the end mark, which the file before could not take."""
        return bool(self.ending or self.sampled_at) and not self.has_values


def hparams_in(files: Iterable[LogFile]) -> dict[str, HParam] | None:
    """Return a run's own hyperparameters: the first record, as later calls or jobs amended it."""
    files = list(files)
    hparams = next((file.hparams for file in files if file.hparams is not None), None)
    for file in files:
        later = (file.hparams or {}) | file.amendments if file.is_merged else file.amendments
        if later:
            hparams = dict(sorted(((hparams or {}) | later).items()))
    return hparams
