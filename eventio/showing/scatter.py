"""One description of a scatter for every renderer: a result against a setting, as for a search."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import HUGE, Array
from eventio.errors import InputError, UnknownNameError
from eventio.model.metrics import metric_of
from eventio.model.settings import identity
from eventio.queries.comparison import Compared
from eventio.queries.tags import one_tag
from eventio.text import cell_text, decimal_key, no_such

_LOG_FROM = 10  # times the lowest value, at the least
_MOST_TICKS = 12


class Point(NamedTuple):
    """A training or a group. One that has diverged has no `y`, and is drawn at the bad edge."""

    name: str
    x: float
    y: float | None
    spread: float = 0.0  # the deviation over a group's seeds


@dataclass(slots=True)
class Scatter:
    x_label: str
    y_label: str
    points: list[Point]
    sign: int  # which results are better; zero if that is unknown
    categories: list[str]  # if the setting has no fitting axis: the text at each whole `x`
    left_out: int  # for want of the setting or the result
    is_ordered: bool = True  # False if the categories have no order

    @property
    def log_x(self) -> bool:
        return not self.categories and fits_a_log_axis([point.x for point in self.points])

    @property
    def log_y(self) -> bool:
        ys = [point.y for point in self.points if point.y is not None]
        return self.sign > 0 and fits_a_log_axis(ys)

    @property
    def captions(self) -> list[str]:
        correlation = self.correlation
        measure = "rank correlation" if self.is_ordered else "rank correlation ratio"
        captions = [] if math.isnan(correlation) else [f"{measure} {correlation:.2f}"]
        if any(point.spread for point in self.points):
            captions.append("mean ± standard deviation")
        if any(point.y is None for point in self.points):
            captions.append("× at the edge: diverged")
        if self.left_out:
            captions.append(f"{self.left_out:,} not shown, for want of a value")
        return captions

    def captions_on(self, log_x: bool, log_y: bool) -> list[str]:
        """Return the captions, and a word on the points that such axes have no place for."""
        lost = sum(
            (log_x and x <= 0) or (log_y and y is not None and y <= 0) for _, x, y, _ in self.points
        )
        return [*self.captions, f"{lost:,} not shown on a log axis"] if lost else self.captions

    @property
    def correlation(self) -> float:
        """Spearman's, in which a diverged training ranks worst.

        Categories have no order, so for them it is the root of the share of the ranks' variance
        that they explain, less what chance would.
        """
        worst = -math.inf if self.sign < 0 else math.inf
        xs = np.array([point.x for point in self.points])
        ranks = _ranks(np.array([worst if x.y is None else x.y for x in self.points]))
        if len(xs) < 3 or not np.ptp(xs) or not np.ptp(ranks):
            return math.nan
        if self.is_ordered:
            return float(np.corrcoef(_ranks(xs), ranks)[0, 1])
        if len(self.categories) == len(xs):
            return math.nan
        within = sum(ranks[xs == x].var() * (xs == x).sum() for x in np.unique(xs))
        unexplained = within / (len(xs) - len(self.categories)) / ranks.var(ddof=1)
        return math.sqrt(max(1 - unexplained, 0))


def _ranks(values: Array) -> Array:
    """Return the rank of each value. Equal ones share their mean rank."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Array = (counts.cumsum() - (counts - 1) / 2)[places]
    return ranks


def fits_a_log_axis(values: Sequence[float]) -> bool:
    """Whether values span a decade, and lie more evenly on a log axis than on a plain one."""
    distinct = np.unique(values)
    if len(distinct) < 2 or not 0 < _LOG_FROM * distinct[0] <= distinct[-1]:
        return False
    even = np.linspace(0, 1, len(distinct))
    plain, log = (abs((x - x[0]) / np.ptp(x) - even).sum() for x in (distinct, np.log(distinct)))
    return bool(log <= plain)


def _is_logarithmic_but_for_zero(values: Sequence[Any]) -> bool:
    """Whether a few values are best spaced evenly, as the weight decays 0, 0.001 and 0.1 are."""
    is_few = len(values) <= _MOST_TICKS
    return is_few and min(values, default=1) == 0 and fits_a_log_axis([x for x in values if x])


def scatter_of(
    x_label: str,
    y_label: str,
    sign: int,
    trials: Sequence[tuple[str, Any, float | None, float]],
) -> Scatter:
    """Describe trials, each a name, a setting, a result and its spread. NaN has diverged."""
    known = [(name, identity(x), y, s) for name, x, y, s in trials if None not in (x, y)]
    are_numbers = all(isinstance(x, int | float) and abs(x) < HUGE for _, x, _, _ in known)
    texts = {identity(x): cell_text(x) for _, x, y, _ in trials if None not in (x, y)}
    order: list[Any] = [] if are_numbers else sorted(texts, key=lambda x: decimal_key(texts[x]))
    if are_numbers and _is_logarithmic_but_for_zero(list(texts)):
        order = sorted(texts)
    place = {value: number for number, value in enumerate(order)}
    points = [
        Point(name, float(place.get(x, x)), y if abs(y) < HUGE else None, spread)  # type: ignore[arg-type]
        for name, x, y, spread in known
    ]
    categories = [texts[value] for value in order]
    return Scatter(
        x_label, y_label, points, sign, categories, len(trials) - len(known), are_numbers
    )


def of_comparison(comparison: Compared, x: str, y: str) -> Scatter:
    """Describe one column of a comparison against another, with a point for each row."""
    name, *columns = comparison.columns
    y = one_tag(y, {tag: tag.partition("/")[2] for tag in comparison.companions})
    if y not in comparison.companions:
        raise UnknownNameError(no_such("tag", y, comparison.companions))
    x = f"hparams/{x}" if f"hparams/{x}" in columns else x  # where a tag has its name too
    if x not in columns and comparison.grouped_by is not None:
        raise UnknownNameError(f"each point is a group, so to draw along {x!r}, group by it too")
    if x not in columns:
        companions = {name for roles in comparison.companions.values() for name in roles.values()}
        choices = [name for name in columns if name not in companions]
        raise UnknownNameError(no_such("setting that differs, or tag,", x, choices))
    sign, std = comparison.signs.get(y, 0), comparison.companions[y].get("std")
    trials = []
    for row in comparison.rows:
        label = comparison.folder if row[name] == "." else row[name]
        result = math.nan if comparison.diverged.get(row[name]) else row[y]
        spread = row[std] if std and row[std] and math.isfinite(row[std]) else 0.0
        trials.append((label, row[x], result, spread))
    which = {1: "lowest", -1: "highest", 0: "last"}[sign]
    scatter = scatter_of(
        x.removeprefix("hparams/"), f"{y} ({which})", sign or metric_of(y).direction, trials
    )
    if not scatter.points:
        raise InputError(f"no row has both {x!r} and {y!r}")
    return scatter
