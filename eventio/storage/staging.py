"""Output that appears whole or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from eventio.errors import InputError
from eventio.storage import PathLike, StorageOptions, Store, locate
from eventio.storage.remote import RemoteStore


@contextlib.contextmanager
def staged(
    output: PathLike, storage_options: StorageOptions = None, *, overwrite: bool = False
) -> Iterator[Path]:
    """A local path at which to make a file or a folder. It becomes `output` if all goes well."""
    store, path = locate(output, storage_options)
    check_vacant(store, path, overwrite=overwrite)
    with store.failures("write", path):
        # On the same file system as the output, so that one rename puts it in place.
        near = next(folder for folder in Path(path).parents if folder.exists() or not store.local)
        scratch = tempfile.mkdtemp(prefix=".eventio-", dir=near if store.local else None)
        try:
            draft = Path(scratch, os.path.basename(path))
            yield draft
            if isinstance(store, RemoteStore):
                _upload(draft, store, path)
            else:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                if os.path.isdir(path):
                    os.rmdir(path)
                os.replace(draft, path)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def check_vacant(store: Store, path: str, *, overwrite: bool = False) -> None:
    """An empty folder is vacant. `overwrite` gives up a file, and never a folder's contents."""
    store.check_writable()
    if store.is_file(path):
        taken = not overwrite
    elif store.local:
        taken = os.path.isdir(path) and bool(os.listdir(path))
    else:
        taken = bool(store.walk(path, lambda name: True, lambda damage: None))
    if taken:
        raise InputError(f"{store.display(path)} already exists; name a new output, or remove it")


def _upload(draft: Path, store: RemoteStore, path: str) -> None:
    sources = [draft] if draft.is_file() else sorted(filter(Path.is_file, draft.rglob("*")))
    done = []
    try:
        for source in sources:
            target = store.join(path, source.relative_to(draft).as_posix())
            store.upload(str(source), target)
            done.append(target)
    except BaseException:
        if done:
            with contextlib.suppress(Exception):  # the first failure is the one to report
                store.remove(done)
        raise
