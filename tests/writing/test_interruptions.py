"""Calls from signal handlers and finalizers, which come at any line of another call."""

import _thread
import itertools
import os
import random
import sys
import threading
import uuid

import numpy as np
import pytest

import eventio
from eventio import lazy
from tests.support import ROOT, cases, posix_only, python, steps_in, wait_for

both_modes = pytest.mark.parametrize("background", [False, True])

LOG_EVERY_SORT = """
def log_every_sort(prefix):
    writer.add_scalar(prefix + "scalar", 1)
    writer.add_text(prefix + "text", "done")
    writer.add_histogram(prefix + "histogram", [1, 2])
    writer.add_image(prefix + "image", [[0.5]])
    writer.add_hparams({prefix: 1})
    writer.close()
"""
SORTS = ["histogram", "image", "scalar", "text"]


def tags_in(folder):
    return sorted(x.tag for x in eventio.read(folder, on_damage="raise") if x.kind != "hparams")


@both_modes
@pytest.mark.parametrize("module", ["numpy._utils", "PIL._util", "eventio.proto.tensor_pb2"])
def test_during_a_late_import(tmp_path, background, module):
    eventio.SummaryWriter(tmp_path).close()  # so that the next has a folder to read
    code = f"""{LOG_EVERY_SORT}
class Interrupter:
    def find_spec(self, name, *rest):
        if name == args[1]:
            sys.meta_path.remove(self)
            log_every_sort("inner ")

writer = eventio.SummaryWriter(args[0], background={background})
sys.meta_path.insert(0, Interrupter())
log_every_sort("outer ")
"""
    assert python(code, tmp_path, module).stderr == ""
    assert tags_in(tmp_path) == [f"{who} {sort}" for who in ("inner", "outer") for sort in SORTS]
    assert eventio.load_hparams(tmp_path) == {".": {"inner ": 1, "outer ": 1}}


INTERRUPTING = """
import threading

def interrupting(module, call):
    class Interrupter:
        def find_spec(self, name, *rest):
            if name == module:
                sys.meta_path.remove(self)
                call()

    sys.meta_path.insert(0, Interrupter())
"""


def test_a_call_that_is_put_off_keeps_its_values(tmp_path):
    code = f"""{INTERRUPTING}
def empty_the_buffer():
    writer.add_histogram("inner", buffer, 0)
    buffer.clear()

writer, buffer = eventio.SummaryWriter(args[0]), [1, 2, 3]
interrupting("numpy._utils", empty_the_buffer)
writer.add_histogram("outer", [1], 0)
"""
    python(code, tmp_path)
    assert {x.tag: x.count for x in eventio.read(tmp_path)} == {"inner": 3, "outer": 1}


def test_a_handler_flushes_while_a_finalizer_on_the_thread_needs_an_import(tmp_path):
    code = f"""{INTERRUPTING}
def handler():
    writer._eventio.output._ask(lambda: writer.add_image("finalizer", [[1]], 0))
    writer.flush()

writer = eventio.SummaryWriter(args[0], background=True)
interrupting("numpy._utils", handler)
writer.add_histogram("outer", [1], 0)
"""
    python(code, tmp_path)
    assert tags_in(tmp_path) == ["finalizer", "outer"]


@posix_only
def test_a_fork_waits_for_an_import_in_which_a_finalizer_logs(tmp_path):
    code = f"""{INTERRUPTING}
def finalizer():
    forking.start()
    forking.join(0.3)
    writer.add_text("inner", "words", 0)

forking = threading.Thread(target=lambda: os.fork() or os._exit(0))
writer = eventio.SummaryWriter(args[0])
interrupting("numpy._utils", finalizer)
writer.add_histogram("outer", [1], 0)
"""
    python(code, tmp_path)
    assert tags_in(tmp_path) == ["inner", "outer"]


def test_a_first_writer_in_an_exit_hook(tmp_path):
    code = """
        import atexit
        atexit.register(lambda: eventio.SummaryWriter(args[0], background=True).log({"a": 1}, 5))
    """
    python(code, tmp_path)
    assert steps_in(tmp_path) == [5]


@posix_only
def test_last_words_during_an_import(tmp_path):
    code = """
        class Interrupter:
            def find_spec(self, name, *rest):
                if name == "numpy._utils":
                    writer.log({"status": "preempted", "loss": 1.0}, 7)
                    os._exit(0)

        writer = eventio.SummaryWriter(args[0])
        sys.meta_path.insert(0, Interrupter())
        writer.add_histogram("weights", [1])
    """
    python(code, tmp_path)
    assert tags_in(tmp_path) == ["loss", "status"]


