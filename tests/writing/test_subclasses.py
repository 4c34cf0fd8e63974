"""Subclasses, and callers that look inside."""

import pickle

import pytest

import eventio
from eventio import SummaryWriter
from tests.support import log_every_method, steps_in


class Mirror(SummaryWriter):
    """Sends images to a tracker too, as many libraries' writers do."""

    def __init__(self, folder):
        super().__init__(folder)
        self._run = self._output = self._settings = self._call = self._layout = self._pid = "mine"
        self.shapes = []

    def add_image(self, tag, img_tensor, global_step=None, walltime=None, dataformats="CHW"):
        self.shapes.append((img_tensor.shape, global_step, dataformats))
        super().add_image(tag, img_tensor, global_step, walltime, dataformats)


def test_a_subclass_has_its_private_names_to_itself(tmp_path, writer):
    with Mirror(tmp_path / "mirror") as mirror:
        log_every_method(mirror)
    assert pickle.loads(pickle.dumps(mirror))._run == "mine"
    private = {x for x in dir(writer) if x[0] == "_" and not x.endswith("__")}
    assert private == {"_eventio", "_get_file_writer"}


def test_figures_go_through_add_image(tmp_path):
    figure = pytest.importorskip("matplotlib.figure").Figure(figsize=(2, 1), dpi=10)
    with Mirror(tmp_path) as mirror:
        mirror.add_figure("one", figure, step=3)
        mirror.add_figure("two", [figure, figure])
    assert mirror.shapes == [((3, 10, 20), 3, "CHW"), ((2, 3, 10, 20), None, "NCHW")]
    assert [x.width for x in eventio.read(tmp_path)] == [20, 40]


def test_all_writers_finds_the_folder_and_flushes(tmp_path):
    with SummaryWriter(tmp_path, background=True) as writer:
        writer.add_scalars("a", {"b": 1}, 4)
        ((folder, file_writer),) = writer.all_writers.items()
        file_writer.flush()
        assert (steps_in(folder), file_writer.get_logdir()) == ([4], str(tmp_path))
        assert list(pickle.loads(pickle.dumps(writer)).all_writers) == [folder]


def test_messages_name_the_public_class(writer):
    with pytest.raises(TypeError, match=r"^SummaryWriter\.__init__"):
        SummaryWriter(unknown=1)
    for name in (x for x in dir(writer) if x.startswith("add_")):
        with pytest.raises(TypeError, match=rf"^SummaryWriter\.{name}"):
            getattr(writer, name)()
    assert pickle.loads(pickle.dumps(SummaryWriter.add_text)) is SummaryWriter.add_text
