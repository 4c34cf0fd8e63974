"""What `view` and `report` cost."""

import concurrent.futures
import contextlib
import functools
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import eventio
from tests.benchmarks import logs
from tests.benchmarks.harness import Seconds, duration, section
from tests.peers.browser import chromium
from tests.peers.server import TENSORBOARD, TensorBoard
from tests.support import free_ports

RUNS, POINTS = 20, 500_000
OURS = [sys.executable, "-m", "eventio", "view"]


@contextlib.contextmanager
def serving(command):
    (port,) = free_ports(1)
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], **quiet) as child:
        try:
            yield TensorBoard(port), child.pid
        finally:
            child.kill()


def until(condition):
    while True:
        with contextlib.suppress(OSError, LookupError):
            if condition():
                return
        time.sleep(0.05)


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1.024e-3


def serve_all_curves(command, peaks):
    """From the start of the command, until each curve has come with its last point."""

    def is_whole(run, tag):
        return server.get("scalars/scalars", run=run, tag=tag)[-1][1] == POINTS // 10 - 1

    start = time.perf_counter()
    with serving(command) as (server, pid):
        for run in range(RUNS):
            for tag in logs.TAGS:
                until(functools.partial(is_whole, f"run{run}", tag))
        peaks.append(peak_megabytes(pid))
        return Seconds(time.perf_counter() - start)


@section
def view(bench):
    logs.many_runs(folder := bench.folder(), RUNS, POINTS)
    peaks, theirs = [], [*TENSORBOARD, "--load_fast", "true", "--logdir", folder]
    times, _ = bench.race(
        {
            "eventio": lambda: serve_all_curves([*OURS, folder], peaks),
            "`tensorboard --load_fast=true`": lambda: serve_all_curves(theirs, []),
        }
    )
    bench.report(
        f"`view`, until all curves of {RUNS} runs × {POINTS:,} points are served", times, 1.3
    )
    most = 200 + 32e-6 * RUNS * POINTS
    bench.row(
        "Its peak memory", f"{max(peaks):.0f} MB", "", "", f"{most:.0f} MB", max(peaks) < most
    )

    logs.write(folder := bench.folder(), logs.mostly_images(5_000_000_000))
    with serving([*OURS, folder]) as (server, pid):
        until(lambda: len(server.get("images/images", run=".", tag="image")) == 10_000)
        queries = [x["query"] for x in server.get("images/images", run=".", tag="image")]
        with concurrent.futures.ThreadPoolExecutor(6) as pool:  # as many as a browser has
            sizes = pool.map(lambda x: len(server.image(x)), queries)
            assert sum(sizes) > 4.9e9
        peak = peak_megabytes(pid)
    bench.row(
        "Its peak memory, serving 5 GB of images", f"{peak:.0f} MB", "", "", "300 MB", peak < 300
    )


@section
def texts(bench):
    sentence = "Step {0}: the **model** wrote `{0}` and then some more words of a sample.\n"
    cases = {
        "10,000 texts": [sentence.format(step) for step in range(10_000)],
        "three texts of 1 MB": ["\n".join(map(sentence.format, range(13_000)))[: 10**6]] * 3,
        "100 texts of unclosed links, 8 kB each": ["[a](" * 2000] * 100,
    }
    with eventio.SummaryWriter(folder := bench.folder()) as writer:
        for tag, values in cases.items():
            for step, text in enumerate(values):
                writer.add_text(tag, text, step)
    with serving([*OURS, folder]) as (server, _):
        until(lambda: len(server.get("text/tags")["."]) == len(cases))
        for tag in cases:
            request = functools.partial(server.get, "text/text", run=".", tag=tag)
            took = statistics.median(bench.race({"": request})[0][""])
            bench.row(f"`view`, a request for {tag}", duration(took), "", "", "1 s", took < 1)


@section
def report(bench):
    folder, noise = Path(bench.folder()), np.random.default_rng(0)
    for run in range(RUNS):
        with eventio.SummaryWriter(folder / f"run{run}") as writer:
            writer.add_hparams({"seed": run})
            for tag in range(200):
                curve = 1 / np.arange(1, 2501) ** 0.3 + noise.normal(0, 0.02, 2500)
                writer.add_series(f"layer{tag // 10}/metric{tag % 10}", curve)
    page, start = folder / "report.html", time.perf_counter()
    eventio.report(folder, page)
    took, size = duration(time.perf_counter() - start), os.path.getsize(page) / 1e6
    work = f"`report`, {RUNS} runs × 200 tags, 10,000,000 points"
    bench.row(work, f"{size:.1f} MB in {took}", "", "", "10 MB", size < 10)

    def open_page():
        with contextlib.closing(browser.new_page(viewport={"width": 1440, "height": 900})) as tab:
            start = time.perf_counter()
            tab.goto(page.as_uri())
            tab.wait_for_function(_DRAWN, polling=50)
            return Seconds(time.perf_counter() - start)

    with chromium(webgl=False) as browser:
        seconds = statistics.median(bench.race({"": open_page})[0][""])
    bench.row(
        "Opening it, until the charts in view are drawn",
        duration(seconds),
        "",
        "",
        "3 s",
        seconds < 3,
    )


_DRAWN = """() => [...document.querySelectorAll(".plot")]
    .filter((x, n) => !n || x.getBoundingClientRect().top < innerHeight)
    .every((x) => x.querySelector(".scatterlayer path"))"""
