"""Looking into a large record before protobuf parses it, to strip media or count values."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator

from eventio.kinds import wire

LARGE = 32 << 10

# At each depth, the fields that lead to the encoded bytes: summary, value, image or audio, data.
_PATH = ((5,), (1,), (4, 6), (4,))
_FIXED_SIZES = {1: 8, 5: 4}  # by wire type
_VARINT, _DELIMITED = 0, 2


def without_media(message: memoryview, depth: int = 0) -> bytes | memoryview:
    """Return the message without its large image or audio bytes. Its validity is unchanged."""
    position = 0
    try:
        for _ in range(8):  # the bytes come after a few small fields, or not at all
            key, field_start = message[position], position
            if key & 7 in _FIXED_SIZES and key < 0x80:
                position += 1 + _FIXED_SIZES[key & 7]
                continue
            if key & 7 not in (_VARINT, _DELIMITED) or key >= 0x80:
                break
            number, position = _read_varint(message, position + 1)
            if key & 7 == _VARINT:
                continue
            start, position = position, position + number
            if number >= LARGE and key >> 3 in _PATH[depth] and position <= len(message):
                inner = without_media(message[start:position], depth + 1) if depth < 3 else b""
                if isinstance(inner, memoryview):  # there were no such bytes in it
                    break
                opening = wire.opening(key >> 3, len(inner))
                return b"".join((message[:field_start], opening, inner, message[position:]))
    except IndexError:
        pass
    return message


def count_values(event: memoryview, most: int) -> int:
    """Count an event's values, up to `most`. A malformed event is left for the parser to report."""
    summaries = (content for number, content in _delimited_fields(event) if number == 5)
    values = (None for summary in summaries for _ in _delimited_fields(summary))
    return sum(1 for _ in itertools.islice(values, most))


def _delimited_fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    position = 0
    with contextlib.suppress(IndexError):
        while position < len(message):
            key, position = _read_varint(message, position)
            if key & 7 == _DELIMITED:
                size, position = _read_varint(message, position)
                yield key >> 3, message[position : (position := position + size)]
            elif key & 7 == _VARINT:
                while message[(position := position + 1) - 1] >= 0x80:
                    pass
            else:
                position += _FIXED_SIZES.get(key & 7, 0)


def _read_varint(data: memoryview, position: int) -> tuple[int, int]:
    """Return a varint and the next position. It may take five bytes, as a protobuf length may."""
    number = 0
    for shift in range(0, 35, 7):
        byte = data[position]
        position += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return number, position
    raise IndexError
