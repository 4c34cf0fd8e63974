"""`rewrite`."""

from __future__ import annotations

from typing import Annotated

from typer import Argument, Option

from eventio.api.rewrite import rewrite as rewrite_logs
from eventio.cli.console import notice, print_table, say, size_text
from eventio.cli.options import Common, Json, NewFolder, with_common
from eventio.errors import InputError
from eventio.showing.strict_json import to_json
from eventio.text import count, printable
from eventio.writing.rewriting.plan import RewriteReport


@with_common("tag", "cache")
def rewrite(
    common: Common,
    sources: Annotated[
        list[str], Argument(metavar="SRC...", help="The logs to copy. Several are merged.")
    ],
    output: NewFolder,
    keep_tag: Annotated[
        list[str] | None,
        Option(
            "--keep-tag",
            "--tag",
            "-t",
            metavar="GLOB",
            help="Take only the tags with this name or glob; repeatable.",
        ),
    ] = None,
    drop_tag: Annotated[
        list[str] | None,
        Option(metavar="GLOB", help="Leave out the tags with this name or glob; repeatable."),
    ] = None,
    drop_kind: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="Leave out values of this kind, such as image; repeatable."),
    ] = None,
    rename_tag: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Rename the tag OLD to NEW; repeatable.")
    ] = None,
    shift_steps: Annotated[int, Option(metavar="N", help="Add N to every step.")] = 0,
    thin: Annotated[
        int | None, Option(metavar="N", help="Keep at most N values of a tag, with its extremes.")
    ] = None,
    drop_superseded: Annotated[
        bool, Option("--drop-superseded", help="Leave out the values that restarts replaced.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Say what would be written, and write nothing.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Copy logs into a new folder: merged, filtered, renamed, thinned and repaired.

    \b
    Examples:
      eventio rewrite damaged --output repaired
      eventio rewrite runs -o small --drop-kind image --thin 1000
      eventio rewrite part1 part2 -o whole --rename-tag loss=train/loss
    """
    common.tag = keep_tag
    if len(sources) > 1:
        notice(
            "the sources are merged, run by run; to keep them apart, give their parent and --run"
        )
    with common.working() as keywords:
        report = rewrite_logs(
            sources,
            output,
            kinds=common.kinds,
            drop_tags=drop_tag,
            drop_kinds=drop_kind,
            rename_tags=dict(map(_parse_rename, rename_tag or ())),
            shift_steps=shift_steps,
            thin=thin,
            drop_superseded=drop_superseded,
            dry_run=dry_run,
            **keywords,
        )
    if as_json:
        say(to_json(report))
    else:
        _print_report(report, dry_run)


def _parse_rename(text: str) -> tuple[str, str]:
    """Split OLD=NEW into its two tags. A backslash escapes an "=" within a tag."""
    parts = [part.replace("\0", "=") for part in text.replace("\\=", "\0").split("=")]
    if len(parts) != 2 or not all(parts):
        raise InputError(f"--rename-tag is {text!r}; use OLD=NEW, with \\= for an = within a tag")
    return parts[0], parts[1]


def _print_report(report: RewriteReport, dry_run: bool) -> None:
    kinds = sorted(report.kept + report.dropped)
    rows = [(kind, f"{report.kept[kind]:,}", f"{report.dropped[kind]:,}") for kind in kinds]
    print_table(["kind", "kept", "dropped"], rows, numeric=[1, 2])
    if report.superseded:
        say(f"{report.superseded:,} of the dropped values had been replaced by restarts")
    for tag in sorted(report.merged_tags):
        say(f"renaming has merged several curves into {printable(tag)}")
    if report.damage:
        say(f"damage left behind in {count(len(report.damage), 'place')}")
    sizes = f"{size_text(report.bytes_written)} from {size_text(report.bytes_read)}"
    say(f"{'would write' if dry_run else 'wrote'} {count(report.files, 'event file')}: {sizes}")
