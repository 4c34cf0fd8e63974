"""Which files make up which runs, and how the runs are named."""

import bz2
import gzip
import io
import itertools
import lzma
import os
import random
import re
import shutil
import tarfile
import zipfile
from unittest import mock

import pytest

import eventio
from eventio.storage.local import LocalStore
from tests.support import NAME, posix_only, read_all, record, scalar, steps_in, write_log

POINTS = [scalar("loss", step, step, time=10 + step) for step in range(40)]


def runs_in(path, **options):
    return eventio.load_scalars(path, on_damage="raise", **options).runs


@pytest.mark.parametrize(
    "names",
    [
        ["lr1e-06", "lr3e-5", "lr0.0003", "lr0.001", "lr0.05", "lr0.1", "lr0.25", "lr2", "lr1e1"],
        ["b=-1.5", "b=-0.5", "b=0", "b=0.5/seed2", "b=0.5/seed10"],
        ["v1.2.9", "v1.2.10", "v1.10.0"],
        ["run-2", "run-10", "x3e45a", "x4e1b"],
    ],
)
def test_runs_sort_by_the_numbers_in_their_names(tmp_path, names):
    for name in names:
        write_log(tmp_path / name, POINTS[:1])
    assert runs_in(tmp_path) == names


def test_groups_and_legends_sort_by_their_numbers(tmp_path, cli):
    for run, rate in enumerate([0.1, 1e-05, 0.0003]):
        with eventio.SummaryWriter(tmp_path / str(run)) as writer:
            writer.add_hparams({"lr": rate})
            writer.add_series(f"tag{run}", [1, 2])
    groups = ["lr=1e-05", "lr=0.0003", "lr=0.1"]
    assert list(eventio.load_scalars(tmp_path).reduce("lr").groups) == groups
    pytest.importorskip("matplotlib")
    cli("plot", tmp_path, "--by", "lr", "--output", tmp_path / "a.svg")
    assert re.findall(r"<!-- (lr=\S+)", (tmp_path / "a.svg").read_text()) == groups


@posix_only
def test_a_folder_outside_the_tree_is_a_run_under_each_link(tmp_path):
    log = write_log(tmp_path / "base/seed", POINTS)
    (tmp_path / "base/latest").symlink_to("seed")
    (tmp_path / "base/loop").symlink_to(".")
    for group in "AB":
        write_log(tmp_path / "view" / group / "own", POINTS)
        (tmp_path / "view" / group / "baseline").symlink_to(tmp_path / "base")
        (tmp_path / "view" / group / NAME).symlink_to(log)
    (tmp_path / "view/A/best").symlink_to("../B/own")
    (tmp_path / "base/back").symlink_to(tmp_path / "view")
    expected = [group + run for group in "AB" for run in ("", "/baseline/seed", "/own")]
    assert runs_in(tmp_path / "view") == expected


def test_other_tools_notes_are_ignored(tmp_path):
    write_log(tmp_path / "run", POINTS)
    for name in ("{}:Zone.Identifier", "{}.meta", "{}.dvc", "{}.json", "{}.sha256", ".{}.icloud"):
        (tmp_path / "run" / name.format(NAME)).write_text("a note from another tool\n")
    (tmp_path / "run" / f".{NAME}.crc").write_bytes(b"crc\0\0\0\2\0\x91\xa2\xb3\xc4")
    (tmp_path / ".cache").mkdir()
    (tmp_path / ".cache" / f"{NAME}.lock").touch()
    assert (steps_in(tmp_path), runs_in(tmp_path)) == (list(range(40)), ["run"])


def test_what_is_only_named_like_a_note_is_not_ignored(tmp_path):
    write_log(tmp_path, POINTS[:1])
    for step, suffix in enumerate([".meta", ".zip", ".json"], 1):
        write_log(tmp_path, [POINTS[step]], NAME + suffix)
    (tmp_path / f"{NAME}.v2").write_bytes(bytes(100))
    (tmp_path / f"{NAME}.1.dvc").write_text("outs:\n- md5: 0\n")  # all that there is of its log
    values, damage = read_all(tmp_path)
    assert sorted(value.step for value in values) == [0, 1, 2, 3]
    assert [item.detail for item in damage] == ["a text file", "it starts with zeros"]


def pack(suffix, files):
    output = io.BytesIO()
    if suffix == "zip":
        with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
    elif suffix.startswith("t"):
        mode = {"tar": "w", "tgz": "w:gz"}.get(suffix) or f"w:{suffix[4:]}"
        with tarfile.open(fileobj=output, mode=mode) as archive:
            for name, data in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    else:
        return {"gz": gzip, "bz2": bz2, "xz": lzma}[suffix].compress(*files.values())
    return output.getvalue()


PACKS = ["zip", "tar", "tgz", "tar.gz", "tar.bz2", "tar.xz", "gz", "bz2", "xz"]


