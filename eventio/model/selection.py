"""The filters on runs, tags, kinds and steps that every reader takes."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from eventio.errors import InputError, NoMatchWarning, warn
from eventio.kinds.base import Value
from eventio.kinds.registry import KINDS
from eventio.kinds.wire import STEP_MAX, STEP_MIN
from eventio.text import describe, no_such

if TYPE_CHECKING:
    from eventio.arrays import Array

Name = str | re.Pattern[str]
Names = Name | Iterable[Name] | None
Kind = str | type[Value]
Kinds = Kind | Iterable[Kind] | None

_MOST_REMEMBERED = 100_000
_MOST_PROBLEMS = 5


class NameFilter:
    """Accepts exact names, globs, and names in which a compiled pattern is found."""

    def __init__(self, names: Names, what: str) -> None:
        self.everything = names is None
        several = isinstance(names, Iterable) and not isinstance(names, str | bytes)
        items: list[object] = list(names) if several else [] if names is None else [names]  # type: ignore[arg-type]
        self.given: list[Name] = items  # type: ignore[assignment]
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

    def unmatched(self, names: Collection[str], *, patterns: bool = False) -> list[str]:
        """Return the names and globs that match none of `names`, and the `patterns` if asked."""
        given = [x for x in self.given if isinstance(x, str) or patterns]
        names = set(names) if len(given) > 1 else names
        missed = (x for x in given if x not in names and not any(map(NameFilter(x, ""), names)))
        return [x if isinstance(x, str) else x.pattern for x in missed]


def kind_names(kinds: Kinds) -> frozenset[str]:
    if kinds is None:
        return frozenset(KINDS)
    names = set()
    for kind in kinds if isinstance(kinds, Iterable) and not isinstance(kinds, str) else [kinds]:
        name = kind.lower() if isinstance(kind, str) else getattr(kind, "kind", None)
        if name not in KINDS:
            raise InputError(no_such("kind", name or str(kind), KINDS))
        names.add(name)
    return frozenset(names)


class Selection:
    """Which values a reader wants. With `whole_trainings`, a training's name selects its parts."""

    def __init__(
        self,
        runs: Names = None,
        tags: Names = None,
        kinds: Kinds = None,
        steps: range | None = None,
        *,
        whole_trainings: bool = False,
    ) -> None:
        if steps is not None and not isinstance(steps, range):
            raise InputError(f"steps is a range, such as range(100, 200), not {describe(steps)}")
        self.runs, self.tags = NameFilter(runs, "runs"), NameFilter(tags, "tags")
        self.kinds = kind_names(kinds)
        self.steps, self.whole_trainings = steps, whole_trainings

    @property
    def has_filters(self) -> bool:
        return not (self.runs.everything and self.tags.everything and self.steps is None)

    def has_run(self, run: str, training: str, is_also_a_run: bool) -> bool:
        """Whether a run is wanted. The name of its training counts if that names no run itself."""
        by_training = self.whole_trainings or not is_also_a_run
        return self.runs(run) or (by_training and self.runs(training))

    def has_tag(self, tag: str, part: str = "") -> bool:
        """Whether a tag is wanted, either as it was logged or with its part in front."""
        return self.tags(tag) or bool(part and self.tags(f"{part}/{tag}"))

    def has_series(self, kind: str, tag: str, part: str = "") -> bool:
        return kind in self.kinds and self.has_tag(tag, part)

    def has_step(self, step: int) -> bool:
        return self.steps is None or step in self.steps

    def warn_if_unmatched(
        self, runs: Collection[str], series: Collection[tuple[str, str]], any_value: bool
    ) -> None:
        """Warn of each name that matches nothing.

        This is given all runs, the kinds and tags in the selected ones, and if any value was taken.
        """
        if not self.has_filters:
            return
        tags = sorted({tag for _, tag in series}, key=lambda x: (x[:1] in "_", x))
        unknown_runs = self.runs.unmatched(runs, patterns=True)
        problems = [no_such("run", name, runs) for name in unknown_runs]
        if any(map(self.runs, runs)):
            problems += [no_such("tag", x, tags) for x in self.tags.unmatched(tags, patterns=True)]
        unknown = bool(problems)
        of_kind = {tag for kind, tag in series if kind in self.kinds}
        if not unknown:
            kinds = (
                " or ".join(sorted(self.kinds)) if len(self.kinds) < 4 else "value of those kinds"
            )
            misfits = self.tags.unmatched(of_kind, patterns=True) if tags else []
            problems += [f"tag {name!r} holds no {kinds}" for name in misfits]
        if not (problems or any_value) and self.steps and any(map(self.tags, of_kind)):
            problems.append("no value lies within the given steps")
        if problems:
            warning = NoMatchWarning("; ".join(problems[:_MOST_PROBLEMS]))
            warning.leaves_nothing = unknown and not any_value
            warn(warning)


def within(steps: Array, wanted: range) -> Array:
    """Return which of the steps are in the range."""
    wanted = wanted if wanted.step > 0 else wanted[::-1]
    low, high = max(wanted.start, STEP_MIN), min(wanted.stop - 1, STEP_MAX)
    if low > high:
        return steps != steps  # type: ignore[no-any-return]
    inside: Array = (steps >= low) & (steps <= high)
    if wanted.step > 1:
        exact = steps if wanted.step <= STEP_MAX else steps.astype(object)
        inside &= exact % wanted.step == wanted.start % wanted.step
    return inside
