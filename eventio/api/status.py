"""`status` and `diagnose`: verdicts on trainings."""

from __future__ import annotations

from typing import TYPE_CHECKING

from eventio.api.logs import Logs, as_logs
from eventio.loading.options import Paths, ReadKeywords, takes_read_keywords
from eventio.model.selection import Names
from eventio.queries.diagnosing.diagnosis import Diagnoser
from eventio.queries.diagnosing.findings import DEFAULT_RULES, Finding, Rules
from eventio.queries.diagnosing.statuses import Monitor, RunStatus, warn_of_unknown_tags

if TYPE_CHECKING:
    from typing_extensions import Unpack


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

    Those in trouble come first. One that has not ended is quiet after `stale` seconds without an
    event. `total` is the step at which they will end, and `metrics` names the tags to show.
    """
    monitor = Monitor(stale, total, metrics, rules)
    snapshot = as_logs(path, keywords).snapshot
    monitor.warn_if_unmatched(snapshot)
    return monitor.statuses(snapshot)


@takes_read_keywords()
def diagnose(
    path: Paths | Logs, *, rules: Rules = DEFAULT_RULES, **keywords: Unpack[ReadKeywords]
) -> list[Finding]:
    """Find what has gone wrong: NaN, spikes, overfitting and failing gradients.

    Findings come by training, and then by step.
    """
    diagnoser, snapshot = Diagnoser(rules), as_logs(path, keywords).snapshot
    warn_of_unknown_tags(rules.losses, snapshot)
    return [x for training in snapshot.trainings.values() for x in diagnoser.findings(training)]
