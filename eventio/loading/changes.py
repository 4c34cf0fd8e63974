"""Bringing the indexes of a run's files up to date, by reading no more than has changed."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eventio import progress
from eventio.limits import Limits
from eventio.loading.cache import Cache, index_whole
from eventio.loading.identity import Change, change_since
from eventio.loading.index import FileIndex
from eventio.loading.indexer import Request, index_file
from eventio.loading.scanning.templates import Templates
from eventio.storage import File


@dataclass(slots=True)
class FileUpdate:
    """A file as it is listed now, what has become of it, and its index as far as that holds."""

    file: File
    change: Change
    index: FileIndex | None


def plan_updates(
    files: Sequence[File], before: Sequence[File], indexes: Sequence[FileIndex], limits: Limits
) -> list[FileUpdate]:
    """Compare a run's files with those it had before. A renamed file is found by its inode."""
    known = {file.inode or file.key: index for file, index in zip(before, indexes, strict=True)}
    updates = []
    for file in files:
        index, change = known.pop(file.inode or file.key, None), Change.OTHER
        if index:
            change = change_since(file, index.fingerprint, index.resume_at, index.damage, limits)
        updates.append(FileUpdate(file, change, None if change is Change.OTHER else index))
    for bundle, group in itertools.groupby(updates, lambda x: x.index and x.index.bundle):
        if bundle and not _is_intact(members := list(group), bundle):
            for update in members:
                update.change, update.index = Change.OTHER, None
    return updates


def _is_intact(members: list[FileUpdate], bundle: tuple[str, ...]) -> bool:
    """Whether files that share their scalars are all there, and none but the last has grown."""
    names = tuple(update.file.relative for update in members)
    return names == bundle and all(update.change is Change.SAME for update in members[:-1])


def updated_indexes(
    updates: list[FileUpdate],
    new: Iterator[FileIndex],
    request: Request,
    cache: Cache | None,
    templates: Templates,
) -> list[FileIndex]:
    """Return each file's index. `new` has one for each unknown file, as it reads on its own."""
    indexes = []
    for update in updates:
        index = update.index or next(new)
        if update.change is Change.GROWN:
            index = index.with_growth(index_file(update.file, request, templates, known=index))
        indexes.append(index)

    # TensorFlow 1 gave a tag's metadata only once in a run. Read again what assumed otherwise.
    inherited: dict[str, bytes] = {}
    last_to_inherit = max((number for number, x in enumerate(indexes) if x.assumed), default=-1)
    for number, (update, index) in enumerate(zip(updates, indexes[: last_to_inherit + 1])):  # noqa: B905
        if index.metadata is None or any(inherited.get(x) != y for x, y in index.assumed.items()):
            progress.expect(update.file.size)
            indexes[number] = index_whole(update.file, request, cache, templates, inherited)
        inherited = (indexes[number].metadata or {}) | inherited

    for update, index in zip(updates, indexes, strict=True):
        if index is not update.index:
            index.name = update.file.base_name
    return indexes
