"""What one run holds, series by series."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from eventio.kinds.base import Value
from eventio.kinds.registry import EMBEDDING, KINDS
from eventio.kinds.scalar import Scalar
from eventio.loading.curves import Addresses, Curve, as_written, join
from eventio.loading.index import FileIndex, Segment, Track
from eventio.loading.indexer import Request
from eventio.loading.projector import ListedEmbedding, Projector, select
from eventio.loading.scanning.rows import Key
from eventio.loading.stored import Address, StoredFile, Values, load_values
from eventio.model.restarts import Restarts
from eventio.model.selection import NameFilter
from eventio.storage import File

# The tracks of each series, with their segments' numbers.
Tracks = dict[Key, list[tuple[int, Track]]]


@dataclass(frozen=True, slots=True)
class TagInfo:
    """`first_step` and `last_step` are those of the first and the last value."""

    tag: str
    kind: str
    count: int
    first_step: int
    last_step: int
    display_name: str
    description: str


class Holdings:
    """A run as of one update. Use it under the tree's lock: the next update grows its indexes."""

    def __init__(
        self,
        name: str,
        request: Request,
        files: Sequence[File] = (),
        indexes: Sequence[FileIndex] = (),
        projector: Projector | None = None,
    ) -> None:
        self.name, self.files, self.indexes = name, files, indexes
        self.projector = projector or Projector()
        self.damage = [x for index in indexes for x in index.damage] + self.projector.damage
        self._request, self._selection, self._limits = request, request.selection, request.limits
        several = len(indexes) > 1 or (indexes and len(indexes[0].segments) > 1)
        self._has_restarts = bool(several and request.resume == "latest")

    def as_it_is_now(self) -> Holdings:
        """For a caller that has let go of the lock, so that the indexes may have grown."""
        return Holdings(self.name, self._request, self.files, self.indexes, self.projector)

    def holds_the_same_as(self, other: Holdings) -> bool:
        """As when a file has been touched, or copied over itself."""
        ours, theirs = (
            (
                [(x.segments, x.places, x.ended, x.ending) for x in run.indexes],
                [x.entry for x in run.projector.listed],
            )
            for run in (self, other)
        )
        return ours == theirs

    @functools.cached_property
    def restarts(self) -> Restarts:
        return Restarts(self.indexes)

    @functools.cached_property
    def series(self) -> dict[tuple[str, str], Tracks]:
        """The selected ones, by kind and tag. A mesh has several, and an embedding no tracks."""
        series: dict[tuple[str, str], Tracks] = {}
        for number, segment in enumerate(x for index in self.indexes for x in index.segments):
            for key, track in segment.tracks.items():
                if track.steps is not None and self._selection.has_series(key.kind, key.tag):
                    series.setdefault(key[:2], {}).setdefault(key, []).append((number, track))
        return series | {(EMBEDDING, x.tag): {} for x in self.embeddings}

    @functools.cached_property
    def embeddings(self) -> list[ListedEmbedding]:
        return select(self.projector.listed, self._selection)

    @property
    def spans(self) -> list[tuple[float, float]]:
        """For each writer, the times of its first and its last scalar, selected or not."""
        spans: dict[object, tuple[float, float]] = {}
        for index in self.indexes:
            if math.isfinite(sum(span := index.points_span)):
                first, last = spans.get(writer := index.writer or id(index), span)
                spans[writer] = min(first, span[0]), max(last, span[1])
        return list(spans.values())

    def cut_curves_without_columns(self) -> Iterator[tuple[int, Key]]:
        """By file: what a filter has left out, though it tells which values were abandoned."""
        if self._has_restarts and not self._selection.tags.everything and self.series:
            files = [n for n, index in enumerate(self.indexes) for _ in index.segments]
            for segment, (_, key) in self.restarts.rollbacks.items():
                track = self.restarts.segments[segment].tracks.get(key)
                if track and track.steps is None and key.kind == Scalar.kind:
                    yield files[segment], key

    def all_series(self) -> set[tuple[str, str]]:
        """The kinds and tags, selected or not."""
        keys = (key for index in self.indexes for x in index.segments for key in x.tracks)
        return {(key.kind, key.tag) for key in keys} | {
            (EMBEDDING, x.tag) for x in self.projector.listed
        }

    def _curves(self, tracks: Tracks, *, copy: bool = True) -> dict[Key, Curve]:
        restarts, steps = self.restarts if self._has_restarts else None, self._selection.steps
        return {key: join(key, x, restarts, steps, copy=copy) for key, x in tracks.items()}

    @property
    def lone_segment(self) -> Segment | None:
        """The only segment, if its tracks are the run's series as they stand."""
        if len(self.indexes) != 1 or self._selection.steps is not None:
            return None
        first, *others = self.indexes[0].segments
        return None if others else first

    def scalars(self, tags: NameFilter, *, keep: bool) -> Iterator[tuple[str, Curve]]:
        """By tag. Without `keep`, each gives its columns up, so that none is held twice."""
        needed = {x.key for x in self.restarts.rollbacks.values()} if self._has_restarts else ()
        for (kind, tag), tracks in sorted(self.series.items()):
            if kind == Scalar.kind and tags(tag):
                ((key, curve),) = self._curves(tracks, copy=keep).items()
                for _, track in () if keep or key in needed else tracks[key]:
                    track.drop_columns()
                yield tag, curve

    def curves(self, kinds: Container[str]) -> Iterator[tuple[Key, Curve]]:
        """A copy of each selected series of these kinds."""
        for (kind, _), tracks in sorted(self.series.items()):
            if kind in kinds:
                yield from self._curves(tracks).items()

    @functools.cached_property
    def names(self) -> dict[str, tuple[str, str]]:
        """The kind and tag under each name. A tag's second kind is named as the writer would."""
        names: dict[str, tuple[str, str]] = {}
        by_kind = sorted(self.series, key=lambda x: (not x[1], KINDS.index(x[0]), x[1]))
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
        for name, (kind, tag) in self.names.items():
            if len(steps := self.values(kind, tag)[0].steps):
                texts = self.description(key.stored_tag for key in self.series[kind, tag])
                tags[name] = TagInfo(tag, kind, len(steps), int(steps[0]), int(steps[-1]), *texts)
        return tags

    def values(self, kind: str, tag: str) -> tuple[Values, int]:
        """Also how many were replaced with no marker."""
        if kind == EMBEDDING:
            listed = [x for x in self.embeddings if x.tag == tag]
            steps = np.array([x.step for x in listed], np.int64)
            return Values(steps, lambda numbers: (listed[x].load() for x in numbers)), 0
        curves = self._curves(self.series[kind, tag])
        first = next(iter(curves.values()))
        if kind == Scalar.kind:
            return Values(
                first.steps, functools.partial(_scalars, self.name, tag, first)
            ), first.unmarked
        addresses, load = Addresses(self.indexes, curves), self._load
        return Values(addresses.steps, lambda numbers: load(addresses.of(numbers))), first.unmarked

    def stored_values(self) -> tuple[Iterator[Value], int, int]:
        """All but scalars and embeddings, in order. Also their `replaced` and `unmarked`."""
        tags = [
            self._curves(x) for (kind, _), x in self.series.items() if x and kind != Scalar.kind
        ]
        values = self._load(as_written([Addresses(self.indexes, curves) for curves in tags]))
        firsts = [next(iter(curves.values())) for curves in tags]
        return values, sum(x.replaced for x in firsts), sum(x.unmarked for x in firsts)

    def addresses(self, kind: str, tag: str) -> dict[str, Addresses]:
        """By stored tag, for a caller that wants the entries themselves."""
        curves = self._curves(self.series[kind, tag])
        return {key.stored_tag: Addresses(self.indexes, {key: x}) for key, x in curves.items()}

    def curve(self, tag: str) -> Curve:
        """A copy of one scalar's."""
        return next(iter(self._curves(self.series[Scalar.kind, tag]).values()))

    def description(self, stored_tags: Iterable[str]) -> tuple[str, str]:
        """With the display name in front."""
        stored = sorted(stored_tags)
        texts = filter(None, (x.descriptions.get(tag) for x in self.indexes for tag in stored))
        return next(texts, ("", ""))

    @functools.cached_property
    def stored_files(self) -> list[StoredFile]:
        return [
            StoredFile(file, index.compressed, (index.metadata or {}) | index.inherited)
            for file, index in zip(self.files, self.indexes, strict=True)
        ]

    @property
    def _load(self) -> Callable[[Iterable[Address]], Iterator[Value]]:
        return functools.partial(load_values, self.stored_files, limits=self._limits)

    def drop_columns(self) -> None:
        """For a caller that is done with the run."""
        for index in self.indexes:
            index.places.clear()
            for track in (track for x in index.segments for track in x.tracks.values()):
                track.drop_columns()


def _scalars(run: str, tag: str, curve: Curve, numbers: Sequence[int]) -> Iterator[Value]:
    for start in range(0, len(numbers), 1 << 12):
        rows = np.array(numbers[start : start + (1 << 12)])
        columns = (column[rows].tolist() for column in curve[:3])
        yield from map(Scalar, itertools.repeat(run), itertools.repeat(tag), *columns)
