"""A comparison as text, Markdown or LaTeX."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable
from typing import Any, NamedTuple

from eventio.counts import checked_count
from eventio.queries.comparison import Compared
from eventio.showing.tables import Bold, table_text
from eventio.text import cell_text, printable

DEFAULT_WIDTH = 120

_MOST_NOTES = 10
_MOST_DIGITS = 350  # which show even the smallest float
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|$~&]")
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


def _lay_out(comparison: Compared, digits: int | None, *, steps: bool) -> _Layout:
    if digits is not None:
        digits = checked_count("digits", digits, 0, _MOST_DIGITS)
    rows, parts = comparison.rows, comparison.companions
    left_out = {*(comparison.grouped_by or ()), *(y for x in parts.values() for y in x.values())}
    header = [name for name in comparison.columns if name not in left_out]
    columns = [
        _tag_column(comparison, name, digits, steps)
        if name in parts
        else [_setting_text(row[name]) for row in rows]
        for name in header
    ]
    columns[0] = [comparison.folder if name == "." else name for name in columns[0]]
    found = (row[x["note"]] or "" for row in rows for x in parts.values() if "note" in x)
    notes = list(dict.fromkeys(note for text in found if text for note in text.split("; ")))
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"and {len(notes) - _MOST_NOTES:,} more notes"]
    numbers = {number for number, name in enumerate(header) if name in parts}
    return _Layout(header, list(map(list, zip(*columns, strict=True))), numbers, notes)


def _setting_text(value: object) -> str:
    """Spell a setting with every digit, so that 0.00012345678 does not look like its neighbour."""
    is_rounded = isinstance(value, float) and float(cell_text(value)) != value
    return repr(value) if is_rounded else cell_text(value)


def _tag_column(comparison: Compared, name: str, digits: int | None, steps: bool) -> list[str]:
    rows, roles, sign = comparison.rows, comparison.companions[name], comparison.signs.get(name)
    sound = [row for row in rows if row[comparison.columns[0]] not in comparison.diverged]
    known = [row for row in sound if row[name] is not None and row[name] == row[name]]
    # A mean of only some of a group's runs is none to win with.
    whole = [x for x in known if "count" not in roles or x[roles["count"]] == x["runs"]]
    best = min(whole or known, key=lambda x: sign * x[name])[name] if sign and known else None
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
        is_best = best is not None and row[name] == best
        is_best = is_best and row[comparison.columns[0]] not in comparison.diverged
        texts.append(Bold(text) if is_best else text)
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
) -> str:
    """Lay a comparison out for a terminal. A few runs with many tags are turned on their side."""
    header, rows, _, notes = _lay_out(comparison, digits, steps=True)
    text = table_text(header, rows, range(1, len(header)), room, colour=colour)
    if "\n\n" in text and len(rows) < len(header):
        names, *turned = zip(header, *rows, strict=True)
        sideways = table_text(names, turned, range(1, len(names)), room, colour=colour)
        text = min(sideways, text, key=lambda x: (x.count("…"), x.count("\n")))
    return "\n".join([text, *(f"* {printable(note)}" for note in notes)])


def to_markdown(comparison: Compared, digits: int | None) -> str:
    def escaped(text: str) -> str:
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", printable(text))

    layout = _lay_out(comparison, digits, steps=False)
    header, *rows = _spelled(layout, escaped, escaped, "**{}**")
    rule = [":---", *["---:"] * (len(header) - 1)]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
    return "\n".join([*lines, *(f"\n\\* {escaped(note)}" for note in layout.notes)]) + "\n"


def to_latex(comparison: Compared, digits: int | None) -> str:
    def number(text: str) -> str:
        return _latex(re.sub("(?<!e)-", "−", text))

    layout = _lay_out(comparison, digits, steps=False)
    header, *rows = (
        " & ".join(x) + r" \\" for x in _spelled(layout, _latex, number, r"\textbf{{{}}}")
    )
    width = len(layout.header)
    notes = (
        rf"\multicolumn{{{width}}}{{l}}{{\footnotesize * {_latex(x)}}} \\" for x in layout.notes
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
