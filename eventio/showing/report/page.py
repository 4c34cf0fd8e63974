"""A sheet as HTML. `_element` escapes all text that is not `Markup`."""

from __future__ import annotations

import base64
import hashlib
import html
import itertools
import time
from collections.abc import Iterable, Iterator
from importlib import resources

from eventio.kinds.histogram import Histogram
from eventio.model import metrics as roles
from eventio.showing.report.media import Frame, Position
from eventio.showing.report.runs import Column, Entry, Row
from eventio.showing.report.sheet import Album, Alert, Chart, Sheet
from eventio.text import count, encodable, natural_key
from eventio.version import __version__

_SCRIPTS = "data.js", "charts.js", "table.js", "page.js"
_POLICY = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data: blob:; "
    "media-src data:; style-src 'unsafe-inline'; script-src"
)
_ALERTS_AT_FIRST = 8
_TOGGLES = [
    ("x", "log x", "A logarithmic x axis"),
    ("y", "log y", "A logarithmic y axis"),
    ("trim", "trim", "Fit the y axis to the bulk of the values"),
]
_TITLES = {"image": "Images", "audio": "Audio", "text": "Text"}
_VOID = "input", "meta", "link"


class Markup(str):
    """What is HTML already."""


def _element(name: str, /, *children: str | Iterable[str], **attributes: object) -> Markup:
    """`name` may have classes, as in "p.note". Attributes that are None are left out."""
    name, *classes = name.split(".")
    attributes["class"] = " ".join(filter(None, classes)) or None
    pairs = "".join(
        f' {key.replace("_", "-")}="{html.escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    flat = (x for child in children for x in ([child] if isinstance(child, str) else child))
    inner = "".join(x if isinstance(x, Markup) else html.escape(x) for x in flat)
    return Markup(f"<{name}{pairs}>" + f"{inner}</{name}>" * (name not in _VOID))


def render(sheet: Sheet) -> str:
    plotly = resources.files("plotly").joinpath("package_data/plotly.min.js").read_text("utf-8")
    ours = resources.files("eventio.showing.report")
    scripts = plotly, "\n".join(ours.joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    digests = (base64.b64encode(hashlib.sha256(x.encode()).digest()).decode() for x in scripts)
    policy = " ".join([_POLICY, *(f"'sha256-{digest}'" for digest in digests)])
    head = _element(
        "head",
        _element("meta", charset="utf-8"),
        _element("meta", http_equiv="Content-Security-Policy", content=policy),
        _element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _element("title", sheet.title),
        _element("link", rel="icon", href="data:,"),
        _element("style", Markup(ours.joinpath("page.css").read_text("utf-8"))),
    )
    body = _element(
        "body",
        _element("main", _header(sheet), _findings(sheet), _runs(sheet), _cards(sheet)),
        _element("script", sheet.numbers, id="numbers", type="application/octet-stream"),
        (_element("script", Markup(script)) for script in scripts),
    )
    return encodable("<!doctype html>\n" + _element("html", head, body, lang="en"))


def _breakable(name: str) -> Markup:
    return Markup(html.escape(name).replace("/", "/<wbr>"))


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def _header(sheet: Sheet) -> Markup:
    words = f"{sheet.summary}. Read on {_moment(time.time())} by eventio {__version__}."
    if 0 < sheet.last_event < 1e11:
        words += f" The last event is of {_moment(sheet.last_event)}."
    notes = _element("ul.notes", (_element("li", note) for note in sheet.notes))
    without_script = _element("noscript", "The charts and the media need JavaScript.")
    return _element(
        "header", _element("h1", sheet.title), _element("p.quiet", words), notes, without_script
    )


def _run(row: Row) -> Markup:
    return _element("span.run", _swatch(row.colour), row.label)


def _swatch(colour: str) -> Markup:
    return _element("i.swatch", style=f"background:{colour}")


def _findings(sheet: Sheet) -> Markup:
    def item(alert: Alert) -> Markup:
        link = None if alert.chart is None else f"#chart-{alert.chart}"
        rule = _element("span.rule." + "over" * alert.recovered, alert.rule)
        message = _element("a", alert.message, href=link)
        return _element("li", rule, _run(sheet.rows[alert.row]), message, data_row=alert.row)

    items = [item(alert) for alert in sorted(sheet.alerts, key=lambda x: x.recovered)]
    parts = [_element("ul.findings", items[:_ALERTS_AT_FIRST])]
    if rest := items[_ALERTS_AT_FIRST:]:
        summary = _element("summary", count(len(rest), "more finding"))
        parts.append(_element("details", summary, _element("ul.findings", rest)))
    none = [
        _element("p.quiet", "None. The rules look at tags that are named as losses or gradients.")
    ]
    return _element("section", _element("h2", "Findings"), parts if items else none, id="findings")


def _runs(sheet: Sheet) -> Markup:
    def heading(name: str, role: str = "") -> Markup:
        button = _element("button", _breakable(name), _element("small", role))
        return _element(
            "th." + "result" * bool(role), button, data_name=name, data_role=role or None
        )

    def cell(column: Column, entry: Entry, best: float | None) -> Markup:
        is_best = entry.number is not None and entry.number == best
        classes = {"result": column.role, "best": is_best, "doubtful": entry.is_doubtful}
        name = ".".join(["td", *filter(classes.get, classes)])
        return _element(name, entry.text, data_number=entry.number, title=entry.hint or None)

    bests = [_best(column) for column in sheet.columns]
    body = (
        _element(
            "tr",
            _element("td", _run(row)),
            (cell(x, x.entries[n], best) for x, best in zip(sheet.columns, bests, strict=True)),
            data_row=n,
        )
        for n, row in enumerate(sheet.rows)
    )
    head = _element("tr", heading("run"), (heading(x.name, x.role) for x in sheet.columns))
    table = _element("table", _element("thead", head), _element("tbody", body))
    search = _search("run-filter", "Filter: a name, lr=0.01, seed<3")
    parts = [
        _element("div.bar", _element("h2", "Runs"), search, _element("span.quiet", id="run-count"))
    ]
    parts.append(_element("div.scroller", table))
    if any(entry.is_doubtful for column in sheet.columns for entry in column.entries):
        parts.append(
            _element("p.quiet", "* The run diverged, or the value is of an abandoned attempt.")
        )
    if shared := sheet.shared_settings:
        summary = _element("summary", f"{count(len(shared), 'setting')} that every run has")
        pairs = (
            _element("div", _element("dt", x.name), _element("dd", x.entries[0].text))
            for x in shared
        )
        parts.append(_element("details", summary, _element("dl", pairs)))
    return _element("section", parts, id="runs")


def _best(column: Column) -> float | None:
    numbers = [entry.number for entry in column.entries if entry.number is not None]
    choose = {"lowest": min, "highest": max}.get(column.role)
    return choose(numbers) if choose and len(numbers) > 1 else None


def _search(name: str, words: str) -> Markup:
    return _element("input", id=name, type="search", placeholder=words, aria_label=words)


def _cards(sheet: Sheet) -> Markup:
    """Under each prefix of a tag: losses, other scalars, histograms, and then media."""
    sections: dict[str, list[Markup]] = {}
    charts = sorted(
        enumerate(sheet.charts), key=lambda x: (x[1].kind == Histogram.kind, natural_key(x[1].tag))
    )
    prefixes = _prefixes([chart.tag for _, chart in charts])
    sections |= {prefixes[x.tag]: [] for _, x in charts if roles.is_loss(x.tag)}
    for number, chart in charts:
        sections.setdefault(prefixes[chart.tag], []).append(_chart(number, chart))
    for album in sheet.albums:
        sections.setdefault(_TITLES[album.gallery.kind], []).append(_album(album, sheet.rows))
    bar = _element(
        "div.bar.sticky", _search("tag-filter", "Search tags"), _element("div", id="legend")
    )
    folders = (
        _element(
            "details.folder",
            _element(
                "summary", name or "Tags with no prefix", _element("small", f"{len(members):,}")
            ),
            _element("div.cards", members),
            open="",
            style=f"--cards:{min(len(members), 4)}",
        )
        for name, members in sections.items()
    )
    nothing = _element(
        "p.quiet", "No tag matches, in the runs that are shown.", id="nothing", hidden=""
    )
    return _element("section", bar, _element("div.folders", folders), nothing, id="charts")


def _prefixes(tags: list[str]) -> dict[str, str]:
    """One part more than all of them share, as "ray/tune/info"."""
    folders = {tag: tag.lstrip("/").split("/")[:-1] for tag in tags}
    shared = len(
        list(itertools.takewhile(lambda x: len(set(x)) == 1, zip(*folders.values(), strict=False)))
    )
    return {tag: "/".join(parts[: shared + 1]) for tag, parts in folders.items()}


def _chart(number: int, chart: Chart) -> Markup:
    toggles = (
        _element("button.toggle", label, data_switch=name, title=hint)
        for name, label, hint in _TOGGLES
    )
    thinned = [f"{chart.points_shown:,} of {chart.points:,} points"] * (
        chart.points_shown < chart.points
    )
    return _element(
        "article.card.chart",
        _element("div.top", _element("h3", _breakable(chart.tag)), toggles),
        _element("div.plot"),
        _element("p.axis", chart.x_label),
        _element("p.caption", " · ".join(chart.captions + thinned), _element("span")),
        id=f"chart-{number}",
        data_chart=number,
        data_tag=chart.tag,
    )


def _album(album: Album, rows: list[Row]) -> Markup:
    frames = album.gallery.frames
    kept = [frame for frame in frames if frame.markup is not None]
    numbers = {x: n for n, x in enumerate(sorted({frame.position for frame in kept}))}

    def templates(of_run: list[Frame]) -> Iterator[Markup]:
        for frame in (frame for frame in of_run if frame.markup is not None):
            place = {"data_at": numbers[frame.position], "data_label": _label(frame.position)}
            yield _element("template", Markup(frame.markup), **place)

    figures = (
        _element(
            "figure",
            _element("figcaption", _run(rows[album.row_of[run]]), _element("span.step")),
            _element("div.frame"),
            templates(track.frames),
            data_row=album.row_of[run],
        )
        for run, track in album.gallery.tracks.items()
    )
    last = max(len(numbers) - 1, 0)
    slider = _element(
        "input",
        type="range",
        min=0,
        max=last,
        value=last,
        aria_label="Step",
        hidden=None if last else "",
    )
    steps, all_steps = (len({frame.position for frame in x}) for x in (kept, frames))
    thinned = f"{steps:,} of {count(all_steps, 'step')}, for the file's size" * (
        len(kept) < len(frames)
    )
    return _element(
        f"article.card.album.{album.gallery.kind}." + "wide" * (len(album.gallery.tracks) > 1),
        _element("div.top", _element("h3", _breakable(album.tag)), slider, _element("output")),
        _element("div.figures", figures),
        _element("p.caption", thinned),
        data_tag=album.tag,
    )


def _label(position: Position) -> str:
    step, part = position
    return f"step {step:,}" + f", part {part + 1:,}" * bool(part)
