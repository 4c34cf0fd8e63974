"""A long curve with 20 spikes of one step each. TensorBoard alone draws few of them, if any."""

import numpy as np

import eventio

STEPS = 100_000

random = np.random.default_rng(0)
loss = 2 + 1.5 * np.exp(-np.arange(STEPS) / 15_000) + random.normal(0, 0.02, STEPS)
loss[random.choice(STEPS, 20)] += random.uniform(0.3, 1.2, 20)
with eventio.SummaryWriter("runs/spikes", purge_step=0) as writer:
    writer.add_series("train/loss", loss)
print("Compare: tensorboard --logdir runs/spikes\n   with: eventio view runs/spikes")
