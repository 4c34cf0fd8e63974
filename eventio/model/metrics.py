"""What a tag measures, and which curve is a training's main one.

Logs do not say what their tags mean, so this goes by the words in a tag's name. `train/NLL_loss`
has the words "train nll loss". A tag in a part has the part's words too, so `validation/epoch_loss`
is held out. Every feature that asks "is this a loss?" asks here.
"""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from eventio.model import parameter_tags
from eventio.model.contents import Key, Track


class Role(enum.Enum):
    LOSS = "loss"
    SCORE = "score"  # such as an accuracy, a reward or an error rate
    GRADIENT_NORM = "gradient norm"
    SCHEDULE = "schedule"  # such as a learning rate or a loss scale
    COUNTER = "counter"
    TIMING = "timing"
    MACHINE = "machine"
    PARAMETER = "parameter"  # a statistic of one weight or gradient, from `add_parameters`
    UNKNOWN = "unknown"


IsLossTag = Callable[[str], bool]

LOWER_IS_BETTER, HIGHER_IS_BETTER = 1, -1  # the sign by which the best value is the lowest

HELD_OUT_WORDS = frozenset(("val", "valid", "validation", "eval", "evaluation", "test", "dev"))
TRAINING_WORDS = frozenset(("train", "training", "trn", "learn"))
_INTERVAL_WORDS = frozenset(("epoch", "step", "batch", "iter"))
_STRIDES_BETWEEN_PHASES = 10  # a curve that begins any later counts something else, such as samples


class Metric(NamedTuple):
    """What a tag measures, as far as its name tells."""

    role: Role
    direction: int  # which values are better; zero if that is unknown
    is_held_out: bool
    is_gradient: bool
    is_reward: bool  # of reinforcement learning
    chases_a_target: bool  # as the losses of a critic or a GAN do, which may well rise
    repeats_another: bool  # along another axis, as "lm loss vs samples" does
    stem: str  # what its names for training and for validation have in common

    @property
    def is_loss(self) -> bool:
        return self.role is Role.LOSS

    @property
    def is_of_one_tensor(self) -> bool:
        """Whether it is one of the hundreds of tags that detail a model, and never lead."""
        return self.role is Role.PARAMETER

    @property
    def can_diverge(self) -> bool:
        """Whether NaN or infinity at its end says that the training went wrong."""
        return self.role in (Role.LOSS, Role.SCORE, Role.GRADIENT_NORM, Role.UNKNOWN)

    @property
    def depends_on_the_machine(self) -> bool:
        """Whether it differs between two runs of the very same training."""
        return self.role in (Role.TIMING, Role.MACHINE)

    @property
    def is_aside(self) -> bool:
        """Whether its steps may well count something other than the training's."""
        return self.role in (Role.COUNTER, Role.MACHINE) or self.repeats_another

    @property
    def follows_the_training(self) -> bool:
        """Whether its steps are likely to be the training's own, and evaluations not to log it."""
        return not (self.is_aside or self.is_held_out or self.is_of_one_tensor)


