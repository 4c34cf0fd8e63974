"""What a file is, when no record could be found in it."""

import codecs

from eventio.tfrecord.framing import HEADER_SIZE, repaired_length, stated_length

SAMPLE_SIZE = 256
TEXT = "a text file"

_SIGNATURES = {
    b"version https://git-lfs": "a Git LFS pointer: fetch the real file with `git lfs pull`",
    b"/annex/objects/": "a git-annex pointer: fetch the real file with `git annex get`",
    b"PK\x03\x04": "a zip archive",
    b"BZh": "compressed with bzip2: decompress it first",
    b"\xfd7zXZ": "compressed with xz: decompress it first",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: decompress it first",
    codecs.BOM_UTF16_LE: TEXT,
    codecs.BOM_UTF16_BE: TEXT,
}


def diagnose(sample: bytes) -> str | None:
    """Name what the first bytes look like; None if they look like a damaged TFRecord file."""
    header = sample[:HEADER_SIZE]
    if len(header) == HEADER_SIZE and starts_like_records(header):
        return None
    for signature, cause in _SIGNATURES.items():
        if sample.startswith(signature):
            return cause
    text = codecs.getincrementaldecoder("utf-8-sig")("replace").decode(sample)
    if "\ufffd" not in text and "".join(text.split()).isprintable():
        return TEXT
    if not any(sample):
        return "it starts with zeros"
    if 0 < int.from_bytes(sample[:8], "big") < 1 << 24:
        return "foreign framing: the lengths are big-endian"
    if 0 < int.from_bytes(sample[:8], "little") < 1 << 24:
        return "foreign framing: the lengths have wrong checksums"
    return "no record found"


def starts_like_records(header: bytes) -> bool:
    return stated_length(header) is not None or repaired_length(header) is not None
