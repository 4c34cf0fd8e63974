"""Entries as typed values."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.protobuf.message import DecodeError as ProtobufError

from eventio.kinds.base import Value
from eventio.kinds.entry import Entry
from eventio.lazy import load
from eventio.limits import Limits

# What decoding raises on bad data. JSON that is nested too deeply gives the RecursionError.
DECODE_ERRORS = (ValueError, ProtobufError, RecursionError, OverflowError)


class ValueDecoder:
    """Decodes the entries of one file, in order."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._meshes: Any = None

    @property
    def incomplete(self) -> int:
        """How many values have begun, and wait for a later entry."""
        return len(self._meshes.waiting) if self._meshes else 0

    def decode(self, entry: Entry) -> Iterator[Value]:
        decoder = load(f"eventio.kinds.{entry.kind}")
        if entry.kind == "mesh":  # the one kind that can span events
            decoder = self._meshes = self._meshes or decoder.Assembler()
        values: Iterator[Value] = decoder.decode(entry, self._limits)
        return values

    def finish(self) -> list[Value]:
        return list(self._meshes.finish()) if self._meshes else []
