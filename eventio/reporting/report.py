"""`report`, which gathers a sheet from some logs, and the page that it gives."""

from __future__ import annotations

import collections
import html
import math
import os
import re
from collections.abc import Iterator
from typing import Any

from eventio.analysis.conditions import Where, runs_where
from eventio.analysis.grouping import By, group_runs
from eventio.analysis.loading import Logs
from eventio.analysis.statistics import Band
from eventio.analysis.table import ScalarTable
from eventio.diagnosing.diagnosis import DEFAULT_RULES, as_logs, diagnose
from eventio.diagnosing.findings import Rules
from eventio.errors import InputError, refuse_if_damaged
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.kinds.wire import STEP_MAX, STEP_MIN
from eventio.lazy import require
from eventio.logs.holdings import Holdings
from eventio.logs.paths import Paths
from eventio.logs.selection import NameFilter, Names
from eventio.logs.tree import Tree
from eventio.reporting import media, page
from eventio.reporting.drawing import Draughtsman, Drawing, restarts_in
from eventio.reporting.privacy import Scrubber
from eventio.reporting.runs import Rows
from eventio.reporting.sheet import Album, Alert, Sheet
from eventio.storage import PathLike
from eventio.storage.credentials import secrets_in
from eventio.storage.staging import staged_file
from eventio.storage.suffixes import check_suffix, suffix_of
from eventio.text import count, describe, some

DEFAULT_MEDIA_MB = 20

_NOT_SHOWN = {
    "pr_curve": "PR curves",
    "mesh": "meshes",
    "embedding": "embeddings",
    "graph": "graphs",
    "run_metadata": "traces",
    "tensor": "tensors",
}
_MOST_DAMAGE = 10
_SETTINGS_FIRST = 4  # any more would push the results out of sight


class Report:
    """`html` is the whole page. `notes` are its sentences on what it leaves out or alters."""

    def __init__(self, markup: str, notes: list[str]) -> None:
        self.html, self.notes = markup, notes

    def __repr__(self) -> str:
        return f"Report({len(self.html) / 1e6:.1f} MB)"

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" width="100%" height="800"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


def report(
    path: Paths | Logs,
    output: PathLike | None = None,
    *,
    by: By = None,
    band: Band | None = None,
    x: str = "step",
    grid: Any = None,
    smooth: float = 0,
    where: Where = None,
    minimize: Names = (),
    maximize: Names = (),
    title: str | None = None,
    media_mb: float = DEFAULT_MEDIA_MB,
    rules: Rules = DEFAULT_RULES,
    **options: Any,
) -> Report:
    """One HTML page that opens offline: findings, a table of runs, charts and media.

    `by`, `band`, `x`, `grid` and `smooth` are as for `plot`, and `where` as for `select`.
    `minimize` and `maximize` name the table's tags. Images, audio and text take at most `media_mb`
    megabytes. `options` are those of `Logs`. It needs the `report` extra.
    """
    require("plotly", "report")
    if not (isinstance(media_mb, int | float) and media_mb >= 0):
        raise InputError(f"media_mb is {describe(media_mb)}; use a number from 0 up")
    if output is not None and suffix_of(output) not in (".html", ".htm"):
        check_suffix(os.fspath(output), [".html"])
    wanted = NameFilter(options.get("tags"), "tags")
    if x not in ("step", "time") and not wanted.everything:
        options["tags"] = [*wanted.given, x]
    logs = as_logs(path, options)
    storage_options = options.get("storage_options")
    roots = logs._tree.source.roots
    secrets = {x for y in roots for x in secrets_in(str(y.given), y.storage_options or {})}
    gatherer = _Gatherer(logs, where, Scrubber(sorted(secrets, key=len, reverse=True)))
    how = Drawing(by, band, x, grid, smooth)
    sheet = gatherer.sheet(wanted, how, minimize, maximize, media_mb, rules)
    sheet.title = sheet.title if title is None else title
    result = Report(page.render(sheet), sheet.notes)
    if output is not None:
        inputs = [root.given for root in roots]
        with staged_file(output, storage_options, overwrite=True, inputs=inputs) as draft:
            draft.write_bytes(result.html.encode())
    return result


