"""A report in Chromium, clicked as a user would."""

import contextlib

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter
from tests.peers.browser import chromium, tab, wait_until_drawn
from tests.support import wait_for

pytestmark = pytest.mark.full

NASTY = [
    "<img src=x onerror=window.ran=1>",
    "<a href='javascript:window.ran=1'>%{y} $x$ &amp; <b>",
    "\"'><script>window.ran=1<",
]


@pytest.fixture(scope="module")
def browser():
    with chromium(webgl=False) as browser:
        yield browser


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("runs"), np.random.default_rng(0)
    for number, lr in enumerate([0.01, 0.1, 0.001]):
        with SummaryWriter(folder / f"run{number}") as writer:
            writer.add_hparams({"lr": lr})
            loss = 3 - number + random.normal(0, 0.01, 3000)
            loss[2000] += 5 * (number == 1)
            writer.add_series("zeta/grad_norm", loss)
            for tag in range(30):
                writer.add_series(f"layers/{tag}", [1, 2 + number, 30])
            for step in range(3 - (number == 2)):
                writer.add_image("sample", np.full((3, 4, 5 + step), 0.2 * number), step)
            writer.add_audio("voice", np.zeros(8000), 0, sample_rate=8000)
    return folder


@pytest.fixture
def show(browser, tmp_path, request):
    """Nothing may go wrong in the page, and it may ask for nothing."""
    troubles, pages = [], []

    def start(path, frame=False, window=None, **options):
        file = tmp_path / "report.html"
        report = eventio.report(path, file, **options)
        if frame:
            file.write_text(report._repr_html_(), encoding="utf-8-sig")
        page = stack.enter_context(tab(browser, file.as_uri(), request.node.name, **window or {}))
        page.on("pageerror", troubles.append)
        page.on("console", lambda x: x.type == "error" and troubles.append(x.text))
        page.goto(file.as_uri())
        pages.append(page)
        return page

    with contextlib.ExitStack() as stack:
        yield start
        assert troubles + [x for page in pages for x in page.strays] == []


def card(page, tag):
    found = page.locator(f'.card[data-tag="{tag}"]')
    found.scroll_into_view_if_needed()
    return found


def lines(chart):
    script = "x => x.data?.filter(y => y.name).map(y => [y.name, y.line.color]) ?? []"
    return dict(chart.locator(".plot").evaluate(script))


def axis(chart, name):
    return chart.locator(".plot").evaluate(f"x => x.layout.{name}axis")


def hover_over_mark(chart):
    def words():
        chart.page.mouse.move(0, 0)
        chart.locator("path.point").first.hover(force=True)
        chart.page.wait_for_timeout(200)
        return "".join(chart.locator(".hovertext").all_text_contents())

    return wait_for(words, 20)


def test_a_finding_leads_to_its_chart_which_is_drawn_only_then(show, runs):
    page = show(runs)
    wait_until_drawn(page.locator(".plot").first)
    chart = page.locator('.card[data-tag="zeta/grad_norm"]')
    assert lines(chart) == {}
    page.fill("#tag-filter", "layers 2")
    assert page.locator(".card:visible").count() == 12
    page.get_by_role("link", name="jumped to").click()
    wait_for(lambda: len(lines(chart)) == 3)
    assert 0 < chart.bounding_box()["y"] < 900
    assert "finding" in chart.locator(".caption").inner_text()


def test_sorting_and_filtering(show, runs):
    page = show(runs)
    names = page.locator("#runs tbody tr:visible .run")
    page.get_by_role("button", name="lr", exact=True).click()
    assert names.all_inner_texts() == ["run2", "run0", "run1"]
    page.get_by_role("button", name="lr").click()
    assert names.all_inner_texts() == ["run1", "run0", "run2"]

    chart = card(page, "layers/0")
    colours = wait_for(lambda: lines(chart))
    page.fill("#run-filter", "lr < 0.05")
    assert names.all_inner_texts() == ["run0", "run2"]
    chart = card(page, "zeta/grad_norm")
    wait_for(lambda: lines(chart) == {x: colours[x] for x in ("run0", "run2")})
    page.locator("#legend button", has_text="run0").click()
    wait_for(lambda: list(lines(chart)) == ["run2"])
    assert card(page, "sample").locator("figure:visible").count() == 1


