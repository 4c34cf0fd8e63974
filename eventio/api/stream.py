"""`read` and `load_embeddings`: typed values, as written."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Generator, Iterable, Iterator
from typing import TYPE_CHECKING, cast

from eventio import progress
from eventio.errors import Damage, DamageHandler, OnDamage, damage_handler
from eventio.kinds.base import Value
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier
from eventio.kinds.registry import EMBEDDING, EVENT_KINDS
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.loading.discovery import RunFiles, Source
from eventio.loading.follow import Follower
from eventio.loading.paths import Paths
from eventio.loading.picking import Picker
from eventio.loading.projector import Projector
from eventio.loading.scanning.scanner import Scanner
from eventio.loading.scanning.templates import Templates
from eventio.model.selection import Kinds, Names, Selection
from eventio.storage import StorageOptions, read_ahead
from eventio.tfrecord.files import RecordCursor

if TYPE_CHECKING:
    from eventio.kinds.embedding import Embedding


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
    path: Paths,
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
    types, such as `Image`; embeddings come only if it names them. With `follow`, the stream waits
    for new values until it is closed.
    """
    selection = Selection(runs, tags, EVENT_KINDS if kinds is None else kinds, steps)
    report, stop = damage_handler(on_damage), threading.Event()
    source = Source(path, storage_options, limits, wait=follow)
    if follow:
        return ValueStream(Follower(source, selection, report, limits).follow(stop), stop)
    listed = source.runs(report, configs=EMBEDDING in selection.kinds)
    for run in listed.values() if selection.kinds <= {EMBEDDING} else ():
        run.logs.clear()
    chosen = source.select(selection.runs, listed)
    progress.expect(sum(file.size for run in chosen for file in run.logs))

    def groups() -> Generator[Iterable[Value], None, None]:
        picker = Picker(selection, report)
        yield from value_groups(chosen, picker, report, limits, Templates())
        if selection.has_filters:
            selection.warn_if_unmatched(listed, picker.series, picker.any_value)

    return ValueStream(groups(), stop)


def load_embeddings(
    path: Paths,
    *,
    runs: Names = None,
    tags: Names = None,
    steps: range | None = None,
    on_damage: OnDamage = "warn",
    storage_options: StorageOptions = None,
) -> list[Embedding]:
    """The embeddings that the projector configs under a path list."""
    values = read(
        path,
        runs=runs,
        tags=tags,
        kinds=EMBEDDING,
        steps=steps,
        on_damage=on_damage,
        storage_options=storage_options,
    )
    return cast("list[Embedding]", list(values))


def value_groups(
    runs: list[RunFiles],
    picker: Picker,
    report: DamageHandler,
    limits: Limits,
    templates: Templates | None,
) -> Iterator[Iterable[Value]]:
    files = read_ahead(file for run in runs for file in run.logs)
    for run in runs:
        classifier = Classifier(run.name)
        for file in itertools.islice(files, len(run.logs)):
            # Files are known not to be copies of each other only as far as they were listed.
            cursor = RecordCursor(file, limits, bulk=bool(templates), as_listed=len(run.logs) > 1)
            decoder = ValueDecoder(limits)
            scanner = Scanner(file.name, classifier, templates, limits, media=picker.media)
            for rows in scanner.scan(cursor.to_end()):
                if isinstance(rows, Damage):
                    report(rows)
                else:
                    yield from picker.pick(rows, file, decoder)
            yield decoder.finish()
        projector = Projector(run.configs)
        for damage in projector.damage:
            report(damage)
        yield picker.pick_embeddings(projector.listed)
