"""From some logs to a sheet."""

from __future__ import annotations

import os
import re

from eventio.api.logs import Logs
from eventio.api.table import ScalarTable
from eventio.errors import InputError, refuse_if_damaged
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.loading.holdings import Holdings
from eventio.loading.loader import Tree
from eventio.model.selection import NameFilter, Names
from eventio.queries.conditions import Where, runs_where
from eventio.queries.diagnosing.diagnosis import diagnose
from eventio.queries.diagnosing.findings import Rules
from eventio.queries.grouping import group_runs
from eventio.showing.report import media, notes
from eventio.showing.report.drawing import Draughtsman, Drawing, restarts_in
from eventio.showing.report.privacy import Scrubber
from eventio.showing.report.runs import Rows
from eventio.showing.report.sheet import Album, Alert, Sheet
from eventio.text import count, some

_SETTINGS_FIRST = 4  # any more would push the results out of sight


class Gatherer:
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
        labels = _labels(self._tree, scrubber)
        rows = Rows(runs, table, groups, labels)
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
        sheet.notes = [
            *notes.on_damage(self._tree, runs.values(), labels),
            *notes.on_filters(self._tree, len(runs), scrubber),
            *notes.on_curves(sheet, {rows.number_of[run] for run in table.runs}, table.superseded),
            *notes.on_media(galleries, media_mb),
            *notes.on_the_rest(runs.values(), scrubber),
        ]
        return sheet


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
