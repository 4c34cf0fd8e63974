"""What the adapters share."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any

from eventio.kinds.outcomes import FINISHED, STOPPED
from eventio.text import no_such
from eventio.writing.ending import stated
from eventio.writing.verdicts import FINISHED_NORMALLY
from eventio.writing.writer import SummaryWriter


def checked_options(options: dict[str, Any]) -> dict[str, Any]:
    """Check and return the keywords for a writer that is made later, so that a typo shows now."""
    known = inspect.signature(SummaryWriter).parameters
    for name in options.keys() - known.keys():
        raise TypeError(no_such("keyword", name, known))
    return options


def log_metrics(
    writer: SummaryWriter,
    metrics: Mapping[str, Any],
    step: int | None,
    walltime: float | None = None,
) -> None:
    """Log metrics as `SummaryWriter.log` does, except that a string is always text."""
    others = {}
    for tag, value in metrics.items():
        if isinstance(value, Mapping):
            log_metrics(writer, {f"{tag}/{key}": x for key, x in value.items()}, step, walltime)
        elif isinstance(value, str):
            writer.add_text(tag, value, step, walltime)
        else:
            others[tag] = value
    writer.log(others, step, walltime)


def note_end_of_training(writer: SummaryWriter, *, is_early: bool) -> None:
    """Record how a framework says its training ended. That holds through any later evaluation."""
    writer._eventio.ending.if_orderly = stated(STOPPED if is_early else FINISHED)


def note_start_of_training(writer: SummaryWriter) -> None:
    writer._eventio.ending.if_orderly = FINISHED_NORMALLY
