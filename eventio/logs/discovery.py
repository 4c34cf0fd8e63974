"""Which files under a path are logs, which run each belongs to, and their order."""

from __future__ import annotations

import re
from collections.abc import Iterable

from eventio.errors import Damage, DamageHandler, LogNotFoundError, Reason
from eventio.logs.identity import Openings
from eventio.logs.run_names import run_order
from eventio.storage import ARCHIVE, File, PathLike, StorageOptions, locate_logs
from eventio.text import natural_key
from eventio.tfrecord.diagnosis import TEXT, diagnose

_COMPRESSED = (".bz2", ".xz")  # gzip and zlib are told by their first bytes, when they are read
# What browsers, downloaders, editors, Hadoop, Unity, SageMaker and checksum tools leave behind.
_NOTE = re.compile(
    r"(Zone\.Identifier|@Syno\w+|\.(aria2|crc|lock|md5|meta|metadata|sagemaker-\w+|sha\d+|sw[op]))$"
)
_ADDED_SUFFIX = re.compile(r"\.?(.*)[.:][A-Za-z]\w*")


class Source:
    """A file, a run or a tree of runs."""

    def __init__(self, path: PathLike, storage_options: StorageOptions) -> None:
        self.store, self.root = locate_logs(path, storage_options)
        self.is_file = self.store.is_file(self.root)
        self.name = self.store.display(self.root)
        self._sorter = LogSorter()

    def files(self, report: DamageHandler, *, required: bool = True) -> list[File]:
        """The event files, run by run, in the order that they were started."""
        if self.is_file:
            return [self.store.file(self.root)]
        faults: list[Damage] = []
        found = self.store.walk(self.root, lambda name: "tfevents" in name, faults.append)
        for fault in faults:
            report(fault)
        if required and not found and not faults:
            raise LogNotFoundError(
                f"{self.name} holds no logs: no file below it has 'tfevents' in its name"
            )
        return by_run_and_name(self._sorter.logs_among(found, report))


class LogSorter:
    """Tells logs from the other files that have "tfevents" in their names."""

    def __init__(self) -> None:
        self.openings = Openings()
        self._packs: dict[str, tuple[object, list[File]]] = {}

    def logs_among(self, found: Iterable[File], report: DamageHandler) -> list[File]:
        files = [file for file in found if is_log(file.base_name)]
        names = {file.relative for file in files}
        logs = []
        for file in files:
            name = file.base_name
            if ARCHIVE.search(name) or name.endswith(_COMPRESSED):
                logs += self._unpack(file, report)
            elif not self._is_note(file, names):
                logs.append(file)
        return logs

    def _is_note(self, file: File, names: set[str]) -> bool:
        """Its name only raises the question: a backup is named like a note."""
        name = file.base_name
        usual, stem = _NOTE.search(name), _ADDED_SUFFIX.fullmatch(name)
        if not (usual or (stem and file.relative.removesuffix(name) + stem[1] in names)):
            return False
        (opening,) = self.openings.of([file])
        return opening is not None and bool(
            diagnose(opening) if usual else diagnose(opening) == TEXT
        )

    def _unpack(self, file: File, report: DamageHandler) -> list[File]:
        from eventio.storage.packs import unpack

        stamp, members = self._packs.get(file.relative, (None, []))
        if stamp == file.stamp:
            return members
        if not diagnose(self.openings.of([file])[0] or b""):
            return [file]  # its writer was given such a suffix
        try:
            members = unpack(file, bool(ARCHIVE.search(file.base_name)), is_log)
        except OSError as error:
            report(Damage(file.name, 0, 0, Reason.UNREADABLE, str(error)))
            return []
        members = [member for member in members if not _NOTE.search(member.base_name)]
        self._packs[file.relative] = None if file.fresh else file.stamp, members
        return members


def in_order(files: Iterable[File]) -> list[File]:
    return by_run_and_name(file for file in files if is_log(file.base_name))


def by_run_and_name(files: Iterable[File]) -> list[File]:
    return sorted(files, key=lambda file: (run_order(file.folder), natural_key(file.base_name)))


def is_log(name: str) -> bool:
    """macOS puts a "._" companion beside each file on a foreign disk, and in archives."""
    return "tfevents" in name and not name.startswith("._") and not name.endswith(".profile-empty")
