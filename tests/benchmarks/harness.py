"""Timing eventio and its peers in turn."""

import gc
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SECTIONS = {}


def section(function):
    SECTIONS[function.__name__] = function
    return function


class Seconds(float):
    """A time that the work measured itself, in place of the time around the call."""


class Bench:
    def __init__(self, rounds):
        self.rounds = rounds
        self.root = Path(tempfile.mkdtemp(prefix="eventio-bench-"))

    def folder(self):
        return tempfile.mkdtemp(dir=self.root)

    def scratch(self):
        return tempfile.TemporaryDirectory(dir=self.root)

    def race(self, contestants, rounds=None, warm=True):
        """Each one's times, taken in turn, and its last result."""
        times, results = {name: [] for name in contestants}, {}
        for round_ in range(-warm, rounds or self.rounds):
            for name, work in contestants.items():
                results[name] = None
                gc.collect()
                start = time.perf_counter()
                results[name] = result = work()
                elapsed = time.perf_counter() - start
                if round_ >= 0:
                    times[name].append(result if isinstance(result, Seconds) else elapsed)
        return times, results

    def report(self, work, times, target, *, at_most=False, per=1, ours="eventio"):
        """The median over rounds of the ratio to the fastest peer."""
        peers = {name: values for name, values in times.items() if name != ours}
        peer = min(peers, key=lambda name: statistics.median(peers[name]))
        ratio = statistics.median(a / b for a, b in zip(peers[peer], times[ours], strict=True))
        figure = 1 / ratio if at_most else ratio
        self.row(
            work,
            duration(statistics.median(times[ours]) / per),
            f"{peer}: {duration(statistics.median(peers[peer]) / per)}",
            f"{figure:.3g}× {'its time' if at_most else 'faster'}",
            f"{'≤' if at_most else '≥'} {target}×",
            figure <= target if at_most else figure >= target,
        )

    def row(self, work, ours, peer, result, target, met):
        print(f"| {work} | {ours} | {peer} | {result} | {target}{'' if met else ', MISSED'} |")
        sys.stdout.flush()


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


_MEASURED = """
import sys, time, eventio, numpy
from eventio import SummaryWriter, load_scalars, read, rewrite

def kilobytes(field):
    return int(next(x for x in open("/proc/self/status") if x.startswith(field)).split()[1])

idle, start = kilobytes("VmRSS"), time.perf_counter()
exec(sys.argv[1])
print(time.perf_counter() - start, max(kilobytes("VmHWM") - idle, 0) * 1024 / 1e6)
"""


def in_new_process(code):
    """Seconds, and peak megabytes above the process as it idled after its imports."""
    output = subprocess.check_output([sys.executable, "-c", _MEASURED, code], text=True)
    return tuple(map(float, output.split()))
