"""`read`: a stream of typed values."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Generator, Iterable, Iterator

import numpy as np

from eventio import progress
from eventio.errors import Damage, DamageHandler, OnDamage, damage_handler
from eventio.kinds.base import Value
from eventio.kinds.scalar import Scalar
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.logs.discovery import Source
from eventio.logs.selection import Kinds, Names, Selection, within
from eventio.reading.follow import follow as follow_source
from eventio.scanning.rows import ScalarColumns
from eventio.scanning.scanner import Block, Scanner, scanners
from eventio.scanning.templates import Templates
from eventio.storage import File, PathLike, StorageOptions, read_ahead


class ValueStream(Iterator[Value]):
    """An iterator over values. `close`, from any thread, ends it."""

    def __init__(
        self, groups: Generator[Iterable[Value], None, None], stop: threading.Event
    ) -> None:
        self._groups, self._stop = groups, stop
        self._values = itertools.chain.from_iterable(groups)

    def __next__(self) -> Value:
        if self._stop.is_set():
            raise StopIteration
        return next(self._values)

    def close(self) -> None:
        self._stop.set()
        with contextlib.suppress(ValueError):  # another thread is in it, and will see the signal
            self._groups.close()

    def __enter__(self) -> ValueStream:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def read(
    path: PathLike,
    *,
    runs: Names = None,
    tags: Names = None,
    kinds: Kinds = None,
    steps: range | None = None,
    follow: bool = False,
    on_damage: OnDamage = "warn",
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
) -> ValueStream:
    """Stream every value in a file, a run or a tree of runs, as written, in bounded memory.

    `runs` and `tags` take one or several names, globs or compiled patterns. `kinds` takes value
    types, such as `Image`. With `follow`, the stream waits for new values until it is closed.
    """
    selection, report = Selection(runs, tags, kinds, steps), damage_handler(on_damage)
    source = Source(path, storage_options)
    stop = threading.Event()
    if follow:
        groups = _follow(source, selection, report, limits, stop)
    else:
        files = [file for file in source.files(report) if selection.runs(file.folder)]
        progress.expect(sum(file.size for file in files))
        groups = value_groups(read_ahead(files), selection, report, limits)
    return ValueStream(groups, stop)


def value_groups(
    files: Iterable[File],
    selection: Selection,
    report: DamageHandler,
    limits: Limits,
    *,
    fast: bool = True,
) -> Generator[Iterable[Value], None, None]:
    """Values in runs of many, so that most of them pass through no Python generator."""
    media = not selection.kinds.isdisjoint({"image", "audio"})
    for scanner in scanners(files, limits, Templates() if fast else None, media=media):
        yield from _decode(scanner, scanner.to_end(), selection, report)
        yield scanner.decoder.finish()


def _follow(
    source: Source,
    selection: Selection,
    report: DamageHandler,
    limits: Limits,
    stop: threading.Event,
) -> Generator[Iterable[Value], None, None]:
    for scanner, items in follow_source(source, selection.runs, report, limits, stop):
        yield from _decode(scanner, items, selection, report)


def _decode(
    scanner: Scanner, items: Iterable[Block | Damage], selection: Selection, report: DamageHandler
) -> Iterator[Iterable[Value]]:
    for item in items:
        if isinstance(item, Damage):
            report(item)
            continue
        scalars: Iterator[Value] = iter(())
        scalars_before = [0] * len(item.parsed)
        if item.scalars and Scalar.kind in selection.kinds:
            columns = select(item.scalars, scanner.tags, selection)
            scalars = _to_scalars(scanner, columns)
            scalars_before = columns.records.searchsorted([i for i, _ in item.parsed]).tolist()
        done = 0
        for due, (index, entries) in zip(scalars_before, item.parsed, strict=True):
            for entry in filter(selection.accepts, entries):
                if due > done:
                    yield itertools.islice(scalars, due - done)
                    done = due
                for value in scanner.decode(item, index, entry):
                    if isinstance(value, Damage):
                        report(value)
                    else:
                        yield (value,)
        yield scalars


def select(columns: ScalarColumns, tags: list[str], selection: Selection) -> ScalarColumns:
    if not selection.tags.everything:
        wanted = np.zeros(len(tags), bool)
        present = np.bincount(columns.tag_ids).nonzero()[0]
        wanted[present] = [selection.tags(tags[tag_id]) for tag_id in present.tolist()]
        columns = columns.take(wanted.take(columns.tag_ids))
    if selection.steps is not None:
        columns = columns.take(within(columns.steps, selection.steps))
    return columns


def _to_scalars(scanner: Scanner, columns: ScalarColumns) -> Iterator[Scalar]:
    tags = map(scanner.tags.__getitem__, columns.tag_ids.tolist())
    steps, times, values = (column.tolist() for column in columns[2:])
    return map(Scalar, itertools.repeat(scanner.run), tags, steps, times, values)
