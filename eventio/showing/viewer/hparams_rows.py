"""The rows of TensorBoard's table of hyperparameters: one for each training, or for its repeats."""

from __future__ import annotations

import re
import statistics
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from eventio.kinds.scalar import Scalar
from eventio.model.divergence import divergence_of
from eventio.model.leading import leading_first
from eventio.model.parts import SCORES_PREFIX, HParams
from eventio.model.series import Series
from eventio.model.settings import identity
from eventio.model.training import Training
from eventio.queries.cells import CellRule
from eventio.queries.tags import Tags
from eventio.text import encodable, natural_key

_UNSET = "none", "null", "nan", ""


class MetricName(NamedTuple):
    """A column. As in TensorBoard, its group is the part that the tag lies in."""

    group: str
    tag: str

    @property
    def shown(self) -> str:
        return f"{self.group}/{self.tag}" if self.group else self.tag


class Result(NamedTuple):
    value: float
    step: int
    wall_time: float
    tag: str  # of the training's curve that it is from


class Row(NamedTuple):
    name: str
    hparams: HParams
    trainings: list[Training]
    results: dict[MetricName, Result]  # the mean over its trainings


def results_of(training: Training, signs: tuple[tuple[str, int], ...]) -> dict[MetricName, Result]:
    """Return the best value of each tag that has a direction, and the last value of every tag."""
    curves, results = training.series(Scalar.kind), {}
    if ranked := {tag: sign for tag, sign in signs if tag in curves}:
        cells = CellRule(ranked, None, None).cells(
            curves, [*ranked], divergence_of(curves.values())
        )
        for tag, (value, step, _) in cells.items():
            name = MetricName("", encodable(f"{tag} ({'min' if ranked[tag] > 0 else 'max'})"))
            results[name] = _last_of(curves[tag])._replace(value=value, step=step)  # type: ignore[arg-type]
    for tag, series in curves.items():
        # torch's `add_hparams` is often given the last value of a curve once more.
        twin = curves.get(tag.removeprefix(SCORES_PREFIX))
        if (
            twin is None
            or twin is series
            or identity(twin.values[-1]) != identity(series.values[-1])
        ):
            results[MetricName(encodable(series.part), encodable(series.own_tag))] = _last_of(
                series
            )
    return results


def _last_of(series: Series) -> Result:
    return Result(
        series.values.item(-1), series.steps.item(-1), series.wall_times.item(-1), series.tag
    )


def columns_of(rows: Iterable[Row], tags: Tags) -> list[MetricName]:
    """Return the metrics' columns. TensorBoard ticks the first five, so the main ones lead."""
    names = {name.shown: name for row in rows for name in row.results}
    best_values = [name for shown, name in names.items() if shown not in tags]
    return best_values + [names[tag] for tag in leading_first(sorted(names.keys() & tags))]


def rows_of(results: Mapping[Training, dict[MetricName, Result]]) -> list[Row]:
    """Return a row for each training. The repeats of one trial share a row."""
    by_trial: dict[object, list[Training]] = {}
    for training in results:
        by_trial.setdefault(_trial_of(training) or training, []).append(training)
    rows = []
    for trainings in by_trial.values():
        first = trainings[0]
        name = _trial_of(first) if len(trainings) > 1 else first.name
        means = _means([results[x] for x in trainings]) if len(trainings) > 1 else results[first]
        rows.append(Row(encodable(name), first.hparams, trainings, means))
    return sorted(rows, key=lambda row: natural_key(row.name))


def _trial_of(training: Training) -> str:
    return next((file.trial for run in training.members for file in run.files if file.trial), "")


def _means(repeats: list[dict[MetricName, Result]]) -> dict[MetricName, Result]:
    means = {}
    for name in {name: None for results in repeats for name in results}:
        own = [results[name] for results in repeats if name in results]
        step = round(statistics.fmean(x.step for x in own))
        means[name] = own[0]._replace(value=sum(x.value for x in own) / len(own), step=step)
    return means


def is_unset(value: object) -> bool:
    return str(value).lower() in _UNSET


def cell_of(row: Row, column: Any) -> Any:
    """Return what a row has in the column that a request names, or None."""
    if column.HasField("hparam"):
        return row.hparams.get(column.hparam)
    result = row.results.get(MetricName(column.metric.group, column.metric.tag))
    return result and result.value


def passes(cell: Any, column: Any) -> bool:
    """Whether a cell passes a column's filter. A column may mix numbers, None and other text."""
    if cell is not None and column.HasField("filter_discrete"):
        return identity(cell) in map(identity, column.filter_discrete)
    if cell is not None and column.HasField("filter_regexp"):
        return bool(re.search(column.filter_regexp, str(cell)))
    if cell is None or is_unset(cell):
        return not column.exclude_missing_values
    if not column.HasField("filter_interval"):
        return True
    number, limits = identity(cell), column.filter_interval
    if not isinstance(number, int | float):
        return False
    return any(limits.min_value <= x <= limits.max_value for x in (number, float(cell)))


def in_order(rows: list[Row], column: Any, *, descending: bool) -> list[Row]:
    """Sort by a column: numbers, then text. What is missing or NaN is last in either direction."""
    numbers, texts, missing = list[tuple[float, Row]](), list[Row](), list[Row]()
    for row in rows:
        cell = cell_of(row, column)
        value = identity(cell)
        if is_unset(cell):
            missing.append(row)
        elif isinstance(value, int | float):
            numbers.append((value, row))
        else:
            texts.append(row)
    numbers.sort(key=lambda x: x[0], reverse=descending)
    texts.sort(key=lambda row: natural_key(str(cell_of(row, column))), reverse=descending)
    known = [row for _, row in numbers] + texts
    return missing + known if column.missing_values_first else known + missing
