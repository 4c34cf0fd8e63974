"""When two hyperparameters are the same, and which of them say nothing about the training itself.

A setting from a command line is often a number as text, and one that TensorFlow logged may have
been rounded to float32. So 0.01, "1e-2" and 0.009999999776482582 are one setting. `True` is the
same as "true", but never as 1.
"""

from __future__ import annotations

import contextlib
import functools
import re

import numpy as np

from eventio.kinds.hparams import HParam
from eventio.kinds.recorded import Provenance, fact_names
from eventio.kinds.scalar import as_float32
from eventio.model.metrics import words
from eventio.model.parts import HParams
from eventio.text import free_name

Changes = dict[str, tuple[HParam | None, HParam | None]]  # the old and the new value, by name

_SEED = re.compile(
    r"\b(seeds?|rng|random state)\b"
    r"|^(local |global |node )?(fold|trial|repeat|repetition|replica|rank)( id| idx| index)?$"
)
_WHEN_AND_WHERE = re.compile(
    r"\b(pid|port|uuid|slurm)\b|\b(host(name)?|timestamp|date(time)?|comments?|notes?)$"
    r"|\b(run|job|exp|experiment|wandb|hub model)( (name|id|idx|index|number))?$"
    r"|^(name|id|version)$|\b(start|creation) time$"
    r"|\b(out(put)?|log(ging|s)?|save|work|results?|tensorboard|tb|root|checkpoint|ckpt|run|cache)"
    r" ?(dir|directory|path|folder|file)$"
)
_PATH_OR_LIMIT = re.compile(
    r"\b(resume|resumed|restore)\b|\b(dir|directory|(?<!drop )path|folder|file)$"
    r"|(^|\b(load|init|from) )(checkpoint|ckpt|load)( (name|step|epoch|from))?$"
    r"|^((trainer|training|train|args|cfg|config|run|runner) )*"
    r"((max|num|n|total|start|initial) )*(train |training )?"
    r"(epochs?|steps|timesteps|iters?|iterations)$|\b(max|wall) time$|\btime limit$"
)


@functools.lru_cache(1 << 12, typed=True)
def identity(value: object) -> object:
    """Return what is equal for all the spellings of one setting."""
    text = str(value)
    number = number_in(text)
    if number is None or number != number:
        return text.lower() if text.lower() in ("true", "false", "nan") else text
    if isinstance(number, float) and not number.is_integer() and number == as_float32(number):
        return float(str(np.float32(number)))  # the shortest digits that round to it
    return number


def number_in(text: str) -> int | float | None:
    """Return the number that a text spells. A whole one keeps every digit, as a seed must."""
    for parse in (int, float):
        with contextlib.suppress(ValueError):
            return parse(text)
    return None


def changed_settings(old: HParams, new: HParams) -> Changes:
    """Return the old and the new value of each setting that differs, or None if it is unset."""
    pairs = ((name, old.get(name), new.get(name)) for name in sorted(old.keys() | new.keys()))
    return {name: (a, b) for name, a, b in pairs if identity(a) != identity(b)}


def with_changed_provenance(settings: Changes, old: Provenance, new: Provenance) -> Changes:
    """Return the changed settings, followed by the facts of provenance that differ.

    A side without provenance gives none. Unlike settings, facts are compared as they are spelled,
    since the versions "1.10" and "1.1" differ.
    """
    changes = dict(settings)
    for name in fact_names([new, old] if old and new else []):
        if old.get(name) != new.get(name):
            changes[free_name(name, changes, "provenance/")] = old.get(name), new.get(name)
    return changes


def may_differ_between_seeds(name: str) -> bool:
    return bool(_SEED.search(words(name)) or _WHEN_AND_WHERE.search(words(name)))


def could_be_one_training(a: HParams, b: HParams) -> bool:
    """Whether two jobs' settings differ only in paths, limits, and when and where they ran."""
    names = a.keys() | b.keys() if a and b else ()  # a job may have died before it logged them
    differing = (words(x) for x in names if identity(a.get(x)) != identity(b.get(x)))
    return all(_WHEN_AND_WHERE.search(x) or _PATH_OR_LIMIT.search(x) for x in differing)
