"""TensorBoard's dashboards in Chromium, with its own loader and with eventio as its reader."""

import contextlib
import runpy

import pytest

import eventio
from eventio import SummaryWriter
from tests.peers.browser import chromium, downloaded_json, tab, wait_until_drawn
from tests.peers.server import finish, tensorboard
from tests.support import ROOT, wait_for

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module", params=["tensorboard", "view"])
def site(tmp_path_factory, request):
    import torch

    folder = tmp_path_factory.mktemp("logs")
    runpy.run_path(ROOT / "samples/demo.py")["train"](folder / "demo")
    layers = torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(288, 10)
    with SummaryWriter(folder / "torch") as writer:
        writer.add_graph(torch.nn.Sequential(*layers), torch.ones(4, 3, 8, 8))
    if request.param == "view":
        with eventio.view(folder) as viewer:
            assert viewer.wait_until_loaded(120)
            yield viewer.url.rstrip("/")
    else:
        with tensorboard(folder, "true", finish(folder)) as server:
            yield server.url


@pytest.fixture
def visit(browser, site, request):
    with tab(browser, site, request.node.name) as page:
        yield lambda route: page.goto(f"{site}/{route}") and page


def test_charts_and_image(visit):
    page = visit("?tagFilter=loss|acc|map|output#timeseries")
    image = page.locator("image-card img").first
    wait_for(lambda: image.evaluate("image => image.naturalWidth") == 192)
    wait_until_drawn(image)
    wait_for(lambda: page.locator("scalar-card line-chart").count() >= 2)
    for chart in page.locator("scalar-card line-chart").all()[:2]:
        wait_until_drawn(chart)


def test_text(visit):
    page = visit("#text&tagFilter=result")  # only the first two groups are open by themselves
    assert page.locator("tf-markdown-view strong").first.inner_text().endswith("%")


def test_hparams(visit):
    table = visit("#hparams").locator("tf-hparams-table-view")
    for text in ("model/hidden", "0.30000", "48.000", "demo"):
        table.get_by_text(text).first.wait_for()


@pytest.mark.parametrize(
    ("route", "selector"),
    [
        ("histograms", "vz-histogram-timeseries"),
        ("pr_curves", "tf-pr-curve-card vz-line-chart2"),
        ("custom_scalars", "tf-custom-scalar-multi-line-chart-card vz-line-chart2"),
        ("mesh", "tf-mesh-loader canvas"),
    ],
    ids=["histograms", "pr_curves", "custom_scalars", "mesh"],
)
def test_dashboard_is_drawn(visit, route, selector):
    wait_until_drawn(visit(f"#{route}").locator(selector).first)


def test_projector(visit):
    frame = visit("#projector").frame_locator("iframe").frame_locator("iframe")
    frame.locator(".numDataPoints", has_text="300").wait_for()
    wait_until_drawn(frame.locator("#scatter canvas").first)


def choose(page, menu, item):
    dropdown = page.locator("tf-graph-controls paper-dropdown-menu").nth(["run", "tag"].index(menu))
    dropdown.click()
    dropdown.locator("paper-item", has_text=item).click()


def open_scope(page, name):
    page.wait_for_timeout(1500)  # the graph glides into place
    page.locator(f'g.node[data-name="{name}"] > .nodeshape').dblclick(force=True)
    page.wait_for_timeout(1500)


def test_torch_graph(visit):
    page = visit("#graphs")
    choose(page, "run", "torch")
    open_scope(page, "Sequential")
    page.locator('g.node[data-name="Sequential/Conv2d[0]"]').wait_for()
    page.locator("textPath", has_text="4×8×6×6").first.wait_for(state="attached")


def test_hand_built_graph_coloured_by_time(visit):
    page = visit("#graphs")
    choose(page, "tag", "forward pass")
    page.locator("tf-graph-controls paper-radio-button", has_text="Compute time").click()
    open_scope(page, "network")
    page.locator("textPath", has_text="?×48").first.wait_for(state="attached")

    def redness(name):
        shape = page.locator(f'g.node[data-name="{name}"] > .nodeshape > ellipse')
        red, _, blue = map(int, shape.evaluate("shape => shape.style.fill")[4:-1].split(","))
        return red - blue

    assert max(redness("network/hidden"), redness("network/output")) > 20


@contextlib.contextmanager
def viewing(browser, name, route, path, **options):
    with eventio.view(path, **options) as viewer, tab(browser, viewer.url, name) as page:
        page.goto(viewer.url + route)
        yield page


def test_view_shows_new_points_and_runs_with_no_click(browser, tmp_path):
    writer = SummaryWriter(tmp_path / "first")
    writer.add_series("loss", [3, 2, 1.5])
    with writer, viewing(browser, "live", "?smoothing=0#timeseries", tmp_path) as page:
        card = page.locator("scalar-card").first
        card.get_by_text("1.5", exact=True).first.wait_for()
        writer.add_scalar("loss", 0.6875, 3)
        card.get_by_text("0.6875").first.wait_for(timeout=20_000)  # TensorBoard alone takes 30 s
        with SummaryWriter(tmp_path / "second") as other:
            other.add_scalar("loss", 7, 0)
        card.get_by_text("second").first.wait_for(timeout=20_000)


def test_view_draws_a_band_for_each_group(browser, sweep):
    with viewing(browser, "bands", "#custom_scalars", sweep, by="lr") as page:
        chart = page.locator("tf-custom-scalar-margin-chart-card vz-line-chart2").first
        wait_until_drawn(chart)
        wait_for(lambda: chart.locator(".area-plot path.area").count() >= 2)


def test_a_download_from_view_has_every_point(browser, tmp_path):
    with SummaryWriter(tmp_path) as writer:
        writer.add_series("loss", range(5000))
    with viewing(browser, "download", "#scalars", tmp_path) as page:
        assert len(downloaded_json(page)) == 5000
