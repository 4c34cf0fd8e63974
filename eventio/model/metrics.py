"""What a tag stands for, as far as its name tells."""

from __future__ import annotations

import functools
import re

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_LOSS = re.compile(r"\b((?!gloss)\w*loss(es)?|nll|xent|cross ?entropy|perplexity|ppl|cost|r?mse)\b")
_GRADIENT = re.compile(r"\b(grad(ient)?s?|gradnorm|gnorm)\b")
_NORM = re.compile(r"norms?\b")
# Settings, counters and other measures that are named after a loss, or filed among losses.
_NO_MEASURE = re.compile(
    r"\b(scal(e|er|ing)|weights?|coef\w*|lambda|factor|count(er)?s?|num|time|seconds|ms|lr|rate"
    r"|best|min|kl|clip\w*|variance|(?<!cross )entropy(?! loss)|acc(uracy)?|alpha|values"
    r"|threshold)\b"
)
_NO_NORM = re.compile(r"\b(clip|threshold|count(er)?s?|num|time)\b")
_HELD_OUT = {"val", "valid", "validation", "eval", "evaluation", "test", "dev"}
_TRAINING = {"train", "training", "trn", "learn"}
_FILLERS = {"epoch", "step", "batch", "iter"}

_remembered = functools.lru_cache(1 << 16)


@_remembered
def words(name: str) -> str:
    return " ".join(_WORD.findall(name)).lower()


@_remembered
def is_loss(tag: str) -> bool:
    return bool(_LOSS.search(words(tag))) and not _NO_MEASURE.search(words(tag))


@_remembered
def is_gradient(tag: str) -> bool:
    return bool(_GRADIENT.search(words(tag)))


@_remembered
def is_gradient_norm(tag: str) -> bool:
    name = words(tag)
    return is_gradient(tag) and bool(_NORM.search(name)) and not _NO_NORM.search(name)


@_remembered
def is_held_out(name: str) -> bool:
    return not _HELD_OUT.isdisjoint(words(name).split())


@_remembered
def is_held_out_folder(run: str, tag: str) -> bool:
    """Whether it is named as "validation" is, or as "loss_val" for the tag "loss"."""
    name = run.rpartition("/")[2]
    return is_held_out(name) and stem(name) in ("", stem(tag))


@_remembered
def stem(name: str) -> str:
    """What the names for training and for validation have in common."""
    return " ".join(x for x in words(name).split() if x not in _HELD_OUT | _TRAINING | _FILLERS)
