"""The usual readers get from our logs what they get from torch's."""

import numpy as np
import pytest

import eventio
from tests.support import log_every_method

pytestmark = pytest.mark.full

AWKWARD = [16_000_001, 17_000_001, 2**40 + 1, 1e-50, 1e-40, -1e300, 0.1, float("inf")]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    import torch
    from torch.utils.tensorboard import SummaryWriter as TorchWriter

    folders = [str(tmp_path_factory.mktemp(name)) for name in ("torch", "ours")]
    for folder, writer_class in zip(folders, (TorchWriter, eventio.SummaryWriter), strict=True):
        with writer_class(folder) as writer:
            log_every_method(writer, torch.as_tensor)
            writer.add_tensor("tensor", torch.tensor([1.5, -2]), 0)
            writer.add_graph(torch.nn.Linear(3, 2), torch.ones(1, 3))
            for step, number in enumerate(AWKWARD):
                writer.add_scalar("awkward", number, step)
                writer.add_scalar("double", number, step, double_precision=True)
    return folders


def as_ours(tag):
    return tag.removesuffix("/text_summary")


def test_event_accumulator(folders):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
    from tensorboard.util.tensor_util import make_ndarray

    def read(folder):
        found = EventAccumulator(folder).Reload()
        tags = found.Tags()

        def each(group, events, content):
            return {as_ours(x): [(y.step, content(y)) for y in events(x)] for x in tags[group]}

        def array(event):
            return np.ravel(make_ndarray(event.tensor_proto)).tolist()

        def statistics(event):
            x = event.histogram_value
            return np.float32([x.min, x.max, x.num, x.sum, sum(x.bucket)]).tolist()

        return {
            "scalars": each("scalars", found.Scalars, lambda x: x.value),
            "histograms": each("histograms", found.Histograms, statistics),
            "images": each("images", found.Images, lambda x: (x.width, x.height)),
            "audio": each("audio", found.Audio, lambda x: (x.sample_rate, x.length_frames)),
            "tensors": each("tensors", found.Tensors, array),
            "graph": tags["graph"],
        }

    theirs, ours = map(read, folders)
    assert len(theirs["scalars"]["awkward"]) == len(AWKWARD)
    for group in theirs:
        assert ours[group] == theirs[group], group
        assert ours[group]


@pytest.mark.parametrize("group", ["scalars", "hparams", "text"])
def test_tbparse(folders, group):
    import tbparse

    readers = (tbparse.SummaryReader(x, extra_columns={"dir_name"}) for x in folders)
    theirs, ours = (getattr(reader, group).to_dict("records") for reader in readers)
    assert ours == theirs != []
