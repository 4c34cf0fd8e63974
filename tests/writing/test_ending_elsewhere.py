"""How a training ends when something catches its error: a pool, a thread or a framework."""

import subprocess
import sys

import pytest

import eventio
from tests.support import posix_only

START = """
import concurrent.futures as futures, gc, multiprocessing, sys, threading, eventio
def start(name):
    writer = eventio.SummaryWriter(f"runs/{name}")
    writer.add_series("loss", [3, 2, 1])
    return writer
def train(name, error=None):
    writer = start(name)
    if error:
        raise error
class Trainer:
    def __init__(self, name): self.writer, self.cycle = start(name), self
"""


def states(tmp_path, code, *arguments):
    (tmp_path / "work.py").write_text(START)
    (tmp_path / "main.py").write_text(f"from work import *\n{code}")
    command = [sys.executable, *map(str, arguments or ["main.py"])]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert "Exception ignored" not in done.stderr
    return {x.run: x.state for x in eventio.status(tmp_path / "runs")}


NOT_FINISHED = {
    "thread": "threading.Thread(target=train, args=('bad', KeyError)).start()",
    "thread with the main one's writer": """
writer = start('bad')
with writer:
    (thread := threading.Thread(target=lambda: writer.no_such_method)).start()
    thread.join()""",
    "daemon": """
began = threading.Event()
def work(): writer = start('bad'); began.set(); threading.Event().wait()
threading.Thread(target=work, daemon=True).start(); began.wait()""",
    "kept future": "future = futures.ThreadPoolExecutor().submit(train, 'bad', KeyError)",
    "lost future": "futures.ThreadPoolExecutor().submit(train, 'bad', KeyError).exception()",
    "except": "try: train('bad', KeyError)\nexcept KeyError: pass",
    "except as": "try: train('bad', KeyError)\nexcept KeyError as error: print(error)",
    "in a flat loop": """
for name in 'bad', 'other':
    try: writer = start(name); assert name != 'bad'; writer.close()
    except Exception: pass""",
    "kept in a cycle": """
def attempt():
    try: train('bad', KeyError)
    except KeyError as error: kept = error
attempt(); gc.collect()""",
}


@pytest.mark.parametrize("case", NOT_FINISHED)
def test_a_caught_crash_is_not_finished(tmp_path, case):
    found = states(tmp_path, f"train('good')\n{NOT_FINISHED[case]}")
    assert found["good"] == "finished" and found["bad"] in ("failed", "stopped")


@posix_only
@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize(
    "pool",
    [
        "pool = futures.ProcessPoolExecutor(1, context)\n"
        " [pool.submit(train, *x).exception() for x in tasks]; pool.shutdown()",
        "pool = context.Pool(1)\n"
        " [pool.apply_async(train, x).wait() for x in tasks]; pool.close(); pool.join()",
    ],
)
def test_workers_of_a_pool(tmp_path, method, pool):
    code = f"""
tasks = [('first',), ('bad', KeyError), ('last',)]
if __name__ == '__main__':
 context = multiprocessing.get_context({method!r}); {pool}"""
    found = states(tmp_path, code)
    assert found.pop("bad") in ("failed", "stopped")
    assert found == {"first": "finished", "last": "finished"}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("train('a'); train('b')", ["finished", "finished"]),
        ("for name in 'ab': writer = start(name)", ["finished", "finished"]),
        ("def main(): a, b = Trainer('a'), Trainer('b')\nmain()", ["finished", "finished"]),
        ("def main(): train('a'); train('b')\nsys.exit(main())", ["finished", "finished"]),
        ("def main(): train('a'); train('b'); return 1\nsys.exit(main())", ["stopped", "failed"]),
        ("train('a'); train('b', KeyError)", ["stopped", "failed"]),
        ("try: 1 / 0\nexcept Exception: start('a').close(); train('b')", ["finished"] * 2),
        (
            "a, b = start('a'), start('b')\n"
            "(other := threading.Thread(target=lambda: 1 / 0)).start(); other.join(); a.close()",
            ["finished", "finished"],
        ),
    ],
)
def test_the_end_of_the_program_speaks_for_writers_that_were_not_closed(tmp_path, code, expected):
    assert states(tmp_path, code) == dict(zip("ab", expected, strict=True))
    assert len(list(tmp_path.glob("runs/*/events*"))) == 2


@pytest.mark.full
@pytest.mark.parametrize("use", ["writer = start(cfg.name)", "with start(cfg.name)"])
def test_hydra(tmp_path, use):
    pytest.importorskip("hydra")
    body = f"{use}{':' if use.startswith('with') else ';'} assert cfg.name != 'b'"
    code = f"import hydra\n@hydra.main(version_base=None)\ndef main(cfg):\n  {body}\nmain()"
    assert states(tmp_path, code, "main.py", "+name=a") == {"a": "finished"}
    assert states(tmp_path, code, "main.py", "+name=b")["b"] == "failed"
    assert eventio.status(tmp_path / "runs/b")[0].error == "AssertionError"
    found = states(tmp_path, code, "main.py", "--multirun", "+name=b,c")
    assert found["b"] == "failed" and found["c"] != "failed"


@pytest.mark.full
@pytest.mark.parametrize(
    "body",
    [
        "with start(trial.number): step(trial)",
        "writer = start(trial.number)\n try: step(trial)\n finally: writer.close()",
        "writer = start(trial.number); step(trial)",
    ],
)
def test_optuna(tmp_path, body):
    pytest.importorskip("optuna")
    code = f"""
import optuna
def step(trial):
 if trial.number == 1: raise optuna.TrialPruned
 if trial.number == 2: raise KeyError
def objective(trial):
 {body}
 return 1
optuna.create_study().optimize(objective, n_trials=4, catch=[KeyError])"""
    found = states(tmp_path, code)
    assert found.pop("2") in (
        ["failed"] if "\n" in body or "with" in body else ["failed", "stopped"]
    )
    assert found == {"0": "finished", "1": "stopped", "3": "finished"}


@pytest.mark.full
def test_cells_of_a_notebook(tmp_path):
    kernels = pytest.importorskip("jupyter_client.manager")
    (tmp_path / "work.py").write_text(START)
    manager = kernels.KernelManager(ip="127.0.0.1")
    manager.start_kernel(cwd=str(tmp_path))
    client = manager.client()

    def run(cell):
        client.execute_interactive(cell, timeout=120, stop_on_error=False, output_hook=bool)
        return {x.run: x.state for x in eventio.status(tmp_path / "runs")}

    try:
        client.start_channels()
        client.wait_for_ready(120)
        assert run("from work import *; writer = start('a')") == {"a": "running"}
        assert run("a_typo") == {"a": "running"}
        assert run("writer.add_scalar('loss', 1, 3); 1 / 0") == {"a": "failed"}
        assert run("writer.close()") == {"a": "failed"}
        assert run("writer.add_scalar('loss', 1, 4)") == {"a": "running"}
        assert run("writer.add_scalar('loss', 1, 5); raise KeyboardInterrupt") == {"a": "stopped"}
        assert run("train('b')")["b"] == "finished"
        assert run("train('c', KeyError)")["c"] == "failed"
    finally:
        client.stop_channels()
        manager.shutdown_kernel()
    assert [x.state for x in eventio.status(tmp_path / "runs")] == ["failed", "stopped", "finished"]
