"""The writer's methods for PR curves, meshes, custom scalars and the projector."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from eventio.kinds import wire
from eventio.kinds.base import DecodeError
from eventio.kinds.registry import PROJECTOR_CONFIG
from eventio.text import file_name
from eventio.writing import late
from eventio.writing.call import one_step
from eventio.writing.core import WriterCore
from eventio.writing.interruptions import at_any_time
from eventio.writing.writer_state import WriterState


class DashboardMethods(WriterCore):
    @at_any_time
    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log a precision-recall curve from true or false `labels` and predicted probabilities.

        The curve has `num_thresholds` points. `weights` says how much each example counts.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            fields = late.pr_curve.encode(labels, predictions, num_thresholds, weights, call.warn)
            call.emit("pr_curve", fields)

    @at_any_time
    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Any = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log a precision-recall curve that you have already counted.

        Each of the six arrays has an element for each threshold. Their length decides how many
        thresholds there are, so `num_thresholds` is unused. As in torch, `weights` is unused too.
        """
        global_step = one_step(global_step, step)
        positives = [true_positive_counts, false_positive_counts]
        negatives = [true_negative_counts, false_negative_counts]
        with self._eventio.call(tag, global_step, walltime) as call:
            call.emit(
                "pr_curve", late.pr_curve.encode_raw([*positives, *negatives, precision, recall])
            )

    @at_any_time
    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: Mapping[str, Any] | None = None,
        global_step: Any = None,
        walltime: float | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log a 3D mesh, or without `faces` a point cloud.

        `vertices` are coordinates, `colors` are red, green and blue from 0 to 255, and each of the
        `faces` has the indices of three vertices. Each array is N × 3 or batch × N × 3.
        `config_dict` has settings for TensorBoard's 3D scene, such as the camera.
        """
        global_step = one_step(global_step, step)
        with self._eventio.call(tag, global_step, walltime) as call:
            parts, config = (
                late.mesh.check(vertices, faces, colors, call.run.limits, call.warn),
                late.mesh.config_text(config_dict),
            )
            track, step = self._eventio.run.place(call.tag, "mesh", call.step)
            encoded = late.mesh.encode(track.tag, parts, config)
            values = b"".join(itertools.starmap(wire.summary_value, encoded.items()))
            self._eventio.run.write(
                self._eventio.run.record(wire.summary_event(call.wall_time, step, values))
            )

    @at_any_time
    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Sequence[Any]]]) -> None:
        """Add charts that combine several tags to TensorBoard's Custom Scalars dashboard.

        `layout` is `{category: {title: ["Multiline" or "Margin", tags]}}`. The charts that this
        writer added earlier stay.
        """
        merged = late.custom_scalars.merge(self._eventio.layout, layout)
        self._eventio.call(late.custom_scalars.TAG).emit(
            "custom_scalars", late.custom_scalars.encode(merged)
        )
        self._eventio.layout = merged

    @at_any_time
    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """Add a chart with a line for each tag that matches one of the regular expressions."""
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    @at_any_time
    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """Add a chart of a line within a band. `tags` names the line, then the band's two edges.

        The lower edge comes before the upper one.
        """
        self.add_custom_scalars({category: {title: ["Margin", tags]}})

    @at_any_time
    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Any = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
        *,
        step: Any = None,
    ) -> None:
        """Log vectors, such as word embeddings, for TensorBoard's projector.

        `mat` has a row for each vector. `metadata` has a label for each, or a row of labels whose
        columns `metadata_header` names. `label_img` has a thumbnail for each.
        """
        global_step = one_step(global_step, step)
        if isinstance(global_step, str) and not global_step.isdecimal():  # torch takes any word
            tag, global_step = f"{tag}:{global_step}", None
        with self._eventio.call(tag, global_step) as call:
            encoded = late.embedding.encode(mat, metadata, metadata_header, label_img, call.warn)
        step = _next_embedding_step(self._eventio, call.tag) if call.step is None else call.step
        name, folder = f"{call.tag}:{step:05}", f"{step:05}/{file_name(call.tag)}"
        copy = ""
        for number in itertools.count(2):
            if self._eventio.output.reserve(folder + copy):
                break
            copy = f" ({number})"
        for file, data in encoded.files.items():
            self._eventio.output.append_side_file(f"{folder}{copy}/{file}", data)
        entry = encoded.config_entry(name + copy, folder + copy)
        self._eventio.output.append_side_file(PROJECTOR_CONFIG, entry)


def _next_embedding_step(state: WriterState, tag: str) -> int:
    with contextlib.suppress(DecodeError):
        config = late.embedding.parse_config(state.output.read_side_file(PROJECTOR_CONFIG))
        earlier = (late.embedding.tag_and_step(entry.tensor_name) for entry in config.embeddings)
        return max((step for name, step in earlier if name == tag), default=-1) + 1
    return 0
