"""A real mount that behaves as an object store does: rclone's, over a local folder."""

import os
import subprocess

import pytest

import eventio
from tests.support import tool, wait_for

pytestmark = pytest.mark.full


def test_sub_runs_and_embeddings_on_rclone_mount(tmp_path):
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("this machine has no FUSE")
    for name in ("store", "mount"):
        (tmp_path / name).mkdir()
    command = [tool("rclone", "rclone"), "mount", "store", "mount", "--config="]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as rclone:
        try:
            wait_for(lambda: os.path.ismount(tmp_path / "mount") or rclone.poll() is not None)
            if rclone.poll() is not None:
                pytest.skip("this user may not mount")
            with eventio.SummaryWriter(tmp_path / "mount/run") as writer:
                for step in range(3):
                    writer.add_scalars("a", dict.fromkeys(range(40), 1), step)
                    writer.add_embedding([[1, step]])
                    writer.sync()
        finally:
            rclone.terminate()
    table = eventio.load_scalars(tmp_path / "store", on_damage="raise")
    assert [series.steps.tolist() for series in table.values()] == [[0, 1, 2]] * 40
    assert [x.step for x in eventio.load_embeddings(tmp_path / "store")] == [0, 1, 2]