@both_modes
@pytest.mark.parametrize("before", ["", "import numpy", "writer.add_image('image', [[0]])"])
def test_finalizers_of_globals_at_exit(tmp_path, background, before):
    code = f"""{LOG_EVERY_SORT}
class Trainer:
    def __del__(self):
        log_every_sort("last ")

writer, trainer = eventio.SummaryWriter(args[0], background={background}), Trainer()
{before}
"""
    assert python(code, tmp_path).stderr == ""
    assert [x for x in tags_in(tmp_path) if x != "image"] == [f"last {sort}" for sort in SORTS]


class Interrupter:
    """Makes a call at the first visit of each line in the package, on any thread, and at random."""

    def __init__(self, call, seed):
        self.lines, self._call, self._random = set(), call, random.Random(seed)
        self.functions = set()  # that were interrupted
        self._one_at_a_time = threading.Lock()  # as with Python's collector

    def trace(self, frame, event, argument):
        if not frame.f_code.co_filename.startswith(str(ROOT / "eventio")):
            return None
        line = frame.f_code.co_filename, frame.f_lineno
        due = event == "line" and (line not in self.lines or self._random.random() < 0.02)
        if due and self._call and self._one_at_a_time.acquire(blocking=False):
            self.lines.add(line)
            self.functions.add(frame.f_code.co_name)
            try:
                self._call(self._random)
            finally:
                self._one_at_a_time.release()
        return self.trace

    def __enter__(self):
        start = self._start = _thread.start_new_thread

        def traced(function, arguments):
            return start(lambda: (sys.settrace(self.trace), function(*arguments)), ())

        _thread.start_new_thread = traced
        threading.settrace(self.trace)
        sys.settrace(self.trace)
        return self

    def __exit__(self, *error):
        sys.settrace(None)
        threading.settrace(None)
        _thread.start_new_thread = self._start
        with self._one_at_a_time:
            self._call = None


@pytest.mark.parametrize(
    ("mode", "then"),
    cases(
        [("direct", "any"), ("background", "any"), ("remote", "nothing")],
        itertools.product(["direct", "background", "remote"], ["nothing", "flush", "close", "any"]),
    ),
)
def test_a_call_at_each_line_of_the_write_path(tmp_path, monkeypatch, mode, then):
    if mode == "remote":
        pytest.importorskip("fsspec")
    folder = f"memory://{uuid.uuid4().hex}" if mode == "remote" else tmp_path
    writer = eventio.SummaryWriter(folder, background=mode == "background", flush_secs=0.1)
    writer.add_histogram("warm", [1])
    writer.add_image("up", [[1]])
    monkeypatch.setattr(os, "fsync", lambda fd: None)
    writer.flush()
    wait_for(lambda: not lazy.own_threads)  # only a thread that starts later is interrupted
    count, methods = 0, {"add_scalar", "add_image", "flush", "sync", "close"}

    def interrupt(chance):
        nonlocal count
        writer.add_scalar("inner", 1.0, count)
        writer.add_scalars("pair", {"a": 1}, count)
        count += 1
        method = chance.choice(["nothing", "flush", "sync", "close"]) if then == "any" else then
        getattr(writer, method, bool)()

    with Interrupter(interrupt, seed=then) as interrupter:
        rounds = 0
        # A line goes by untouched while another thread is interrupted, which takes more rounds.
        while rounds < 4 or not methods <= interrupter.functions:
            step, rounds = rounds, rounds + 1
            assert rounds < 100, f"never interrupted: {methods - interrupter.functions}"
            writer.add_scalar("scalar", 1.0, step)
            writer.log({"log": 1.0}, step)
            writer.add_scalars("pair", {"b": 1}, step)
            writer.add_text("text", "words")
            writer.add_histogram("histogram", [1.0, 2.0])
            writer.add_image("image", [[0.5]])
            writer.add_series("series", [1.0])
            [writer.flush, writer.sync, writer.close, bool][step % 4]()
        writes = {"direct": "write", "background": "_drain", "remote": "_mirror"}[mode]
        wait_for(lambda: writes in interrupter.functions)
    writer.close()

    steps = {}
    for value in eventio.read(folder, on_damage="raise"):
        steps.setdefault(value.tag if value.run == "." else value.run, []).append(value.step)
    outer = dict.fromkeys(
        ["scalar", "log", "pair_b", "text", "histogram", "image", "series"], rounds
    )
    expected = {"warm": 1, "up": 1, "inner": count, "pair_a": count, **outer}
    assert steps == {tag: list(range(size)) for tag, size in expected.items()}


def test_a_finalizer_on_the_thread_meets_a_full_queue(tmp_path, monkeypatch):
    from eventio.kinds.image import encoding

    writer, encode = eventio.SummaryWriter(tmp_path, background=True), encoding.encode

    def finalizing(pixels):
        for step in range(20):
            writer.add_tensor("large", np.zeros(1 << 20, np.uint8), step)
        writer.close()
        return encode(pixels)

    monkeypatch.setattr(encoding, "encode", finalizing)
    writer.add_image("image", [[1]])
    wait_for(lambda: len(list(eventio.read(tmp_path))) == 21)


