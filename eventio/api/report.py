"""`report`, and the page that it gives."""

from __future__ import annotations

import html
import os
from typing import Any

from eventio.api.logs import Logs
from eventio.errors import InputError
from eventio.lazy import require
from eventio.loading.paths import Paths
from eventio.model.selection import NameFilter, Names
from eventio.queries.conditions import Where
from eventio.queries.diagnosing.diagnosis import DEFAULT_RULES, as_logs
from eventio.queries.diagnosing.findings import Rules
from eventio.queries.grouping import By
from eventio.queries.statistics import Band
from eventio.showing.report import page
from eventio.showing.report.drawing import Drawing
from eventio.showing.report.gathering import Gatherer
from eventio.showing.report.privacy import Scrubber
from eventio.storage import PathLike
from eventio.storage.credentials import secrets_in
from eventio.storage.staging import staged_file
from eventio.storage.suffixes import check_suffix, suffix_of
from eventio.text import describe

DEFAULT_MEDIA_MB = 20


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
    gatherer = Gatherer(logs, where, Scrubber(sorted(secrets, key=len, reverse=True)))
    how = Drawing(by, band, x, grid, smooth)
    sheet = gatherer.sheet(wanted, how, minimize, maximize, media_mb, rules)
    sheet.title = sheet.title if title is None else title
    result = Report(page.render(sheet), sheet.notes)
    if output is not None:
        inputs = [root.given for root in roots]
        with staged_file(output, storage_options, overwrite=True, inputs=inputs) as draft:
            draft.write_bytes(result.html.encode())
    return result
