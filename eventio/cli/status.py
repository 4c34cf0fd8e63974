"""`status`."""

from __future__ import annotations

import contextlib
import dataclasses
import math
import re
import shutil
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import typer
from rich.text import Text
from typer import Option

from eventio.api.logs import Logs
from eventio.api.status import examine_once
from eventio.cli.console import flush, line_width, notice, say, uses_colour
from eventio.cli.options import Common, Everything, Joining, Json, OptionalLogPaths, with_common
from eventio.cli.sweep import tell_of_jobs
from eventio.cli.watching import Watch, awaited_logs, can_redraw, looks, screen, terminal
from eventio.errors import InputError, StorageError
from eventio.model.training import Lineage
from eventio.queries.diagnosing.findings import DEFAULT_RULES, RULE_NAMES, Rules
from eventio.queries.diagnosing.monitor import Monitor, have_all_ended
from eventio.queries.diagnosing.states import HUNG, QUIET, RUNNING, STATES
from eventio.queries.diagnosing.statuses import (
    NOT_READ,
    Examination,
    Examiner,
    RunStatus,
    statuses_now,
)
from eventio.showing.statuses import StatusTable, to_object
from eventio.showing.strict_json import to_json
from eventio.text import count, no_such

_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"([0-9]*\.?[0-9]+) *([smhd]?)")
_IDLE_SECONDS = 5  # between redraws for the clock alone
_LINGER_SECONDS = 5  # after the last event, before a watch ends


@dataclass
class Thresholds:
    spike_sigmas: Annotated[
        float,
        Option(metavar="N", help="Report a spike if it is N times as high as the curve's noise."),
    ] = DEFAULT_RULES.spike_sigmas
    spike_window: Annotated[
        int, Option(metavar="N", help="Measure that noise on the N values before the spike.")
    ] = DEFAULT_RULES.spike_window
    overfit_margin: Annotated[
        float,
        Option(
            metavar="SHARE",
            help="Report overfitting if a validation loss is this share above its best.",
        ),
    ] = DEFAULT_RULES.overfit_margin
    overfit_patience: Annotated[
        int, Option(metavar="N", help="Report overfitting only once it has lasted for N values.")
    ] = DEFAULT_RULES.overfit_patience
    explosion: Annotated[
        float, Option(metavar="FACTOR", help="Report gradients that have grown by this factor.")
    ] = DEFAULT_RULES.explosion
    vanishing: Annotated[
        float, Option(metavar="FACTOR", help="Report gradients that have shrunk by this factor.")
    ] = DEFAULT_RULES.vanishing
    losses: Annotated[
        list[str] | None,
        Option(
            "--loss",
            metavar="GLOB",
            help="Treat these tags as the losses, in place of a guess by name; repeatable.",
        ),
    ] = None
    ignore: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Report no findings on these tags; repeatable."),
    ] = None

    @property
    def rules(self) -> Rules:
        return Rules(**dataclasses.asdict(dataclasses.replace(self, losses=self.losses or None)))


