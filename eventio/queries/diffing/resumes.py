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

from eventio.arrays import Array, all_true
from eventio.kinds.scalar import Scalar
from eventio.model import metrics
from eventio.model.attempts import History
from eventio.model.contents import Key
from eventio.model.metrics import Role, metric_of, words
from eventio.model.parts import HParams
from eventio.model.run import as_arrays, settings_in_files
from eventio.model.series import Series, by_step, take
from eventio.model.settings import Changes, changed_settings, may_differ_between_seeds, number_in
from eventio.model.writers import Writer
from eventio.queries.diffing.pairs import paired
from eventio.queries.diffing.signs import WIDTHS, Sign, level_shift, plan_broken, turned_nan

_NEAR = 2000  # rows on either side of a restart that the rules look at
_ADAPTS = re.compile(r"\b(scal(e|er|ing))\b")  # a loss scale follows the gradients, not a plan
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
        return not all_true(paired(*copies).are_equal[: WIDTHS[0]])

    def partings(self, loss: Key | None) -> list[Parting]:
        """Return each way in which it has parted. A schedule comes first, as the likely cause."""
        if self.origin is None:
            return []
        changes = self.changed_settings
        may_adapt = self._may_adapt(loss)

        def parting(key: Key, sign: Sign, causes: list[str]) -> Parting:
            causes = causes or _explaining(changes, key, has_fallen=sign.has_fallen)
            return Parting(key, sign.step, sign.words, causes, sign.level, sign.is_nan)

        found = []
        for key in dict.fromkeys(key for writer in self.attempt for key in writer.curves):
            copies = self.copies(key, _NEAR) if _is_planned(key) else None
            if copies and (sign := plan_broken(*copies, may_adapt=may_adapt)):
                found.append(parting(key, sign, []))
        found.sort(key=lambda x: (metric_of(x.key.tag).role is not Role.SCHEDULE, x.step))
        copies = self.copies(loss, _NEAR) if loss else None
        if loss and copies and (sign := turned_nan(*copies) or level_shift(*copies)):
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

    def rows_near(steps: Array) -> slice:
        middle = int(steps.searchsorted(step))
        return slice(max(middle - near, 0), middle + near) if near else slice(None)

    pieces = []
    for track in writer.tracks[key]:  # each is cut first, so that a long curve is never copied
        steps, times, values = as_arrays(track.steps, track.times, track.numbers)
        rows = rows_near(steps)
        pieces.append((steps[rows], values[rows], times[rows]))
    series = by_step(Series("", key.tag, *map(np.concatenate, zip(*pieces, strict=True))))
    return take(series, rows_near(series.steps))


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
