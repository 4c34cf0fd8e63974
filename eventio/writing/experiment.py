"""Whether a call of `add_hparams` speaks of a run again, or of another trial."""

from __future__ import annotations

from collections.abc import Collection, Container
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eventio.writing import late

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam
    from eventio.writing.survey import Survey


@dataclass(slots=True)
class Experiment:
    """A run's hyperparameters, and its metrics: the tags that only `add_hparams` has written."""

    hparams: dict[str, HParam] | None = None
    own_keys: set[str] = field(default_factory=set)  # the others are from earlier writers
    last_values: dict[str, float] = field(default_factory=dict)  # of metrics, and earlier curves
    metrics: dict[str, set[str]] = field(default_factory=dict)  # with the keys of their calls
    own_curves: dict[str, int] = field(default_factory=dict)  # their first steps
    earlier_curves: dict[str, int] = field(default_factory=dict)
    trials: dict[str, str] = field(default_factory=dict)  # names of sub-runs, by their hash
    latest_trial: str | None = None  # the sub-run that the last call went to

    def inherit(self, found: Survey, own_tags: Container[str]) -> None:
        self.hparams = found.hparams if self.hparams is None else self.hparams
        self.last_values = found.last_scalars | self.last_values
        self.earlier_curves = found.curves
        for tag in found.last_scalars:
            if tag not in found.curves and tag not in own_tags:
                self.metrics[tag] = set()

    def add(self, values: dict[str, HParam]) -> None:
        self.hparams = (self.hparams or {}) | values
        self.own_keys |= values.keys()

    def note_point(self, tag: str, step: int) -> None:
        self.metrics.pop(tag, None)
        self.own_curves.setdefault(tag, step)

    def note_metric(self, tag: str, keys: set[str], value: float) -> None:
        self.own_curves.pop(tag, None)
        self.metrics[tag], self.last_values[tag] = keys, value

    def changes(self, values: dict[str, HParam]) -> list[str]:
        return late.hparams.differing(self.hparams or {}, values)

    def has(self, values: dict[str, HParam]) -> bool:
        known = self.hparams
        return known is not None and values.keys() <= known.keys() and not self.changes(values)

    def takes(self, values: dict[str, HParam], metrics: Collection[str]) -> bool:
        """Whether a call is about this run: it repeats or adds to its settings, or resumes it."""
        changed = self.changes(values)
        # To score again without one of the keys is an ablation, and no update.
        scored_keys = {key for tag in metrics for key in self.metrics.get(tag, ())}
        if self.own_keys.intersection(changed) or not scored_keys <= values.keys():
            return False
        return not (changed and metrics) or self._resumes()

    def _resumes(self) -> bool:
        """Trials that share a folder have no curves, or each begin them anew."""
        own, earlier = self.own_curves, self.earlier_curves
        shared = own.keys() & earlier.keys()
        return any(own[x] > earlier[x] for x in shared) if shared else bool(own or earlier)
