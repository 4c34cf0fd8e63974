"""URLs and archives, on fsspec's own file systems."""

import os
import re
import tempfile
import threading
import traceback
import uuid

import numpy as np
import pytest

import eventio
from eventio import SummaryWriter
from tests.support import (
    NAME,
    log_every_method,
    posix_only,
    python,
    record,
    scalar,
    steps_in,
    wait_for,
    write_log,
)

fsspec = pytest.importorskip("fsspec")
from fsspec.implementations.memory import MemoryFileSystem  # noqa: E402

from eventio.storage.remote import RemoteStore  # noqa: E402
from eventio.writing.outputs.remote import SEGMENT_BYTES  # noqa: E402


class Metered(MemoryFileSystem):
    """A store that counts, and that can fail or hold up requests."""

    protocol = "metered"
    sent, ranges, down, gate = 0, 0, False, None

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(re.sub("^metered://([^/]*@)?", "", path))

    def pipe_file(self, path, value, **options):
        super().pipe_file(path, value, **options)
        Metered.sent += len(value)
        self.check()  # after the write, as when the answer is lost

    def cat_file(self, path, start=None, end=None, **options):
        Metered.ranges += 1
        if Metered.gate:
            Metered.gate.wait(30)
        return super().cat_file(path, start, end)

    def find(self, *arguments, **options):
        self.check()
        return super().find(*arguments, **options)

    def check(self):
        if Metered.down:
            raise ConnectionError(
                f"refused https://me:pw@host/x?signature=abc with {self.storage_options}"
            )


fsspec.register_implementation("metered", Metered, clobber=True)


@pytest.fixture
def url(tmp_path, monkeypatch):
    Metered.sent, Metered.ranges, Metered.down, Metered.gate = 0, 0, False, None
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return f"metered://{uuid.uuid4().hex}"


def without_times(path):
    values = [*eventio.read(path), *eventio.load_embeddings(path)]
    for value in values:
        value.wall_time = 0
    return values


def test_every_kind_and_no_spool_left(url, tmp_path):
    for target in (url, tmp_path / "local"):
        with SummaryWriter(target) as writer:
            log_every_method(writer)
        with SummaryWriter(target) as writer:
            writer.add_scalar("loss", 1)
            writer.add_embedding(np.eye(2))
    assert without_times(url) == without_times(tmp_path / "local")
    assert os.listdir(tmp_path) == ["local"]


def test_flushing_often_sends_little(url):
    with SummaryWriter(url) as writer:
        for step in range(1000):
            writer.add_scalar("a", 1.0, step)
            writer.flush()
    assert Metered.sent < 2 * Metered().du(url)
    assert (steps_in(url), len(Metered().find(url))) == (list(range(1000)), 1)


def test_each_upload_repeats_a_bounded_amount(url):
    with SummaryWriter(url) as writer:
        for _ in range(40):
            sent, stored = Metered.sent, Metered().du(url)
            writer.add_series("a", np.ones(2000))
            writer.sync()
            assert Metered.sent - sent <= Metered().du(url) - stored + SEGMENT_BYTES
    names = sorted(Metered().find(url))
    assert 5 < len(names) <= Metered().du(url) // SEGMENT_BYTES + 1
    assert [step for name in names for step in steps_in(f"metered://{name}")] == list(range(80_000))


def test_outage_that_passes(url):
    with SummaryWriter(url, flush_secs=0.1) as writer:
        with pytest.warns(eventio.EventIOWarning, match="retried") as caught:
            Metered.down = True
            writer.add_series("a", np.ones(50_000))
            writer.add_embedding(np.eye(2))
            writer.flush()
            wait_for(lambda: len(caught))
        Metered.down = False
        wait_for(lambda: Metered().exists(url + "/projector_config.pbtxt"))
        writer.add_scalar("a", 1)
    assert steps_in(url) == list(range(50_001))
    assert len(eventio.load_embeddings(url)) == 1


def test_lost_answer_repeats_no_embedding(url):
    with SummaryWriter(url) as writer:
        for _ in range(2):
            writer.add_embedding(np.eye(2))
            writer.sync()
            writer._eventio.output._inner._sent.clear()  # as if no upload had been acknowledged
    assert [value.step for value in eventio.load_embeddings(url)] == [0, 1]


@pytest.mark.filterwarnings("ignore::eventio.EventIOWarning")
def test_outage_that_lasts_names_a_local_copy_and_no_secret(url):
    options = {"secret": "hunter2", "client_kwargs": {"aws_session_token": "t0ken"}}
    login = url.replace("://", "://user:s3cret@")
    writer = SummaryWriter(login, storage_options=options)
    writer.sync()
    Metered.down = True
    writer.add_series("a", [1, 2, 3])
    texts = [repr(writer)]
    for call in (lambda: eventio.read(login, storage_options=options), writer.close):
        with pytest.raises(eventio.StorageError, match="ConnectionError") as error:
            call()
        texts += traceback.format_exception(error.value, limit=0)
    assert not re.search("hunter2|t0ken|s3cret|pw@|signature", "".join(texts))
    assert steps_in(re.search(r"missing is in (.*): copy", str(error.value))[1]) == [0, 1, 2]


@posix_only
def test_exit_without_close_and_forked_children(tmp_path):
    code = """
        import multiprocessing
        writer = eventio.SummaryWriter("local://" + args[0])
        writer.add_scalar("a", 1, 0)
        context = multiprocessing.get_context("fork")
        child = context.Process(target=writer.add_scalar, args=("a", 1, 1))
        child.start(), child.join()
        writer.add_scalar("a", 1, 2)
    """
    python(code, tmp_path)
    assert sorted(steps_in(tmp_path)) == [0, 1, 2]


