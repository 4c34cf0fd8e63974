"""Refusing output names whose suffix asks for a format that is not written."""

import os
from collections.abc import Sequence

from eventio.errors import InputError

_WELL_KNOWN = """
    .arrow .csv .db .feather .h5 .hdf5 .json .jsonl .mat .ndjson .npy .npz .ods .orc .parq .parquet
    .pickle .pkl .pq .sqlite .toml .tsv .xls .xlsx .xml .yaml .yml
    .doc .docx .htm .html .ipynb .latex .md .pdf .pptx .rst .rtf .tex .txt
    .7z .bz2 .gz .rar .tar .tbz2 .tgz .txz .xz .zip .zst
    .avif .bmp .eps .gif .heic .jpeg .jpg .png .svg .tif .tiff .webp
    .aac .aiff .avi .flac .m4a .mkv .mov .mp3 .mp4 .ogg .opus .wav .webm .wma
""".split()  # noqa: SIM905


def suffix_of(path: str | os.PathLike[str]) -> str:
    return os.path.splitext(path)[1].lower()


def check_suffix(path: str, instead: Sequence[str]) -> None:
    """Raise if the path's suffix names a well-known format, and suggest those in `instead`.

    The caller has already found that the suffix is not one that it writes.
    """
    if (suffix := suffix_of(path)) in _WELL_KNOWN:
        choices = " or ".join(filter(None, (", ".join(instead[:-1]), instead[-1])))
        raise InputError(f"cannot write {suffix} here; use {choices}")
