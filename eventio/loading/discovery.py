"""Which files under some paths are logs, which run each belongs to, and their order."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from eventio.errors import Damage, DamageHandler, InputError, LogNotFoundError, Reason
from eventio.kinds.registry import PROJECTOR_CONFIG
from eventio.lazy import load
from eventio.limits import Limits
from eventio.loading.identity import CopyFinder
from eventio.loading.options import ReadOptions
from eventio.loading.paths import Root, find_roots
from eventio.model.names import run_order
from eventio.storage import ARCHIVE, SCRATCH_PREFIX, File
from eventio.text import natural_key
from eventio.tfrecord.diagnosis import TEXT, diagnose

_COMPRESSED = (".bz2", ".xz")  # gzip and zlib are told by their first bytes, when they are read
# What browsers, downloaders, editors, Hadoop, Unity, SageMaker and checksum tools leave behind.
_NOTE = re.compile(
    r"[.@](Identifier|Syno\w+|aria2|crc|lock|md5|meta|metadata|sagemaker-\w+|sha\d+|sw[op])$"
)
# Where rsync keeps a file until it is whole.
_STAGING_FOLDER = re.compile(r"\.(?<![^/]\.)(rsync-partial|~tmp~)/")
_ADDED_SUFFIX = re.compile(r"\.?(.*)[.:][A-Za-z]\w*")


@dataclass(slots=True)
class RunFiles:
    name: str
    logs: list[File] = field(default_factory=list)  # in the order that they were started
    configs: list[File] = field(default_factory=list)  # the projector's
    copies: dict[str, str] = field(default_factory=dict)  # each skipped copy, and what it repeats


class Source:
    """The files, runs or trees of runs given to a reader. With `wait`, they may come later."""

    def __init__(self, options: ReadOptions, *, wait: bool = False) -> None:
        self.roots = find_roots(options)
        for root in self.roots:
            is_link = len(self.roots) > 1 and root.store.local and os.path.islink(root.path)
            if not (root.exists or wait or is_link):  # a broken one is passed over, as in a tree
                raise LogNotFoundError(f"{root.name} does not exist")
        self.name = self.roots[0].name + (" and the other paths" if len(self.roots) > 1 else "")
        self.is_local = all(root.store.local for root in self.roots)
        self.sorter = LogSorter(options.limits)
        self.archives: list[str] = []  # the names of those in the folders, which are not opened

    @property
    def folder_name(self) -> str:
        """What to call the run ".", where that would say nothing."""
        root = self.roots[0]
        parts = re.split(r"[/\\]+", root.path if root.store.local else root.name.rstrip("/"))
        return "".join(parts[-1 - root.is_lone_file :][:1]) or "."

    def runs(
        self,
        report: DamageHandler,
        *,
        configs: bool = False,
        required: bool = True,
        meet: Callable[[File], None] | None = None,
    ) -> dict[str, RunFiles]:
        """Every run as it is now, in order. Those that are to be read go through `select`.

        With `configs`, a projector's config also makes a run. `meet` sees each file first.
        """
        faults: list[Damage] = []
        found: list[File] = []
        runs: dict[str, RunFiles] = {}

        self.archives = archives = []

        def wanted(name: str) -> bool:
            if "tfevents" not in name and ARCHIVE.search(name):
                archives.append(name)
            return "tfevents" in name or (configs and name == PROJECTOR_CONFIG)

        def run_of(file: File) -> RunFiles:
            name = file.folder
            return runs.get(name) or runs.setdefault(name, RunFiles(name))

        for root in self.roots:
            files, logs = self._list(root, wanted, faults.append), []
            files = [file for file in files if f"/{SCRATCH_PREFIX}" not in f"/{file.relative}"]
            for file in files:
                if meet:
                    meet(file)
                file.relative = _STAGING_FOLDER.sub("", file.relative)
                if configs and self._is_config(file):
                    run_of(file).configs.append(file)
                else:
                    logs.append(file)
            for log in self._logs_among(logs, root, faults.append):
                run_of(log).logs.append(log)
                found.append(log)
            found += files
        self.sorter.keep_only(found)
        for fault in faults:
            report(fault)
        if required and not found and not faults:
            verb = "holds" if len(self.roots) == 1 else "hold"
            raise LogNotFoundError(
                f"{self.name} {verb} no logs: no file below has 'tfevents' in its name"
            )
        return {name: runs[name] for name in sorted(runs, key=run_order)}

    def select(self, wanted: Callable[[str], bool], runs: dict[str, RunFiles]) -> list[RunFiles]:
        """Return the wanted runs, ready to be read."""
        chosen = [files for name, files in runs.items() if wanted(name)]
        self.sorter.put_in_order(chosen)
        return chosen

    def look_again(self, run: RunFiles, paths: Collection[str]) -> bool:
        """Bring some of a run's logs up to date. Return False if that takes a new listing."""
        logs = list(run.logs)
        for number, known in enumerate(logs):
            if known.path in paths and known.store.local:
                try:
                    logs[number] = known.store.file(known.path)
                except OSError:
                    return False
                logs[number].relative = known.relative
        # An empty file may turn out to be a copy, and a copy may outgrow its original.
        changed = [x for x in run.logs if x.path in paths]
        if (
            run.copies
            or len(changed) < len(paths)
            or not all(x.size and x.seekable for x in changed)
        ):
            return False
        run.logs = logs
        return True

    def _is_config(self, file: File) -> bool:
        named_alone = len(self.roots) == 1 and self.roots[0].is_lone_file
        return file.base_name == PROJECTOR_CONFIG or (named_alone and file.path.endswith(".pbtxt"))

    def _list(self, root: Root, wanted: Callable[[str], bool], report: DamageHandler) -> list[File]:
        """List a path's files. A broken archive among several paths is reported as damage."""
        try:
            return root.files(wanted, report)
        except InputError as error:
            if len(self.roots) == 1:
                raise
            report(Damage(root.name, 0, 0, Reason.UNREADABLE, str(error)))
            return []

    def _logs_among(self, files: list[File], root: Root, report: DamageHandler) -> list[File]:
        """Keep the files that are logs.

        A file that is named alone always is. Among several, as from `runs/*`, it may not be.
        """
        if not root.is_lone_file or not files:
            return self.sorter.logs_among(files, report)
        (file,) = files
        if len(self.roots) > 1 and file.seekable and not self.sorter.is_log(file):
            return []
        return self.sorter.unpack(file, report)


