"""`view` and `report`."""

from __future__ import annotations

import time
from typing import Annotated

from typer import Option

from eventio.cli.console import flush, say
from eventio.cli.options import Common, LogPaths, with_common
from eventio.cli.sweep import BandName, Sweep
from eventio.viewing import viewer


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
    options = {"by": sweep.grouping, "band": band, "points": points, "resume": sweep.resume.value}
    options |= {"host": host, "port": port, "allow_hosts": allow_host or (), **common.reading}
    with common.working() as executor, viewer.view(paths, executor=executor, **options) as running:  # type: ignore[arg-type]
        say(f"TensorBoard is at {running.url} (Ctrl-C ends it)")
        flush()
        while True:
            time.sleep(3600)
