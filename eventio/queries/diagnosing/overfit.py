"""The rule `overfit`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eventio.arrays import Array
from eventio.model import metrics as roles
from eventio.queries.diagnosing.findings import OVERFIT, Finding, Rules, Trace

_STAYED = 0.1  # of the evaluations, at the least
_FELL = 0.05  # of the training loss
_NOISE_SIGMAS = 3


def find_overfit(losses: list[Trace], run: str, rules: Rules) -> Iterator[Finding]:
    """`losses` are those of `run` and of its other halves, as "train" is to "val"."""
    held_out = [x for x in losses if _is_held_out(x)]
    training = [x for x in losses if not _is_held_out(x)]
    for validation in (x for x in held_out if x.run == run):
        # Of several with its stem, the shortest is the one by epoch.
        twins = [x for x in training if roles.stem(x.tag) == roles.stem(validation.tag)]
        if not twins and len({roles.stem(x.tag) for x in training}) == len(held_out) == 1:
            twins = training
        if twins:
            yield from _judge(validation, min(twins, key=lambda x: len(x.steps)), rules)


def _is_held_out(trace: Trace) -> bool:
    """By its tag or, as with Keras and `add_scalars`, by the end of its folder's name."""
    return roles.is_held_out(trace.tag) or roles.is_held_out_folder(trace.run, trace.tag)


def _judge(validation: Trace, training: Trace, rules: Rules) -> Iterator[Finding]:
    latest = [x.part(np.isfinite(x.values)).passes(1)[-1:] for x in (validation, training)]
    if not all(latest):
        return
    (validation,), (training,) = latest
    values = validation.values
    best, span = int(values.argmin()), max(rules.overfit_patience, int(len(values) * _STAYED))
    below = values <= values[best] + rules.overfit_margin * abs(values[best])
    first = int(below.nonzero()[0][-1]) + 1
    if len(values) - first < span or not _is_beyond_noise(values, best, span, rules):
        return
    then, now = (_level(training, validation, row) for row in (best, len(values) - 1))
    if now < then - _FELL * abs(then):
        words = (
            f"was best at {validation.at(best)}, with {values[best]:.4g}. Since "
            f"{validation.at(first)} it has stayed over {rules.overfit_margin:.0%} above that, and "
            f"is now {values[-1]:.4g}, while the training loss fell from {then:.4g} to {now:.4g}"
        )
        yield validation.finding(OVERFIT, best, words)


def _is_beyond_noise(values: Array, best: int, span: int, rules: Rules) -> bool:
    """On a noisy plateau, the best value is only the luckiest."""
    around = np.median(values[max(best - span // 2, 0) : best + span // 2 + 1])
    rise = np.median(values[-span:]) - around
    bends = abs(np.diff(values[max(best - span, 0) :], 2))
    noise = np.median(bends) / 1.65 if len(bends) else 0  # the deviation, if it is normal
    least = max(rules.overfit_margin / 2 * abs(around), _NOISE_SIGMAS * noise * (3 / span) ** 0.5)
    return bool(rise > least)


def _level(training: Trace, validation: Trace, row: int) -> float:
    """The training loss since the evaluation before. It may count batches, and the other epochs."""
    steps, theirs = training.steps, validation.steps.astype(float)
    if theirs[-1] > 0 and steps[-1] > 4 * theirs[-1]:
        theirs = (theirs + (theirs[0] == 0)) * steps[-1] / (theirs[-1] + (theirs[0] == 0))
    stop = max(steps.searchsorted(theirs[row], "right"), 1)
    start = steps.searchsorted(theirs[row - 1], "right") if row else 0
    return float(np.median(training.values[min(start, stop - 1) : stop]))
