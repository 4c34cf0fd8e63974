"""Which folders are named like the jobs of one training.

Such names differ only in a number, a date or an id, and only in one of their folders:

    version_0           version_1               Lightning
    2026-01-05/23-10-00 2026-01-06/07-45-12     Hydra, whose date spans two folders
    Jan05_23-10-00_gpu3 Jan06_07-45-12_gpu8     torch, with the host
    a/job_81734/logs    a/job_81790/logs

A fraction is a setting, and so is a number after a word such as `seed`: `seed0` and `seed1` differ.
"""

from __future__ import annotations

import functools
import re
from typing import Literal

Join = re.Pattern[str] | Literal[False] | None  # None leaves it to the evidence

_MONTH = "Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec"
_SETTING = (
    r"(?:(?<![a-z])(?:seed|fold|rank|trial|lr|bs|wd|batch|size)[-_=]?[0-9][0-9.]*"
    r"|(?<![0-9.])[0-9]{1,3}(?:\.[0-9]+(?![0-9.])|(?=e-[0-9])))(?:e-?[0-9]+)?"
)
_HASH = "[0-9a-f]{7,}"
_RANDOM_ID = "(?![a-z]{3,}[0-9]+(?![a-z0-9]))[0-9a-z]{8}"  # but no word such as resnet18
_ID = re.compile(
    rf"(?P<setting>{_SETTING})"
    r"|[0-9]{4}[-.][0-9]{2}[-.][0-9]{2}/[0-9][-0-9:._]*"
    rf"|(?:{_MONTH})[0-9]{{2}}_[-0-9]{{8}}(?:_(?:(?!{_SETTING})[^/_])+)?"
    rf"|(?<![a-z0-9])(?=[a-z]*[0-9])(?=[0-9]*[a-z])(?:{_HASH}|{_RANDOM_ID})(?![a-z0-9])"
    r"|[0-9]+(?:[-_:.T][0-9]+)*",
    re.IGNORECASE,
)
_MASK = "\0"


@functools.lru_cache(1 << 16)
def families(name: str) -> list[str]:
    """Return the name with the ids in one of its folders masked, for each folder from the last."""
    ids_by_folder: dict[int, list[re.Match[str]]] = {}
    for match in _ID.finditer(name):
        if not match["setting"]:
            ids_by_folder.setdefault(name.count("/", 0, match.start()), []).append(match)
    masked = []
    for ids in reversed(ids_by_folder.values()):
        text = name
        for match in reversed(ids):
            text = text[: match.start()] + _MASK + text[match.end() :]
        masked.append(text)
    return masked


def differences(a: str, b: str) -> int:
    """Return in how many ids two names of one family differ."""
    return sum(x[0] != y[0] for x, y in zip(_ID.finditer(a), _ID.finditer(b), strict=False))


def captured(match: re.Match[str]) -> str:
    """Return what a pattern of `by` or `join` has captured, or all that it matched."""
    return ",".join(part or "" for part in match.groups()) if match.re.groups else match[0]


def pattern_for(names: list[str]) -> str:
    """Return a pattern for `join` that joins just these runs."""
    return f"^(?:{'|'.join(map(re.escape, names))})()$"
