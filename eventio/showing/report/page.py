"""A report's contents as HTML, by way of the template `page.html`."""

from __future__ import annotations

import base64
import functools
import hashlib
import itertools
import re
import time
from importlib import resources
from typing import Any

from eventio.kinds.histogram import Histogram
from eventio.lazy import require
from eventio.model.metrics import Role, is_loss, metric_of
from eventio.showing.report.contents import Album, Chart, Contents
from eventio.text import count, encodable, natural_key
from eventio.version import __version__

_SCRIPTS = "data.js", "ranges.js", "charts.js", "table.js", "logged_tables.js", "page.js"
_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data: blob:; "
    "media-src data:; style-src 'unsafe-inline'; script-src"
)
_TITLES = {"image": "Images", "audio": "Audio", "text": "Text", "table": "Tables"}

Section = tuple[list[tuple[int, Chart]], list[Album]]  # the charts have their numbers


def render(page: Contents) -> str:
    plotly = resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")
    scripts = plotly, "\n".join(map(_own_file, _SCRIPTS))
    digests = (base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in scripts)
    markup = _template().render(
        page=page,
        sections=_sections(page),
        has_doubtful_cells=any(x.is_doubtful for column in page.columns for x in column.entries),
        policy=" ".join([_POLICY, *(f"'sha256-{digest}'" for digest in digests)]),
        style=_own_file("page.css"),
        scripts=scripts,
        now=time.time(),
        version=__version__,
    )
    return encodable(markup)


def _own_file(name: str) -> str:
    return resources.files("eventio.showing.report").joinpath(name).read_text("utf-8")


@functools.cache
def _template() -> Any:
    jinja2, markupsafe = require("jinja2", "report"), require("markupsafe", "report")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "counted": count,
        "may_blow_up": lambda tag: metric_of(tag).role in (Role.LOSS, Role.GRADIENT_NORM),
        "breakable": lambda name: markupsafe.Markup("/<wbr>").join(name.split("/")),
        "moment": lambda seconds: time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds)),
    }
    return environment.from_string(re.sub(r"\n\s*", "", _own_file("page.html")))


def _sections(page: Contents) -> dict[str, Section]:
    """Sort the cards by their tags' prefixes. Sections with a loss come first, and media last."""
    charts = sorted(
        ((n, x) for n, x in enumerate(page.charts) if not x.scatter),
        key=lambda x: (x[1].kind == Histogram.kind, natural_key(x[1].tag)),
    )
    prefixes = _prefixes([chart.tag for _, chart in charts])
    sections: dict[str, Section] = {prefixes[x.tag]: ([], []) for _, x in charts if is_loss(x.tag)}
    if scatters := [(number, x) for number, x in enumerate(page.charts) if x.scatter]:
        sections[f"{page.result} against each setting"] = scatters, []
    for number, chart in charts:
        sections.setdefault(prefixes[chart.tag], ([], []))[0].append((number, chart))
    for album in page.albums:
        sections.setdefault(_TITLES[album.gallery.kind], ([], []))[1].append(album)
    return sections


def _prefixes(tags: list[str]) -> dict[str, str]:
    """Return each tag's prefix, which is one folder more than all tags share."""
    folders = {tag: tag.lstrip("/").split("/")[:-1] for tag in tags}
    levels = zip(*folders.values(), strict=False)
    shared = len(list(itertools.takewhile(lambda names: len(set(names)) == 1, levels)))
    return {tag: "/".join(parts[: shared + 1]) for tag, parts in folders.items()}
