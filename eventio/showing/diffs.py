"""A diff as text or as Markdown."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from eventio.model.leading import leading_first
from eventio.queries.diffing import rows as verdicts
from eventio.queries.diffing.audit import NOT_JOINED, PARTED
from eventio.showing.families import Family, fold, in_a_few_words
from eventio.showing.tables import UNLIMITED, markdown_table, markdown_text, table_text
from eventio.text import count, duration, printable, shorten

_LONGEST_SETTING = 60
_FEW_SEEDS = 4


class Diffed(Protocol):
    """The public `Diff`, as far as it is shown."""

    base: str
    new: str | None
    passed: bool
    seeds: int
    rows: list[dict[str, Any]]
    settings: dict[str, tuple[Any, Any]]
    restarts: list[dict[str, Any]]


class Length(NamedTuple):
    """How many lines a diff may take of each sort. A tag that `is_named` always gets its own."""

    passing: int = 20
    failing: int = 50
    settings: int = 30
    folds: bool = True  # whether the tags are folded into families before any is left out
    is_named: Callable[[str], bool] = lambda tag: False


SHORT, UNFOLDED = Length(), Length(folds=False)
WHOLE = Length(UNLIMITED, UNLIMITED, UNLIMITED)


class _Page(NamedTuple):
    headline: str
    header: list[str]
    rows: list[list[str]]
    numbers: set[int]  # the columns that hold some
    notes: list[str]


def to_text(diff: Diffed, room: int, colour: bool = False, length: Length = SHORT) -> str:
    page = _page(diff, length)
    table = page.rows and table_text(page.header, page.rows, page.numbers, room, colour=colour)
    blocks = printable(page.headline), table or "", "\n".join(map(printable, page.notes))
    return "\n\n".join(filter(None, blocks))


def to_markdown(diff: Diffed, length: Length = UNFOLDED) -> str:
    page = _page(diff, length)
    cells = [list(map(markdown_text, row)) for row in (page.header, *page.rows)]
    table = markdown_table(cells, page.numbers) if page.rows else ""
    notes = "\n".join(f"- {markdown_text(note)}" for note in page.notes)
    return "\n\n".join(filter(None, [f"**{markdown_text(page.headline)}**", table, notes])) + "\n"


def _page(diff: Diffed, length: Length) -> _Page:
    page = _of_restarts(diff, length) if diff.new is None else _of_two(diff, length)
    filled = [n for n in range(len(page.header)) if any(row[n] for row in page.rows)]
    return page._replace(
        header=[page.header[n] for n in filled],
        rows=[[row[n] for n in filled] for row in page.rows],
        numbers={place for place, n in enumerate(filled) if n in page.numbers},
    )


def _of_two(diff: Diffed, length: Length) -> _Page:
    failing = [row for row in diff.rows if not row["passed"]]
    passing = [row for row in diff.rows if row["passed"]]
    shown = _lines(failing, length.failing, length) + _lines(passing, length.passing, length)
    listed = [row for family in shown for row in family.members]
    notes = _setting_lines(diff.settings, length.settings)
    if more := len(diff.rows) - len(listed):
        tags = {row["tag"] for row in listed}
        failed = [row["tag"] for row in failing if row["tag"] not in tags]
        which = f" ({in_a_few_words(failed)})" if failed else ""
        notes.append(f"not listed: {count(more, 'more tag')}, of which {len(failed):,} fail{which}")
    if len(shown) < len(diff.rows):
        notes.append("--all lists every tag, and so does JSON")
    if any(row["verdict"] == verdicts.NOT_JUDGED and row["points"] for row in listed):
        notes.append("timings and the machine's metrics are judged only if they are named")
    if 1 < diff.seeds < _FEW_SEEDS:
        notes.append(f"with only {diff.seeds} seeds, little but a gross change can fail")
    header = ["tag", "verdict", "step", "base", "new", "largest gap", "at step", "points", "note"]
    return _Page(headline(diff), header, list(map(_family_cells, shown)), set(range(2, 8)), notes)


def _lines(rows: list[dict[str, Any]], most: int, length: Length) -> list[Family[dict[str, Any]]]:
    """Choose the lines for some rows. If not all fit, the first leads, and the metrics follow."""
    if len(rows) > most:
        ranks = {tag: rank for rank, tag in enumerate(leading_first(x["tag"] for x in rows))}
        rows = rows[:1] + sorted(rows[1:], key=lambda row: ranks[row["tag"]])
    if len(rows) <= most or not length.folds:
        chosen = (x for n, x in enumerate(rows) if n < most or length.is_named(x["tag"]))
        return [Family(row["tag"], [row]) for row in chosen]
    alone, others = rows[:1], list[dict[str, Any]]()
    for row in rows[1:]:
        (alone if length.is_named(row["tag"]) else others).append(row)
    room = max(most - len(alone), 0)
    families = fold(others, room, lambda row: row["tag"], lambda row: row["verdict"])
    return [Family(row["tag"], [row]) for row in alone] + families[:room]


def _family_cells(family: Family[dict[str, Any]]) -> list[str]:
    """Describe a family by its verdict and its earliest step. It has no value of its own."""
    rows = family.members
    if len(rows) == 1:
        return _cells(rows[0])
    step = min((row["step"] for row in rows if row["step"] is not None), default=None)
    points, note = sum(row["points"] for row in rows), "" if step is None else "the earliest step"
    cells = family.label, rows[0]["verdict"], _whole(step)
    return [*cells, "", "", "", "", _whole(points or None), note]


def headline(diff: Diffed) -> str:
    base = f"the {diff.seeds} seeds of {diff.base}" if diff.seeds > 1 else diff.base
    judged = [
        x for x in diff.rows if x["verdict"] not in (verdicts.NOT_JUDGED, verdicts.ONLY_IN_NEW)
    ]
    if diff.passed:
        points = count(sum(row["points"] for row in judged), "point")
        return f"passed: {diff.new} against {base}, on {points} of {count(len(judged), 'tag')}"
    opening = f"failed: {diff.new} against {base}"
    if not judged:
        return f"{opening}: they share no tag that could be judged"
    first = judged[0]
    if first["step"] is None:
        return f"{opening}: {first['tag']!r}: {first['verdict']}"
    if first["verdict"] == verdicts.ENDS_EARLY:
        return f"{opening}: {first['tag']!r} ends early, {first['note']}"
    ours, theirs = _values(first["base"], first["new"])
    was = f", and was {ours}" if ours else ""
    if first["note"]:
        return f"{opening}: {first['tag']!r} is {theirs}{was} ({first['note']})"
    return (
        f"{opening}: they part at step {first['step']:,}, where {first['tag']!r} is {theirs}{was}"
    )


def _cells(row: Mapping[str, Any]) -> list[str]:
    gap = f"{row['largest_gap']:.3g}" if row["largest_gap"] else ""
    at = _whole(row["largest_gap_step"]) if gap else ""
    numbers = _whole(row["step"]), *_values(row["base"], row["new"]), gap, at
    return [row["tag"], row["verdict"], *numbers, _whole(row["points"] or None), row["note"] or ""]


def _whole(number: int | None) -> str:
    return "" if number is None else f"{number:,}"


def _values(base: float | None, new: float | None) -> list[str]:
    """Spell two values with six digits, or with as many more as it takes to tell them apart."""
    for digits in range(6, 18):
        texts = ["" if x is None else f"{x:.{digits}g}" for x in (base, new)]
        if texts[0] != texts[1] or base == new or base != base:
            break
    return texts


def _setting_lines(
    settings: Mapping[str, Sequence[Any]], most: int, opening: str = ""
) -> list[str]:
    lines = [
        f"{opening}setting {name}: {' → '.join(_spelled(old, new))}"
        for name, (old, new) in list(settings.items())[:most]
    ]
    more = len(settings) - len(lines)
    return [*lines, f"{opening}and {count(more, 'more setting')} in --all"] if more else lines


def _spelled(old: Any, new: Any) -> list[str]:
    """Spell two values briefly. Of long ones, such as commands, show the place where they part."""
    texts = ["not set" if x is None else repr(x) for x in (old, new)]
    alike = len(os.path.commonprefix(texts))  # noqa: RUF071  (they are no paths)
    if alike > _LONGEST_SETTING // 2 and max(map(len, texts)) > _LONGEST_SETTING:
        texts = ["…" + text[alike - _LONGEST_SETTING // 3 :] for text in texts]
    return [shorten(text, _LONGEST_SETTING) for text in texts]


def _of_restarts(diff: Diffed, length: Length) -> _Page:
    rows, notes = list[list[str]](), list[str]()
    for restart in diff.restarts:
        if restart["passed"] and length.folds and len(rows) >= length.passing:
            continue
        verdict, opening = (
            restart["verdict"],
            f"{restart['run']} from step {restart['first_step']:,}: ",
        )
        if verdict == PARTED:
            verdict += f" at step {restart['step']:,} in {restart['tag']}"
        if restart["note"]:
            notes.append(opening + restart["note"])
        notes += _setting_lines(restart["settings"], length.settings, opening)
        hours = (restart["hours_lost"], restart["hours_down"])
        times = ("" if x is None else duration(3600 * x) for x in hours)
        steps = _whole(restart["first_step"]), verdict, _whole(restart["steps_lost"])
        rows.append([restart["run"], *steps, *times])
    if more := len(diff.restarts) - len(rows):
        notes.append(f"not listed: {count(more, 'more restart')} with no fault; --all lists them")
    total, bad = count(len(diff.restarts), "restart"), sum(not x["passed"] for x in diff.restarts)
    if bad:
        is_audited = all(x["verdict"] != NOT_JOINED for x in diff.restarts)
        how = "parted for no known reason" if is_audited else "parted or could not be audited"
        words = f"failed: {bad:,} of {total} in {diff.base} {how}"
    elif rows:
        words = f"passed: {total} in {diff.base}, with no fault that the logs show"
    else:
        words = f"passed: {diff.base} has no restart; to compare two trainings, give two paths"
    header = ["run", "from step", "verdict", "steps lost", "time lost", "time down"]
    return _Page(words, header, rows, {1, 3, 4, 5}, notes)
