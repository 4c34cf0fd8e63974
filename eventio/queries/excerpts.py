"""Which few values of a tag to take: its last ones, a sample, or those around a step."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from eventio.arrays import Array
from eventio.counts import checked_count
from eventio.errors import InputError
from eventio.kinds.wire import STEP_MAX, STEP_MIN
from eventio.queries.sampling import sample_at_most

_POINTS_AROUND = 11


@dataclass(frozen=True, slots=True)
class Excerpt:
    """The arguments of `read` that choose among a tag's values."""

    tail: int | None = None
    points: int | None = None
    around: int | None = None

    def __post_init__(self) -> None:
        if self.tail is not None and (self.points is not None or self.around is not None):
            raise InputError("tail goes with neither points nor around")
        for name in ("tail", "points"):
            if (number := getattr(self, name)) is not None:
                object.__setattr__(self, name, checked_count(name, number))
        if self.around is not None:
            checked_count("around", self.around, STEP_MIN, STEP_MAX)

    @property
    def is_everything(self) -> bool:
        return self.tail is None and self.points is None and self.around is None

    @property
    def needs_whole_curves(self) -> bool:
        """Whether a value that is not among the `rows` so far may yet be, once more have come."""
        return self.tail is None and self.around is None

    def rows(self, steps: Array, numbers: Array) -> Array:
        """Return the rows to take of one tag, ascending."""
        if self.tail is not None:
            return np.arange(max(len(steps) - self.tail, 0), len(steps))
        if self.around is None:
            return sample_at_most(numbers, self.points or len(steps))
        # As unsigned numbers, the distances are exact even between the most extreme steps.
        higher, lower = np.maximum(steps, self.around), np.minimum(steps, self.around)
        distances = higher.astype(np.uint64) - lower.astype(np.uint64)
        return np.sort(np.argsort(distances, kind="stable")[: self.points or _POINTS_AROUND])
