"""The two sides of a diff, and which of their tags are judged how."""

from __future__ import annotations

import dataclasses
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from eventio.counts import checked_count
from eventio.errors import InputError
from eventio.kinds.recorded import Provenance
from eventio.model.metrics import metric_of
from eventio.model.parts import HParams
from eventio.model.recorded import is_sample_tag
from eventio.model.selection import NameFilter, Names, within
from eventio.model.series import Series, take
from eventio.queries.tags import Tags, directions, matching
from eventio.text import describe

Tolerance = float | Mapping[str, float]  # for all tags, or by name or glob


@dataclass
class Side:
    """One training's scalars by tag, from its logs or from a golden file."""

    name: str
    curves: dict[str, Series]
    settings: HParams = field(default_factory=dict)
    provenance: Provenance = field(default_factory=dict)
    is_golden: bool = False
    has_every_digit: bool = True  # False if its writer may have rounded each value to a float32
    rounding: Mapping[str, float] = field(default_factory=dict)  # how far a tag's values may be off

    def within(self, steps: range | None) -> Side:
        if steps is None:
            return self
        cut = (take(x, within(x.steps, steps)) for x in self.curves.values())
        return dataclasses.replace(self, curves={x.tag: x for x in cut if len(x)})


class Check(NamedTuple):
    """How one tag is judged."""

    rtol: float
    atol: float
    last: int | None
    sign: int  # which values are better, if only a worse result fails
    is_judged: bool  # False for a timing that was not named

    def allowance(self, base: float) -> float:
        return self.atol + self.rtol * abs(base)


@dataclass(frozen=True)
class Criteria:
    """The arguments of `eventio.diff` that say what counts as a difference."""

    tags: Names = None
    rtol: Tolerance = 0
    atol: Tolerance = 0
    last: int | None = None
    minimize: Names = ()
    maximize: Names = ()

    def __post_init__(self) -> None:
        for name in "rtol", "atol":
            for value in _by_glob(getattr(self, name)).values():
                if isinstance(value, bool | str) or not _is_a_tolerance(value):
                    raise InputError(f"{name} is {describe(value)}; use a number from 0 up")
        if self.last is not None:
            checked_count("last", self.last)

    def checks(self, known: Tags, lost_losses: Collection[str] = ()) -> dict[str, Check]:
        """Return the check for each tag that is compared, given all that either side has.

        With `minimize` or `maximize` and no `tags`, those are the ranked ones, those with a
        tolerance of their own, and the `lost_losses`, which end in NaN.
        """
        signs = directions(known, self.minimize, self.maximize)
        globs = [x for x in (*_by_glob(self.rtol), *_by_glob(self.atol)) if x != "*"]
        # A tag is compared if any argument names it, or if none narrows the choice.
        compared = {*signs, *matching(globs, known)}
        if self.tags is not None or not signs:
            compared.update(matching(self.tags, known))
        else:
            compared.update(lost_losses)
        names = [*NameFilter(self.tags, "tags").given, *globs]
        named_timings = {tag for name in names for tag in _timings_named_by(name, known)}
        compared -= {tag for tag in known if is_sample_tag(known[tag])} - named_timings - set(signs)
        return {
            tag: Check(
                _tolerance_of(tag, known[tag], self.rtol),
                _tolerance_of(tag, known[tag], self.atol),
                self.last,
                signs.get(tag, 0),
                tag in signs or tag in named_timings or not metric_of(tag).depends_on_the_machine,
            )
            for tag in known
            if tag in compared
        }


def _is_a_tolerance(value: object) -> bool:
    try:
        return 0 <= float(value) < math.inf  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return False


def _by_glob(tolerance: Tolerance) -> Mapping[str, float]:
    return tolerance if isinstance(tolerance, Mapping) else {"*": tolerance}


def _tolerance_of(tag: str, own_tag: str, tolerance: Tolerance) -> float:
    """Return the tolerance of the glob that matches a tag, and spells out the most of it."""
    by_glob = _by_glob(tolerance)
    fitting = (x for x in by_glob if x == "*" or any(map(NameFilter(x, "tags"), (tag, own_tag))))
    best = max(fitting, key=lambda glob: (glob == tag, len(glob.replace("*", ""))), default=None)
    return 0.0 if best is None else float(by_glob[best])


def _timings_named_by(name: str | re.Pattern[str], known: Tags) -> list[str]:
    """Return the tags that a name matches, if all are timings. `train/*` does not mean those."""
    if name == "*":
        return []
    wanted = NameFilter(name, "tags")
    found = [tag for tag, own_tag in known.items() if wanted(tag) or wanted(own_tag)]
    return found if all(metric_of(tag).depends_on_the_machine for tag in found) else []
