"""`status`: a run's state, pace and findings."""

from __future__ import annotations

import dataclasses
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from eventio.api.logs import Logs
from eventio.arrays import Array
from eventio.errors import InputError, NoMatchWarning, Reason, warn
from eventio.kinds.ending import FAILED, FINISHED, Ending
from eventio.loading.holdings import Holdings
from eventio.loading.paths import Paths
from eventio.model import metrics as roles, names as run_names
from eventio.model.attempts import families
from eventio.model.selection import NameFilter, Names
from eventio.queries.diagnosing.diagnosis import DEFAULT_RULES, Doctor, Examined, as_logs
from eventio.queries.diagnosing.findings import Finding, Rules
from eventio.queries.diagnosing.pace import pace_of, patience_with, total_in
from eventio.text import describe, no_such

RUNNING, QUIET = "running", "quiet"
STATES = FAILED, QUIET, RUNNING, FINISHED
NOT_READ = Reason.UNREADABLE, Reason.NOT_TFRECORD

_TREND_POINTS = 10


@dataclass(frozen=True, slots=True)
class RunStatus:
    """A run with its sub-runs. What the log does not tell is None.

    `state` is "finished", "failed", "running" or "quiet". `error` is the type of the exception
    that a failed one ended in. `metrics` has the last value of each chosen tag.
    """

    run: str
    state: str
    error: str | None
    step: int | None
    total: int | None
    seconds_since_last: float | None
    stale_seconds: float
    steps_per_second: float | None
    seconds_left: float | None
    restarts: int
    unreadable: bool
    metrics: dict[str, float]
    findings: list[Finding]
    _trends: dict[str, Array] = field(default_factory=dict, compare=False, repr=False)
    _is_starting: bool = field(default=False, compare=False, repr=False)


def status(
    path: Paths | Logs,
    *,
    stale: float | None = None,
    total: int | None = None,
    metrics: Names = None,
    rules: Rules = DEFAULT_RULES,
    **options: Any,
) -> list[RunStatus]:
    """Whether each run is alive, how far it is, and what has gone wrong. Trouble comes first.

    A run that has not ended is quiet after `stale` seconds without an event. `total` is the number
    of steps to come in all, `metrics` names the tags to show, and `options` are those of `Logs`.
    """
    monitor = Monitor(stale, total, metrics, rules)
    logs = as_logs(path, options)
    monitor.warn_if_unmatched(logs)
    return monitor.statuses(logs)


class _Known(NamedTuple):
    """A status but for the clock, and the runs that it was made from."""

    sources: list[object]
    status: RunStatus
    last_time: float


