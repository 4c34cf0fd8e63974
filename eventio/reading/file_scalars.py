"""All the scalars of a file as arrays, tag by tag, with what is needed to resolve restarts."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eventio.errors import Damage
from eventio.kinds.entry import Classifier
from eventio.kinds.hparams import HParam, HParams
from eventio.kinds.scalar import Scalar
from eventio.kinds.session_log import is_start
from eventio.limits import Limits
from eventio.reading.layouts import Layouts
from eventio.reading.parallel import map_files
from eventio.reading.scalar_columns import ScalarColumns
from eventio.reading.scanner import Block, History, Scanner, Start
from eventio.reading.selection import NameFilter
from eventio.storage import File

# Points are sorted by tag in groups of this many, which bounds the temporary memory.
_GROUP_SIZE = 1 << 18

# Steps, wall times and values. A bytearray grows in place, and crosses to another process cheaply.
Buffers = tuple[bytearray, bytearray, bytearray]


@dataclass(slots=True)
class FileScalars:
    run: str
    history: History
    points: dict[str, Buffers] = field(default_factory=dict)
    hparams: dict[str, HParam] | None = None
    damage: list[Damage] = field(default_factory=list)
    metadata: dict[str, bytes] = field(default_factory=dict)
    unexplained: frozenset[str] = frozenset()


def load_all(
    files: list[File], tags: NameFilter, limits: Limits, executor: Executor | None
) -> Iterator[FileScalars]:
    """The result for each file, in order. The files come run by run."""
    work = functools.partial(_load_files, tags=tags, limits=limits)
    results = itertools.chain.from_iterable(map_files(work, files, executor))
    run, metadata = None, dict[str, bytes]()
    for file, loaded in zip(files, results, strict=True):
        if loaded.run != run:
            run, metadata = loaded.run, {}
        # In rare logs, a file makes sense only with metadata that an earlier one gave.
        if any(
            tag in loaded.unexplained or loaded.metadata.get(tag, first) != first
            for tag, first in metadata.items()
        ):
            (loaded,) = _load_files([file], tags, limits, metadata)
        metadata = loaded.metadata | metadata
        yield loaded


def _load_files(
    files: Iterable[File],
    tags: NameFilter,
    limits: Limits,
    metadata: dict[str, bytes] | None = None,
) -> list[FileScalars]:
    """Load each file on its own, given the metadata from earlier files of its run, if any."""
    layouts = Layouts()
    loaded = []
    for file in files:
        layouts.start_run()
        classifier = Classifier(file.folder)
        classifier.metadata.update(metadata or {})
        scalars = _Loader(Scanner(file, classifier, layouts, limits), layouts, tags).load()
        scalars.metadata, scalars.unexplained = (
            classifier.metadata,
            frozenset(classifier.unexplained),
        )
        loaded.append(scalars)
    return loaded


class _Loader:
    def __init__(self, scanner: Scanner, layouts: Layouts, tags: NameFilter) -> None:
        self._scanner, self._layouts, self._tags = scanner, layouts, tags
        self._result = FileScalars(scanner.run, scanner.history)
        self._unsorted: list[ScalarColumns] = []
        self._unsorted_size = 0
        self._parsed: list[tuple[int, int, int, float, float]] = []  # rows of ScalarColumns

    def load(self) -> FileScalars:
        scanner, result = self._scanner, self._result
        for item in scanner.to_end():
            if isinstance(item, Damage):
                result.damage.append(item)
            else:
                self._add_block(item)
        self._sort_by_tag()
        return result

    def _add_block(self, block: Block) -> None:
        result, fast = self._result, block.scalars
        if fast:
            self._queue(None)  # parsed rows from earlier blocks have indices of another batch
        for index, entries in block.parsed:
            for entry in entries:
                if is_start(entry):
                    split = int(fast.records.searchsorted(index)) if fast else 0
                    self._queue(fast and fast.take(slice(split)))
                    fast = fast and fast.take(slice(split, None))
                    self._sort_by_tag()
                    counts = {tag: len(buffers[0]) // 8 for tag, buffers in result.points.items()}
                    result.history.starts.append(Start(entry.step, entry.wall_time, counts))
                elif entry.kind == HParams.kind or (
                    entry.kind == Scalar.kind and self._tags(entry.tag)
                ):
                    for value in self._scanner.decode(block, index, entry):
                        self._add_value(index, value)
        if fast or len(self._parsed) >= _GROUP_SIZE // 16:
            self._queue(fast)
        if self._unsorted_size >= _GROUP_SIZE:
            self._sort_by_tag()

    def _add_value(self, index: int, value: Any) -> None:
        if isinstance(value, Scalar):
            tag_id = self._layouts.tag_id(value.tag)
            self._parsed.append((index, tag_id, value.step, value.wall_time, value.value))
        elif isinstance(value, Damage):
            self._result.damage.append(value)
        elif self._result.hparams is None:
            self._result.hparams = value.values

    def _queue(self, columns: ScalarColumns | None) -> None:
        """Queue the parsed rows, interleaved with `columns` from the same batch."""
        if self._parsed:
            parsed = ScalarColumns(*map(np.array, zip(*self._parsed, strict=True)))
            self._parsed = []
            if columns:
                both = _concatenate([columns, parsed])
                parsed = both.take(both.records.argsort(kind="stable"))
            columns = parsed
        if columns:
            self._unsorted.append(columns)
            self._unsorted_size += len(columns.steps)

    def _sort_by_tag(self) -> None:
        self._queue(None)
        parts, self._unsorted, self._unsorted_size = self._unsorted, [], 0
        if not parts:
            return
        names = self._layouts.tags
        # NumPy sorts integers of up to 16 bits by radix, in linear time.
        narrow = np.min_scalar_type(len(names))
        tag_ids = np.concatenate([part.tag_ids for part in parts], dtype=narrow, casting="unsafe")
        order = tag_ids.argsort(kind="stable")
        steps, times, values = (
            np.concatenate([part[column] for part in parts]).take(order).data
            for column in (2, 3, 4)
        )
        counts = np.bincount(tag_ids)
        present = counts.nonzero()[0]
        bounds = itertools.pairwise([0, *counts[present].cumsum().tolist()])
        points = self._result.points
        for tag_id, (start, stop) in zip(present.tolist(), bounds, strict=True):
            tag = names[tag_id]
            if tag in points:
                for buffer, column in zip(points[tag], (steps, times, values), strict=True):
                    buffer += column[start:stop]
            elif self._tags(tag):
                points[tag] = (
                    bytearray(steps[start:stop]),
                    bytearray(times[start:stop]),
                    bytearray(values[start:stop]),
                )


def _concatenate(parts: list[ScalarColumns]) -> ScalarColumns:
    return ScalarColumns(*map(np.concatenate, zip(*parts, strict=True)))
