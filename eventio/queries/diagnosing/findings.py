"""What the rules are given, and what they give."""

from __future__ import annotations

import sys
from dataclasses import dataclass, replace

from eventio.counts import checked_count, checked_number
from eventio.model.selection import Names
from eventio.model.series import Series
from eventio.pickling import public
from eventio.text import count

RULE_NAMES = "non-finite", "diverged", "spike", "overfit", "gradient", "slowdown", "resume"
NON_FINITE, DIVERGED, SPIKE, OVERFIT, GRADIENT, SLOWDOWN, RESUME = RULE_NAMES


@public
@dataclass(frozen=True, slots=True)
class Finding:
    """Something that went wrong in the training `run`, from `step` on.

    `rule` names the sort of trouble, such as "spike", and `message` tells it in a sentence.
    `recovered` says whether it is over.
    """

    run: str
    rule: str
    tag: str
    step: int
    message: str
    recovered: bool


@public
@dataclass(frozen=True, slots=True, kw_only=True)
class Rules:
    """The thresholds by which `diagnose` and `status` find trouble, as their options set them.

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
        for name, least in {"spike_window": 2, "overfit_patience": 1}.items():
            object.__setattr__(self, name, checked_count(name, getattr(self, name), least))
        floors = {"spike_sigmas": 0, "overfit_margin": 0, "explosion": 1, "vanishing": 1}
        for name, floor in floors.items():
            number = checked_number(name, getattr(self, name), floor, open_ends="low")
            if number > sys.maxsize:  # as an integer, NumPy would refuse it
                object.__setattr__(self, name, number)


DEFAULT_RULES = Rules()


def finding(series: Series, rule: str, row: int, words: str, recovered: bool = False) -> Finding:
    """Return a finding at one row. A histogram's series has its root mean squares as values."""
    message = f"{series.tag!r} {words}"
    return Finding(series.run, rule, series.tag, int(series.steps[row]), message, recovered)


def followed_by(first: Finding, others: int) -> Finding:
    """Return a finding that also stands for so many other tags."""
    more = f"; {count(others, 'more tag')} followed" if others else ""
    return replace(first, message=first.message + more)


def step_at(series: Series, row: int) -> str:
    return f"step {series.steps[row]:,}"
