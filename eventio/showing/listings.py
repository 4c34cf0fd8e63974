"""What `ls` and `check` print. Unless everything is asked for, it fits a few screens."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

from eventio.errors import Damage
from eventio.kinds.scalar import Scalar
from eventio.model.leading import is_detail, leading_first
from eventio.model.metrics import metric_of
from eventio.showing.families import Family, fold, in_a_few_words
from eventio.showing.tables import table_text
from eventio.text import cell_text, count, natural_key, printable, some

_LINES = 100  # of a whole listing
_FEWEST_TAGS, _MOST_TAGS = 8, 40  # lines, for one run
_AROUND_A_RUN = 3  # lines: its name, the header and a gap
_MOST_PLACES = 5  # of damage in one file
_MOST_HARMLESS = 10  # files with one kind of remark


class ListedTag(Protocol):
    """The public `TagSummary`, as far as it is shown."""

    tag: str
    kind: str
    count: int
    min_step: int
    max_step: int
    last: float | str


class ListedTraining(Protocol):
    """The public `TrainingSummary`, as far as it is shown."""

    run: str
    state: str
    step: int | None
    tags: dict[str, int]
    metrics: dict[str, float]
    diverged: str | None


class Checked(Protocol):
    """The public `CheckReport`."""

    files: int
    records: int
    damage: list[Damage]
    unfinished: dict[str, int]
    copies: dict[str, str]


def runs_text(
    by_run: Mapping[str, Sequence[ListedTag]],
    room: int,
    *,
    colour: bool,
    all_tags: bool,
    all_runs: bool,
) -> str:
    """List each run's tags. One that ends in NaN or infinity is never left out, nor is its run."""
    share = min(max(_LINES // len(by_run) - _AROUND_A_RUN, _FEWEST_TAGS), _MOST_TAGS)
    blocks, left_out, lines, is_cut = [], [], 0, False
    for run, rows in by_run.items():
        if lines >= _LINES and not (all_runs or any(map(_is_not_finite, rows))):
            left_out.append(run)
            continue
        shown, hidden = _chosen(rows, len(rows) if all_tags else share)
        block = [f"run {printable(run)}" + ("" if rows else " holds no values")]
        if rows:
            header = ["  tag", "kind", "count", "steps", "last"]
            block.append(table_text(header, map(_cells, shown), [2], room, colour=colour))
        if hidden:
            block.append(printable(f"  and {count(len(hidden), 'tag')}: {in_a_few_words(hidden)}"))
        blocks.append("\n".join(block))
        lines += len(shown) + bool(hidden) + _AROUND_A_RUN
        is_cut = is_cut or len(shown) < len(rows)
    notes = []
    if is_cut:
        notes.append("Some tags are folded or left out. Name them with --tag, or give --all.")
    if left_out:
        notes.append(
            f"Not listed: {count(len(left_out), 'run')} ({some(left_out, 3)}). "
            "Name them with --run, or give --all. --summary has a line for each training."
        )
    return "\n\n".join(filter(None, [*blocks, "\n".join(map(printable, notes))]))


def _is_not_finite(row: ListedTag) -> bool:
    return isinstance(row.last, float) and not math.isfinite(row.last)


def _chosen(rows: Sequence[ListedTag], most: int) -> tuple[list[Family[ListedTag]], list[str]]:
    """Return the lines of one run, with the metrics first, and the tags that found no room."""
    ranks = {tag: rank for rank, tag in enumerate(leading_first(x.tag for x in rows))}
    ranked = sorted(rows, key=lambda x: (is_detail(x.tag), x.kind != Scalar.kind, ranks[x.tag]))
    families = fold(ranked, most, lambda x: x.tag, lambda x: (x.kind, _is_not_finite(x)))
    shown, hidden = families[:most], list[str]()
    for family in families[most:]:
        if _is_not_finite(family.members[0]):
            shown.append(family)
        else:
            hidden += (x.tag for x in family.members)
    return sorted(shown, key=_place), hidden


def _place(family: Family[ListedTag]) -> tuple[Any, ...]:
    first = family.members[0]
    is_result = first.kind == Scalar.kind and metric_of(first.tag).direction
    return is_detail(first.tag), not is_result, natural_key(family.name), first.kind


def _cells(family: Family[ListedTag]) -> list[str]:
    """Describe a family by ranges, since no member's value may pass for that of all."""
    rows = family.members
    counts, lasts = [x.count for x in rows], [x.last for x in rows]
    steps = min(x.min_step for x in rows), max(x.max_step for x in rows)
    if len(texts := sorted(set(map(cell_text, lasts)))) == 1:
        last = texts[0]
    elif _is_not_finite(rows[0]):
        last = " or ".join(texts)
    elif rows[0].kind == Scalar.kind:
        last = f"{cell_text(min(lasts))} to {cell_text(max(lasts))}"
    else:
        last = "various"
    how_many = _range(f"{min(counts):,}", f"{max(counts):,}")
    return [f"  {family.label}", rows[0].kind, how_many, _range(*map(str, steps)), last]


def _range(low: str, high: str) -> str:
    return low if low == high else f"{low}..{high}"


def trainings_text(trainings: Iterable[ListedTraining], room: int, *, colour: bool) -> str:
    """Give a line to each training."""
    rows = [
        (
            x.run,
            x.state + (", diverged" if x.diverged else ""),
            "" if x.step is None else f"{x.step:,}",
            f"{sum(x.tags.values()):,}",
            "  ".join(f"{tag} {value:.4g}" for tag, value in x.metrics.items()),
        )
        for x in trainings
    ]
    header = ["training", "state", "step", "tags", "metrics"]
    return table_text(header, rows, [2, 3], room, colour=colour)


def check_lines(report: Checked, *, everything: bool) -> Iterator[str]:
    """Describe what a check found. Every damaged file is named."""
    places: collections.Counter[str] = collections.Counter()
    for damage in report.damage:
        places[damage.path] += 1
        if everything or places[damage.path] <= _MOST_PLACES:
            yield str(damage)
    for name, total in places.items():
        if total > _MOST_PLACES and not everything:
            yield f"{name}: damage in {count(total - _MOST_PLACES, 'more place')}; --all lists them"
    unfinished = [
        f"{name}: an unfinished last record of {size:,} bytes; the writer is at work, or was killed"
        for name, size in report.unfinished.items()
    ]
    copies = [f"{name}: only repeats {x}, and is not read" for name, x in report.copies.items()]
    for remarks in unfinished, copies:
        yield from remarks if everything else remarks[:_MOST_HARMLESS]
        if (more := len(remarks) - _MOST_HARMLESS) > 0 and not everything:
            yield f"and {count(more, 'more such file')}; --all lists them"
    verdict = f"damage in {count(len(report.damage), 'place')}" if report.damage else "no damage"
    yield f"{count(report.files, 'file')}, {count(report.records, 'intact record')}, {verdict}"
