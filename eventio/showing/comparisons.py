"""A comparison as text, Markdown or LaTeX."""

from __future__ import annotations

import math
import re
import textwrap
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

from eventio.counts import checked_count
from eventio.queries.comparison import Compared
from eventio.queries.significance import LEVEL, Difference, Sample, differences
from eventio.showing.captions import captions_of, conclusions_of
from eventio.showing.tables import Bold, markdown_table, markdown_text, table_text
from eventio.text import cell_text, printable

DEFAULT_WIDTH = 120

_MOST_NOTES = 10
_LATEX_LINE = 80  # characters of a caption, which would otherwise widen the table
_MOST_DIGITS = 350  # which show even the smallest float
_LATEX_SPELLINGS = {
    **{char: f"\\{char}" for char in "{}$&#_%"},
    **{char: f"{{{char}}}" for char in "[*`"},  # which would be taken into the command before them
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "±": r"$\pm$",
    "−": "$-$",
}
_LATEX_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"


class _Layout(NamedTuple):
    header: list[str]
    rows: list[list[str]]  # the best cells are `Bold`
    numbers: set[int]  # the columns of tags
    notes: list[str]
    captions: list[str]  # what the cells are, and what they establish


def _lay_out(
    comparison: Compared,
    digits: int | None,
    *,
    steps: bool,
    has_bold: bool = True,
    all_notes: bool = False,
) -> _Layout:
    if digits is not None:
        digits = checked_count("digits", digits, 0, _MOST_DIGITS)
    rows, parts = comparison.rows, comparison.companions
    left_out = {*(comparison.grouped_by or ()), *(y for x in parts.values() for y in x.values())}
    header: list[str] = []
    columns, numbers = list[list[str]](), set[int]()
    for name in (name for name in comparison.columns if name not in left_out):
        header.append(name)
        if name not in parts:
            columns.append([_setting_text(row[name]) for row in rows])
            continue
        numbers.add(len(columns))
        columns.append(_tag_column(comparison, name, digits, steps))
        if "diff" in parts[name]:
            numbers.update((len(columns), len(columns) + 1))
            header += parts[name]["diff"], parts[name]["p"]
            columns += _difference_columns(rows, parts[name], digits)
    columns[0] = [comparison.folder if name == "." else name for name in columns[0]]
    found = (row[x["note"]] or "" for row in rows for x in parts.values() if "note" in x)
    notes = list(dict.fromkeys(note for text in found if text for note in text.split("; ")))
    if len(notes) > _MOST_NOTES and not all_notes:
        notes[_MOST_NOTES:] = [f"and {len(notes) - _MOST_NOTES:,} more notes"]
    has_bold = has_bold and any(isinstance(cell, Bold) for column in columns for cell in column)
    captions = captions_of(comparison, has_bold=has_bold) + conclusions_of(comparison)
    return _Layout(header, list(map(list, zip(*columns, strict=True))), numbers, notes, captions)


def _difference_columns(
    rows: list[dict[str, Any]], roles: dict[str, str], digits: int | None
) -> tuple[list[str], list[str]]:
    """Return each row's difference from the baseline with its interval, and its p-value."""
    texts, p_values = [], []
    for row in rows:
        diff, low, high, p = (row[roles[role]] for role in Difference._fields)
        form = "+.3g" if digits is None else f"+.{digits}f"
        interval = "" if low is None else f" [{low:{form}}, {high:{form}}]"
        texts.append("" if diff is None else f"{diff:{form}}{interval}")
        p_values.append("" if p is None else f"{p:.2g}")
    return texts, p_values


def _setting_text(value: object) -> str:
    """Spell a setting with every digit, so that 0.00012345678 does not look like its neighbour."""
    is_rounded = isinstance(value, float) and float(cell_text(value)) != value
    return repr(value) if is_rounded else cell_text(value)


def _best_rows(comparison: Compared, name: str) -> list[dict[str, Any]]:
    """Return the rows with a ranked tag's best value, and the groups that are not clearly worse."""
    roles, sign = comparison.companions[name], comparison.signs.get(name)
    sound = [x for x in comparison.rows if x[comparison.columns[0]] not in comparison.diverged]
    known = [row for row in sound if row[name] is not None and row[name] == row[name]]
    if not (sign and known):
        return []
    # A mean of only some of a group's runs is none to win with.
    whole = [x for x in known if "count" not in roles or x[roles["count"]] == x["runs"]] or known
    best = min(whole, key=lambda row: sign * row[name])
    if "count" not in roles:
        return [row for row in whole if row[name] == best[name]]
    others = [row for row in whole if row is not best]
    samples = [Sample(x[name], x[roles["std"]], x[roles["count"]]) for x in (best, *others)]
    found = zip(others, differences(samples[1:], samples[0]), strict=True)
    return [best, *(row for row, x in found if x.p is None or x.p >= LEVEL)]


