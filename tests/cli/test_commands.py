import csv
import importlib.util
import json
import math
import os
import re
import signal
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest

import eventio
from eventio import Graph, Node, OpStats, RunMetadata, SummaryWriter
from tests.support import cases, log_every_method, posix_only, record, scalar, wait_for, write_log

NASTY = "[red]$\\bad$<b>:smile:\x1b[2J"
SHOWN = NASTY.replace("\x1b", "\\x1b")
COMMANDS = [
    "ls",
    "cat",
    "check",
    "plot",
    "compare",
    "reduce",
    "export",
    "rewrite",
    "graph",
    "memory",
]


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def table_in(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def in_terminal(*arguments):
    """What the command shows on a terminal of 80 columns."""
    import pty

    reader, terminal = pty.openpty()
    environment = {**os.environ, "COLUMNS": "80", "LINES": "30", "TERM": "xterm"}
    command = [sys.executable, "-m", "eventio", *map(str, arguments)]
    with subprocess.Popen(command, stdout=terminal, stderr=subprocess.DEVNULL, env=environment):
        os.close(terminal)
        output = b""
        with open(reader, "rb", buffering=0) as screen, pytest.raises((OSError, EOFError)):
            while chunk := screen.read(4096):
                output += chunk
            raise EOFError
    return re.sub("\x1b\\[[0-9;]*m", "", output.decode()).splitlines()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(cli, command):
    code, out, _ = cli(command, "--help")
    assert code == 0
    assert f"eventio {command} " in out.partition("Examples:")[2]


def test_ls(cli, sweep):
    rows = strict(cli("ls", sweep, "--json", "--run", "lr0.01/seed1", "--kind", "scalar")[1])
    last = eventio.load_scalars(sweep)["lr0.01/seed1", "train/loss"].values[-1]
    where = {"run": "lr0.01/seed1", "tag": "train/loss", "kind": "scalar"}
    assert rows[0] == {**where, "count": 230, "min_step": 0, "max_step": 199, "last": last}
    assert re.search(rf"train/loss +scalar +230 +0\.\.199 +{last:.6g}", cli("ls", sweep)[1])


def test_every_kind_is_strict_json(cli, writer, tmp_path):
    log_every_method(writer)
    writer.add_graph(Graph([Node("a", "Op")]))
    writer.add_run_metadata(RunMetadata([OpStats("a", 0, 1)]), "trace")
    writer.add_tensor("odd", [1j, math.inf])
    writer.add_scalar("nan", math.nan, 3)
    rows = {row["tag"]: row for row in map(strict, cli("cat", tmp_path, "--json")[1].splitlines())}
    assert rows.keys() == {value.tag for value in eventio.read(tmp_path)} | {"default"}
    assert (rows["nan"]["value"], rows["odd"]["array"]) == ("NaN", [[0, 1], ["Infinity", 0]])
    assert (rows["raw"]["counts"], rows["image"]["width"]) == ([1, 2, 3], 32)
    assert "embedding" in {row["kind"] for row in strict(cli("ls", tmp_path, "--json")[1])}


@pytest.mark.parametrize(
    ("steps", "expected"), [("1:3", [1, 2]), (":0", [-1]), ("3:", [3]), ("2", [2])]
)
def test_steps_option(cli, writer, tmp_path, steps, expected):
    writer.add_series("a", [0.1] * 5, range(-1, 4))
    assert cli("cat", tmp_path, "--steps", steps)[1] == "".join(
        f".\ta\t{x}\t0.1\n" for x in expected
    )


def test_check(cli, tmp_path):
    path = write_log(tmp_path, [scalar("a", step, 1) for step in range(1, 4)])
    data, size = path.read_bytes(), len(record(scalar("a", 1, 1)))
    assert cli("check", tmp_path)[:2] == (0, "1 file, 3 intact records, no damage\n")
    path.write_bytes(data[:-3])
    code, out, _ = cli("check", tmp_path)
    assert (code, "unfinished" in out) == (0, True)
    path.write_bytes(data[: size + 20] + b"!" + data[size + 21 :])
    code, out, _ = cli("check", tmp_path, "--json")
    [damage] = strict(out)["damage"]
    assert (code, damage["offset"], damage["size"], damage["reason"]) == (
        1,
        size,
        size,
        "bad_checksum",
    )
    code, out, err = cli("cat", tmp_path)
    assert (code, len(out.splitlines()), "wrong payload checksum" in err) == (0, 2, True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check nowhere", "nowhere does not exist"),
        ("ls . --kind imag", "did you mean 'image'"),
        ("ls . --steps 1-5", "100:200"),
        *(
            (f"{x} . --tag val/los", "did you mean 'val/loss'")
            for x in ("ls", "cat", "plot", "compare")
        ),
        *(
            (f"{x} . --tag val/los -o OUT", "did you mean 'val/loss'")
            for x in ("export", "reduce", "rewrite")
        ),
        ("compare . --run lr0.01/sed1", "did you mean 'lr0.01/seed1'"),
        ("compare . --sort val/los", "did you mean 'val/loss'"),
        ("reduce . --by rate -o OUT", "no hyperparameter 'rate'"),
        ("reduce . --by-pattern ( -o OUT", "regular expression"),
        ("reduce . --stat avg -o OUT", "no statistic"),
        ("plot . --smooth 1", "less than 1"),
        ("plot . -o OUT.gif", ".png" if importlib.util.find_spec("matplotlib") else "[plot]"),
        ("export . -o OUT.xlsx", ".parquet"),
        ("export . -o .", "already exists"),
        ("rewrite . -o OUT --rename-tag a", "OLD=NEW"),
        ("graph .", "found no graph"),
        ("memory .", "is a folder"),
    ],
)
def test_mistakes(cli, sweep, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(sweep)
    code, out, err = cli(*(x.replace("OUT", str(tmp_path / "out")) for x in arguments.split()))
    assert (code, out, os.listdir(tmp_path)) == (2, "", [])
    assert cause in err


@posix_only
def test_closed_pipe(writer, tmp_path):
    writer.add_series("a", np.zeros(100_000))
    command = [sys.executable, "-m", "eventio", "cat", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("command", ["ls", "cat", "compare", "graph", "plot"])
def test_users_text_does_nothing_to_a_terminal(cli, writer, tmp_path, command):
    if command == "plot":
        pytest.importorskip("plotext")
    writer.add_series(NASTY, [1, 2])
    writer.add_graph(Graph([Node(NASTY, NASTY)]))
    code, out, err = cli(command, tmp_path)
    assert (code, SHOWN in out, "\x1b" in out + err) == (0, True, False)


@posix_only
@pytest.mark.parametrize("command", ["ls", "compare", "plot"])
def test_output_fits_80_columns(tmp_path, command):
    if command == "plot":
        pytest.importorskip("plotext")
    for run in range(3):
        with SummaryWriter(tmp_path / f"a-long-name-for-experiment-number-{run}") as writer:
            writer.add_hparams({"optimizer": f"optimizer number {run}", "notes": "long " * 40})
            for tag in range(5):
                writer.add_series(f"validation/metric_{tag}", [0.123456, run])
    lines = in_terminal(command, tmp_path)
    assert max(map(len, lines)) <= 80
    assert all(any(f"validation/metric_{tag}" in line for line in lines) for tag in range(5))


def test_compare(cli, sweep):
    code, out, err = cli("compare", sweep, "--min", "val/loss", "--json")
    expected = eventio.load_scalars(sweep).compare(minimize="val/loss", sort_by="val/loss").rows
    assert (code, strict(out)) == (0, expected)
    assert "66 points superseded" in err


def test_reduce_and_rewrite(cli, sweep, tmp_path):
    assert cli("reduce", sweep, "--by", "lr", "--stat", "mean", "-o", tmp_path / "mean")[0] == 0
    options = [
        "--keep-tag",
        "val/*",
        "--rename-tag",
        "val/loss=a\\=b",
        "--thin",
        4,
        "--shift-steps",
        1,
    ]
    code, out, _ = cli("rewrite", tmp_path / "mean", "-o", tmp_path / "small", *options)
    table = eventio.load_scalars(tmp_path / "small")
    assert (code, list(table)) == (0, [("lr=0.01/mean", "a=b"), ("lr=0.05/mean", "a=b")])
    assert table["lr=0.01/mean", "a=b"].steps[[0, -1]].tolist() == [10, 200]
    assert re.search(rf"scalar +{sum(map(len, table.values()))} ", out)


def test_rewrite_says_that_it_merges_several_paths(cli, sweep, tmp_path):
    paths = sorted((sweep / "lr0.05").iterdir())[:2]
    assert "merged" in cli("rewrite", *paths, "-o", tmp_path / "merged")[2]
    eventio.rewrite({path.name: path for path in paths}, tmp_path / "apart")
    assert eventio.load_scalars(tmp_path / "apart") == eventio.load_scalars(paths)


@pytest.mark.parametrize("with_arrow", [False, True])
def test_csv_holds_no_formula(cli, tmp_path, monkeypatch, with_arrow):
    if with_arrow:
        pytest.importorskip("pyarrow")
    else:
        monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with SummaryWriter(tmp_path / "in/@run") as writer:
        writer.add_hparams({"+key": "-cmd", "shift": -2})
        writer.log({"=1+1": -0.5, "'=1+1": 1, 'a,"b"\n': 2}, -3, 1.0)
    cli("export", tmp_path / "in", "-o", tmp_path / "wide.csv", "--wide", "--hparams")
    header, row = table_in(tmp_path / "wide.csv")
    assert header == ["run", "step", "''=1+1", "'=1+1", 'a,"b"\n', "'+key", "shift"]
    assert (row[0], row[5], [float(row[x]) for x in (1, 3, 6)]) == (
        "'@run",
        "'-cmd",
        [-3, -0.5, -2],
    )
    cli("export", tmp_path / "in", "-o", tmp_path / "long.csv")
    assert [row[1] for row in table_in(tmp_path / "long.csv")] == ["tag", *header[2:5]]


def test_jsonl_and_parquet(cli, sweep, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    for name in ("a.jsonl", "a.parquet"):
        assert cli("export", sweep, "-o", tmp_path / name, "--wide", "--hparams")[0] == 0
    rows = list(map(strict, (tmp_path / "a.jsonl").read_text().splitlines()))
    assert rows == parquet.read_table(tmp_path / "a.parquet").to_pylist()
    assert (len(rows), rows[0]["val/loss"], rows[-1]["lr"]) == (1920, None, 0.05)
    assert cli("export", sweep, "-o", tmp_path / "a.jsonl")[0] == 2
    assert cli("export", sweep, "-o", tmp_path / "a.jsonl", "--force")[0] == 0


def test_export_to_a_folder(cli, tmp_path):
    tags = [
        "../../x",
        "CON",
        "con",
        "a/b",
        "a%2fb",
        "A/B",
        "é",
        "e\u0301",
        "x" * 300,
        "x" * 301,
        ".",
    ]
    with SummaryWriter(tmp_path / "in") as writer:
        log_every_method(writer)
        for shade, tag in enumerate(tags * 2):
            writer.add_image(tag, np.full((2, 2), shade, np.uint8), 0)
    out = tmp_path / "deep/down/out"
    assert cli("export", tmp_path / "in", "-o", out)[0] == 0
    _, *rows = table_in(out / "index.csv")
    kinds = {value.kind for value in eventio.read(tmp_path / "in")}
    assert {row[2] for row in rows} == kinds - {"scalar"} | {"embedding"}
    assert len({row[5].casefold() for row in rows}) == len(rows)
    assert not re.search(r"(?i)/(con|\.\.?)/", "\n".join(row[5] for row in rows))
    images = [
        (row[1], PIL.Image.open(out / row[5]).getpixel((0, 0))) for row in rows if row[1] in tags
    ]
    assert images == [(tag, shade) for shade, tag in enumerate(tags * 2)]
    assert len(table_in(out / "scalars.csv")) == 14
    assert os.listdir(tmp_path / "deep/down") == ["out"]


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_pictures(cli, tmp_path, suffix, start):
    pytest.importorskip("matplotlib")
    for run in ("_a1", "_a2"):
        SummaryWriter(tmp_path / run).add_series(NASTY, [1, 0, math.nan, 4], walltimes=[1, 2, 3, 4])
    options = ["--log", "--x", "time", "--by-pattern", "_a"]
    code, _, err = cli("plot", tmp_path, "-o", tmp_path / f"p.{suffix}", *options)
    picture = (tmp_path / f"p.{suffix}").read_bytes()
    assert (code, picture.startswith(start), "2 points not drawn" in err) == (0, True, True)
    if suffix == "svg":
        assert b"_a (2 runs)" in picture
        assert b"FillBetween" in picture or b"PolyCollection" in picture


def test_graph(cli, shared, tmp_path):
    run = shared / "traces/tf1-step-stats"
    code, out, _ = cli(
        "graph", run, "--dot", tmp_path / "g.dot", "--trace", tmp_path / "t.json", "--json"
    )
    graph, first, second = strict(out)
    assert (code, graph["nodes"], first["slowest"][0]["name"]) == (0, 13, "dense/MatMul")
    assert (tmp_path / "g.dot").read_text().count("[label=") == 13
    events = strict((tmp_path / "t.json").read_text())["traceEvents"]
    assert [sum(x.get("dur", 0) for x in events)] == [
        x["micros"] for x in second["devices"].values()
    ]
    assert "dense/MatMul" in cli("graph", run)[1]
    assert re.search(
        r"MatMul +96 +1 +float32 +\[8, 3\]", cli("memory", shared / "traces/log_memory.txt")[1]
    )


def test_compare_sorts_by_a_glob_and_keeps_gaps_last(cli, sweep):
    options = ["--steps", "150:", "--tag", "train/loss", "--min", "val/*", "--reverse", "--json"]
    *values, gap = (row.get("val/loss") for row in strict(cli("compare", sweep, *options)[1]))
    assert (values, gap) == (sorted(values, reverse=True), None)


@posix_only
def test_closed_pipe_does_not_hide_damage(tmp_path):
    write_log(tmp_path, [b"\xff", scalar("a", 0, 1)] * 2000)
    command = [sys.executable, "-m", "eventio", "check", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@posix_only
@pytest.mark.parametrize("jobs", cases([1], [2]))
def test_ctrl_c_leaves_no_output(tmp_path, jobs):
    for run in "abc":
        SummaryWriter(tmp_path / "in" / run).add_series("a", np.zeros(500_000))
    code = """if True:
        import pathlib, time, eventio.cli
        pathlib.Path.rglob = lambda *_: time.sleep(60)  # it cannot finish before the signal comes
        eventio.cli.main()
    """
    arguments = ["rewrite", "in", "-o", "out", "--shift-steps=1", f"-j{jobs}"]
    command = [sys.executable, "-c", code, *arguments]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, start_new_session=True
    ) as process:
        wait_for(lambda: list(tmp_path.glob(".eventio*/out/a/*")))
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stderr.read().strip(), process.wait()) == (b"", 130)
    assert os.listdir(tmp_path) == ["in"]


@posix_only
def test_long_names_stay_distinct(writer, tmp_path):
    writer.log({"shared/" * 20 + ending: 1 for ending in ("first", "second")})
    assert all(
        any(x in line for line in in_terminal("ls", tmp_path)) for x in ("/first", "/second")
    )


@pytest.mark.parametrize("values", [[1000.1, 1000.3], [1e308, -1e308, 1, 2], [5], [1, math.nan, 2]])
def test_awkward_curves(cli, writer, tmp_path, values):
    pytest.importorskip("plotext")
    writer.add_series("a", values, np.arange(len(values)) + 10**9)
    for options in ([], ["--log"]):
        code, out, _ = cli("plot", tmp_path, *options)
        labels = [line.partition("┤")[0] for line in out.splitlines() if "┤" in line]
        assert (code, len(labels)) == (0, len(set(labels)))
        assert labels
    assert cli("plot", tmp_path, "-o", tmp_path / "a.png")[0] == 0
    pixels = np.asarray(PIL.Image.open(tmp_path / "a.png").convert("RGB"), int)[:, :600]
    assert (np.ptp(pixels, axis=2) > 50).any()  # something is drawn in colour


def test_progress_bar_shows_on_a_terminal_only(cli, sweep, monkeypatch):
    monkeypatch.setattr("eventio.cli.console._PROGRESS_DELAY", -1)
    assert cli("ls", sweep)[2] == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert " kB" in cli("ls", sweep)[2]


@posix_only
@pytest.mark.parametrize("output", [(), ("--output", "/dev/stdout")])
def test_a_csv_is_exact_except_on_a_terminal(cli, writer, tmp_path, output):
    writer.add_series(NASTY, [1, 2])
    arguments = "compare", tmp_path, "--format", "csv"
    assert in_terminal(*arguments, *output)[0] == f'"run","{SHOWN}","{SHOWN} step"'
    assert cli(*arguments)[1].startswith(f'"run","{NASTY}"')


@posix_only
def test_no_command_or_format_sends_controls_to_a_terminal(cli, tmp_path, monkeypatch):
    nasty = "a\x1b]0;title\x07\x9b2J\r\x7f\u202e"
    for number in range(2):
        with SummaryWriter(tmp_path / "logs" / f"{nasty}{number}") as writer:
            writer.add_hparams({nasty: f"{nasty}{number}", f"{nasty}b": number})
            writer.add_series(f"{nasty}loss", [1, 2, math.nan])
            writer.add_text(nasty, nasty)
            writer.add_graph(Graph([Node(nasty, nasty)]))
            writer.add_run_metadata(RunMetadata([OpStats(nasty, 0, 1)]), f"{nasty}trace")
    (tmp_path / "logs" / f"events.out.tfevents.1.{nasty}").write_text("not a log" * 9)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)
    monkeypatch.setenv("NO_COLOR", "1")
    plain = ["ls", "cat", "check", "status", "compare", "graph", "rewrite --dry-run -o new"]
    lines = [*plain, *(f"{x} --json" for x in plain), "graph --dot -", "graph --trace -"]
    lines += [f"compare --format {x}" for x in ("csv", "markdown", "latex")]
    lines += ["reduce -o reduced", "reduce --by-pattern (.*) -o each", "export -o exported"]
    lines += ["plot"] if importlib.util.find_spec("plotext") else []
    for line in lines:
        code, out, err = cli(*line.split(), "logs")
        assert (line, code, set(out + err) & set(nasty[1:]) - set("]0;title2J")) == (
            line,
            1 if "check" in line else 0,
            set(),
        )
