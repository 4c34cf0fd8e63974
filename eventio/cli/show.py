"""`view` and `report`."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from eventio.api import report as reporting, viewer
from eventio.cli.console import flush, notice, say
from eventio.cli.options import Common, LogPaths, OptionalLogPaths, with_common
from eventio.cli.sweep import Axis, BandName, Grid, Smoothing, Sweep, parse_grid
from eventio.errors import InputError
from eventio.kinds.registry import CURVE_KINDS
from eventio.loading.options import Paths
from eventio.showing import lineages
from eventio.showing.viewer.live_logs import LiveLogs
from eventio.showing.viewer.no_tensorflow import do_without_tensorflow
from eventio.text import some

_NAMED_PATH = re.compile(r"(?![A-Za-z]:\\)([^:/]+):(?!//)(.+)")  # which no drive or URL is
_OF_A_MODEL = re.compile(r"\.pth?\.tar$|model|checkpoint|ckpt|_steps\.zip$")
_NOTICE_SECONDS = 5


@dataclass
class TensorBoardFlags:
    """TensorBoard's own spellings of what `view` takes."""

    logdir: Annotated[
        list[str] | None,
        Option(
            "--logdir", metavar="PATH", help="Read this path too, as TensorBoard's own option does."
        ),
    ] = None
    logdir_spec: Annotated[
        str | None,
        Option(
            "--logdir_spec",
            "--logdir-spec",
            metavar="NAME:PATH,...",
            help="Read these paths, each under its own name.",
        ),
    ] = None
    bind_all: Annotated[
        bool,
        Option(
            "--bind_all",
            "--bind-all",
            help="Listen on every address, so that anyone on the network can read the logs.",
        ),
    ] = False
    path_prefix: Annotated[
        str,
        Option(
            "--path_prefix",
            "--path-prefix",
            metavar="/PATH",
            help="Serve the page below this path, as a proxy may require.",
        ),
    ] = ""

    def paths(self, given: list[str]) -> Paths:
        paths = [*given, *(self.logdir or ())]
        if bool(paths) == bool(self.logdir_spec):
            raise InputError("give the logs either as paths or with --logdir_spec")
        if not self.logdir_spec:
            return paths
        named: dict[str, str] = {}
        for part in filter(None, self.logdir_spec.split(",")):
            match = _NAMED_PATH.fullmatch(part)
            name, path = match.groups() if match else ("", part)
            if named.setdefault(name, path) != path:
                raise InputError(
                    f"--logdir_spec has two paths named {name!r}; use NAME:PATH for each"
                )
        return named


@with_common("kind")
def view(
    common: Common,
    sweep: Sweep,
    flags: TensorBoardFlags,
    paths: OptionalLogPaths = None,
    host: Annotated[
        str,
        Option(
            metavar="ADDRESS",
            help="Listen on this address. Anyone who can reach it can read the logs.",
        ),
    ] = viewer.DEFAULT_HOST,
    port: Annotated[
        int, Option(min=0, max=65535, metavar="N", help="Listen on this port. 0 picks a free one.")
    ] = viewer.DEFAULT_PORT,
    allow_host: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Also answer requests for this host name, such as a proxy's; repeatable.",
        ),
    ] = None,
    share: Annotated[
        bool, Option("--share", help="Also answer the other users of this machine.")
    ] = False,
    band: BandName = None,
    x: Axis = "step",
    smooth: Annotated[
        float | None,
        Option(metavar="WEIGHT", help="Open the page with this smoothing, from 0 to 0.999."),
    ] = None,
    pin: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Open with these tags pinned; repeatable.")
    ] = None,
    points: Annotated[
        int,
        Option(
            metavar="N",
            help="Serve N evenly spaced points of each curve, and its spikes. 0 serves all.",
        ),
    ] = viewer.DEFAULT_POINTS,
) -> None:
    """Start TensorBoard with eventio as its reader, until Ctrl-C.

    It keeps every spike and every image, reads past damage, and resolves restarts. --by adds each
    group's mean as a run, and its band under Custom Scalars. --min and --max put a tag's best value
    into the table of hparams.

    \b
    Examples:
      eventio view runs
      eventio view runs s3://bucket/old.tgz --by lr --port 0
      eventio view runs --min val/loss --top 5 --x time --smooth 0.9 --pin 'val/*'
    """
    if flags.bind_all and host != viewer.DEFAULT_HOST:
        raise InputError("give --host or --bind_all, not both")
    do_without_tensorflow()
    with (
        common.working() as keywords,
        viewer.view(
            flags.paths(paths or []),
            host="0.0.0.0" if flags.bind_all else host,
            port=port,
            allow_hosts=allow_host or (),
            share=share,
            path_prefix=flags.path_prefix,
            where=sweep.where,
            top=sweep.top,
            minimize=sweep.minimize,
            maximize=sweep.maximize,
            x=x,
            smooth=smooth,
            pin=pin,
            by=sweep.grouping,
            band=band,  # type: ignore[arg-type]
            points=points,
            **sweep.with_resume(keywords),
        ) as running,
    ):
        say(f"TensorBoard is at {running.url} (Ctrl-C ends it)")
        flush()
        running.wait_until_loaded()
        _keep_telling(running._logs)


def _keep_telling(logs: LiveLogs) -> None:
    """Say which jobs are joined and what the page lacks, and again whenever that changes."""
    told: set[str] = set()
    edition = None
    while True:
        if edition != logs.edition:
            edition = logs.edition
            for sentence in itertools.filterfalse(told.__contains__, _sentences(logs)):
                told.add(sentence)
                notice(sentence)
        time.sleep(_NOTICE_SECONDS)


def _sentences(logs: LiveLogs) -> Iterator[str]:
    yield from lineages.sentences(logs.snapshot.lineages())
    if runs := list(lineages.replaced_points(logs.snapshot.trainings.values(), CURVE_KINDS)):
        yield f"restarts have replaced points of {some(runs)}; --resume all keeps them"
    if archives := [x for x in logs.archives if not _OF_A_MODEL.search(x)]:
        yield f"archives are not opened: {some(sorted(archives))}; name one to see its logs"


@with_common("kind", "top")
def report(
    common: Common,
    sweep: Sweep,
    paths: LogPaths,
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="Write the page to this .html file.")
    ] = "report.html",
    smooth: Smoothing = 0,
    x: Axis = "step",
    band: BandName = None,
    grid: Grid = None,
    title: Annotated[
        str | None, Option(metavar="TEXT", help="Use this title in place of the folder's name.")
    ] = None,
    media_mb: Annotated[
        float,
        Option(min=0, metavar="N", help="Spend at most N megabytes on media, text and tables."),
    ] = reporting.DEFAULT_MEDIA_MB,
    no_redact: Annotated[
        bool, Option("--no-redact", help="Do not hide secrets and absolute paths.")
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
