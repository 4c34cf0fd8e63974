"""eventio's readers against tbparse, TensorFlow and TensorBoard's Rust loader."""

import re
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import crc32c
import numpy as np

import eventio
from tests.benchmarks import logs
from tests.benchmarks.harness import Seconds, duration, in_new_process, section

MILLION = 1_000_000
MANY_TAGS = [f"layer_{n // 5}/stat_{n % 5}" for n in range(5000)]


def total(table):
    return sum(map(len, table.values())), sum(x.values.sum() for x in table.values())


def check_total(found, count, runs=1):
    expected = count * runs, logs.numbers(count).sum(dtype=float) * runs
    np.testing.assert_allclose(found, expected, 1e-9)


def rust_load_cycle(folder):
    import tensorboard_data_server

    command = [
        tensorboard_data_server.server_binary(),
        "--logdir",
        folder,
        "--reload",
        "once",
        "-v",
    ]
    command += ["--host", "127.0.0.1", "--port", "0", "--die-after-stdin"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as server:
        try:
            for line in server.stderr:
                if match := re.search(r"Finished load cycle \(([\d.]+)(m?)s\)", line):
                    return Seconds(float(match[1]) / (1000 if match[2] else 1))
        finally:
            server.kill()
    raise RuntimeError("the data server reported no load cycle")


def against_tbparse(bench, work, setting, folder, count, runs, target):
    sys.modules.setdefault("tensorflow", None)  # tbparse would read through it
    import tbparse

    contestants = {
        "eventio": lambda: eventio.load_scalars(folder),
        "tbparse": lambda: tbparse.SummaryReader(folder, event_types={"scalars"}).scalars,
    }
    contestants["eventio"]()
    times, results = bench.race(contestants, rounds=3, warm=False)
    check_total(total(results["eventio"]), count, runs)
    check_total((len(results["tbparse"]), results["tbparse"].value.sum()), count, runs)
    bench.report(work + setting, times, target)


@section
def tbparse_beside_tensorflow(bench):
    """Where TensorFlow is installed, tbparse borrows its compiled record reader and is faster."""
    import tensorflow  # noqa: F401

    tbparse(bench, ", tbparse beside TensorFlow")


@section
def tbparse(bench, setting=""):
    logs.write(folder := bench.folder(), logs.plain(MILLION))
    against_tbparse(
        bench, "`load_scalars`, 1,000,000 points, 10 tags", setting, folder, MILLION, 1, 100
    )
    logs.many_runs(folder := bench.folder(), 2000, 200)
    against_tbparse(
        bench, "`load_scalars`, 2,000 runs of 200 points", setting, folder, 200, 2000, 20
    )


@section
def compat(bench):
    sys.modules.setdefault("tensorflow", None)
    import pandas
    import tbparse
    from tensorboard.backend.event_processing import event_accumulator

    def points(module):
        accumulator = module.EventAccumulator(folder, module.STORE_EVERYTHING_SIZE_GUIDANCE)
        return [accumulator.Scalars(tag) for tag in accumulator.Reload().Tags()["scalars"]]

    def race(work, peer, module, read):
        contestants = {"eventio": lambda: read(eventio.compat), peer: lambda: read(module)}
        contestants["eventio"]()
        times, results = bench.race(contestants, rounds=3, warm=False)
        bench.report(work, times, 20)
        return results.values()

    def frames(work, **shape):
        def read(module):
            return module.SummaryReader(folder, **shape).scalars

        pandas.testing.assert_frame_equal(*race(work, "tbparse", tbparse, read))

    logs.write(folder := bench.folder(), logs.plain(500_000))
    work = "`compat.EventAccumulator`, all of 500,000 points"
    ours, theirs = race(work, "TensorBoard's", event_accumulator, points)
    assert [list(map(vars, x)) for x in ours] == [list(map(vars, x)) for x in theirs]
    del ours, theirs
    frames("`compat.SummaryReader`, the same file")
    logs.many_runs(folder := bench.folder(), 100, 2000)
    frames("The same, 100 runs of 2,000 points, pivoted", pivot=True, extra_columns={"dir_name"})


@section
def loaders(bench):
    import tensorflow as tf

    path = logs.write(folder := bench.folder(), logs.plain(MILLION))
    ours = {"eventio": lambda: eventio.load_scalars(folder)}
    times, _ = bench.race({**ours, "Rust loader": lambda: rust_load_cycle(folder)})
    bench.report("`load_scalars`, 1,000,000 points, 10 tags", times, 3)

    def typed():
        characters = steps = values = 0
        for value in eventio.read(path):
            characters, steps, values = (
                characters + len(value.tag),
                steps + value.step,
                values + value.value,
            )
        return characters, steps, values

    def iterated():
        characters = steps = values = 0
        for event in tf.compat.v1.train.summary_iterator(str(path)):
            for value in event.summary.value:
                characters, steps = characters + len(value.tag), steps + event.step
                values += value.simple_value
        return characters, steps, values

    times, results = bench.race({"eventio": typed, "`summary_iterator`": iterated})
    assert results["eventio"] == results["`summary_iterator`"]
    bench.report("`read`, the same file, as typed values", times, 2)


@section
def aligning(bench):
    folder, rng = Path(bench.folder()), np.random.default_rng(0)
    for seed in range(100):
        with eventio.SummaryWriter(folder / str(seed)) as writer:
            steps = rng.integers(1, 200, 100_000).cumsum()
            writer.add_series("return", steps + 0.0, steps)
    table = eventio.load_scalars(folder)
    times, results = bench.race(
        {"eventio": lambda: table.reduce(grid=1000), "load": lambda: eventio.load_scalars(folder)}
    )
    result = results["eventio"]["all", "return"]
    np.testing.assert_allclose(result.mean, result.x, 1e-6)
    work = "`reduce`, 100 runs of 100,000 misaligned points, onto 1,000"
    bench.report(work, times, 1, at_most=True)


@section
def real_logs(bench):
    logs.write(plain := bench.folder(), logs.plain(MILLION))
    for work, events in {
        "TF2 tensors with repeated metadata": logs.tensors(MILLION),
        "10 values in each event": logs.grouped(MILLION),
        "between histograms and images": logs.among_media(MILLION),
        "5,000 values in each event": logs.grouped(MILLION, MANY_TAGS),
        "5,000 tags": logs.plain(MILLION, MANY_TAGS),
    }.items():
        logs.write(folder := bench.folder(), events)
        times, results = bench.race(
            {
                "eventio": lambda folder=folder: eventio.load_scalars(folder),
                "the plain case": lambda: eventio.load_scalars(plain),
            }
        )
        check_total(total(results["eventio"]), MILLION)
        bench.report(f"`load_scalars`, {work}", times, 3, at_most=True)


@section
def image_log(bench):
    path = logs.write(bench.folder(), logs.mostly_images(10**9))

    def checksum():
        crc = 0
        with path.open("rb", buffering=0) as stream:
            while chunk := stream.read(1 << 20):
                crc = crc32c.crc32c(chunk, crc)

    times, results = bench.race(
        {"eventio": lambda: eventio.load_scalars(path), "read and crc32c": checksum}
    )
    check_total(total(results["eventio"]), 20_000)
    bench.report("scalars out of a 1 GB log of images", times, 2, at_most=True)


@section
def memory(bench):
    for count in (MILLION, 10 * MILLION):
        path, output = str(logs.repeated(bench.folder(), count)), bench.folder()
        log_all = f"w = SummaryWriter({output!r})\n"
        log_all += f"for step in range({count}): w.add_scalar('a', 0.5, step)"
        for work, code, limit in (
            ("`read`", f"assert sum(1 for _ in read({path!r})) == {count}", 64),
            ("`load_scalars`", f"table = load_scalars({path!r})", 64 + 2 * 24 * count // MILLION),
            ("`rewrite`", f"rewrite({path!r}, {bench.folder()!r}, drop_tags='*_3')", 100),
            ("`add_scalar`", log_all, 4),
        ):
            seconds, size = in_new_process(code)
            result = f"{size:.0f} MB above idle"
            bench.row(
                f"{work}, {count:,} points",
                duration(seconds),
                "",
                result,
                f"≤ {limit} MB",
                size <= limit,
            )


_LOAD_AND_WRITE = """
import sys, eventio, pyarrow.csv, pyarrow.parquet
table = eventio.load_scalars(sys.argv[1]).to_arrow()
write = pyarrow.csv.write_csv if sys.argv[2].endswith("csv") else pyarrow.parquet.write_table
write(table, sys.argv[2])
"""


@section
def export(bench):
    path = str(logs.repeated(bench.folder(), 10 * MILLION))
    for suffix in ("parquet", "csv"):
        ours, theirs = (Path(bench.folder(), f"out.{suffix}") for _ in range(2))
        commands = {
            "eventio": ["-m", "eventio", "export", path, "--output", ours, "--force"],
            "load, then pyarrow": ["-c", _LOAD_AND_WRITE, path, theirs],
        }
        times, _ = bench.race(
            {
                name: lambda x=arguments: subprocess.run(
                    [sys.executable, *x], check=True, capture_output=True
                )
                for name, arguments in commands.items()
            },
            rounds=3,
        )
        assert ours.read_bytes() == theirs.read_bytes()
        bench.report(f"`eventio export`, 10,000,000 points to .{suffix}", times, 3, at_most=True)


@section
def cluster(bench):
    for count in (200, 2000):
        logs.many_runs(folder := bench.folder(), 10_000, count)
        with ProcessPoolExecutor(2) as pool:
            times, results = bench.race(
                {
                    "eventio": lambda x=folder, pool=pool: eventio.load_scalars(x, executor=pool),
                    "one process": lambda x=folder: eventio.load_scalars(x),
                },
                rounds=3,
            )
        assert total(results.pop("eventio")) == total(results.pop("one process"))
        bench.report(f"`load_scalars`, 10,000 runs of {count:,} points, 2 processes", times, 1.6)
