"""Whether a training went on from its checkpoint as if nothing had happened.

The steps between a checkpoint and a crash are logged twice:

    first copy     ... 98  99  100  101  102  103
    second copy                100  101  102  103  104 ...

A resume has *parted* from its first copy if one of these holds:

- A schedule or a counter, such as the learning rate, has another value in the second copy. If no
  step was logged twice, it jumps as it never did before.
- The loss has turned NaN, or has shifted its level beyond its own noise. Where no step was logged
  twice, only a rise counts, since a loss often drops at an epoch's end, where checkpoints are made.

The first copy is that of the attempt which wrote the checkpoint. That is the latest one to have
begun before the restart's step, and so never an earlier try from the same checkpoint.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eventio.arrays import HUGE, Array, all_true, median
from eventio.kinds.scalar import Scalar
from eventio.model import metrics
from eventio.model.attempts import History
from eventio.model.contents import Key
from eventio.model.divergence import end_in_nan
from eventio.model.evidence import Curve
from eventio.model.metrics import Role, metric_of, words
from eventio.model.parts import HParams
from eventio.model.run import as_arrays, settings_in_files
from eventio.model.series import Series, by_step, take
from eventio.model.settings import Changes, changed_settings, may_differ_between_seeds, number_in
from eventio.model.writers import Writer
from eventio.queries.diffing.pairs import Pairs, paired

_NEAR = 2000  # rows on either side of a restart that the rules look at
_ROUNDING = 1e-5
_ERRATIC = 0.1  # of its changes; a tag that turns more often is a measurement, whatever its name
_JUMP = 3  # times the largest earlier change
_WIDTHS = 3, 10, 30  # values, whose median is a level
_LEAST_HISTORY, _LEAST_BLOCKS, _MOST_BLOCKS = 8, 6, 40
_SIGMAS, _LEAST_SHIFT = 6, 0.05  # the latter as a share of the level

_SAME_BATCHES = 0.95  # the correlation of two copies' changes
_PAIRED_SIGMAS = 5
_PER_MEDIAN_DEVIATION = 1.48  # standard deviations, for normal noise
_RUN_OUT = 0.02  # of a schedule's highest value

_ADAPTS = re.compile(r"\b(scal(e|er|ing))\b")  # as a loss scale does to what the gradients do
_SETS_A_SCHEDULE = re.compile(
    r"\b(lr|learning|schedul\w*|warm\w*|decay|anneal\w*|gamma|milestones?|optim\w*|batch|bs"
    r"|steps|timesteps|iters?|iterations|epochs?)\b"
)
_SETS_A_COUNTER = re.compile(r"\b(batch|bs|seq\w*|length|len|accum\w*|world|gpus?|nodes|data\w*)\b")
_HAS_NO_EFFECT = re.compile(
    r"\b(log\w*|save|print|eval\w*|val|check\w*|ckpt|resume\w*|restore|load|workers|verbose|report"
    r"|time|start|initial|device|global step|(last|current) epoch)\b|^(epoch|step|gpu( id)?)$"
)
_LIMIT = re.compile(r"^(?!.*\bwarm).*\b(steps|timesteps|iters?|iterations|epochs?)$")


class Parting(NamedTuple):
    """Where a resume left its first copy. `words` say how, and follow the tag in a sentence."""

    key: Key
    step: int
    words: str
    explained_by: list[str]  # the changed settings that account for it
    level: float | None = None  # for a loss that rose: the highest at which it would be back
    is_nan: bool = False


class _Sign(NamedTuple):
    """What one series shows of a parting. The fields are as in `Parting`."""

    step: int
    words: str
    has_fallen: bool
    level: float | None = None
    is_nan: bool = False


@dataclass
class Resume:
    """One restart, with the attempts before it. `step` is the first that it logged of `curve`."""

    history: History
    attempt: list[Writer]
    earlier: list[list[Writer]]
    curve: Key
    step: int
    is_replaced: bool = False  # by a later restart, which went back at least as far

    @property
    def origin(self) -> list[Writer] | None:
        """The attempt that wrote the checkpoint, or None if the training started afresh."""
        for attempt in reversed(self.earlier):
            first = self.history.first_step(attempt, self.curve)
            if first is not None and first < self.step:
                return attempt
        return None

    @property
    def changed_settings(self) -> Changes:
        """The settings that it has logged again with another value than the checkpoint's."""
        origin, before = self.origin, HParams()
        for attempt in self.earlier:
            before |= _settings_of(attempt)
            if attempt is origin:
                break
        after = _settings_of(self.attempt)
        return {name: x for name, x in changed_settings(before, after).items() if None not in x}

    def copies(self, key: Key, near: int | None = None) -> tuple[Series, Series] | None:
        """Return both copies of a series, or only so many of their rows near the restart."""
        attempts = self.origin or self.earlier[-1], self.attempt
        writers = [
            next((x for x in y if key in x.curves and x.has_columns(key)), None) for y in attempts
        ]
        if not (writers[0] and writers[1]):
            return None
        start = self.history.first_step([writers[1]], key) or 0
        first, second = (_around(writer, key, start, near) for writer in (writers[0], writers[1]))
        return first, take(second, second.steps >= start)

    def _may_adapt(self, loss: Key | None) -> bool:
        """Whether a schedule may react to an evaluation, which came out otherwise this time."""
        is_evaluated = any(metric_of(key.tag).is_held_out for x in self.attempt for key in x.curves)
        if not (is_evaluated and loss and (copies := self.copies(loss, _NEAR))):
            return False
        return not all_true(paired(*copies).are_equal[: _WIDTHS[0]])

    def partings(self, loss: Key | None) -> list[Parting]:
        """Return each way in which it has parted. A schedule comes first, as the likely cause."""
        if self.origin is None:
            return []
        changes = self.changed_settings
        may_adapt = self._may_adapt(loss)

        def parting(key: Key, sign: _Sign, causes: list[str]) -> Parting:
            causes = causes or _explaining(changes, key, has_fallen=sign.has_fallen)
            return Parting(key, sign.step, sign.words, causes, sign.level, sign.is_nan)

        found = []
        for key in dict.fromkeys(key for writer in self.attempt for key in writer.curves):
            copies = self.copies(key, _NEAR) if _is_planned(key) else None
            if copies and (sign := _plan_broken(*copies, may_adapt=may_adapt)):
                found.append(parting(key, sign, []))
        found.sort(key=lambda x: (metric_of(x.key.tag).role is not Role.SCHEDULE, x.step))
        copies = self.copies(loss, _NEAR) if loss else None
        if loss and copies and (sign := _turned_nan(*copies) or _level_shift(*copies)):
            found.append(parting(loss, sign, [name for x in found for name in x.explained_by]))
        return found


