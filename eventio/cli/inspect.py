"""`ls`, `cat` and `check`."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable
from typing import Annotated

import typer
from typer import Option

from eventio.cli.console import flush, notice, print_table, say
from eventio.cli.options import Common, Json, LogPath, with_common
from eventio.errors import Damage, damage_handler
from eventio.kinds.base import Value
from eventio.kinds.registry import EMBEDDING
from eventio.kinds.scalar import Scalar, as_float32
from eventio.kinds.text import Text
from eventio.logs.discovery import Source
from eventio.logs.projector import embeddings
from eventio.logs.run_names import run_order
from eventio.presenting.strict_json import to_json
from eventio.reading.inventory import FileSummary
from eventio.reading.stream import read
from eventio.text import count, natural_key, printable


@with_common()
def ls(common: Common, path: LogPath = ".", as_json: Json = False) -> None:
    """List runs and tags, with kinds, counts, steps and last values.

    \b
    Examples:
      eventio ls runs
      eventio ls runs --run 'lr0.1/*' --kind scalar --json
    """
    source, report = Source(path, common.storage_options), damage_handler("warn")
    inventory = common.inventory(source, common.selection, report)
    for damage in (damage for file in inventory.files for damage in file.damage):
        report(damage)
    if EMBEDDING in common.kinds:
        for value in embeddings(source, common.selection, report):
            inventory.add_value(value)
    tags = sorted(inventory.tags.values(), key=lambda x: (run_order(x.run), natural_key(x.tag)))
    common.check_names(path, {x.run for x in tags}, {x.tag for x in tags})
    if as_json:
        return say(to_json(tags))
    by_run = {run: list(rows) for run, rows in itertools.groupby(tags, lambda x: x.run)}
    if not (common.tag or common.kind or common.steps):
        by_run = {file.run: [] for file in inventory.files} | by_run
    for number, (run, rows) in enumerate(by_run.items()):
        say("\n" * bool(number) + f"run {printable(run)}" + ("" if rows else " holds no values"))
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


@with_common("jobs")
def cat(
    common: Common,
    path: LogPath,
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
    values: Iterable[Value] = read(
        path, kinds=common.selection.kinds, follow=follow, **common.reading
    )
    if EMBEDDING in common.kinds:
        source = Source(path, common.storage_options)
        values = itertools.chain(
            values, embeddings(source, common.selection, damage_handler("warn"))
        )
    runs, tags = set(), set()
    for value in values:
        say(_json_line(value) if as_json else _line(value))
        if follow and not flush():
            return
        runs.add(value.run)
        tags.add(value.tag)
    common.check_names(path, runs, tags)


def _json_line(value: Value) -> str:
    if not isinstance(value, Scalar):
        return to_json(value)
    where = {"run": value.run, "tag": value.tag, "step": value.step, "wall_time": value.wall_time}
    return to_json({"kind": value.kind, **where, "value": value.value})  # the general way is slower


def _line(value: Value) -> str:
    if isinstance(value, Scalar):
        content = _shortest(value.value)
    else:
        content = value.text if isinstance(value, Text) else f"<{value.kind}: {value._brief()}>"
    return "\t".join(map(printable, (value.run, value.tag, str(value.step), content)))


def _shortest(number: float) -> str:
    """The fewest digits that give the stored number back: 0.1, and not 0.10000000149011612."""
    if number.is_integer() and abs(number) < 1e16:
        return f"{number:.0f}"
    texts = (f"{number:.{digits}g}" for digits in (6, 7, 8, 9))
    return next((text for text in texts if as_float32(float(text)) == number), repr(number))


@with_common("tag", "kind", "steps")
def check(common: Common, path: LogPath, as_json: Json = False) -> None:
    """Verify every checksum and value, and list the damage.

    Exits with 0 if the logs are sound, 1 if they are damaged, and 2 on misuse.

    \b
    Examples:
      eventio check runs
      eventio check runs || eventio rewrite runs --output repaired
    """
    source = Source(path, common.storage_options)
    damage: list[Damage] = []
    files = common.inventory(source, common.selection, damage.append).files
    runs = {file.run for file in files}
    common.check_names(path, runs, runs)
    damage += (item for file in files for item in file.damage)
    for _ in embeddings(source, common.selection, damage.append):
        pass
    damage = list(dict.fromkeys(damage))  # both searches meet a folder that cannot be listed
    with contextlib.suppress(SystemExit):  # a closed pipe must not hide the verdict
        _print_check(files, damage, as_json)
    if damage:
        raise typer.Exit(1)


def _print_check(files: list[FileSummary], damage: list[Damage], as_json: bool) -> None:
    unfinished = {file.path: file.unfinished_bytes for file in files if file.unfinished_bytes}
    records = sum(file.records for file in files)
    if as_json:
        say(
            to_json(
                {
                    "files": len(files),
                    "records": records,
                    "damage": damage,
                    "unfinished": unfinished,
                }
            )
        )
    else:
        for item in damage:
            say(printable(str(item)))
        for name, size in unfinished.items():
            say(
                f"{printable(name)}: an unfinished last record of {size:,} bytes; "
                "the writer is at work, or was killed"
            )
        verdict = f"damage in {count(len(damage), 'place')}" if damage else "no damage"
        say(f"{count(len(files), 'file')}, {count(records, 'intact record')}, {verdict}")
