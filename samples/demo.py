"""Train a small network in NumPy, log every kind of value, and read the log back.

The network learns to tell three spiral arms apart.

    python samples/demo.py [LOG_DIR]
"""

import collections
import sys
import time

import numpy as np
import numpy.typing as npt

import eventio
from eventio import Graph, Node, OpStats, RunMetadata, SummaryWriter

Array = npt.NDArray[np.float64]

CLASSES, HIDDEN, STEPS = 3, 48, 600
LEARNING_RATE, MOMENTUM = 0.3, 0.9
LAYERS = "hidden/weight", "hidden/bias", "output/weight"
COLOURS = np.array([[0.95, 0.45, 0.1], [0.1, 0.55, 0.9], [0.3, 0.75, 0.35]])


def spirals(rng: np.random.Generator, count: int) -> tuple[Array, npt.NDArray[np.int64]]:
    labels, radius = rng.integers(CLASSES, size=count), rng.uniform(0.05, 1, count)
    angle = 2 * np.pi * labels / CLASSES + 4 * radius + rng.normal(0, 0.3, count)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), labels


class Network:
    def __init__(self, rng: np.random.Generator) -> None:
        self.weights = [
            rng.normal(0, 1, (2, HIDDEN)),
            np.zeros(HIDDEN),
            rng.normal(0, 0.1, (HIDDEN, CLASSES)),
        ]
        self.velocities = [np.zeros_like(weight) for weight in self.weights]

    def hidden(self, points: Array) -> Array:
        return np.asarray(np.maximum(points @ self.weights[0] + self.weights[1], 0))

    def output(self, hidden: Array) -> Array:
        scores = np.exp(hidden @ self.weights[2])
        return np.asarray(scores / scores.sum(axis=1, keepdims=True))

    def predict(self, points: Array) -> Array:
        return self.output(self.hidden(points))

    def train(self, points: Array, labels: npt.NDArray[np.int64]) -> float:
        hidden = self.hidden(points)
        predicted = self.output(hidden)
        error = (predicted - np.eye(CLASSES)[labels]) / len(points)
        back = error @ self.weights[2].T * (hidden > 0)
        gradients = points.T @ back, back.sum(axis=0), hidden.T @ error
        for weight, velocity, gradient in zip(
            self.weights, self.velocities, gradients, strict=True
        ):
            velocity *= MOMENTUM
            velocity -= LEARNING_RATE * (1 - MOMENTUM) * gradient
            weight += velocity
        return float(-np.log(predicted[np.arange(len(points)), labels]).mean())

    def decision_map(self, size: int) -> Array:
        axis = np.linspace(-1, 1, size)
        grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
        return np.reshape(self.predict(grid) @ COLOURS, (size, size, 3))


def log_model(writer: SummaryWriter, network: Network, points: Array) -> None:
    nodes = [
        Node("points", "Input", output_shapes=[("batch", 2)]),
        Node("network/hidden", "Dense", ["points"], output_shapes=[("batch", HIDDEN)]),
        Node("network/output", "Dense", ["network/hidden"], output_shapes=[("batch", CLASSES)]),
        Node("prediction", "Output", ["network/output"]),
    ]
    writer.add_graph(Graph(nodes))
    ops = []
    for name, layer in (("hidden", network.hidden), ("output", network.output)):
        start = time.perf_counter_ns() // 1000
        points = layer(points)
        duration = time.perf_counter_ns() // 1000 - start
        ops.append(OpStats(f"network/{name}", start, duration, memory_bytes=points.nbytes))
    writer.add_run_metadata(RunMetadata(ops), "forward pass")


def guesses(
    points: Array, labels: npt.NDArray[np.int64], predicted: Array
) -> list[dict[str, object]]:
    return [
        {
            "point": f"({x:.2f}, {y:.2f})",
            "arm": label,
            "guess": chances.argmax(),
            "confidence": round(chances.max(), 3),
        }
        for (x, y), label, chances in zip(points, labels, predicted, strict=False)
    ]


def train(log_dir: str) -> None:
    rng = np.random.default_rng(0)
    network, (points, labels) = Network(rng), spirals(rng, 300)
    losses, frames = [], []
    # With `purge_step=0`, a second demo replaces the first.
    with SummaryWriter(log_dir, purge_step=0, provenance=True, system_metrics=True) as writer:
        writer.add_hparams({"lr": LEARNING_RATE, "model": {"hidden": HIDDEN}})
        writer.add_custom_scalars_multilinechart(["train/loss", "val/loss"], title="loss")
        for step in range(STEPS + 1):
            losses.append(network.train(*spirals(rng, 64)))
            writer.add_scalar("train/loss", losses[-1], step)
            if step % 20 == 0:
                predicted = network.predict(points)
                accuracy = (predicted.argmax(axis=1) == labels).mean()
                loss = -np.log(predicted[np.arange(len(points)), labels]).mean()
                writer.log({"val/accuracy": accuracy, "val/loss": loss}, step)
                writer.add_histogram("weights/output", network.weights[2], step)
                frames.append(network.decision_map(48))
            if step % 100 == 0:
                writer.add_image("decision/map", network.decision_map(192), step)
                writer.add_pr_curve("arm 0", labels == 0, predicted[:, 0], step)
                writer.add_table("guesses", guesses(points[:4], labels, predicted), step)
                writer.add_parameters(dict(zip(LAYERS, network.weights, strict=True)), step)

        writer.add_text("result", f"Validation accuracy: **{accuracy:.1%}**", STEPS)
        writer.add_video("decision/film", np.stack(frames), STEPS, fps=10)
        pitch = np.repeat(220 + 600 * np.array(losses), 40)  # the loss curve, as a falling tone
        writer.add_audio(
            "loss as pitch", 0.3 * np.sin(2 * np.pi * pitch.cumsum() / 8000), STEPS, 8000
        )
        confidence = np.column_stack([points, predicted.max(axis=1)])
        writer.add_mesh("confidence", confidence, COLOURS[labels] * 255, global_step=STEPS)
        writer.add_embedding(network.hidden(points), labels, global_step=STEPS, tag="hidden")
        writer.add_tensor("weights/input", network.weights[0], STEPS)
        log_model(writer, network, points)


def describe(log_dir: str) -> None:
    values = [*eventio.read(log_dir), *eventio.load_embeddings(log_dir)]
    counts = collections.Counter((type(value).__name__, value.tag) for value in values)
    print(f"{log_dir} holds:")
    for (kind, tag), count in sorted(counts.items()):
        print(f"  {count:5} × {kind:14} {tag}")
    last_table = [value for value in values if isinstance(value, eventio.Table)][-1]
    print(f"The table {last_table.tag!r} at step {last_table.step}:")
    for row in last_table.rows:
        print(f"  {row}")
    for (_, tag), series in eventio.load_scalars(log_dir, tags="system/*").items():
        print(f"{tag} was {series.values[-1]:.3g} at the end.")
    accuracy = eventio.load_scalars(log_dir)[".", "val/accuracy"].values
    print(f"Accuracy went from {accuracy[0]:.1%} to {accuracy[-1]:.1%}.")
    print(f"To see it:  {sys.executable} -m eventio view {log_dir}")


if __name__ == "__main__":
    folder = sys.argv[1] if len(sys.argv) > 1 else "runs/demo"
    train(folder)
    describe(folder)
