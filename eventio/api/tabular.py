"""What the public tables share: conversion to dataframes, look-up, and their form in a pickle."""

from __future__ import annotations

import dataclasses
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from importlib.util import find_spec
from typing import Any, Generic, TypeVar, cast

from eventio.model.parts import Part
from eventio.model.series import Series
from eventio.model.table import SeriesByName, Table
from eventio.model.training import Lineage
from eventio.pickling import State
from eventio.queries import frames

Key = tuple[str, str]
Item = TypeVar("Item")


class Tabular:
    """A result that converts to the dataframe of the user's choice."""

    def _columns(self) -> frames.Columns:
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """Return the rows as a pandas dataframe. It needs the `pandas` extra."""
        return frames.to_pandas(self._columns())

    def to_polars(self) -> Any:
        """Return the rows as a Polars dataframe. It needs the `polars` extra."""
        return frames.to_polars(self._columns())

    def to_arrow(self) -> Any:
        """Return the rows as an Arrow table. It needs the `arrow` extra."""
        return frames.to_arrow(self._columns())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Hand the rows of `to_arrow` to any library that reads Arrow's stream protocol."""
        has_only_polars = not find_spec("pyarrow") and find_spec("polars")
        frame = self.to_polars() if has_only_polars else self.to_arrow()
        return frame.__arrow_c_stream__(requested_schema)


class KeyedTable(Tabular, Generic[Item]):
    """A table whose items are looked up by two names, with the methods of a read-only dict.

    It must not inherit from `Mapping`. Polars takes any `Mapping` for a dict of columns, and would
    never ask for its Arrow stream.
    """

    __reversed__ = None  # or Python would try to index it by numbers

    def __getitem__(self, key: Key) -> Item:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Key]:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def __contains__(self, key: object) -> bool:
        return self.get(cast(Key, key)) is not None

    def get(self, key: Key, default: Any = None) -> Item | Any:
        """Return the item under a pair of names, or `default` if there is none."""
        try:
            return self[key]
        except KeyError:
            return default

    def keys(self) -> KeysView[Key]:
        """Return the pair of names of each item."""
        return KeysView(cast(Mapping[Key, Item], self))

    def values(self) -> ValuesView[Item]:
        """Return the items, without their names."""
        return ValuesView(cast(Mapping[Key, Item], self))

    def items(self) -> ItemsView[Key, Item]:
        """Return each item with its pair of names, as a dict does."""
        return ItemsView(cast(Mapping[Key, Item], self))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, KeyedTable | Mapping):
            return NotImplemented
        return dict(self.items()) == dict(other.items())


def table_state(table: Table) -> State:
    """Return a table as plain data."""

    def plain(series: SeriesByName) -> list[State]:
        names = [field.name for field in dataclasses.fields(Series)]
        return [{name: getattr(x, name) for name in names} for x in series.values()]

    return {field.name: getattr(table, field.name) for field in dataclasses.fields(Table)} | {
        "series": plain(table.series),
        "as_loaded": None if table.as_loaded is None else plain(table.as_loaded),
        "parts": {run: part._asdict() for run, part in table.parts.items()},
        "lineages": {name: x._asdict() for name, x in table.lineages.items()},
        "whole_runs": table.joined and table_state(table.joined),
    }


def table_from(state: State) -> Table:
    def by_name(series: list[State]) -> SeriesByName:
        return {(x["run"], x["tag"]): Series(**x) for x in series}

    return dataclasses.replace(
        Table(**state),
        series=by_name(state["series"]),
        as_loaded=None if state["as_loaded"] is None else by_name(state["as_loaded"]),
        parts={run: Part(**part) for run, part in state["parts"].items()},
        lineages={name: Lineage(**x) for name, x in state["lineages"].items()},
        whole_runs=state["whole_runs"] and table_from(state["whole_runs"]),
    )
