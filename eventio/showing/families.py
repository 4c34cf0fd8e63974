"""Folding a long list of tags into families, such as `layers.*.norm`, so that it fits a screen.

A list that fits is left alone. Otherwise it is folded in rounds, until it fits or no round is left:

1. Tags that differ only in their numbers become one family, and so do the tags that hold one
   statistic of `add_parameters`: `layers.*.norm` and `parameters/weight_rms/*`.
2. Tags in one folder become one family, the deepest folders first: `meta/gradient/*`, and then
   `meta/*`. The first tags of the list are spared, since the caller has put what matters there.

A family's name is a glob, which `--tag` takes to show its members.
"""

from __future__ import annotations

import functools
import glob
import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from eventio.model import parameter_tags
from eventio.text import count

Item = TypeVar("Item")

_FEWEST_MEMBERS = 4  # so that top1 and top5 stay apart
_MOST_NAMED = 4
_DEEPEST_FOLDER = 4


@dataclass(frozen=True, slots=True)
class Family(Generic[Item]):
    """Some tags under one name. A tag that is not folded is a family of one, with its own name."""

    name: str
    members: list[Item]

    @property
    def label(self) -> str:
        size = len(self.members)
        return self.name if size == 1 else f"{self.name} ({count(size, 'tag')})"


def fold(
    items: Sequence[Item],
    most: int,
    tag_of: Callable[[Item], str],
    sort_of: Callable[[Item], Hashable] = lambda item: None,
) -> list[Family[Item]]:
    """Fold items, of which the most important come first, into `most` families if that can be done.

    Only items of the same sort share a family, so that a failure never hides among successes.
    """
    families = [Family(tag_of(item), [item]) for item in items]
    rounds: list[tuple[int, Callable[[str], str | None]]] = [(0, _without_numbers)]
    for depth in range(_DEEPEST_FOLDER, 0, -1):
        rounds.append((most // 2, functools.partial(_folder, depth)))
    for spared, glob_of in rounds:
        if len(families) <= most:
            break
        rest = families[spared:]
        keys = [(glob_of(tag_of(x.members[0])), sort_of(x.members[0])) for x in rest]
        families = families[:spared] + _merged(rest, keys)
    return families


def _merged(
    families: list[Family[Item]], keys: list[tuple[str | None, Hashable]]
) -> list[Family[Item]]:
    """Merge the families that have the same glob and sort, each at the place of the first."""
    alike: dict[tuple[str | None, Hashable], list[Family[Item]]] = {}
    for key, family in zip(keys, families, strict=True):
        alike.setdefault(key, []).append(family)
    members = {key: [item for x in same for item in x.members] for key, same in alike.items()}
    merged = []
    for key, family in zip(keys, families, strict=True):
        name, same = key[0], alike[key]
        if name is None or len(same) == 1 or len(members[key]) < _FEWEST_MEMBERS:
            merged.append(family)
        elif family is same[0]:
            merged.append(Family(name, members[key]))
    return merged


def _without_numbers(tag: str) -> str:
    if parsed := parameter_tags.parse(tag):
        return glob.escape(str(parsed._replace(tensor=""))) + "*"
    return re.sub("[0-9]+", "*", glob.escape(tag))


def _folder(depth: int, tag: str) -> str | None:
    folders = _without_numbers(tag).split("/")[:-1]
    return "/".join([*folders[:depth], "*"]) if len(folders) >= depth else None


def repeated_tags(tags: Sequence[str]) -> set[str]:
    """Return the tags that the first round folds: one for each layer, class or tensor."""
    families = _merged([Family(x, [x]) for x in tags], [(_without_numbers(x), None) for x in tags])
    return {tag for family in families if len(family.members) > 1 for tag in family.members}


def in_a_few_words(tags: Iterable[str]) -> str:
    """Name some tags for a sentence: their first few families, and how many more there are."""
    families = fold(list(tags), _MOST_NAMED, str)
    more = sum(len(family.members) for family in families[_MOST_NAMED:])
    named = ", ".join(family.label for family in families[:_MOST_NAMED])
    return f"{named} and {more:,} more" if more else named
