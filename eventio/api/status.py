"""`status` and `diagnose`: verdicts on trainings."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from eventio.api.logs import Logs, as_logs, refuse_no_logs
from eventio.errors import Damage, NoMatchWarning, warn
from eventio.loading.batches import Batches
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.model.selection import NameFilter, Names
from eventio.model.snapshot import Snapshot, tags_in_trainings
from eventio.model.training import Lineage, Training
from eventio.queries.diagnosing.diagnosis import Diagnoser
from eventio.queries.diagnosing.findings import DEFAULT_RULES, Finding, Rules
from eventio.queries.diagnosing.statuses import Examination, Examiner, RunStatus, statuses_now
from eventio.text import no_such

if TYPE_CHECKING:
    from typing_extensions import Unpack

Verdict = TypeVar("Verdict")


@dataclass
class Verdicts(Generic[Verdict]):
    """The verdict on each training by name, and what a command says beside them."""

    by_training: dict[str, Verdict]
    lineages: dict[str, Lineage]
    damage: list[Damage]
    folder: str  # what to call the run "."


@takes_read_keywords()
def status(
    path: Paths | Logs,
    *,
    stale: float | None = None,
    total: int | None = None,
    metrics: Names = None,
    rules: Rules = DEFAULT_RULES,
    **keywords: Unpack[ReadKeywords],
) -> list[RunStatus]:
    """Say whether each training is alive, how far it is, and what has gone wrong.

    The result is a list with a `RunStatus` for each training, and those in trouble come first.

    - `path` is as for `load_scalars`, or is a `Logs`.
    - `stale` is the number of seconds without an event after which an unfinished training is quiet.
    - `total` is the step at which the trainings will end.
    - `metrics` names the tags whose last values to give.
    - `rules` has the thresholds for findings, as in `diagnose`.
    """
    examined = examine_once(path, keywords, Examiner(stale, total, metrics, rules))
    return statuses_now(examined.by_training.values())


@takes_read_keywords()
def diagnose(
    path: Paths | Logs, *, rules: Rules = DEFAULT_RULES, **keywords: Unpack[ReadKeywords]
) -> list[Finding]:
    """Find what has gone wrong in trainings, such as NaN, spikes, overfitting or failing gradients.

    The result is a list of `Finding` objects, by training and then by step. `path` is as for
    `load_scalars`, or is a `Logs`. `rules` changes the thresholds.
    """
    diagnosed = judge_trainings(path, keywords, Diagnoser(rules).findings, rules.losses)
    return [finding for findings in diagnosed.by_training.values() for finding in findings]


def examine_once(
    path: Paths | Logs, keywords: ReadKeywords, examiner: Examiner
) -> Verdicts[Examination]:
    return judge_trainings(path, keywords, examiner.examine, examiner.named_tags)


def judge_trainings(
    path: Paths | Logs,
    keywords: ReadKeywords,
    judge: Callable[[Training], Verdict | None],
    named_tags: Names,
) -> Verdicts[Verdict]:
    """Judge each training, with only a few in memory. Warn of the named tags that none has."""
    work = functools.partial(_judge, judge, bool(named_tags))
    if isinstance(path, Logs):
        snapshot = as_logs(path, keywords).snapshot
        results = {name: work(snapshot, x) for name, x in snapshot.trainings.items()}
        lineages, damage = snapshot.lineages(), snapshot.damage
    else:
        options = ReadOptions.of(path, keywords, whole_trainings=True)
        batches = Batches(Loader(options, magnitudes=True), work, required=False)
        snapshot, results = batches.loader.snapshot, batches.results
        lineages, damage = batches.lineages, batches.damage
        if batches.loader.listed:
            has_values = any(x.has_values for x in results.values())
            batches.warn_if_unmatched(has_values or options.selection.steps is None)
        if not results:
            refuse_no_logs(snapshot.source, has_other_runs=bool(batches.loader.listed))
    if named_tags:
        tags = sorted({tag for result in results.values() for tag in result.tags})
        for name in NameFilter(named_tags, "tags").unmatched(tags):
            warn(NoMatchWarning(no_such("tag", name, tags)))
    verdicts = {name: x.verdict for name, x in results.items() if x.verdict is not None}
    return Verdicts(verdicts, lineages, damage, snapshot.folder)


@dataclass(slots=True)
class _Judged(Generic[Verdict]):
    verdict: Verdict | None
    tags: Collection[str]  # only if the user has named some
    has_values: bool  # False if a filter on steps has left none


def _judge(
    judge: Callable[[Training], Verdict | None],
    lists_tags: bool,
    snapshot: Snapshot,
    training: Training,
) -> _Judged[Verdict]:
    runs = [snapshot.runs[name] for name in training.folder_runs]
    tags = tags_in_trainings((run, run.keys) for run in runs) if lists_tags else ()
    has_values = snapshot.selection.steps is None or any(run.tags for run in runs)
    return _Judged(judge(training), [tag for _, tag in tags], has_values)
