"""The viewer in Chromium: while a run writes, behind a proxy, and with odd names."""

import contextlib
import re
import shutil
import subprocess
import threading

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter
from tests.peers.browser import HOST_NAME, chromium, downloaded_json, tab, wait_until_drawn
from tests.peers.server import ask
from tests.support import free_ports, wait_for

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, request):
    with contextlib.ExitStack() as stack:

        def start(path, route, **options):
            viewer = stack.enter_context(eventio.view(path, **options))
            page = stack.enter_context(tab(browser, viewer.url, request.node.name))
            page.goto(viewer.url + route)
            return page

        yield start


@pytest.fixture
def live(tmp_path):
    """Two runs, of which one logs an ever higher value until the test ends."""

    def keep_logging():
        step = 3
        while not ended.wait(0.1):
            writer.add_scalar("gain", step := step + 1, step)

    with SummaryWriter(tmp_path / "still") as writer:
        writer.add_series("gain", [1, 2, 3])
    with SummaryWriter(tmp_path / "live") as writer:
        ended, thread = threading.Event(), threading.Thread(target=keep_logging)
        thread.start()
        yield tmp_path
        ended.set()
        thread.join()


def slow_click(page, box):
    """The button is down for long enough that reloads fall within many of the clicks."""
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.wait_for_timeout(250)
    page.mouse.up()
    page.wait_for_timeout(350)


@pytest.mark.parametrize(
    ("route", "box"),
    [
        ("#timeseries", "runs-data-table tb-data-table-content-row input[type=checkbox]"),
        ("#scalars", "tf-runs-selector paper-checkbox"),
    ],
    ids=["timeseries", "scalars"],
)
def test_reloads_swallow_no_click(visit, live, route, box):
    page = visit(live, route)
    page.locator(box).first.wait_for()
    page.wait_for_timeout(2000)
    place = wait_for(page.locator(box).first.bounding_box)
    for click in range(16):
        slow_click(page, place)
        wait_for(lambda n=click: page.locator(box).first.evaluate("x => x.checked") == n % 2, 5)


def test_reloads_neither_fade_a_chart_nor_leave_its_axis_behind(visit, live):
    page = visit(live, "#scalars")
    wait_until_drawn(chart := page.locator("tf-scalar-card vz-line-chart2").first)
    top = "x => x._chart.yScale.domain()[1]"
    before = chart.evaluate(top)
    least_opacity = """async (x) => {
        let least = 1;
        for (let frame = 0; frame < 400; frame++) {
            await new Promise((resolve) => setTimeout(resolve, 10));
            least = Math.min(least, getComputedStyle(x).opacity);
        }
        return least;
    }"""
    assert chart.evaluate(least_opacity) == 1
    wait_for(lambda: chart.evaluate(top) > before + 30)

    box = chart.bounding_box()
    page.mouse.move(box["x"] + 120, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + 220, box["y"] + 120, steps=5)
    page.mouse.up()
    page.wait_for_timeout(1500)
    zoomed = chart.evaluate(top)
    page.wait_for_timeout(4000)
    assert chart.evaluate(top) == zoomed


@pytest.mark.parametrize("tag", ["metrics/mAP50(B)", "top[1] a+b"])
def test_the_band_of_a_tag_with_brackets(visit, tmp_path, tag):
    for seed in range(2):
        with SummaryWriter(tmp_path / str(seed)) as writer:
            writer.add_series(tag, np.arange(9) * (seed + 1))
    page = visit(tmp_path, "#custom_scalars", band="minmax")
    chart = page.locator("tf-custom-scalar-margin-chart-card vz-line-chart2").first
    wait_until_drawn(chart)
    wait_for(lambda: chart.locator(".area-plot path.area").count())


def test_how_the_page_opens(visit, sweep):
    page = visit(sweep, "", smooth=0.9, pin="val/*", x="time", minimize="val/loss", top=3)
    wait_until_drawn(page.locator("metrics-pinned-view scalar-card line-chart").first)
    assert "val/loss" in page.locator("metrics-pinned-view").inner_text().replace("\n", "")
    assert page.locator(".scalars-smoothing input[type=number]").input_value() == "0.9"


