"""What a lab's logs cost: very many points, runs or files."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np

import eventio
from eventio import proto
from eventio.text import count
from eventio.tfrecord import frame, read_records
from tests.benchmarks import logs
from tests.benchmarks.harness import duration, section
from tests.benchmarks.viewing import OURS, serving, until
from tests.benchmarks.watching import TAGS, cpu_seconds, read_until, train

MILLION = 1_000_000

_PEAK = """
import atexit, re, sys, eventio.cli
status = lambda: open("/proc/self/status").read()
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", status())[1], file=sys.stderr))
eventio.cli.main(sys.argv[1:])
"""


def copies(folder, runs, steps):
    """Runs that are links to one file, which spares the disk."""
    (source,) = Path(train(folder, 1, steps), "run0").iterdir()
    for number in range(1, runs):
        Path(folder, f"run{number}").mkdir()
        os.link(source, Path(folder, f"run{number}", source.name))
    return folder


@section
def many_points(bench):
    folder = copies(bench.folder(), 100, MILLION // len(TAGS))
    output = Path(bench.folder(), "all.parquet")
    for name, options in (
        ("status", ["--json"]),
        ("compare", ["--json"]),
        ("export", ["-o", output]),
    ):
        start = time.perf_counter()
        command = [sys.executable, "-c", _PEAK, name, folder, *options]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        took, peak = time.perf_counter() - start, int(done.stderr.split()[-1]) * 1.024e-3
        if name == "export":
            assert "100,000,000 points" in done.stderr
        else:
            assert len(json.loads(done.stdout)) == 100
        work = f"`eventio {name}`, 100 runs of 1,000,000 points"
        bench.row(work, duration(took), "", f"{peak:.0f} MB", "400 MB", peak < 400)


@contextlib.contextmanager
def training(writer, tags):
    """Log twenty steps a second meanwhile."""
    done, noise = threading.Event(), np.random.default_rng(1)

    def loop():
        while not done.wait(0.05):
            writer.log({tag: 2 + noise.normal(0, 0.02) for tag in tags})

    thread = threading.Thread(target=loop)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def share_of_a_core(pid, meanwhile, seconds=60):
    before, start = cpu_seconds(pid), time.monotonic()
    while time.monotonic() < start + seconds:
        meanwhile()
    return (cpu_seconds(pid) - before) / (time.monotonic() - start)


@section
def long_watch(bench):
    for tags in TAGS, TAGS[:1]:
        steps, folder = 10 * MILLION // len(tags), bench.folder()
        with eventio.SummaryWriter(folder) as writer:
            for tag in tags:
                noise = np.random.default_rng(0).normal(0, 0.02, steps)
                times = time.time() - np.arange(steps)[::-1] / 20
                writer.add_series(tag, 2 + noise + 1 / np.arange(1, steps + 1), None, times)
            share, delay = watch_a_live_run(folder, writer, tags)
        work = f"`status --watch`, a live run of 10,000,000 points in {count(len(tags), 'tag')}"
        bench.row(work, f"{share:.1%} of a core", "", "", "5%", share < 0.05)
        bench.row("A NaN in it shows after", duration(delay), "", "", "3 s", delay < 3)


def watch_a_live_run(folder, writer, tags):
    command = [sys.executable, "-m", "eventio", "status", folder, "--watch"]
    ours, theirs = os.openpty()
    screen = os.environ | {"TERM": "xterm", "COLUMNS": "160", "LINES": "50"}
    with subprocess.Popen(command, stdout=theirs, env=screen) as watcher:
        try:
            with training(writer, tags):
                read_until(ours, b"running")
                share = share_of_a_core(watcher.pid, lambda: os.read(ours, 1 << 16))
            writer.add_scalar(tags[0], np.nan)
            start = time.monotonic()
            read_until(ours, b"non-finite")
            return share, time.monotonic() - start
        finally:
            watcher.kill()


@section
def many_runs_in_view(bench):
    folder = copies(bench.folder(), 2999, 200)
    live = eventio.SummaryWriter(Path(folder, "live"))
    with live, training(live, TAGS), serving([*OURS, folder]) as (server, pid):

        def points():
            return len(server.get("scalars/scalars", run="live", tag=TAGS[0]))

        until(lambda: server.get("scalars/scalars", run="run2998", tag=TAGS[0]))
        time.sleep(3)
        before, share = points(), share_of_a_core(pid, lambda: time.sleep(1))
        assert points() > before + 500
    work = "`view` of 3,000 runs, one of them live"
    bench.row(work, f"{share:.1%} of a core", "", "", "5%", share < 0.05)


def in_many_files(folder, files, tags):
    """One writer's points in one file, and in as many as it would have sent to a store."""
    whole, pieces = Path(folder, "whole"), Path(folder, "pieces")
    values = logs.numbers(MILLION).reshape(-1, len(tags)).tolist()
    with eventio.SummaryWriter(whole) as writer:
        for step, row in enumerate(values):
            for tag, value in zip(tags, row, strict=True):
                writer.add_scalar(tag, value, step)
    (path,) = whole.iterdir()
    header, *records = read_records(path)
    pieces.mkdir()
    size = MILLION // files
    for number in range(files):
        own = records[number * size : (number + 1) * size if number < files - 1 else None]
        opening = proto.Event.FromString(header)
        opening.wall_time = proto.Event.FromString(own[0]).wall_time
        data = b"".join(map(frame, [opening.SerializeToString(), *own]))
        (pieces / f"{path.name}.{number}").write_bytes(data)
    return whole, pieces


@section
def many_files(bench):
    whole, pieces = in_many_files(bench.folder(), 500, [f"layer{n}/norm" for n in range(500)])
    times, results = bench.race(
        {
            "eventio": lambda: eventio.load_scalars(pieces),
            "one file": lambda: eventio.load_scalars(whole),
        }
    )
    assert list(results["eventio"].values()) == list(results["one file"].values())
    bench.report("1,000,000 points of 500 tags in 500 files", times, 4, at_most=True)


@section
def status_on_processes(bench):
    folder = copies(bench.folder(), 2000, 200)

    def on_one_thread():
        with mock.patch.dict(os.environ, EVENTIO_THREADS="1"):
            return eventio.status(folder)

    with ProcessPoolExecutor(2) as pool:
        times, results = bench.race(
            {"eventio": lambda: eventio.status(folder, executor=pool), "one thread": on_one_thread}
        )
    ours, theirs = ([(x.run, x.state, x.metrics) for x in y] for y in results.values())
    assert ours == theirs
    bench.report("`status`, 2,000 runs of 2,000 points, 2 processes", times, 1.5)
