"""Every rule, over one training."""

from __future__ import annotations

from collections.abc import Iterator

from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.model.contents import Key
from eventio.model.metrics import Role
from eventio.model.selection import NameFilter
from eventio.model.series import Series, passes, take
from eventio.model.training import Training
from eventio.queries.diagnosing.findings import Finding, Rules
from eventio.queries.diagnosing.gradients import find_gradients
from eventio.queries.diagnosing.non_finite import find_non_finite
from eventio.queries.diagnosing.overfit import find_overfit
from eventio.queries.diagnosing.spikes import find_spikes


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

    def findings(self, training: Training, scalars: list[Series] | None = None) -> list[Finding]:
        """Return what has gone wrong, by step. A caller may already have the standing scalars."""
        scalars = standing_series(training, Scalar.kind) if scalars is None else scalars
        histograms = standing_series(training, Histogram.kind)
        if self._ignored.given:
            scalars = [x for x in scalars if not x.is_named(self._ignored)]
            histograms = [x for x in histograms if not x.is_named(self._ignored)]
        return sorted(self._apply_rules(training, scalars, histograms), key=lambda x: x.step)

    def _apply_rules(
        self, training: Training, scalars: list[Series], histograms: list[Series]
    ) -> Iterator[Finding]:
        def of_each_rank(series: list[Series]) -> list[Series]:
            """Ranks that share a tag follow one another in its series."""
            has_ranks = len(training.history.current) > 1
            return [one for x in series for one in passes(x)] if has_ranks else series

        yield from find_non_finite(of_each_rank(scalars), self._is_vital)
        yield from find_non_finite(of_each_rank(histograms), lambda _: True, histograms=True)
        for series in filter(self._is_vital, scalars):
            restarts = training.restart_steps(Key(Scalar.kind, series.tag, series.own_tag))
            yield from find_spikes(series, restarts, self._rules)
        losses = list(filter(self.is_loss, scalars))
        layers = [series for series in histograms if series.metric.is_gradient]
        yield from find_gradients(layers, losses, self._rules)
        yield from find_overfit(losses, self._rules)

    def _is_vital(self, series: Series) -> bool:
        return self.is_loss(series) or series.metric.role is Role.GRADIENT_NORM
