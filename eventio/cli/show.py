"""`view` and `report`."""

from __future__ import annotations

import time
from typing import Annotated

from typer import Option

from eventio.api import report as reporting, viewer
from eventio.cli.console import flush, notice, say
from eventio.cli.options import Common, LogPaths, with_common
from eventio.cli.sweep import Axis, BandName, Grid, Smoothing, Sweep, parse_grid, tell_of_jobs


@with_common("kind", "where", "minimize", "maximize", "top")
def view(
    common: Common,
    sweep: Sweep,
    paths: LogPaths,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Anyone who can reach it can read.")
    ] = viewer.DEFAULT_HOST,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")
    ] = viewer.DEFAULT_PORT,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Also answer to this name, as of a proxy.")
    ] = None,
    band: BandName = None,
    points: Annotated[
        int, Option(metavar="N", help="Even points of a curve, beside its spikes; 0 for all.")
    ] = viewer.DEFAULT_POINTS,
) -> None:
    """Start TensorBoard with eventio as its reader, until Ctrl-C.

    It keeps every spike and every image, reads past damage, and resolves restarts. --by adds each
    group's mean as a run, and its band under Custom Scalars.

    \b
    Examples:
      eventio view runs
      eventio view runs s3://bucket/old.tgz --by lr --port 0
    """
    viewer.do_without_tensorflow()
    with (
        common.working() as keywords,
        viewer.view(
            paths,
            host=host,
            port=port,
            allow_hosts=allow_host or (),
            by=sweep.grouping,
            band=band,  # type: ignore[arg-type]
            points=points,
            **sweep.with_resume(keywords),
        ) as running,
    ):
        say(f"TensorBoard is at {running.url} (Ctrl-C ends it)")
        flush()
        running.wait_until_loaded()
        tell_of_jobs(running._logs.snapshot.lineages())
        while True:
            time.sleep(3600)


@with_common("kind", "top")
def report(
    common: Common,
    sweep: Sweep,
    paths: LogPaths,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="The page to write.")
    ] = "report.html",
    smooth: Smoothing = 0,
    x: Axis = "step",
    band: BandName = None,
    grid: Grid = None,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="In place of the folder's name.")
    ] = None,
    media_mb: Annotated[
        float, Option(min=0, metavar="N", help="Megabytes for images, audio and text.")
    ] = reporting.DEFAULT_MEDIA_MB,
    no_redact: Annotated[
        bool, Option("--no-redact", help="Keep everything, secrets and absolute paths too.")
    ] = False,
) -> None:
    """Write one HTML file to send to a colleague: findings, a table of runs, charts and media.

    It opens offline, with nothing installed. --min and --max name the table's tags.

    \b
    Examples:
      eventio report runs --output report.html
      eventio report runs --by lr --band ci95 --smooth 0.9 --max val/accuracy -o sweep.html
    """
    with common.working() as keywords:
        page = reporting.report(
            paths,
            output,
            by=sweep.grouping,
            band=band,  # type: ignore[arg-type]
            x=x,
            grid=parse_grid(grid),
            smooth=smooth,
            where=sweep.where,
            minimize=sweep.minimize,
            maximize=sweep.maximize,
            title=title,
            media_mb=media_mb,
            redact=not no_redact,
            **sweep.with_resume(keywords),
        )
    for note in page.notes:
        notice(note)
    say(f"wrote {output}, {len(page.html.encode()) / 1e6:.1f} MB")
