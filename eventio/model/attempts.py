"""Which of a run's writers speak for it, and which runs are only a part of another."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from eventio.loading.holdings import Holdings
from eventio.loading.index import hparams_in
from eventio.loading.scanning.rows import Key
from eventio.model import metrics as roles, names as run_names
from eventio.model.writers import Writer, writers_of

_PROCESS = re.compile(r"tfevents\.[0-9]+\.(.+\.[0-9]+)\.[0-9]+")  # a host and a process id
_SOON = 60  # seconds


class Attempts(NamedTuple):
    latest: list[Writer]  # whose work no other has taken over
    restarts: list[Writer]  # the first writer of each
    is_starting: bool = False  # a new writer has yet to show what it replaces


def attempts_of(run: Holdings) -> Attempts:
    """An evaluation neither revives a dead training, nor finishes a live one."""
    if len(run.indexes) <= 1:
        return Attempts(writers_of(run.indexes), [])
    latest: list[Writer] = []
    restarts, is_starting = [], False
    for writer in sorted(dict.fromkeys(run.restarts.writers), key=lambda x: x.began):
        before = [x for x in latest if x.ended < writer.began]
        trained = [x for x in before if _advances(x)]
        is_starting = bool(trained) and not (writer.ending or writer.markers or _advances(writer))
        if any(writer.markers or _carries_on(writer, x) for x in trained):
            restarts.append(writer)
        else:
            before = [x for x in before if _gives_way(x, writer)]
        latest = [x for x in latest if x not in before] + [writer]
    return Attempts(latest, restarts, is_starting)


def _advances(writer: Writer) -> bool:
    return any(x.lowest_step < x.highest_step for x in writer.curves.values())


def _main_curve(writer: Writer) -> Key:
    """Its training loss, or else its longest curve."""

    def rank(key: Key) -> tuple[bool, bool, int]:
        rows = writer.curves[key].rows
        return rows > 1, roles.is_loss(key.tag) and not roles.is_held_out(key.tag), rows

    return max(writer.curves, key=rank)


def _carries_on(writer: Writer, other: Writer) -> bool:
    """A lone point at an earlier step is an evaluation's."""
    ours = writer.curves.get(key := _main_curve(other))
    return bool(ours and ours.highest_step > min(ours.lowest_step, other.curves[key].highest_step))


def _gives_way(other: Writer, writer: Writer) -> bool:
    """To a writer that is no restart of a training."""
    retried = not _advances(other) and (not other.curves or _main_curve(other) in writer.curves)
    return retried or bool(writer.markers) or bool(other.ending and not writer.ending)


def families(runs: Mapping[str, Holdings]) -> dict[str, list[Holdings]]:
    """Each run that is no sub-run, and then the sub-runs that its writers have made."""
    heads: dict[str, str] = {}
    for name in sorted(runs, key=lambda x: (x != ".", x.count("/"))):
        above = None if name == "." else run_names.owner(run_names.parent(name), runs)
        heads[name] = heads[above] if above and _is_part(runs[name], runs[above]) else name
    found = {name: [run] for name, run in runs.items() if heads[name] == name}
    for name, run in runs.items():
        if heads[name] != name:
            found[heads[name]].append(run)
    return {name: members for name, members in found.items() if members[0].files}


def _is_part(run: Holdings, above: Holdings) -> bool:
    """eventio's writers have an id. Others are told by their process, or else by their time."""
    if not (run.files and above.files):
        return bool(above.files)  # it has only embeddings
    ours, theirs = ({index.writer for index in x.indexes} for x in (run, above))
    if any(ours) or all(theirs):
        return bool(ours & theirs - {""})
    if hparams_in(run.indexes) is not None and not run_names.is_time_stamp(run.name):
        return False
    ours, theirs = (
        {match[1] for file in x.files if (match := _PROCESS.search(file.base_name))}
        for x in (run, above)
    )
    if ours and theirs:
        return bool(ours & theirs)
    began = min(index.began for index in run.indexes)
    return any(x.began <= began <= x.ended + _SOON for x in above.indexes)
