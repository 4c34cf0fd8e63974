"""Every rule, over one training."""

from __future__ import annotations

from collections.abc import Iterator

from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.model import divergence
from eventio.model.contents import Key
from eventio.model.metrics import Role, main_curve
from eventio.model.selection import NameFilter
from eventio.model.series import Series, passes, take
from eventio.model.training import Training
from eventio.queries.diagnosing.findings import DIVERGED, SPIKE, Finding, Rules
from eventio.queries.diagnosing.gradients import find_gradients
from eventio.queries.diagnosing.non_finite import find_non_finite
from eventio.queries.diagnosing.overfit import find_overfit
from eventio.queries.diagnosing.pace import curves_of
from eventio.queries.diagnosing.slowdown import find_slowdown
from eventio.queries.diagnosing.spikes import find_spikes

_SAME_EVENT = 20  # values between a jump and the divergence that it began


def standing_series(training: Training, kind: str) -> list[Series]:
    """Return a training's series without the points that a restart has abandoned."""
    found = (
        x if x.abandoned is None else take(x, ~x.abandoned) for x in training.series(kind).values()
    )
    return [series for series in found if len(series.steps)]


class Diagnoser:
    def __init__(self, rules: Rules) -> None:
        self._rules, self._ignored = rules, NameFilter(rules.ignore or (), "ignore")
        self._losses = None if rules.losses is None else NameFilter(rules.losses, "losses")

    def is_loss(self, series: Series) -> bool:
        return series.metric.is_loss if self._losses is None else series.is_named(self._losses)

    def findings(self, training: Training) -> list[Finding]:
        """Return what has gone wrong, by step."""
        return folded(self.all_findings(training, standing_series(training, Scalar.kind)))

    def all_findings(self, training: Training, scalars: list[Series]) -> list[Finding]:
        """Also return the spike that began a divergence, given the standing scalars."""
        histograms = standing_series(training, Histogram.kind)
        diverged = divergence.of_main_loss(scalars, self.is_loss)
        if self._ignored.given:
            scalars = [x for x in scalars if not x.is_named(self._ignored)]
            histograms = [x for x in histograms if not x.is_named(self._ignored)]
        found = list(self._apply_rules(training, scalars, histograms))
        if diverged and not (self._ignored.given and diverged.series.is_named(self._ignored)):
            found.append(_as_finding(diverged, found))
        return sorted(found, key=lambda x: x.step)

    def _apply_rules(
        self, training: Training, scalars: list[Series], histograms: list[Series]
    ) -> Iterator[Finding]:
        def of_each_rank(series: list[Series]) -> list[Series]:
            """Ranks that share a tag follow one another in its series."""
            has_ranks = len(training.history.current) > 1
            return [one for x in series for one in passes(x)] if has_ranks else series

        def restarts_of(series: Series, kind: str = Scalar.kind) -> list[int]:
            return training.restart_steps(Key(kind, series.tag, series.own_tag))

        yield from find_non_finite(of_each_rank(scalars), self._is_vital, restarts_of)
        yield from find_non_finite(
            of_each_rank(histograms),
            lambda _: True,
            lambda series: restarts_of(series, Histogram.kind),
            histograms=True,
        )
        vital = list(filter(self._is_vital, scalars))
        for series in [x for x in vital if not x.metric.repeats_another] or vital:
            yield from find_spikes(series, restarts_of(series), self._rules)
        losses = list(filter(self.is_loss, scalars))
        layers = [series for series in histograms if series.metric.is_gradient]
        yield from find_gradients(layers, losses, self._rules)
        yield from find_overfit(losses, self._rules)
        if curves := curves_of(training.history.current):
            main = main_curve(curves).tag
            yield from (
                x for series in scalars if series.tag == main for x in find_slowdown(series)
            )

    def _is_vital(self, series: Series) -> bool:
        return self.is_loss(series) or series.metric.role is Role.GRADIENT_NORM


def _as_finding(diverged: divergence.Divergence, others: list[Finding]) -> Finding:
    """Describe a divergence. If it began with a jump, that gives its step and its first words."""
    series, step = diverged.series, diverged.step
    message = f"{series.tag!r} {diverged.words}"
    for other in others:
        if (other.rule, other.tag, other.recovered) == (SPIKE, series.tag, False):
            rows = series.steps.searchsorted([other.step, diverged.step])
            if abs(rows[1] - rows[0]) <= _SAME_EVENT and not diverged.is_zero:
                step, message = (
                    other.step,
                    f"{other.message.partition('. It ')[0]}. It {diverged.words}",
                )
    return Finding(series.run, DIVERGED, series.tag, step, message, False)


def folded(findings: list[Finding]) -> list[Finding]:
    """Leave out the spike that a divergence began with, and the passing ones in its wake."""
    began = {x.tag: x.step for x in findings if x.rule == DIVERGED}

    def is_told(x: Finding) -> bool:
        return x.step == began[x.tag] or (x.step > began[x.tag] and x.recovered)

    return [x for x in findings if not (x.rule == SPIKE and x.tag in began and is_told(x))]
