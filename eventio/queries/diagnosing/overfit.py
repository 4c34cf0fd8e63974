"""The rule `overfit`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eventio.arrays import Array
from eventio.model import leading
from eventio.model.series import Series, passes, take
from eventio.queries.diagnosing.findings import OVERFIT, Finding, Rules, finding, step_at

_STAYED = 0.1  # of the evaluations, at the least
_FELL = 0.05  # of the training loss
_NOISE_SIGMAS = 3


def find_overfit(losses: list[Series], rules: Rules) -> Iterator[Finding]:
    """Judge each held-out loss against the training loss that has the same stem.

    If the main held-out loss has none, it is judged against the main training loss.
    """
    losses = leading.can_lead(losses)
    pairs = []
    for validation in (x for x in losses if x.metric.is_held_out):
        stem = validation.metric.stem
        if twins := [x for x in losses if x.metric.stem == stem and not x.metric.is_held_out]:
            pairs.append((validation, min(twins, key=len)))  # of several, that by epoch
    training = leading.training_loss(losses, lambda _: True)
    main = leading.held_out_loss(losses, training, lambda _: True)
    if training and main and all(main is not validation for validation, _ in pairs):
        pairs.append((main, training))
    for pair in pairs:
        yield from _judge(*pair, rules)


def _judge(validation: Series, training: Series, rules: Rules) -> Iterator[Finding]:
    latest = [passes(take(x, np.isfinite(x.values)))[-1:] for x in (validation, training)]
    if not all(latest):
        return
    (validation,), (training,) = latest
    values = validation.values
    best, span = int(values.argmin()), max(rules.overfit_patience, int(len(values) * _STAYED))
    lowest = float(values[best])
    below = values <= lowest + (lowest and rules.overfit_margin * abs(lowest))  # inf * 0 is NaN
    first = int(below.nonzero()[0][-1]) + 1
    if len(values) - first < span or not _is_beyond_noise(values, best, span, rules):
        return
    then, now = (_level(training, validation, row) for row in (best, len(values) - 1))
    if now < then - _FELL * abs(then):
        words = (
            f"was best at {step_at(validation, best)}, with {values[best]:.4g}. Since "
            f"{step_at(validation, first)} it has stayed over {rules.overfit_margin:.0%} "
            f"above that, and is now {values[-1]:.4g}, "
            f"while the training loss fell from {then:.4g} to {now:.4g}"
        )
        yield finding(validation, OVERFIT, best, words)


def _is_beyond_noise(values: Array, best: int, span: int, rules: Rules) -> bool:
    """Whether a rise is more than noise. On a noisy plateau, the best value is mere luck."""
    around = np.median(values[max(best - span // 2, 0) : best + span // 2 + 1])
    rise = np.median(values[-span:]) - around
    bends = abs(np.diff(values[max(best - span, 0) :], 2))
    noise = np.median(bends) / 1.65 if len(bends) else 0  # the deviation, if it is normal
    least = max(rules.overfit_margin / 2 * abs(around), _NOISE_SIGMAS * noise * (3 / span) ** 0.5)
    return bool(rise > least)


def _level(training: Series, validation: Series, row: int) -> float:
    """Return the level of the training loss since the previous evaluation.

    The two curves may count different things, such as batches and epochs.
    """
    steps, theirs = training.steps, validation.steps.astype(float)
    if theirs[-1] > 0 and steps[-1] > 4 * theirs[-1]:
        theirs = (theirs + (theirs[0] == 0)) * steps[-1] / (theirs[-1] + (theirs[0] == 0))
    stop = max(steps.searchsorted(theirs[row], "right"), 1)
    start = steps.searchsorted(theirs[row - 1], "right") if row else 0
    return float(np.median(training.values[min(start, stop - 1) : stop]))
