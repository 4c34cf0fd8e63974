"""With the cache or without it, the same results and the same damage."""

import dataclasses
import os
import random
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import pytest
from hypothesis import strategies as st

import eventio
from eventio import SummaryWriter
from eventio.loading import cache as caching
from eventio.showing.strict_json import to_json
from eventio.tfrecord.splitter import Splitter
from tests.loading.test_refresh import ACTIONS, World, state
from tests.support import examples, log_every_method, posix_only, record, scalar

FILTERS = [
    {},
    {"resume": "all"},
    {"runs": "*/*"},
    {"tags": "[at]", "steps": range(20)},
    {"tags": "b"},
]


@pytest.fixture
def log(tmp_path):
    with SummaryWriter(tmp_path / "logs") as writer:
        log_every_method(writer)
        writer.add_series("long", range(20_000))
    return next((tmp_path / "logs").glob("*tfevents*"))


@pytest.fixture
def load(tmp_path):
    """Gives the table, and how many bytes were split into records for it."""

    def with_cache(**options):
        options.setdefault("cache", tmp_path / "cache")
        with mock.patch.object(Splitter, "feed", autospec=True, side_effect=Splitter.feed) as feed:
            table = eventio.load_scalars(tmp_path / "logs", **options)
        return table, sum(len(call.args[1]) for call in feed.call_args_list)

    return with_cache


def answers(root, cache, options):
    damage = []
    common = options | {"cache": cache, "on_damage": damage.append}
    found = [state(eventio.Logs(root, **common))]
    if any(root.rglob("*tfevents*")):
        found.append(list(eventio.load_scalars(root, **common).items()))
        common.pop("resume", None)
        found.append(to_json(eventio.ls(root, **common)))
    return found, damage


@examples(
    st.integers(),
    st.lists(
        st.tuples(st.sampled_from([*ACTIONS, "append", "append"]), st.sampled_from(FILTERS)),
        min_size=4,
        max_size=9,
    ),
    core=4,
    full=25,
)
@pytest.mark.filterwarnings("ignore::eventio.EventIOWarning")
def test_whatever_befalls_the_logs(tmp_path_factory, seed, rounds):
    root, cache = tmp_path_factory.mktemp("logs"), tmp_path_factory.mktemp("cache")
    world = World(root, random.Random(seed))
    for _ in range(3):
        world.new_file()
    for action, options in rounds:
        assert answers(root, cache, options) == answers(root, False, options)
        getattr(world, action)()


def test_an_entry_gives_back_every_field(shared, tmp_path, log):
    def indexes():
        logs = eventio.Logs([shared / "corpus", log], cache=tmp_path / "cache", on_damage="ignore")
        found = (index for run in logs.snapshot.runs.values() for index in run.files)
        return [dataclasses.replace(x, fingerprint=None) for x in found]

    def spelled(index):
        tracks = [
            (x.marker, x.places, [(k, y.tally, y.buffers()) for k, y in x.tracks.items()])
            for x in index.segments
        ]
        return repr((tracks, dataclasses.replace(index, segments=[])))

    first = indexes()
    with mock.patch.object(caching, "index_file", side_effect=AssertionError):
        assert list(map(spelled, indexes())) == list(map(spelled, first))


def test_only_new_bytes_are_read_whatever_was_asked_before(log, load):
    before = {x: x.stat().st_mtime_ns for x in log.parent.rglob("*")}
    assert load(tags="loss")[1] > 500_000
    assert load() == (load(cache=False)[0], 0)
    assert {x: x.stat().st_mtime_ns for x in log.parent.rglob("*")} == before
    with log.open("ab") as file:
        file.write(more := record(scalar("long", 20_000, 1)))
    assert load() == (load(cache=False)[0], len(more))


@posix_only
def test_a_change_in_the_middle_that_keeps_the_size_and_the_time(log, load):
    load()
    status, data = log.stat(), bytearray(log.read_bytes())
    data[-200_000] ^= 1
    log.write_bytes(data)
    os.utime(log, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.warns(eventio.DamageWarning):
        assert len(load()[0][".", "long"]) == 19_999


def test_entries_that_are_damaged_cut_or_of_another_version(log, load, tmp_path, monkeypatch):
    expected, _ = load()
    entry = max((tmp_path / "cache").iterdir(), key=lambda x: x.stat().st_size)
    whole, rng = entry.read_bytes(), random.Random(0)
    for place in [0, 7, 11, 30, 400, len(whole) - 1, *rng.sample(range(len(whole)), 4)]:
        flipped = whole[:place] + bytes([whole[place] ^ 0x40]) + whole[place + 1 :]
        for data in (whole[:place], flipped):
            entry.write_bytes(data)
            table, size = load()
            assert (table, size > 500_000) == (expected, True)
    assert load() == (expected, 0)
    monkeypatch.setattr(caching, "__version__", "0.0.1")
    assert load()[1] > 500_000


def test_the_setting_the_option_and_processes(log, load, tmp_path, monkeypatch, cli):
    assert cli("ls", log.parent, "--cache", tmp_path / "cache") == cli("ls", log.parent)
    assert load()[1] == 0 < load(cache=None)[1]
    monkeypatch.setenv("EVENTIO_CACHE", str(tmp_path / "other"))
    with ProcessPoolExecutor(1) as pool:
        expected = eventio.load_scalars(log.parent, executor=pool)
    assert load(cache=None) == (expected, 0)
    assert load(cache=False)[1] > 0


def test_a_folder_that_will_not_do(log, load, tmp_path):
    (tmp_path / "file").touch()
    expected, _ = load(cache=False)
    for folder, words in (
        (log.parent / "cache", "among the logs"),
        (tmp_path / "file", "cannot add"),
    ):
        with pytest.warns(eventio.EventIOWarning, match=words) as caught:
            assert load(cache=folder)[0] == expected
        assert (len(caught), folder.is_dir()) == (1, False)
    with pytest.raises(eventio.InputError, match="use a folder"):
        load(cache=True)
