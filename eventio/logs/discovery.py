"""Which files under a path are logs, which run each belongs to, and their order."""

from __future__ import annotations

from collections.abc import Iterable

from eventio.errors import Damage, DamageHandler, LogNotFoundError
from eventio.logs.run_names import run_order
from eventio.storage import File, PathLike, StorageOptions, locate_logs
from eventio.text import natural_key


class Source:
    """A file, a run or a tree of runs."""

    def __init__(self, path: PathLike, storage_options: StorageOptions) -> None:
        self.store, self.root = locate_logs(path, storage_options)
        self.is_file = self.store.is_file(self.root)
        self.name = self.store.display(self.root)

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
        return in_order(found)


def in_order(files: Iterable[File]) -> list[File]:
    return by_run_and_name(file for file in files if is_log(file.base_name))


def by_run_and_name(files: Iterable[File]) -> list[File]:
    return sorted(files, key=lambda file: (run_order(file.folder), natural_key(file.base_name)))


def is_log(name: str) -> bool:
    """macOS puts a "._" companion beside each file on a foreign disk, and in archives."""
    return "tfevents" in name and not name.startswith("._") and not name.endswith(".profile-empty")
