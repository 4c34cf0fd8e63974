"""Cutting a comparison down to the rows and columns that fit a few screens."""

from __future__ import annotations

import collections
import dataclasses
import math
from collections.abc import Callable
from typing import Any

from eventio.model.leading import is_detail, leading_first
from eventio.model.metrics import metric_of
from eventio.queries.comparison import Compared
from eventio.showing.families import in_a_few_words, repeated_tags
from eventio.text import count, some

IsNamed = Callable[[str], bool]
Row = dict[str, Any]

_MOST_ROWS = 30
_MOST_SETTINGS, _MOST_TAGS = 6, 6
_FEW_ROWS, _MOST_COLUMNS_OF_FEW = 4, 30  # such a table is turned on its side, a column to a line
_OF_A_GROUP = "runs", "mixed"


def shortened(
    whole: Compared, is_named: IsNamed, *, all_tags: bool, all_rows: bool
) -> tuple[Compared, list[str]]:
    """Return the main part of a comparison, and sentences on the rest.

    A column that the user has named stays, and so does a row in which a training has diverged.
    """
    name, has_few_rows = whole.columns[0], len(whole.rows) <= _FEW_ROWS
    tags = list(whole.companions)
    if not all_tags:
        tags = _main_tags(whole, is_named, _MOST_COLUMNS_OF_FEW if has_few_rows else _MOST_TAGS)
    rows, empty, surplus = list[Row](), list[str](), list[str]()
    for row in whole.rows:
        if row[name] in whole.diverged or row[name] == whole.baseline:
            rows.append(row)
        elif not any(_has_cell(whole, row, tag) for tag in tags):
            empty.append(row[name])
        elif all_rows or len(rows) < _MOST_ROWS:
            rows.append(row)
        else:
            surplus.append(row[name])
    if not rows:
        return whole, []

    of_tags = {y for tag, roles in whole.companions.items() for y in (tag, *roles.values())}
    fixed = {name} if whole.grouped_by is None else {name, *whole.grouped_by, *_OF_A_GROUP}
    settings = [x for x in whole.columns if x not in of_tags and x not in fixed]
    most = _MOST_COLUMNS_OF_FEW if has_few_rows else _MOST_SETTINGS
    kept = {*fixed, *_main_settings(settings, rows, is_named, most)}
    tags = [tag for tag in whole.companions if tag in tags]
    tags.sort(key=lambda tag: (is_detail(tag), not (whole.signs[tag] or metric_of(tag).direction)))
    columns = [x for x in whole.columns if x in kept]
    columns += [y for tag in tags for y in (tag, *whole.companions[tag].values())]
    kept = set(columns)
    short = dataclasses.replace(
        whole,
        columns=columns,
        rows=rows,
        companions={tag: x for tag, x in whole.companions.items() if tag in kept},
        meanings={tag: x for tag, x in whole.meanings.items() if tag in kept},
    )

    noun, sentences = "run" if whole.grouped_by is None else "group", []
    if hidden := leading_first(x for x in whole.companions if x not in kept):
        sentences.append(
            f"Not shown: {count(len(hidden), 'tag')}: {in_a_few_words(hidden)}. --tag chooses tags."
        )
    if hidden := [x for x in settings if x not in kept]:
        sentences.append(
            f"Not shown: {count(len(hidden), 'setting')}: {some(hidden, 4)}. "
            "--columns chooses settings."
        )
    if empty:
        sentences.append(
            f"Not shown: {count(len(empty), noun)} with none of these tags: {some(empty, 3)}."
        )
    if surplus:
        sentences.append(
            f"Not shown: {count(len(surplus), f'further {noun}')}: {some(surplus, 3)}. "
            "--sort, --where and --top choose rows."
        )
    if sentences:
        sentences += [*_hidden_trouble(whole, short), "--all shows everything."]
    return short, sentences


def _has_cell(whole: Compared, row: Row, tag: str) -> bool:
    return row[tag] is not None or bool(row.get(whole.companions[tag].get("note", "")))


def _main_tags(whole: Compared, is_named: IsNamed, most: int) -> list[str]:
    """Return the named tags, the leading tag of each row, and further ones while there is room."""
    results = [tag for tag in whole.companions if is_named(tag) or not is_detail(tag)]
    if 0 < len(results) <= most:
        return results
    repeated = repeated_tags(list(whole.companions))

    def order(tag: str) -> tuple[bool, ...]:
        is_rare = 2 * sum(row[tag] is not None for row in whole.rows) < len(whole.rows)
        return is_detail(tag), not metric_of(tag).direction, tag in repeated, is_rare

    ranked = sorted(leading_first(results or whole.companions), key=order)
    named = list(filter(is_named, ranked))
    leaders = collections.Counter(
        next((tag for tag in ranked if row[tag] is not None), ranked[0]) for row in whole.rows
    )
    # The first few layers of a family would say nothing of the others.
    further = (x for x in ranked if metric_of(x).direction or not (x in repeated or is_detail(x)))
    chosen = dict.fromkeys([*named, *(tag for tag, _ in leaders.most_common()), *further])
    return list(chosen)[: max(most, len(named))]


def _main_settings(settings: list[str], rows: list[Row], is_named: IsNamed, most: int) -> list[str]:
    """Return the named settings, and those that most rows have and that tell them apart."""

    def order(setting: str) -> tuple[bool, bool, int]:
        values = [row[setting] for row in rows if row[setting] is not None]
        return not is_named(setting), len(set(map(repr, values))) < 2, -len(values)

    filled = (x for x in settings if is_named(x) or any(row[x] is not None for row in rows))
    return sorted(filled, key=order)[: max(most, sum(map(is_named, settings)))]


def _hidden_trouble(whole: Compared, short: Compared) -> list[str]:
    """Name the rows that have diverged, and the NaN and infinities that the table does not show."""
    name, shown = whole.columns[0], set(map(id, short.rows))
    cells = [
        (row[name], tag)
        for row in whole.rows
        for tag in whole.companions
        if not (id(row) in shown and tag in short.companions) and not math.isfinite(row[tag] or 0)
    ]
    sentences = []
    if lost := [row[name] for row in short.rows if row[name] in whole.diverged]:
        sentences.append(f"Diverged: {some(lost, _MOST_ROWS)}.")
    if cells:
        rows, tags = (dict.fromkeys(names) for names in zip(*cells, strict=True))
        sentences.append(f"NaN or infinite, and not shown: {in_a_few_words(tags)} in {some(rows)}.")
    return sentences
