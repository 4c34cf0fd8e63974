"""Which of a training's tags an argument names.

A part's tag is `validation/epoch_loss` in its training. An argument may name it so, or as it was
logged: `epoch_loss` then matches that tag in every part.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from eventio.errors import InputError, UnknownNameError
from eventio.model.metrics import HIGHER_IS_BETTER, LOWER_IS_BETTER, metric_of
from eventio.model.selection import NameFilter, Names
from eventio.model.series import Series
from eventio.text import no_such, some

Tags = Mapping[str, str]  # each tag in a training, with the tag as it was logged


def tags_of(series: Iterable[Series]) -> Tags:
    return dict(sorted({x.tag: x.own_tag if x.part else x.tag for x in series}.items()))


def matching(names: Names, tags: Tags) -> list[str]:
    """Return the tags that some names or globs match. One that matches none is an error."""
    wanted, known = NameFilter(names, "tags"), dict.fromkeys([*tags, *tags.values()])
    for name in wanted.unmatched(known):
        raise UnknownNameError(no_such("tag", name, known))
    return _named(wanted, tags)


def _named(wanted: NameFilter, tags: Tags) -> list[str]:
    return [tag for tag, own_tag in tags.items() if wanted(tag) or wanted(own_tag)]


def one_tag(name: str, tags: Tags) -> str:
    """Return the one tag that a name means. Of a tag in several parts, that is the held-out one.

    A name that is no tag is returned as it is, since it may be a hyperparameter.
    """
    found = [name] if name in tags else [tag for tag, own_tag in tags.items() if own_tag == name]
    held_out = [tag for tag in found if metric_of(tag).is_held_out]
    if len(held_out or found) > 1:
        raise InputError(f"several parts have the tag {name!r}; name one of {some(found)}")
    return (held_out or found or [name])[0]


def directions(tags: Tags, minimize: Names, maximize: Names) -> dict[str, int]:
    """Return which values are better, for each tag that is to be minimised or maximised."""
    for names in minimize, maximize:
        matching(names or (), tags)
    return directions_so_far(tags, minimize, maximize)


def directions_so_far(tags: Tags, minimize: Names, maximize: Names) -> dict[str, int]:
    """Return `directions`, for logs in which a tag that is named may yet appear."""
    signs: dict[str, int] = {}
    for sign, names in ((LOWER_IS_BETTER, minimize), (HIGHER_IS_BETTER, maximize)):
        for tag in _named(NameFilter(names or (), "tags"), tags):
            if signs.setdefault(tag, sign) != sign:
                raise InputError(f"tag {tag!r} is both minimised and maximised; choose one")
    return signs


def first_ranked(tags: Tags, minimize: Names, maximize: Names) -> str | None:
    """Return the tag to rank by, which is the first that is to be minimised or maximised."""
    for names in minimize, maximize:
        for name in NameFilter(names or (), "tags").given:
            known = [*tags, *tags.values()]
            if found := [name] if name in known else list(filter(NameFilter(name, "tags"), known)):
                return one_tag(str(found[0]), tags)
    return None
