"""`rewrite`."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import operator
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from eventio.counts import checked_count
from eventio.errors import InputError, UnknownNameError, damage_handler, refuse_if_damaged
from eventio.kinds.registry import KINDS
from eventio.loading.discovery import Source
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.loading.parallel import map_files
from eventio.model.selection import Kinds, NameFilter, Names, kind_names
from eventio.storage import PathLike, Store, locate
from eventio.storage.staging import check_vacant, staged_folder
from eventio.text import describe, no_such
from eventio.writing.rewriting.copier import copy_runs
from eventio.writing.rewriting.fates import find_fates
from eventio.writing.rewriting.plan import Plan, RewriteReport, add_up
from eventio.writing.rewriting.projector import ProjectorCopier

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_read_keywords(but="resume join cache")
def rewrite(
    sources: Paths,
    output: PathLike,
    *,
    kinds: Kinds = None,
    drop_tags: Names = (),
    drop_kinds: Kinds = (),
    rename_tags: Mapping[str, str] | None = None,
    shift_steps: int = 0,
    thin: int | None = None,
    drop_superseded: bool = False,
    dry_run: bool = False,
    **keywords: Unpack[ReadKeywords],
) -> RewriteReport:
    """Copy logs into the new folder `output`, to repair, merge, filter or shrink them.

    Damage is left behind, and runs of the same name are merged. The sources never change, and the
    output appears whole or not at all. The result is a `RewriteReport`.

    - `runs`, `tags`, `kinds` and `steps` say what to keep, by the old tags and steps.
    - `drop_tags` and `drop_kinds` say what to leave out. `drop_superseded` leaves out what restarts
      replaced.
    - `rename_tags` maps old tags to new ones, and `shift_steps` is added to every step.
    - `thin` is the most values that a tag keeps in a run.
    - `dry_run` only reports, and writes nothing.
    """
    options = dataclasses.replace(ReadOptions.of(sources, keywords), merges_paths=True)
    report_damage, selection = damage_handler(options.on_damage), options.selection
    if not hasattr(shift_steps, "__index__"):
        raise InputError(f"shift_steps is {describe(shift_steps)}; use an integer")
    if thin is not None:
        thin = checked_count("thin", thin, 2)
    # START markers go only if they are dropped by name: without them, restarts resolve otherwise.
    kept_kinds = (kind_names(kinds) | {"session_log"}) - kind_names(drop_kinds or ())
    plan = Plan(
        keep_tags=selection.tags,
        drop_tags=NameFilter(drop_tags or (), "drop_tags"),
        renames=dict(rename_tags or {}),
        kinds=kept_kinds,
        steps=selection.steps,
        shift=operator.index(shift_steps),
        thin=thin,
        drop_superseded=drop_superseded,
        limits=options.limits,
        filters=bool(drop_tags or kept_kinds != set(KINDS))
        or not (selection.tags.everything and selection.steps is None),
    )
    source, storage_options = Source(options), options.storage_options
    _check_output(source, *locate(output, storage_options))

    report = RewriteReport()
    listed = source.runs(report.damage.append, configs=True)
    for run in selection.runs.unmatched(listed):
        raise UnknownNameError(no_such("run", run, listed))
    chosen = source.select(selection.runs, listed)
    files = [file for run in chosen for file in run.logs]
    if plan.changes_series:
        plan = dataclasses.replace(plan, fates=find_fates(options, chosen))

    with contextlib.nullcontext() if dry_run else staged_folder(output, storage_options) as draft:
        projector = ProjectorCopier(plan, draft)
        work = functools.partial(copy_runs, plan=plan, output=draft, idle=[])
        tags_met = projector.tags
        for part, part_tags in map_files(work, files, options.executor, whole_runs=True):
            add_up(report, part)
            tags_met |= part_tags
        for config in (config for run in chosen for config in run.configs):
            projector.copy(config)
        add_up(report, projector.report)
        if not (report.kept + report.dropped or any(tags_met)):
            refuse_if_damaged(source.name, report.damage)
        _check_names(plan, tags_met)
        for damage in report.damage:
            report_damage(damage)
    return report


def _check_output(source: Source, store: Store, path: str) -> None:
    resolve = os.path.realpath if store.local else str
    for origin in source.roots:
        same_store = origin.store.protocol == store.protocol
        if same_store and Path(resolve(path)).is_relative_to(resolve(origin.path)):
            raise InputError(f"the output {store.display(path)} is inside the source {origin.name}")
    check_vacant(store, path)


def _check_names(plan: Plan, tags: set[str]) -> None:
    """Refuse a name that matched nothing, since the output would not be what was meant."""
    unknown = plan.keep_tags.unmatched(tags) + plan.drop_tags.unmatched(tags)
    for name in [*unknown, *sorted(plan.renames.keys() - tags)]:
        raise UnknownNameError(no_such("tag", name, sorted(tags)))
