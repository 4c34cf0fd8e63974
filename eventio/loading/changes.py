"""What has become of a run's files since they were indexed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eventio import progress
from eventio.limits import Limits
from eventio.loading.identity import has_healed
from eventio.loading.index import FileIndex
from eventio.loading.indexer import Request, index_file, index_whole
from eventio.loading.scanning.templates import Templates
from eventio.storage import File


@dataclass(slots=True)
class Change:
    file: File
    known: FileIndex | None = None  # what still holds of it
    grown: bool = False
    read: FileIndex | None = None  # the whole file, or its growth

    @property
    def latest(self) -> FileIndex:
        return self.read or self.known  # type: ignore[return-value]

    def apply(self) -> FileIndex:
        if self.known and self.read:
            self.known.extend(self.read)
        return self.known or self.latest


def find_changes(
    files: list[File], before: Sequence[File], indexes: Sequence[FileIndex], limits: Limits
) -> list[Change]:
    """A renamed file is found by its inode."""
    known = {file.inode or file.key: index for file, index in zip(before, indexes, strict=True)}
    return [change_of(file, known.pop(file.inode or file.key, None), limits) for file in files]


def change_of(file: File, index: FileIndex | None, limits: Limits) -> Change:
    if index and index.fingerprint:
        if index.fingerprint.matches(file):
            return Change(file, index)
        if index.resume_at and index.fingerprint.grew_into(file):
            skipped = (item for item in index.damage if item.offset < index.resume_at)
            if not has_healed(file, skipped, limits):
                return Change(file, index, grown=True)
    return Change(file)


def read_changes(
    changes: list[Change], new: Iterator[FileIndex], request: Request, templates: Templates
) -> None:
    """`new` has an index for each file of which nothing is known, as it reads on its own."""
    last_to_inherit = -1
    for number, change in enumerate(changes):
        if not change.known:
            change.read = next(new)
        elif change.grown:
            change.read = index_file(change.file, request, templates, known=change.known)
        last_to_inherit = number if change.latest.assumed else last_to_inherit

    # TensorFlow 1 gave a tag's metadata only once. Read again what assumed otherwise.
    inherited: dict[str, bytes] = {}
    for change in changes[: last_to_inherit + 1]:
        index = change.latest
        if index.metadata is None or any(inherited.get(x) != y for x, y in index.assumed.items()):
            progress.expect(change.file.size)
            index = change.read = index_whole(change.file, request, templates, inherited)
            change.known = None
        inherited = (index.metadata or {}) | inherited
