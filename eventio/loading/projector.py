"""A run's embeddings, which the projector's config lists and side files hold."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from eventio.errors import Damage, DamagedFileError, DamageHandler, Reason
from eventio.kinds import embedding
from eventio.kinds.base import DecodeError, Value
from eventio.kinds.embedding import Embedding
from eventio.kinds.image import Image, image_size
from eventio.model.values import StoredEmbedding
from eventio.proto.plugins_pb2 import ProjectorConfig
from eventio.storage import File


class ListedEmbedding(NamedTuple):
    """An embedding that has not been loaded."""

    config: File
    entry: ProjectorConfig.Embedding
    tag: str
    step: int

    def load(self) -> Embedding:
        try:
            return self._load()
        except (OSError, ValueError) as error:
            raise DamagedFileError(config_damage(self.config, error, self.entry)) from None

    def _load(self) -> Embedding:
        def read(name: str) -> bytes:
            return b"".join(side_file(self.config, name).chunks())

        entry = self.entry
        if not entry.tensor_path:
            raise DecodeError("its vectors are in a TensorFlow checkpoint")
        where = self.config.folder, self.tag, self.step, 0.0
        vectors = embedding.decode_vectors(read(entry.tensor_path), list(entry.tensor_shape))
        value = Embedding(*where, vectors, None, None, None, None)
        if entry.metadata_path:
            labels = read(entry.metadata_path)
            value.labels, value.header = embedding.decode_labels(labels, len(vectors))
        if entry.sprite.image_path:
            data = read(entry.sprite.image_path)
            width, height = entry.sprite.single_image_dim
            value.sprite = Image(*where, data, *image_size(data))
            value.thumbnail_size = width, height
        return value


class Projector:
    """What a run's configs list."""

    def __init__(self, configs: Sequence[File] = ()) -> None:
        self._stamps = [(config.key, config.stamp) for config in configs]
        self._fresh = any(config.fresh for config in configs)
        self.damage: list[Damage] = []
        self.listed = [
            ListedEmbedding(config, entry, *embedding.tag_and_step(entry.tensor_name))
            for config in configs
            for entry in load_config(config, self.damage.append).embeddings
        ]

    def updated(self, configs: Sequence[File]) -> Projector:
        same = not self._fresh and self._stamps == [(x.key, x.stamp) for x in configs]
        return self if same else Projector(configs)


def load_all(listed: Iterable[StoredEmbedding], report: DamageHandler) -> Iterator[Value]:
    for item in listed:
        try:
            value = item.load()
        except DamagedFileError as error:
            report(error.damage)
        else:
            yield value


def load_config(config: File, report: DamageHandler) -> ProjectorConfig:
    try:
        return embedding.parse_config(b"".join(config.chunks()))
    except (OSError, ValueError) as error:
        report(config_damage(config, error))
        return ProjectorConfig()


def side_file(config: File, name: str) -> File:
    """Return a file that a config names. As in TensorBoard, it must lie in that folder."""
    folder = config.path.removesuffix(config.base_name)
    relative = posixpath.normpath(name.replace("\\", "/"))
    if config.store.local and os.path.isabs(name):
        inside = PurePath(os.path.realpath(os.path.dirname(name)), os.path.basename(name))
        if inside.is_relative_to(real_folder := os.path.realpath(folder)):
            relative = posixpath.normpath(inside.relative_to(real_folder).as_posix())
    if relative.split("/")[0] in ("", "..") or relative[1:2] == ":":
        raise DecodeError(f"{name!r} is outside the config's folder")
    file = config.store.file(folder + relative)
    file.relative = relative
    return file


def config_damage(
    config: File, error: Exception, entry: ProjectorConfig.Embedding | None = None
) -> Damage:
    context = "" if entry is None else f"embedding {entry.tensor_name!r}: "
    reason = Reason.UNREADABLE if isinstance(error, OSError) else Reason.BAD_VALUE
    return Damage(config.name, 0, 0, reason, f"{context}{error}")
