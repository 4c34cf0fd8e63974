"""The step that a training is at, for values that the program does not log itself."""

from __future__ import annotations

from collections.abc import Iterable

from eventio.kinds.scalar import Scalar
from eventio.model import metrics
from eventio.model.contents import Key, Track
from eventio.writing.run_state import NO_STEP, RunState


class StepWatcher:
    """Follows the main curve, since other tags may count epochs or tokens.

    A writer does not count its points. So a tag counts as often logged if it has moved between
    many of the looks that this takes.
    """

    def __init__(self) -> None:
        self._seen: dict[Key, Track] = {}  # with each tag's latest step as its `highest_step`

    def latest_step(self, runs: Iterable[RunState]) -> int | None:
        """Return the main curve's latest step, or None if no scalar has been logged yet."""
        for run in runs:
            for tag in list(run.tracks.values()):
                if tag.kind == Scalar.kind and (step := tag.latest) != NO_STEP:
                    key = Key(tag.kind, tag.tag, tag.tag).in_part(run.name.strip("."))
                    if key not in self._seen:
                        self._seen[key] = Track(step, step, step, rows=1, last_number=0.0)
                    elif (track := self._seen[key]).highest_step != step:
                        track.highest_step, track.rows = step, track.rows + 1
        if not self._seen:
            return None
        return self._seen[metrics.main_curves(self._seen)[-1]].highest_step
