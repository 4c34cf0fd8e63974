"""The state of the git repository that a program's code comes from."""

from __future__ import annotations

import hashlib
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from eventio.kinds.recorded import Provenance
from eventio.writing.recording.programs import output_of

# A new file counts only if it is code. Otherwise each run's own output would be a change.
_CODE = [f"*.{x}" for x in ("py", "pyx", "sh", "c", "cc", "cpp", "h", "hpp", "cu", "cuh", "rs")]
# The fields before the path, in the lines of `git status` on a changed and on an unmerged file.
_FIELDS_BEFORE_PATH = {b"1": 8, b"u": 10}


def repository_of(folders: Iterable[str]) -> Path | None:
    """Return the top of the repository around the first of these folders that lies in one."""
    for folder in folders:
        try:
            top = output_of("git", "-C", folder, "rev-parse", "--show-toplevel")
        except subprocess.CalledProcessError:
            continue
        return Path(os.fsdecode(top.rstrip(b"\r\n")))
    return None


def state_of(top: Path) -> Provenance:
    """Return the commit, the branch, and whether anything has changed since, with a checksum."""
    options = "--porcelain=v2", "--branch", "-z", "--no-renames", "--untracked-files=no"
    headers, changed = {}, set()
    for line in output_of("git", "-C", top, "status", *options).split(b"\0"):
        if line.startswith(b"# "):
            name, _, value = os.fsdecode(line[2:]).partition(" ")
            headers[name] = value
        elif line:
            changed.add(line.split(b" ", _FIELDS_BEFORE_PATH[line[:1]])[-1])
    new = output_of("git", "-C", top, "ls-files", "--others", "--exclude-standard", "-z", *_CODE)
    # git lists a whole repository inside this one as a folder, whatever it holds.
    changed |= {path for path in new.split(b"\0") if path and not path.endswith(b"/")}

    facts: Provenance = {}
    if headers["branch.oid"] != "(initial)":
        facts["git/commit"] = headers["branch.oid"]
    if headers["branch.head"] != "(detached)":
        facts["git/branch"] = headers["branch.head"]
    facts["git/dirty"] = bool(changed)
    if changed:
        parts = [(path, _checksum(top / os.fsdecode(path))) for path in sorted(changed)]
        facts["git/changes"] = hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
    return facts


def _checksum(path: Path) -> str:
    if path.is_symlink():
        return os.readlink(path)
    if (path / ".git").exists():  # a submodule
        return repr(state_of(path))
    if not path.is_file():
        return "deleted"
    checksum = hashlib.sha256()
    with path.open("rb") as stream:
        while piece := stream.read(1 << 20):
            checksum.update(piece)
    return checksum.hexdigest()
