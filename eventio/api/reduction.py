"""`Reduction`: what `ScalarTable.reduce` returns."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eventio.api.tabular import KeyedTable
from eventio.errors import InputError, UnknownNameError
from eventio.model.selection import Names
from eventio.pickling import State, public, restored, stored
from eventio.queries.frames import Columns, joined, repeated
from eventio.queries.grouping import Group
from eventio.queries.reduction import GroupAndTag, Reduced
from eventio.queries.statistics import Band, Statistics
from eventio.storage import PathLike, StorageOptions
from eventio.text import html_table, no_such, some

STATISTICS = ("mean", "std", "min", "max", "median", "count")
ALL_STATISTICS = (*STATISTICS, "sem", "iqm")

_ROWS_IN_NOTEBOOK = 30


@public
class Reduction(KeyedTable[Statistics]):
    """Statistics over seeds, as `ScalarTable.reduce` returns them.

    `reduction[group, tag]` is the `Statistics` of one tag in one group.
    """

    def __init__(self, reduced: Reduced) -> None:
        self._reduced = reduced

    @property
    def groups(self) -> dict[str, list[str]]:
        """Each group's runs."""
        return {name: group.runs for name, group in self._reduced.groups.items()}

    @property
    def mixed(self) -> dict[str, list[str]]:
        """For each group whose runs differ in more than their seeds, the settings that differ."""
        return {name: group.mixed for name, group in self._reduced.groups.items() if group.mixed}

    def __getitem__(self, key: GroupAndTag) -> Statistics:
        if key in self._reduced.results:
            return self._reduced.results[key]
        raise UnknownNameError(no_such("group and tag", str(key), map(str, self)))

    def __iter__(self) -> Iterator[GroupAndTag]:
        return iter(self._reduced.results)

    def __len__(self) -> int:
        return len(self._reduced.results)

    def write(
        self,
        path: PathLike,
        statistics: str | Sequence[str] = STATISTICS,
        *,
        band: Band | None = None,
        storage_options: StorageOptions = None,
    ) -> None:
        """Write a new log folder with a run `<group>/<statistic>` for each statistic.

        With `band`, a run `<band> band/<group>` draws it among TensorBoard's custom scalars.
        """
        from eventio.storage.staging import staged_folder
        from eventio.writing.results import write_reduction

        names = [statistics] if isinstance(statistics, str) else list(dict.fromkeys(statistics))
        for name in set(names) - set(ALL_STATISTICS):
            raise InputError(no_such("statistic", name, ALL_STATISTICS))
        with staged_folder(path, storage_options) as draft:
            write_reduction(self._reduced, names, band, draft)

    def plot(self, tags: Names = None, *, band: Band = "std", **style: Any) -> Any:
        """Draw each group's curve and band, and return the figure. See `ScalarTable.plot`."""
        from eventio.showing import charts, figures

        return figures.draw(charts.of_reduction(self._reduced, tags, band), **style)

    def _columns(self) -> Columns:
        results = list(self.values())
        counts = np.array([len(x.steps) for x in results], np.intp)
        has_positions = self._reduced.interpolated or self._reduced.x != "step"
        return {
            "group": repeated([group for group, _ in self], counts),
            "tag": repeated([tag for _, tag in self], counts),
            "step": joined([x.steps for x in results], np.int64),
            **({"x": joined([x.x for x in results], float)} if has_positions else {}),
            **{name: joined([getattr(x, name) for x in results], float) for name in STATISTICS},
        }

    def __getstate__(self) -> State:
        reduced = self._reduced
        state = {field.name: getattr(reduced, field.name) for field in dataclasses.fields(reduced)}
        return stored(state | {"groups": {k: x._asdict() for k, x in reduced.groups.items()}})

    def __setstate__(self, state: Any) -> None:
        state = restored("Reduction", state)
        groups = {name: Group(**group) for name, group in state.pop("groups").items()}
        self._reduced = Reduced(groups=groups, **state)

    def __repr__(self) -> str:
        size = f"{len(self.groups):,} groups, {len({tag for _, tag in self}):,} tags"
        mixed = dict.fromkeys(name for names in self.mixed.values() for name in names)
        return f"Reduction({size}, mixed {some(mixed)})" if mixed else f"Reduction({size})"

    def _repr_html_(self) -> str:
        rows = (
            (*key, x.steps[-1], *(getattr(x, name)[-1].item() for name in STATISTICS))
            for key, x in itertools.islice(self.items(), _ROWS_IN_NOTEBOOK)
        )
        return html_table(["group", "tag", "last step", *STATISTICS], rows, repr(self))
