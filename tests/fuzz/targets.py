"""What the fuzzer runs. Each target takes any bytes, and must report damage and not raise."""

import contextlib
import gzip
import io
import tempfile
import warnings
from pathlib import Path

import eventio
from eventio.showing.strict_json import to_json
from eventio.tfrecord.compression import StreamSplitter
from tests.support import NAME, ROOT, record, scanned

LIMITS = eventio.Limits(record_bytes=1 << 18)
SEPARATOR = b"|||"


def framing(data):
    def decode(chunk, bulk):
        splitter = StreamSplitter("", LIMITS, bulk=bulk)
        items = [
            x for at in range(0, len(data), chunk) for x in splitter.feed(data[at : at + chunk])
        ]
        for item in [*items, *splitter.finish()]:
            yield from (
                [item] if isinstance(item, eventio.Damage) else map(item.extent, range(len(item)))
            )

    assert list(decode(1 << 20, True)) == list(decode(37, False))


def events(data):
    """Payloads in valid frames, repeated so that the fast path takes them."""
    with tempfile.TemporaryDirectory() as folder:
        payloads = data.split(SEPARATOR)[:6]
        Path(folder, NAME).write_bytes(b"".join(map(record, payloads)) * (18 // len(payloads) + 1))
        fast, slow = scanned(folder, True, LIMITS), scanned(folder, False, LIMITS)
        assert list(map(to_json, fast)) == list(map(to_json, slow))
        for value in fast[:8]:
            _use(value)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", eventio.RestartWarning)  # which any times may bring
            eventio.load_scalars(folder, on_damage="ignore", limits=LIMITS)
        run = eventio.Logs(folder, resume="all", on_damage="ignore", limits=LIMITS)["."]
        indexed = [to_json(value) for tag in run.tags for value in run.values(tag)]
        assert sorted(indexed) == sorted(to_json(x) for x in fast if isinstance(x, eventio.Value))
        if indexed:  # or it would rightly refuse
            eventio.rewrite(
                folder, "unused", dry_run=True, thin=2, on_damage="ignore", limits=LIMITS
            )


def _use(value):
    assert repr(value)
    with contextlib.suppress(eventio.DamagedFileError):
        if isinstance(value, eventio.Audio):
            value.to_numpy()
        elif isinstance(value, eventio.RunMetadata):
            value.to_chrome_trace()
        elif isinstance(value, eventio.Graph):
            value.to_dot()
            for node in value:
                repr(dict(node.attrs))
                repr(node.remote_graph)


def memory_log(data):
    try:
        to_json(
            eventio.memory_report(eventio.read_memory_log(io.BytesIO(data), on_damage="ignore"))
        )
    except eventio.InputError as error:  # which is right for a log in UTF-16
        assert b"\0" in data and "encoding" in str(error)


def projector(data):
    with tempfile.TemporaryDirectory() as folder:
        names = "projector_config.pbtxt", "t", "m"
        for name, content in zip(names, data.split(SEPARATOR), strict=False):
            Path(folder, name).write_bytes(content)
        list(map(repr, eventio.load_embeddings(folder, on_damage="ignore")))


def golden(data):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(eventio.InputError):
        (path := Path(folder, "golden.json")).write_bytes(data)
        assert repr(eventio.diff(path, path))


TARGETS = [framing, events, memory_log, projector, golden]


def run(data):
    if data:
        TARGETS[data[0] % len(TARGETS)](data[1:])


def seeds():
    paths = sorted((ROOT / "tests/logs").rglob("*tfevents*"))
    payloads = [x for path in paths for x in eventio.tfrecord.read_records(path) if len(x) < 3000]
    framed = b"".join(map(record, payloads[:25]))
    yield from (
        b"\0" + x for x in (framed, gzip.compress(framed, mtime=0), record(framed[:200]) * 9)
    )
    yield from (b"\1" + x + SEPARATOR + payloads[2] for x in payloads)
    yield (
        b'\2__LOG_MEMORY__ MemoryLogTensorAllocation { goo.gle/debugonly kernel_name: "k" tensor {'
        b" dtype: DT_FLOAT allocation_description { allocated_bytes: 4 allocation_id: 1 } } }\n"
        b"__LOG_MEMORY__ MemoryLogRawDeallocation { allocation_id: 1 }\n"
    )
    yield (
        b'\3embeddings { tensor_name: "a:1" tensor_path: "t" metadata_path: "m"'
        b' tensor_shape: [2, 1] sprite { image_path: "m" single_image_dim: [1, 1] } }'
        b"|||1\n2\n|||a\nb\n"
    )
    yield b'\4{"loss": {"values": {"1": 2.5, "2": "NaN", "3": "nan", "5": 1e3}}}'
