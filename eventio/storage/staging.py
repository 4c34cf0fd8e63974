"""Output that appears whole or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from eventio.errors import InputError
from eventio.storage import SCRATCH_PREFIX, PathLike, StorageOptions, Store, locate
from eventio.storage.remote import RemoteStore
from eventio.storage.suffixes import check_suffix
from eventio.text import printable_lines

_LOG_MARK, _DRAFT_MARK = "tfevents", "tf~draft~"


def draft_name(name: str) -> str:
    """Return a log's name in a staged folder, which no reader takes for a log after a kill."""
    return name.replace(_LOG_MARK, _DRAFT_MARK)


@contextlib.contextmanager
def staged_file(
    output: PathLike,
    storage_options: StorageOptions = None,
    *,
    overwrite: bool = False,
    inputs: Iterable[PathLike] = (),
) -> Iterator[Path]:
    """Yield a local path at which to make a file, which becomes `output` on success."""
    store, path = locate(output, storage_options)
    _check_file(store, path, overwrite, [locate(x, storage_options) for x in inputs])
    # A link, a pipe or a device is written to, not replaced.
    in_place = store.local and os.path.lexists(path) and not _is_plain_file(path)
    with _scratch(store, path, near=not in_place) as scratch:
        yield (draft := scratch / os.path.basename(path))
        if isinstance(store, RemoteStore):
            store.upload(str(draft), path)
        elif in_place:
            _write_through(draft, path)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with contextlib.suppress(OSError):
                shutil.copymode(path, draft)
            os.replace(draft, path)


def _write_through(draft: Path, path: str) -> None:
    """Copy a file into a link, a pipe or a device. A terminal gets nothing that it would act on."""
    with draft.open("rb") as source, open(path, "wb") as target:
        if not target.isatty():
            return shutil.copyfileobj(source, target)
        for line in source:
            target.write(printable_lines(line.decode(errors="backslashreplace")).encode())
    return None


def _is_plain_file(path: str) -> bool:
    """Return whether a path is a regular file, to be replaced rather than written in place.

    A hard link counts as one, since its other name may be a log or a backup that must not change.
    """
    return os.path.isfile(path) and not (os.path.islink(path) or os.path.ismount(path))


def _check_file(store: Store, path: str, overwrite: bool, inputs: list[tuple[Store, str]]) -> None:
    store.check_writable()
    name, real = store.display(path), os.path.realpath(path) if store.local else path
    if not store.exists(path):
        return
    if not store.is_file(path):
        raise InputError(f"{name} is a folder; name a file")
    same_file = os.path.samefile if store.local else str.__eq__
    sources = (x for other, x in inputs if other.protocol == store.protocol and other.exists(x))
    if _LOG_MARK in os.path.basename(real) or any(same_file(x, path) for x in sources):
        raise InputError(f"the output {name} is an input or a log; name another")
    if not overwrite and store.file(path).seekable:
        raise InputError(f"{name} already exists; name a new output, or remove it")


@contextlib.contextmanager
def staged_folder(output: PathLike, storage_options: StorageOptions = None) -> Iterator[Path]:
    """Yield a local folder to fill, which becomes `output` on success.

    Write logs into it under their `draft_name`. They get their real names at the end.
    """
    store, path = locate(output, storage_options)
    check_vacant(store, path)
    path = os.path.realpath(path) if store.local else path
    with _scratch(store, path, near=True) as scratch:
        (draft := scratch / (os.path.basename(path) or "top")).mkdir()
        yield draft
        for log in list(draft.rglob(f"*{_DRAFT_MARK}*")):
            if log.is_file():
                log.rename(log.with_name(log.name.replace(_DRAFT_MARK, _LOG_MARK)))
        check_vacant(store, path)  # another process may have taken it meanwhile
        if isinstance(store, RemoteStore):
            files = sorted(filter(Path.is_file, draft.rglob("*")))
            store.upload_all(
                {store.join(path, x.relative_to(draft).as_posix()): str(x) for x in files}
            )
        elif os.path.isdir(path):  # it may be a mount point, or have permissions of its own
            _move_contents(draft, Path(path))
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            draft.rename(path)


def check_vacant(store: Store, path: str, formats: Collection[str] = ()) -> None:
    """Raise unless a folder can be written at `path`, which must be new or empty.

    `formats` are the file suffixes that the caller can also write, for the error message.
    """
    store.check_writable()
    if not store.exists(path):
        return check_suffix(path, [*formats, "a folder"])
    if store.is_file(path):
        taken = True
    elif store.local:
        taken = not all(name.startswith(SCRATCH_PREFIX) for name in store.names(path))
    else:
        taken = bool(store.walk(path, bool, lambda damage: None))
    if taken:
        raise InputError(f"{store.display(path)} already exists; name a new output, or remove it")
    return None


@contextlib.contextmanager
def _scratch(store: Store, path: str, *, near: bool) -> Iterator[Path]:
    """Yield a temporary folder in which to make the output, and remove it afterwards.

    With `near`, it is on a local output's file system, so that a rename puts the output in place.
    """
    with store.failures("write", path):
        folders = (x for x in (Path(path), *Path(path).parents) if x.is_dir())
        scratch = Path(next(folders) if near and store.local else tempfile.gettempdir())
        scratch /= SCRATCH_PREFIX + os.urandom(6).hex()
        try:
            scratch.mkdir(0o700)
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _move_contents(draft: Path, folder: Path) -> None:
    names = os.listdir(draft)
    try:
        for name in names:
            (draft / name).rename(folder / name)
    except BaseException:
        for name in set(names) - set(os.listdir(draft)):
            (folder / name).rename(draft / name)
        raise