def resumes_of(history: History) -> list[Resume]:
    """Return each restart that has logged some of the training's main curve."""
    found: list[Resume] = []
    for attempt in history.restarted:
        curves = (history.restarts[x].curve for x in attempt if x in history.restarts)
        curve = next(filter(None, curves), None)
        step = history.first_step(attempt, curve) if curve else None
        before = history.attempts[: history.attempts.index(attempt)]
        earlier = [x for x in before if any(curve in writer.curves for writer in x)]
        if curve and step is not None and earlier:
            for other in found:
                other.is_replaced |= other.curve == curve and other.step >= step
            found.append(Resume(history, attempt, earlier, curve, step))
    return found


def _settings_of(attempt: list[Writer]) -> HParams:
    files = (file for writer in attempt for _, file in writer.files)
    return {k: x for file in files for k, x in (settings_in_files([file]) or {}).items()}


def _around(writer: Writer, key: Key, step: int, near: int | None) -> Series:
    """Return a writer's points of a series by step, or only so many on either side of a step."""
    pieces = []
    for track in writer.tracks[key]:
        steps, times, values = as_arrays(track.steps, track.times, track.numbers)
        middle = int(steps.searchsorted(step))
        rows = slice(max(middle - near, 0), middle + near) if near else slice(None)
        pieces.append((steps[rows], values[rows], times[rows]))
    series = by_step(Series("", key.tag, *map(np.concatenate, zip(*pieces, strict=True))))
    middle = int(series.steps.searchsorted(step))
    return take(series, slice(max(middle - near, 0), middle + near)) if near else series


def _is_planned(key: Key) -> bool:
    """Whether a series is a schedule or a counter, whose values the program's plan decides."""
    metric = metric_of(key.tag)
    is_plan = metric.role in (Role.SCHEDULE, Role.COUNTER) and not metric.repeats_another
    return key.kind == Scalar.kind and is_plan and not _ADAPTS.search(words(key.tag))


