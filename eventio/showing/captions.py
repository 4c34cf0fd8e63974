"""The sentences below a comparison: what its cells are, and what they do and do not establish."""

from __future__ import annotations

from typing import Any

from eventio.queries.comparison import Compared
from eventio.queries.significance import LEVEL
from eventio.text import count, some

_MOST_CONCLUSIONS = 12
_MOST_NAMED = 3
_FEW_SEEDS = 5


def captions_of(comparison: Compared, *, has_bold: bool, has_signs: bool = True) -> list[str]:
    """Say which value each cell is. `has_signs` is whether the table writes a deviation with ±."""
    by_meaning: dict[str, list[str]] = {}
    for column, meaning in comparison.meanings.items():
        by_meaning.setdefault(meaning, []).append(column)
    sentences = []
    if by_meaning:
        *rare, usual = sorted(by_meaning, key=lambda x: (len(by_meaning[x]), "last" in x))
        named = [f"{some(by_meaning[meaning])}: {meaning}" for meaning in rare]
        rest = by_meaning[usual]
        others = "other tags" if rare else "all tags"
        named.append(f"{some(rest) if len(rest) <= _MOST_NAMED else others}: {usual}")
        sentences.append(f"Of each run, {'; '.join(named)}.")
    is_grouped = comparison.grouped_by is not None
    if is_grouped and comparison.companions:
        spread = "mean ± standard deviation" if has_signs else "mean, and as std the deviation,"
        sentences.append(f"Cells are the {spread} over a group's runs.")
    if has_bold:
        test = f"Welch's test at {LEVEL}; a group of one seed cannot be"
        also = f", and each that is not clearly worse ({test})"
        sentences.append(f"Bold: the best{' group' + also if is_grouped else ''}.")
    if comparison.baseline is not None:
        sentences.append(
            f"diff is against {comparison.baseline}, with a 95% Welch interval; "
            "p has Holm's correction across the groups."
        )
    return sentences


def conclusions_of(comparison: Compared) -> list[str]:
    """Say whether each group differs from the baseline, in the ranked tags or else in all."""
    tested = [tag for tag, roles in comparison.companions.items() if "p" in roles]
    sentences = [
        _conclusion(comparison, row, tag)
        for tag in [x for x in tested if comparison.signs.get(x)] or tested
        for row in comparison.rows
        if row["group"] != comparison.baseline
    ]
    if (more := len(sentences) - _MOST_CONCLUSIONS) > 0:
        sentences[_MOST_CONCLUSIONS:] = [f"For {count(more, 'more comparison')}, see p."]
    return sentences


def _conclusion(comparison: Compared, row: dict[str, Any], tag: str) -> str:
    roles, group, baseline = comparison.companions[tag], row["group"], str(comparison.baseline)
    diff, p, sign = row[roles["diff"]], row[roles["p"]], comparison.signs.get(tag)
    if p is None:
        return f"{tag}: too few seeds to tell {group} from {baseline}; each needs 2 values."
    if lost := [x for x in (group, baseline) if x in comparison.diverged]:
        return (
            f"{tag}: nothing is established between {group} and {baseline}, "
            f"since runs of {' and '.join(lost)} have diverged."
        )
    if p < LEVEL:
        word = (
            ("worse" if sign * diff > 0 else "better")
            if sign
            else "higher"
            if diff > 0
            else "lower"
        )
        return f"{tag}: {group} is {word} than {baseline} (p = {p:.2g})."
    sentence = f"{tag}: no difference between {group} and {baseline} is established (p = {p:.2g})"
    counts = [x[roles["count"]] for x in comparison.rows if x["group"] in (group, baseline)]
    if min(counts) < _FEW_SEEDS:
        return f"{sentence}; {min(counts)} seeds are too few to tell any but a large one."
    return f"{sentence}, nor that they are equal."
