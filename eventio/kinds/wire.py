"""The few protobuf encodings that every record needs, by hand.

That is quicker than building messages, and a program that logs only numbers never loads protobuf.
Field numbers go up to 15.
"""

import struct
from collections.abc import Sequence

STEP_MIN, STEP_MAX = -(1 << 63), (1 << 63) - 1

# SummaryMetadata.data_class
SCALAR_CLASS, BLOB_CLASS = 1, 3

# In a file's header, this and an id mark the files of one writer.
WRITER_PREFIX = "eventio "

_TIME = struct.Struct("<Bd")
_SHORT = struct.Struct("BB").pack
_BYTES = [bytes([number]) for number in range(0x80)]
_START, _DT_STRING = 1, 7
_NOTE = 1000


def varint(number: int) -> bytes:
    if 0 <= number < 0x4000:
        return _SHORT(number & 0x7F | 0x80, number >> 7) if number > 0x7F else _BYTES[number]
    number &= 0xFFFF_FFFF_FFFF_FFFF
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def integer(number: int, value: int) -> bytes:
    """Encode a varint field. Zero, the default, takes no bytes."""
    return _BYTES[number << 3] + varint(value) if value else b""


def opening(number: int, size: int) -> bytes:
    """Encode the key and the length that precede the content of a length-delimited field."""
    return _BYTES[number << 3 | 2] + varint(size)


def field(number: int, *parts: bytes) -> bytes:
    content = b"".join(parts)
    return _BYTES[number << 3 | 2] + varint(len(content)) + content


def event_head(wall_time: float, step: int) -> bytes:
    return _TIME.pack(1 << 3 | 1, wall_time) + integer(2, step)


def summary_value(tag: str, fields: bytes) -> bytes:
    """Encode one entry of `Summary.value` from its tag and its other fields."""
    return _value_opening(tag, len(fields)) + fields


def _value_opening(tag: str, size: int) -> bytes:
    name = field(1, tag.encode())
    return opening(1, len(name) + size) + name


def lone_value_head(wall_time: float, step: int, tag: str, size: int) -> bytes:
    """Encode an event with one value, except the `size` bytes of fields that follow the tag."""
    value = _value_opening(tag, size)
    return event_head(wall_time, step) + opening(5, len(value) + size) + value


def summary_event(wall_time: float, step: int, values: bytes) -> bytes:
    return b"".join((event_head(wall_time, step), opening(5, len(values)), values))


def metadata(
    plugin: str,
    content: bytes = b"",
    data_class: int = 0,
    display_name: str = "",
    description: str = "",
) -> bytes:
    """Encode the field `Summary.Value.metadata`."""

    def unless_empty(number: int, data: bytes) -> bytes:
        return field(number, data) if data else b""

    return field(
        9,
        field(1, field(1, plugin.encode()), unless_empty(2, content)),
        unless_empty(2, display_name.encode(errors="replace")),
        unless_empty(3, description.encode(errors="replace")),
        integer(4, data_class),
    )


def text_fields(text: str, content: bytes = b"") -> bytes:
    """Encode the fields of a `Summary.Value` that holds one string. `content` is the plugin's."""
    tensor = field(8, integer(1, _DT_STRING), field(2), field(8, text.encode()))
    return tensor + metadata("text", content)


def header_event(wall_time: float, writer: str) -> bytes:
    source = field(10, field(1, writer.encode()))
    return event_head(wall_time, 0) + field(3, b"brain.Event:2") + source


def start_event(wall_time: float, step: int) -> bytes:
    return event_head(wall_time, step) + field(7, integer(1, _START))


# What a marker lists in an empty folder, to tell it from one that has not looked.
NO_EARLIER_FILES = ((0.0, 0.0),)


def earlier_files_note(files: Sequence[tuple[float, float]]) -> bytes:
    """Encode a `NotedEvent.note` that lists earlier files, each by its first time and size."""
    columns = (struct.pack(f"<{len(files)}d", *column) for column in zip(*files, strict=True))
    return _note(b"".join(field(number, column) for number, column in enumerate(columns, 1)))


def link_note(path: bytes, is_fork: bool) -> bytes:
    return _note(field(8, field(1, path), integer(2, is_fork)))


def metric_note(tag: str) -> bytes:
    return _note(field(5, tag.encode()))


def ending_note(trouble: str | None, *, is_stopped: bool, is_stated: bool, of_copy: bool) -> bytes:
    """Encode the note on how a writer ended. `trouble` is None if it finished, or else why not."""
    why = b"" if trouble is None else integer(1, 1) + field(2, trouble.encode(errors="replace"))
    return _note(field(6, why, integer(3, of_copy), integer(4, is_stopped), integer(5, is_stated)))


def _note(fields: bytes) -> bytes:
    return fields and varint(_NOTE << 3 | 2) + varint(len(fields)) + fields
