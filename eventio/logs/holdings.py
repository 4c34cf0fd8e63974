"""What one run holds, series by series."""

from __future__ import annotations

import functools
import itertools
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from eventio.errors import (
    Damage,
    DamagedFileError,
    DamageHandler,
    RestartWarning,
    warn,
)
from eventio.kinds.base import Value
from eventio.kinds.registry import EMBEDDING, KINDS
from eventio.kinds.scalar import Scalar
from eventio.logs.columns import Addresses, Curve, as_written, join
from eventio.logs.index import FileIndex, Segment, Track
from eventio.logs.indexer import Request
from eventio.logs.restarts import Restarts
from eventio.logs.selection import NameFilter
from eventio.logs.stored import StoredFile, Values, load_values
from eventio.scanning.rows import Key
from eventio.storage import File
from eventio.text import count

if TYPE_CHECKING:
    from eventio.logs.projector import Listed


@dataclass(slots=True)
class Shared:
    """What the runs of one tree have in common."""

    request: Request
    resolves_restarts: bool
    # Held to change a run, or to copy from it. No file is read meanwhile.
    lock: threading.RLock = field(default_factory=threading.RLock)
    told_of_restarts: set[str] = field(default_factory=set)

    def warn_of_restarts(self, unasked: dict[str, int]) -> None:
        """Given how many values of each run were replaced with no marker. Each is told once."""
        news = {run: x for run, x in unasked.items() if x and run not in self.told_of_restarts}
        self.told_of_restarts.update(news)
        if news:
            more = f" and {count(len(news) - 1, 'more run')}" if len(news) > 1 else ""
            warn(
                RestartWarning(
                    f"a later restart replaced {count(sum(news.values()), 'point')} in run "
                    f'{next(iter(news))!r}{more}; resume="all" keeps what is left out'
                )
            )


