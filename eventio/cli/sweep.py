"""The options by which `plot`, `compare` and `reduce` choose and group runs."""

from __future__ import annotations

import contextlib
import functools
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from eventio.api.logs import load_scalars
from eventio.api.table import ScalarTable
from eventio.cli.console import notice
from eventio.cli.options import Common, Resume, ResumeOption
from eventio.errors import InputError
from eventio.model.selection import NameFilter
from eventio.queries.conditions import Where
from eventio.queries.grouping import By
from eventio.text import count

Axis = Annotated[
    str, Option("--x", metavar="AXIS", help="step, time (each run's own seconds) or a tag.")
]
Grid = Annotated[
    str | None,
    Option(metavar="N|A,B,...", help="Interpolate runs onto N even positions, or onto these."),
]
BandName = Annotated[
    str | None, Option("--band", metavar="BAND", help="std, sem, ci95, iqr or minmax.")
]
Smoothing = Annotated[
    float,
    Option("--smooth", metavar="WEIGHT", help="TensorBoard's smoothing of each run, 0 to 0.999."),
]

_CONDITION = re.compile(r"(.+?)(==|!=|<=|>=|=|<|>)(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass
class Sweep:
    by: Annotated[
        list[str] | None, Option("--by", metavar="HPARAM", help="Group runs by this; repeatable.")
    ] = None
    by_pattern: Annotated[
        str | None, Option(metavar="REGEX", help="Group runs by what this captures in their names.")
    ] = None
    where: Annotated[
        list[str] | None,
        Option(metavar="HPARAM=VALUE", help="Only such runs; also != < <= > >=. Repeatable."),
    ] = None
    minimize: Annotated[
        list[str] | None, Option("--min", metavar="GLOB", help="These tags' lowest value is best.")
    ] = None
    maximize: Annotated[
        list[str] | None, Option("--max", metavar="GLOB", help="These tags' highest value is best.")
    ] = None
    top: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Only the N best runs or groups, by --min or --max."),
    ] = None
    resume: ResumeOption = Resume.latest

    @property
    def ranked(self) -> list[str]:
        return [*(self.minimize or ()), *(self.maximize or ())]

    @property
    def grouping(self) -> By:
        if self.by and self.by_pattern:
            raise InputError("give --by or --by-pattern, not both")
        try:
            return re.compile(self.by_pattern) if self.by_pattern else self.by or None
        except re.error as error:
            raise InputError(f"--by-pattern is not a regular expression: {error}") from None

    @property
    def conditions(self) -> Where:
        return _conditions(self.where) if self.where else None

    def first_ranked(self, tags: Iterable[str]) -> str | None:
        return next((x for name in self.ranked for x in filter(NameFilter(name, ""), tags)), None)

    def load(self, common: Common, paths: list[str], *also: str | None) -> ScalarTable:
        """The runs that meet the conditions. `also` may name tags that are needed beyond --tag."""
        reading: dict[str, Any] = common.reading | (
            {"tags": None} if any(also) or self.ranked else {}
        )
        with common.working() as executor:
            table = load_scalars(paths, resume=self.resume.value, executor=executor, **reading)
        tell_of_restarts(table.superseded)
        if not table:
            raise InputError("no scalars match; `eventio ls` shows what the logs hold")
        return self.meeting_conditions(table)

    def meeting_conditions(self, table: ScalarTable) -> ScalarTable:
        return table.select(where=self.conditions) if self.where else table

    def best(self, table: ScalarTable, smooth: float) -> ScalarTable:
        """The curves as they are, of the runs that are best once smoothed."""
        if self.top is None:
            return table
        if not self.ranked:
            raise InputError("--top needs a tag to rank by: give --min TAG or --max TAG")
        tag = self.first_ranked(table.tags) or self.ranked[0]
        lowest = NameFilter(self.minimize or (), "")(tag)
        direction: dict[str, Any] = {"minimize" if lowest else "maximize": tag}
        ranked = table.smooth(smooth) if smooth else table
        best = ranked.select(top=self.top, by=self.grouping, **direction)
        return table.select(runs=[*best.runs, *best.hparams])


def tell_of_restarts(superseded: int) -> None:
    if superseded:
        notice(f"{count(superseded, 'point')} superseded by restarts; --resume all keeps them")


def axis_tag(x: str) -> str | None:
    return None if x in ("step", "time") else x


def parse_grid(text: str | None) -> int | list[float] | None:
    try:
        return (
            text
            if text is None
            else list(map(float, text.split(",")))
            if "," in text
            else int(text)
        )
    except ValueError:
        raise InputError(f"--grid is {text!r}; use a count such as 200, or 0,1e6,2e6") from None


def _conditions(texts: list[str]) -> dict[str, Callable[[Any], bool]]:
    by_name: dict[str, list[tuple[str, str]]] = {}
    for text in texts:
        if not (match := _CONDITION.fullmatch(text)):
            raise InputError(f"--where is {text!r}; use lr=0.01, 'lr<0.1' or 'optimizer!=sgd'")
        by_name.setdefault(match[1].strip(), []).append((match[2], match[3].strip()))
    return {name: functools.partial(_meets, tests) for name, tests in by_name.items()}


def _meets(tests: list[tuple[str, str]], value: Any) -> bool:
    """Several values after "=" are alternatives. All else must hold."""
    choices = [_equals(value, text) for sign, text in tests if sign in ("=", "==")]
    others = (
        not _equals(value, text) if sign == "!=" else _is_in_order(value, sign, text)
        for sign, text in tests
        if sign not in ("=", "==")
    )
    return (any(choices) or not choices) and all(others)


def _equals(value: Any, text: str) -> bool:
    if isinstance(value, bool):
        return text.lower() == str(value).lower()
    with contextlib.suppress(ValueError):  # a setting from a command line is often a number as text
        return bool(
            str(value) == text or (float(value) == float(text) and abs(float(text)) < 2**53)
        )
    return False


def _is_in_order(value: Any, sign: str, text: str) -> bool:
    try:
        limit = float(text)
    except ValueError:
        raise InputError(f"--where compares with {text!r}, which is no number") from None
    with contextlib.suppress(ValueError):
        return bool(_ORDERS[sign](float(value), limit))
    return False