def _explaining(changes: Changes, key: Key, *, has_fallen: bool) -> list[str]:
    """Return the changed settings that could account for a change in a series."""
    role, own_words = metric_of(key.tag).role, set(metric_of(key.tag).stem.split())

    def could_explain(name: str) -> bool:
        text = words(name)
        if may_differ_between_seeds(name) or _HAS_NO_EFFECT.search(text):
            return False
        if role is Role.SCHEDULE:
            old, new = (number_in(str(value)) for value in changes[name])
            if _LIMIT.search(text) and old and new and new > old and has_fallen:
                return False  # a longer training decays later, and not sooner
            return bool(_SETS_A_SCHEDULE.search(text) or own_words & set(text.split()))
        return bool(
            _SETS_A_COUNTER.search(text) if role is Role.COUNTER else not _LIMIT.search(text)
        )

    return list(filter(could_explain, changes))


def _plan_broken(first: Series, second: Series, *, may_adapt: bool) -> _Sign | None:
    """Return where and how a schedule or a counter has left its course, if it has."""
    if not (
        len(second) and all_true(abs(first.values) < HUGE) and all_true(abs(second.values) < HUGE)
    ):
        return None
    changes = np.diff(first.values)
    turns = np.count_nonzero(np.diff(np.sign(changes[changes != 0])))
    is_counter = first.metric.role is Role.COUNTER
    if (changes < 0).any() if is_counter else turns > max(_ERRATIC * len(changes), 2):
        return None
    pairs = paired(first, second)
    if not len(pairs.steps):
        return _jump(take(first, first.steps < second.steps[0]), second)
    margin = _ROUNDING * abs(pairs.base)
    if is_counter and np.count_nonzero(changes) > len(changes) / 2:  # as of tokens, which may vary
        margin = margin + _SIGMAS * changes.std() * np.sqrt(np.arange(1, len(margin) + 1))
    differs = abs(pairs.new - pairs.base) > margin
    at = int(differs.argmax())
    is_a_staircase = np.count_nonzero(changes) <= len(changes) / 2
    # A rate that drops on a plateau may well do so at another step, once it has begun alike.
    if not differs[at] or (may_adapt and is_a_staircase and not is_counter and at > 0):
        return None
    step, old, new = int(pairs.steps[at]), pairs.base[at], pairs.new[at]
    return _Sign(
        step, f"is {new:.6g} at step {step:,}, and was {old:.6g} the first time", new < old
    )


def _jump(before: Series, after: Series) -> _Sign | None:
    """Return the jump at a restart of which no step was logged twice, if there is one.

    9  8  7 | 6  5      no: it goes on at its pace
    9  8  7 | 1  2      yes: the warm-up begins again
    9  9  9 | 1  1      no: a constant rate may drop as planned
    2  1  0 | 9  8      no: a schedule that has run out may begin its next cycle
    """
    if len(before) < 3:
        return None
    changes, stride = np.diff(before.values), median(np.diff(before.steps.astype(float)))
    old, highest = float(before.values[-1]), float(before.values.max())
    is_moving = bool(changes[-2:].all())
    pace = abs(changes[-2:]).max() if is_moving else 0
    warms_up = len(after) > 2 and all_true(np.diff(after.values[:3]) > 0)
    for step, new in zip(after.steps[:3].tolist(), after.values[:3].tolist(), strict=True):
        rows_on = max((step - int(before.steps[-1])) / stride, 1)
        if before.metric.role is Role.COUNTER:
            is_jump = new < old or (is_moving and new - old > _JUMP**2 * rows_on * changes.max())
        else:
            # It may also jump as it has before, but a warm-up's rise is no precedent.
            later = changes[int((changes <= 0).argmax()) :] if (changes <= 0).any() else changes
            precedent = abs(later[np.sign(later) == np.sign(new - old)]).max(initial=0)
            usual = max(_JUMP * rows_on * pace, 1.5 * precedent, _LEAST_SHIFT * abs(old))
            is_a_planned_drop = new < old and not (is_moving or warms_up)
            is_a_new_cycle = is_moving and old < _RUN_OUT * highest and new <= 1.01 * highest
            is_jump = abs(new - old) > usual and not (is_a_planned_drop or is_a_new_cycle)
        if is_jump:
            return _Sign(step, f"jumps from {old:.6g} to {new:.6g} at step {step:,}", new < old)
        if not warms_up:  # whose first value may lie near the old one by chance
            break
    return None


