"""What `status` and `diff` cost."""

import math
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import eventio
from tests.benchmarks import logs
from tests.benchmarks.harness import Seconds, duration, section
from tests.support import SHARED

TAGS = ["train/loss", "val/loss", "grad_norm", *logs.TAGS[3:]]


def train(folder, runs, steps):
    for run in range(runs):
        with eventio.SummaryWriter(Path(folder, f"run{run}")) as writer:
            for tag in TAGS:
                noise = np.random.default_rng(run).normal(0, 0.02, steps)
                writer.add_series(tag, 2 + noise + 1 / np.arange(1, steps + 1))
    return folder


@section
def status(bench):
    for runs, steps in ((20, 25_000), (1000, 200)):
        folder = train(bench.folder(), runs, steps)
        times, results = bench.race(
            {
                "eventio": lambda folder=folder: eventio.status(folder),
                "`load_scalars`": lambda folder=folder: eventio.load_scalars(folder),
            }
        )
        assert [(x.state, x.step) for x in results["eventio"]] == [("finished", steps - 1)] * runs
        work = f"`status`, {runs:,} runs of {steps * len(TAGS):,} points"
        bench.report(work, times, 2, at_most=True)

    waited_for = eventio.SummaryWriter(Path(folder, "live"))  # or the watch would end at once
    command = [sys.executable, "-m", "eventio", "status", folder, "--watch"]
    ours, theirs = os.openpty()
    screen = os.environ | {"TERM": "xterm", "COLUMNS": "160", "LINES": "50"}
    with subprocess.Popen(command, stdout=theirs, env=screen) as watcher:
        try:
            read_until(ours, b"not shown")
            share = idle_share(watcher.pid, ours)
            delays = [delay_of_nan(Path(folder, f"run{run}"), ours) for run in range(bench.rounds)]
        finally:
            watcher.kill()
            waited_for.close()
    bench.row(
        "`status --watch`, those runs idle", f"{share:.1%} of a core", "", "", "3%", share < 0.03
    )
    bench.row("A NaN shows, at the latest", duration(max(delays)), "", "", "2 s", max(delays) < 2)


@section
def verdicts(bench):
    """The rules' score on labelled trainings, which are not part of the project."""
    if not (script := SHARED / "trainings/score.py").exists():
        print(f"The labelled trainings are not in {SHARED}, so the rules are not scored.")
        return
    tallies = subprocess.run([sys.executable, script], capture_output=True, text=True).stdout
    for check, met, total in re.findall(r"(\w[a-z ]+) (\d+) of (\d+)", tallies.splitlines()[-1]):
        bench.row(check.capitalize(), f"{met} of {total}", "", "", "all", met == total)


def read_until(terminal, words):
    seen = b""
    while words not in seen:
        seen += os.read(terminal, 1 << 16)


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def idle_share(pid, terminal, seconds=40):
    time.sleep(3)
    before, start = cpu_seconds(pid), time.monotonic()
    while time.monotonic() < start + seconds:
        os.read(terminal, 1 << 16)
    return (cpu_seconds(pid) - before) / (time.monotonic() - start)


def delay_of_nan(run, terminal):
    with eventio.SummaryWriter(run) as writer:
        writer.add_scalar("train/loss", math.nan, 200)
        start = time.monotonic()
        read_until(terminal, f"{run.name}: non-finite".encode())
        return Seconds(time.monotonic() - start)


@section
def diff(bench):
    for seeds in 1, 5:
        base, new = train(bench.folder(), seeds, 100_000), train(bench.folder(), 2, 100_000)
        new = Path(new, "run1")
        times, results = bench.race(
            {
                "eventio": lambda base=base, new=new: eventio.diff(base, new),
                "loading both": lambda base=base, new=new: eventio.load_scalars([base, new]),
            }
        )
        assert results["eventio"].passed == (seeds > 1)
        work = f"`diff` of 1,000,000 points, against {seeds} of as many"
        bench.report(work, times, 2, at_most=True)
