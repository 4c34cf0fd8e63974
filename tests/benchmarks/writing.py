"""eventio's writer against torch's and tensorboardX's."""

import functools
import math
import subprocess
import sys
import time

import numpy as np

import eventio
from tests.benchmarks import logs
from tests.benchmarks.harness import Seconds, section


def race(bench, work, ours=None, through="flush", peers=("torch", "tensorboardX")):
    """The times, and the folder that each writer left. Only eventio's `close` waits for fsync."""
    sys.modules.setdefault("tensorflow", None)  # torch's writer would write through it
    import tensorboardX
    from torch.utils import tensorboard

    def contestant(writer_class, work):
        folder = bench.folder()
        writer = writer_class(folder)
        start = time.perf_counter()
        own_time = work(writer)
        getattr(writer, through)()
        elapsed = time.perf_counter() - start
        writer.close()
        folders[writer_class.__module__.partition(".")[0]] = folder
        return own_time or Seconds(elapsed)

    folders = {}
    classes = {"torch": tensorboard.SummaryWriter, "tensorboardX": tensorboardX.SummaryWriter}
    times, _ = bench.race(
        {
            "eventio": ours or functools.partial(contestant, eventio.SummaryWriter, work),
            **{name: functools.partial(contestant, classes[name], work) for name in peers},
        },
    )
    return times, folders


def agree(folders, summarise, tolerance=0):
    ours, *others = ([summarise(x) for x in eventio.read(folder)] for folder in folders.values())
    for other in others:
        np.testing.assert_allclose(np.array(ours, float), np.array(other, float), 0, tolerance)


@section
def scalars_beside_tensorflow(bench):
    """Where TensorFlow is installed, torch's writer borrows its buffered files and is faster."""
    import tensorflow  # noqa: F401

    scalars(bench, ", torch beside TensorFlow")


@section
def scalars(bench, setting=""):
    count = 50_000
    points = list(logs.points(count))

    def add_each(writer):
        for step, tag, value in points:
            writer.add_scalar(tag, value, step)

    times, folders = race(bench, add_each, through="close")
    agree(folders, lambda x: (x.step, x.value))
    bench.report(f"`add_scalar`, 10 tags{setting}", times, 20, per=count)
    peers = {name: [x / count for x in times[name]] for name in ("torch", "tensorboardX")}

    def ours(work, count):
        def contestant():
            with eventio.SummaryWriter(folder := bench.folder()) as writer:
                work(writer)
            return folder

        times, results = bench.race({"eventio": contestant})
        table = eventio.load_scalars(results["eventio"])
        total = sum(series.values.sum() for series in table.values())
        np.testing.assert_allclose(total, logs.numbers(count).sum(dtype=float), 1e-9)
        return {"eventio": [x / count for x in times["eventio"]], **peers}

    rows = [
        dict(zip(logs.TAGS, x, strict=True)) for x in logs.numbers(500_000).reshape(-1, 10).tolist()
    ]
    times = ours(lambda writer: [writer.log(row, step) for step, row in enumerate(rows)], 500_000)
    bench.report(f"`log` of 10 scalars, per value{setting}", times, 80)
    curve, steps = logs.numbers(1_000_000), np.arange(1_000_000)
    times = ours(lambda writer: writer.add_series("loss", curve, steps), 1_000_000)
    bench.report(f"`add_series` of 1,000,000 points, per value{setting}", times, 200)


@section
def other_scalars(bench):
    import torch

    count = 20_000
    points = list(logs.points(count))
    for what, to_value, to_step in (
        ("a torch tensor", torch.tensor, int),
        ("a NumPy number", np.float32, int),
        ("a large integer", lambda x: 2**33 + int(x * 1e9), int),
        ("NaN", lambda x: math.nan, int),
        ("a float at a NumPy step", float, np.int64),
        ("a float with no step", float, lambda step: None),
    ):
        arguments = [(tag, to_value(value), to_step(step)) for step, tag, value in points]

        def add_each(writer, arguments=arguments):
            for tag, value, step in arguments:
                writer.add_scalar(tag, value, step)

        times, folders = race(bench, add_each, through="close", peers=["torch"])
        agree(folders, lambda x: np.float32(x.value))
        bench.report(f"`add_scalar` of {what}", times, 14, per=count)


