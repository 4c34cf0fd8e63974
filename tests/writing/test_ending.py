"""How a writer says that it has ended, and that this changes nothing else."""

import itertools
import pickle
import shutil
import uuid

import pytest

import eventio
from eventio import SummaryWriter, proto
from eventio.model.attempts import History
from eventio.proto.plugins_pb2 import HParamsPluginData
from eventio.writing.verdicts import FINISHED_NORMALLY
from tests.support import cases, event, event_files, posix_only, python, steps_in, write_log

both_modes = pytest.mark.parametrize("background", [False, True])


def endings(folder):
    runs = eventio.Logs(folder).snapshot.runs
    found = {name: History({"": run.files}).writers[-1].ending for name, run in runs.items()}
    return {name: x and (x.outcome, x.error) for name, x in found.items()}


FINISHED, FAILED = ("finished", ""), ("failed", "KeyError")
BY_SIGNAL = "stopped", "signal"
TERMINATE = "; signal.signal(signal.SIGTERM, handler); signal.raise_signal(signal.SIGTERM)"
ENDS = {
    "pass": FINISHED,
    "writer.close(); os._exit(0)": FINISHED,
    "sys.exit()": FINISHED,
    "exit(0)": FINISHED,
    "with writer: sys.exit(0)": FINISHED,
    "writer.close(); {}[0]": FINISHED,
    "try: next(iter([]))\nexcept StopIteration: writer.close()": ("stopped", "StopIteration"),
    "next(iter([]))": ("failed", "StopIteration"),
    "class PruneConfigError(Exception): pass\nraise PruneConfigError": (
        "failed",
        "PruneConfigError",
    ),
    "(lambda signals, dataframe: writer.close())(1, 2)": FINISHED,
    "try: sys.exit(0)\nexcept SystemExit: pass\nraise SystemExit(3)": ("stopped", "not closed"),
    "try: sys.exit(2)\nfinally: print()": ("failed", "SystemExit"),
    "try: sys.exit(1)\nexcept SystemExit: pass": FINISHED,
    "del writer; wait_for_the_marks()": FINISHED,
    "del writer; wait_for_the_marks(); os._exit(0)": ("stopped", "not closed"),
    "{}[0]": FAILED,
    "with writer: {}[0]": FAILED,
    "try: {}[0]\nexcept KeyError: writer.close()": FAILED,
    "try: {}[0]\nexcept KeyError: sys.exit(1)": FAILED,
    "try:\n with writer: {}[0]\nexcept KeyError: writer.close()": FAILED,
    "try:\n try: {}[0]\n finally: writer.close()\nexcept KeyError: pass": FAILED,
    "import atexit; atexit.register(writer.close); {}[0]": FAILED,
    "sys.excepthook = lambda *_: writer.close(); {}[0]": FAILED,
    "class A: __del__ = lambda _: writer.close()\n(lambda a: sys.exit(1))(A())": (
        "failed",
        "SystemExit",
    ),
    "sys.exit(1)": ("failed", "SystemExit"),
    "exit('no data')": ("failed", "SystemExit"),
    "import atexit; atexit.register(writer.close); sys.exit(1)": ("failed", "SystemExit"),
    "with writer: raise SystemExit(3)": ("failed", "SystemExit"),
    "raise SystemExit(3)": ("stopped", "not closed"),
    "raise KeyboardInterrupt": ("stopped", "KeyboardInterrupt"),
    f"handler = lambda *_: sys.exit(0){TERMINATE}": BY_SIGNAL,
    f"handler = lambda *_: (writer.close(), os._exit(0)){TERMINATE}": BY_SIGNAL,
    f"def handler(*_): raise SystemExit\nwith writer: pass{TERMINATE}": BY_SIGNAL,
    "writer.close(outcome='stopped')": ("stopped", ""),
    "with writer: writer.close(outcome='failed')": ("failed", ""),
    "writer.close(); writer.close(outcome='failed')": ("failed", ""),
    "try: {}[0]\nfinally: writer.close(outcome='finished')": FINISHED,
    "writer.flush(); os._exit(0)": None,
    "writer.close(); log(2); writer.flush(); os._exit(0)": None,
}
LOGGING = """
import signal, time

def log(step):
    writer.add_scalar("a", 1, step)
    writer.add_scalars("b", {"c": 1}, step)

def wait_for_the_marks():
    logs, deadline = eventio.Logs(args[0]), time.time() + 30
    while [x.outcome for run in logs.values() for x in run.attempts] != ["stopped"] * 2:
        logs.refresh()
        assert time.time() < deadline
"""


