"""Chromium, for pages on this machine. Screenshots go to $EVENTIO_SCREENSHOTS, if set."""

import contextlib
import io
import json
import os
import shutil

import numpy as np
import PIL.Image
import pytest

from tests.support import wait_for

_FLAGS = """
    --disable-quic --no-first-run --disable-background-networking --disable-component-update
    --disable-sync
""".split()  # noqa: SIM905
HOST_NAME = "hub.test"  # which the browser takes for loopback, but does not trust as it does that
_FLAGS += [f"--host-resolver-rules=MAP {HOST_NAME} 127.0.0.1", "--no-proxy-server"]
_WEBGL = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]


@contextlib.contextmanager
def chromium(webgl=True):
    program = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if not program:
        pytest.skip("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS + _WEBGL * webgl)


@contextlib.contextmanager
def tab(browser, url, name, width=1760, **options):
    """It can reach nothing but `url`. `strays` lists what else it has asked for."""
    page = browser.new_page(viewport={"width": width, "height": 900}, **options)
    page.set_default_timeout(90_000)
    page.strays = []
    page.route(
        lambda address: not address.startswith((url, "blob:", "data:")),
        lambda route: page.strays.append(route.request.url) or route.abort(),
    )
    with contextlib.closing(page):
        yield page
        if folder := os.environ.get("EVENTIO_SCREENSHOTS"):
            page.screenshot(path=os.path.join(folder, f"{name}.png"))


def wait_until_drawn(element, least=150):
    """Until so many of its pixels have a colour: axes and empty cards are grey."""

    def colourful():
        pixels = np.asarray(PIL.Image.open(io.BytesIO(element.screenshot())).convert("RGB"), int)
        return (np.ptp(pixels, axis=2) > 25).sum() > least

    wait_for(colourful)


def downloaded_json(page):
    """Download the first run of the first chart on the Scalars dashboard."""
    page.get_by_text("Show data download links").click()
    page.locator("tf-downloader paper-dropdown-menu").click()
    page.locator("tf-downloader paper-item").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="JSON").click()
    return json.loads(download.value.path().read_text())
