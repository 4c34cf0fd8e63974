"""Four small trainings for `eventio status runs/trouble`, of which three go wrong."""

import contextlib
import multiprocessing
import os
import shutil
from pathlib import Path

import numpy as np

import eventio

STEPS, BATCH, HELD_OUT = 600, 32, 500


def train(folder: Path, samples: int = 2000, jump_at: int = STEPS, kill_at: int = STEPS) -> None:
    """A network with one hidden layer, on noisy data. At `jump_at` its rate gets far too high."""
    random = np.random.default_rng(0)
    x = random.normal(size=(HELD_OUT + samples, 8))
    y = np.sin(x[:, :1]) + random.normal(0, 0.5, (len(x), 1))
    first, second = random.normal(0, 0.4, (8, 64)), random.normal(0, 0.1, (64, 1))
    with eventio.SummaryWriter(folder) as writer, np.errstate(all="ignore"):
        writer.add_hparams({"samples": samples, "max_steps": STEPS})
        for step in range(1, STEPS + 1):
            rows = random.integers(HELD_OUT, len(x), BATCH)
            hidden = np.maximum(x[rows] @ first, 0)
            error = (hidden @ second - y[rows]) / BATCH
            gradients = x[rows].T @ (error @ second.T * (hidden > 0)), hidden.T @ error
            rate = 1.0 if step > jump_at else 0.05
            first, second = first - rate * gradients[0], second - rate * gradients[1]

            writer.add_scalar("train/loss", loss := (error**2).sum() * BATCH, step)
            if not np.isfinite(loss):
                raise FloatingPointError("the loss has diverged")
            for layer, gradient in enumerate(gradients):
                writer.add_histogram(f"gradients/{layer}", gradient, step)
            if step % 20 == 0:
                misses = np.maximum(x[:HELD_OUT] @ first, 0) @ second - y[:HELD_OUT]
                writer.add_scalar("val/loss", (misses**2).mean(), step)
            if step > kill_at:
                os._exit(1)


def main(root: Path = Path("runs/trouble")) -> None:
    shutil.rmtree(root, ignore_errors=True)
    killed = multiprocessing.Process(target=train, args=[root / "killed"], kwargs={"kill_at": 250})
    killed.start()
    killed.join()
    train(root / "healthy")
    train(root / "little data", samples=60)
    with contextlib.suppress(FloatingPointError):
        train(root / "high rate", jump_at=300)
    print(f"Now try: eventio status {root} --stale 1s")


if __name__ == "__main__":
    main()
