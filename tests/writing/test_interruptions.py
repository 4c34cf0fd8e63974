"""Calls from signal handlers and finalizers, which come at any line of another call."""

import pytest

import eventio
from tests.support import posix_only, python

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
