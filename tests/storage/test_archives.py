"""Archives, as the folders inside them."""

import os
import shutil
import tarfile
import zipfile
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import eventio
from eventio import SummaryWriter
from tests.support import NAME, read_all, record, scalar, write_log


@pytest.mark.parametrize("format_", ["zip", "tar", "gztar"])
def test_archives(sweep, tmp_path, format_):
    archive = shutil.make_archive(tmp_path / "logs", format_, sweep)
    expected = eventio.load_scalars(sweep)
    assert eventio.load_scalars(archive) == expected
    inner = f"{format_[-3:]}://{'' if format_ == 'zip' else './'}lr0.05::{archive}"
    assert (
        eventio.load_scalars(inner)["seed1", "val/loss"].values.tolist()
        == expected["lr0.05/seed1", "val/loss"].values.tolist()
    )
    with pytest.raises(eventio.InputError, match="reading only"):
        SummaryWriter(inner)


def test_archive_member_cannot_leave_the_output(tmp_path):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr(f"a/../../../{NAME}", record(scalar("a", 0, 1)))
    eventio.rewrite(tmp_path / "logs.zip", tmp_path / "deep/down/out")
    assert [tmp_path / "deep/down/out" in path.parents for path in tmp_path.rglob(NAME)] == [True]


@pytest.mark.parametrize("top", ["runs", "./runs"])
@pytest.mark.parametrize("suffix", ["tar", "tgz", "TGZ", "tbz", "tbz2", "tar.bz2", "txz", "tar.xz"])
def test_every_usual_tar(tmp_path, suffix, top):
    with SummaryWriter(tmp_path / "runs/a") as writer:
        writer.add_series("loss", [1, 2])
        writer.add_embedding([[1, 2]])
    shutil.copytree(tmp_path / "runs/a", tmp_path / "runs/b", copy_function=os.link)
    mode = next((f"w:{x}" for x in ("gz", "bz2", "xz") if x[:2] in suffix.lower()), "w")
    with tarfile.open(path := tmp_path / f"logs.{suffix}", mode) as archive:
        archive.add(tmp_path / "runs", top)
    for source in (f"tar://runs::{path}", f"tar://./runs/::{path}"):
        assert eventio.load_scalars(source) == eventio.load_scalars(tmp_path / "runs")
    assert [x.run for x in eventio.load_embeddings(path)] == ["runs/a", "runs/b"]


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, ProcessPoolExecutor])
@pytest.mark.parametrize("format_", ["zip", "tar", "gztar"])
def test_workers_share_an_archive(sweep, tmp_path, format_, pool):
    archive = shutil.make_archive(tmp_path / "logs", format_, sweep)
    with pool(2) as executor:
        assert eventio.load_scalars(archive, executor=executor) == eventio.load_scalars(sweep)


def test_a_tar_that_was_cut_gives_what_it_has(tmp_path):
    for run in "ab":
        write_log(tmp_path / "runs" / run, [scalar(os.urandom(40).hex(), n, 1) for n in range(999)])
    with tarfile.open(path := tmp_path / "logs.tgz", "w:gz") as archive:
        archive.add(tmp_path / "runs", ".")
    os.truncate(path, path.stat().st_size - 5000)
    values, damage = read_all(path)
    assert (1800 < len(values) < 1998, ["unpack" in str(x) for x in damage]) == (True, [True])


def test_a_tar_that_begins_like_a_zip(tmp_path):
    write_log(tmp_path / "PKU", [scalar("a", 0, 1)])
    with tarfile.open(tmp_path / "logs.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        archive.add(tmp_path / "PKU", "PKU")
    assert eventio.load_scalars(tmp_path / "logs.tar").runs == ["PKU"]
