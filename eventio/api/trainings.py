"""`summarize_trainings`: a few facts on each training."""

from __future__ import annotations

import collections
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from eventio.api.status import judge_trainings
from eventio.kinds.scalar import Scalar
from eventio.loading.options import Paths, ReadKeywords, takes_read_keywords
from eventio.model.divergence import divergence_of
from eventio.model.names import run_order
from eventio.model.training import Training
from eventio.pickling import public
from eventio.queries.diagnosing.findings import DEFAULT_RULES
from eventio.queries.diagnosing.statuses import Examiner

if TYPE_CHECKING:
    from typing_extensions import Unpack


@public
@dataclass(slots=True)
class TrainingSummary:
    """One training in a few facts.

    `run` is its name, and `tags` counts its tags by kind. `state`, `step` and `metrics` are those
    of `status`. `diverged` says how it has diverged, and is None if it has not.
    """

    run: str
    state: str
    step: int | None
    tags: dict[str, int]
    metrics: dict[str, float]
    diverged: str | None


@takes_read_keywords()
def summarize_trainings(path: Paths, **keywords: Unpack[ReadKeywords]) -> list[TrainingSummary]:
    """Sum each training up in a few facts, in the order of their names."""
    summaries = judge_trainings(path, keywords, _summary, None).by_training
    return [summaries[name] for name in sorted(summaries, key=run_order)]


def _summary(training: Training) -> TrainingSummary | None:
    if (examination := Examiner(None, None, None, DEFAULT_RULES).examine(training)) is None:
        return None
    status = examination.status_at(time.time())
    tags = {(run.part, *pair) for run in training.runs.values() for pair in run.all_tags()}
    kinds = collections.Counter(sorted(kind for _, kind, _ in tags))
    found = divergence_of(training.series(Scalar.kind).values())
    diverged = None if found is None else f"{found.series.tag!r} {found.words}"
    return TrainingSummary(
        status.run, status.state, status.step, dict(kinds), status.metrics, diverged
    )
