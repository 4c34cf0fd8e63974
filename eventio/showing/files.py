"""The files that an export writes: tables, and a file for each value of the other kinds."""

from __future__ import annotations

import collections
import contextlib
import importlib.util
import io
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from eventio.kinds.base import Value
from eventio.kinds.embedding import Embedding
from eventio.kinds.graph import Graph
from eventio.kinds.media import Media
from eventio.kinds.run_metadata import RunMetadata
from eventio.kinds.table import Table
from eventio.kinds.tensor import Tensor
from eventio.kinds.text import Text
from eventio.lazy import require
from eventio.queries import frames
from eventio.queries.frames import Coded, Column, Columns, Objects
from eventio.queries.logged_tables import own_columns
from eventio.showing.strict_json import to_json
from eventio.text import file_name

_FORMULA_START = re.compile(r"\s*[=+\-@']|[\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]*\.?[0-9]+(e[+-]?[0-9]+)?")


def defuse(text: str) -> str:
    """Put an apostrophe before what a spreadsheet would run, and before an apostrophe."""
    is_formula = _FORMULA_START.match(text) and not _NEGATIVE_NUMBER.fullmatch(text)
    return "'" + text if is_formula else text


def write_csv(pieces: Iterable[Columns], path: Path) -> None:
    """Write a table that comes in pieces with the same columns, as the other writers do too."""
    if importlib.util.find_spec("pyarrow"):  # ten times as fast
        _write_with_arrow(require("pyarrow.csv").CSVWriter, map(_defused, pieces), path)
        return
    with path.open("w", encoding="utf-8", newline="") as stream:
        for number, columns in enumerate(pieces):
            stream.writelines(itertools.islice(csv_lines(columns), 1 if number else 0, None))


def _write_with_arrow(writer_class: Any, pieces: Iterable[Columns], path: Path) -> None:
    with contextlib.ExitStack() as stack:
        writer = None
        for table in map(frames.to_arrow, pieces):
            writer = writer or stack.enter_context(writer_class(str(path), table.schema))
            writer.write_table(table)
            del table  # before the next one is made


def csv_lines(columns: Columns) -> Iterator[str]:
    safe = _defused(columns)
    for row in itertools.chain([safe], frames.rows(safe)):
        yield ",".join(map(_as_pyarrow_spells, row)) + "\n"


def _defused(columns: Columns) -> Columns:
    def safe(column: Column) -> Column:
        if isinstance(column, Objects):
            return Objects(np.array([text and defuse(text) for text in column.texts()], object))
        if isinstance(column, Coded):
            return Coded(column.codes, list(map(defuse, column.names)))
        return column

    return {defuse(name): safe(column) for name, column in columns.items()}


def _as_pyarrow_spells(cell: Any) -> str:
    if isinstance(cell, str):
        return '"' + cell.replace('"', '""') + '"'
    if not isinstance(cell, float):
        return "" if cell is None else str(cell).lower()
    if cell == 0 or 1e-6 <= abs(cell) < 1e10:
        return np.format_float_positional(cell, trim="-")
    return np.format_float_scientific(cell, trim="-", exp_digits=1)


def write_jsonl(pieces: Iterable[Columns], path: Path) -> None:
    with path.open("w", encoding="utf-8") as stream:
        for columns in pieces:
            for row in frames.rows(columns):
                stream.write(to_json(dict(zip(columns, row, strict=True))) + "\n")


def write_parquet(pieces: Iterable[Columns], path: Path) -> None:
    _write_with_arrow(require("pyarrow.parquet", "arrow").ParquetWriter, pieces, path)


TABLE_WRITERS = {".csv": write_csv, ".jsonl": write_jsonl, ".parquet": write_parquet}


def write_files(values: Iterable[Value], folder: Path) -> int:
    """Write `<kind>/<run>/<tag>/<step>.<type>` for each value, and `index.csv`. Count the files."""
    folders = _Folders()
    index: dict[str, list[Any]] = {
        x: [] for x in ("run", "tag", "kind", "step", "wall_time", "file")
    }
    for value in values:
        run = folders.child(value.kind, "top" if value.run == "." else value.run, value.run)
        home = folders.child(run, value.tag or value.kind, value.tag)
        (folder / home).mkdir(parents=True, exist_ok=True)
        for suffix, data in _files_of(value).items():
            name = folders.new_file(f"{home}/{value.step:06}", suffix)
            (folder / name).write_bytes(data)
            row = value.run, value.tag, value.kind, value.step, value.wall_time, name
            for column, cell in zip(index.values(), row, strict=True):
                column.append(cell)
    columns = {name: frames.repeated(cells) for name, cells in index.items()}
    write_csv([columns], folder / "index.csv")
    return len(index["file"])


class _Folders:
    """Names that stay apart even where the file system ignores case and Unicode composition."""

    def __init__(self) -> None:
        self._paths: dict[tuple[str, str], str] = {}
        self._taken: set[str] = set()
        self._repeats: collections.Counter[str] = collections.Counter()

    def child(self, parent: str, label: str, key: str) -> str:
        if (parent, key) not in self._paths:
            for number in itertools.count(1):
                path = f"{parent}/{file_name(label)}" + (f"~{number}" if number > 1 else "")
                if (folded := unicodedata.normalize("NFKC", path).casefold()) not in self._taken:
                    break
            self._taken.add(folded)
            self._paths[parent, key] = path
        return self._paths[parent, key]

    def new_file(self, stem: str, suffix: str) -> str:
        """Return an unused file name. A batch's images and a step's repeats are numbered."""
        number = self._repeats[stem + suffix]
        self._repeats[stem + suffix] += 1
        return f"{stem}-{number}{suffix}" if number else stem + suffix


def _files_of(value: Value) -> dict[str, bytes]:
    """Return the contents of a value's files, by suffix."""
    match value:
        case Media():
            return {value.suffix: value.data}
        case Text():
            return {".md": value.text.encode()}
        case Table():
            sheet = "".join(csv_lines(own_columns(value)))
            return {".csv": sheet.encode(), ".json": to_json(value).encode()}
        case Graph() | RunMetadata():
            return {".pb": value.proto.SerializeToString()}
        case Tensor() if value.array.dtype != object:
            return {".npy": _npy(value.array)}
        case Embedding():
            labels = to_json({"header": value.header, "labels": value.labels}).encode()
            sprite = _files_of(value.sprite) if value.sprite else {}
            return {".npy": _npy(value.vectors), ".json": labels, **sprite}
    return {".json": to_json(value).encode()}


def _npy(array: Any) -> bytes:
    output = io.BytesIO()
    np.save(output, array)
    return output.getvalue()
