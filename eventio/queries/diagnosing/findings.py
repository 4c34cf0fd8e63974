"""What the rules are given, and what they give."""

from __future__ import annotations

import dataclasses
import math
import numbers
from dataclasses import dataclass

from eventio.errors import InputError
from eventio.model.selection import Names
from eventio.model.series import Series
from eventio.pickling import public
from eventio.text import describe

RULE_NAMES = "non-finite", "diverged", "spike", "overfit", "gradient", "slowdown"
NON_FINITE, DIVERGED, SPIKE, OVERFIT, GRADIENT, SLOWDOWN = RULE_NAMES


@public
@dataclass(frozen=True, slots=True)
class Finding:
    """An episode, which begins at `step`. `recovered` is whether it is over."""

    run: str
    rule: str
    tag: str
    step: int
    message: str
    recovered: bool


@public
@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """The thresholds of `diagnose`.

    `losses` names the tags that are losses, in place of a guess from their names. The tags in
    `ignore` give no finding.
    """

    spike_sigmas: float = 7
    spike_window: int = 500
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
            fits = (
                isinstance(value, numbers.Integral if whole else numbers.Real)
                and above < float(value) <= math.inf
            )
            if field.type != "Names" and not fits:
                sort = "a whole number" if whole else "a number"
                raise InputError(f"{field.name} is {describe(value)}; use {sort} above {above}")


DEFAULT_RULES = Rules()


def finding(series: Series, rule: str, row: int, words: str, recovered: bool = False) -> Finding:
    """Return a finding at one row. A histogram's series has its root mean squares as values."""
    message = f"{series.tag!r} {words}"
    return Finding(series.run, rule, series.tag, int(series.steps[row]), message, recovered)


def step_at(series: Series, row: int) -> str:
    return f"step {series.steps[row]:,}"
