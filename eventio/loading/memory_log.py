"""The `__LOG_MEMORY__` lines that TensorFlow prints to its standard error."""

from __future__ import annotations

import io
import re
import sys
from collections.abc import Iterator
from typing import IO, Any

from google.protobuf import text_format
from google.protobuf.message import Message

from eventio.errors import Damage, InputError, OnDamage, Reason, damage_handler
from eventio.proto import memory_pb2
from eventio.storage import File, PathLike, StorageOptions, locate_file

_MARKER = "__LOG_MEMORY__"
_OPENING = re.compile(r"\s*(MemoryLog\w+)\s*\{(?:\s*goo\.gle/\w+)?")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*"|[{}]')
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


def read_memory_log(
    path: PathLike | IO[Any],
    *,
    encoding: str = "utf-8",
    on_damage: OnDamage = "warn",
    storage_options: StorageOptions = None,
) -> Iterator[Message]:
    """Stream the `MemoryLog*` messages in a text file, an open file, or standard input ("-").

    Other lines are passed over. One that has the marker but does not parse is damage, whose
    `offset` is its line number.
    """
    report = damage_handler(on_damage)
    stream: Any = sys.stdin.buffer if path == "-" else path
    file = None if hasattr(stream, "read") else locate_file(stream, storage_options)
    name = file.name if file else str(getattr(stream, "name", "<stream>"))

    def messages() -> Iterator[Message]:
        for number, line in enumerate(
            _lines_of(file, encoding) if file else _lines(stream, encoding), 1
        ):
            if _MARKER not in line and _MARKER in line.replace("\0", ""):
                raise InputError(
                    f"{name} is not in {encoding}; if PowerShell saved it, give the encoding utf-16"
                )
            for text in line.split(_MARKER)[1:]:  # threads can print into each other's lines
                try:
                    message = _parse(_COLOUR.sub("", text))
                except (ValueError, text_format.ParseError, RecursionError) as error:
                    report(Damage(name, number, 0, Reason.BAD_LINE, f"line {number}: {error}"))
                else:
                    yield message

    return messages()


def _lines_of(file: File, encoding: str) -> Iterator[str]:
    with file.store.failures("read", file.path), file.store.open_seekable(file) as stream:
        yield from _lines(stream, encoding)


def _lines(stream: Any, encoding: str) -> Iterator[str]:
    """Yield the lines of a text or binary stream, and leave it open."""
    if isinstance(stream.read(0), str):
        yield from stream
        return
    try:
        text = io.TextIOWrapper(stream, encoding, errors="replace")
    except LookupError as error:
        raise InputError(str(error)) from None
    try:
        yield from iter(text.readline, "")
    finally:
        text.detach()


def _parse(text: str) -> Message:
    opening = _OPENING.match(text)
    if not opening or not hasattr(memory_pb2, opening[1]):
        raise ValueError("no known MemoryLog message follows the marker")
    depth = 1
    for token in _STRING_OR_BRACE.finditer(text, opening.end()):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            message: Message = getattr(memory_pb2, opening[1])()
            return text_format.Parse(text[opening.end() : token.start()], message)
    raise ValueError(f"the {opening[1]} is cut short")
