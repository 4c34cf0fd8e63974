"""`diagnose`: every rule, over every run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from eventio.api.logs import Logs
from eventio.errors import InputError, LogNotFoundError
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.loading.holdings import Holdings
from eventio.loading.paths import Paths
from eventio.model import metrics as roles, names as run_names
from eventio.model.attempts import Attempts, attempts_of
from eventio.model.selection import NameFilter
from eventio.queries.diagnosing.findings import Finding, Rules, Trace
from eventio.queries.diagnosing.gradients import find_gradients
from eventio.queries.diagnosing.non_finite import find_non_finite
from eventio.queries.diagnosing.overfit import find_overfit
from eventio.queries.diagnosing.spikes import find_spikes

DEFAULT_RULES = Rules()


def diagnose(path: Paths | Logs, *, rules: Rules = DEFAULT_RULES, **options: Any) -> list[Finding]:
    """What has gone wrong in some runs: NaN, spikes, overfitting and failing gradients.

    `options` are those of `Logs`. Findings come by run, and then by step.
    """
    tree = as_logs(path, options)._tree
    with tree.lock:
        doctor = Doctor(rules, tree.runs.values())
        return [x for run in tree.runs.values() for x in doctor.findings(doctor.examine(run))]


def as_logs(path: Paths | Logs, options: dict[str, Any]) -> Logs:
    """A folder with no logs must not pass for a healthy one."""
    if isinstance(path, Logs):
        for name in options:
            raise InputError(f"{name} applies to a path; give it to Logs instead")
        return path
    logs = Logs(path, **options)
    if not logs:
        what = "no such run" if logs._tree.listed else "no logs"
        raise LogNotFoundError(f"{what} in {logs._tree.source.name}")
    return logs


class Examined(NamedTuple):
    name: str
    attempts: Attempts
    scalars: list[Trace]
    histograms: list[Trace]


class Doctor:
    """For the runs as of one update. Use it under the tree's lock."""

    def __init__(self, rules: Rules, runs: Iterable[Holdings]) -> None:
        self._rules, self._ignored = rules, NameFilter(rules.ignore or (), "ignore")
        self.is_loss = roles.is_loss if rules.losses is None else NameFilter(rules.losses, "losses")
        self._runs = {run.name: run for run in runs}
        self._by_stem: dict[tuple[str, str], list[Holdings]] = {}
        for name, run in self._runs.items():
            self._by_stem.setdefault(_stem(name), []).append(run)

    def other_halves(self, name: str) -> list[Holdings]:
        """Of a folder for validation: those beside it for training, or else the run around it."""
        if not roles.is_held_out(name.rpartition("/")[2]):
            return []
        beside = [run for run in self._by_stem[_stem(name)] if run.name != name]
        around = self._runs.get(run_names.parent(name))
        return beside or ([around] if around else [])

    def examine(self, run: Holdings) -> Examined:
        attempts = attempts_of(run)
        traces: dict[str, list[Trace]] = {Scalar.kind: [], Histogram.kind: []}
        for key, curve in run.curves(traces):
            firsts = tuple(x.curves[key].first_step for x in attempts.restarts if key in x.curves)
            trace = Trace(run.name, key.tag, curve.steps, curve.numbers, firsts)
            trace = trace if curve.abandoned is None else trace.part(~curve.abandoned)
            if len(trace.steps):
                traces[key.kind].append(trace)
        return Examined(run.name, attempts, *traces.values())

    def findings(self, run: Examined) -> list[Finding]:
        return sorted(self._findings(run), key=lambda x: x.step)

    def _findings(self, run: Examined) -> Iterator[Finding]:
        scalars, histograms = ([x for x in y if not self._ignored(x.tag)] for y in run[2:])
        ranks = len(run.attempts.latest) > 1  # whose curves follow one another under one tag
        numbers, spreads = (
            [part for x in y for part in x.passes(1)] if ranks else y for y in (scalars, histograms)
        )
        yield from find_non_finite(numbers, self._is_vital)
        yield from find_non_finite(spreads, lambda tag: True, histograms=True)
        for trace in scalars:
            if self._is_vital(trace.tag):
                yield from find_spikes(trace, self._rules)
        losses = [x for x in scalars if self.is_loss(x.tag)]
        layers = [x for x in histograms if roles.is_gradient(x.tag)]
        yield from find_gradients(layers, losses, self._rules)
        for half in self.other_halves(run.name):
            losses += [x for x in self.examine(half).scalars if self.is_loss(x.tag)]
        yield from find_overfit(losses, run.name, self._rules)

    def _is_vital(self, tag: str) -> bool:
        return self.is_loss(tag) or roles.is_gradient_norm(tag)


def _stem(run: str) -> tuple[str, str]:
    return run_names.parent(run), roles.stem(run.rpartition("/")[2])
