"""Which folders are the jobs of one training, and which are forks.

A *job* is a folder with its parts. It has at most one *tie* to an earlier job, which comes from the
first of these that applies:

1. Its writer recorded a link, with `resume_from` or `fork_from`.
2. The reader's pattern `join` captures the same in both names.
3. It is evident. The names are alike (`job_names.py`), the job began after the other's last event,
   no setting that matters differs, and its main curve fits the other's (`evidence.py`). A wrong
   join is worse than none, so if two trainings fit equally well there is no tie.

Jobs that resume one another are one training, in the order that they began. Several may resume the
same job. They are retries, unless they ran at the same time or have parted; then each is a fork:

    job 0   0 ........ 1000
    job 1            950 . 1010                 died soon: job 2 is a retry, and replaces it
    job 2            950 .......... 2000
    job 3                           2000 ..... 3000     these two differ at length, so both are
    job 4                           2000 ..... 3000     forks, with the history of jobs 0 to 2
"""

from __future__ import annotations

import collections
import re
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.kinds.outcomes import FAILED
from eventio.model import evidence, job_names
from eventio.model.attempts import Follows, ending_of
from eventio.model.contents import Key
from eventio.model.evidence import Fit, Start
from eventio.model.job_names import Join
from eventio.model.settings import could_be_one_training
from eventio.model.training import Training
from eventio.text import some

# A job is a fork if it redoes, with other values, more than this share of the steps before it.
# A parent may have died just before its second checkpoint, and so have gone twice as far.
_REPEATED_OF_PARENT, _REPEATED_OF_SIBLING = 1.05, 0.5
_MOST_RIVALS = 20  # beyond which it is not worth looking for a better one


class Target(NamedTuple):
    """Where a link leads. `folder` is its name among the runs, or None if it lies outside them."""

    folder: str | None
    path: str


Resolver = Callable[[str, str], Target]  # given a job's name and the path in its link


class Tie(NamedTuple):
    earlier: str
    follows: Follows


class Chain(NamedTuple):
    """The jobs of a training, with how each follows those before it. A fork's own come last."""

    jobs: list[tuple[Training, Follows]]
    own_jobs: list[str]
    parent: str | None
    origin: str  # the training that its whole history begins with


