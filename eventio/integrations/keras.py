"""A callback for Keras 3, on any backend."""

from __future__ import annotations

import collections
import os
import sys
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError, warn
from eventio.integrations.common import checked_options, log_metrics, note_end_of_training
from eventio.kinds import embedding, wire
from eventio.kinds.tensor_proto import tensor_fields
from eventio.lazy import require
from eventio.pickling import public
from eventio.storage import PathLike, join_path, locate_file
from eventio.text import no_such
from eventio.writing.writer import SummaryWriter

if TYPE_CHECKING:
    import keras
else:
    keras = require("keras")


@public
class KerasCallback(keras.callbacks.Callback):
    """Logs from Keras: `model.fit(..., callbacks=[KerasCallback("runs/exp1")])`.

    It works on `evaluate` too. The arguments are those of Keras's own callback, and so are the runs
    `train` and `validation` and their scalars' tags. Further keyword arguments go to the writers.
    """

    def __init__(
        self,
        log_dir: PathLike = "logs",
        *,
        update_freq: int | str = "epoch",
        histogram_freq: int = 0,
        write_graph: bool = True,
        write_images: bool = False,
        write_steps_per_second: bool = False,
        profile_batch: Any = 0,
        embeddings_freq: int = 0,
        embeddings_metadata: str | Mapping[str, str] | None = None,
        **writer_options: Any,
    ) -> None:
        super().__init__()
        if profile_batch:
            warn("profile_batch has no effect; a profile comes from the backend's own profiler")
        self.log_dir, self._options = os.fspath(log_dir), checked_options(writer_options)
        self._batch_interval = int({"epoch": 0, "batch": 1}.get(str(update_freq), update_freq))
        self._histogram_interval, self._embedding_interval = histogram_freq, embeddings_freq
        self._wants_graph, self._wants_images = write_graph, write_images
        self._wants_speed, self._label_files = write_steps_per_second, embeddings_metadata
        self._writers: dict[str, SummaryWriter] = {}
        self._batches, self._training = 0, False
        self._epoch_began = self._batch_began = time.perf_counter(), 0

    def on_train_begin(self, logs: Any = None) -> None:
        self._batches, self._training = self._iterations(), True
        if self._wants_graph and type(self.model).__name__ in ("Functional", "Sequential"):
            self._log_graph()
        if self._embedding_interval and isinstance(self._label_files, Mapping):
            for name in self._label_files.keys() - self._embeddings().keys():
                raise InputError(no_such("embedding layer", name, self._embeddings()))

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self._wants_speed:
            self._epoch_began = time.perf_counter(), self._iterations()

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._batch_began = time.perf_counter(), self._batches

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._batches += 1
        if self._batch_interval and self._batches % self._batch_interval == 0:
            speed = _speed(self._batch_began, self._batches) if self._wants_speed else {}
            self._log("train", "batch_", {**(logs or {}), **speed}, self._batches)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        training = {name: x for name, x in (logs or {}).items() if not name.startswith("val_")}
        validation = {name[4:]: x for name, x in (logs or {}).items() if name not in training}
        speed = _speed(self._epoch_began, self._iterations()) if self._wants_speed else {}
        self._log("train", "epoch_", self._learning_rates() | training | speed, epoch)
        self._log("validation", "epoch_", validation, epoch)
        if self._histogram_interval and epoch % self._histogram_interval == 0:
            self._log_weights(epoch)
        if self._embedding_interval and epoch % self._embedding_interval == 0:
            self._log_embeddings(epoch)

    def on_test_end(self, logs: Any = None) -> None:
        metrics = {f"{name}_vs_iterations": x for name, x in (logs or {}).items()}
        self._log("validation", "evaluation_", metrics, self._iterations())
        if not self._training:
            self.on_train_end()

    def on_train_end(self, logs: Any = None) -> None:
        was_training, self._training = self._training, False
        for writer in self._writers.values():
            if was_training:
                note_end_of_training(writer, is_early=bool(self.model.stop_training))
            writer.close()

    def _iterations(self) -> int:
        """Return the optimizer's step count, or our own if none counts, as may be so in a GAN."""
        counter = getattr(getattr(self.model, "optimizer", None), "iterations", None)
        return self._batches if counter is None else int(keras.ops.convert_to_numpy(counter))

    def _learning_rates(self) -> dict[str, Any]:
        optimizer = getattr(self.model, "optimizer", None)
        optimizer = getattr(optimizer, "inner_optimizer", optimizer)
        several = {f"learning_rate_{x.name}": x for x in getattr(optimizer, "optimizers", ())}
        return {
            name: keras.ops.convert_to_numpy(x.learning_rate)
            for name, x in (several or {"learning_rate": optimizer}).items()
            if hasattr(x, "learning_rate")
        }

    def _log_graph(self) -> None:
        try:
            config = self.model.to_json()
        except Exception as error:  # any layer's `get_config` may fail in its own way
            warn(f"no graph is logged, since the model has no JSON form: {error}")
            return
        tensor = tensor_fields(np.array(config, object), "graph_keras_model", b"1")
        self._writer("train").file_writer.add_summary(wire.summary_value("keras", tensor), 0)

    def _log_weights(self, epoch: int) -> None:
        writer = self._writer("train")
        for tag, weight in _named_weights(self.model).items():
            values = keras.ops.convert_to_numpy(weight)
            writer.add_histogram(tag, values, epoch)
            if self._wants_images and (sheets := _as_images(values)) is not None:
                writer.add_images(f"{tag}/image", sheets.clip(0, 1), epoch, dataformats="NHW")

    def _embeddings(self) -> dict[str, Any]:
        return {x.name: x for x in self.model.layers if isinstance(x, keras.layers.Embedding)}

    def _log_embeddings(self, epoch: int) -> None:
        for name, layer in self._embeddings().items():
            vectors, files = keras.ops.convert_to_numpy(layer.embeddings), self._label_files
            labels = header = None
            if path := files.get(name) if isinstance(files, Mapping) else files:
                options = self._options.get("storage_options")
                data = b"".join(locate_file(join_path(self.log_dir, path), options).chunks())
                labels, header = embedding.decode_labels(data, len(vectors))
            self._writer("train").add_embedding(vectors, labels, None, epoch, name, header)

    def _log(self, run: str, prefix: str, metrics: dict[str, Any], step: int) -> None:
        if metrics:
            log_metrics(self._writer(run), {prefix + name: x for name, x in metrics.items()}, step)

    def _writer(self, run: str) -> SummaryWriter:
        if run not in self._writers:
            options = {
                **self._options,
                **({} if _is_chief(self.model) else {"write_to_disk": False}),
            }
            if self._writers:  # the first speaks for the whole training
                options |= {"provenance": False, "system_metrics": False}
            self._writers[run] = SummaryWriter(join_path(self.log_dir, run), **options)
        return self._writers[run]


