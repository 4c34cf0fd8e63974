"""Which runs must be read although a filter leaves them out.

A selected run may be a part of a training, inherit settings from the run around it, or go on from
an earlier job. Each run that is read may point to further ones, so this asks until none is left.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeVar

from eventio.loading.discovery import RunFiles
from eventio.loading.other_jobs import JobFinder
from eventio.model import parts
from eventio.model.run import Run, RunOutline
from eventio.model.selection import Selection

Known = TypeVar("Known", Run, RunOutline)


def with_relatives(
    runs: Mapping[str, Known],
    listed: Mapping[str, RunFiles],
    selection: Selection,
    job_finder: JobFinder,
    read: Callable[[set[str]], Mapping[str, Known]],
) -> dict[str, Known]:
    """Return the selected runs and their relatives, in order. `read` loads further ones."""
    runs = dict(runs)
    if selection.runs.everything:
        return runs
    needs_parts = {
        name for name, run in runs.items() if selection.whole_trainings or run.may_hold_a_restart
    }
    needs_parts.update(filter(selection.runs, parts.folders_of_splits(listed)))
    other_jobs: set[str] = set()

    def is_needed(name: str) -> bool:
        return name in other_jobs or selection.runs(name)

    while True:
        wanted = set(parts.relatives(runs, needs_parts, listed, is_needed))
        if not wanted and (wanted := job_finder.further_runs(runs, listed)):
            other_jobs |= wanted
            needs_parts |= wanted | set(filter(selection.runs, runs))
        if not wanted:
            return {name: runs[name] for name in listed if name in runs}
        runs |= read(wanted)
