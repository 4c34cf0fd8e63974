"""Print the benchmark's table: `python -m tests.benchmarks [SECTION...]`."""

import argparse
import os
import shutil
import subprocess
import sys

from tests.benchmarks import writing  # isort: skip
from tests.benchmarks import ordinary, parameters, reading, recording, scale, viewing, watching
from tests.benchmarks.harness import SECTIONS, Bench

assert (
    writing and ordinary and parameters and reading and recording and scale and viewing and watching
)  # importing them registers their sections

parser = argparse.ArgumentParser()
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
parser.add_argument("--rounds", type=int, default=5)
parser.add_argument("--here", action="store_true", help="run in this process, as for a profile")
options = parser.parse_args()

if options.here:
    bench = Bench(options.rounds)
    try:
        for name in options.sections:
            SECTIONS[name](bench)
    finally:
        shutil.rmtree(bench.root)
else:
    print("| Work | eventio | Against | Result | Target |\n|---|---|---|---|---|", flush=True)
    quiet = {**os.environ, "TF_CPP_MIN_LOG_LEVEL": "3"}
    # A process for each section, so that none is slowed by what another imported or left behind.
    for name in options.sections or SECTIONS:
        command = [sys.executable, "-m", "tests.benchmarks", "--here", f"--rounds={options.rounds}"]
        subprocess.run([*command, name], check=True, env=quiet)
