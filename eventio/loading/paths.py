"""One path or several, and what the runs below each are called."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePath

from eventio.errors import DamageHandler, InputError
from eventio.loading.options import ReadOptions
from eventio.storage import ARCHIVE, File, PathLike, StorageOptions, Store, locate, open_archive
from eventio.text import describe


class Root:
    """A file, a folder or an archive. `prefix` goes in front of the names of its runs."""

    def __init__(self, path: PathLike, storage_options: StorageOptions) -> None:
        self.store, self.path = locate(path, storage_options)
        self.given, self.name, self.prefix = path, self.store.display(self.path), ""
        self._archive: tuple[object, Store] | None = None  # its stamp, and what is inside
        self._look()

    def _look(self) -> None:
        self._is_file = self.store.is_file(self.path)
        self.exists = self._is_file or self.store.exists(self.path)

    @property
    def is_lone_file(self) -> bool:
        return self._is_file and not ARCHIVE.search(self.path)

    def files(self, wanted: Callable[[str], bool], report: DamageHandler) -> list[File]:
        """List the files as they are now. A path to one file gives it, whatever its name."""
        if self._is_file or not self.exists:
            self._look()
        if self.is_lone_file:
            files = [self.store.file(self.path)]
        elif self._is_file:
            archive = self.store.file(self.path)
            if not self._archive or self._archive[0] != archive.stamp:
                self._archive = archive.stamp, open_archive(archive)
            files = self._archive[1].walk("", wanted, report)
        else:
            files = self.store.walk(self.path, wanted, report) if self.exists else []
        if self.prefix:
            for file in files:
                file.relative = f"{self.prefix}/{file.relative}"
        return files


def find_roots(options: ReadOptions) -> list[Root]:
    """Return a root for each of the paths, which knows how its runs are to be named."""
    paths, storage_options = options.paths, options.storage_options
    if isinstance(paths, str | bytes | os.PathLike) or not isinstance(paths, Iterable):
        return [Root(paths, storage_options)]
    if isinstance(paths, Mapping):
        roots = [Root(path, storage_options) for path in paths.values()]
        for root, name in zip(roots, paths, strict=True):
            if not isinstance(name, str):
                raise InputError(f"the keys of a dict of paths are names, not {describe(name)}")
            root.prefix = "/".join(part for part in name.split("/") if part not in ("", "."))
    else:
        found = (Root(path, storage_options) for path in paths)
        roots = list({x.path if x.store.local else x.name: x for x in found}.values())
        if len(roots) > 1 and not options.merges_paths:
            _name_from_common_parent(roots)
            roots = _outermost(roots)
    if not roots:
        raise InputError("there is no path to read")
    return roots


def _name_from_common_parent(roots: list[Root]) -> None:
    """Paths in different stores have none, and are named as they were given."""
    all_local = all(root.store.local for root in roots)

    def folders(root: Root) -> list[str]:
        spelled = re.split(r"[:/\\]+", root.name)
        parts = PurePath(root.path).parts if all_local else [x for x in spelled if x.strip(".")]
        return list(parts[:-1] if root.is_lone_file else parts)

    below = list(map(folders, roots))
    shared = len(posixpath.commonprefix(below))
    for root, parts in zip(roots, below, strict=True):
        root.prefix = "/".join(parts[shared:])


def _outermost(roots: list[Root]) -> list[Root]:
    """Drop the folders that lie in another of them, or are links into one."""
    folders = [root for root in roots if root.store.local and os.path.isdir(root.path)]
    real = {root: PurePath(os.path.realpath(root.path)) for root in folders}
    owners = {real[root]: root for root in folders if not os.path.islink(root.path)}
    inner = {
        root
        for root, path in real.items()
        if any(owners.get(above, root) is not root for above in (path, *path.parents))
    }
    return [root for root in roots if root not in inner]
