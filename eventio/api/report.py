"""`report`, and the page that it gives."""

from __future__ import annotations

import html
import os
import re
from typing import TYPE_CHECKING, Any

from eventio.api.logs import Logs, as_logs, warn_of_restarts
from eventio.api.summaries import load_outcomes
from eventio.counts import checked_number
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.lazy import require
from eventio.loading.options import Paths, ReadKeywords, takes_read_keywords
from eventio.loading.paths import Root
from eventio.model.selection import NameFilter, Names
from eventio.model.snapshot import Snapshot
from eventio.pickling import public
from eventio.queries.axes import is_tag
from eventio.queries.conditions import Outcome, Where
from eventio.queries.diagnosing.findings import DEFAULT_RULES, Rules
from eventio.queries.grouping import By
from eventio.queries.selecting import outcomes_in
from eventio.queries.statistics import Band
from eventio.showing.charts import Drawing
from eventio.showing.report import page
from eventio.showing.report.gathering import Origins, ReportOptions, gather
from eventio.showing.report.privacy import Scrubber
from eventio.storage import PathLike
from eventio.storage.credentials import secrets_in
from eventio.storage.staging import staged_file
from eventio.storage.suffixes import check_suffix, suffix_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_MEDIA_MB = 20


@public
class Report:
    """The page that `report` made.

    `html` is the whole page. `notes` are its sentences on what it leaves out or alters.
    """

    def __init__(self, markup: str, notes: list[str]) -> None:
        self.html, self.notes = markup, notes

    def __repr__(self) -> str:
        return f"Report({len(self.html) / 1e6:.1f} MB)"

    def _repr_html_(self) -> str:
        frame = 'sandbox="allow-scripts allow-downloads" width="100%" height="800"'
        return f'<iframe {frame} srcdoc="{html.escape(self.html)}"></iframe>'


@takes_read_keywords()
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
    redact: bool = True,
    rules: Rules = DEFAULT_RULES,
    **keywords: Unpack[ReadKeywords],
) -> Report:
    """Make one HTML page that opens offline: findings, a table of runs, charts and media.

    `by`, `band`, `x`, `grid` and `smooth` are as for `plot`, and `where` as for `select`.
    `minimize` and `maximize` name the table's tags. Media, text and tables take at most `media_mb`
    megabytes. Credentials and absolute paths are hidden unless `redact` is False. It needs
    the `report` extra.
    """
    require("plotly", "report")
    media_mb = checked_number("media_mb", media_mb, 0)
    if output is not None and suffix_of(output) not in (".html", ".htm"):
        check_suffix(os.fspath(output), [".html"])
    tags = NameFilter(keywords.get("tags"), "tags")
    if not tags.everything:
        keywords["tags"] = [*tags.given, x] if is_tag(x) else tags.given
    logs = as_logs(path, keywords)
    snapshot, roots = logs.snapshot.whole, logs.loader.source.roots
    storage_options = logs.loader.options.storage_options
    secrets = {
        text for root in roots for text in secrets_in(str(root.given), storage_options or {})
    }
    scrubber = Scrubber(sorted(secrets, key=len, reverse=True), redacts=redact)
    how = Drawing(by, band, x, grid, smooth)
    asked = ReportOptions(how, tags, where, minimize, maximize, media_mb, rules)

    def outcomes() -> dict[str, Outcome]:
        if isinstance(path, Logs) or tags.everything:
            return outcomes_in(snapshot)
        return load_outcomes(path, keywords)

    contents = gather(snapshot, asked, _origins(snapshot, roots, scrubber), scrubber, outcomes)
    warn_of_restarts(
        logs.snapshot.runs.values(), [Scalar.kind, Histogram.kind], warned=logs._warned
    )
    if title is not None:
        contents.title = title
    result = Report(page.render(contents), contents.notes)
    if output is not None:
        inputs = [root.given for root in roots]
        with staged_file(output, storage_options, overwrite=True, inputs=inputs) as draft:
            draft.write_bytes(result.html.encode())
    return result


def _origins(snapshot: Snapshot, roots: list[Root], scrubber: Scrubber) -> Origins:
    """Name the paths and the runs. Paths with no common parent name their runs in full."""
    labels = {name: name for name in [*snapshot.all_runs, *snapshot.runs, *snapshot.trainings]}
    labels["."] = snapshot.folder
    for root in roots:
        whole = os.path.dirname(root.path) if root.is_lone_file else root.path
        if "/" in root.prefix and root.prefix.endswith(whole.replace(os.sep, "/").strip("/")):
            for run in (name for name in labels if f"{name}/".startswith(f"{root.prefix}/")):
                labels[run] = scrubber.shortened(whole) + run.removeprefix(root.prefix)
    sources = [scrubber.name(_last_folder(root)) for root in roots]
    return Origins(sources, {run: scrubber.name(label) for run, label in labels.items()})


def _last_folder(root: Root) -> str:
    path = root.name if "://" in root.name else os.path.abspath(root.name)
    parts = re.split(r"[/\\]+", path.rstrip("/\\"))
    return "".join(parts[-1 - root.is_lone_file :][:1]) or "logs"
