"""A training that lies in several job folders, or that has its first history from a parent.

The files of each part are put in a row, job after job, as if they lay in one folder. That makes a
*whole run* for each part, to which the usual rules on restarts apply. Nothing is copied.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from eventio.kinds.entry import Entry
from eventio.limits import Limits
from eventio.model.attempts import History
from eventio.model.jobs import Chain
from eventio.model.names import below
from eventio.model.parts import Part
from eventio.model.run import Run
from eventio.model.training import Lineage, Training
from eventio.model.values import Place


class JoinedTraining(Training):
    """It is named after its first job, and its `runs` are the whole runs. Later settings win."""

    def __init__(self, name: str, chain: Chain, keeps_replaced: bool) -> None:
        self.chain = chain
        self.history = History(*((job.files_by_part, follows) for job, follows in chain.jobs))
        by_part: dict[str, list[Run]] = {}
        members, parts, selected = list[Run](), dict[str, Part](), set[str]()
        for job, _ in chain.jobs:
            is_own = job.name in chain.own_jobs
            for run in job.members:
                part, whole_name = job.parts.get(run.name), run.name
                if not (part and part.holds_scores):
                    by_part.setdefault(part.name if part else "", []).append(run)
                    whole_name = below(name, part.name if part else "")
                elif is_own:  # a parent's final scores are not its fork's
                    members.append(run)
                if part:
                    parts[whole_name] = part._replace(training=name)
                if is_own and run.name in job.runs:
                    selected.add(whole_name)
        members[:0] = [_whole_run(below(name, part), runs) for part, runs in by_part.items()]
        if any(job.is_wholly_selected for job, _ in chain.jobs if job.name in chain.own_jobs):
            selected = {run.name for run in members}
        hparams = {key: x for job, _ in chain.jobs for key, x in job.hparams.items()}
        # What its parent logged after the fork is never a fork's.
        keeps_replaced = keeps_replaced and chain.parent is None
        super().__init__(name, members, parts, hparams, selected, keeps_replaced)

    @property
    def lineage(self) -> Lineage:
        return Lineage(self.chain.own_jobs, self.chain.parent, self.chain.origin)

    @property
    def is_only_a_copy(self) -> bool:
        own = (job for job, _ in self.chain.jobs if job.name in self.chain.own_jobs)
        has_curves = any(run.curve_tags for job in own for run in job.members)
        return self.chain.parent is not None and not has_curves

    @property
    def folder_runs(self) -> list[str]:
        jobs = (job for job, _ in self.chain.jobs if job.name in self.chain.own_jobs)
        return [run for job in jobs for run in job.runs]


def _whole_run(name: str, runs: list[Run]) -> Run:
    return Run(
        name,
        [file for run in runs for file in run.files],
        runs[0].selection,
        _SourcesInRow(runs),
        [embedding for run in runs for embedding in run.all_embeddings],
        [damage for run in runs for damage in run.damage],
        is_shared=True,
    )


class _SourcesInRow(NamedTuple):
    """Reads the entries of several runs, whose files are numbered through."""

    runs: Sequence[Run]

    @property
    def limits(self) -> Limits:
        return self.runs[0].source.limits

    def reader(self) -> Callable[[Place], Entry]:
        firsts = [0, *itertools.accumulate(len(run.files) for run in self.runs)]
        readers = [run.source.reader() for run in self.runs]

        def read(place: Place) -> Entry:
            number = bisect.bisect_right(firsts, place.file) - 1
            return readers[number](place._replace(file=place.file - firsts[number]))

        return read
