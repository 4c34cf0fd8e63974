"""What the rules are given, and what they give."""

from __future__ import annotations

import dataclasses
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

from eventio.arrays import Array
from eventio.errors import InputError
from eventio.model.selection import Names
from eventio.text import describe

NON_FINITE, SPIKE, OVERFIT, GRADIENT = RULE_NAMES = "non-finite", "spike", "overfit", "gradient"


@dataclass(frozen=True, slots=True)
class Finding:
    """An episode, which begins at `step`. `recovered` is whether it is over."""

    run: str
    rule: str
    tag: str
    step: int
    message: str
    recovered: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """The thresholds of `diagnose`.

    `losses` names the tags that are losses, in place of a guess from their names. The tags in
    `ignore` give no finding.
    """

    spike_sigmas: float = 7
    spike_window: int = 1000
    overfit_margin: float = 0.1
    overfit_patience: int = 3
    explosion: float = 100
    vanishing: float = 1000
    losses: Names = None
    ignore: Names = ()

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, whole = getattr(self, field.name), field.type == "int"
            above = 1 if field.name in ("spike_window", "explosion", "vanishing") else 0
            fits = isinstance(value, int if whole else int | float) and above < value <= math.inf
            if field.type != "Names" and not fits:
                sort = "a whole number" if whole else "a number"
                raise InputError(f"{field.name} is {describe(value)}; use {sort} above {above}")


class Trace(NamedTuple):
    """A scalar's curve, or a histogram's root mean squares."""

    run: str
    tag: str
    steps: Array
    values: Array
    restarts: tuple[int, ...]  # the step of each later attempt's first point

    def finding(self, rule: str, row: int, words: str, recovered: bool = False) -> Finding:
        message = f"{self.tag!r} {words}"
        return Finding(self.run, rule, self.tag, int(self.steps[row]), message, recovered)

    def part(self, rows: slice | Array) -> Trace:
        return self._replace(steps=self.steps[rows], values=self.values[rows])

    def at(self, row: int) -> str:
        return f"step {self.steps[row]:,}"

    def passes(self, shortest: int) -> list[Trace]:
        """Where steps go back, another training has begun: a fold, a rank or a rerun."""
        lasts = (self.steps[1:] < self.steps[:-1]).nonzero()[0].tolist()
        if not lasts:
            return [self] if len(self.steps) >= shortest else []
        bounds = itertools.pairwise([0, *(x + 1 for x in lasts), len(self.steps)])
        return [self.part(slice(a, b)) for a, b in bounds if b - a >= shortest]
