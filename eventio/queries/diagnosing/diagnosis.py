"""Every rule, over one training."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator

from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.model import divergence
from eventio.model.contents import Key
from eventio.model.metrics import Role, is_loss, main_curves
from eventio.model.selection import NameFilter
from eventio.model.series import Series, passes, standing
from eventio.model.training import Training
from eventio.queries.diagnosing.findings import DIVERGED, RESUME, SPIKE, Finding, Rules
from eventio.queries.diagnosing.gradients import find_gradients
from eventio.queries.diagnosing.non_finite import find_non_finite
from eventio.queries.diagnosing.overfit import find_overfit
from eventio.queries.diagnosing.pace import curves_of
from eventio.queries.diagnosing.resume import find_bad_resumes
from eventio.queries.diagnosing.slowdown import find_slowdown
from eventio.queries.diagnosing.spikes import find_spikes, follows_restart
from eventio.queries.diagnosing.tensors import Tensors

_SAME_EVENT = 20  # values between a jump and the divergence that it began


def standing_series(training: Training, kind: str) -> list[Series]:
    """Return a training's series without the points that a restart has abandoned."""
    found = map(standing, training.series(kind).values())
    return [series for series in found if len(series.steps)]


class Diagnoser:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._ignored = rules, NameFilter(rules.ignore or (), "ignore")
        self.losses = None if rules.losses is None else NameFilter(rules.losses, "losses")

    def is_loss(self, series: Series) -> bool:
        if self.losses is None:
            return series.metric.is_loss
        return series.is_named(self.losses) and not series.metric.is_of_one_tensor

    def findings(self, training: Training) -> list[Finding]:
        """Return what has gone wrong, by step."""
        scalars = standing_series(training, Scalar.kind)
        return each_event_once(self.all_findings(training, scalars), scalars)

    def all_findings(
        self, training: Training, scalars: list[Series], histograms: list[Series] | None = None
    ) -> list[Finding]:
        """Return every finding on the standing series, also several on one event."""
        if histograms is None:
            histograms = standing_series(training, Histogram.kind)
        scalars, histograms = self._watched(scalars), self._watched(histograms)
        tensors = [series for series in scalars if series.metric.is_of_one_tensor]
        scalars = [series for series in scalars if not series.metric.is_of_one_tensor]
        found = list(self._apply_rules(training, scalars, histograms, tensors))
        if diverged := divergence.of_main_loss(scalars, self.is_loss if self.losses else None):
            found.append(_as_finding(diverged, found, _restarts_of(training, diverged.series)))
        return sorted(found, key=lambda x: x.step)

    def ends_in_nan(self, scalars: list[Series]) -> list[divergence.Divergence]:
        """Return each main loss that ends in NaN or infinity, which `non-finite` tells of."""
        return divergence.main_losses_in_nan(self._watched(scalars), self.is_loss)

    def _watched(self, series: list[Series]) -> list[Series]:
        return (
            [x for x in series if not x.is_named(self._ignored)] if self._ignored.given else series
        )

    def _apply_rules(
        self,
        training: Training,
        scalars: list[Series],
        histograms: list[Series],
        of_tensors: list[Series],
    ) -> Iterator[Finding]:
        def of_each_rank(series: list[Series]) -> list[Series]:
            """Ranks that share a tag follow one another in its series."""
            has_ranks = len(training.history.current) > 1
            return [one for x in series for one in passes(x)] if has_ranks else series

        restarts_of = functools.partial(_restarts_of, training)
        yield from find_non_finite(
            of_each_rank(scalars), self._is_loss_or_gradient_norm, restarts_of
        )
        yield from find_non_finite(
            of_each_rank(histograms),
            lambda _: True,
            functools.partial(restarts_of, kind=Histogram.kind),
            histograms=True,
        )
        vital = list(filter(self._is_loss_or_gradient_norm, scalars))
        for series in [x for x in vital if not x.metric.repeats_another] or vital:
            yield from find_spikes(series, restarts_of(series), self._rules)
        losses = list(filter(self.is_loss, scalars))
        layers = [series for series in histograms if series.metric.is_gradient]
        tensors = Tensors(of_each_rank(of_tensors), restarts_of)
        layers += tensors.gradients
        yield from find_gradients(layers, losses, self._rules, tensors.negligible_gradient)
        yield from tensors.find_jumps()
        yield from tensors.find_non_finite(losses)
        if training.history.restarts:
            yield from find_bad_resumes(training, scalars, self.losses or is_loss)
        yield from find_overfit(losses, self._rules)
        if curves := curves_of(training.history.current):
            main = main_curves(curves, self.losses or is_loss)[-1].tag
            yield from (
                x
                for series in scalars
                if series.tag == main
                for x in find_slowdown(series, scalars)
            )

    def _is_loss_or_gradient_norm(self, series: Series) -> bool:
        return self.is_loss(series) or series.metric.role is Role.GRADIENT_NORM


def _row_of(series: Series, step: int) -> int:
    return int(series.steps.searchsorted(step))


def _restarts_of(training: Training, series: Series, kind: str = Scalar.kind) -> list[int]:
    return training.restart_steps(Key(kind, series.tag, series.own_tag))


def _as_finding(
    diverged: divergence.Divergence, others: list[Finding], restarts: list[int]
) -> Finding:
    """Describe a divergence. If it began with a spike that never came back, it has that step."""
    series = diverged.series
    row, words = int(series.steps.searchsorted(diverged.step)), diverged.words
    lasting = (x for x in others if (x.rule, x.tag, x.recovered) == (SPIKE, series.tag, False))
    near = (x.step for x in lasting if abs(series.steps.searchsorted(x.step) - row) <= _SAME_EVENT)
    step = diverged.step if diverged.is_zero else next(near, diverged.step)
    if follows_restart(series, restarts, row):
        words += ". That began just after a restart"
    return Finding(series.run, DIVERGED, series.tag, step, f"{series.tag!r} {words}", False)


def each_event_once(findings: list[Finding], scalars: list[Series]) -> list[Finding]:
    """Leave out the findings that only tell again what another one does."""
    findings = _without_spikes_of_divergence(findings)
    by_tag = {series.tag: series for series in scalars}
    for resume in [x for x in findings if x.rule == RESUME]:
        jumps = [
            x
            for x in findings
            if x.rule in (SPIKE, DIVERGED)
            and follows_restart(by_tag[x.tag], [resume.step], _row_of(by_tag[x.tag], x.step))
        ]
        told = resume
        for diverged in (x for x in jumps if x.rule == DIVERGED):
            message = f"{resume.message}. Since then {diverged.tag!r} has diverged"
            told = dataclasses.replace(resume, message=message, recovered=False)
        findings = [told if x is resume else x for x in findings if x not in jumps]
    return findings


def _without_spikes_of_divergence(findings: list[Finding]) -> list[Finding]:
    """Leave out the spike that a divergence began with, and the passing ones in its wake."""
    began = {x.tag: x.step for x in findings if x.rule == DIVERGED}

    def is_told(x: Finding) -> bool:
        return x.step == began[x.tag] or (x.step > began[x.tag] and x.recovered)

    return [x for x in findings if not (x.rule == SPIKE and x.tag in began and is_told(x))]
