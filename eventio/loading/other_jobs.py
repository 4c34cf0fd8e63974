"""Finding a training's other jobs among the paths that the user gave. No other path is opened."""

from __future__ import annotations

import dataclasses
import os
import re
from collections.abc import Mapping

from eventio.limits import Limits
from eventio.loading.discovery import RunFiles
from eventio.loading.indexer import index_opening
from eventio.loading.paths import Root
from eventio.model import job_names, parts
from eventio.model.contents import Key, LogFile
from eventio.model.job_names import Join
from eventio.model.jobs import Target
from eventio.model.metrics import metric_of
from eventio.model.names import TOP, ancestors
from eventio.model.run import Run, RunOutline
from eventio.storage import File, read_ahead

_OPENING_SIZE = 2048  # holds a file's link, and mostly its first scalars


def resolve_link(roots: list[Root], job: str, link: str) -> Target:
    """Return where a job's link leads, going by the paths' spelling alone."""
    job_parts = _split(job)
    home = max(
        (root for root in roots if job_parts[: len(_split(root.prefix))] == _split(root.prefix)),
        key=lambda root: len(root.prefix),
        default=roots[0],
    )
    is_absolute = "://" in link or os.path.isabs(link)
    target = [] if is_absolute else _location(home) + job_parts[len(_split(home.prefix)) :]
    for part in _split(link):
        target = target[:-1] if part == ".." else [*target, part]
    path = link if is_absolute else _spelled(home, target)
    for root in (home, *roots):
        location = _location(root)
        if location == (target if root.is_lone_file else target[: len(location)]):
            return Target("/".join(_split(root.prefix) + target[len(location) :]) or TOP, path)
    return Target(None, path)


def _split(path: str) -> list[str]:
    return [part for part in path.replace(os.sep, "/").split("/") if part not in ("", ".")]


def _location(root: Root) -> list[str]:
    folders = _split(root.path if root.store.local else root.name)
    return folders[:-1] if root.is_lone_file else folders


def _spelled(root: Root, folders: list[str]) -> str:
    path = "/".join(folders)
    if root.store.local:
        return path if os.name == "nt" else f"/{path}"
    return path.replace(":/", "://", 1)


@dataclasses.dataclass
class JobFinder:
    """Says which runs must be read although a filter leaves them out, as jobs of a selected one.

    To tell, it reads the opening of each other run. Namesakes whose curves all begin with the same
    steps cannot have resumed one another, and need not be read.
    """

    roots: list[Root]
    join: Join
    limits: Limits
    _openings: dict[str, tuple[object, LogFile | None]] = dataclasses.field(default_factory=dict)

    def further_runs(
        self, known: Mapping[str, Run | RunOutline], listed: Mapping[str, RunFiles]
    ) -> set[str]:
        if self.join is False or not known:
            return set()
        if listed.keys() <= known.keys():
            return set()
        openings = self._read_openings({x: run.logs[0] for x, run in listed.items() if run.logs})
        wanted = self._linked(known, openings) | self._namesakes_if_starts_differ(known, openings)
        if isinstance(self.join, re.Pattern):
            captures = {name: self._capture(name) for name in listed}
            ours = {captures[name] for name in known} - {None}
            wanted.update(name for name in listed if captures[name] in ours)
        wanted |= {name for name in listed if parts.could_be_part_of(name, wanted)}
        return (wanted & listed.keys()) - known.keys()

    def _capture(self, run: str) -> str | None:
        assert isinstance(self.join, re.Pattern)
        matches = filter(None, map(self.join.search, (run, *ancestors(run))))
        return next(map(job_names.captured, matches), None)

    def _read_openings(self, files: Mapping[str, File]) -> dict[str, LogFile | None]:
        def state(file: File) -> object:
            return file.path, file.inode, min(file.size, _OPENING_SIZE)

        new = {x: file for x, file in files.items() if self._openings.get(x, [0])[0] != state(file)}
        copies = (dataclasses.replace(file) for file in new.values())  # which may keep their heads
        for name, file in zip(new, read_ahead(copies, _OPENING_SIZE), strict=True):
            opening = index_opening(file, _OPENING_SIZE, self.limits) if file.seekable else None
            if (
                opening
                and file.size > _OPENING_SIZE
                and not (opening.link or _first_steps(opening))
            ):
                opening = None  # which tells nothing
            self._openings[name] = state(file), opening
        return {name: self._openings[name][1] for name in files}

    def _linked(
        self, known: Mapping[str, Run | RunOutline], openings: Mapping[str, LogFile | None]
    ) -> set[str]:
        """Return the folders that a known run links to, and the runs that link to a known one."""
        wanted, homes = set(), {x for name in known for x in (name, next(ancestors(name), name))}
        for name, opening in openings.items():
            in_opening = [opening.link] if opening and opening.link else []
            for link in known[name].links if name in known else in_opening:
                folder = resolve_link(self.roots, name, link.path).folder
                if folder and (name in known or folder in homes):
                    wanted |= {name, folder}
        return wanted

    def _namesakes_if_starts_differ(
        self, known: Mapping[str, Run | RunOutline], openings: Mapping[str, LogFile | None]
    ) -> set[str]:
        """Return the known runs' namesakes, if any among them begins later than another."""
        members: dict[str, list[str]] = {x: [] for run in known for x in job_names.families(run)}
        for name in openings:
            for family in members.keys() & job_names.families(name):
                members[family].append(name)
        wanted = set()
        for names in members.values():
            steps: dict[tuple[Key, int], set[int]] = {}
            for opening in filter(None, map(openings.get, names)):
                for key, step in _first_steps(opening).items():
                    steps.setdefault(key, set()).add(step)
            if any(len(x) > 1 for x in steps.values()) or not all(map(openings.get, names)):
                wanted.update(names)
        return wanted


def _first_steps(opening: LogFile) -> dict[tuple[Key, int], int]:
    """Return each curve's first two steps. The second tells a baseline from a fresh start."""
    return {
        (key, row): step
        for segment in reversed(opening.segments)
        for key, track in segment.tracks.items()
        if key.kind == "scalar" and not metric_of(key.tag).is_aside
        for row, step in enumerate(track.columns()[0][:2])
    }
