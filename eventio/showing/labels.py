"""Short labels for long names.

Real run names are long and nearly alike, so a label is the words in which a name differs:

    finetune-large-v2_WeightDecay-0.05_Augmented_date-14-07      v2
    finetune-large-v3_WeightDecay-0.05_Augmented_date-14-07      v3

Where those are too many, the rarest are kept. No two names ever get one label.
"""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable

from eventio.text import printable, shorten_name

WIDTH = 36  # characters; names that all fit stay as they are

# A word with the separator before it. A number such as 3e-05 is one word.
_WORD = re.compile(r"([/_,\s-]*)((?:[0-9]e-[0-9]|[^/_,\s-])+|$)")
_LONG_WORD = 8  # such as a time stamp or a hash, which tells a reader least

Words = list[tuple[str, str]]


def short_labels(names: Iterable[str], width: int = WIDTH) -> dict[str, str]:
    """Return a distinct, printable label for each name."""
    texts = {name: printable(name) for name in names}
    if any(len(text) > width for text in texts.values()):
        words = {name: _words(text) for name, text in texts.items()}
        uses = collections.Counter(key for own in words.values() for key in set(_keys(own)))
        texts = {
            name: _differing(words[name], uses, len(words), width) or shorten_name(text, width)
            for name, text in texts.items()
        }
    return _numbered(texts)


def _words(text: str) -> Words:
    return [(separator, word) for separator, word in _WORD.findall(text) if word]


def _keys(words: Words) -> list[tuple[str, str]]:
    """Return what is compared of each word. A number goes with the name before it."""
    before = ["", *(word for _, word in words)]
    return [
        (name if word[0].isdigit() and name[:1].isalpha() else "", word)
        for name, (_, word) in zip(before, words, strict=False)
    ]


def _differing(
    words: Words, uses: collections.Counter[tuple[str, str]], names: int, width: int
) -> str:
    keys = _keys(words)
    rows = [row for row, key in enumerate(keys) if uses[key] < names]
    rows.sort(key=lambda row: (len(words[row][1]) > _LONG_WORD, uses[keys[row]]))
    kept: set[int] = set()
    for row in rows:
        with_its_name = {row - 1, row} if keys[row][0] else {row}
        fitting = (x for x in (with_its_name, {row}) if len(_joined(words, kept | x)) <= width)
        kept |= next(fitting, set())
    is_cut = bool(kept) and max(rows) > max(kept)
    return _joined(words, kept) + ("…" if is_cut else "")


def _joined(words: Words, kept: set[int]) -> str:
    parts = [(words[row][0] if row - 1 in kept else "…") + words[row][1] for row in sorted(kept)]
    return "".join(parts).removeprefix("…")


def _numbered(labels: dict[str, str]) -> dict[str, str]:
    """Number the labels that are still equal."""
    uses, taken = collections.Counter(labels.values()), set(labels.values())
    numbers = collections.Counter[str]()
    for name, label in labels.items():
        while uses[label] > 1 and labels[name] in taken:
            numbers[label] += 1
            labels[name] = f"{label} #{numbers[label]}"
        taken.add(labels[name])
    return labels
