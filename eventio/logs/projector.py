"""`load_embeddings`: the projector's files."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from eventio.errors import Damage, DamageHandler, OnDamage, Reason, damage_handler
from eventio.kinds import embedding
from eventio.kinds.base import DecodeError
from eventio.kinds.embedding import Embedding
from eventio.kinds.image import Image, image_size
from eventio.logs.discovery import Source
from eventio.logs.selection import Names, Selection
from eventio.proto.plugins_pb2 import ProjectorConfig
from eventio.storage import File, PathLike, StorageOptions


def load_embeddings(
    path: PathLike,
    *,
    runs: Names = None,
    tags: Names = None,
    steps: range | None = None,
    on_damage: OnDamage = "warn",
    storage_options: StorageOptions = None,
) -> list[Embedding]:
    """The embeddings that the projector configs under a path list."""
    source, report = Source(path, storage_options), damage_handler(on_damage)
    if not find_configs(source, report):
        source.files(report)  # raises if there are no logs either
    return list(embeddings(source, Selection(runs, tags, None, steps), report))


def find_configs(source: Source, report: DamageHandler) -> list[File]:
    runs = source.runs(report, configs=True, required=False)
    return [config for run in runs.values() for config in run.configs]


def load_config(config: File, report: DamageHandler) -> ProjectorConfig:
    try:
        return embedding.parse_config(b"".join(config.chunks()))
    except (OSError, ValueError) as error:
        report(config_damage(config, error))
        return ProjectorConfig()


def embeddings(source: Source, selection: Selection, report: DamageHandler) -> Iterator[Embedding]:
    for config in find_configs(source, report):
        for entry in (
            load_config(config, report).embeddings if selection.runs(config.folder) else ()
        ):
            tag, step = embedding.tag_and_step(entry.tensor_name)
            if selection.tags(tag) and (selection.steps is None or step in selection.steps):
                try:
                    value = _load(config, entry, tag, step)
                except (OSError, ValueError) as error:
                    report(config_damage(config, error, entry))
                else:
                    yield value


def side_file(config: File, name: str) -> File:
    """A file that a config names. As in TensorBoard, it must lie in the config's folder."""
    relative = posixpath.normpath(name.replace("\\", "/"))
    if relative.split("/")[0] in ("", "..") or relative[1:2] == ":":
        raise DecodeError(f"{name!r} is outside the config's folder")
    file = config.store.file(config.path.removesuffix(config.base_name) + relative)
    file.relative = relative
    return file


def _load(config: File, entry: ProjectorConfig.Embedding, tag: str, step: int) -> Embedding:
    def read(name: str) -> bytes:
        return b"".join(side_file(config, name).chunks())

    if not entry.tensor_path:
        raise DecodeError("its vectors are in a TensorFlow checkpoint")
    where = config.folder, tag, step, 0.0
    vectors = embedding.decode_vectors(read(entry.tensor_path), list(entry.tensor_shape))
    value = Embedding(*where, vectors, None, None, None, None)
    if entry.metadata_path:
        value.labels, value.header = embedding.decode_labels(
            read(entry.metadata_path), len(vectors)
        )
    if entry.sprite.image_path:
        data = read(entry.sprite.image_path)
        width, height = entry.sprite.single_image_dim
        value.sprite, value.thumbnail_size = Image(*where, data, *image_size(data)), (width, height)
    return value


def config_damage(
    config: File, error: Exception, entry: ProjectorConfig.Embedding | None = None
) -> Damage:
    context = "" if entry is None else f"embedding {entry.tensor_name!r}: "
    reason = Reason.UNREADABLE if isinstance(error, OSError) else Reason.BAD_VALUE
    return Damage(config.name, 0, 0, reason, f"{context}{error}")