def _any_word(alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b({alternatives})\b")


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_LOSS = _any_word(r"(?!gloss)\w*loss(es)?|nll|xent|b?ce|cross ?entropy|perplexity|ppl|cost|r?mse")
# Settings, counters and other measures are often named after a loss, or filed among losses.
_NOT_A_LOSS = _any_word(
    r"scal(e|er|ing)|weights?|coef\w*|lambda|factor|count(er)?s?|num|time|seconds|ms|lr"
    r"|rate(?! distortion)|clip(?! loss)\w*"
    r"|best|min|kl|variance|(?<!cross )entropy(?! loss)|acc(uracy)?|alpha|values|threshold"
)
_GRADIENT = _any_word("grad(ient)?s?|gradnorm|gnorm")
_NORM = re.compile(r"norms?\b")
_NOT_A_NORM = _any_word("clip|threshold|count(er)?s?|num|time")
_HIGH_SCORE = _any_word(
    "acc(uracy)?|rew(ard)?s?|returns?|f 1|auc|auroc|bleu|rouge|m?iou|io u|m ap|m?ap|dice|psnr|ssim"
    "|precision|recall|success"
)
_REWARD = _any_word("rew(ard)?s?|returns?")
_PAIRS = _any_word("chosen|rejected|margins?|accurac(y|ies)|acc|model")  # of preference training
_MOVING_TARGET = _any_word(
    "actor|critic|policy|value (loss|function)|vf|qf?|td|pg|surrogate|gan|adv(ersarial)?|real|fake"
    "|(?<![0-9] )[dg]|disc(riminator)?|gen(erator)?"
)
_NOT_A_HIGH_SCORE = _any_word("loss|err(or)?|std|var|num|count|time|grad|steps?|len|coef")
_LOW_SCORE = _any_word("err(or)?|wer|cer|fid|mae")
_OTHER_ROLES = {
    Role.MACHINE: _any_word("system|sys|cpu|gpu|cuda|ram|mem|memory|disk|util(ization)?"),
    Role.TIMING: _any_word(
        "time|runtime|seconds?|secs?|ms|fps|sps|tps|wps|throughput|speed|eta|mfu|tflops|elapsed"
        "|latency|timings?|timers?|walltime|dt|(it|iter|tok|tokens|samples|steps) s"
    ),
    Role.SCHEDULE: _any_word(r"lr|learning rate|momentum|scal(e|er|ing)|coef\w*|epsilon|lambda"),
    Role.COUNTER: re.compile(
        r"\b(count(er)?s?|num|(tokens|samples) (seen|consumed)|(seen|consumed) (tokens|samples))\b"
        r"|^((train|eval|global|total|consumed) )*(epoch|step|iter|iteration|token|sample)s?$"
    ),
}
_ANOTHER_AXIS = re.compile(r"[ _/]vs[ _/]|./(time|walltime|wall_time)$")


def words(name: str) -> str:
    """Return the words of a name in lower case, with a space between them."""
    return " ".join(_WORD.findall(name)).lower()


@functools.lru_cache(1 << 16)
def metric_of(tag: str) -> Metric:
    if parsed := parameter_tags.parse(tag):
        return _of_one_tensor(parsed)
    text = words(tag)
    role, direction = _role_and_direction(text)
    neutral = HELD_OUT_WORDS | TRAINING_WORDS | _INTERVAL_WORDS
    return Metric(
        role=role,
        direction=direction,
        is_held_out=not HELD_OUT_WORDS.isdisjoint(text.split()),
        is_gradient=bool(_GRADIENT.search(text)),
        is_reward=role is Role.SCORE and bool(_REWARD.search(text) and not _PAIRS.search(text)),
        chases_a_target=bool(_MOVING_TARGET.search(text)),
        repeats_another=bool(_ANOTHER_AXIS.search(tag)),
        stem=" ".join(dict.fromkeys(word for word in text.split() if word not in neutral)),
    )


def _of_one_tensor(tag: parameter_tags.ParameterTag) -> Metric:
    return Metric(
        role=Role.PARAMETER,
        direction=0,
        is_held_out=False,
        is_gradient=tag.quantity == parameter_tags.GRADIENT,
        is_reward=False,
        chases_a_target=False,
        repeats_another=False,
        stem=str(tag),
    )


def _role_and_direction(text: str) -> tuple[Role, int]:
    if _LOSS.search(text) and not _NOT_A_LOSS.search(text):
        return Role.LOSS, LOWER_IS_BETTER
    if _GRADIENT.search(text) and _NORM.search(text) and not _NOT_A_NORM.search(text):
        return Role.GRADIENT_NORM, 0
    if _HIGH_SCORE.search(text) and not _NOT_A_HIGH_SCORE.search(text):
        return Role.SCORE, HIGHER_IS_BETTER
    if _LOW_SCORE.search(text):
        return Role.SCORE, LOWER_IS_BETTER
    if text.endswith(" loss"):  # such as a KL term: no loss to judge a training by, but no timing
        return Role.UNKNOWN, 0
    matching = (role for role, pattern in _OTHER_ROLES.items() if pattern.search(text))
    return next(matching, Role.UNKNOWN), 0


def is_loss(tag: str) -> bool:
    return metric_of(tag).is_loss


def is_training_loss(tag: str) -> bool:
    return metric_of(tag).is_loss and metric_of(tag).follows_the_training


def measure_of(tag: str) -> str:
    """Return the word for what a result measures, such as "loss" or "accuracy"."""
    if metric_of(tag).is_of_one_tensor:
        return ""
    matches = (pattern.search(words(tag)) for pattern in (_LOSS, _HIGH_SCORE, _LOW_SCORE))
    return next((match[0] for match in matches if match), "")


def often_logged(curves: Mapping[Key, Track]) -> list[Key]:
    """Return the curves that could be the main one.

    Those are the training's own scalars, if there are any, which were logged at least half as often
    as the most frequent of them. A held-out curve is passed over, since evaluations log it too.
    """

    def fitness(key: Key) -> tuple[bool, ...]:
        metric, is_scalar = metric_of(key.tag), key.kind == "scalar"
        return (
            curves[key].advances,
            metric.follows_the_training,
            is_scalar,
            not metric.is_of_one_tensor,
        )

    fitness_of = {key: fitness(key) for key in curves}
    best = max(fitness_of.values(), default=None)
    fittest = [key for key in curves if fitness_of[key] == best]
    most_rows = max((curves[key].rows for key in fittest), default=0)
    return [key for key in fittest if 2 * curves[key].rows >= most_rows]


def main_curve(curves: Mapping[Key, Track], is_loss: Callable[[str], bool] = is_loss) -> Key:
    """Return the most often logged curve. Among those that come close, a loss wins."""
    return max(
        often_logged(curves), key=lambda key: (is_loss(key.tag), curves[key].rows, -len(key.tag))
    )


def main_curves(curves: Mapping[Key, Track], is_loss: Callable[[str], bool] = is_loss) -> list[Key]:
    """Return the main curve, and then that of each later phase that goes on under other tags.

    Fine-tuning may log `finetune/loss` from the step after the last `pretrain/loss`.
    """
    phases: list[Key] = []
    while curves:
        phases.append(main := main_curve(curves, is_loss))
        end, gap = curves[main].highest_step, _STRIDES_BETWEEN_PHASES * curves[main].stride
        curves = {
            key: track
            for key, track in curves.items()
            if end < track.first_step <= end + gap + track.stride
            and track.advances
            and is_training_loss(key.tag)
        }
    return phases
