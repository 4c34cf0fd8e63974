"""Asking other programs, such as git, without disturbing the training or its user."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

_PATIENCE = 30  # seconds


def output_of(*command: str | Path) -> bytes:
    """Run a program, and return what it prints. It raises if the program is missing or fails."""
    # Without this, `git status` takes a lock that could make the user's own `git commit` fail.
    variables = os.environ | {"GIT_OPTIONAL_LOCKS": "0"}
    return subprocess.run(
        command, input=b"", capture_output=True, check=True, timeout=_PATIENCE, env=variables
    ).stdout
