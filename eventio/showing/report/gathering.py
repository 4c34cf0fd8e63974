"""From a snapshot to the contents of a report."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

from eventio.errors import InputError, refuse_if_damaged
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.model.contents import Key
from eventio.model.selection import NameFilter, Names, Selection
from eventio.model.snapshot import Snapshot
from eventio.model.table import Table
from eventio.model.training import Training
from eventio.queries.axes import is_tag
from eventio.queries.conditions import Outcomes, Where, meeting
from eventio.queries.diagnosing.diagnosis import Diagnoser
from eventio.queries.diagnosing.findings import Finding, Rules
from eventio.queries.grouping import group_parts
from eventio.queries.histograms import measure_histograms
from eventio.showing import lineages
from eventio.showing.charts import Drawing
from eventio.showing.report import media, notes, searches
from eventio.showing.report.contents import Album, Alert, Contents
from eventio.showing.report.drawing import ChartBuilder, Mark
from eventio.showing.report.privacy import Scrubber
from eventio.showing.report.provenance import what_ran
from eventio.showing.report.rows import Rows, best_first
from eventio.text import count, some

_SETTINGS_FIRST = 4  # any more would push the results out of sight


class ReportOptions(NamedTuple):
    """What a report is asked to show, and how."""

    how: Drawing
    tags: NameFilter  # to draw; the snapshot may also have the one for the x axis
    where: Where
    minimize: Names
    maximize: Names
    media_mb: float
    rules: Rules


class Origins(NamedTuple):
    """Where the logs came from, as far as a stranger may know it."""

    sources: list[str]  # the last part of each path
    labels: dict[str, str]  # of each run and training


def gather(
    snapshot: Snapshot,
    asked: ReportOptions,
    origins: Origins,
    scrubber: Scrubber,
    outcomes: Outcomes,
) -> Contents:
    settings = {name: training.hparams for name, training in snapshot.trainings.items()}
    trainings = [snapshot.trainings[name] for name in meeting(asked.where, settings, outcomes)]
    runs = [run for training in trainings for run in training.runs.values()]
    if not runs:
        raise InputError(f"there is no run to report on in {snapshot.source}")
    if not any(run.keys for run in runs):
        refuse_if_damaged(snapshot.source, snapshot.damage)

    # With no name for the top folder, each line is named after its run.
    scalars = dataclasses.replace(snapshot.scalars(runs).by_training(), folder="")
    histograms = measure_histograms(snapshot, runs, Selection())
    histograms = dataclasses.replace(histograms.by_training(), folder="")
    how = asked.how
    axis = how.x if is_tag(how.x) else None
    drawn = [
        x
        for x in scalars.series.values()
        if x.is_named(asked.tags) and axis not in (x.tag, x.own_tag)
    ]
    groups = group_parts(scalars.with_series(drawn), how.by) if how.is_grouped and drawn else {}
    rows = Rows(trainings, groups, origins.labels, scalars)

    differing, shared = rows.settings(scrubber)  # first, so that their secrets are known elsewhere

    builder = ChartBuilder(rows, groups, scrubber)
    if drawn:
        builder.add_scalars(scalars.with_series(drawn), sorted({x.tag for x in drawn}), how)
    builder.add_histograms(histograms, how.x)
    diagnoser = Diagnoser(asked.rules)
    findings = [finding for training in trainings for finding in diagnoser.findings(training)]
    marks = [_mark_of(x, number, scalars, histograms) for number, x in enumerate(findings)]
    restarts = _restart_marks(snapshot, scalars, histograms)
    builder.mark([*restarts, *filter(None, marks)], scalars, how.x)
    chart_numbers = {name: number for number, name in enumerate(builder.charts)}
    alerts = [
        Alert(
            rows.number_of[finding.run],
            finding.rule,
            scrubber.name(finding.message),
            finding.recovered,
            chart_numbers.get(mark.chart) if mark else None,
            number,
        )
        for number, (finding, mark) in enumerate(zip(findings, marks, strict=True))
    ]

    results = rows.results(asked.minimize, asked.maximize, scrubber)
    main = next((x for x in results if x.sign), None)
    scatters = searches.scatters_of(differing, main) if main else []
    shown = scatters[: searches.MOST_SCATTERS]
    builder.charts |= {(searches.KIND, str(n)): chart for n, chart in enumerate(shown)}
    sorted_by = main if asked.minimize or asked.maximize else None
    galleries = media.galleries_of(runs)
    media.fill(galleries, asked.media_mb * 1e6, scrubber)
    captions = {run.name: (rows.number_of[run.name], rows.labels[run.name]) for run in runs}
    contents = Contents(
        title=", ".join(origins.sources[:3]) + ("…" if len(origins.sources) > 3 else ""),
        summary=_summary(origins.sources, trainings, scalars),
        last_event=max((file.ended for run in runs for file in run.files), default=0),
        rows=rows.rows,
        keys=builder.keys,
        columns=[
            *differing[:_SETTINGS_FIRST],
            *results,
            *differing[_SETTINGS_FIRST:],
            *rows.jobs(),
        ],
        shared_settings=shared,
        what_ran=what_ran(rows, scrubber),
        charts=list(builder.charts.values()),
        result=f"{main.name} ({main.role})" if main else "",
        order=best_first(sorted_by) if sorted_by else list(range(len(trainings))),
        sorted_by=sorted_by,
        alerts=alerts,
        albums=[Album(scrubber.name(gallery.tag), gallery, captions) for gallery in galleries],
        notes=[],
        numbers=builder.pack(),
    )
    replaced = sum(lineages.replaced_points(trainings, [Scalar.kind]).values())
    contents.notes = [
        *notes.on_damage(snapshot, runs, origins.labels),
        *lineages.sentences(
            {x: y for x, y in scalars.lineages.items() if x in rows.trainings},
            origins.labels.__getitem__,
        ),
        *notes.on_missing_history(snapshot, trainings, origins.labels),
        *notes.on_filters(snapshot, sum(len(x.folder_runs) for x in trainings), scrubber),
        *notes.on_curves(contents, {rows.number_of[x] for x in scalars.runs}, replaced),
        *notes.on_the_table(rows.left_out, scatters[len(shown) :]),
        *notes.on_media(galleries, asked.media_mb),
        *notes.on_the_rest(runs, scrubber),
    ]
    return contents


def _mark_of(finding: Finding, number: int, scalars: Table, histograms: Table) -> Mark | None:
    for kind, table in ((Scalar.kind, scalars), (Histogram.kind, histograms)):
        if series := table.series.get((finding.run, finding.tag)):
            return Mark(kind, series, finding.step, finding.rule, number)
    return None


def _restart_marks(snapshot: Snapshot, scalars: Table, histograms: Table) -> Iterator[Mark]:
    for kind, table in ((Scalar.kind, scalars), (Histogram.kind, histograms)):
        for series in table.series.values():
            key = Key(kind, series.tag, series.own_tag)
            for step, what in snapshot.trainings[series.run].marks(key):
                yield Mark(kind, series, step, what)


def _summary(sources: list[str], trainings: list[Training], scalars: Table) -> str:
    kinds = Scalar.kind, Histogram.kind, *media.KINDS
    tags = {
        key for x in trainings for run in x.runs.values() for key in run.keys if key[0] in kinds
    }
    sizes = len(trainings), len(tags), sum(map(len, scalars.series.values()))
    return f"{', '.join(map(count, sizes, ('run', 'tag', 'scalar')))} from {some(sources)}"