def test_the_table_of_hparams_sorts_a_setting_that_may_be_none(visit, tmp_path):
    for name, clip in {"ten": 10.0, "unset": None, "two": 2.0}.items():
        with SummaryWriter(tmp_path / name) as writer:
            writer.add_hparams({"clip": clip})
            writer.add_series("loss", [2, 1, clip or np.nan])
    page = visit(tmp_path, "#hparams", minimize="loss")
    table = page.locator("tf-hparams-table-view")
    table.get_by_text("unset").wait_for()
    page.locator("tf-hparams-query-pane paper-dropdown-menu").first.click()
    page.locator("tf-hparams-query-pane paper-item", has_text="clip").click()
    page.locator("tf-hparams-query-pane paper-dropdown-menu").last.click()
    page.locator("tf-hparams-query-pane paper-item", has_text="Ascending").click()
    names = table.locator(
        "vaadin-grid-cell-content:visible", has_text=re.compile(r"\b(ten|two|unset)\b")
    )
    wait_for(lambda: [x.strip() for x in names.all_inner_texts()] == ["two", "ten", "unset"])


def test_the_projector_has_its_tab_at_once_and_takes_any_name(visit, tmp_path):
    with SummaryWriter(tmp_path / "run#1") as writer:
        writer.add_embedding(np.random.default_rng(0).normal(size=(40, 5)), tag="a#b")
    frame = visit(tmp_path, "#projector").frame_locator("iframe").frame_locator("iframe")
    frame.locator(".numDataPoints", has_text="40").wait_for()


_NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; {temporary}
  server {{ listen 127.0.0.1:{port}; location /user/me/ {{
    proxy_pass {target}; proxy_set_header Host $http_host;
    proxy_set_header X-Forwarded-For $remote_addr;
  }} }}
}}
"""


@contextlib.contextmanager
def proxy(folder, target):
    if not shutil.which("nginx"):
        pytest.skip("nginx is not on the PATH")
    (port,) = free_ports(1)
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
    (folder / "nginx.conf").write_text(_NGINX.format(port=port, target=target, temporary=temporary))
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:

        def is_up():
            with contextlib.suppress(OSError):
                return ask(f"http://127.0.0.1:{port}", "/")

        try:
            wait_for(is_up)
            yield port
        finally:
            process.kill()


@pytest.mark.parametrize("keeps_prefix", [True, False])
def test_behind_a_proxy_under_a_host_name(browser, tmp_path, monkeypatch, keeps_prefix):
    """JupyterHub's proxy takes its prefix off, and Open OnDemand's leaves it on."""
    with SummaryWriter(tmp_path / "logs") as writer:
        writer.add_series("loss", range(5000))
    if not keeps_prefix:
        monkeypatch.setenv("TENSORBOARD_PROXY_URL", "/user/me/")
    options = {"path_prefix": "/user/me"} if keeps_prefix else {}
    with (
        eventio.view(tmp_path / "logs", smooth=0.3, **options) as viewer,
        proxy(tmp_path, viewer.url) as port,
        tab(browser, url := f"http://{HOST_NAME}:{port}/user/me/", f"proxy-{keeps_prefix}") as page,
    ):
        page.goto(f"{url}#scalars")
        wait_until_drawn(page.locator("tf-scalar-card vz-line-chart2").first)
        assert len(downloaded_json(page)) == 5000
        assert [x for x in page.strays if HOST_NAME in x and "/font-roboto/" not in x] == []


def test_the_text_page_says_what_it_cut(visit, writer, tmp_path):
    for step in range(600):
        writer.add_text("samples", f"**sample** {step}", step)
    newest = visit(tmp_path, "#text").locator("tf-text-loader tf-markdown-view").first
    assert "Showing 500 of 600 texts" in newest.locator("blockquote").inner_text()
    assert "sample 599" in newest.locator("p").last.inner_text()


@pytest.mark.parametrize("route", ["#timeseries", "#scalars"], ids=["timeseries", "scalars"])
def test_spikes_are_on_the_chart_until_the_user_says_otherwise(visit, writer, tmp_path, route):
    writer.add_series("loss", [1.0] * 50 + [9.0] + [1.0] * 50)
    page = visit(tmp_path, route)
    control = page.get_by_role("checkbox", name="Ignore outliers in chart scaling")
    assert not control.is_checked()
    control.click()
    page.wait_for_function(
        "localStorage._ignoreYOutliers !== 'false'"
        "|| JSON.parse(localStorage._tb_global_settings).ignoreOutliers"
    )
    page.reload()
    wait_for(control.is_checked)
