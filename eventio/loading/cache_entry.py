"""One file's index as bytes: a label, a description in JSON, and the columns.

Each of the three has its size and checksum in front, so that the label can be read alone.
"""

from __future__ import annotations

import json
import os
import struct
from collections.abc import Iterable
from typing import IO, Any, NamedTuple

import numpy as np
from crc32c import crc32c

from eventio.arrays import Array
from eventio.errors import Damage, Reason
from eventio.kinds.ending import Ending
from eventio.loading.index import FileIndex
from eventio.model.contents import Key, Link, Marker, Segment, Settled, Track

_FRAME = struct.Struct("<QI")
# Those of an index that JSON gives back as they are.
_PLAIN = """
    hparams amendments metrics records writer began ended size original_size takeover resume_at
    compressed unfinished is_merged trial sampled_at provenance
""".split()  # noqa: SIM905


class Label(NamedTuple):
    """Which file an entry is of, and how that was when it was read."""

    key: str
    size: int
    version: str
    inode: int
    ends: int | None
    opening: str  # its first bytes, in hex


def write_entry(stream: IO[bytes], label: Label, index: FileIndex) -> None:
    tracks = [track for segment in index.segments for track in segment.tracks.values()]
    columns = [getattr(x, name) for name in ("steps", "times", "numbers") for x in tracks]
    places = [packed for segment in index.segments for packed in segment.places.values()]
    for pieces in ([_json(label)], [_json(_describe(index))], [*columns, *places]):
        size = checksum = 0
        for piece in pieces:
            size, checksum = size + memoryview(piece).nbytes, crc32c(piece, checksum)
        stream.write(_FRAME.pack(size, checksum))
        stream.writelines(pieces)


def read_label(stream: IO[bytes]) -> Label:
    """Read an entry's label. Like `read_index`, it raises ValueError if the entry is not whole."""
    return Label(*json.loads(_read_part(stream).tobytes()))


def read_index(stream: IO[bytes], path: str) -> FileIndex:
    """Read the rest of an entry. `path` is what messages now call the file."""
    data, block = json.loads(_read_part(stream).tobytes()), _read_part(stream)
    index = FileIndex(segments=[], **{name: data[name] for name in _PLAIN})
    total = sum(tally[3] for _, _, tallies in data["segments"] for tally in tallies)
    steps, times, numbers = block[: 24 * total].view(np.float64).reshape(3, total)
    steps, stop = steps.view(np.int64), 0
    for marker, keys, tallies in data["segments"]:
        tracks = {}
        for key, (first, lowest, highest, rows, last) in zip(keys, tallies, strict=True):
            part = slice(stop, stop := stop + rows)
            tracks[Key(*key)] = Track(
                first, lowest, highest, rows, last, steps[part], times[part], numbers[part]
            )
        index.segments.append(Segment(marker and Marker(*_tuples(marker)), tracks, {}))
    stop = 24 * total
    for number, key, size in data["places"]:
        index.segments[number].places[Key(*key)] = bytearray(block[stop : stop + size].data)
        stop += size
    if data["settled"]:
        rewrite_id, fates = data["settled"]
        index.settled = Settled(rewrite_id, {key: list(x) for key, x in _tuples(fates)})
    index.damage = [Damage(path, a, b, Reason[c], d) for a, b, c, d in data["damage"]]
    index.bad_values, index.briefs, index.descriptions = (
        dict(_tuples(data[name])) for name in ("bad_values", "briefs", "descriptions")
    )
    index.metadata = {tag: bytes.fromhex(x) for tag, x in data["metadata"].items()}
    index.assumed = {
        tag: x if x is None else bytes.fromhex(x) for tag, x in data["assumed"].items()
    }
    index.points_span, index.ending = (
        _tuples(data["points_span"]),
        data["ending"] and Ending(*data["ending"]),
    )
    index.texts = {name: _tuples(x) for name, x in data["texts"].items()}
    index.link = data["link"] and Link(*data["link"])
    return index


def _describe(index: FileIndex) -> dict[str, Any]:
    def in_hex(by_tag: Iterable[tuple[str, bytes | None]]) -> dict[str, str | None]:
        return {tag: x if x is None else x.hex() for tag, x in by_tag}

    return {
        name: getattr(index, name) for name in (*_PLAIN, "points_span", "ending", "link", "texts")
    } | {
        "segments": [
            (x.marker, list(x.tracks), [track.tally for track in x.tracks.values()])
            for x in index.segments
        ],
        "places": [
            (number, key, len(packed))
            for number, segment in enumerate(index.segments)
            for key, packed in segment.places.items()
        ],
        "settled": index.settled and (index.settled.rewrite_id, list(index.settled.fates.items())),
        "damage": [(x.offset, x.size, x.reason.name, x.detail) for x in index.damage],
        "bad_values": list(index.bad_values.items()),
        "briefs": list(index.briefs.items()),
        "descriptions": list(index.descriptions.items()),
        "metadata": in_hex((index.metadata or {}).items()),
        "assumed": in_hex(index.assumed.items()),
    }


def _json(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode()


def _tuples(data: Any) -> Any:
    return tuple(map(_tuples, data)) if isinstance(data, list) else data


def _read_part(stream: Any) -> Array:
    size, checksum = _FRAME.unpack(stream.read(_FRAME.size).ljust(_FRAME.size, b"\xff"))
    if size > os.fstat(stream.fileno()).st_size:
        raise ValueError("the entry is cut short")
    part = np.empty(size, np.uint8)
    if stream.readinto(part) != size or crc32c(part.data) != checksum:
        raise ValueError("the entry is damaged")
    return part
