"""Keeping the indexes of files from one process to the next.

An entry has all about its file, whatever was asked for, so that it serves any later request.
"""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from eventio import progress
from eventio.errors import InputError, warn
from eventio.limits import Limits
from eventio.loading.cache_entry import Label, read_index, read_label, write_entry
from eventio.loading.identity import SAMPLE_SIZE, Change, Fingerprint, change_since
from eventio.loading.index import FileIndex
from eventio.loading.indexer import Request, index_file
from eventio.loading.options import CacheFolder
from eventio.loading.paths import Root
from eventio.loading.scanning.templates import Templates
from eventio.model.selection import Selection
from eventio.storage import File, locate
from eventio.text import describe, digest
from eventio.version import __version__

SETTING = "EVENTIO_CACHE"

_FORMAT = 6  # raise it when an index comes to hold anything else
_UNUSABLE = OSError, ValueError, TypeError, LookupError


def open_cache(given: CacheFolder, roots: Iterable[Root], limits: Limits) -> Cache | None:
    if not (given := os.environ.get(SETTING) if given is None else given):
        return None
    if not isinstance(given, str | os.PathLike) or not locate(given)[0].local:
        raise InputError(f"cache is {describe(given)}; use a folder on this machine, or False")
    folder = Path(os.path.realpath(locate(given)[1]))
    for root in (root for root in roots if root.store.local):
        logs = os.path.dirname(root.path) if root.is_lone_file else root.path
        if folder == Path(os.path.realpath(logs)) or folder.is_relative_to(
            os.path.realpath(root.path)
        ):
            warn(f"the cache is not used, since its folder lies among the logs of {root.name}")
            return None
    return Cache(folder, limits)


def index_whole(
    file: File,
    request: Request,
    cache: Cache | None,
    templates: Templates,
    inherited: Mapping[str, bytes],
) -> FileIndex:
    """Index a file, from the cache if there is one. Pipes and archives are always read."""
    if cache and file.seekable:
        return cache.index(file, request, templates, inherited)
    return index_file(file, request, templates, inherited)


class Cache:
    def __init__(self, folder: Path, limits: Limits) -> None:
        self._folder, self._has_failed = folder, False
        self._everything = Request(Selection(), limits, refreshable=True, briefs=True)

    def spare_fetching(self, file: File) -> None:
        """Fill in the start of a newly listed remote file from its entry, to spare a request."""
        if not file.store.local:
            with (
                contextlib.suppress(*_UNUSABLE),
                self._path(key := self._key(file, {})).open("rb") as stream,
            ):
                label = read_label(stream)
                file.is_known = label.key == key
                if file.version is not None and label[:3] == (key, file.size, _version(file)):
                    file.head = bytes.fromhex(label.opening)

    def index(
        self, file: File, request: Request, templates: Templates, inherited: Mapping[str, bytes]
    ) -> FileIndex:
        """Return what `index_file` would. Only what the entry lacks is read, and added to it."""
        key, version = self._key(file, inherited), _version(file)
        index, change = self._load(key, file), Change.OTHER
        if index:
            seen = index.fingerprint, index.resume_at, index.damage
            change = change_since(file, *seen, request.limits)
        if index is None or change is Change.OTHER:
            index = index_file(file, self._everything, templates, inherited)
        else:
            progress.advance(index.resume_at)
        if change is Change.GROWN:
            index = index.with_growth(index_file(file, self._everything, templates, known=index))
            index.segments = index.whole_segments()
        if change is not Change.SAME and index.fingerprint:
            self._save(key, file, version, index.fingerprint, index)
        return _narrowed(index, request)

    def _key(self, file: File, inherited: Mapping[str, bytes]) -> str:
        place = file.path if file.store.local else file.name
        earlier = digest(repr(sorted(inherited.items())))
        return repr((__version__, _FORMAT, place, self._everything.limits, earlier))

    def _path(self, key: str) -> Path:
        return self._folder / f"{digest(key)}.index"

    def _load(self, key: str, file: File) -> FileIndex | None:
        with contextlib.suppress(*_UNUSABLE), self._path(key).open("rb") as stream:
            label = read_label(stream)
            if label.key == key:
                index = read_index(stream, file.name)
                # The entry has the version as text. Where that is equal, the file's own stands in.
                version = file.version if label.version == _version(file) else label.version
                in_doubt = file.store.local or file.version is None  # then its ends are compared
                index.fingerprint = Fingerprint(
                    label.size, version, label.inode, in_doubt, label.ends
                )
                return index
        return None

    def _save(
        self, key: str, file: File, version: str, seen: Fingerprint, index: FileIndex
    ) -> None:
        try:
            opening = b"" if file.store.local else file.read(0, SAMPLE_SIZE)
            label = Label(key, seen.size, version, seen.inode, seen.ends, opening.hex())
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            descriptor, draft = tempfile.mkstemp(".draft", dir=self._folder)
            try:
                with open(descriptor, "wb") as stream:
                    write_entry(stream, label, index)
                os.replace(draft, self._path(key))
            finally:
                Path(draft).unlink(missing_ok=True)
        except OSError as error:
            if not self._has_failed:
                self._has_failed = True
                warn(f"cannot add to the cache in {self._folder}: {error.strerror or error}")


def _version(file: File) -> str:
    """Return a file's version, with its time of change, which a copy cannot set back."""
    with contextlib.suppress(OSError):  # whoever reads the file reports that
        return repr((file.version, os.stat(file.path).st_ctime_ns if file.store.local else None))
    return ""


def _narrowed(index: FileIndex, request: Request) -> FileIndex:
    """Drop the columns, places and damage of what was not asked for."""
    tracks = [(x, request.keeps(key)) for y in index.segments for key, x in y.tracks.items()]
    if 2 * sum(x.rows for x, kept in tracks if not kept) > sum(x.rows for x, _ in tracks):
        for track, kept in tracks:  # as slices, these would keep all the others in memory
            if kept:
                track.steps, track.times, track.numbers = track.buffers()
    for track in (x for x, kept in tracks if not kept):
        track.steps = track.times = track.numbers = None
    for segment in index.segments:
        for key in [key for key in segment.places if not request.keeps(key)]:
            del segment.places[key]
    unasked = {
        place
        for place, (kind, tag) in index.bad_values.items()
        if kind != "hparams" and not request.selects(kind, tag)
    }
    index.damage = [x for x in index.damage if (x.offset, x.detail) not in unasked]
    return index