@both_modes
def test_a_handler_at_each_line_of_exit(tmp_path, background):
    code = f"""
        import atexit, itertools
        writer, steps = eventio.SummaryWriter(args[0], background={background}), itertools.count()

        def trace(frame, event, argument):
            if (line := (frame.f_code, frame.f_lineno)) not in seen and "outputs" in str(line):
                seen.add(line)
                writer.add_scalar("inner", 1.0, step := next(steps))
                writer.flush()
                os.write(1, b"%d " % step)
            return trace

        seen = set()
        atexit.register(sys.settrace, trace)
        atexit.register(writer.add_series, "outer", [1, 2])
    """
    returned = list(map(int, python(code, tmp_path).stdout.split()))
    assert (steps_in(tmp_path, tags="inner"), len(returned) > 10) == (returned, True)
    assert steps_in(tmp_path, tags="outer") == [0, 1]


# Each holder calls its argument in the middle of its work, as a handler or a finalizer would.
HOLDERS = f"""{INTERRUPTING}
import faulthandler
from eventio.writing.outputs import process

faulthandler.dump_traceback_later(60, exit=True)
direct, other = (eventio.SummaryWriter(f"{{args[0]}}/{{x}}") for x in "ab")
queued, second = (eventio.SummaryWriter(f"{{args[0]}}/{{x}}", background=True) for x in "cd")

def within(function, outer, inner):
    def interrupt(frame, event, argument):
        if event == "call" and frame.f_code.co_name == function:
            sys.setprofile(None)
            inner()

    sys.setprofile(interrupt)
    outer()

def file(call):
    within("write", lambda: direct.add_scalar("outer", 1, 0), call)

def other_file(call):
    within("write", lambda: other.add_scalar("outer", 1, 0), call)

def steps(call):
    within("_take_step", lambda: other.add_scalar("outer", 1, 0), call)

def imports(call):
    interrupting("numpy._utils", call)
    other.add_histogram("outer", [1], 0)

def queue(call, writer=queued):
    writer._eventio.output._ask(call)
    writer.add_scalar("outer", 1, 0)

def other_queue(call):
    queue(call, second)

def log_and_flush(writer):
    writer.add_scalar("inner", 1, 0)
    writer.flush()

NEEDS = {{
    file: lambda: log_and_flush(direct),
    other_file: lambda: log_and_flush(other),
    steps: lambda: log_and_flush(other),
    imports: lambda: other.add_image("inner", [[1]], 0),
    queue: lambda: log_and_flush(queued),
    other_queue: lambda: log_and_flush(second),
}}

def cross(first, second):
    both_hold = threading.Barrier(2)
    thread = threading.Thread(
        target=lambda: (go.wait(), second(lambda: (both_hold.wait(), NEEDS[first]()))), daemon=True
    )
    thread.start()
    return lambda: (go.set(), first(lambda: (both_hold.wait(), NEEDS[second]())), thread.join())

go = threading.Event()
"""


@pytest.mark.parametrize("when", ["running", "exiting"])
@pytest.mark.parametrize(
    "holders",
    ["file, other_file", "file, steps", "file, imports", "file, queue", "queue, other_queue"],
)
def test_two_interrupted_threads_each_need_what_the_other_holds(tmp_path, holders, when):
    start = "run()" if when == "running" else "process.before_exit.insert(0, run)"
    python(f"{HOLDERS}\nrun = cross({holders})\n{start}", tmp_path)
    assert tags_in(tmp_path) == ["inner", "inner", "outer", "outer"]


def test_a_thread_that_starts_only_at_exit_takes_no_later_value_with_it(tmp_path):
    """From Python 3.13 on, a queue hands a job straight to a thread that waits for one."""
    code = """
        import _thread, atexit, time

        def start_late():
            from eventio.writing.outputs import background
            background._LINGER = 60
            start(*delayed[0])
            time.sleep(0.2)

        class Trainer:
            def __del__(self):
                writer.add_scalar("a", 1.0, 1)

        atexit.register(start_late)  # which runs after the writer's own hook
        start, delayed = _thread.start_new_thread, []
        _thread.start_new_thread = lambda *arguments: delayed.append(arguments)
        writer, trainer = eventio.SummaryWriter(args[0], background=True), Trainer()
        writer.add_scalar("a", 1.0, 0)
        _thread.start_new_thread = start
    """
    assert python(code, tmp_path).stderr == ""
    assert steps_in(tmp_path) == [0, 1]
