"""Data-parallel training in which each rank logs to a run of its own.

Each rank fits a model to its shard of the data, and after every round the ranks average their
weights. The logs are then read in parallel, and reduced over the ranks.

    python samples/multiprocess.py [LOG_DIR]
"""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import Connection

import numpy as np

import eventio

RANKS, ROUNDS = 4, 50
TRUTH = np.array([2.0, -1.0, 0.5])


def train_rank(log_dir: str, rank: int, parent: Connection) -> None:
    rng, weights = np.random.default_rng(rank), np.zeros(3)
    with eventio.SummaryWriter(f"{log_dir}/rank{rank}") as writer:
        writer.add_hparams({"rank": rank, "world_size": RANKS})
        for step in range(ROUNDS):
            inputs = rng.normal(size=(32, 3))
            error = inputs @ (weights - TRUTH) + rng.normal(0, 0.1, 32)
            writer.add_scalar("loss", np.mean(error**2), step)
            parent.send(weights - 0.1 * inputs.T @ error / 32)
            weights = parent.recv()


def train(log_dir: str) -> None:
    pipes = [multiprocessing.Pipe() for _ in range(RANKS)]
    ranks = [
        multiprocessing.Process(target=train_rank, args=(log_dir, rank, end))
        for rank, (_, end) in enumerate(pipes)
    ]
    for process in ranks:
        process.start()
    for _ in range(ROUNDS):
        average = np.mean([pipe.recv() for pipe, _ in pipes], axis=0)
        for pipe, _ in pipes:
            pipe.send(average)
    for process in ranks:
        process.join()


if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "runs/ranks"
    train(folder)
    with ProcessPoolExecutor() as pool:
        loss = eventio.load_scalars(folder, executor=pool).reduce()["all", "loss"]
    print(f"mean loss of {loss.count[-1]} ranks: from {loss.mean[0]:.3f} to {loss.mean[-1]:.3f}")
