"""Whether two groups of seeds differ by more than chance: Welch's test, with Holm's correction."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from eventio.queries.student import critical_value, two_sided_p

LEVEL = 0.05  # a p-value below this establishes a difference


class Sample(NamedTuple):
    """The mean and the deviation of a group's values, and how many there are."""

    mean: float | None
    std: float | None
    size: int


class Difference(NamedTuple):
    """One mean less another, with its 95% interval. What there are too few seeds for is None."""

    diff: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


def differences(samples: Sequence[Sample], baseline: Sample) -> list[Difference]:
    """Hold each sample against a baseline. The p-values are corrected for there being several."""
    found = [_welch(sample, baseline) for sample in samples]
    tested = sorted((x.p, number) for number, x in enumerate(found) if x.p is not None)
    corrected = 0.0
    for rank, (p, number) in enumerate(tested):
        corrected = max(corrected, min((len(tested) - rank) * p, 1.0))
        found[number] = found[number]._replace(p=corrected)
    return found


def _welch(ours: Sample, theirs: Sample) -> Difference:
    if ours.mean is None or theirs.mean is None or not (ours.size and theirs.size):
        return Difference()
    diff = ours.mean - theirs.mean
    if min(ours.size, theirs.size) < 2 or ours.std is None or theirs.std is None:
        return Difference(diff)
    errors = [ours.std / math.sqrt(ours.size), theirs.std / math.sqrt(theirs.size)]
    error = math.hypot(*errors)
    if not math.isfinite(error + diff):
        return Difference(diff)
    if not error:  # as for a schedule, which is the same in every seed
        return Difference(diff, diff, diff, float(not diff))
    shares = [(x / error) ** 2 for x in errors]
    degrees = 1 / (shares[0] ** 2 / (ours.size - 1) + shares[1] ** 2 / (theirs.size - 1))
    reach = critical_value(1 - LEVEL, degrees) * error
    return Difference(diff, diff - reach, diff + reach, two_sided_p(diff / error, degrees))
