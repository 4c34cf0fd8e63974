"""Logging a framework's dict of metrics, whatever it holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from eventio.writing.writer import SummaryWriter


def log_metrics(
    writer: SummaryWriter,
    metrics: Mapping[str, Any],
    step: int | None,
    walltime: float | None = None,
) -> None:
    """As `log` does, but that a string is text even if it spells a number."""
    others = {}
    for tag, value in metrics.items():
        if isinstance(value, Mapping):
            log_metrics(writer, {f"{tag}/{key}": x for key, x in value.items()}, step, walltime)
        elif isinstance(value, str):
            writer.add_text(tag, value, step, walltime)
        else:
            others[tag] = value
    writer.log(others, step, walltime)