class _Gatherer:
    def __init__(self, logs: Logs, where: Where, scrubber: Scrubber) -> None:
        self._logs, self._tree, self._scrubber = logs, logs._tree, scrubber
        chosen = runs_where({name: run.hparams for name, run in logs.items()}, where)
        if not chosen:
            raise InputError(f"there is no run to report on in {self._tree.source.name}")
        self._runs = {name: self._tree.runs[name] for name in chosen}

    def sheet(
        self,
        wanted: NameFilter,
        how: Drawing,
        minimize: Names,
        maximize: Names,
        media_mb: float,
        rules: Rules,
    ) -> Sheet:
        scrubber, runs = self._scrubber, self._runs
        with self._tree.lock:
            if not any(run.series for run in runs.values()):
                refuse_if_damaged(self._tree.source.name, self._tree.damage)
            findings = [x for x in diagnose(self._logs, rules=rules) if x.run in runs]
            table = self._logs.scalars()._of_runs(list(runs))
            restarts = list(restarts_in(runs.values()))
            galleries = media.galleries_of(runs.values())
        histograms = self._logs.histograms()
        table._origin.folder = histograms._origin.folder = ""  # lines go by their runs' own names

        grouped = how.is_grouped and bool(table)
        groups = group_runs(table.runs, table._own_hparams, how.by) if grouped else {}
        rows = Rows(runs, table, groups, _labels(self._tree, scrubber))
        differing, shared = rows.settings(scrubber)
        results = rows.results(minimize, maximize, scrubber)
        draughtsman = Draughtsman(rows, scrubber)
        if table:
            draughtsman.add_scalars(table, list(filter(wanted, table.tags)), how)
        draughtsman.add_histograms(histograms, how.x)
        draughtsman.mark([*restarts, *findings], table, how.x)
        numbers = {name: number for number, name in enumerate(draughtsman.charts)}
        alerts = [
            Alert(
                rows.number_of[x.run],
                x.rule,
                scrubber.name(x.message),
                x.recovered,
                numbers.get(draughtsman.chart_of(x, table)),
            )
            for x in findings
        ]
        media.fill(galleries, media_mb * 1e6, scrubber)
        sources = [
            scrubber.name(_last_part(root.name, root.is_lone_file))
            for root in self._tree.source.roots
        ]
        sheet = Sheet(
            title=", ".join(sources[:3]) + "…" * (len(sources) > 3),
            summary=_summary(sources, len(rows.rows), table, list(runs.values())),
            last_event=max((x.ended for run in runs.values() for x in run.indexes), default=0),
            rows=rows.rows,
            keys=draughtsman.keys,
            columns=differing[:_SETTINGS_FIRST] + results + differing[_SETTINGS_FIRST:],
            shared_settings=shared,
            charts=list(draughtsman.charts.values()),
            alerts=alerts,
            albums=[Album(scrubber.name(x.tag), x, rows.number_of) for x in galleries],
            notes=[],
            numbers=draughtsman.pack(),
        )
        sheet.notes = list(self._notes(sheet, table, rows, media_mb))
        return sheet

    def _notes(
        self, sheet: Sheet, table: ScalarTable, rows: Rows, media_mb: float
    ) -> Iterator[str]:
        yield from self._damage()
        selection, listed = self._tree.request.selection, len(self._tree.listed)
        if len(self._runs) < listed:
            yield f"Filters leave out {listed - len(self._runs):,} of {count(listed, 'run')}."
        if not selection.tags.everything:
            names = (
                self._scrubber.name(getattr(x, "pattern", str(x))) for x in selection.tags.given
            )
            yield f"Only tags that match {some(names)} were read."
        if (steps := selection.steps) is not None:
            ends = {
                f"from {steps.start:,}": steps.start > STEP_MIN,
                f"below {steps.stop:,}": steps.stop <= STEP_MAX,
            }
            yield f"Only steps {' and '.join(filter(ends.get, ends))} were read."
        if table.superseded:
            yield f"{count(table.superseded, 'point')} that restarts replaced are left out."
        scalars = (x for x in sheet.charts if x.kind == Scalar.kind)
        drawn = {row for x in scalars for line in x.lines for row in sheet.keys[line["key"]].rows}
        if absent := {rows.number_of[run] for run in table.runs} - drawn:
            labels = some(sheet.rows[row].label for row in sorted(absent))
            yield f"No chart shows {labels}, for want of a group, or of a curve along the x axis."
        shown, points = (
            sum(getattr(x, y) for x in sheet.charts) for y in ("points_shown", "points")
        )
        if shown < points:
            kept = "an even sample, the ends, and whatever stands out"
            yield f"The charts hold {shown:,} of {points:,} points: {kept}. Zooming adds none."
        totals, missing = collections.Counter[str](), collections.Counter[str]()
        for album in sheet.albums:
            for frame in album.gallery.frames:
                totals[album.gallery.kind] += len(frame.numbers)
                missing[album.gallery.kind] += len(frame.numbers) * (frame.markup is None)
        if +missing:
            parts_missing = (
                f"{n:,} of {count(totals[x], media.NOUNS[x])}" for x, n in (+missing).items()
            )
            limit = f"{media_mb:g} MB of media and " * math.isfinite(media_mb)
            limit += f"{media.MOST_POSITIONS} steps of a tag"
            yield f"Left out, to keep within {limit}: {', '.join(parts_missing)}."
        kinds = {kind for run in self._runs.values() for kind, _ in run.series}
        if others := [words for kind, words in _NOT_SHOWN.items() if kind in kinds]:
            yield f"The logs also hold {', '.join(others)}, which a report does not show."
        if self._scrubber.hid_paths:
            yield "Absolute paths are cut to their ends."
        if self._scrubber.hid_secrets:
            yield "What looks like a credential is hidden."

    def _damage(self) -> Iterator[str]:
        """With no file names, which tell of hosts and folders."""
        labels = _labels(self._tree, self._scrubber)
        damaged = [run for run in self._runs.values() if run.damage]
        for run in damaged[:_MOST_DAMAGE]:
            reasons = "; ".join(dict.fromkeys(str(x.reason) for x in run.damage))
            skipped = count(sum(x.size for x in run.damage), "byte")
            yield f"Run {labels[run.name]!r} is damaged ({reasons}), and {skipped} were skipped."
        if len(damaged) > _MOST_DAMAGE:
            yield f"Damage was also found in {count(len(damaged) - _MOST_DAMAGE, 'more run')}."
        if unread := len(self._tree.damage) - sum(len(x.damage) for x in self._tree.runs.values()):
            yield f"{count(unread, 'path')} could not be read."