def test_reads_are_large_and_overlap(url):
    for number in range(8):
        Metered().pipe(f"{url}/{number}/{NAME}", record(scalar("a", number, 1)))
    Metered.gate = threading.Barrier(8)  # no request returns until all eight are waiting
    assert steps_in(url) == list(range(8))
    assert len(eventio.load_scalars(url)) == 8
    Metered.gate, Metered.ranges = None, 0
    Metered().pipe(f"{url}/big/{NAME}", record(scalar("a" * 4000, 0, 1)) * 5000)
    assert len(steps_in(url, runs="big")) == 5000
    assert Metered.ranges <= 4


def test_commands_and_functions_take_urls(url, sweep, cli):
    eventio.rewrite(sweep, f"{url}/copy")
    for command in ("ls", "cat", "compare", "check"):
        assert cli(command, f"{url}/copy") == cli(command, sweep)
    assert cli("reduce", f"{url}/copy", "--by", "lr", "-o", f"{url}/reduced")[0] == 0
    assert cli("export", f"{url}/reduced", "-o", f"{url}/out.csv")[0] == 0
    assert b"lr=0.05/median" in Metered().cat(f"{url}/out.csv")
    assert cli("rewrite", f"{url}/copy", "-o", f"{url}/reduced")[0] == 2
    assert cli("ls", f"{url}/nowhere")[0] == 2
    with eventio.tfrecord.RecordWriter(f"{url}/data", "gzip") as writer:
        writer.write(b"payload")
    assert list(eventio.tfrecord.read_records(f"{url}/data")) == [b"payload"]


LAYERS = ["simplecache", "filecache", "blockcache", "cached"]


@pytest.mark.parametrize("keeps_copies", [False, True])
@pytest.mark.parametrize("layer", LAYERS)
def test_a_caching_layer_gives_current_data(url, tmp_path, layer, keeps_copies):
    options = {"storage_options": {"cache_storage": str(tmp_path)} if keeps_copies else {}}
    Metered().pipe(f"{url}/{NAME}", record(scalar("a", 1, 1)))
    logs = eventio.Logs(f"{layer}::{url}", **options)
    for steps in [1, 2], [3, 4], [5]:  # it grows, is replaced at the same size, and shrinks
        Metered().pipe(f"{url}/{NAME}", b"".join(record(scalar("a", x, 1)) for x in steps))
        logs.refresh()
        assert logs.scalars()[".", "a"].steps.tolist() == steps
        assert steps_in(f"{layer}::{url}", **options) == steps
    Metered.ranges = 0
    assert steps_in(f"{layer}::{url}", **options) == [5]
    assert (Metered.ranges == 0) == keeps_copies
    assert sum(x.is_file() for x in tmp_path.rglob("*")) == keeps_copies


def test_the_other_spellings_of_a_caching_layer(url, tmp_path):
    path, folder = url.partition("://")[2], {"cache_storage": ["read-only", str(tmp_path)]}
    spellings = {
        f"filecache://{path}": {"target_protocol": "metered", "expiry_time": 999, **folder},
        f"simplecache://::{url}": {"simplecache": {"same_names": True, **folder}, "metered": {}},
        f"simplecache::blockcache::{url}": folder,
    }
    for step in 1, 2:
        for run in 0, 10:
            Metered().pipe(f"{url}/{run}/{NAME}", record(scalar("a", run + step, 1)))
        for spelling, options in spellings.items():
            assert steps_in(spelling, storage_options=options) == [step, 10 + step]
    with pytest.raises(eventio.InputError, match="needs a store"):
        eventio.Logs("filecache://bucket")


@pytest.mark.parametrize("layer", ["", "simplecache::"])
def test_names_are_no_globs(url, tmp_path, layer):
    with SummaryWriter(f"{layer}{url}/[a]*?/[b]") as writer:
        writer.add_scalar("a", 1, 7)
    Metered().pipe(f"{url}/axx/b/{NAME}", record(scalar("a", 0, 1)))
    eventio.rewrite(f"{layer}{url}/[a]*?", f"{layer}{url}/[c]")
    with eventio.tfrecord.RecordWriter(f"{layer}{url}/[c]/*/{NAME}") as records:
        records.write(scalar("a", 8, 1).SerializeToString())
    table = eventio.load_scalars(f"{layer}{url}/[c]")
    assert {run: x.steps.tolist() for (run, _), x in table.items()} == {"[b]": [7], "*": [8]}


@posix_only
@pytest.mark.parametrize("output", ["new/out[1]", "out[1]"])
def test_a_failed_upload_removes_its_own_files_and_no_others(tmp_path, monkeypatch, output):
    for run in "a[0]", "b*/deep", "c":
        write_log(tmp_path / "in" / run, [scalar("a", 0, 1)])
    write_log(tmp_path / "store/out1/a0", [scalar("a", 0, 1)])  # which the glob would match
    (tmp_path / "store/out[1]/a[0]").mkdir(parents=True)
    before, upload = set((tmp_path / "store").rglob("*")), RemoteStore.upload

    def lose_the_last_answer(store, local_path, path):
        upload(store, local_path, path)
        if "/c/" in path:
            raise eventio.StorageError("no answer")

    monkeypatch.setattr(RemoteStore, "upload", lose_the_last_answer)
    with pytest.raises(eventio.StorageError, match="no answer"):
        eventio.rewrite(tmp_path / "in", f"local://{tmp_path}/store/{output}")
    assert set((tmp_path / "store").rglob("*")) == before