def _turned_nan(first: Series, second: Series) -> _Sign | None:
    """Return where a loss turns NaN for good, soon after a restart and unlike its first copy."""
    end = end_in_nan(second) if len(second) else None
    if not end or second.steps.searchsorted(end.step) >= _WIDTHS[-1]:
        return None
    was_finite = first.values[first.steps.searchsorted(end.step).clip(max=len(first) - 1)]
    return _Sign(end.step, end.words, False, is_nan=True) if np.isfinite(was_finite) else None


def _level_shift(first: Series, second: Series) -> _Sign | None:
    """Return where and how a loss has shifted, and for a rise the level that it should have."""
    first, second = (take(x, abs(x.values) < HUGE) for x in (first, second))
    if not len(second):
        return None
    before, pairs = take(first, first.steps < second.steps[0]), paired(first, second)
    history = first.values[: len(before) + _WIDTHS[-1]]
    if len(history) < _LEAST_HISTORY:
        return None
    for width in _WIDTHS:
        margin, is_repeated = _margin(history, width), len(pairs.steps) >= width
        if is_repeated:
            old = median(pairs.base[:width])
            shift = median(pairs.new[:width] - pairs.base[:width])
            margin = min(margin, _margin_on_the_same_batches(pairs, width))
        elif min(len(before), len(second)) >= width:
            old = max([median(before.values[-width:]), *pairs.base.tolist()])
            shift = max(median(second.values[:width]) - old, 0)
        else:
            continue
        if abs(shift) > (margin := max(margin, _LEAST_SHIFT * abs(old))):
            expected = pairs.base[:width] if is_repeated else old
            values = pairs.new[:width] if is_repeated else second.values[:width]
            row = int((abs(values - expected) > abs(shift) / 2).argmax())
            step = int((pairs.steps if is_repeated else second.steps)[row])
            when = "the first time" if is_repeated else "just before"
            how = f"is about {old + shift:.4g} from step {step:,} on, and was {old:.4g} {when}"
            return _Sign(step, how, shift < 0, old + margin / _SIGMAS if shift > 0 else None)
    return None


def _margin_on_the_same_batches(pairs: Pairs, width: int) -> float:
    """Return the narrower margin that holds if both copies saw the same batches, or else infinity.

    Most of a loss's noise is its batches'. What is left is the noise of the copies' difference.
    """
    base, new = pairs.base[:width], pairs.new[:width]
    if width < _WIDTHS[1] or not (np.diff(base).std() and np.diff(new).std()):
        return np.inf
    begins_alike = abs(new[0] - base[0]) <= _ROUNDING * abs(base[0])
    if not (begins_alike or np.corrcoef(np.diff(base), np.diff(new))[0, 1] > _SAME_BATCHES):
        return np.inf
    deviation = _PER_MEDIAN_DEVIATION * median(abs(new - base - median(new - base)))
    return float(_PAIRED_SIGMAS * deviation / np.sqrt(width))


def _margin(history: Array, width: int) -> float:
    """Return by how much two levels of so many values may differ by chance.

    That goes by how the curve's own levels have wavered around their trend, since the noise of
    neighbouring values is seldom independent.
    """
    blocks = min(len(history) // width, _MOST_BLOCKS)
    if blocks < _LEAST_BLOCKS:
        width, blocks = 1, min(len(history), _MOST_BLOCKS)
    levels = np.median(history[-blocks * width :].reshape(blocks, width), axis=1)
    return float(_SIGMAS * np.sqrt(2) * Curve(np.arange(blocks), levels).noise)


def main_loss_of(resume: Resume, is_loss: metrics.IsLossTag) -> Key | None:
    """Return the loss whose level is held to its first copy. Where the goal moves, none is."""
    curves = {key: x for writer in resume.attempt for key, x in writer.curves.items()}
    if any(metric_of(key.tag).is_reward for key in curves):
        return None
    losses = {
        key: track
        for key, track in curves.items()
        if key.kind == Scalar.kind and is_loss(key.tag) and not metric_of(key.tag).chases_a_target
    }
    if resume.curve in losses:
        return resume.curve
    return metrics.main_curve(losses, is_loss) if losses else None
