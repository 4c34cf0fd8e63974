"""`Run`: the tags and values that the event files of one folder hold."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import Array, all_true
from eventio.errors import Damage
from eventio.kinds.base import Value
from eventio.kinds.registry import CURVE_KINDS, EMBEDDING, KINDS
from eventio.kinds.scalar import Scalar
from eventio.kinds.text_settings import settings_in
from eventio.model.contents import Key, Link, LogFile, Segment, Track, hparams_in
from eventio.model.parts import HParams
from eventio.model.recorded import shows_progress
from eventio.model.restarts import Fate, Restarts
from eventio.model.selection import Selection, within
from eventio.model.series import Series, take
from eventio.model.values import (
    Entries,
    EntrySource,
    StoredEmbedding,
    StoredSeries,
    Values,
    values_as_written,
)
from eventio.pickling import public

KindAndTag = tuple[str, str]

_INTEGER = np.dtype(np.int64)
_SCALARS_AT_ONCE = 1 << 12


@public
@dataclass(frozen=True, slots=True)
class TagInfo:
    """One tag of a run. `first_step` and `last_step` are those of its first and its last value."""

    tag: str
    kind: str
    count: int
    first_step: int
    last_step: int
    display_name: str
    description: str


class Replaced(NamedTuple):
    """How many values restarts have replaced, and how many of those without a marker."""

    total: int = 0
    unmarked: int = 0


class RunOutline(NamedTuple):
    """What decides a run's place among the others. It stands in for a `Run` that is not held."""

    own_hparams: HParams | None
    curve_tags: Collection[str]
    has_curves: bool
    links: Sequence[Link]
    may_hold_a_restart: bool


