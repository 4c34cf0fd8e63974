"""A report in Chromium, clicked as a user would."""

import contextlib
import io
import re

import numpy as np
import PIL.Image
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
        page.get_by_role("button", name="full names").click()
        assert sorted(page.locator("#runs tbody .run").all_text_contents()) == sorted(NASTY)
        for name in NASTY:
            chart = page.locator(
                ".chart", has=page.get_by_text(f"{name}</script>/loss", exact=True)
            )
            chart.scroll_into_view_if_needed()
            assert re.search("&amp; <b>|<img src|<script>", hover_over_mark(chart))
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


def zoom_in(chart):
    box, page = chart.locator(".nsewdrag").first.bounding_box(), chart.page
    page.mouse.move(box["x"] + box["width"] * 0.1, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + box["height"] - 20, steps=5)
    page.mouse.up()
    page.wait_for_timeout(400)
    return [axis(chart, name)["range"] for name in "xy"]


def test_a_finding_is_singled_out_and_back_returns(show, runs):
    page = show(runs)
    wait_until_drawn(chart := card(page, "zeta/grad_norm"))
    assert zoom_in(chart)[0][1] < 1500
    page.evaluate("scrollTo(0, 0)")
    page.get_by_role("link", name="jumped to").click()
    chart.get_by_text("at 2,000: run1").wait_for()
    assert axis(chart, "x")["range"][1] > 2900
    page.go_back()
    wait_for(lambda: page.evaluate("scrollY") == 0)
    assert page.url.endswith("report.html")


def test_nan_from_the_first_step_has_its_mark(show, tmp_path):
    with SummaryWriter(tmp_path / "logs") as writer:
        writer.add_series("loss", [np.nan] * 50)
    page = show(tmp_path / "logs")
    page.get_by_role("link", name="is NaN").click()
    card(page, "loss").get_by_text("at 0: logs").wait_for()


@pytest.fixture
def seeds(tmp_path):
    """Two groups of five. In one, a seed blows up; in the other, three never evaluate."""
    for number in range(10):
        with SummaryWriter(tmp_path / f"logs/s{number}") as writer:
            optimizer = ["Adam W", "plain sgd"][number % 2]
            writer.add_hparams({"my optimizer": optimizer, "model": "res net", "seed": number})
            loss = np.linspace(2, 1, 200) + number / 50
            writer.add_series(
                "loss", loss * np.r_[np.ones(60), 1.1 ** np.arange(140)] ** (not number)
            )
            if number < 4 or not number % 2:
                writer.add_series("val/acc", np.linspace(0, 0.5 + number / 20, 9))
    return tmp_path / "logs"


@pytest.mark.parametrize("by", [None, "my optimizer"])
def test_healthy_curves_stay_readable_and_a_zoom_stays(show, seeds, by):
    page = show(seeds, by=by)
    wait_until_drawn(chart := card(page, "loss"))
    low, high = axis(chart, "y")["range"]
    assert high - low < 9
    zoomed = zoom_in(chart)
    before = len(lines(chart))
    page.locator("#legend button").last.click()
    wait_for(lambda: len(lines(chart)) < before)
    assert [axis(chart, name)["range"] for name in "xy"] == zoomed
    page.get_by_role("button", name="Show all runs").click()
    wait_for(lambda: len(lines(chart)) == before)


def test_a_group_says_how_many_runs_it_has_and_follows_the_filter(show, seeds):
    page = show(seeds, by="my optimizer")
    (chart := card(page, "val/acc")).get_by_text("2 of 5", exact=True).wait_for()
    assert "2 of 5 in val/acc" in page.locator("#legend").inner_text()
    page.fill("#run-filter", "seed<4")
    wait_for(lambda: sorted(lines(card(page, "val/acc"))) == ["s0", "s1", "s2", "s3"])
    assert "drawn as its runs" in chart.inner_text()


def test_what_the_filter_takes(show, seeds):
    page = show(seeds)
    for query, count, trouble in [
        ("my optimizer=Adam W seed>3", 3, ""),
        ('"my optimizer" != "plain sgd"', 5, ""),
        ("model=res net", 10, ""),
        ("seed=1, 2,3 sgd", 2, ""),
        ("seed>=1,seed<3", 2, ""),
        ("seed=1,2,my optimizer=plain sgd", 1, ""),
        ("plain sgd", 5, ""),
        ("model=vit", 0, "No run meets"),
        ("depth=3", 0, "named “depth”"),
        ("seed<many", 0, "needs a number"),
    ]:
        page.fill("#run-filter", query)
        assert page.locator("#runs tbody tr:visible").count() == count, query
        said = page.locator("#filter-trouble").inner_text()
        assert trouble in said and bool(said) == bool(trouble), query


def test_forty_long_names_on_a_phone(show, tmp_path):
    names = [
        f"speech-model-finetuning-large-v{v}_WeightDecay-0.05_Augmented_lr-{lr}_seed_{n}_date-14-07"
        for v in (2, 3)
        for lr in (1e-5, 1e-4, 1e-3, 0.01)
        for n in range(5)
    ]
    for number, name in enumerate(names):
        with SummaryWriter(tmp_path / "logs" / name) as writer:
            writer.add_series("loss", [3, 2, 1 + number / 40])
    page = show(tmp_path / "logs", window={"width": 390, "is_mobile": True, "has_touch": True})
    wait_until_drawn(card(page, "loss"))
    labels = page.locator("#legend button").all_inner_texts()
    assert len(set(labels)) == 40 and max(map(len, labels)) < 24
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    page.get_by_role("button", name="full names").click()
    assert sorted(page.locator("#runs tbody .run").all_inner_texts()) == sorted(names)


def test_scatters_in_the_dark(show, sweep):
    page = show(sweep, window={"color_scheme": "dark"})
    (scatter := page.locator(".card.scatter").first).scroll_into_view_if_needed()
    wait_for(lambda: scatter.locator("path.point").count() == 10, 20)
    assert scatter.locator("h3").inner_text() == "lr"
    assert np.asarray(PIL.Image.open(io.BytesIO(page.screenshot())).convert("L")).mean() < 60


def test_charts_that_were_never_in_view_are_printed(show, runs):
    page = show(runs)
    wait_until_drawn(page.locator(".plot").first)
    assert page.locator(".chart .main-svg .trace").count() < 60
    count = "() => (window.drawn = document.querySelectorAll('.chart:has(.js-line)').length)"
    page.evaluate(f"addEventListener('beforeprint', {count})")
    page.pdf()
    assert page.evaluate("window.drawn") == 31
