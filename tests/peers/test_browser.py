"""TensorBoard's dashboards, drawn in Chromium. Screenshots go to $EVENTIO_SCREENSHOTS, if set."""

import io
import os
import runpy
import shutil

import numpy as np
import PIL.Image
import pytest

from eventio import SummaryWriter
from tests.peers.server import finish, tensorboard
from tests.support import ROOT, wait_for

pytestmark = pytest.mark.full

FLAGS = """
    --disable-quic --no-first-run --disable-background-networking --disable-component-update
    --disable-sync --use-angle=swiftshader --enable-unsafe-swiftshader
""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    import torch
    from playwright.sync_api import sync_playwright

    folder = tmp_path_factory.mktemp("logs")
    runpy.run_path(ROOT / "samples/demo.py")["train"](folder / "demo")
    layers = torch.nn.Conv2d(3, 8, 3), torch.nn.ReLU(), torch.nn.Flatten(), torch.nn.Linear(288, 10)
    with SummaryWriter(folder / "torch") as writer:
        writer.add_graph(torch.nn.Sequential(*layers), torch.ones(4, 3, 8, 8))
    with tensorboard(folder, "true", finish(folder)) as server, sync_playwright() as playwright:
        yield server.url, playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def visit(site, request):
    url, browser = site
    page = browser.new_page(viewport={"width": 1760, "height": 900})
    page.set_default_timeout(90_000)
    page.route(lambda address: not address.startswith((url, "blob:", "data:")), lambda x: x.abort())
    yield lambda route: page.goto(f"{url}/{route}") and page
    if folder := os.environ.get("EVENTIO_SCREENSHOTS"):
        page.screenshot(path=os.path.join(folder, f"{request.node.name}.png"))
    page.close()


def wait_until_drawn(element, least=150):
    """Until so many of its pixels have a colour: axes and empty cards are grey."""

    def colourful():
        pixels = np.asarray(PIL.Image.open(io.BytesIO(element.screenshot())).convert("RGB"), int)
        return (np.ptp(pixels, axis=2) > 25).sum() > least

    wait_for(colourful)


def test_charts_and_image(visit):
    page = visit("?tagFilter=loss|acc|map|output#timeseries")
    image = page.locator("image-card img").first
    wait_for(lambda: image.evaluate("image => image.naturalWidth") == 192)
    wait_until_drawn(image)
    wait_for(lambda: page.locator("scalar-card line-chart").count() >= 2)
    for chart in page.locator("scalar-card line-chart").all()[:2]:
        wait_until_drawn(chart)


def test_text(visit):
    assert visit("#text").locator("tf-markdown-view strong").first.inner_text().endswith("%")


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
