"""The filters that every reader takes."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from eventio.errors import InputError
from eventio.kinds.base import Value
from eventio.kinds.registry import EMBEDDING, EVENT_KINDS
from eventio.kinds.wire import STEP_MAX, STEP_MIN
from eventio.text import describe, no_such

if TYPE_CHECKING:
    from eventio.arrays import Array
    from eventio.kinds.entry import Entry

Name = str | re.Pattern[str]
Names = Name | Iterable[Name] | None
Kind = str | type[Value]
Kinds = Kind | Iterable[Kind] | None

_MOST_REMEMBERED = 100_000


class NameFilter:
    """Accepts exact names, globs, and names in which a compiled pattern is found."""

    def __init__(self, names: Names, what: str) -> None:
        self.everything = names is None
        several = isinstance(names, Iterable) and not isinstance(names, str | bytes)
        items: list[object] = list(names) if several else [] if names is None else [names]  # type: ignore[arg-type]
        self._exact: set[str] = set()
        self._patterns: list[re.Pattern[str]] = []
        self._verdicts: dict[str, bool] = {}
        for item in items:
            if isinstance(item, re.Pattern):
                self._patterns.append(item)
            elif isinstance(item, str):
                self._exact.add(item)
                if set(item) & set("*?["):
                    self._patterns.append(re.compile(r"\A" + fnmatch.translate(item)))
            else:
                raise InputError(f"{what} are names, globs or patterns, not {describe(item)}")

    def __call__(self, name: str) -> bool:
        if self.everything or name in self._exact:
            return True
        if name not in self._verdicts:
            if len(self._verdicts) > _MOST_REMEMBERED:
                self._verdicts.clear()
            self._verdicts[name] = any(pattern.search(name) for pattern in self._patterns)
        return self._verdicts[name]

    def unmatched(self, names: Collection[str]) -> list[str]:
        """The given names and globs that match none of `names`."""
        return [x for x in sorted(self._exact) if not any(map(NameFilter(x, "names"), names))]


def kind_names(kinds: Kinds, known: tuple[str, ...] = EVENT_KINDS) -> frozenset[str]:
    if kinds is None:
        return frozenset(known)
    names = set()
    for kind in kinds if isinstance(kinds, Iterable) and not isinstance(kinds, str) else [kinds]:
        name = kind.lower() if isinstance(kind, str) else getattr(kind, "kind", None)
        if name == EMBEDDING and name not in known:
            raise InputError("embeddings are not among the events; use load_embeddings")
        if name not in known:
            raise InputError(no_such("kind", name or str(kind), known))
        names.add(name)
    return frozenset(names)


class Selection:
    def __init__(
        self,
        runs: Names = None,
        tags: Names = None,
        kinds: Kinds = None,
        steps: range | None = None,
    ) -> None:
        if steps is not None and not isinstance(steps, range):
            raise InputError(f"steps is a range, such as range(100, 200), not {describe(steps)}")
        self.runs, self.tags = NameFilter(runs, "runs"), NameFilter(tags, "tags")
        self.kinds = kind_names(kinds)
        self.steps = steps

    def accepts(self, entry: Entry) -> bool:
        in_range = self.steps is None or entry.step in self.steps
        return in_range and entry.kind in self.kinds and self.tags(entry.tag)


def within(steps: Array, wanted: range) -> Array:
    """Which of the steps are in the range."""
    wanted = wanted if wanted.step > 0 else wanted[::-1]
    low, high = max(wanted.start, STEP_MIN), min(wanted.stop - 1, STEP_MAX)
    if low > high:
        return steps != steps  # type: ignore[no-any-return]
    inside: Array = (steps >= low) & (steps <= high)
    if wanted.step > 1:
        exact = steps if wanted.step <= STEP_MAX else steps.astype(object)
        inside &= exact % wanted.step == wanted.start % wanted.step
    return inside
