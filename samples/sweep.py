"""A sweep of 2 learning rates × 5 seeds, and the questions that one asks of it.

Two runs crash and resume from a checkpoint, and one stops early.

    python samples/sweep.py [LOG_DIR]
"""

import sys
from collections.abc import Iterator

import numpy as np

import eventio

LEARNING_RATES, SEEDS, STEPS = (0.01, 0.05), range(5), 200
CHECKPOINT, CRASH = 100, 130
CRASHING = {(0.01, 1), (0.01, 3)}
STOPPING = {(0.05, 4): 120}


def training(lr: float, seed: int, steps: int) -> Iterator[tuple[int, dict[str, float]]]:
    """Linear regression by stochastic gradient descent."""
    rng = np.random.default_rng(seed)
    truth, weights = rng.normal(size=8), np.zeros(8)
    for step in range(steps):
        inputs = rng.normal(size=(16, 8))
        error = inputs @ (weights - truth) + rng.normal(0, 0.3, 16)
        weights -= lr * 2 * inputs.T @ error / 16
        metrics = {"train/loss": float(np.mean(error**2))}
        if step % 10 == 9:
            metrics["val/loss"] = float(np.sum((weights - truth) ** 2)) + 0.09
        yield step, metrics


def run(folder: str, lr: float, seed: int, start: int, stop: int) -> None:
    with eventio.SummaryWriter(folder, purge_step=start or None) as writer:
        writer.add_hparams({"lr": lr, "seed": seed, "batch": 16})
        for step, metrics in training(lr, seed, stop):
            if step >= start:  # replaying the earlier steps stands in for loading a checkpoint
                writer.log(metrics, step)


def sweep(log_dir: str) -> None:
    for lr in LEARNING_RATES:
        for seed in SEEDS:
            folder = f"{log_dir}/lr{lr}/seed{seed}"
            if (lr, seed) in CRASHING:
                run(folder, lr, seed, 0, CRASH)
                run(folder, lr, seed, CHECKPOINT, STEPS)
            else:
                run(folder, lr, seed, 0, STOPPING.get((lr, seed), STEPS))


def answer(log_dir: str) -> None:
    table = eventio.load_scalars(log_dir)
    print(f"{table}; restarts replaced {table.superseded} points")
    reduction = table.reduce(by="lr")
    for group in reduction.groups:
        loss = reduction[group, "val/loss"]
        mean, std, seeds = loss.mean[-1], loss.std[-1], loss.count[-1]
        print(f"{group}: final val/loss {mean:.4f} ± {std:.4f} over {seeds} seeds")
    best = table.compare(minimize="val/loss", sort_by="val/loss").rows[0]
    print(f"best: {best['run']}, with {best['val/loss']:.4f} at step {best['val/loss step']}")
    print(f"Now try:  eventio plot {log_dir} --tag val/loss --by lr --log")


if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "runs/sweep"
    sweep(folder)
    answer(folder)
