"""One record: a length, its checksum, the payload, and the payload's checksum."""

import functools
import struct

from crc32c import crc32c

HEADER = struct.Struct("<QI")
FOOTER = struct.Struct("<I")
HEADER_SIZE = HEADER.size
FOOTER_SIZE = FOOTER.size
OVERHEAD = HEADER_SIZE + FOOTER_SIZE
MASK_DELTA = 0xA282EAD8
ALL_ONES = 0xFFFFFFFF

_POLYNOMIAL = 0x82F63B78
_pack_footer = FOOTER.pack


def masked_crc32c(data: bytes | memoryview) -> int:
    """Return the checksum that TFRecord files use."""
    crc = crc32c(data)
    return ((crc >> 15 | crc << 17) + MASK_DELTA) & ALL_ONES


@functools.lru_cache(maxsize=4096)
def header_for(length: int) -> bytes:
    return HEADER.pack(length, masked_crc32c(length.to_bytes(8, "little")))


def frame(payload: bytes) -> bytes:
    """Return the payload as one record, with its header and footer."""
    return b"".join((header_for(len(payload)), payload, _pack_footer(masked_crc32c(payload))))


def frame_parts(head: bytes, body: bytes) -> bytes:
    """Return `frame(head + body)`, with one copy fewer of a large body."""
    crc = crc32c(body, crc32c(head))
    footer = _pack_footer(((crc >> 15 | crc << 17) + MASK_DELTA) & ALL_ONES)
    return b"".join((header_for(len(head) + len(body)), head, body, footer))


def stated_length(header: bytes) -> int | None:
    """Return the length in a header, or None if its checksum is wrong."""
    length: int = HEADER.unpack(header)[0]
    return length if header == header_for(length) else None


def repaired_length(header: bytes) -> int | None:
    """Return the true length in a header that has exactly one wrong byte, or else None.

    Either the length is intact, or its checksum is, which determines a length below 4 GiB.
    """
    stated, checksum = HEADER.unpack(header)
    rotated = (checksum - MASK_DELTA) & ALL_ONES
    crc = (rotated << 15 | rotated >> 17) & ALL_ONES
    implied = rewind(crc ^ ALL_ONES, bits=64) ^ ALL_ONES
    for length in (stated, implied):
        if sum(a != b for a, b in zip(header, header_for(length), strict=True)) == 1:
            return int(length)
    return None


def rewind(register: int, bits: int) -> int:
    """Return what the CRC register held before it took in `bits` zero bits."""
    for _ in range(bits):
        register = (register ^ _POLYNOMIAL) << 1 | 1 if register >> 31 else register << 1
    return register


def could_begin_header(data: bytes) -> bool:
    """Return whether `data`, shorter than a header, could start one for a record under 4 GiB."""
    return header_for(int.from_bytes(data[:4], "little")).startswith(data)


def whole_records_size(records: bytes, limit: int) -> int:
    """Return the total size of the whole records in the first `limit` bytes of valid `records`."""
    size = 0
    while size < limit:
        end = size + OVERHEAD + HEADER.unpack_from(records, size)[0]
        if end > limit:
            break
        size = end
    return size
