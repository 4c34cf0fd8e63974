"""A diff as text or as Markdown."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from eventio.queries.diffing import rows as verdicts
from eventio.queries.diffing.audit import PARTED
from eventio.showing.tables import markdown_table, markdown_text, table_text
from eventio.text import count, duration, printable, shorten

_MOST_PASSING, _MOST_FAILING, _MOST_SETTINGS = 20, 50, 30  # lines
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


class _Page(NamedTuple):
    headline: str
    header: list[str]
    rows: list[list[str]]
    numbers: set[int]  # the columns that hold some
    notes: list[str]


def to_text(diff: Diffed, room: int, colour: bool = False) -> str:
    page = _page(diff)
    table = page.rows and table_text(page.header, page.rows, page.numbers, room, colour=colour)
    blocks = printable(page.headline), table or "", "\n".join(map(printable, page.notes))
    return "\n\n".join(filter(None, blocks))


def to_markdown(diff: Diffed) -> str:
    page = _page(diff)
    cells = [list(map(markdown_text, row)) for row in (page.header, *page.rows)]
    table = markdown_table(cells, page.numbers) if page.rows else ""
    notes = "\n".join(f"- {markdown_text(note)}" for note in page.notes)
    return "\n\n".join(filter(None, [f"**{markdown_text(page.headline)}**", table, notes])) + "\n"


def _page(diff: Diffed) -> _Page:
    page = _of_restarts(diff) if diff.new is None else _of_two(diff)
    filled = [n for n in range(len(page.header)) if any(row[n] for row in page.rows)]
    return page._replace(
        header=[page.header[n] for n in filled],
        rows=[[row[n] for n in filled] for row in page.rows],
        numbers={place for place, n in enumerate(filled) if n in page.numbers},
    )


def _of_two(diff: Diffed) -> _Page:
    failing = [row for row in diff.rows if not row["passed"]]
    passing = [row for row in diff.rows if row["passed"]]
    shown = failing[:_MOST_FAILING] + passing[:_MOST_PASSING]
    notes = _setting_lines(diff.settings)
    if more := len(diff.rows) - len(shown):
        failed = max(len(failing) - _MOST_FAILING, 0)
        notes.append(
            f"not listed: {count(more, 'more tag')}, of which {failed:,} fail; JSON has all"
        )
    if any(row["verdict"] == verdicts.NOT_JUDGED and row["points"] for row in shown):
        notes.append("timings and the machine's metrics are judged only if they are named")
    if 1 < diff.seeds < _FEW_SEEDS:
        notes.append(f"with only {diff.seeds} seeds, little but a gross change can fail")
    header = ["tag", "verdict", "step", "base", "new", "largest gap", "at step", "points", "note"]
    return _Page(headline(diff), header, list(map(_cells, shown)), set(range(2, 8)), notes)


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


def _setting_lines(settings: Mapping[str, Sequence[Any]], opening: str = "") -> list[str]:
    lines = [
        f"{opening}setting {name}: {' → '.join(_spelled(old, new))}"
        for name, (old, new) in list(settings.items())[:_MOST_SETTINGS]
    ]
    more = len(settings) - len(lines)
    return [*lines, f"{opening}and {count(more, 'more setting')}"] if more else lines


def _spelled(old: Any, new: Any) -> list[str]:
    """Spell two values briefly. Of long ones, such as commands, show the place where they part."""
    texts = ["not set" if x is None else repr(x) for x in (old, new)]
    alike = len(os.path.commonprefix(texts))  # noqa: RUF071  (they are no paths)
    if alike > _LONGEST_SETTING // 2 and max(map(len, texts)) > _LONGEST_SETTING:
        texts = ["…" + text[alike - _LONGEST_SETTING // 3 :] for text in texts]
    return [shorten(text, _LONGEST_SETTING) for text in texts]


def _of_restarts(diff: Diffed) -> _Page:
    rows, notes = [], []
    for restart in diff.restarts:
        verdict, opening = (
            restart["verdict"],
            f"{restart['run']} from step {restart['first_step']:,}: ",
        )
        if verdict == PARTED:
            verdict += f" at step {restart['step']:,} in {restart['tag']}"
        if restart["note"]:
            notes.append(opening + restart["note"])
        notes += _setting_lines(restart["settings"], opening)
        hours = (restart["hours_lost"], restart["hours_down"])
        times = ("" if x is None else duration(3600 * x) for x in hours)
        steps = _whole(restart["first_step"]), verdict, _whole(restart["steps_lost"])
        rows.append([restart["run"], *steps, *times])
    total, bad = count(len(rows), "restart"), sum(not x["passed"] for x in diff.restarts)
    if bad:
        words = f"failed: {bad:,} of {total} in {diff.base} parted for no known reason"
    elif rows:
        words = f"passed: {total} in {diff.base}, with no fault that the logs show"
    else:
        words = f"passed: {diff.base} has no restart; to compare two trainings, give two paths"
    header = ["run", "from step", "verdict", "steps lost", "time lost", "time down"]
    return _Page(words, header, rows, {1, 3, 4, 5}, notes)