@pytest.mark.parametrize(
    ("end", "background"),
    cases(
        [(end, number % 3 == 1) for number, end in enumerate(ENDS)],
        itertools.product(ENDS, [False, True]),
    ),
)
def test_each_way_to_end(tmp_path, background, end):
    start = f"writer = eventio.SummaryWriter(args[0], background={background}); log(1)"
    done = python(f"{LOGGING}\n{start}\n{end}", tmp_path, check=False)
    assert endings(tmp_path) == {".": ENDS[end], "b_c": ENDS[end]}
    assert "eventio" not in done.stderr


@posix_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_of_multiprocessing(tmp_path, method):
    (tmp_path / "work.py").write_text("""if True:
        import eventio
        def train(folder, fails):
            writer = eventio.SummaryWriter(folder)
            writer.add_scalar("a", 1, 0)
            assert not fails
    """)
    code = f"""
        import multiprocessing, work
        for fails in (False, True):
            context = multiprocessing.get_context({method!r})
            context.Process(target=work.train, args=(f"runs/{{fails}}", fails)).start()
    """
    python(code, cwd=tmp_path)
    outcomes = {x: y.attempts[0].outcome for x, y in eventio.Logs(tmp_path / "runs").items()}
    assert outcomes == {"False": "finished", "True": "failed"}


def test_an_error_at_the_prompt_is_no_failure(tmp_path):
    code = "import code; writer = eventio.SummaryWriter(args[0]); code.interact()"
    python(code, tmp_path, input="1 / 0\n")
    assert endings(tmp_path) == {".": FINISHED}


def test_a_copy_does_not_speak_for_the_original(writer, tmp_path):
    with pickle.loads(pickle.dumps(writer)) as copy:
        copy.add_scalar("a", 1, 0)
    assert endings(tmp_path) == {".": None}
    writer.close()
    assert endings(tmp_path) == {".": FINISHED}


def test_an_unknown_outcome(writer):
    with pytest.raises(eventio.InputError, match="stopped"):
        writer.close(outcome="stoped")


def test_in_a_store():
    pytest.importorskip("fsspec")
    folder = f"memory://{uuid.uuid4().hex}"
    with pytest.raises(KeyError), SummaryWriter(folder) as writer:
        writer.add_scalars("b", {"c": 1}, 0)
        raise KeyError
    writer.close()
    assert endings(folder) == {".": FAILED, "b_c": FAILED}


@pytest.mark.parametrize("purge_step", [None, 2])
@pytest.mark.parametrize("in_a_new_file", [False, True])
@pytest.mark.filterwarnings("ignore::eventio.RestartWarning")
def test_a_forgotten_writer_is_closed_after_the_next_one(tmp_path, purge_step, in_a_new_file):
    forgotten = SummaryWriter(tmp_path / "run")
    forgotten.add_series("a", [1] * 9)
    with SummaryWriter(tmp_path / "run", purge_step=purge_step) as writer:
        writer.add_series("a", [2, 2], [2, 3])
    if in_a_new_file:
        forgotten._eventio.output.start_new_file(".")
        forgotten._eventio.ending._mark(FINISHED_NORMALLY, again=True)
    forgotten.close()
    eventio.rewrite(tmp_path / "run", tmp_path / "copy", rename_tags={"a": "longer"})
    shutil.copytree(tmp_path / "run", tmp_path / "twin")  # small files are scanned together
    tables = eventio.load_scalars(tmp_path), eventio.load_scalars(tmp_path / "run")
    assert [x.values.tolist() for table in tables for x in table.values()] == [[1, 1, 2, 2]] * 4
    assert [x.outcome for x in eventio.Logs(tmp_path)["copy"].attempts] == ["finished"] * 2


def test_a_close_shows_at_a_refresh_and_is_no_value(writer, tmp_path):
    writer.add_scalar("a", 1, 0)
    logs = eventio.Logs(tmp_path)
    before = logs["."].attempts[0]
    writer.close()
    writer.close()
    assert (logs.refresh(), before.outcome) == (["."], None)
    assert logs["."].attempts == [
        eventio.Attempt(before.first_time, before.last_time, 0, "finished")
    ]
    assert (len(list(eventio.read(tmp_path))), steps_in(tmp_path)) == (1, [0])
    assert len(event_files(tmp_path)) == 1


@pytest.mark.parametrize(
    ("status", "at", "outcome"), [(1, 0, None), (1, 5, "finished"), (2, 0, "failed"), (3, 5, None)]
)
def test_the_end_record_of_hparams(tmp_path, status, at, outcome):
    """torch and Lightning write the first when a training begins."""
    value = proto.Summary.Value(tag="_hparams_/session_end_info")
    value.metadata.plugin_data.plugin_name = "hparams"
    data = HParamsPluginData(session_end_info={"status": status, "end_time_secs": at})
    value.metadata.plugin_data.content = data.SerializeToString()
    write_log(tmp_path, [event(0, value)])
    assert eventio.Logs(tmp_path)["."].attempts[0].outcome == outcome
