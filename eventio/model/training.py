"""`Training`: the runs that are one training. It is what counts as one seed, row or status line."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from eventio.kinds.recorded import Provenance
from eventio.model.attempts import Attempt, History, provenance_of
from eventio.model.contents import Key, Link, LogFile
from eventio.model.parts import SCORES_PREFIX, HParams, Part
from eventio.model.restarts import Restarts
from eventio.model.run import Run
from eventio.model.series import Series, by_step, changed
from eventio.model.writers import FilesByPart
from eventio.text import free_name

Span = tuple[float, float]  # a first and a last wall time

Answer = TypeVar("Answer")

RESTART, FORK = "restart", "fork"


class Lineage(NamedTuple):
    """The job folders of a training, and what it was forked from."""

    jobs: list[str]
    parent: str | None
    origin: str  # the training that its history begins with; forks have that in common


class Training:
    """A training in a snapshot. It is named after the folder that holds its parts.

    This class is one job folder. `JoinedTraining` puts several of them together.

    `members` are all its runs as they were read. They decide its restarts, even those that the
    reader's filter on runs leaves out. `runs` are the selected ones, with the restarts applied.
    """

    def __init__(
        self,
        name: str,
        members: Sequence[Run],
        parts: Mapping[str, Part],
        hparams: HParams,
        selected: Collection[str],
        keeps_replaced: bool,
    ) -> None:
        self.name, self.members, self.parts, self.hparams = name, members, parts, hparams
        self._answers: dict[Any, Any] = {}
        self.restarts: Restarts | None = None
        if not keeps_replaced and self._may_have_restarts():
            self.restarts = Restarts(self.history)
        self.runs = {run.name: self.with_restarts(run) for run in members if run.name in selected}

    def _may_have_restarts(self) -> bool:
        files = [file for run in self.members for file in run.files]
        if len(files) == 1 and not any(segment.marker for segment in files[0].segments):
            return False
        return len(self.history.writers) > 1

    def with_restarts(self, run: Run) -> Run:
        """Return a member as the training has it: as a part if it is one, and with its restarts."""
        part = self.parts.get(run.name)
        if part and part.holds_scores:  # each is one call's record, which no restart takes back
            return dataclasses.replace(run, part=part.prefix[:-1])
        if part or self.restarts:
            return dataclasses.replace(run, part=part.name if part else "", restarts=self.restarts)
        return run

    @property
    def files_by_part(self) -> FilesByPart:
        files: dict[str, Sequence[LogFile]] = {}
        for run in self.members:
            part = self.parts.get(run.name)
            if not (part and part.holds_scores):
                files[part.name if part else ""] = run.files
        return files

    @functools.cached_property
    def history(self) -> History:
        return History(self.files_by_part)

    @property
    def attempts(self) -> list[Attempt]:
        return [self.history.describe(writers) for writers in self.history.own_attempts]

    @property
    def provenance(self) -> Provenance:
        """The provenance of the attempt that trained last. A later evaluation's does not count."""
        attempts = self.history.own_attempts
        trained = [x for x in attempts if any(writer.advances for writer in x)] or attempts
        return provenance_of(trained[-1]) if trained else {}

    @property
    def lineage(self) -> Lineage:
        return Lineage([self.name], None, self.name)

    @property
    def is_only_a_copy(self) -> bool:
        """Whether it is a fork that has logged no curve yet, and so is no result of its own."""
        return False

    @property
    def folder_runs(self) -> list[str]:
        """The selected runs, by the names of their folders."""
        return list(self.runs)

    @property
    def is_wholly_selected(self) -> bool:
        return len(self.runs) == len(self.members)

    @property
    def sees_all_scalars(self) -> bool:
        """Whether the reader's filters have left every scalar in."""
        selection = self.members[0].selection
        return self.is_wholly_selected and selection.tags.everything and selection.steps is None

    @functools.cached_property
    def link(self) -> Link | None:
        for run in self.members:
            for file in run.files:
                if file.link and run.name == self.name:
                    return file.link
        return None

    @functools.cached_property
    def lifetime(self) -> Span:
        """The times of its first and its last event, or zeros if it records none."""
        timed = [file for run in self.members for file in run.files if file.began]
        files = [x for x in timed if not x.shows_no_work] or [x for x in timed if not x.ending][:1]
        return min((x.began for x in files), default=0), max((x.ended for x in files), default=0)

    def ask(self, question: Callable[..., Answer], *arguments: Any) -> Answer:
        """Return `question(self, *arguments)`. Since a training never changes, it is asked once."""
        if (question, arguments) not in self._answers:
            self._answers[question, arguments] = question(self, *arguments)
        answer: Answer = self._answers[question, arguments]
        return answer

    def attempts_in(self, run: str) -> list[Attempt]:
        """Describe each writer of one run by what it logged there."""
        own = History({"": self.runs[run].files})
        restarting = (x for attempt in self.history.restarted for x in attempt)
        in_restarts = {id(piece.segment) for writer in restarting for piece in writer.pieces}
        return [
            dataclasses.replace(
                own.describe([writer]),
                is_restart=any(id(piece.segment) in in_restarts for piece in writer.pieces),
            )
            for writer in own.writers
        ]

    def series(self, kind: str) -> dict[str, Series]:
        """Return the selected series of one kind, by their tags in the training."""
        found = (series for run in self.runs.values() for series in run.all_series(kind))
        return as_one_training(self.name, found, self.parts)

    def restart_steps(self, key: Key) -> list[int]:
        """Return the step at which each restart first logged a series, if it has."""
        steps = (self.history.first_step(attempt, key) for attempt in self.history.restarted)
        return [step for step in steps if step is not None]

    def marks(self, key: Key) -> list[tuple[int, str]]:
        """Return where a chart should mark a series: at each RESTART, and at the FORK."""
        fork = self.history.first_step(self.history.forked, key)
        restarts = [(step, RESTART) for step in self.restart_steps(key)]
        return restarts if fork is None else [(fork, FORK), *restarts]

    @property
    def spans(self) -> list[Span]:
        """When each writer logged its first and its last scalar."""
        files = [file for run in self.members for file in run.files]
        if len(files) == 1:
            groups = [files]
        else:
            groups = [[file for _, file in writer.files] for writer in self.history.writers]
        spans = (
            (min(x.points_span[0] for x in group), max(x.points_span[1] for x in group))
            for group in groups
        )
        return [span for span in spans if math.isfinite(span[0] + span[1])]

    def tags_to_load(self, *, was_examined: bool = False) -> set[Key]:
        """Return the series that were read without their columns, but turn out to be needed.

        Restarts need the main curve, whatever the filters say. And a filter may name a part's tag
        with the part in front, which is known to match only once the parts are.
        """
        missing = self.restarts.missing_columns() if self.restarts else set()
        if was_examined:  # as a possible job of another training
            missing = missing | self.history.missing
        needed = set()
        for run in self.members:
            is_selected = run.name in self.runs
            part = self.with_restarts(run).part
            if not (part or missing):
                continue
            for _, segment in run.segments:
                for key, track in segment.tracks.items():
                    is_named = is_selected and run.selection.has_series(key.kind, key.tag, part)
                    if track.steps is None and (is_named or key.in_part(part) in missing):
                        needed.add(key)
        return needed


def as_one_training(
    name: str, series_of_runs: Iterable[Series], parts: Mapping[str, Part]
) -> dict[str, Series]:
    """Return the series of a training's runs, each under the tag that it has in the training."""
    found: dict[str, Series] = {}
    scores: dict[str, list[Series]] = {}
    for series in sorted(series_of_runs, key=lambda x: x.run in parts):
        if (part := parts.get(series.run)) is None:
            found[series.tag] = series
        elif part.holds_scores:
            prefix = SCORES_PREFIX if series.tag in part.namesakes else ""
            scores.setdefault(prefix + series.tag, []).append(series)
        else:
            tag = free_name(f"{part.name}/{series.tag}", found, "parts/")
            found[tag] = changed(series, run=name, tag=tag, part=part.name)
    for tag, calls in scores.items():
        columns = zip(*((x.steps, x.values, x.wall_times) for x in calls), strict=True)
        steps, values, times = map(np.concatenate, columns)
        tag = free_name(tag, found, SCORES_PREFIX)
        found[tag] = by_step(Series(name, tag, steps, values, times))  # the last call's counts
    return found
