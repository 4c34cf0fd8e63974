"""Where the commands' outputs go, and what is left when they fail."""

import itertools
import json
import os
import pathlib
import signal
import subprocess
import sys
import threading
import xml.etree.ElementTree

import numpy as np
import pytest

import eventio
from eventio.storage.staging import staged_folder
from tests.support import NAME, cases, posix_only, scalar, steps_in, wait_for, write_log

FOLDER_COMMANDS = ["rewrite", "reduce", "export"]

pytestmark = posix_only


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_log(tmp_path / "in", [scalar("a", step, 1) for step in range(100)])


@pytest.mark.parametrize(
    ("command", "ending"),
    cases(
        [("rewrite", "SIGKILL"), ("export", "SIGTERM")],
        itertools.product(FOLDER_COMMANDS, ["SIGKILL", "SIGTERM"]),
    ),
)
def test_a_killed_command_leaves_no_run(log, tmp_path, cli, command, ending):
    (tmp_path / "out").mkdir()
    code = """if True:
        import pathlib, time, eventio.cli
        pathlib.Path.rglob = lambda *_: print(flush=True) or time.sleep(60)  # the draft is whole
        eventio.cli.main()
    """
    arguments = [command, "in", "--output", "out"]
    with subprocess.Popen([sys.executable, "-c", code, *arguments], stdout=subprocess.PIPE) as x:
        x.stdout.readline()
        x.send_signal(getattr(signal, ending))
    assert list(tmp_path.rglob("*tfevents*")) == [log]
    assert bool(os.listdir("out")) == (ending == "SIGKILL")
    assert cli(*arguments)[0] == 0


@pytest.mark.parametrize("command", FOLDER_COMMANDS)
@pytest.mark.parametrize("output", ["folder", "link", "."])
def test_an_empty_folder_is_filled_where_it_is(log, tmp_path, cli, command, output):
    (folder := tmp_path / "folder").mkdir(0o710)
    (tmp_path / "link").symlink_to("folder")
    before = folder.stat()
    os.chdir(folder if output == "." else tmp_path)
    assert cli(command, log.parent, "--output", output)[0] == 0
    assert (folder.stat().st_ino, folder.stat().st_mode) == (before.st_ino, before.st_mode)
    assert {name[0] == "." for name in os.listdir(folder)} == {False}


def test_links_pipes_and_devices_are_written_through(log, tmp_path, cli):
    for name in ("target", "own.csv"):
        (tmp_path / name).touch(0o600)
    os.symlink("target", "link.csv")
    os.symlink(os.devnull, "null.csv")
    os.mkfifo("pipe.csv")
    piped = []
    threading.Thread(target=lambda: piped.append((tmp_path / "pipe.csv").read_text())).start()
    for name in ("link", "own", "null", "pipe"):
        force = ["--force"] * (name not in ("null", "pipe"))
        assert cli("export", "in", "--output", f"{name}.csv", *force)[0] == 0
    texts = {(tmp_path / name).read_text() for name in ("target", "own.csv")}
    assert (texts, wait_for(lambda: piped)[0].count("\n")) == (set(piped), 101)
    assert (os.stat("own.csv").st_mode & 0o777, (tmp_path / "pipe.csv").is_fifo()) == (0o600, True)


def test_the_other_name_of_a_hard_link_keeps_its_content(log, cli):
    before = log.read_bytes()
    os.link(log, "hard.csv")
    assert cli("export", "in", "--output", "hard.csv", "--force")[0] == 0
    assert (log.read_bytes(), os.path.getsize("hard.csv") > 0) == (before, True)


def test_a_folder_that_is_taken_meanwhile_is_left_alone(tmp_path):
    with (
        pytest.raises(eventio.InputError, match="already exists"),
        staged_folder(tmp_path) as draft,
    ):
        (draft / "a").write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert [x.read_text() for x in tmp_path.iterdir()] == ["theirs"]


