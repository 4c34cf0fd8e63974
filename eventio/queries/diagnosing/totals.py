"""At which step a training is meant to end, and whether it has got there."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from eventio.model.series import Series

_ELSEWHERE = r"(?!.*(env|eval|val|test|warm|sched|diffusion|noise|sampl|infer|generat))(.*[./])?"
# Names for the steps in all, the surest first. With `num` in front, `timesteps` are a diffusion
# model's, and `steps` are often those of one rollout.
_STEPS = [
    re.compile(f"{_ELSEWHERE}({name})", re.IGNORECASE)
    for name in (
        "total(_train(ing)?)?_?(steps|timesteps|iters|iterations)",
        "((max|num)_)?train(ing)?_?(steps|iters|iterations)",
        "max_?(steps|timesteps|iters|iterations)",
        "num_?(steps|iters|iterations)",
    )
]
_DOUBTFUL = _STEPS[-1]
_EPOCHS = re.compile(f"{_ELSEWHERE}((max|num|n|total)_)?(train_)?epochs", re.IGNORECASE)
_ROUNDS = re.compile(r".*(epochs|episodes)", re.IGNORECASE)
_EPOCH_TAG = re.compile(r"(train/)?epoch", re.IGNORECASE)
_OVERRUN, _FAR_BEYOND = 1.05, 2  # times the total
_NEARLY = 0.98  # of the total, since a last partial batch or rollout is often left out
_UNLOGGED = 2  # times the distance between points, which the last steps may go without one


def _numbers(hparams: Mapping[str, Any], pattern: re.Pattern[str]) -> Iterator[float]:
    for name in sorted(filter(pattern.fullmatch, hparams), key=len):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if 0 < (number := float(hparams[name])) < 2**63:
                yield number


def _promised_steps(hparams: Mapping[str, Any], step: int) -> tuple[int, bool] | None:
    """Return the steps that the settings promise, and whether their name leaves no doubt.

    A number that the training has already passed means something else, as does Transformers' -1.
    """
    for pattern in _STEPS:
        for total in _numbers(hparams, pattern):
            if total > max(step / _OVERRUN, 1):
                return int(total), pattern is not _DOUBTFUL
    return None


def _steps_of_all_epochs(hparams: Mapping[str, Any], scalars: list[Series]) -> int | None:
    """Return the steps that the promised epochs take, by a curve that counts the epochs."""
    epochs = next(_numbers(hparams, _EPOCHS), None)
    counter = next((x for x in scalars if _EPOCH_TAG.fullmatch(x.tag)), None) if epochs else None
    if not epochs or counter is None or not counter.values[-1] <= epochs * _OVERRUN:
        return None
    changes = np.flatnonzero(np.diff(counter.values) > 0) + 1
    if len(changes) < 2:
        return None
    (first, last), values = counter.steps[changes[[0, -1]]].tolist(), counter.values[changes]
    if values[-1] <= values[0] or last <= first:
        return None
    per_epoch: float = (last - first) / float(values[-1] - values[0])
    if (values % 1).any():  # a fraction tells exactly how far it is
        return round(int(last) + (epochs - float(values[-1])) * per_epoch)
    return round(epochs * per_epoch)


def total_of(hparams: Mapping[str, Any], scalars: list[Series], step: int | None) -> int | None:
    """Return the step at which a training is meant to end, if its settings tell."""
    if not hparams:
        return None
    promised = _promised_steps(hparams, step or 0)
    if promised and promised[1]:
        return promised[0]
    by_epochs = _steps_of_all_epochs(hparams, scalars)
    if by_epochs and by_epochs > (step or 0) / _OVERRUN:
        return by_epochs
    return promised[0] if promised else None


def _is_near(total: float, series: Series) -> bool:
    """Whether a curve has come as close to a total as one does that runs to its end."""
    gap = int(series.steps[-1]) - int(series.steps[-2]) if len(series) > 1 else 1
    return int(series.steps[-1]) + _UNLOGGED * max(gap, 1) >= _NEARLY * total


def is_surely_short(
    hparams: Mapping[str, Any], scalars: list[Series], step: int, total: int
) -> bool:
    """Whether a training is surely short of the total in its settings.

    It is not if the name of that setting is doubtful, or if its steps may count epochs or episodes.
    """
    if _promised_steps(hparams, step) == (total, False):
        return False
    if any(abs(rounds - step) <= 1 for rounds in _numbers(hparams, _ROUNDS)):
        return False
    return not has_reached(total, scalars)


def has_reached(total: float, scalars: list[Series]) -> bool:
    """Whether any curve has got to a total, or one that is often logged has got near it.

    A curve that goes far beyond counts something else, such as tokens, unless all of them do.
    """
    own = [x for x in scalars if x.steps[-1] <= _FAR_BEYOND * total] or scalars
    most = max(map(len, own), default=0)
    return any(x.steps[-1] >= total - 1 or (2 * len(x) >= most and _is_near(total, x)) for x in own)
