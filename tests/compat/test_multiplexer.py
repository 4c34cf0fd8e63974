"""`EventMultiplexer`, against the original."""

import shutil

import pytest

from eventio import compat, proto
from tests.compat.originals import GETTERS, plain
from tests.released import write_every_kind
from tests.support import scalar, start, warns_once, write_log

EVERYTHING = compat.STORE_EVERYTHING_SIZE_GUIDANCE


@pytest.fixture(scope="module")
def original():
    return pytest.importorskip("tensorboard.backend.event_processing.event_multiplexer")


def contents(multiplexer):
    runs = multiplexer.Runs()
    values = {
        (run, name, tag): list(map(plain, getattr(multiplexer, getter)(run, tag)))
        for run, tags in runs.items()
        for name, getter in GETTERS.items()
        for tag in tags[name]
    }
    began = {run: multiplexer.FirstEventTimestamp(run) for run, *_ in values}
    return runs, {run: multiplexer.RunPaths()[run] for run in runs}, values, began


@pytest.mark.parametrize(("name", "purge"), [(None, True), ("sweep", False)])
def test_a_tree_of_runs(original, tmp_path, name, purge):
    write_every_kind(tmp_path)
    restarted = [scalar("a", 5, 1), start(2, 2.0), scalar("a", 2, 3)]
    write_log(
        tmp_path / "deep/er", [proto.Event(wall_time=1, file_version="brain.Event:2"), *restarted]
    )
    write_log(tmp_path / "profiled", [], "events.out.tfevents.1.host.profile-empty")
    write_log(tmp_path / "empty", [])
    write_log(tmp_path / "empty/below", [scalar("a", 0, 1)])
    ours, theirs = (
        x.EventMultiplexer(None, EVERYTHING, purge).AddRunsFromDirectory(str(tmp_path), name)
        for x in (compat, original)
    )
    assert contents(ours) == contents(theirs)
    assert contents(ours.Reload()) == contents(theirs.Reload())
    assert len(ours.Runs()) == 8


def test_runs_that_come_grow_and_go(original, tmp_path):
    first = write_log(tmp_path / "a", [scalar("loss", 0, 1)])
    write_log(tmp_path / "b", [scalar("loss", 0, 2)])
    paths = {"file": str(first), "b": str(tmp_path / "b")}
    ours, theirs = both = [x.EventMultiplexer(paths).Reload() for x in (compat, original)]
    write_log(tmp_path / "a", [scalar("loss", 0, 1), scalar("loss", 1, 3)])
    for multiplexer in both:
        multiplexer.AddRun(str(tmp_path / "a")).AddRun(paths["file"], "file")
        multiplexer.AddRunsFromDirectory(str(tmp_path / "missing"))
        with pytest.raises(ValueError, match=first.name):
            multiplexer.AddRunsFromDirectory(str(first))
        with pytest.raises(KeyError, match="c"):
            multiplexer.Scalars("c", "loss")
    assert contents(ours) == contents(theirs)
    assert [len(ours.Scalars(x, "loss")) for x in ours.Runs()] == [1, 1, 2]
    shutil.rmtree(tmp_path / "b")
    with warns_once("'b' is dropped"):
        ours.Reload()
    assert contents(ours) == contents(theirs.Reload())
    assert [len(ours.Scalars(x, "loss")) for x in ours.Runs()] == [2, 2]
    with warns_once("takes the place of"):
        ours.AddRun(str(tmp_path / "a"), "file")
    assert contents(ours) == contents(theirs.AddRun(str(tmp_path / "a"), "file"))


def test_a_folder_that_has_no_logs_yet_is_kept(tmp_path):
    multiplexer = compat.EventMultiplexer({"a": tmp_path}).Reload()
    assert multiplexer.Runs()["a"]["scalars"] == []
    write_log(tmp_path, [scalar("loss", 0, 1)])
    assert multiplexer.Reload().Runs()["a"]["scalars"] == ["loss"]


def test_what_is_not_supported_names_our_way():
    with pytest.raises(AttributeError, match=r"EventMultiplexer has no 'Graph'.*kinds='graph'"):
        compat.EventMultiplexer().Graph("a")
