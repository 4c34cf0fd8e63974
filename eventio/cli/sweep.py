"""The options by which `plot`, `compare` and `reduce` choose and group runs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from eventio.api.logs import load_table
from eventio.api.summaries import load_outcomes, load_summaries
from eventio.api.table import ScalarTable
from eventio.cli.console import notice
from eventio.cli.options import Common, Joining, Resume, ResumeOption
from eventio.errors import InputError
from eventio.loading.options import ReadKeywords, ReadOptions
from eventio.model.selection import NameFilter
from eventio.model.training import Lineage
from eventio.queries import selecting
from eventio.queries.axes import is_tag
from eventio.queries.comparison import series_by_training
from eventio.queries.conditions import Outcome, Outcomes
from eventio.queries.grouping import By
from eventio.queries.summaries import Summarizer, Summary
from eventio.queries.tags import first_ranked, tags_of
from eventio.showing import lineages
from eventio.text import count

Axis = Annotated[
    str,
    Option(
        "--x",
        metavar="AXIS",
        help="Put this on the x axis: step, time (each run's own seconds) or a tag.",
    ),
]
Grid = Annotated[
    str | None,
    Option(metavar="N|A,B,...", help="Interpolate runs onto N even positions, or onto these."),
]
BandName = Annotated[
    str | None,
    Option(
        "--band",
        metavar="BAND",
        help="Show each group's spread as this band: std, sem, ci95, iqr or minmax.",
    ),
]
Smoothing = Annotated[
    float,
    Option(
        "--smooth",
        metavar="WEIGHT",
        help="Smooth each curve as TensorBoard does, with a weight from 0 to 0.999.",
    ),
]


@dataclass
class Sweep(Joining):
    by: Annotated[
        list[str] | None,
        Option("--by", metavar="HPARAM", help="Group the trainings by this setting; repeatable."),
    ] = None
    by_pattern: Annotated[
        str | None,
        Option(
            metavar="REGEX",
            help="Group the trainings by what this pattern captures in their names.",
        ),
    ] = None
    where: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE",
            help="Take only trainings whose setting, or last value of a tag, meets this condition. "
            "It may also use !=, <, <=, > or >=; repeatable.",
        ),
    ] = None
    minimize: Annotated[
        list[str] | None,
        Option(
            "--min",
            metavar="GLOB",
            help="Take the lowest value of these tags as their best; repeatable.",
        ),
    ] = None
    maximize: Annotated[
        list[str] | None,
        Option(
            "--max",
            metavar="GLOB",
            help="Take the highest value of these tags as their best; repeatable.",
        ),
    ] = None
    top: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Take only the N best trainings or groups, by the first --min or --max.",
        ),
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

    def with_resume(self, keywords: ReadKeywords) -> ReadKeywords:
        return self.added_to(keywords) | {"resume": self.resume.value}

    def first_ranked(self, table: ScalarTable) -> str | None:
        return first_ranked(
            tags_of(table.data.by_training().series.values()), self.minimize, self.maximize
        )

    def load(self, common: Common, paths: list[str], *also: str | None) -> ScalarTable:
        """Load the trainings that meet the conditions. `also` may name tags needed beyond --tag."""
        with common.working() as keywords:
            table = load_table(self._options(paths, keywords, also))
        outcomes = self.reading_outcomes(common, paths) if common.tag else None
        return self._told_and_chosen(table, outcomes)

    def load_summaries(
        self, common: Common, paths: list[str], summarizer: Summarizer, smooth: float
    ) -> tuple[ScalarTable, dict[str, Summary]]:
        """Like `load`, but keep only the last points and a summary of each training."""
        with common.working() as keywords:
            options = self._options(paths, keywords, (summarizer.sort_by, summarizer.at))
            shown = common.tag + self.ranked if common.tag else None
            table, summaries = load_summaries(options, summarizer, shown, smooth)

        def summed_up() -> dict[str, Outcome]:
            points = series_by_training(table.data, table.data.series).items()
            return {x: Outcome([*y.values()], bool(summaries[x].divergence)) for x, y in points}

        has_all_tags = options.selection.tags.everything
        outcomes = summed_up if has_all_tags else self.reading_outcomes(common, paths)
        return self._told_and_chosen(table, outcomes), summaries

    def reading_outcomes(self, common: Common, paths: list[str]) -> Outcomes:
        """Return a function that reads what --where needs to know of tags beyond --tag."""

        def read() -> dict[str, Outcome]:
            with common.working() as keywords:
                return load_outcomes(paths, self.with_resume(keywords))

        return read

    def _options(
        self, paths: list[str], keywords: ReadKeywords, also: Iterable[str | None]
    ) -> ReadOptions:
        if any(also) or self.ranked:
            keywords = keywords | {"tags": None}
        return ReadOptions.of(paths, self.with_resume(keywords), "scalar", whole_trainings=True)

    def _told_and_chosen(self, table: ScalarTable, outcomes: Outcomes | None) -> ScalarTable:
        tell_of_restarts(table.superseded)
        tell_of_jobs(table.data.lineages)
        if not table:
            raise InputError("no scalars match; `eventio ls` shows what the logs hold")
        return self.meeting_conditions(table, outcomes)

    def meeting_conditions(
        self, table: ScalarTable, outcomes: Outcomes | None = None
    ) -> ScalarTable:
        if not self.where:
            return table
        return ScalarTable.wrapping(selecting.select(table.data, None, self.where, outcomes))

    def best(self, table: ScalarTable, smooth: float) -> ScalarTable:
        """Return the unsmoothed curves of the trainings that are best once they are smoothed."""
        if self.top is None:
            return table
        if not self.ranked:
            raise InputError("--top needs a tag to rank by: give --min TAG or --max TAG")
        tag = self.first_ranked(table) or self.ranked[0]
        tags = tags_of(table.data.by_training().series.values())
        lowest = any(map(NameFilter(self.minimize or (), ""), (tag, tags.get(tag, tag))))
        direction: dict[str, Any] = {"minimize" if lowest else "maximize": tag}
        ranked = table.smooth(smooth) if smooth else table
        best = ranked.select(top=self.top, by=self.grouping, **direction)
        return table.select(runs=[*best.runs, *best.hparams])


def tell_of_restarts(superseded: int) -> None:
    if superseded:
        notice(f"{count(superseded, 'point')} superseded by restarts; --resume all keeps them")


def tell_of_jobs(joined: Mapping[str, Lineage]) -> None:
    for sentence in lineages.sentences(joined):
        notice(sentence)


def axis_tag(x: str) -> str | None:
    return x if is_tag(x) else None


def parse_grid(text: str | None) -> int | list[float] | None:
    if text is None:
        return None
    try:
        return list(map(float, text.split(","))) if "," in text else int(text)
    except ValueError:
        raise InputError(f"--grid is {text!r}; use a count such as 200, or 0,1e6,2e6") from None