def test_ctrl_c_while_a_folder_is_filled(tmp_path, monkeypatch):
    rename, calls = pathlib.Path.rename, itertools.count()

    def interrupted(*paths):
        rename(*paths)
        if next(calls) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(pathlib.Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), staged_folder(tmp_path) as draft:
        for name in "abc":
            (draft / name).mkdir()
    assert os.listdir(tmp_path) == []


def test_an_input_is_never_the_output(log, cli):
    before = log.read_bytes()
    os.link(log, "same.csv")
    os.symlink(log, "link.csv")
    for source, output in [("same.csv", "same.csv"), (log, "same.csv"), ("in", "link.csv")]:
        code, _, error = cli("export", source, "--output", output, "--force")
        assert (code, "is an input" in error, log.read_bytes()) == (2, True, before)


@pytest.mark.parametrize(
    ("flags", "works"),
    cases([("", True), ("--thin 9", False)], [("--jobs 2", True), ("--drop-superseded", False)]),
)
def test_a_pipe_is_read_or_refused(log, flags, works):
    line = f"{sys.executable} -m eventio rewrite <(cat in/{NAME}) --output out {flags}"
    done = subprocess.run(["bash", "-c", line], capture_output=True, text=True)
    if works:
        assert steps_in("out") == list(range(100))
    else:
        assert (done.returncode, "only once" in done.stderr, os.listdir()) == (2, True, ["in"])


@pytest.mark.parametrize(
    ("command", "output"), [*((x, "out") for x in FOLDER_COMMANDS), ("export", "out.csv")]
)
def test_nothing_readable_is_no_success(log, cli, command, output):
    log.write_text("step,loss\n0,1.5\n")
    code, _, error = cli(command, "in", "--output", output)
    assert (code, "not a TFRecord" in error, os.listdir()) == (2, True, ["in"])


@pytest.mark.parametrize("command", FOLDER_COMMANDS)
@pytest.mark.parametrize("output", ["table.tex", "out.ZIP", "out.tar.gz"])
def test_a_format_that_is_not_written(log, cli, command, output):
    code, _, error = cli(command, "in", "--output", output)
    assert (code, "a folder" in error, os.listdir()) == (2, True, ["in"])
    assert (".parquet" in error) == (command == "export")
    assert cli(command, "in", "--output", "lr0.1")[0] == 0


def test_media_are_not_saved_under_another_formats_name(writer, tmp_path):
    writer.add_audio("a", np.zeros(8))
    writer.add_image("b", [[1]])
    for value, choice in zip(eventio.read(tmp_path), (r"\.wav", r"\.png, \.jpg"), strict=True):
        with pytest.raises(eventio.InputError, match=rf"cannot write \.mp3 here; use {choice}"):
            value.save(tmp_path / "a.mp3")
        value.save(tmp_path / "step.100")
        assert (tmp_path / "step.100").read_bytes() == value.data


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_names_that_are_not_utf8_or_not_xml(tmp_path, cli, monkeypatch):
    for extra in ("pyarrow", "matplotlib", "polars"):
        pytest.importorskip(extra)
    monkeypatch.chdir(tmp_path)
    with eventio.SummaryWriter(os.fsdecode(b"in/caf\xe9")) as writer:
        writer.add_series("a\x00\uffff\x0b", [1, 2])
        writer.add_text("note", "words")
    escaped = r"caf\udce9"
    for name in ("a.csv", "a.jsonl", "a.parquet", "folder"):
        assert cli("export", "in", "--output", name)[0] == 0
    assert all(escaped in (tmp_path / x).read_text() for x in ("a.csv", "folder/index.csv"))
    assert json.loads((tmp_path / "a.jsonl").read_text().splitlines()[0])["run"] == escaped
    for command in ("ls", "compare"):
        assert json.loads(cli(command, "in", "--json")[1])[0]["run"] == escaped
    table = eventio.load_scalars("in")
    assert table.to_polars()["run"][0] == table.compare().to_pandas().run[0] == escaped
    assert cli("reduce", "in", "--by-pattern", "c.*", "--output", "reduced")[0] == 0
    assert cli("plot", "in", "--output", "a.svg")[0] == 0
    assert xml.etree.ElementTree.parse("a.svg").getroot().tag.endswith("svg")
