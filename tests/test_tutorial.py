"""The tutorial's files and commands do what the page says."""

import contextlib
import re

import pytest

from tests import tutorial
from tests.peers.server import TensorBoard
from tests.support import wait_for

PAGE = tutorial.PAGE.read_text(encoding="utf-8")


@pytest.mark.full
def test_the_commands_print_what_the_page_shows(tmp_path):
    pytest.importorskip("jinja2")
    pytest.importorskip("plotly")
    today = tutorial.follow(PAGE, tmp_path)
    assert today.splitlines() == PAGE.splitlines(), "run python -m tests.tutorial"
    assert "val/loss" in (tmp_path / "report.html").read_text(encoding="utf-8")


@contextlib.contextmanager
def running(beginning, folder, more=""):
    """Run the page's command that begins so, until the block ends."""
    blocks = "".join(text for language, text in tutorial.BLOCK.findall(PAGE) if language == "sh")
    (line,) = re.findall(rf"^{beginning}[^#\n]*", blocks, re.M)
    with tutorial.start(line + more, folder) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_slow_training_can_be_watched(tmp_path):
    pytest.importorskip("tensorboard")
    tutorial.save_files(PAGE, tmp_path)
    with running("python train.py", tmp_path):
        wait_for(lambda: list(tmp_path.glob("runs/*/checkpoint.npz")))
        with running("eventio status", tmp_path) as status:
            assert any("running" in line for line in status.stdout)
        with running("eventio view", tmp_path, " --port 0") as viewer:  # 6006 may be taken
            port = next(filter(None, (re.search(r":(\d+)/", x) for x in viewer.stdout)))[1]
            wait_for(lambda: "train/loss" in str(TensorBoard(port).get("scalars/tags")))
