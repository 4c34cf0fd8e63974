"""Helpers for making and inspecting logs without eventio's own writer or framing."""

import contextlib
import functools
import inspect
import os
import shutil
import socket
import struct
import subprocess
import sys
import textwrap
import time
import warnings
from pathlib import Path

import crc32c
import numpy as np
import pytest

import eventio
from eventio import proto

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("EVENTIO_SHARED", ROOT.parent / "shared"))
NAME = "events.out.tfevents.1700000000.host"
UNREADABLE_TO_PEERS = "scala-wrong-framing", "smdebug-constant-crc"  # folders of the corpus

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or resource limits")


def cases(core, full):
    """Parameters for a test: some for every run, and the others under the mark `full`."""
    rows = (x if isinstance(x, tuple) else (x,) for x in full if x not in core)
    return [*core, *(pytest.param(*row, marks=pytest.mark.full) for row in rows)]


def examples(*strategies, core, full):
    """As `given`, with a few examples in the core tests and many under the mark `full`."""
    import hypothesis  # which the benchmarks and the fuzzer do without

    def decorate(test):
        given = hypothesis.given(*strategies)

        @functools.wraps(test)
        def run(max_examples, **fixtures):
            hypothesis.settings(max_examples=max_examples)(given(test))(**fixtures)

        names = ["max_examples", *inspect.signature(test).parameters][: -len(strategies)]
        run.__signature__ = inspect.Signature(
            [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
        )
        return pytest.mark.parametrize("max_examples", cases([core], [full]))(run)

    return decorate


def checksum(data):
    crc = crc32c.crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def header(length):
    return struct.pack("<Q", length) + checksum(struct.pack("<Q", length))


def record(payload):
    payload = payload if isinstance(payload, bytes) else payload.SerializeToString()
    return header(len(payload)) + payload + checksum(payload)


def write_log(folder, events, name=NAME):
    path = Path(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(map(record, events)))
    return path


def event(step, *values, time=1.0):
    return proto.Event(wall_time=time, step=step, summary=proto.Summary(value=values))


def scalar(tag, step, value, time=1.0):
    return event(step, proto.Summary.Value(tag=tag, simple_value=value), time=time)


def start(step, time):
    return proto.Event(wall_time=time, step=step, session_log=proto.SessionLog(status="START"))


def tensor(tag, dtype, shape=(), plugin=None, content=b"", **fields):
    value = proto.Summary.Value(tag=tag, tensor=proto.TensorProto(dtype=dtype, **fields))
    for size in shape:
        value.tensor.tensor_shape.dim.add(size=size)
    if plugin:
        value.metadata.plugin_data.plugin_name = plugin
        value.metadata.plugin_data.content = content
    return value


def read_all(path, **options):
    """The values and the damage."""
    damage = []
    return list(eventio.read(path, on_damage=damage.append, **options)), damage


def steps_in(path, **options):
    return [
        value.step for value in eventio.read(path, kinds="scalar", on_damage="raise", **options)
    ]


def event_files(folder):
    return sorted(Path(folder).glob("*tfevents*"))


@contextlib.contextmanager
def warns_once(match):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    messages = [str(x.message) for x in caught if issubclass(x.category, eventio.EventIOWarning)]
    assert len(messages) == 1, messages
    assert match in messages[0]


def python(code, *arguments, check=True, **options):
    """Run code in a new interpreter, with the arguments as `args`."""
    source = "import os, sys, eventio; args = sys.argv[1:]\n" + textwrap.dedent(code)
    command = [sys.executable, "-c", source, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert not (check and done.returncode), done.stderr
    return done


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def tool(name, package):
    """A program from the system, or from where .ci/run puts it."""
    folders = os.pathsep.join([os.environ["PATH"], "/usr/sbin", f"{ROOT}/.tools/{package}/bin"])
    return shutil.which(name, path=folders) or pytest.skip(
        f"no {name}; .ci/run shows how to get it"
    )


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]


def log_every_method(writer, array=np.asarray):
    """Calls that torch's writer and ours both take. `array` makes each tensor."""
    rng = np.random.default_rng(0)

    def pixels(*shape):
        return array(rng.integers(0, 256, shape, np.uint8))

    writer.add_hparams({"lr": 0.25, "optimizer": "adam"}, {"final": 0.5}, run_name="trial")
    for step in range(3):
        writer.add_scalar("loss", 1 / (step + 1), step)
        writer.add_scalar("tensor_loss", step / 4, step, new_style=True)
        writer.add_scalars("pair", {"a": step, "b": -step}, step)
        writer.add_histogram("weights", array(rng.normal(size=200)), step, bins="tensorflow")
    writer.add_histogram_raw("raw", 0.5, 2.5, 6, 10, 20, [1, 2, 3], [1, 2, 3], 0)
    writer.add_image("image", pixels(3, 24, 32), 0)
    writer.add_images("grid", pixels(10, 3, 8, 8), 0)
    writer.add_image_with_boxes("boxes", pixels(3, 24, 32), array(np.float32([[4, 4, 20, 16]])), 0)
    writer.add_audio("tone", array(np.sin(np.arange(800) / 5)), 0, 8000)
    writer.add_text("note", "some **bold** words", 0)
    scores = rng.random(100)
    writer.add_pr_curve("pr", array(scores + rng.normal(0, 0.3, 100) > 0.5), array(scores), 0)
    writer.add_pr_curve_raw("pr_raw", *(array(rng.random(5)) for _ in range(6)), 0, 5)
    vertices = np.float32([[[1, 1, 1], [-1, -1, 1], [1, -1, -1], [-1, 1, -1]]])
    faces = np.int32([[[0, 2, 3], [0, 3, 1], [0, 1, 2], [1, 3, 2]]])
    writer.add_mesh("shape", array(vertices), pixels(1, 4, 3), array(faces), global_step=0)
    writer.add_custom_scalars({"fit": {"losses": ["Multiline", ["loss", "tensor_loss"]]}})
    thumbnails = array(rng.random((30, 3, 4, 4)))
    writer.add_embedding(array(rng.normal(size=(30, 5))), list(range(30)), thumbnails, 0)


def scanned(path, fast, limits=eventio.Limits()):  # noqa: B008
    """Values and damage in the order they came, with or without the fast path."""
    from eventio.loading.discovery import Source
    from eventio.loading.options import ReadOptions
    from eventio.loading.picking import Picker
    from eventio.loading.scanning.templates import Templates
    from eventio.loading.streaming import value_groups
    from eventio.model.selection import Selection

    items, source = [], Source(ReadOptions(path, limits=limits))
    runs, picker = source.select(bool, source.runs(items.append)), Picker(Selection(), items.append)
    for group in value_groups(runs, picker, items.append, limits, Templates() if fast else None):
        items.extend(group)
    return items


def comparable(folder):
    """What a log says, whichever forms carry it."""

    def content(x):
        if x.kind in ("image", "audio"):
            return x.index, np.round(x.to_numpy().astype(float), 3).tolist()
        if x.kind == "histogram":
            return x.counts.tolist(), np.round(x.edges, 4).tolist()
        if x.kind == "tensor":
            return x.array.tolist()
        return x.values if x.kind == "hparams" else repr(x)

    return [(x.run, x.tag, x.kind, x.step, content(x)) for x in eventio.read(folder)]


def table_of(hparams=None, **runs):
    """Each run is the values and steps of the tag "y", or a dict of such by tag."""
    curves = [
        eventio.Series(run, tag, np.array(steps), np.array(values, float), np.array(steps, float))
        for run, tags in runs.items()
        for tag, (values, steps) in (tags if isinstance(tags, dict) else {"y": tags}).items()
    ]
    return eventio.ScalarTable(curves, hparams or {}, 0)
