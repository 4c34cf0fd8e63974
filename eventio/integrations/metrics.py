"""Logging a framework's dict of metrics, whatever it holds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from eventio.errors import InputError
from eventio.kinds.scalar import to_number
from eventio.writing.writer import SummaryWriter


def log_metrics(
    writer: SummaryWriter,
    metrics: Mapping[str, Any],
    step: int | None,
    walltime: float | None = None,
) -> None:
    """Numbers go into one record. Arrays become histograms, and anything else text."""
    numbers = {}
    for tag, value in metrics.items():
        if isinstance(value, Mapping):
            log_metrics(writer, {f"{tag}/{key}": x for key, x in value.items()}, step, walltime)
        elif isinstance(value, str):
            writer.add_text(tag, value, step, walltime)
        elif value is not None:
            try:
                numbers[tag] = to_number(value)
            except InputError:
                _log_other(writer, tag, value, step, walltime)
    writer.log(numbers, step, walltime)


def _log_other(
    writer: SummaryWriter, tag: str, value: Any, step: int | None, walltime: float | None
) -> None:
    try:
        writer.add_histogram(tag, value, step, walltime=walltime)
    except InputError:
        writer.add_text(tag, str(value), step, walltime)