@pytest.mark.parametrize("suffix", PACKS)
def test_packed_log_in_a_runs_folder(tmp_path, suffix):
    write_log(tmp_path / "run", POINTS[30:], NAME + ".later")
    data = pack(suffix, {f"./runs/run/{NAME}": b"".join(map(record, POINTS[:30]))})
    (tmp_path / "run" / f"{NAME}.{suffix}").write_bytes(data)
    assert (steps_in(tmp_path), runs_in(tmp_path)) == (list(range(40)), ["run"])
    if suffix != "gz":  # for which a cut is a writer at work
        (tmp_path / "run" / f"{NAME}.{suffix}").write_bytes(data[: min(len(data) // 2, 900)])
        assert [item.reason for item in read_all(tmp_path)[1]] == [eventio.Reason.UNREADABLE]


def test_pack_of_several_runs(tmp_path):
    files = {f"../logs/{run}/{NAME}": record(POINTS[0]) for run in ("a1", "a2")}
    (tmp_path / "tfevents.zip").write_bytes(pack("zip", files | {"notes.txt": b"text"}))
    assert runs_in(tmp_path) == ["a1", "a2"]


WHOLE = b"".join(map(record, POINTS))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        (f".{NAME}.Ab3xYz", WHOLE[:700]),
        (f".{NAME}.Ab3xYz", WHOLE[:50]),
        (f"{NAME}.bak", WHOLE),
        (f"{NAME} (1)", WHOLE),
        (f"a damaged copy of {NAME}", WHOLE[:300] + bytes(200) + WHOLE[500:]),
        (f"{NAME}.part", WHOLE[:700].ljust(len(WHOLE) + 9, b"\0")),
        (f"{NAME}.gz", gzip.compress(WHOLE)),
        (f"{NAME}.zip", pack("zip", {NAME: WHOLE})),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
@pytest.mark.parametrize("swapped", [False, True])
def test_a_copy_is_read_once(tmp_path, name, data, swapped):
    names = [NAME, name] if not swapped or name.endswith("zip") else [name, NAME]
    for each, content in zip(names, [WHOLE, data], strict=True):
        (tmp_path / each).write_bytes(content)
    write_log(tmp_path, [scalar("loss", -1, 0)], "events.out.tfevents.1600000000.host")
    assert steps_in(tmp_path) == list(range(-1, 40))
    table = eventio.load_scalars(tmp_path, resume="all", on_damage="raise")
    assert table[".", "loss"].steps.tolist() == list(range(-1, 40))


@pytest.mark.parametrize("folder", [".rsync-partial", ".~tmp~"])
def test_rsyncs_staging_folder_is_no_run(tmp_path, folder):
    write_log(tmp_path / "run", POINTS[:10])
    write_log(tmp_path / "run" / folder, POINTS[:30])
    assert (steps_in(tmp_path), runs_in(tmp_path)) == (list(range(30)), ["run"])


@pytest.mark.parametrize("moment", range(5))
@pytest.mark.parametrize("meanwhile", [lambda x: x.write_bytes(b""), lambda x: x.unlink()])
def test_a_log_that_is_copied_anew_while_it_is_compared_is_not_doubled(tmp_path, moment, meanwhile):
    path, opens, real_open = write_log(tmp_path, POINTS), itertools.count(), LocalStore.open
    shutil.copy(path, f"{path}.bak")

    def open_(*arguments):
        meanwhile(path) if next(opens) == moment else path.write_bytes(WHOLE)
        return real_open(*arguments)

    with mock.patch.object(LocalStore, "open", open_):
        table = eventio.load_scalars(tmp_path, resume="all", on_damage="ignore")
    assert table[".", "loss"].steps.tolist() == list(range(40))


def test_files_that_only_begin_alike_are_both_read(tmp_path):
    write_log(tmp_path, POINTS)
    write_log(tmp_path, [*POINTS[:20], scalar("loss", 99, 0)], NAME + ".2")
    assert steps_in(tmp_path) == [*range(40), *range(20), 99]


@pytest.fixture
def runs(tmp_path):
    for run in ("a", "b", "c/deep"):
        write_log(tmp_path / "runs" / run, POINTS)
    return tmp_path / "runs"


def test_several_paths_are_named_from_their_common_parent(runs):
    assert runs_in([runs / "c", runs / "a"]) == ["a", "c/deep"]
    assert runs_in(iter([runs / "a" / NAME, runs / "c/deep"])) == ["a", "c/deep"]
    assert runs_in([runs, runs / "a", runs]) == ["a", "b", "c/deep"]
    assert runs_in([runs / "a"]) == ["."]
    assert runs_in({"old": runs / "c", "new": runs / "a"}) == ["new", "old/deep"]
    assert len(list(eventio.read_events([runs / "a", runs / "b"]))) == 80
    with pytest.raises(eventio.LogNotFoundError, match="nowhere does not exist"):
        runs_in([runs / "a", runs / "nowhere"])
    with pytest.raises(eventio.InputError, match="no path"):
        runs_in([])


@posix_only
def test_a_folders_contents_read_as_the_folder_does(runs):
    (runs / "notes.txt").write_text("what each run was for")
    (runs / "model.pt").write_bytes(random.Random(0).randbytes(500))
    (runs / "empty").mkdir()
    (runs / "dead").symlink_to("nowhere")
    (runs / "graph.pbtxt").write_text("node {}")
    (runs / "latest").symlink_to("b")
    write_log(runs, POINTS)
    (runs / f"{NAME}.json").write_text("{}")
    assert runs_in(runs.iterdir()) == runs_in(runs) == [".", "a", "b", "c/deep"]
    assert eventio.check(runs.iterdir()).damage == []


def test_a_broken_archive_among_several_paths_is_damage(runs):
    pytest.importorskip("fsspec")
    (runs / "data.zip").write_text("not yet downloaded")
    report = eventio.check(runs.iterdir())
    assert (report.files, [item.path for item in report.damage]) == (3, [str(runs / "data.zip")])


def test_paths_in_different_stores(runs, monkeypatch):
    pytest.importorskip("fsspec")
    monkeypatch.chdir(runs.parent)
    eventio.rewrite(runs, url := f"memory://{os.urandom(4).hex()}")
    shutil.make_archive("runs/packed", "zip", "runs/c")
    assert runs_in([f"{url}/a", f"{url}/b"]) == ["a", "b"]
    assert runs_in(["runs/a", f"{url}/b"]) == [f"memory/{url[9:]}/b", "runs/a"]
    assert runs_in(["runs/a", "runs/packed.zip"]) == ["a", "packed.zip/deep"]