@dataclass(eq=False)
class Run:
    """One run in a snapshot. What it hands out has restarts and the reader's filters applied."""

    name: str
    files: Sequence[LogFile]
    selection: Selection
    source: EntrySource
    all_embeddings: Sequence[StoredEmbedding] = ()
    damage: Sequence[Damage] = ()
    is_shared: bool = False  # with later snapshots, so that its arrays must be read-only

    part: str = ""  # its name within its training, if it is a part
    restarts: Restarts | None = None  # of its training; None if nothing is to be left out

    _verdicts: dict[Key, tuple[Array, Array | None]] = field(default_factory=dict, init=False)

    @functools.cached_property
    def segments(self) -> list[tuple[int, Segment]]:
        """All segments in order, each with the number of its file."""
        return [(number, x) for number, file in enumerate(self.files) for x in file.segments]

    @functools.cached_property
    def own_hparams(self) -> HParams | None:
        return settings_in_files(self.files)

    @functools.cached_property
    def curve_tags(self) -> Collection[str]:
        return {key.tag for _, x in self.segments for key in x.tracks if shows_progress(key)}

    @property
    def has_curves(self) -> bool:
        first_steps: dict[Key, int] = {}
        return any(
            track.advances or first_steps.setdefault(key, track.first_step) != track.first_step
            for _, segment in self.segments
            for key, track in segment.tracks.items()
            if shows_progress(key)
        )

    @property
    def links(self) -> list[Link]:
        return [file.link for file in self.files if file.link]

    @property
    def may_hold_a_restart(self) -> bool:
        return len(self.segments) > 1

    def outline(self) -> RunOutline:
        return RunOutline._make(getattr(self, name) for name in RunOutline._fields)

    def all_tags(self) -> set[KindAndTag]:
        """Return the kinds and tags that the run holds, whether or not a filter selects them."""
        tags = {(key.kind, key.tag) for _, segment in self.segments for key in segment.tracks}
        return tags | {(EMBEDDING, embedding.tag) for embedding in self.all_embeddings}

    @functools.cached_property
    def embeddings(self) -> list[StoredEmbedding]:
        wanted = self.selection
        return [x for x in self.all_embeddings if wanted.tags(x.tag) and wanted.has_step(x.step)]

    @functools.cached_property
    def _tracks(self) -> dict[Key, list[Track]]:
        """The tracks of each selected series, sorted by kind and tag."""
        tracks: dict[Key, list[Track]] = {}
        for _, segment in self.segments:
            for key, track in segment.tracks.items():
                tracks.setdefault(key, []).append(track)
        return {
            key: tracks[key]
            for key in sorted(tracks)
            if self.selection.has_series(key.kind, key.tag, self.part)
            and all(track.steps is not None for track in tracks[key])
        }

    @functools.cached_property
    def keys(self) -> dict[KindAndTag, list[Key]]:
        """The selected tags, with their series. A mesh has several, and an embedding has none."""
        keys: dict[KindAndTag, list[Key]] = {}
        for key in self._tracks:
            keys.setdefault((key.kind, key.tag), []).append(key)
        return keys | {(EMBEDDING, embedding.tag): [] for embedding in self.embeddings}

    def all_series(self, kind: str, wanted: Selection | None = None) -> Iterator[Series]:
        """Yield the series of one kind, by tag. `wanted` narrows the run's own selection."""
        is_whole = self.restarts is None and self.selection.steps is None
        if is_whole and wanted is None and len(self.segments) == 1 and not self.is_shared:
            yield from self._series_of_one_segment(kind)  # the usual run, in few calls
            return
        for key in self._tracks:
            if key.kind == kind and (not wanted or wanted.has_series(kind, key.tag, self.part)):
                series = self.series(key)
                if wanted and wanted.steps is not None:
                    series = take(series, within(series.steps, wanted.steps))
                if len(series.steps):
                    yield series

    def _series_of_one_segment(self, kind: str) -> Iterator[Series]:
        tracks = {key.tag: x for key, x in self.segments[0][1].tracks.items() if key.kind == kind}
        is_filtered = not self.selection.tags.everything
        for tag in sorted(tracks):
            track = tracks[tag]
            if track.steps is None or (is_filtered and not self.selection.has_tag(tag, self.part)):
                continue
            steps, times, numbers = as_arrays(track.steps, track.times, track.numbers)
            yield Series(self.name, tag, steps, numbers, times)

    def series(self, key: Key) -> Series:
        """Return one series. For a kind other than scalars, it has a row for each stored entry."""
        return self._kept(key)[0]

    def _as_written(self, key: Key) -> Series:
        tracks = self._tracks[key]
        if len(tracks) > 1:
            columns = zip(*((x.steps, x.times, x.numbers) for x in tracks), strict=True)
            steps, times, numbers = as_arrays(*map(bytearray().join, columns))
        else:
            steps, times, numbers = as_arrays(tracks[0].steps, tracks[0].times, tracks[0].numbers)
            if self.is_shared:
                steps.flags.writeable = times.flags.writeable = numbers.flags.writeable = False
        return Series(self.name, key.tag, steps, numbers, times)

    def _kept(self, key: Key) -> tuple[Series, Array | slice]:
        """Return what restarts and the filter on steps leave of a series, and its rows."""
        series, steps = self._as_written(key), self.selection.steps
        rows: Array | slice = slice(None)
        if self.restarts and key.kind in CURVE_KINDS:
            fates, order = self._verdict(key, series)
            if np.count_nonzero(fates) or order is not None:
                series.abandoned = fates == Fate.ABANDONED
                is_in_order = order is None or key.kind != Scalar.kind
                rows = (fates < Fate.REPLACED).nonzero()[0] if is_in_order else order  # type: ignore[assignment]
        if steps is not None and not all_true(wanted := within(series.steps[rows], steps)):
            rows = np.arange(len(series))[rows][wanted]
        return (series if isinstance(rows, slice) else take(series, rows)), rows

    def _verdict(self, key: Key, written: Series | None = None) -> tuple[Array, Array | None]:
        assert self.restarts
        if key not in self._verdicts:
            x = self._as_written(key) if written is None else written
            self._verdicts[key] = self.restarts.judge(self.part, key, x.steps, x.wall_times)
        return self._verdicts[key]

    def fates(self) -> dict[Key, Array]:
        """Return the `Fate` of each row as written, for the series that restarts can change."""
        keys = [key for key in self._tracks if key.kind in CURVE_KINDS] if self.restarts else []
        return {key: self._verdict(key)[0] for key in keys}

    def replaced(self, kinds: Collection[str], wanted: Selection | None = None) -> Replaced:
        """Count the values of the selected tags that restarts have replaced, at any step."""
        if not self.restarts:
            return Replaced()
        counts = np.zeros(len(Fate), np.int64)
        for (kind, tag), keys in self.keys.items():
            is_wanted = kind in kinds and (not wanted or wanted.has_tag(tag, self.part))
            if keys and is_wanted and shows_progress(keys[0]):
                fates = self._verdict(keys[0])[0]
                counts += np.bincount(fates[fates > 0], minlength=len(Fate))
        return Replaced(int(counts[Fate.REPLACED :].sum()), int(counts[Fate.REPLACED]))

    def entries(self, keys: Iterable[Key]) -> Entries:
        """Return where the values of some series are, for any kind but scalars and embeddings."""
        stored = []
        for key in keys:
            series, rows = self._kept(key)
            packed = [(file, x.places[key]) for file, x in self.segments if key in x.places]
            places, files = StoredSeries.unpack(packed)
            stored.append(StoredSeries(key, series, places[rows], files[rows]))
        return Entries(stored, self.source)

    def values(self, kind: str, tag: str) -> Values:
        if kind == EMBEDDING:
            listed = [embedding for embedding in self.embeddings if embedding.tag == tag]
            steps = np.array([embedding.step for embedding in listed], np.int64)
            return Values(steps, lambda numbers: (listed[number].load() for number in numbers))
        if kind != Scalar.kind:
            return self.entries(self.keys[kind, tag]).values()
        series = self.series(self.keys[kind, tag][0])
        return Values(series.steps, functools.partial(_scalar_values, series))

    def stored_values(self) -> Iterator[Value]:
        """Read all values but scalars and embeddings, in the order written."""
        tags = [keys for (kind, _), keys in self.keys.items() if keys and kind != Scalar.kind]
        return values_as_written(map(self.entries, tags), self.source)

    @functools.cached_property
    def tag_names(self) -> dict[str, KindAndTag]:
        """The name by which users ask for each tag.

        What has no tag goes by its kind. A tag's second kind is `<tag>/<kind>`, as a writer has it.
        """
        names: dict[str, KindAndTag] = {}
        by_kind = sorted(self.keys, key=lambda x: (not x[1], KINDS.index(x[0]), x[1]))
        for kind, tag in by_kind:
            names.setdefault(tag or kind, (kind, tag))
        for kind, tag in by_kind:
            name = tag or kind
            while names.setdefault(name, (kind, tag)) != (kind, tag):
                name = f"{name}/{kind}"
        return dict(sorted(names.items()))

    @functools.cached_property
    def tags(self) -> dict[str, TagInfo]:
        tags = {}
        for name, (kind, tag) in self.tag_names.items():
            if len(steps := self.values(kind, tag).steps):
                texts = self.description(key.stored_tag for key in self.keys[kind, tag])
                tags[name] = TagInfo(tag, kind, len(steps), int(steps[0]), int(steps[-1]), *texts)
        return tags

    def description(self, stored_tags: Iterable[str]) -> tuple[str, str]:
        """Return the first display name and description that any of these tags was given."""
        stored = sorted(stored_tags)
        texts = (file.descriptions.get(tag) for file in self.files for tag in stored)
        return next(filter(None, texts), ("", ""))


def settings_in_files(files: Sequence[LogFile]) -> HParams | None:
    """Return their hyperparameters, or else the settings in their texts, where later ones win."""
    hparams = hparams_in(files)
    if hparams:
        return hparams
    in_texts = (settings_in(file.texts) for file in files if file.texts)
    return dict(sorted({k: x for y in in_texts for k, x in y.items()}.items())) or hparams


def as_arrays(steps: Any, times: Any, numbers: Any) -> tuple[Array, Array, Array]:
    """Return a track's columns as arrays, without a copy."""
    if type(steps) is np.ndarray:
        return steps, times, numbers
    return np.frombuffer(steps, _INTEGER), np.frombuffer(times), np.frombuffer(numbers)


def _scalar_values(series: Series, numbers: Sequence[int]) -> Iterator[Value]:
    run, tag = itertools.repeat(series.run), itertools.repeat(series.tag)
    for start in range(0, len(numbers), _SCALARS_AT_ONCE):
        some = take(series, np.array(numbers[start : start + _SCALARS_AT_ONCE]))
        columns = some.steps, some.wall_times, some.values
        yield from map(Scalar, run, tag, *(column.tolist() for column in columns))
