"""The verdict on one tag."""

from __future__ import annotations

from typing import NamedTuple

EQUAL, CLOSE, NOT_WORSE, LIKE_THE_SEEDS = "equal", "close", "not worse", "like the seeds"
NOT_JUDGED, ONLY_IN_NEW = "not judged", "only in new"
DIFFERS, WORSE, UNLIKE_THE_SEEDS = "differs", "worse", "unlike the seeds"
MISSING, NOT_FINITE, ENDS_EARLY = "missing", "not finite", "ends early"
NO_COMMON_STEP = "no common step"

FAILURES = DIFFERS, WORSE, UNLIKE_THE_SEEDS, MISSING, NOT_FINITE, ENDS_EARLY, NO_COMMON_STEP


class Row(NamedTuple):
    """`base` and `new` are the values at `step`, or those that `note` describes."""

    tag: str
    verdict: str
    step: int | None = None  # at which it fails
    base: float | None = None
    new: float | None = None
    points: int = 0  # how many were compared
    largest_gap: float | None = None
    largest_gap_step: int | None = None
    note: str | None = None

    @property
    def has_failed(self) -> bool:
        return self.verdict in FAILURES

    @property
    def is_judged(self) -> bool:
        return self.verdict not in (NOT_JUDGED, ONLY_IN_NEW)
