"""One writer's many small files share their scalars' tracks, and no reader can tell."""

import shutil

import numpy as np
import pytest

import eventio
from eventio.loading import small_files
from tests.support import cases, event_files, record, scalar

pytestmark = pytest.mark.filterwarnings("ignore::eventio.EventIOWarning")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Two attempts that a store has received in pieces. The second goes back to step 25."""
    fsspec = pytest.importorskip("fsspec")
    monkeypatch.setattr("eventio.writing.outputs.remote._LARGEST_SEGMENT", 700)
    url = f"memory://{tmp_path.name}"
    for first in 0, 25:
        with eventio.SummaryWriter(url, purge_step=first or None) as writer:
            for step in range(first, first + 40):
                writer.log({"loss": 1 / (step + 1), "lr": first}, step)
                if step % 5 == 4:
                    writer.add_text("note", f"at {step}", step)
                    writer.add_histogram("weights", np.arange(step), step)
    fsspec.filesystem("memory").get(url, str(tmp_path / "run"), recursive=True)
    return tmp_path / "run"


def contents(logs):
    (run,), (status,) = logs.values(), eventio.status(logs)
    values = {tag: repr(list(run.values(tag))) for tag in run.tags}
    return values, run.attempts, logs.trainings, (status.state, status.step, status.restarts)


def file_by_file(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(small_files, "_bundles", lambda *_: [])
        return contents(eventio.Logs(folder))


def test_no_reader_can_tell(run, tmp_path):
    logs = eventio.Logs(run)
    assert len({file.bundle for file in logs.snapshot.runs["."].files} - {()}) == 2
    assert contents(logs) == file_by_file(run)
    assert logs.scalars()[".", "loss"].steps.tolist() == list(range(65))
    eventio.rewrite(run, tmp_path / "copy", drop_tags="lr")
    assert eventio.load_scalars(tmp_path / "copy")[".", "loss"] == logs.scalars()[".", "loss"]


def append(path):
    with path.open("ab") as file:
        file.write(record(scalar("loss", 999, 7, 1e9)))


CHANGES = {
    "gone": lambda path: path.unlink(),
    "grown": append,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:200]),
    "renamed": lambda path: shutil.move(path, f"{path}.old"),
    "followed": lambda path: append(path.with_name(f"{path.name}.other")),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("number", cases([3], [0, -1]))
def test_a_refresh_after_one_file_has_changed(run, change, number):
    logs = eventio.Logs(run)
    for _ in range(2):
        CHANGES[change](event_files(run)[number])
        logs.refresh()
        assert contents(logs) == file_by_file(run)
