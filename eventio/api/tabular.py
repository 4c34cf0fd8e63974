"""What the public tables share: conversion to dataframes, and their form in a pickle."""

from __future__ import annotations

import dataclasses
from typing import Any

from eventio.model.parts import Part
from eventio.model.series import Series
from eventio.model.table import SeriesByName, Table
from eventio.model.training import Lineage
from eventio.pickling import State
from eventio.queries import frames


class Tabular:
    """A result that converts to the dataframe of the user's choice."""

    def _columns(self) -> frames.Columns:
        raise NotImplementedError

    def to_pandas(self) -> Any:
        return frames.to_pandas(self._columns())

    def to_polars(self) -> Any:
        return frames.to_polars(self._columns())

    def to_arrow(self) -> Any:
        return frames.to_arrow(self._columns())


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
