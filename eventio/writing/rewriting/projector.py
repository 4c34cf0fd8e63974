"""Copying the projector's config and side files during a rewrite."""

from __future__ import annotations

import posixpath
from pathlib import Path

from google.protobuf import text_format

from eventio.errors import StorageError
from eventio.kinds import embedding
from eventio.kinds.base import DecodeError
from eventio.kinds.registry import EMBEDDING, PROJECTOR_CONFIG
from eventio.loading.projector import config_damage, load_config, side_file
from eventio.proto.plugins_pb2 import ProjectorConfig
from eventio.storage import File
from eventio.text import safe_folder
from eventio.writing.rewriting.plan import Plan, RewriteReport


class ProjectorCopier:
    def __init__(self, plan: Plan, output: Path | None) -> None:
        self.report = RewriteReport()
        self.tags: set[str] = set()
        self._plan, self._output = plan, output
        self._merged: dict[str, ProjectorConfig] = {}  # by run
        self._origins: dict[str, str] = {}  # of each file written

    def copy(self, file: File) -> None:
        config = load_config(file, self.report.damage.append)
        entries = list(config.embeddings)
        config.ClearField("embeddings")
        merged = self._merged.setdefault(file.folder, config)
        for entry in entries:
            try:
                kept = self._copy_entry(file, entry)
            except (StorageError, DecodeError) as error:  # of the source; the output's are OSError
                self.report.damage.append(config_damage(file, error, entry))
                continue
            (self.report.kept if kept else self.report.dropped)[EMBEDDING] += 1
            if kept:
                name, number = entry.tensor_name, 1
                while any(other.tensor_name == entry.tensor_name for other in merged.embeddings):
                    entry.tensor_name = f"{name} ({(number := number + 1)})"
                merged.embeddings.append(entry)
        if self._output and merged.embeddings:
            folder = self._output / safe_folder(file.folder)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / PROJECTOR_CONFIG).write_bytes(text_format.MessageToString(merged).encode())

    def _copy_entry(self, config: File, entry: ProjectorConfig.Embedding) -> bool:
        plan = self._plan
        tag, step = embedding.tag_and_step(entry.tensor_name)
        self.tags.add(tag)
        if not plan.keeps(EMBEDDING, tag) or (plan.steps is not None and step not in plan.steps):
            return False
        if tag in plan.renames or plan.shift:
            entry.tensor_name = f"{plan.renames.get(tag, tag)}:{plan.shifted(step):05}"
        for owner, field in (
            (entry, "tensor_path"),
            (entry, "metadata_path"),
            (entry, "bookmarks_path"),
            (entry.sprite, "image_path"),
        ):
            if name := getattr(owner, field):
                setattr(owner, field, self._copy_file(config, name))
        return True

    def _copy_file(self, config: File, name: str) -> str:
        """Copy a side file and return its name, which changes only if another source took it."""
        file = side_file(config, name)
        name = file.relative
        while self._origins.setdefault(f"{config.folder}/{name}", file.name) != file.name:
            name = posixpath.join("merged", name)
        self.report.bytes_read += file.size
        self.report.bytes_written += file.size
        if self._output:
            target = self._output / safe_folder(config.folder) / name
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("wb") as stream:
                stream.writelines(file.chunks())
        return name
