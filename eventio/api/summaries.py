"""Loading only what `eventio compare` needs, so that its memory does not grow with the points."""

from __future__ import annotations

import functools
from typing import NamedTuple

from eventio.api.logs import warn_of_replaced
from eventio.api.table import ScalarTable
from eventio.kinds.scalar import Scalar
from eventio.loading.batches import Batches
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions
from eventio.model.parts import HParams
from eventio.model.run import Replaced
from eventio.model.selection import NameFilter, Names
from eventio.model.series import Series, last_point
from eventio.model.snapshot import Snapshot
from eventio.model.table import Table
from eventio.model.training import Training
from eventio.queries.conditions import Outcome
from eventio.queries.selecting import outcome_of
from eventio.queries.smoothing import check_weight, smooth
from eventio.queries.summaries import Summarizer, Summary


class _Summed(NamedTuple):
    summary: Summary
    last_points: list[Series]
    settings: HParams | None  # None if it has none, or is no row of its own
    replaced: dict[str, Replaced]  # by run


def load_summaries(
    options: ReadOptions, summarizer: Summarizer, shown: Names, weight: float
) -> tuple[ScalarTable, dict[str, Summary]]:
    """Return a table by training with the last point of each curve, and each one's summary.

    `shown` names the tags that will be columns, and `weight` smooths them.
    """
    check_weight(weight)
    work = functools.partial(_sum_up, summarizer, NameFilter(shown, "tags"), weight)
    batches = Batches(Loader(options), work)
    results = batches.results
    replaced = {run: x for result in results.values() for run, x in result.replaced.items()}
    warn_of_replaced({run: x.unmarked for run, x in replaced.items()})
    table = Table(
        {(name, x.tag): x for name, result in results.items() for x in result.last_points},
        {name: x.settings for name, x in results.items() if x.settings is not None},
        sum(x.total for x in replaced.values()),
        folder=batches.loader.source.folder_name,
        lineages=batches.lineages,
    )
    batches.warn_if_unmatched(bool(table.series))
    return ScalarTable.wrapping(table), {name: x.summary for name, x in results.items()}


def load_outcomes(path: Paths, keywords: ReadKeywords) -> dict[str, Outcome]:
    """Read logs once more, for a condition on a tag that the filter on tags may have left out."""
    keywords = keywords | {"tags": None, "on_damage": "ignore"}  # the first reading has told of it
    options = ReadOptions.of(path, keywords, Scalar.kind, whole_trainings=True)
    return Batches(Loader(options), _outcome).results


def _outcome(snapshot: Snapshot, training: Training) -> Outcome:
    return outcome_of(training)


def _sum_up(
    summarizer: Summarizer,
    is_shown: NameFilter,
    weight: float,
    snapshot: Snapshot,
    training: Training,
) -> _Summed:
    loaded = {} if training.is_only_a_copy else dict(sorted(training.series(Scalar.kind).items()))
    shown = {tag: x for tag, x in loaded.items() if x.is_named(is_shown)}
    if weight:
        shown = {tag: smooth(series, weight) for tag, series in shown.items()}
    has_own_settings = any(run.own_hparams is not None for run in training.runs.values())
    has_settings = has_own_settings or (loaded and training.hparams)
    return _Summed(
        summarizer.summary(loaded, shown, (weight,) if weight else ()),
        list(map(last_point, loaded.values())),
        dict(training.hparams) if has_settings else None,
        {name: snapshot.runs[name].replaced([Scalar.kind]) for name in training.folder_runs},
    )