class Holdings:
    """A run as of one refresh. Use it under the lock: the next refresh grows its indexes."""

    def __init__(
        self, shared: Shared, files: list[File], indexes: list[FileIndex], embeddings: list[Listed]
    ) -> None:
        self.files, self.indexes, self.embeddings = files, indexes, embeddings
        self._shared, self._selection = shared, shared.request.selection
        several = len(indexes) > 1 or (indexes and len(indexes[0].segments) > 1)
        self._has_restarts = bool(several and shared.resolves_restarts)

    @functools.cached_property
    def restarts(self) -> Restarts:
        return Restarts(self.indexes)

    def tracks(self) -> dict[Key, list[tuple[int, Track]]]:
        """The selected series, each with its tracks and their segments' numbers."""
        tracks: dict[Key, list[tuple[int, Track]]] = {}
        for number, segment in enumerate(x for index in self.indexes for x in index.segments):
            for key, track in segment.tracks.items():
                if track.steps is not None:
                    tracks.setdefault(key, []).append((number, track))
        return tracks

    def all_series(self) -> set[tuple[str, str]]:
        """The kinds and tags, selected or not."""
        keys = (key for index in self.indexes for x in index.segments for key in x.tracks)
        return {(key.kind, key.tag) for key in keys} | {(EMBEDDING, x.tag) for x in self.embeddings}

    def curve(self, key: Key, tracks: list[tuple[int, Track]], *, copy: bool = True) -> Curve:
        restarts = self.restarts if self._has_restarts else None
        return join(key, tracks, restarts, self._selection.steps, copy=copy)

    @property
    def lone_segment(self) -> Segment | None:
        """The only segment, if its tracks are the run's series as they stand."""
        if len(self.indexes) != 1 or self._selection.steps is not None:
            return None
        first, *others = self.indexes[0].segments
        return None if others else first

    def scalars(self, tags: NameFilter, *, keep: bool) -> Iterator[tuple[str, Curve]]:
        """By tag. Without `keep`, each gives its columns up, so that none is held twice."""
        tracks = self.tracks()
        needed = {x.key for x in self.restarts.rollbacks.values()} if self._has_restarts else ()
        for key in sorted(tracks):
            if key.kind == Scalar.kind and tags(key.tag):
                parts = tracks.pop(key)
                curve = self.curve(key, parts, copy=keep)
                if not keep and (len(parts) > 1 or curve.kept is not None) and key not in needed:
                    for _, track in parts:
                        track.drop_columns()
                yield key.tag, curve

    @functools.cached_property
    def series(self) -> dict[tuple[str, str], dict[Key, list[tuple[int, Track]]]]:
        """`tracks` by kind and tag. An embedding has none."""
        return self._series()

    def _series(self) -> dict[tuple[str, str], dict[Key, list[tuple[int, Track]]]]:
        series: dict[tuple[str, str], dict[Key, list[tuple[int, Track]]]] = {}
        for key, tracks in self.tracks().items():
            series.setdefault((key.kind, key.tag), {})[key] = tracks
        tags = (x.tag for x in self.embeddings if self._selection.tags(x.tag))
        return series | {(EMBEDDING, tag): {} for tag in tags}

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

    def values(self, run: str, kind: str, tag: str) -> tuple[Values, int]:
        """Also how many were replaced with no marker."""
        if kind == EMBEDDING:
            listed = [
                x for x in self.embeddings if x.tag == tag and self._selection.has_step(x.step)
            ]
            steps = np.array([x.step for x in listed], np.int64)
            return Values(steps, lambda numbers: (_loaded(listed[x]) for x in numbers)), 0
        curves = {key: self.curve(key, tracks) for key, tracks in self.series[kind, tag].items()}
        unasked = max(curve.unasked for curve in curves.values())
        if kind == Scalar.kind:
            (curve,) = curves.values()
            return Values(curve.steps, functools.partial(_scalars, run, tag, curve)), unasked
        addresses, files = Addresses(self.indexes, curves), self._stored_files
        limits = self._shared.request.limits
        return Values(
            addresses.steps, lambda x: load_values(files, addresses.of(x), limits)
        ), unasked

    def stored_values(self) -> tuple[Iterator[Value], int, int]:
        """All but scalars and embeddings, in order. Also their `replaced` and `unasked`."""
        tags = [
            {key: self.curve(key, tracks) for key, tracks in series.items()}
            for (kind, _), series in self._series().items()
            if kind not in (Scalar.kind, EMBEDDING)
        ]
        addresses = as_written([Addresses(self.indexes, curves) for curves in tags])
        replaced = sum(max(curve.replaced for curve in curves.values()) for curves in tags)
        unasked = sum(max(curve.unasked for curve in curves.values()) for curves in tags)
        values = load_values(self._stored_files, addresses, self._shared.request.limits)
        return values, replaced, unasked

    def load_embeddings(self, report: DamageHandler) -> Iterator[Value]:
        if self.embeddings:
            from eventio.logs.projector import load_selected

            yield from load_selected(self.embeddings, self._selection, report)

    def drop_columns(self) -> None:
        """For a caller that is done with the run."""
        vars(self).pop("series", None)
        for index in self.indexes:
            index.places.clear()
            for track in (track for x in index.segments for track in x.tracks.values()):
                track.drop_columns()

    @functools.cached_property
    def _stored_files(self) -> list[StoredFile]:
        return [
            StoredFile(file, index.compressed, (index.metadata or {}) | index.inherited)
            for file, index in zip(self.files, self.indexes, strict=True)
        ]


def _scalars(run: str, tag: str, curve: Curve, numbers: range) -> Iterator[Value]:
    for start in range(0, len(numbers), 1 << 12):
        part = numbers[start : start + (1 << 12)]
        rows = np.arange(part.start, part.stop, part.step)
        columns = (column[rows].tolist() for column in curve[:3])
        yield from map(Scalar, itertools.repeat(run), itertools.repeat(tag), *columns)


def _loaded(listed: Listed) -> Value:
    value = listed.load()
    if isinstance(value, Damage):
        raise DamagedFileError(value)
    return value