class LogSorter:
    """Tells logs from the notes, packs and copies that also have "tfevents" in their names."""

    def __init__(self, limits: Limits, *, bulk: bool = True) -> None:
        self._copies = CopyFinder(limits, bulk=bulk)
        self._packs: dict[object, tuple[object, list[File]]] = {}

    def keep_only(self, files: Iterable[File]) -> None:
        """Forget what is known of any other file."""
        keys = {file.key for file in files}
        self._copies.keep_only(keys)
        self._packs = {key: known for key, known in self._packs.items() if key in keys}

    def logs_among(self, found: Iterable[File], report: DamageHandler) -> list[File]:
        files = [file for file in found if has_log_name(file.base_name)]
        names = {file.relative for file in files}
        kept = (file for file in files if not self._is_note(file, names.__contains__))
        return [log for file in kept for log in self.unpack(file, report)]

    def is_log(self, file: File) -> bool:
        if not has_log_name(file.base_name):
            return self._starts_with_a_record(file)
        folder = file.path.removesuffix(file.base_name)
        return not self._is_note(file, lambda x: file.store.exists(folder + x.rpartition("/")[2]))

    def _is_note(self, file: File, exists: Callable[[str], bool]) -> bool:
        """Whether a file is another tool's note. The name alone cannot tell it from a backup."""
        name = file.base_name
        usual, stem = _NOTE.search(name), _ADDED_SUFFIX.fullmatch(name)
        if not (usual or (stem and exists(file.relative.removesuffix(name) + stem[1]))):
            return False
        (opening,) = self._copies.openings([file])
        if opening is None or ARCHIVE.search(name):
            return False
        return bool(diagnose(opening)) if usual else diagnose(opening) == TEXT

    def _starts_with_a_record(self, file: File) -> bool:
        return not diagnose(self._copies.openings([file])[0] or b"")

    def unpack(self, file: File, report: DamageHandler) -> list[File]:
        """Return the logs in an archive, or else the file itself."""
        is_archive = bool(ARCHIVE.search(file.relative))
        if not (is_archive or file.relative.endswith(_COMPRESSED)):
            return [file]
        stamp, members = self._packs.get(file.key, (None, []))
        if stamp == file.stamp:
            return members
        if self._starts_with_a_record(file):  # its writer was given such a suffix
            return [file]
        unpack: Callable[..., list[File]] = load("eventio.storage.packs").unpack
        try:
            members = unpack(
                file, is_archive, lambda x: has_log_name(x) and not _NOTE.search(x), report
            )
        except OSError as error:
            report(Damage(file.name, 0, 0, Reason.UNREADABLE, str(error)))
            return []
        self._packs[file.key] = None if file.fresh else file.stamp, members
        return members

    def put_in_order(self, runs: Iterable[RunFiles]) -> None:
        """Keep only the fullest of files that are copies, in the place of the simplest name."""
        runs = [run for run in runs if len(run.logs) > 1]
        for run in runs:
            run.logs.sort(key=lambda file: (not file.seekable, len(file.path), file.path))
        originals = self._copies.originals([[x for x in run.logs if x.size] for run in runs])
        for run in runs:
            kept: dict[object, File] = {}
            for file in run.logs:
                original = originals.get(file.key, file)
                kept.setdefault(original.key, dataclasses.replace(original, relative=file.relative))
                if original is not file:
                    run.copies[file.name] = original.name
            run.logs = sorted(kept.values(), key=lambda x: natural_key(x.base_name.lstrip(".")))


def has_log_name(name: str) -> bool:
    """macOS puts a "._" companion beside each file on a foreign disk, and in archives."""
    return "tfevents" in name and not name.startswith("._") and not name.endswith(".profile-empty")