def _speed(began: tuple[float, int], steps: int) -> dict[str, float]:
    return {"steps_per_second": (steps - began[1]) / (time.perf_counter() - began[0])}


def _named_weights(model: Any) -> dict[str, Any]:
    """Return the weights by unique tag. A shared name gets its layer's name, or else a number."""
    uses = collections.Counter(weight.path for weight in model.weights)
    owners = {id(weight): layer.name for layer in model.layers for weight in layer.weights}
    named: dict[str, Any] = {}
    for number, weight in enumerate(model.weights):
        tag = weight.path
        if uses[tag] > 1:
            tag = f"{owners.get(id(weight), model.name)}/{tag}"
        named[f"{tag}_{number}" if tag in named else tag] = weight
    return named


def _as_images(weight: Array) -> Array | None:
    """Return a weight as NHW images, or None if its shape does not suit.

    A vector is a column, a matrix lies on its long side, and filters are a batch.
    """
    weight = weight.squeeze()
    if weight.ndim == 1:
        return weight[None, :, None]
    if weight.ndim == 2:
        return (weight.T if len(weight) > len(weight.T) else weight)[None]
    if weight.ndim == 3:
        last = keras.config.image_data_format() == "channels_last"
        return weight.transpose(2, 0, 1) if last else weight
    return None


def _is_chief(model: Any) -> bool:
    """Return whether this process writes the logs, which Keras leaves to the backend to say."""
    backend = keras.backend.backend()
    if backend == "jax":
        return bool(sys.modules["jax"].process_index() == 0)
    if backend == "torch":
        distributed = sys.modules["torch"].distributed
        return not (
            distributed.is_available() and distributed.is_initialized() and distributed.get_rank()
        )
    resolver = getattr(getattr(model, "distribute_strategy", None), "cluster_resolver", None)
    if resolver is None or resolver.task_type is None:
        return True
    first = "chief" if "chief" in resolver.cluster_spec().jobs else "worker"
    return (resolver.task_type, resolver.task_id) == (first, 0)
