"""Trees of runs, thousands of tags, and the commands, each against a load of the same logs."""

import contextlib
import functools
import itertools
import os
import time
from pathlib import Path

import numpy as np

import eventio
from eventio import proto
from eventio.cli import main
from eventio.tfrecord import RecordWriter
from tests.benchmarks import logs
from tests.benchmarks.harness import Seconds, section
from tests.benchmarks.reading import MILLION, check_total, rust_load_cycle, total

RUNS, POINTS = 20, 250_000


def tree(bench, tags=50, runs=RUNS, points=POINTS):
    names = [f"layer_{n // 5}/stat_{n % 5}" for n in range(tags)]
    logs.many_runs(folder := bench.folder(), runs, points, names)
    return folder


def command(*arguments):
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        try:
            main(list(map(str, arguments)))
        except SystemExit as end:
            assert not end.code


def rewrite(bench, folder, **options):
    with bench.scratch() as output:
        start = time.perf_counter()
        assert eventio.rewrite(folder, output, **options).kept["scalar"]
        return Seconds(time.perf_counter() - start)


@section
def trees(bench):
    for tags in 10, 50:
        folder = tree(bench, tags)
        times, results = bench.race(
            {
                "eventio": lambda folder=folder: eventio.load_scalars(folder),
                "Rust loader": lambda folder=folder: rust_load_cycle(folder),
            }
        )
        check_total(total(results["eventio"]), POINTS, RUNS)
        bench.report(f"`load_scalars`, {RUNS} runs × {POINTS:,} points, {tags} tags", times, 3)


@section
def jobs(bench):
    for resumes in 10, 1000:
        find_jobs(bench, resumes)


def find_jobs(bench, resumes):
    """10,000 runs of 200 points, of which some go on from the one before them."""
    folder = bench.root / f"{resumes} resumes"
    for number in range(10_000):
        first, path = (
            15 * (number % (10_000 // resumes) == 1),
            folder / f"trial{number // 10}/version_{number % 10}",
        )
        with RecordWriter(path / logs.NAME) as writer:
            for step, tag in itertools.product(range(first, first + 20), logs.TAGS):
                summary = proto.Summary(value=[logs.simple(tag, 1 / (step + 1))])
                now = 1.7e9 + 100 * number + step
                writer.write(
                    proto.Event(wall_time=now, step=step, summary=summary).SerializeToString()
                )
    times, tables = bench.race(
        {
            "eventio": lambda: eventio.load_scalars(folder),
            "`join=False`": lambda: eventio.load_scalars(folder, join=False),
        }
    )
    assert [len(table.trainings().runs) for table in tables.values()] == [10_000 - resumes, 10_000]
    bench.report(f"`load_scalars`, 10,000 runs with {resumes:,} resumes", times, 1.2, at_most=True)


@section
def many_tags(bench):
    works = {
        "`load_scalars`": eventio.load_scalars,
        "load and `compare`": lambda folder: eventio.load_scalars(folder).compare(),
        "load and `reduce`": lambda folder: eventio.load_scalars(folder).reduce(),
        "`rewrite`, thinning to 20": lambda folder: rewrite(bench, folder, thin=20),
    }
    for what, folders, most in (
        ("5,000 tags", {"eventio": tree(bench, 5000), "50 tags": tree(bench, 50)}, 3),
        (
            "50,000 tags",
            {
                "eventio": tree(bench, 50_000, 2, 2_500_000),
                "5,000 tags, a tenth of the points": tree(bench, 5000, 2),
            },
            15,
        ),
    ):
        for work, function in works.items():
            times, _ = bench.race(
                {x: functools.partial(function, y) for x, y in folders.items()}, 3
            )
            bench.report(f"{work}, {what}", times, most, at_most=True)


@section
def commands(bench):
    folder = tree(bench)
    for work, function, most in (
        ("load and `reduce`", lambda: eventio.load_scalars(folder).reduce(), 4),
        ("`rewrite --thin 100`", lambda: rewrite(bench, folder, thin=100), 4),
        ("`rewrite --shift-steps`", lambda: rewrite(bench, folder, shift_steps=12_000), 4),
        (
            "`rewrite --rename-tag`",
            lambda: rewrite(bench, folder, rename_tags={"layer_0/stat_0": "a"}),
            4,
        ),
        ("`cat`", lambda: command("cat", folder), 8),
    ):
        times, _ = bench.race(
            {"eventio": function, "a load": lambda: eventio.load_scalars(folder)}, 3
        )
        bench.report(f"{work}, {RUNS} runs × {POINTS:,} points", times, most, at_most=True)

    def export(count):
        with eventio.SummaryWriter(source := bench.folder()) as writer:
            for number in range(count):
                writer.add_text("ab"[number % 2], "text", 0)
        return lambda: eventio.export(source, bench.folder())

    times, _ = bench.race({"eventio": export(5000), "a tenth of them": export(500)}, 3)
    bench.report("`export` to a folder, 5,000 texts at one step", times, 15, at_most=True)


@section
def again(bench):
    with eventio.SummaryWriter(folder := bench.folder()) as writer:
        for tag in logs.TAGS:
            writer.add_series(tag, logs.numbers(MILLION // 2))
        live = eventio.Logs(folder)

        def refresh():
            for number in range(1000):
                writer.add_scalar(logs.TAGS[number % 10], 0.5)
            start = time.perf_counter()
            assert live.refresh() == ["."]
            return Seconds(time.perf_counter() - start)

        times, results = bench.race({"eventio": refresh, "a load": lambda: eventio.Logs(folder)})
    assert live.scalars() == results["a load"].scalars()
    bench.report("`Logs.refresh()`, 1,000 new points after 5,000,000", times, 100)

    images = Path(bench.folder())
    logs.write(images, logs.mostly_images(10**9))
    for what, load, folder in (
        (f"`load_scalars`, {RUNS} runs × {POINTS:,} points", eventio.load_scalars, tree(bench)),
        ("`ls`, 1 GB of images", eventio.ls, images),
    ):
        cached = functools.partial(load, folder, cache=bench.folder())
        times, results = bench.race(
            {"eventio": cached, "with none": functools.partial(load, folder)}
        )
        np.testing.assert_equal(*results.values())
        bench.report(f"{what}, from the cache", times, 10)
