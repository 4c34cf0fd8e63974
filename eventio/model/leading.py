"""The curves by which a person would judge a training.

Most trainings have a loss that should fall, and often a held-out one. In reinforcement learning and
in a GAN the losses chase a moving target and may well rise, so there the reward leads, if any.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Collection, Iterable

from eventio.model.metrics import Role, measure_of, metric_of, words
from eventio.model.recorded import is_sample_tag
from eventio.model.series import Series

IsLoss = Callable[[Series], bool]

# Words that leave a loss or a reward the whole one, and not one of its terms.
_OF_THE_WHOLE = re.compile(
    "loss(es)?|total|overall|avg|mean|global|metrics|lm|rew(ard)?s?|returns?|ep(isode|isodic)?"
    "|cumulative|charts|rollout|env(ironment)?|runners|ray|tune"
)
_MANY_ALIKE = 4
_NOT_THE_LEVEL = re.compile(r"\b(max|min|std|var|ppl|perplexity)\b")


def is_named_as_loss(series: Series) -> bool:
    return series.metric.is_loss


def can_lead(curves: Iterable[Series]) -> list[Series]:
    """Leave out summaries of one point, and repeats of a curve along another axis."""
    return [x for x in curves if len(x) > 1 and not x.metric.repeats_another]


def is_reinforcement_learning(curves: Iterable[Series]) -> bool:
    return any(series.metric.is_reward for series in curves)


@functools.lru_cache(1 << 12)
def _plainness(tag: str) -> tuple[bool, int]:
    """Return a key that sorts `loss` before `aux_loss`, and both before `max_loss`."""
    own_words = [x for x in metric_of(tag).stem.split() if not _OF_THE_WHOLE.fullmatch(x)]
    return bool(_NOT_THE_LEVEL.search(words(tag))), len(own_words)


def _best_of(curves: Iterable[Series], twin: Series | None = None) -> Series | None:
    """Return the curve that has the twin's stem, or else the plainest and most often logged."""

    def rank(series: Series) -> tuple[object, ...]:
        is_twin = twin is not None and series.metric.stem == twin.metric.stem
        return not is_twin, *_plainness(series.tag), -len(series), len(series.tag)

    return min(curves, key=rank, default=None)


def training_loss(curves: Iterable[Series], is_loss: IsLoss = is_named_as_loss) -> Series | None:
    return _best_of(can_lead(x for x in curves if is_loss(x) and not x.metric.is_held_out))


def held_out_loss(
    curves: Iterable[Series], twin: Series | None, is_loss: IsLoss = is_named_as_loss
) -> Series | None:
    return _best_of(can_lead(x for x in curves if is_loss(x) and x.metric.is_held_out), twin)


def leading_curves(
    curves: Collection[Series], is_loss: IsLoss, *, prefers_losses: bool
) -> list[Series]:
    """Return at most two curves: one of the training itself, and a held-out one."""
    scores = can_lead(x for x in curves if x.metric.role is Role.SCORE)
    rewards = [x for x in scores if x.metric.is_reward and not prefers_losses]
    losses = can_lead(filter(is_loss, curves))
    chosen: list[Series] = []
    for is_held_out in (False, True):
        twin = chosen[0] if chosen else None
        for candidates in [rewards] if rewards else [losses, scores]:
            fitting = (x for x in candidates if x.metric.is_held_out == is_held_out)
            if (best := _best_of(fitting, twin)) is not None:
                chosen.append(best)
                break
    if len(chosen) == 1 and chosen[0].metric.chases_a_target:  # then its opponent matters too
        chosen += filter(None, [_best_of(x for x in losses if x is not chosen[0])])
    return chosen


def is_detail(tag: str) -> bool:
    """Whether a tag is of one tensor or of the machine. There are many, and none is a result."""
    in_a_part = tag.partition("/")[2]  # as in `train/system/cpu/percent`
    return metric_of(tag).is_of_one_tensor or is_sample_tag(tag) or is_sample_tag(in_a_part)


def sorted_tags(tags: Iterable[str]) -> list[str]:
    """Sort tags by name, but the details last, or they would bury the results."""
    return sorted(tags, key=lambda tag: (is_detail(tag), tag))


def leading_first(tags: Iterable[str]) -> list[str]:
    """Sort tags for a table with room for few: the main result of each sort, held-out ones first.

    Of several tags that measure the same, as those for each class do, the plainest stands for all.
    """
    alike: dict[tuple[str, bool], list[str]] = {}

    def order(tag: str) -> tuple[object, ...]:
        return metric_of(tag).is_of_one_tensor, metric_of(tag).repeats_another, *_plainness(tag)

    for tag in sorted(tags, key=order):
        alike.setdefault((measure_of(tag), metric_of(tag).is_held_out), []).append(tag)
    ranks = {}
    for (_, is_held_out), members in alike.items():
        plainest = [x for x in members if _plainness(x) == _plainness(members[0])]
        for number, tag in enumerate(members):
            metric, is_one_of_many = metric_of(tag), len(plainest) >= _MANY_ALIKE
            is_main = metric.direction and not (number or is_one_of_many)
            ranks[tag] = (
                is_detail(tag),
                not metric.direction,
                metric.repeats_another,
                not is_main,
                number,
                not is_held_out,
                _plainness(tag),
            )
    return sorted(ranks, key=ranks.__getitem__)
