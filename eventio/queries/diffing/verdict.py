"""The verdict on two sides: each tag's row, where they first part, and the settings that differ."""

from __future__ import annotations

from collections.abc import Sequence

from eventio.model.divergence import end_in_nan
from eventio.model.leading import leading_first
from eventio.queries.diffing import pairs, rows, seeds
from eventio.queries.diffing.rows import Row
from eventio.queries.diffing.sides import Criteria, Side
from eventio.queries.tags import tags_of


def judge(base: Sequence[Side], new: Side, criteria: Criteria) -> seeds.Judged:
    """Judge each tag against one training or several seeds. The first to fail is the first row."""
    known = tags_of(series for side in (*base, new) for series in side.curves.values())
    lost = [tag for tag, x in new.curves.items() if x.metric.is_loss and x.has_diverged]
    checks = criteria.checks(known, lost)
    found: list[Row] = []
    shared = {}
    for tag, check in checks.items():
        having = [side for side in base if tag in side.curves]
        if tag not in new.curves:
            is_owed = check.is_judged and len(having) == len(base)
            found.append(Row(tag, rows.MISSING if is_owed else rows.NOT_JUDGED))
        elif len(having) >= min(len(base), 2):
            shared[tag] = check
        elif check.sign:
            found.append(Row(tag, rows.NO_COMMON_STEP, note="the base lacks it"))
        else:
            found.append(_only_in_new(tag, new))
    result = seeds.Judged([], {})
    if len(base) > 1:
        result = seeds.judge(base, new, shared)
    else:
        found += (pairs.judge(tag, base[0], new, check) for tag, check in shared.items())
    return result._replace(rows=_first_failure_first([*found, *result.rows]))


def _only_in_new(tag: str, new: Side) -> Row:
    curve = new.curves[tag]
    if end := curve.metric.is_loss and end_in_nan(curve):
        return Row(tag, rows.NOT_FINITE, end.step, None, float(curve.values[-1]))
    return Row(tag, rows.ONLY_IN_NEW)


def _first_failure_first(found: list[Row]) -> list[Row]:
    places = {tag: place for place, tag in enumerate(leading_first(x.tag for x in found))}
    return sorted(
        found,
        key=lambda x: (
            not x.has_failed,
            not x.is_judged,
            x.step is None,
            x.step or 0,
            places[x.tag],
        ),
    )
