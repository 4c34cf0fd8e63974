"""`ls`, `cat` and `check`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Annotated

import typer
from typer import Option

from eventio.api import inventory
from eventio.api.stream import read
from eventio.cli.console import flush, notice, print_table, say
from eventio.cli.options import Common, Json, LogPaths, OptionalLogPaths, with_common
from eventio.loading.paths import Root
from eventio.showing.lines import lines
from eventio.showing.strict_json import to_json
from eventio.text import count, printable


@with_common()
def ls(common: Common, paths: OptionalLogPaths = None, as_json: Json = False) -> None:
    """List runs and tags, with kinds, counts, steps and last values.

    \b
    Examples:
      eventio ls runs
      eventio ls runs --run 'lr0.1/*' --kind scalar --json
    """
    with common.working() as keywords:
        by_run = inventory.ls(paths or ".", kinds=common.kinds, **keywords)
    if as_json:
        return say(to_json([row for rows in by_run.values() for row in rows]))
    if common.tag or common.kind or common.steps:
        by_run = {run: rows for run, rows in by_run.items() if rows}
    for number, (run, rows) in enumerate(by_run.items()):
        if number:
            say()
        say(f"run {printable(run)}" + ("" if rows else " holds no values"))
        if rows:
            print_table(
                ["  tag", "kind", "count", "steps", "last"],
                [
                    (f"  {x.tag}", x.kind, f"{x.count:,}", _span(x.min_step, x.max_step), x.last)
                    for x in rows
                ],
                numeric=[2],
            )
    if not by_run:
        notice("nothing matches")
    return None


def _span(low: int, high: int) -> str:
    return str(low) if low == high else f"{low}..{high}"


@with_common("jobs", "cache")
def cat(
    common: Common,
    paths: LogPaths,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Wait for new values, until Ctrl-C.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object on each line.")] = False,
) -> None:
    """Print every value as written: run, tag, step and value, between tabs.

    \b
    Examples:
      eventio cat runs/exp1 --tag 'val/*' --steps 1000:
      eventio cat runs --follow --json
    """
    for path in paths:
        if follow and not (root := Root(path, common.storage_options)).exists:
            notice(f"waiting for {root.name}, which does not exist yet")
    with read(paths, kinds=common.kinds, follow=follow, **common.reading) as stream:
        for text in lines(stream.groups, as_json=as_json):
            say(text)
            if follow and not flush():
                return


@with_common("tag", "kind", "steps", "cache")
def check(common: Common, paths: LogPaths, as_json: Json = False) -> None:
    """Verify every checksum and value, and list the damage.

    Exits with 0 if the logs are sound, 1 if they are damaged, and 2 on misuse.

    \b
    Examples:
      eventio check runs
      eventio check runs || eventio rewrite runs --output repaired
    """
    with common.working() as keywords:
        del keywords["tags"], keywords["steps"]
        report = inventory.check(paths, **keywords)
    with contextlib.suppress(SystemExit):  # a closed pipe must not hide the verdict
        say(to_json(report) if as_json else "\n".join(map(printable, _check_lines(report))))
    if report.damage:
        raise typer.Exit(1)


def _check_lines(report: inventory.CheckReport) -> Iterator[str]:
    yield from map(str, report.damage)
    for name, size in report.unfinished.items():
        yield (
            f"{name}: an unfinished last record of {size:,} bytes; "
            "the writer is at work, or was killed"
        )
    for name, original in report.copies.items():
        yield f"{name}: only repeats {original}, and is not read"
    verdict = f"damage in {count(len(report.damage), 'place')}" if report.damage else "no damage"
    yield f"{count(report.files, 'file')}, {count(report.records, 'intact record')}, {verdict}"
