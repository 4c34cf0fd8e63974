"""Writing runs into a folder that is being staged."""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from eventio.storage import SCRATCH_PREFIX
from eventio.storage.staging import draft_name
from eventio.writing.writer import SummaryWriter


@contextlib.contextmanager
def draft_writer(folder: Path) -> Iterator[SummaryWriter]:
    """A writer's file has a log's name from the start, so it is made elsewhere."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX) as elsewhere:
        with SummaryWriter(elsewhere) as writer:
            yield writer
        folder.mkdir(parents=True, exist_ok=True)
        for log in Path(elsewhere).iterdir():
            shutil.move(log, folder / draft_name(log.name))
