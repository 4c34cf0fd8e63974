"""From a sweep to a paper's figure and table.

A small network learns the motion of a falling pole, one episode at a time. Episodes differ in
length, so the seeds log at different steps, and at the highest rate one seed diverges.

    python samples/paper.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import numpy.typing as npt

import eventio

Array = npt.NDArray[np.float64]

LEARNING_RATES, SEEDS, STEPS = (0.01, 0.1, 0.6), range(4), 10_000


def acceleration(states: Array) -> Array:
    angle, speed = states.T
    return np.asarray(np.sin(2 * angle) - 0.3 * speed * abs(speed))


def episode(rng: np.random.Generator) -> Array:
    """The angle and speed at each step, until the pole is down."""
    states = [rng.normal(0, 0.2, 2)]
    while abs(states[-1][0]) < 1.3:
        push = acceleration(states[-1]) + rng.normal(0, 0.5)
        states.append(states[-1] + 0.05 * np.array([states[-1][1], push]))
    return np.array(states)


def train(folder: Path, lr: float, seed: int) -> None:
    rng, step = np.random.default_rng(seed), 0
    inner, outer = rng.normal(0, 0.7, (2, 16)), rng.normal(0, 0.25, 16)
    held_out = {name: np.concatenate([episode(rng) for _ in range(20)]) for name in ("val", "test")}

    def errors(states: Array) -> tuple[Array, Array]:
        hidden = np.maximum(states @ inner, 0)
        return hidden, hidden @ outer - acceleration(states)

    with eventio.SummaryWriter(folder) as writer, np.errstate(all="ignore"):
        writer.add_hparams({"lr": lr, "seed": seed})
        while step < STEPS:
            states = episode(rng)
            hidden, error = errors(states)
            inner -= lr * states.T @ (np.outer(error, outer) * (hidden > 0)) / len(states)
            outer -= lr * hidden.T @ error / len(states)
            step += len(states)
            losses = {f"{name}/loss": np.mean(errors(x)[1] ** 2) for name, x in held_out.items()}
            writer.log({"train/loss": np.mean(error**2), **losses}, step)


if __name__ == "__main__":
    paper = Path(sys.argv[1] if len(sys.argv) > 1 else "paper")
    for lr in LEARNING_RATES:
        for seed in SEEDS:
            train(paper / f"runs/lr{lr}/seed{seed}", lr, seed)

    table = eventio.load_scalars(paper / "runs")
    figure = table.plot("val/loss", by="lr", band="iqr", grid=200, log_y=True, ylim=(0.05, 1.5))
    for name in ("figure.pdf", "figure.png"):
        figure.savefig(paper / name)
    shown = table.select(tags=["val/loss", "test/loss"])
    results = shown.compare(by="lr", minimize="*/loss", at="val/loss")
    (paper / "table.tex").write_text(results.to_latex(), encoding="utf-8")
    print(results)