def _tag_column(comparison: Compared, name: str, digits: int | None, steps: bool) -> list[str]:
    rows, roles = comparison.rows, comparison.companions[name]
    bold = {id(row) for row in _best_rows(comparison, name)}
    step_width = max((len(cell_text(row.get(roles.get("step", "")))) for row in rows), default=0)
    texts = []
    for row in rows:
        cell: dict[str, Any] = {role: row[column] for role, column in roles.items()}
        text = "*" if cell.get("note") else ""
        if row[name] is not None:
            text += _number_text(row[name], cell.get("std"), digits)
            if steps and "step" in cell:
                text += f" @{cell['step']:<{step_width}}"
            if "count" in cell and cell["count"] != row["runs"]:
                text += f" (n={cell['count']})"
        texts.append(Bold(text) if id(row) in bold else text)
    return texts


def _number_text(value: float, std: float | None, digits: int | None) -> str:
    """Format a value and any deviation, by default to two significant digits of the latter."""
    numbers = [value] if std is None or std != std else [value, std]
    if digits is None and std and 1e-6 <= std < 1e9 and abs(value) < 1e9:
        digits = max(1 - math.floor(math.log10(std)), 0)
    return " ± ".join(f"{x:.5g}" if digits is None else f"{x:.{digits}f}" for x in numbers)


def to_text(
    comparison: Compared,
    digits: int | None = None,
    room: int = DEFAULT_WIDTH,
    colour: bool = False,
    *,
    all_notes: bool = False,
) -> str:
    """Lay a comparison out for a terminal. A few runs with many tags are turned on their side."""
    header, rows, _, notes, captions = _lay_out(
        comparison, digits, steps=True, has_bold=colour, all_notes=all_notes
    )
    text = table_text(header, rows, range(1, len(header)), room, colour=colour)
    if "\n\n" in text and len(rows) < len(header):
        names, *turned = zip(header, *rows, strict=True)
        sideways = table_text(names, turned, range(1, len(names)), room, colour=colour)
        text = min(sideways, text, key=lambda x: (x.count("…"), x.count("\n")))
    return "\n".join([text, *map(printable, [*(f"* {note}" for note in notes), *captions])])


def to_markdown(comparison: Compared, digits: int | None) -> str:
    layout = _lay_out(comparison, digits, steps=False)
    cells = _spelled(layout, markdown_text, markdown_text, "**{}**")
    lines = [f"* {note}" for note in layout.notes] + layout.captions
    table = markdown_table(cells, range(1, len(layout.header)))
    return "\n\n".join([table, *map(markdown_text, lines)]) + "\n"


def to_latex(comparison: Compared, digits: int | None) -> str:
    def number(text: str) -> str:
        return _latex(re.sub("(?<!e)-", "−", text))

    layout = _lay_out(comparison, digits, steps=False)
    header, *rows = (
        " & ".join(x) + r" \\" for x in _spelled(layout, _latex, number, r"\textbf{{{}}}")
    )
    width = len(layout.header)
    wrapped = (line for x in layout.captions for line in textwrap.wrap(x, _LATEX_LINE))
    notes = (
        rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {line}}} \\"
        for line in [*(f"* {_latex(x)}" for x in layout.notes), *map(_latex, wrapped)]
    )
    opening = rf"\begin{{tabular}}{{l{'r' * (width - 1)}}}"
    lines = opening, r"\hline", header, r"\hline", *rows, r"\hline", *notes, r"\end{tabular}"
    return "\n".join(lines) + "\n"


def _spelled(
    layout: _Layout, name: Callable[[str], str], number: Callable[[str], str], bold: str
) -> list[list[str]]:
    def spell(column: int, cell: str) -> str:
        text = number(cell) if column in layout.numbers else name(cell)
        return bold.format(text) if isinstance(cell, Bold) else text

    rows = ([spell(*pair) for pair in enumerate(row)] for row in layout.rows)
    return [list(map(name, layout.header)), *rows]


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", "".join(map(_latex_character, printable(text))))


def _latex_character(char: str) -> str:
    """Spell a character for pdflatex, which stops at one that its fonts lack."""
    if char in _LATEX_SPELLINGS or char.isascii():
        return _LATEX_SPELLINGS.get(char, char)
    base, *accents = list(unicodedata.normalize("NFD", char))
    if char in "ßæÆøØ" or (char < "\u0180" and base.isascii() and accents[0] in _LATEX_ACCENTS):
        return char
    if "α" <= char <= "ω" and char not in "οςλ":
        return f"$\\{unicodedata.name(char).split()[-1].lower()}$"
    return r"$\lambda$" if char == "λ" else f"U+{ord(char):04X}"
