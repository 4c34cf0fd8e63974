"""Which trainings are seeds of one another.

`by` puts trainings into groups: by some hyperparameters, or by what a pattern captures in their
names. A mean over a group is a mean over seeds only if its trainings differ in nothing else. So
each group also lists its *mixed* settings, which tables and legends then name.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from eventio.errors import InputError, UnknownNameError, warn
from eventio.model.job_names import captured
from eventio.model.names import ancestors
from eventio.model.parts import HParams
from eventio.model.series import Series
from eventio.model.settings import identity, may_differ_between_seeds
from eventio.model.table import Table
from eventio.text import decimal_key, no_such

By = str | Sequence[str] | re.Pattern[str] | None

_MOST_NAMED = 3


class Group(NamedTuple):
    runs: list[str]
    mixed: list[str]  # the other settings in which they differ
    without_series: int = 0  # how many more of its trainings have none of the table's series

    @property
    def size(self) -> int:
        return len(self.runs) + self.without_series


def hparam_names(by: By) -> list[str]:
    return [] if isinstance(by, re.Pattern) else [by] if isinstance(by, str) else list(by or ())


def group_trainings(table: Table, by: By) -> dict[str, Group]:
    """Group those trainings of a table by training that have series."""
    names = table.runs
    group_of = _group_names(table, names, by)
    _tell_of_unmatched(names, group_of, by)
    return _groups(table, by, ((name, name, group) for name, group in group_of.items()))


def group_named(name: str, groups: Collection[str] | None) -> str:
    """Return the group that a name means. `lr=1e-2` means `lr=0.01`, and so does a plain `0.01`."""
    if groups is None:
        raise InputError("a baseline is one of several groups of seeds; also give by")

    def values(text: str) -> list[object]:
        return [identity(part.rpartition("=")[2].strip()) for part in text.split(",")]

    def is_meant(group: str) -> bool:
        given, own = (re.findall(r"([^,=\s]+)\s*=", x) for x in (name, group))
        return values(name) == values(group) and given in ([], own)

    name = str(name)
    found = [name] if name in groups else list(filter(is_meant, groups))
    if len(found) != 1:
        raise UnknownNameError(no_such("group", name, groups))
    return found[0]


def group_parts(table: Table, by: By) -> dict[str, Group]:
    """Group the trainings likewise, but with a group `<group>/<part>` of its own for each part.

    These groups list runs. A pattern that is not in a training's name may be in a part's.
    """
    group_of = _group_names(table, table.runs, by)
    one_of_each: dict[str, Series] = {x.own_run: x for x in table.series.values()}
    members = []
    for run, series in one_of_each.items():
        if (group := group_of.get(series.run)) is not None:
            members.append((run, series.run, f"{group}/{series.part}" if series.part else group))
        elif isinstance(by, re.Pattern) and (match := by.search(run)):
            members.append((run, series.run, captured(match)))
    _tell_of_unmatched(list(one_of_each), {run for run, _, _ in members}, by)
    groups = _groups(table, by, members)

    # A seed that died before it logged a tag is one of the group all the same.
    sizes = group_sizes(table, by)
    size_of = {group: sizes[group_of.get(training, "")] for _, training, group in members}
    return {
        name: group._replace(without_series=max(size_of[name] - len(group.runs), 0))
        for name, group in groups.items()
    }


def group_sizes(table: Table, by: By) -> collections.Counter[str]:
    """Count each group's trainings, whether or not they have any of the table's series."""
    return collections.Counter(_group_names(table, _seeds(table), by).values())


def _seeds(table: Table) -> list[str]:
    """Return the trainings with series, and those without that are no mere folder of others."""
    around = {folder for run in table.runs for folder in ancestors(run)}
    others = (name for name in table.all_trainings if name not in around)
    return list(dict.fromkeys([*table.runs, *others]))


def mixed_words(mixed: Sequence[str]) -> str:
    """Name a group's mixed settings in few words, for a legend."""
    more = f" and {len(mixed) - _MOST_NAMED} more" if len(mixed) > _MOST_NAMED else ""
    return f"mixed {', '.join(mixed[:_MOST_NAMED])}{more}" if mixed else ""


def _groups(table: Table, by: By, members: Iterable[tuple[str, str, str]]) -> dict[str, Group]:
    """Gather the members into groups. Each member is a run, its training and its group."""
    found: dict[str, dict[str, HParams]] = {}
    for run, training, group in members:
        found.setdefault(group, {})[run] = table.settings(training)
    return {
        group: Group(
            list(found[group]), mixed_settings(list(found[group].values()), hparam_names(by))
        )
        for group in sorted(found, key=decimal_key)
    }


def mixed_settings(settings: list[HParams], grouped_by: Sequence[str] = ()) -> list[str]:
    """Return the settings in which some trainings differ, and mere seeds would not."""
    known = [hparams for hparams in settings if hparams]
    names = {name for hparams in known for name in hparams}
    values = {name: {identity(hparams.get(name)) for hparams in known} for name in names}
    differing = sorted(name for name in values if len(values[name]) > 1 and name not in grouped_by)
    return [name for name in differing if not may_differ_between_seeds(name)]


def _group_names(table: Table, trainings: list[str], by: By) -> dict[str, str]:
    if isinstance(by, re.Pattern):
        return {name: captured(match) for name in trainings if (match := by.search(name))}
    names = hparam_names(by)
    known = [name for values in table.hparams.values() for name in values]
    for name in set(names) - set(known):
        if "," in name and all(part in known for part in name.split(",")):
            raise UnknownNameError(
                f"there is no hyperparameter {name!r}; give a list, or repeat --by"
            )
        raise UnknownNameError(no_such("hyperparameter", name, known))
    spellings: dict[object, str] = {}  # the first of each value
    group_of = {}
    for training in trainings:
        values = (table.settings(training).get(name, "?") for name in names)
        spelled = (spellings.setdefault(identity(value), str(value)) for value in values)
        group_of[training] = ",".join(map("{}={}".format, names, spelled)) or "all"
    return group_of


def _tell_of_unmatched(names: list[str], matched: Iterable[str], by: By) -> None:
    left_out = sorted(set(names).difference(matched), key=decimal_key)
    if left_out and len(left_out) == len(names) and isinstance(by, re.Pattern):
        raise InputError(f"the pattern {by.pattern!r} is in no run's name, such as {names[0]!r}")
    if left_out:
        warn(f"{len(left_out)} runs do not match the pattern and are left out: {left_out[0]!r}, …")
