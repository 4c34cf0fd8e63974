"""Telling users which folders were taken for one training."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

from eventio.model.training import Lineage, Training
from eventio.text import count, some

_MOST_TOLD = 5


def sentences(lineages: Mapping[str, Lineage], label: Callable[[str], str] = str) -> Iterator[str]:
    """Yield a sentence for each of the first few trainings that have several jobs or a parent."""
    for name, (jobs, parent, _) in list(lineages.items())[:_MOST_TOLD]:
        facts = [f"is forked from {label(parent)!r}"] if parent else []
        if len(jobs) > 1:
            facts.append(f"goes on in {some(map(label, jobs[1:]))}")
        yield f"Run {label(name)!r} {', and '.join(facts)}."
    if more := max(len(lineages) - _MOST_TOLD, 0):
        yield f"Jobs or a parent were also found for {count(more, 'more run')}."


def replaced_points(trainings: Iterable[Training], kinds: Collection[str]) -> dict[str, int]:
    """Return how many points restarts replaced in each run that lost any. A fork loses none."""
    runs = (run for x in trainings if not x.lineage.parent for run in x.runs.values())
    return {run.name: total for run in runs if (total := run.replaced(kinds).total)}