@with_common("tag", "kind", "steps")
def status(
    common: Common,
    thresholds: Thresholds,
    joining: Joining,
    paths: OptionalLogPaths = None,
    metrics: Annotated[
        list[str] | None,
        Option(
            "--tag",
            "-t",
            metavar="GLOB",
            help="Show the last values of these tags, in place of the main two; repeatable.",
        ),
    ] = None,
    stale: Annotated[
        str | None,
        Option(
            metavar="TIME",
            help="Call a run quiet or hung after this silence, as in 10m. Else its pace decides.",
        ),
    ] = None,
    total: Annotated[
        float | None,
        Option(metavar="N", help="Expect N steps in all, and show the progress and the time left."),
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...",
            help="Exit with 1 if a run has any of these states or findings: "
            f"{', '.join(STATES + RULE_NAMES)}.",
        ),
    ] = None,
    watch: Watch = False,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Show whether each run is alive, how far it is, and what has gone wrong.

    Runs in trouble come first, and all of them are listed. Others fill the list up to 40 lines.

    Only --fail-on gives the exit code 1. With --watch, it exits at the first match, or with 0 once
    no training can go on. Its name quiet also stands for hung.

    \b
    Examples:
      eventio status runs --watch
      eventio status runs --stale 10m --fail-on quiet,failed,diverged --json
    """
    fail_names = _fail_names(fail_on or [])
    examiner = Examiner(_seconds(stale), total, metrics or None, thresholds.rules)  # type: ignore[arg-type]
    if watch:
        logs = awaited_logs(paths or ["."], joining.added_to(common.reading))
        table = StatusTable(logs.snapshot.folder, all_findings=everything)
        match = _watch(logs, Monitor(examiner), table, fail_names, as_json)
        damage = logs.snapshot.damage
    else:
        with common.working() as keywords:
            verdicts = examine_once(paths or ".", joining.added_to(keywords), examiner)
        tell_of_jobs(verdicts.lineages)
        statuses, damage = statuses_now(verdicts.by_training.values()), verdicts.damage
        table = StatusTable(verdicts.folder, all_findings=everything)
        with _display(table, False, as_json, is_short=not (everything or common.run)) as show:
            show(statuses)
        match = _first_match(statuses, verdicts.by_training, fail_names)
    if match:
        notice(match)
        raise typer.Exit(1)
    unread = [x for x in damage if x.reason in NOT_READ]
    if fail_names and unread:
        raise StorageError(f"no verdict, since {count(len(unread), 'path')} cannot be read")


def _watch(
    logs: Logs, monitor: Monitor, table: StatusTable, fail_names: set[str], as_json: bool
) -> str | None:
    """Show the statuses as they change. Return the match with --fail-on, if that ends the watch."""
    told: dict[str, Lineage] = {}
    due = 0.0
    with _display(table, True, as_json) as show:
        for changed in looks(logs):
            if not changed and time.time() < due:
                continue
            joined = logs.snapshot.lineages()
            tell_of_jobs({name: x for name, x in joined.items() if told.get(name) != x})
            told = joined
            examinations = monitor.examinations(logs.snapshot)
            statuses = statuses_now(examinations.values())
            due = time.time() + _seconds_to_next_change(statuses)
            has_reader = show(statuses)
            if match := _first_match(statuses, examinations, fail_names):
                return match
            if not (has_reader or fail_names):
                break
            if have_all_ended(statuses, examinations):
                # The next training of a sweep may be about to begin.
                age = min(x.seconds_since_last or math.inf for x in statuses)
                if age >= _LINGER_SECONDS:
                    break
                due = time.time() + _LINGER_SECONDS - age
    return None


def _seconds(text: str | None) -> float | None:
    if text is None:
        return None
    if not text.strip() or _DURATION.sub("", text).strip():
        raise InputError(f"--stale is {text!r}; use a time such as 90s, 10m, 1h30m or 2d")
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))


def _fail_names(texts: list[str]) -> set[str]:
    names = {name.strip() for text in texts for name in text.split(",")}
    for name in names - {*STATES, *RULE_NAMES}:
        raise InputError(f"--fail-on: {no_such('state or rule', name, STATES + RULE_NAMES)}")
    return names | {HUNG} if QUIET in names else names


def _first_match(
    statuses: list[RunStatus], examinations: dict[str, Examination], fail_names: set[str]
) -> str | None:
    """Return why a run matches --fail-on, or None. An unreadable run may well be at work."""
    for status in statuses:
        if status.state in fail_names and not (status.state in (QUIET, HUNG) and status.unreadable):
            return f"run {status.run!r} is {status.state}"
        for rule, finding in examinations[status.run].alarms(status.state).items():
            if rule in fail_names:
                return f"run {finding.run!r}: {finding.rule}: {finding.message}"
    return None


def _seconds_to_next_change(statuses: list[RunStatus]) -> float:
    running = (x for x in statuses if x.state == RUNNING)
    return min([_IDLE_SECONDS, *(x.stale_seconds - (x.seconds_since_last or 0) for x in running)])


@contextlib.contextmanager
def _display(
    table: StatusTable, watch: bool, as_json: bool, *, is_short: bool = False
) -> Iterator[Callable[[list[RunStatus]], bool]]:
    """Yield a function that shows statuses, and returns whether anybody is still reading."""
    if watch and not as_json and can_redraw():
        with screen() as draw:

            def redraw(statuses: list[RunStatus]) -> bool:
                width, height = shutil.get_terminal_size()
                draw(dataclasses.replace(table, width=width).page(statuses, height - 1))
                return True

            yield redraw
        return
    table, news = dataclasses.replace(table, width=line_width()), _Changes()

    def print_(statuses: list[RunStatus]) -> bool:
        if as_json:
            changed = not watch or news.among(statuses)
            lines = [Text(to_json(list(map(to_object, statuses))))] if changed else []
        elif watch:
            lines = list(news.lines(statuses, table))
        else:
            lines = table.short_page(statuses) if is_short else table.page(statuses)
        with contextlib.suppress(SystemExit):  # a closed pipe must not hide the verdict
            if uses_colour() and not as_json:
                terminal().print(Text("\n").join(lines), soft_wrap=True)
            elif lines:
                say("\n".join(line.plain for line in lines))
            return flush()
        return False

    yield print_


class _Changes:
    """What has changed in a run: its state, its restarts or its findings."""

    def __init__(self) -> None:
        self._told: dict[str, set[Any]] = {}

    def among(self, statuses: list[RunStatus]) -> list[RunStatus]:
        """Return the statuses that have changed, each with only its new findings."""
        news = []
        for status in statuses:
            findings = {(x.run, x.rule, x.tag, x.step, x.recovered): x for x in status.findings}
            told, facts = (
                self._told.get(status.run, set()),
                {status.state, status.restarts, *findings},
            )
            if facts != told:
                new = [finding for key, finding in findings.items() if key not in told]
                news.append(dataclasses.replace(status, findings=new))
            self._told[status.run] = facts
        return news

    def lines(self, statuses: list[RunStatus], table: StatusTable) -> Iterator[Text]:
        news, clock = self.among(statuses), time.strftime("%Y-%m-%d %H:%M:%S  ")
        whole = {status.run: status for status in statuses}
        for status, row in zip(news, table.rows([whole[x.run] for x in news]), strict=True):
            yield from (Text(clock + x) for x in (row.plain, *table.sentences(status)))
