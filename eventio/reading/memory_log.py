"""The `__LOG_MEMORY__` lines that TensorFlow prints to its standard error."""

from __future__ import annotations

import codecs
import itertools
import re
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any

from google.protobuf import text_format
from google.protobuf.message import Message

from eventio.errors import Damage, OnDamage, Reason, damage_handler
from eventio.proto import memory_pb2
from eventio.storage import PathLike, StorageOptions, locate_file

_MARKER = "__LOG_MEMORY__"
_OPENING = re.compile(r"\s*(MemoryLog\w+)\s*\{(?:\s*goo\.gle/\w+)?")
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]|\\.)*"|[{}]')
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_LONGEST_LINE = 1 << 20
_CHUNK_SIZE = 1 << 16


def read_memory_log(
    path: PathLike | IO[Any],
    *,
    on_damage: OnDamage = "warn",
    storage_options: StorageOptions = None,
) -> Iterator[Message]:
    """Stream the `MemoryLog*` messages in a text file, an open file, or standard input ("-").

    Other lines are passed over. One that has the marker but does not parse is damage, whose
    `offset` is its line number.
    """
    report = damage_handler(on_damage)
    stream: Any = sys.stdin.buffer if path == "-" else path
    chunks: Iterable[Any]
    if hasattr(stream, "read"):
        name = str(getattr(stream, "name", "<stream>"))
        read = getattr(stream, "read1", stream.read)
        chunks = itertools.takewhile(len, map(read, itertools.repeat(_CHUNK_SIZE)))
    else:
        file = locate_file(stream, storage_options)
        name, chunks = file.name, file.chunks()

    def messages() -> Iterator[Message]:
        for number, line in enumerate(_lines(_decoded(chunks)), 1):
            for text in line.split(_MARKER)[1:]:  # threads can print into each other's lines
                try:
                    message = _parse(_COLOUR.sub("", text))
                except (ValueError, text_format.ParseError, RecursionError) as error:
                    report(Damage(name, number, 0, Reason.BAD_LINE, f"line {number}: {error}"))
                else:
                    yield message

    return messages()


def _decoded(chunks: Iterable[Any]) -> Iterator[str]:
    decoder = None
    start = b""
    for chunk in chunks:
        if isinstance(chunk, str):
            yield chunk
        elif decoder:
            yield decoder.decode(chunk)
        elif len(start := start + chunk) >= len(_MARKER):
            decoder = codecs.getincrementaldecoder(_encoding(start))("replace")
            yield decoder.decode(start)


def _encoding(start: bytes) -> str:
    """PowerShell redirects to UTF-16. Where there is no mark, the zeros in ASCII give it away."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    even, odd = start[:64:2].count(0), start[1:64:2].count(0)
    if abs(even - odd) > len(start[:64]) // 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8-sig"


def _lines(texts: Iterable[str]) -> Iterator[str]:
    """Split at line feeds alone, as editors count lines. A bare CR just ends up inside a line."""
    rest = ""
    for text in texts:
        *lines, rest = (rest + text).split("\n")
        yield from lines
        if len(rest) > _LONGEST_LINE and (cut := rest.rfind("\r")) >= 0:
            yield rest[:cut]
            rest = rest[cut + 1 :]
        rest = rest[-_LONGEST_LINE:]
    yield rest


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
