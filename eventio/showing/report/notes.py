"""The sentences on what a page leaves out or alters."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Iterator

from eventio.kinds.scalar import Scalar
from eventio.kinds.wire import STEP_MAX, STEP_MIN
from eventio.model.run import Run
from eventio.model.snapshot import Snapshot
from eventio.model.training import Training
from eventio.showing.report import media
from eventio.showing.report.contents import Chart, Contents
from eventio.showing.report.privacy import Scrubber
from eventio.text import count, some

_NOT_SHOWN = {
    "pr_curve": "PR curves",
    "mesh": "meshes",
    "embedding": "embeddings",
    "graph": "graphs",
    "run_metadata": "traces",
    "tensor": "tensors",
}
_MOST_DAMAGE, _MOST_SECRETS = 10, 50


def on_damage(snapshot: Snapshot, runs: Iterable[Run], labels: dict[str, str]) -> Iterator[str]:
    """Tell of damage without naming files, whose names give away hosts and folders."""
    damaged = [run for run in runs if run.damage]
    for run in damaged[:_MOST_DAMAGE]:
        reasons = "; ".join(dict.fromkeys(str(x.reason) for x in run.damage))
        skipped = count(sum(x.size for x in run.damage), "byte")
        yield f"Run {labels[run.name]!r} is damaged ({reasons}), with {skipped} skipped."
    if len(damaged) > _MOST_DAMAGE:
        yield f"Damage was also found in {count(len(damaged) - _MOST_DAMAGE, 'more run')}."
    if unread := len(snapshot.listing_damage):
        yield f"{count(unread, 'path')} could not be read."


def on_missing_history(
    snapshot: Snapshot, trainings: list[Training], labels: dict[str, str]
) -> Iterator[str]:
    """Tell which trainings begin in the middle, without the paths that would bring the rest."""
    if names := [labels[x.name] for x in trainings if x.name in snapshot.problems]:
        yield f"The history before {some(names)} is missing: no earlier job was joined."


def on_filters(snapshot: Snapshot, runs: int, scrubber: Scrubber) -> Iterator[str]:
    selection, listed = snapshot.selection, len(snapshot.all_runs)
    if runs < listed:
        yield f"Filters leave out {listed - runs:,} of {count(listed, 'run')}."
    if not selection.tags.everything:
        names = (x if isinstance(x, str) else x.pattern for x in selection.tags.given)
        yield f"Only tags that match {some(map(scrubber.name, names))} were read."
    if (steps := selection.steps) is not None:
        ends = [f"from {steps.start:,}"] if steps.start > STEP_MIN else []
        if steps.stop <= STEP_MAX:
            ends.append(f"below {steps.stop:,}")
        if ends:
            yield f"Only steps {' and '.join(ends)} were read."


def on_curves(page: Contents, rows_with_scalars: set[int], replaced: int) -> Iterator[str]:
    if replaced:
        yield f"Restarts replaced {count(replaced, 'point')}, which no chart shows."
    lines = (line for chart in page.charts if chart.kind == Scalar.kind for line in chart.lines)
    drawn = {row for line in lines for row in page.keys[line["key"]].rows}
    if absent := sorted(rows_with_scalars - drawn):
        labels = some(page.rows[row].name for row in absent)
        yield f"No chart shows {labels}, for want of a group, or of a curve along the x axis."
    shown, points = sum(x.points_shown for x in page.charts), sum(x.points for x in page.charts)
    if shown < points:
        kept = "an even sample, the ends, and whatever stands out"
        yield f"The charts hold {shown:,} of {points:,} points: {kept}. Zooming adds none."


def on_the_table(tags: list[str], scatters: list[Chart]) -> Iterator[str]:
    if tags:
        yield f"The table of runs leaves out {count(len(tags), 'tag')}: {some(tags, 3)}."
    if scatters:
        yield f"No scatter shows {some(x.tag for x in scatters)}, which go least with the result."


def on_media(galleries: list[media.Gallery], media_mb: float) -> Iterator[str]:
    totals, missing = collections.Counter[str](), collections.Counter[str]()
    for gallery in galleries:
        for frame in gallery.frames:
            totals[gallery.kind] += len(frame.numbers)
            missing[gallery.kind] += len(frame.numbers) if frame.markup is None else 0
    if parts := [f"{n:,} of {count(totals[x], media.NOUNS[x])}" for x, n in missing.items() if n]:
        limit = f"{media_mb:g} MB of media and " if math.isfinite(media_mb) else ""
        limit += f"{media.MOST_POSITIONS} steps of a tag"
        yield f"Left out, to keep within {limit}: {', '.join(parts)}."


def on_the_rest(runs: Iterable[Run], scrubber: Scrubber) -> Iterator[str]:
    """Tell of kinds not shown and of scrubbing. Call this last, once all text is scrubbed."""
    kinds = {kind for run in runs for kind, _ in run.keys}
    if others := [words for kind, words in _NOT_SHOWN.items() if kind in kinds]:
        yield f"The logs also hold {', '.join(others)}, which a report does not show."
    if paths := scrubber.shortened_paths:
        yield f"Absolute paths are cut to their ends: {some(paths)}."
    if secrets := scrubber.hidden_secrets:
        yield f"These look like credentials, and are hidden: {some(secrets, _MOST_SECRETS)}."
