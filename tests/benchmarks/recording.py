"""What provenance and the machine's samples cost a training."""

import statistics
import subprocess
import sys

from tests.benchmarks.harness import duration, section

# The loop computes in Python, and so competes with the recorders' thread for the global lock.
_LOOP = """
import sys, time
from eventio import SummaryWriter

is_on, rounds = sys.argv[2] == "on", int(sys.argv[3])
began = time.perf_counter()
writer = SummaryWriter(sys.argv[1], provenance=is_on, system_metrics=is_on)
started, own_work = time.perf_counter(), time.thread_time()
for step in range(3000):
    for _ in range(rounds):
        pass
    writer.add_scalar("loss", 1.0, step)
ended = time.perf_counter()
print(started - began, ended - started, time.thread_time() - own_work)
"""
_CALIBRATE = """
import time
began = time.perf_counter()
for _ in range(5_000_000):
    pass
print(int(5_000_000 * 0.01 / (time.perf_counter() - began)))
"""


@section
def recording(bench):
    """The CPU's speed drifts by more than 1%. So this counts the time that the loop did not run."""
    rounds = subprocess.check_output([sys.executable, "-c", _CALIBRATE], text=True).strip()
    starts, waits = {"on": [], "off": []}, {"on": [], "off": []}
    for _ in range(min(bench.rounds, 2)):
        for mode in starts:
            command = [sys.executable, "-c", _LOOP, bench.folder(), mode, rounds]
            start, wall, own = map(float, subprocess.check_output(command, text=True).split())
            starts[mode].append(start)
            waits[mode].append(wall / own - 1)
    (start_on, start_off), (wait_on, wait_off) = (
        map(statistics.median, x.values()) for x in (starts, waits)
    )
    more, share = start_on - start_off, wait_on - wait_off
    work = "Both recorders, on a writer's start"
    peer = f"without: {duration(start_off)}"
    bench.row(work, duration(start_on), peer, f"{duration(more)} more", "≤ 0.3 s", more <= 0.3)
    work = "Both recorders, on 3,000 steps of 10 ms"
    peer = f"without: {wait_off:.2%}"
    bench.row(
        work, f"{wait_on:.2%} spent waiting", peer, f"{share:.2%} more", "≤ 1%", share <= 0.01
    )