class Ties:
    """The ties among some jobs. `problems` has a sentence on each tie that could not be made."""

    def __init__(
        self,
        jobs: Mapping[str, Training],
        join: Join,
        resolve: Resolver,
        known: Mapping[str, Tie] | None = None,
    ) -> None:
        """Find the ties, unless they are `known` already."""
        self._jobs, self._resolve = jobs, resolve
        self.by_job = dict(known or {})
        self._resumed_by: dict[str, list[str]] = collections.defaultdict(list)
        self._families: dict[str, list[str]] | None = None
        self._extents: dict[tuple[str, Key], Array] = {}  # by family, with the end as a last column
        self.problems: dict[str, str] = {}  # by job
        self.misfits: dict[str, str] = {}  # by job: one that it would resume, but for its level
        self.used_as_evidence: set[str] = set()  # the jobs whose curves had a say
        if join is False or known is not None:
            return
        groups = self._groups(join) if isinstance(join, re.Pattern) else {}
        is_alone = len(jobs) == 1
        open_cases = (
            name
            for name, job in jobs.items()
            if job.link or name in groups or (not is_alone and job.ask(evidence.may_be_a_resume))
        )
        for name in sorted(open_cases, key=self._began):
            if jobs[name].link:
                self._follow_link(name)
            elif name in groups:
                self._follow_pattern(name, groups[name])
            else:
                self._follow_evidence(name)
        for name in [name for name in self.by_job if self._only_looked_back(name)]:
            self.by_job[name] = Tie(self.by_job[name].earlier, Follows.FORKS)

    def _began(self, name: str) -> float:
        return self._jobs[name].lifetime[0]

    def _came_after(self, name: str, other: str) -> bool:
        return self._began(name) > self._jobs[other].lifetime[1] > 0

    def _follow_link(self, name: str) -> None:
        link = self._jobs[name].link
        assert link
        folder, path = self._resolve(name, link.path)
        what = f"run {name!r} {'was forked' if link.is_fork else 'goes on'} from {path}"
        if folder == name:
            return
        if folder is None or folder not in self._jobs:
            advice = "which holds no logs" if folder else "which was not read: give that path too"
            if not any(file.is_merged for run in self._jobs[name].members for file in run.files):
                self.problems[name] = f"{what}, {advice}. Its earlier history is missing"
        elif name in self._ancestry(folder):
            self.problems[name] = f"{what}, which leads back to it. Its earlier history is missing"
        else:
            start = self._jobs[name].ask(evidence.start_of)
            folder = self._job_that_reached(folder, name, start)
            went_on = self._began(folder) < self._began(name) < self._jobs[folder].lifetime[1]
            if link.is_fork or (went_on and self._last_step(folder) > self._last_step(name)):
                self.by_job[name] = Tie(folder, Follows.FORKS)
            else:
                self._resume(name, folder, start)

    def _last_step(self, name: str) -> float:
        return self._jobs[name].ask(evidence.last_step)

    def _job_that_reached(self, linked: str, name: str, start: Start | None) -> str:
        """Return the job that a link means. It may name a whole training by an earlier job."""
        markers = (x.marker.step for x in self._jobs[name].history.writers if x.marker)
        step = start.step - 3 * start.own_stride if start else min(markers, default=0) - 1
        if self._last_step(linked) >= step:
            return linked
        ended = (x for x in self._with_successors(linked) if self._began(x) < self._began(name))
        return next((x for x in ended if self._last_step(x) >= step), linked)

    def _only_looked_back(self, name: str) -> bool:
        """Whether an unlinked job went back into a finished one, and finished well short of it."""
        earlier, follows = self.by_job[name]
        if self._jobs[name].link or name not in self._resumed_by.get(earlier, ())[-1:]:
            return False
        is_last = follows is Follows.RESUMES and not self._resumed_by.get(name)
        are_finished = is_last and self._has_finished(name) and self._has_finished(earlier)
        return are_finished and self._last_step(name) < 0.9 * self._last_step(earlier)

    def _groups(self, join: re.Pattern[str]) -> dict[str, list[str]]:
        """Return for each job that the pattern matches all with the same capture, in order."""
        by_capture: dict[str, list[str]] = {}
        for name in sorted(filter(join.search, self._jobs), key=self._began):
            match = join.search(name)
            assert match
            by_capture.setdefault(job_names.captured(match), []).append(name)
        return {name: group for group in by_capture.values() for name in group}

    def _follow_pattern(self, name: str, group: list[str]) -> None:
        if place := group.index(name):
            earlier = group[place - 1]
            if name not in self._ancestry(earlier):
                follows = Follows.RESUMES if self._came_after(name, earlier) else Follows.BESIDE
                self.by_job[name] = Tie(earlier, follows)

    def _follow_evidence(self, name: str) -> None:
        job = self._jobs[name]
        self.used_as_evidence.add(name)
        if not ((start := job.ask(evidence.start_of)) and start.own_stride):
            return  # one point is no evidence, since a fresh run's first may come late too
        ranks: dict[str, tuple[Fit, int]] = {}
        for other in self._candidates(name, start):
            is_possible = could_be_one_training(self._jobs[other].hparams, job.hparams)
            if is_possible:
                self.misfits.setdefault(name, other)
            if is_possible and (fit := self._fit(other, name, start)):
                if name not in self._ancestry(other):
                    ranks[other] = fit, -job_names.differences(name, other)
                if len(ranks) > _MOST_RIVALS:
                    break
        if ranks:
            del self.misfits[name]
        best = max(ranks.values(), default=None)
        # Of the jobs of one training, the latest that fits has written the checkpoint.
        fitting = sorted((other for other in ranks if ranks[other] == best), key=self._began)
        rivals = list({self._first_job(other): other for other in fitting}.values())
        if len(rivals) == 1:
            self._resume(name, rivals[0], start, is_evident=True)
            self._take_in_false_starts(rivals[0], name, start)
        elif rivals:
            pattern = job_names.pattern_for([rivals[-1], name])
            self.problems[name] = (
                f"run {name!r} may go on from any of {some(rivals)}, so it is joined to none; "
                f"--join '{pattern}', or that pattern as join=, joins it to {rivals[-1]!r}"
            )

    def _take_in_false_starts(self, earlier: str, name: str, start: Start) -> None:
        """Add the jobs between two joined ones that died before they had trained."""
        shared = (x for x in job_names.families(name) if x in job_names.families(earlier))
        family = next(x for x in shared if (x, start.key) in self._extents)
        assert self._families
        ends = self._extents[family, start.key][:, 3]
        is_between = (ends > self._jobs[earlier].lifetime[1]) & (ends < self._began(name))
        for other in (self._families[family][row] for row in np.flatnonzero(is_between)):
            job = self._jobs[other]
            is_free = not (job.link or other in self.by_job) and self._came_after(other, earlier)
            fits = is_free and could_be_one_training(job.hparams, self._jobs[name].hparams)
            if fits and evidence.died_at_its_start(job, start):
                self.by_job[other] = Tie(earlier, Follows.RESUMES)

    def _candidates(self, name: str, start: Start) -> list[str]:
        """Return the namesakes that had ended when a job began and cover its step, latest first."""
        if self._families is None:
            self._families = collections.defaultdict(list)
            for other in self._jobs:
                for family in job_names.families(other):
                    self._families[family].append(other)
        for family in job_names.families(name):
            members = self._families[family]
            if (family, start.key) not in self._extents:
                jobs = map(self._jobs.__getitem__, members)
                rows = [(*x.ask(evidence.extent_of, start.key), x.lifetime[1]) for x in jobs]
                self._extents[family, start.key] = np.array(rows, float)
            extents, ends = np.split(self._extents[family, start.key], [3], axis=1)
            if (had_ended := (ends[:, 0] > 0) & (ends[:, 0] < self._began(name))).any():
                rows_found = np.flatnonzero(had_ended & evidence.cover(extents, start))
                return [members[row] for row in rows_found[(-ends[rows_found, 0]).argsort()]]
        return []

    def _curves(self, start: Start, *names: str) -> list[evidence.Curve]:
        """Return the jobs' main curves, or none unless all of them have one."""
        self.used_as_evidence.update(names)
        curves = [self._jobs[name].ask(evidence.curve_of, start.key) for name in names]
        return [] if None in curves else [curve for curve in curves if curve]

    def _fit(self, earlier: str, later: str, start: Start) -> Fit:
        curves = self._curves(start, earlier, later)
        return evidence.fit(curves[0], curves[1], start.step) if curves else Fit.NONE

    def _have_parted(self, earlier: str, later: str, start: Start | None, share: float) -> bool:
        if start and (curves := self._curves(start, earlier, later)):
            return evidence.have_parted(curves[0], curves[1], start.step, share)
        return False

    def _has_finished(self, name: str) -> bool:
        """Whether a job ended of its own accord, as it also does when it stops early."""
        ending = ending_of(self._jobs[name].history.current)
        return bool(ending and ending.outcome != FAILED and not ending.error)

    def _finished_with_other_settings(self, sibling: str, name: str) -> bool:
        """Whether a sibling was another trial from the same checkpoint, and so no failed try."""
        is_alike = could_be_one_training(self._jobs[sibling].hparams, self._jobs[name].hparams)
        return not is_alike and self._has_finished(sibling)

    def _resume(
        self, name: str, earlier: str, start: Start | None, *, is_evident: bool = False
    ) -> None:
        """Tie a job to the one that it resumed, unless it turns out to be one of several forks."""
        siblings = self._resumed_by[earlier]
        rivals = [
            sibling
            for sibling in siblings
            if any(
                not self._came_after(name, other)
                or self._finished_with_other_settings(other, name)
                or self._have_parted(other, name, start, _REPEATED_OF_SIBLING)
                for other in self._with_successors(sibling)
            )
        ]
        for rival in rivals:
            self.by_job[rival] = Tie(earlier, Follows.FORKS)
        left_it = is_evident and self._have_parted(earlier, name, start, _REPEATED_OF_PARENT)
        # A retry of one of the forks goes on with that fork.
        retried = [
            x for x in siblings if x not in rivals and self.by_job[x].follows is Follows.FORKS
        ]
        if retried:
            self.by_job[name] = Tie(retried[-1], Follows.RESUMES)
            self._resumed_by[retried[-1]].append(name)
        else:
            self.by_job[name] = Tie(
                earlier, Follows.FORKS if rivals or left_it else Follows.RESUMES
            )
            siblings.append(name)

    def _with_successors(self, name: str) -> list[str]:
        """Return a job and those that have carried it on."""
        found = [name]
        for job in found:
            later = self._resumed_by.get(job, ())
            found += [x for x in later if self.by_job[x].follows is not Follows.FORKS]
        return found

    def _ancestry(self, name: str) -> list[str]:
        """Return a job, the one that it is tied to, and so on."""
        names = [name]
        while tie := self.by_job.get(names[-1]):
            names.append(tie.earlier)
        return names

    def _first_job(self, name: str) -> str:
        while (tie := self.by_job.get(name)) and tie.follows is not Follows.FORKS:
            name = tie.earlier
        return name

    def chains(self) -> dict[str, Chain]:
        """Return, by name, the trainings that are more than one job alone."""

        def in_order(name: str) -> tuple[float, int]:  # whatever the hosts' clocks say
            ancestry = self._ancestry(name)
            return max(map(self._began, ancestry)), len(ancestry)

        own_jobs: dict[str, list[str]] = {}
        for name in sorted(self.by_job, key=in_order):
            jobs = own_jobs.setdefault(first := self._first_job(name), [first])
            if name != first:
                jobs.append(name)
        chains = {}
        for first, names in own_jobs.items():
            ancestry, tie = self._ancestry(first), self.by_job.get(first)
            jobs_and_ties = [
                (self._jobs[x], self.by_job[x].follows if x in self.by_job else Follows.BESIDE)
                for x in [*ancestry[:0:-1], *names]
            ]
            parent = self._first_job(tie.earlier) if tie else None
            chains[first] = Chain(jobs_and_ties, names, parent, ancestry[-1])
        return chains


