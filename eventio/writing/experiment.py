"""Deciding whether a call of `add_hparams` is about the same run, or about another trial."""

from __future__ import annotations

from collections.abc import Collection, Container
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from eventio.writing import late

if TYPE_CHECKING:
    from eventio.kinds.hparams import HParam
    from eventio.writing.survey import Survey

_PLACEHOLDERS = 0, -1


@dataclass(slots=True)
class Experiment:
    """A run's hyperparameters, and its metrics: the tags that only `add_hparams` has written."""

    hparams: dict[str, HParam] | None = None
    own_keys: set[str] = field(default_factory=set)  # the others are from earlier writers
    last_values: dict[str, float] = field(default_factory=dict)  # also of earlier curves
    metrics: dict[str, set[str]] = field(default_factory=dict)  # with the keys of their calls
    own_curves: dict[str, int] = field(default_factory=dict)  # their first steps
    earlier_curves: dict[str, int] = field(default_factory=dict)
    trials: dict[str, str] = field(default_factory=dict)  # names of sub-runs, by their hash
    latest_trial: str | None = None  # the sub-run that the last call went to

    def inherit(self, found: Survey, own_tags: Container[str]) -> None:
        self.hparams = found.hparams if self.hparams is None else self.hparams
        live = {x: last for x, last in found.last_scalars.items() if last is not None}
        self.last_values = live | self.last_values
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
        """Return whether a call is about this run: it repeats or adds settings, or resumes it."""
        changed = self.changes(values)
        is_ablation = any(set() < values.keys() < self.metrics.get(tag, set()) for tag in metrics)
        if is_ablation or self.own_keys.intersection(changed):
            return False
        own, earlier = self.own_curves, self.earlier_curves
        if not (changed and (metrics or self.metrics)):
            return True
        # Trials that share a folder have no curves, or curves of their own, or begin them anew.
        if own and earlier and metrics:
            return any(own[tag] > earlier[tag] for tag in own.keys() & earlier.keys())
        return bool(own or earlier)

    def rescored(self, values: dict[str, HParam], metrics: Collection[str]) -> list[str]:
        """Return the scored metrics that a call with new keys sets again, as a new trial would."""
        adds_keys = not values.keys() <= (self.hparams or {}).keys()
        scores = {x: self.last_values.get(x, 0) for x in metrics if adds_keys and x in self.metrics}
        return [tag for tag, score in scores.items() if score not in _PLACEHOLDERS]
