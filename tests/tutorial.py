"""Follow docs/tutorial.md as a reader does. `python -m tests.tutorial` refreshes its outputs.

A Python block that begins with `# name.py` is a file to save. A `console` block has commands and
what they print. An `sh` block has commands that a reader lets run while watching.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import ROOT

PAGE = ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
PROGRAMS = {"python": [sys.executable], "eventio": [sys.executable, "-m", "eventio"]}


def start(line, folder):
    """Start a command of the page, with its errors among its output as in a terminal."""
    program, *arguments = shlex.split(line, comments=True)
    return subprocess.Popen(
        [*PROGRAMS[program], *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1", "COLUMNS": "120"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def printed_by(line, folder):
    with start(line, folder) as process:
        output = process.stdout.read()
    assert (process.returncode != 0) == ("--crash-at" in line), (line, output)
    # A traceback's frames have the machine's paths, and differ between Python's versions.
    return re.sub(r"(?<=most recent call last\):\n)(  .*\n)+", "  ...\n", output)


def masked(text):
    """Hide what depends on the clock or the machine, and the padding that goes with it."""
    text = re.sub(r"\d+\w ago +[\d,.]+", "AGE SPEED", text)
    text = re.sub(r"\b\d+s\b", "SECONDS", text)
    text = re.sub(r"[\d.]+ MB", "SIZE", text)  # most of a report is the installed plotly
    return re.sub(r" +", " ", text)


def save_files(page, folder):
    for language, code in BLOCK.findall(page):
        if language == "python":
            name = re.match(r"# (\w+\.py)\n", code)[1]
            (folder / name).write_text(code, encoding="utf-8")


def follow(page, folder):
    """Run the page's commands in order, and return the page with what they print today."""
    save_files(page, folder)

    def redo(block):
        language, text = block.groups()
        if language == "sh":  # later steps need this training too, but not its pauses
            for line in re.findall(r"^(python .*) --pause", text, re.M):
                printed_by(line, folder)
        if language != "console":
            return block[0]
        lines = re.findall(r"^\$ (.*)", text, re.M)
        today = "".join(f"$ {line}\n{printed_by(line, folder)}" for line in lines)
        return block[0] if masked(today) == masked(text) else f"```console\n{today}```"

    return BLOCK.sub(redo, page)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        refreshed = follow(PAGE.read_text(encoding="utf-8"), Path(scratch))
    PAGE.write_text(refreshed, encoding="utf-8", newline="\n")