def _last_part(name: str, is_file: bool) -> str:
    parts = re.split(r"[/\\]+", (name if "://" in name else os.path.abspath(name)).rstrip("/\\"))
    return "".join(parts[-1 - is_file :][:1]) or "logs"


def _labels(tree: Tree, scrubber: Scrubber) -> dict[str, str]:
    """Paths with no common parent name their runs in full, which is cut like any absolute path."""
    labels = {run: tree.source.folder_name if run == "." else run for run in [".", *tree.listed]}
    for root in tree.source.roots:
        whole = os.path.dirname(root.path) if root.is_lone_file else root.path
        if "/" in root.prefix and root.prefix.endswith(whole.replace(os.sep, "/").strip("/")):
            for run in (x for x in labels if f"{x}/".startswith(f"{root.prefix}/")):
                labels[run] = scrubber.shortened(whole) + run.removeprefix(root.prefix)
    return {run: scrubber.name(label) for run, label in labels.items()}


def _summary(sources: list[str], rows: int, table: ScalarTable, runs: list[Holdings]) -> str:
    kinds = Scalar.kind, Histogram.kind, *media.KINDS
    tags = {key for run in runs for key in run.series if key[0] in kinds}
    sizes = rows, len(tags), sum(map(len, table.values()))
    return f"{', '.join(map(count, sizes, ('run', 'tag', 'scalar')))} from {some(sources)}"