def test_zoom_hover_and_log_scale(show, runs):
    page = show(runs, tags="zeta/*")
    chart = card(page, "zeta/grad_norm")
    box = chart.locator(".nsewdrag").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.6, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.7, box["y"] + box["height"] - 5, steps=5)
    page.mouse.up()
    wait_for(lambda: axis(chart, "x")["range"][0] > 1700)
    chart.get_by_role("button", name="log y").click()
    wait_for(lambda: axis(chart, "y")["type"] == "log")
    assert axis(chart, "x")["range"][1] < 2200
    assert "run1" in hover_over_mark(chart)


def test_one_slider_moves_all_runs_and_a_clip_plays(show, runs):
    page = show(runs)
    album = card(page, "sample")

    def widths():
        return album.locator("img").evaluate_all("x => x.map(image => image.naturalWidth)")

    wait_for(lambda: widths() == [7, 7, 6])
    assert album.locator(".step").all_inner_texts() == ["", "", "step 1"]
    album.get_by_role("slider").press("Home")
    wait_for(lambda: widths() == [5, 5, 5])
    clip = card(page, "voice").locator("audio").first
    wait_for(lambda: clip.evaluate("x => x.duration") == 1)


def test_names_and_text_stay_text(show, tmp_path):
    text = (
        "**bold** ![a](http://127.0.0.1:9/a.png) [b](javascript:window.ran=1) <http://127.0.0.1:9>\n"
        "\n</template></script><script>window.ran=1</script><style>*{display:none}</style><!--"
    )
    for name in NASTY:
        with SummaryWriter(tmp_path / "logs" / name) as writer:
            writer.add_hparams({name: name, "group": name})
            writer.add_series(f"{name}</script>/loss", [1, 2, np.nan])
            writer.add_text("text", text)
    for by in (None, "group"):
        page = show(tmp_path / "logs", by=by, title=NASTY[2])
        assert sorted(page.locator("#runs tbody .run").all_text_contents()) == sorted(NASTY)
        for name in NASTY:
            chart = page.locator(
                ".chart", has=page.get_by_text(f"{name}</script>/loss", exact=True)
            )
            chart.scroll_into_view_if_needed()
            assert name in hover_over_mark(chart)
        prose = card(page, "text").locator(".prose").first
        assert "<script>window.ran=1" in prose.inner_text()
        assert prose.evaluate("x => [...x.querySelectorAll('*')].map(y => y.tagName)") == [
            *("P", "STRONG", "P")
        ]
        assert page.evaluate("window.ran") is None


def test_a_run_that_blew_up_does_not_flatten_the_others(show, tmp_path):
    with SummaryWriter(tmp_path / "logs") as writer:
        writer.add_series("y", [*np.linspace(2, 1, 100), 1e30])
    chart = card(show(tmp_path / "logs"), "y")
    chart.get_by_text("to 1e+30").wait_for()
    wait_for(lambda: axis(chart, "y")["range"][1] < 3)
    chart.locator(".nsewdrag").dblclick(force=True)
    chart.page.wait_for_timeout(500)
    assert axis(chart, "y")["range"][1] < 3
    chart.get_by_role("button", name="trim").click()
    wait_for(lambda: axis(chart, "y")["range"][1] > 1e30)


def test_a_small_constant_does_not_look_like_zero(show, tmp_path):
    with SummaryWriter(tmp_path / "logs") as writer:
        writer.add_series("lr", [1e-4] * 9)
    wait_until_drawn(chart := card(show(tmp_path / "logs"), "lr"))
    assert 0 < min(limits := axis(chart, "y")["range"]) < max(limits) < 2e-4


def test_on_a_phone(show, sweep):
    page = show(sweep, window={"width": 390, "is_mobile": True, "has_touch": True}, by="lr")
    wait_until_drawn(card(page, "val/loss"))
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_in_a_notebook(show, runs):
    frame = show(runs, frame=True).frame_locator("iframe")
    frame.get_by_role("link", name="jumped to").click()
    wait_for(lambda: len(lines(frame.locator('.card[data-tag="zeta/grad_norm"]'))) == 3)