def late_curve(job: Training) -> Key | None:
    """Return a job's main curve if it may begin so late that the job goes on from another."""
    if not job.ask(evidence.may_be_a_resume):
        return None
    start = job.ask(evidence.start_of)
    return start.key if start else next(iter(job.history.missing), None)


def jobs_in_question(
    jobs: Collection[str],
    late: Collection[str],
    links: Mapping[str, str],
    join: Join,
    resolve: Resolver,
) -> set[str]:
    """Return the jobs that `Ties` would look at, given those with a `late_curve` or a link."""
    if join is False:
        return set()
    found = {*links, *(resolve(name, path).folder for name, path in links.items())}
    if join:
        found.update(name for name in jobs if join.search(name))
    members: dict[str, list[str]] = {
        family: [] for name in late if name not in links for family in job_names.families(name)
    }
    if members:
        for name in jobs:
            for family in members.keys() & job_names.families(name):
                members[family].append(name)
    found.update(name for names in members.values() if len(names) > 1 for name in names)
    return {name for name in jobs if name in found}


def sharing_history(ties: Mapping[str, Tie]) -> list[list[str]]:
    """Return the tied jobs in groups, each of which goes back to one first job."""
    groups: dict[str, list[str]] = {}
    for name in ties:
        origin = name
        while origin in ties:
            origin = ties[origin].earlier
        groups.setdefault(origin, [origin]).append(name)
    return list(groups.values())
