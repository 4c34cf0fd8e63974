"""`add_parameters` against the usual loop of `add_histogram` over a model's parameters."""

import functools
import sys

import numpy as np

import eventio
from tests.benchmarks.harness import section


@section
def parameters(bench):
    sys.modules.setdefault("tensorflow", None)  # torch's writer would write through it
    import torch
    from torch.utils import tensorboard

    def ours(writer, model):
        writer.add_parameters(model, 0)

    def theirs(writer, model):
        for name, parameter in model.named_parameters():
            writer.add_histogram(name, parameter, 0)
        writer.flush()

    torch.manual_seed(0)
    torch.set_num_threads(1)  # as many as the histograms use
    for width in (64, 512):
        model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(100)))
        writers = eventio.SummaryWriter(bench.folder()), tensorboard.SummaryWriter(bench.folder())
        with writers[0], writers[1]:
            times, _ = bench.race(
                {
                    "eventio": functools.partial(ours, writers[0], model),
                    "torch's `add_histogram`": functools.partial(theirs, writers[1], model),
                }
            )
        scalars, histograms = (list(eventio.read(x.log_dir)) for x in writers)
        np.testing.assert_allclose(
            [x.value for x in scalars[::3]],
            [(x.sum_squares / x.count) ** 0.5 for x in histograms],
            1e-5,
        )
        millions = sum(x.numel() for x in model.parameters()) / 1e6
        bench.report(f"`add_parameters`, 200 tensors, {millions:.2g} million values", times, 5)
