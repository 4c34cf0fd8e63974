"""A real S3 server on loopback: SeaweedFS."""

import contextlib
import json
import queue
import re
import shutil
import subprocess
import threading
import warnings
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter
from eventio.storage.remote import RemoteStore
from tests.support import NAME, free_ports, python, record, scalar, steps_in, tool, wait_for

pytestmark = pytest.mark.full

KEY, SECRET = "dummy-key", "dummy-secret"


class Server:
    def __init__(self, binary, folder):
        names = [
            f"{part}.port{kind}"
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        ]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        identity = {
            "name": "test",
            "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        self.command = [
            *(binary, "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"),
            *(
                "-ip=127.0.0.1",
                "-ip.bind=127.0.0.1",
                "-master.telemetry=false",
                "-master.peers=none",
            ),
            *("-s3.port.iceberg=0", "-volume.preStopSeconds=0", "-volume.minFreeSpace=0"),
            *("-master.volumeSizeLimitMB=64", "-volume.max=40"),
            *(f"-{name}={port}" for name, port in ports.items()),
        ]
        self.folder = folder
        self.options = {
            "key": KEY,
            "secret": SECRET,
            "endpoint_url": f"http://127.0.0.1:{ports['s3.port']}",
            "client_kwargs": {"region_name": "us-east-1"},
            "config_kwargs": {"retries": {"max_attempts": 0}, "proxies": {}},
        }

    def start(self):
        import s3fs

        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self.command, cwd=self.folder, **quiet)
        self.fs = s3fs.S3FileSystem(**self.options, skip_instance_cache=True)

        def ready():
            assert self.process.poll() is None, "SeaweedFS has exited"
            with contextlib.suppress(Exception):
                self.fs.makedirs("logs", exist_ok=True)
                return self.fs.pipe("logs/ready", b"x") or True

        wait_for(ready, 120)

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    server = Server(tool("weed", "seaweedfs"), tmp_path_factory.mktemp("s3"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        try:
            server.start()
            yield server
        finally:
            server.stop()


def test_server_stopped_mid_run(s3):
    url, options = "s3://logs/outage", {"storage_options": s3.options}
    with (
        warnings.catch_warnings(record=True) as caught,
        SummaryWriter(url, flush_secs=0.2, **options) as writer,
    ):
        warnings.simplefilter("always")
        writer.add_series("a", np.ones(20_000))
        writer.sync()
        s3.stop()
        try:
            for _ in range(200):
                writer.add_series("a", np.ones(100))
                writer.flush()
            wait_for(lambda: any("retried" in str(x.message) for x in caught))
        finally:
            s3.start()
        writer.add_scalar("a", 1)
    assert steps_in(url, **options) == list(range(40_001))
    assert not any(SECRET in str(x.message) or KEY in str(x.message) for x in caught)


def test_more_than_a_thousand_objects(s3):
    s3.fs.pipe(
        {f"logs/many/run{n}/{NAME}": record(scalar("a", n, 1)) for n in range(1100)}, batch_size=16
    )
    with ProcessPoolExecutor(2) as pool:
        for executor in (None, pool):
            table = eventio.load_scalars(
                "s3://logs/many", storage_options=s3.options, executor=executor
            )
            assert [series.steps.item() for series in table.values()] == list(range(1100))


def test_follow_sees_through_the_listing_cache(s3):
    url, options, found = "s3://logs/live", {"storage_options": s3.options}, queue.Queue()
    with SummaryWriter(url, **options) as writer:
        writer.sync()
        with eventio.read(url, follow=True, **options) as stream:
            threading.Thread(
                target=lambda: [found.put(x.step) for x in stream], daemon=True
            ).start()
            for step in range(3):
                writer.add_scalars("a", {"x": 1}, step) if step == 2 else writer.add_scalar(
                    "a", 1, step
                )
                writer.sync()
                assert found.get(timeout=30) == step


def test_exit_without_close_then_the_command(s3, cli):
    code = """
        import json
        writer = eventio.SummaryWriter("s3://logs/exit", storage_options=json.loads(args[0]))
        writer.sync()
        writer.add_scalar("a", 0.5, 7)
        raise RuntimeError
    """
    assert "Warning" not in python(code, json.dumps(s3.options), check=False).stderr
    texts = {key: x if isinstance(x, str) else json.dumps(x) for key, x in s3.options.items()}
    flags = [f"--storage-option={key}={text}" for key, text in texts.items()]
    assert cli("cat", "s3://logs/exit", *flags) == (0, ".\ta\t7\t0.5\n", "")
    code, _, err = cli("cat", "s3://logs/exit", *flags, "--storage-option=secret=wrong-secret")
    assert (code, "wrong-secret" in err, KEY in err, "s3://logs/exit" in err) == (
        1,
        False,
        False,
        True,
    )


@pytest.mark.parametrize("when", ["thread", "new thread", "atexit", "child", "finalizer"])
def test_after_the_main_thread_has_ended(s3, when):
    code = """
        import atexit, json, multiprocessing, threading
        url, options, when = args[0], json.loads(args[1]), args[2]

        def log():
            threading.main_thread().join() if "thread" in when else None
            own = writer or eventio.SummaryWriter(url, storage_options=options)
            for step in range(3):
                own.add_scalar("a", 1)

        class Finalized:
            def __del__(self):
                log()

        if when == "atexit":
            atexit.register(log)  # before ours, so it runs after it
        writer = when != "new thread" and eventio.SummaryWriter(url, storage_options=options)
        if "thread" in when:
            threading.Thread(target=log).start()
        elif when == "child":
            multiprocessing.get_context("fork").Process(target=log).start()
        elif when == "finalizer":
            finalized = Finalized()
    """
    url = f"s3://logs/late/{when}"
    named = s3.options | {
        "endpoint_url": s3.options["endpoint_url"].replace("127.0.0.1", "localhost")
    }
    errors = python(code, url, json.dumps(named), when).stderr
    if when == "finalizer":  # no upload can be made, so the message names the spool
        spool = re.search("missing is in (.*): copy", errors)[1]
        assert steps_in(spool) == [0]
        shutil.rmtree(spool)
    else:
        assert (steps_in(url, storage_options=s3.options), errors) == ([0, 1, 2], "")


def test_folder_markers_and_a_cache_in_front(s3):
    options = {"storage_options": s3.options}
    for key in ("marked/", "marked/a/", "empty/"):
        s3.fs.call_s3("put_object", Bucket="logs", Key=key, Body=b"")
    s3.fs.pipe(f"logs/marked/a/{NAME}", record(scalar("a", 7, 1)))
    eventio.rewrite("s3://logs/marked", "s3://logs/empty", **options)
    for url in ("s3://logs/marked", "s3://logs/empty", "simplecache::s3://logs/empty"):
        assert steps_in(url, **options) == [7]


def test_an_empty_object_named_like_the_folder(monkeypatch):
    """SeaweedFS keeps a tree, in which the two cannot both be. moto keeps keys, as S3 does."""
    import s3fs
    from moto.server import ThreadedMotoServer

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    (port,) = free_ports(1)
    options = {"key": KEY, "secret": SECRET, "endpoint_url": f"http://127.0.0.1:{port}"}
    (server := ThreadedMotoServer("127.0.0.1", port, verbose=False)).start()
    try:
        (fs := s3fs.S3FileSystem(**options)).mkdir("logs")
        for key in ("runs", "runs/a", "out/"):
            fs.call_s3("put_object", Bucket="logs", Key=key, Body=b"")
        fs.pipe(f"logs/runs/a/{NAME}", record(scalar("a", 7, 1)))
        eventio.rewrite("s3://logs/runs", "s3://logs/out", storage_options=options)
        assert eventio.load_scalars("s3://logs/out", storage_options=options).runs == ["a"]
    finally:
        server.stop()


def test_a_second_load_with_the_cache_fetches_no_log_bytes(s3, tmp_path):
    url, options = "s3://logs/cached", {"storage_options": s3.options}
    for run, first in (("a", 0), ("a", 30_000), ("b", 0)):
        with SummaryWriter(f"{url}/{run}", purge_step=first, **options) as writer:
            writer.add_series("y", np.ones(40_000), np.arange(first, first + 40_000))

    def load():
        with mock.patch.object(
            RemoteStore, "fetch", autospec=True, side_effect=RemoteStore.fetch
        ) as fetch:
            table = eventio.load_scalars(url, cache=tmp_path, **options)
        assert table == eventio.load_scalars(url, **options)
        return [(x.args[2], x.args[3]) for x in fetch.call_args_list]

    assert load()
    assert load() == []
    largest = max(s3.fs.ls("logs/cached/b", detail=True, refresh=True), key=lambda x: x["size"])
    s3.fs.pipe(largest["name"], s3.fs.cat(largest["name"]) + record(scalar("y", 40_000, 2)))
    assert min(start for start, size in load() if size > 2048) == largest["size"]


def test_a_caching_layer_follows_a_growing_object(s3, tmp_path):
    options = {"storage_options": s3.options | {"cache_storage": str(tmp_path)}}
    for steps in [1], [1, 2], [3, 4]:
        s3.fs.pipe(f"logs/grows/{NAME}", b"".join(record(scalar("a", x, 1)) for x in steps))
        assert steps_in("simplecache::s3://logs/grows", **options) == steps


def test_a_failed_rewrite_to_a_name_with_brackets(s3, sweep):
    s3.fs.pipe("logs/failed/out1/other", b"x")  # which the name matches as a glob
    upload = RemoteStore.upload

    def fail_late(store, local_path, path):
        upload(store, local_path, path)
        if "seed3" in path:
            raise eventio.StorageError("no answer")

    with mock.patch.object(RemoteStore, "upload", fail_late), pytest.raises(eventio.StorageError):
        eventio.rewrite(sweep, "s3://logs/failed/out[1]", storage_options=s3.options)
    assert list(s3.fs.find("logs/failed")) == ["logs/failed/out1/other"]