@section
def cuda(bench):
    """A training that logs its loss at each step. It needs a GPU."""
    import torch

    if not torch.cuda.is_available():
        return
    layers = [x for _ in range(12) for x in (torch.nn.Linear(1024, 1024), torch.nn.GELU())]
    model, steps = torch.nn.Sequential(*layers).cuda(), 200
    optimizer, batch = torch.optim.AdamW(model.parameters()), torch.randn(4096, 1024, device="cuda")

    def train(name, number):
        with eventio.SummaryWriter(bench.folder(), background=True) as writer:
            in_call = 0
            for step in range(steps):
                optimizer.zero_grad()
                (loss := model(batch).square().mean()).backward()
                optimizer.step()
                start = time.perf_counter()
                writer.add_scalar("loss", number(loss), step)
                in_call += time.perf_counter() - start
        stalls[name].append(in_call)

    ways = {"eventio": lambda loss: loss, "`.item()`": torch.Tensor.item}
    stalls = {name: [] for name in ways}
    times, _ = bench.race({x: functools.partial(train, x, y) for x, y in ways.items()})
    bench.report("a CUDA scalar with `background=True`, in the call", stalls, 1, per=steps)
    bench.report("the whole training step", times, 1, per=steps)


def calls(method, value, count):
    def work(writer):
        for step in range(count):
            getattr(writer, method)("tag", value, step)

    return work


@section
def histograms(bench):
    for size, count, target in ((1_000_000, 30, 5), (1000, 2000, 8)):
        values = np.random.default_rng(0).normal(size=size).astype(np.float32)
        times, folders = race(bench, calls("add_histogram", values, count))
        agree(folders, lambda x: (x.min, x.max, x.counts.sum(), x.sum, x.sum_squares), 1e-4)
        bench.report(f"`add_histogram`, {size:,} float32", times, target, per=count)


def photograph():
    import matplotlib.cbook
    import PIL.Image

    with matplotlib.cbook.get_sample_data("grace_hopper.jpg") as file:
        pixels = np.asarray(PIL.Image.open(file))[:512, :512]
    return np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32) / 255


def noisy_gradient():
    y, x = np.mgrid[:512, :512] / 512
    smooth = np.stack([0.5 + 0.4 * np.sin(6 * x + k) * np.cos(4 * y - k) for k in range(3)])
    noise = np.random.default_rng(0).normal(0, 0.01, smooth.shape)
    return (smooth + noise).clip(0, 1).astype(np.float32)


@section
def images(bench):
    count = 10
    for name, pixels in (("a photograph", photograph()), ("a noisy gradient", noisy_gradient())):
        times, folders = race(bench, calls("add_image", pixels, count))
        agree(folders, lambda x: x.to_numpy(), 1)  # the peers truncate where we round
        bench.report(f"`add_image`, 3×512×512 float, {name}", times, 3, per=count)
        ours, *peers = (len(next(eventio.read(x)).data) for x in folders.values())
        result = f"{ours / min(peers) - 1:+.1%}"
        bench.row(
            "its size",
            f"{ours:,} B",
            f"{min(peers):,} B",
            result,
            "≤ +10%",
            ours <= 1.1 * min(peers),
        )

    def in_caller(writer):
        start = time.perf_counter()
        calls("add_image", pixels, count)(writer)
        return Seconds(time.perf_counter() - start)

    def ours():
        with eventio.SummaryWriter(bench.folder(), background=True) as writer:
            return in_caller(writer)

    pixels = photograph()
    times, _ = race(bench, in_caller, ours)
    bench.report("the photograph with `background=True`, in the caller", times, 30, per=count)


@section
def audio(bench):
    count = 50
    wave = np.sin(np.arange(441_000, dtype=np.float32) / 20) * 0.8
    times, folders = race(bench, calls("add_audio", wave, count))
    agree(folders, lambda x: x.to_numpy()[:5000], 1 / 16000)
    bench.report("`add_audio`, 10 s", times, 4, per=count)


@section
def startup(bench):
    def process(code):
        return lambda: subprocess.run([sys.executable, "-c", code, bench.folder()], check=True)

    log_one = "import eventio, sys; eventio.SummaryWriter(sys.argv[1]).add_scalar('a', 1.0, 0)"
    times, _ = bench.race(
        {"eventio": process(log_one), "`import numpy`": process("import numpy")}, 21
    )
    bench.report("a new process: import, log one scalar, exit", times, 1.3, at_most=True)
