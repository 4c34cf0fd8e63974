"""`diff`."""

from __future__ import annotations

import contextlib
import enum
from typing import Annotated

import typer
from typer import Argument, Option

from eventio.api.diff import diff as diff_logs, save_golden
from eventio.cli.console import flush, line_width, notice, say, uses_colour
from eventio.cli.options import Common, Everything, Joining, Json, with_common
from eventio.errors import InputError
from eventio.model.selection import NameFilter
from eventio.queries.diffing.sides import Tolerance
from eventio.showing import diffs
from eventio.showing.strict_json import to_json
from eventio.storage.staging import staged_file


class Format(str, enum.Enum):
    text = "text"
    markdown = "markdown"
    json = "json"


@with_common("kind")
def diff(
    common: Common,
    joining: Joining,
    base: Annotated[
        str,
        Argument(
            metavar="BASE",
            help="What to compare with: a training, a folder of seeds, or a golden .json file.",
        ),
    ],
    new: Annotated[
        str | None,
        Argument(
            metavar="[NEW]",
            help="The training to judge. Without it, the restarts of BASE are audited.",
        ),
    ] = None,
    rtol: Annotated[
        list[str] | None,
        Option(
            metavar="[GLOB=]X", help="Allow a difference of this share of BASE's value; repeatable."
        ),
    ] = None,
    atol: Annotated[
        list[str] | None,
        Option(
            metavar="[GLOB=]X", help="Allow this absolute difference, on top of --rtol; repeatable."
        ),
    ] = None,
    last: Annotated[
        int | None,
        Option(min=1, metavar="K", help="Compare only the mean of each tag's last K values."),
    ] = None,
    minimize: Annotated[
        list[str] | None,
        Option(
            "--min",
            metavar="GLOB",
            help="Lower is better for these tags, so they fail only by ending higher.",
        ),
    ] = None,
    maximize: Annotated[
        list[str] | None,
        Option(
            "--max",
            metavar="GLOB",
            help="Higher is better for these tags, so they fail only by ending lower.",
        ),
    ] = None,
    save: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Save NEW, or else BASE, as a golden .json file to compare with later.",
        ),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Also draw the curves into this .png, .svg or .pdf file.",
        ),
    ] = None,
    format_: Annotated[
        Format, Option("--format", help="Print the verdict in this format.")
    ] = Format.text,
    everything: Everything = False,
    as_json: Json = False,
) -> None:
    """Say whether a training has changed, and where. With one path, audit its restarts.

    The exit code is 0 if it passes, 1 if it fails, and 2 for any other trouble.

    \b
    Examples:
      eventio diff runs/yesterday runs/today --rtol 1e-3 --rtol 'grad*=0.1'
      eventio diff runs/today --save golden.json
      eventio diff golden.json runs/today --min val/loss --rtol 0.02
      eventio diff runs/requeued
    """
    tolerances = {"rtol": _tolerance("rtol", rtol), "atol": _tolerance("atol", atol)}
    if output:
        from eventio.showing.figures import check_picture_name

        check_picture_name(output)
    with common.working() as reading:
        keywords = joining.added_to(reading)
        result = None
        if new is not None or not save:
            ranked = {"minimize": minimize or (), "maximize": maximize or ()}
            result = diff_logs(base, new, last=last, **tolerances, **ranked, **keywords)  # type: ignore[arg-type]
        if save:
            save_golden(new or base, save, **(keywords | {"runs": None} if new else keywords))
            notice(f"wrote {save}")
    if result is None:
        return
    with contextlib.suppress(SystemExit):  # a closed pipe must not hide the verdict
        if as_json or format_ is Format.json:
            say(to_json(result.to_dict()))
        elif format_ is Format.markdown:
            say(diffs.to_markdown(result, diffs.WHOLE if everything else diffs.UNFOLDED).rstrip())
        else:
            named = NameFilter([*(common.tag or ()), *(minimize or ()), *(maximize or ())], "tags")
            length = diffs.WHOLE if everything else diffs.Length(is_named=named)
            say(diffs.to_text(result, line_width(), uses_colour(), length))
        flush()
    if output and not result._panels:
        notice(f"there is no curve to draw, so {output} was not written")
    elif output:
        with staged_file(output, common.storage_options, overwrite=True) as draft:
            result.plot(draft)
    if not result.passed:
        raise typer.Exit(1)


def _tolerance(name: str, texts: list[str] | None) -> Tolerance:
    by_glob = {}
    for text in texts or ():
        glob, _, number = text.rpartition("=")
        try:
            by_glob[glob or "*"] = float(number)
        except ValueError:
            raise InputError(f"--{name} is {text!r}; use 0.001, or 'grad*=0.1'") from None
    return by_glob or 0