class Monitor:
    """Looks again only at the runs that have changed."""

    def __init__(
        self, stale: float | None, total: int | None, metrics: Names, rules: Rules
    ) -> None:
        for name, value in {"stale": stale, "total": total}.items():
            if value is not None and not (isinstance(value, int | float | np.number) and value > 0):
                raise InputError(f"{name} is {describe(value)}; use a number above 0")
        self._stale, self._total, self._rules = stale, total, rules
        self._metrics = None if metrics is None else NameFilter(metrics, "metrics")
        self._known: dict[str, _Known] = {}

    def warn_if_unmatched(self, logs: Logs) -> None:
        names = [NameFilter(self._rules.losses, "losses"), *filter(None, [self._metrics])]
        if not all(x.everything for x in names):
            with logs._tree.lock:
                tags = {tag for run in logs._tree.runs.values() for _, tag in run.series}
            for name in (name for x in names for name in x.unmatched(tags)):
                warn(NoMatchWarning(no_such("tag", name, sorted(tags))))

    def statuses(self, logs: Logs) -> list[RunStatus]:
        tree, known = logs._tree, {}
        with tree.lock:
            doctor = Doctor(self._rules, tree.runs.values())
            for name, runs in families(tree.runs).items():
                hparams = run_names.settings_of(name, tree.hparams)
                sources: list[object] = [hparams, *runs, *doctor.other_halves(name)]
                if not (before := self._known.get(name)) or before.sources != sources:
                    before = _Known(sources, *self._look_at(runs, doctor, hparams))
                known[name] = before
        self._known = known
        return self.now()

    def now(self) -> list[RunStatus]:
        """With no new look at the logs."""
        now = time.time()
        return sorted((_at(x.status, x.last_time, now) for x in self._known.values()), key=_urgency)

    def _look_at(
        self, runs: list[Holdings], doctor: Doctor, hparams: dict[str, Any]
    ) -> tuple[RunStatus, float]:
        members = [doctor.examine(run) for run in runs]
        ending, latest = _ending(members), [x for run in members for x in run.attempts.latest]
        step, rate = pace_of(latest, doctor.is_loss)
        total, curves = self._total or total_in(hparams, step), self._chosen(members, doctor)
        return RunStatus(
            run=runs[0].name,
            state=ending.outcome if ending else RUNNING,
            error=(ending.error or None) if ending else None,
            step=step,
            total=total,
            seconds_since_last=None,
            stale_seconds=self._stale or patience_with(runs),
            steps_per_second=rate,
            seconds_left=max(total - step, 0) / rate
            if total and rate and step is not None
            else None,
            restarts=max(len(run.attempts.restarts) for run in members),
            unreadable=any(x.reason in NOT_READ for run in runs for x in run.damage),
            metrics={name: float(values[-1]) for name, values in curves.items()},
            findings=[x for run in members for x in doctor.findings(run)],
            _is_starting=members[0].attempts.is_starting,
            _trends={name: _trend(values) for name, values in curves.items()},
        ), max([_just_begun(runs[0]), *(x.last_time for x in latest)])

    def _chosen(self, members: list[Examined], doctor: Doctor) -> dict[str, Array]:
        """A training loss and a validation loss lead, since a line has room for few."""
        wanted, head = self._metrics or doctor.is_loss, members[0].name
        traces = [x for run in members for x in run.scalars if wanted(x.tag)]
        if self._metrics is None:
            traces.sort(key=lambda x: (-len(x.steps), len(x.tag)))
            traces[1:] = sorted(traces[1:], key=lambda x: not roles.is_held_out(x.tag))
        return {
            x.tag if x.run == head else f"{x.run.removeprefix(head + '/')}: {x.tag}": x.values
            for x in traces
        }


def _ending(members: list[Examined]) -> Ending | None:
    """One rank's failure is the run's, even while the others wait for it."""
    writers = members[0].attempts.latest
    ids = {x.files[0].writer for x in writers} - {""}
    writers = writers + [
        x for y in members[1:] for x in y.attempts.latest if x.files[0].writer in ids
    ]
    endings = [writer.ending for writer in writers]
    failure = next((x for x in endings if x and x.outcome == FAILED), None)
    return failure or (endings[-1] if endings and all(endings) else None)


def _just_begun(run: Holdings) -> float:
    """When a file was made that has no header yet."""
    empty = (x for x in run.files if not x.size and x.store.local and isinstance(x.version, int))
    return max((cast(int, x.version) / 1e9 for x in empty), default=0.0)


def _at(status: RunStatus, last_time: float, now: float) -> RunStatus:
    age = max(now - last_time, 0) if last_time else None
    silent = status.state == RUNNING and (age is None or age > status.stale_seconds)
    state = QUIET if silent else status.state
    left = status.seconds_left if state == RUNNING else None
    return dataclasses.replace(status, state=state, seconds_since_last=age, seconds_left=left)


def _urgency(status: RunStatus) -> tuple[int, int]:
    lasting = any(not finding.recovered for finding in status.findings)
    trouble = 0 if lasting or status.state == FAILED else 1 if status.findings else 2
    return min(trouble, 1) if status.state == QUIET else trouble, STATES.index(status.state)


def _trend(values: Array) -> Array:
    """The mean of each of a few stretches."""
    size = min(_TREND_POINTS, len(values))
    bounds = np.arange(size + 1) * len(values) // size
    with np.errstate(all="ignore"):
        means: Array = np.add.reduceat(values, bounds[:-1]) / (bounds[1:] - bounds[:-1])
    return means
