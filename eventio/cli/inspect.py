"""`ls`, `cat` and `check`."""

from __future__ import annotations

import contextlib
from typing import Annotated

import typer
from typer import Option

from eventio.api import inventory
from eventio.api.stream import read
from eventio.api.trainings import summarize_trainings
from eventio.cli.console import flush, line_width, notice, say, uses_colour
from eventio.cli.options import (
    Common,
    Everything,
    Joining,
    Json,
    LogPaths,
    OptionalLogPaths,
    with_common,
)
from eventio.errors import InputError
from eventio.loading.paths import Root
from eventio.showing import listings
from eventio.showing.lines import lines
from eventio.showing.strict_json import to_json
from eventio.text import printable


@with_common()
def ls(
    common: Common,
    joining: Joining,
    paths: OptionalLogPaths = None,
    summary: Annotated[
        bool,
        Option("--summary", help="Print one line for each training, in place of the runs' tags."),
    ] = False,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """List runs and tags, with kinds, counts, steps and last values.

    A long list is cut to a few screens: the metrics come first, and similar tags are folded into
    families such as layers.*.norm. A tag that ends in NaN or infinity is always listed.

    \b
    Examples:
      eventio ls runs --summary
      eventio ls runs/exp1 --tag 'layers.*.norm'
      eventio ls runs --run 'lr0.1/*' --kind scalar --json
    """
    if summary:
        return _list_trainings(common, joining, paths or ["."], as_json)
    if joining != Joining():
        raise InputError("--join and --no-join are about trainings, so they need --summary")
    with common.working() as keywords:
        by_run = inventory.ls(paths or ".", kinds=common.kinds, **keywords)
    if as_json:
        return say(to_json([row for rows in by_run.values() for row in rows]))
    if common.tag or common.kind or common.steps:
        by_run = {run: rows for run, rows in by_run.items() if rows}
    if not by_run:
        return notice("nothing matches")
    all_tags, all_runs = everything or bool(common.tag), everything or bool(common.run)
    return say(
        listings.runs_text(
            by_run, line_width(), colour=uses_colour(), all_tags=all_tags, all_runs=all_runs
        )
    )


def _list_trainings(common: Common, joining: Joining, paths: list[str], as_json: bool) -> None:
    if common.kind:
        raise InputError("--summary counts the tags of every kind, and takes no --kind")
    with common.working() as keywords:
        trainings = summarize_trainings(paths, **joining.added_to(keywords))
    if as_json:
        return say(to_json(trainings))
    return say(listings.trainings_text(trainings, line_width(), colour=uses_colour()))


@with_common("jobs", "cache")
def cat(
    common: Common,
    paths: LogPaths,
    follow: Annotated[
        bool, Option("--follow", "-f", help="Wait for new values, until Ctrl-C.")
    ] = False,
    tail: Annotated[
        int | None, Option(metavar="N", help="Print only the last N values of each tag.")
    ] = None,
    points: Annotated[
        int | None,
        Option(
            metavar="N",
            help="Print only N values of each tag, among them its ends and its highest spikes.",
        ),
    ] = None,
    around: Annotated[
        int | None,
        Option(
            metavar="STEP",
            help="Print only the 11 values of each tag nearest to this step, or with --points N.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object on each line.")] = False,
) -> None:
    """Print every value as written: run, tag, step and value, between tabs.

    \b
    Examples:
      eventio cat runs/exp1 --tag 'val/*' --steps 1000:
      eventio cat runs/exp1 --tag train/loss --points 20
      eventio cat runs/exp1 --around 75000
      eventio cat runs --follow --json
    """
    for path in paths:
        if follow and not (root := Root(path, common.storage_options)).exists:
            notice(f"waiting for {root.name}, which does not exist yet")
    with read(
        paths,
        kinds=common.kinds,
        follow=follow,
        tail=tail,
        points=points,
        around=around,
        **common.reading,
    ) as stream:
        for text in lines(stream.groups, as_json=as_json):
            say(text)
            if follow and not flush():
                return


@with_common("tag", "kind", "steps", "cache")
def check(
    common: Common, paths: LogPaths, everything: Everything = False, as_json: Json = False
) -> None:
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
    text = map(printable, listings.check_lines(report, everything=everything))
    with contextlib.suppress(SystemExit):  # a closed pipe must not hide the verdict
        say(to_json(report) if as_json else "\n".join(text))
    if report.damage:
        raise typer.Exit(1)
