"""What Windows and macOS do otherwise, as far as any system can act it out."""

import errno
import ntpath
import os
import sys
import types

import pytest

from eventio import storage
from eventio.cli import console
from eventio.writing.outputs import event_file


def test_urls_on_windows(monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(storage, "os", types.SimpleNamespace(**vars(os) | {"path": ntpath}))
        windows.setattr(sys, "platform", "win32")
        joined = [storage.join_path(x, "train") for x in ("s3://logs/a", "C:\\logs")]
        _, path = storage.locate("file:///C:/logs")
    assert (joined, path) == (["s3://logs/a/train", "C:\\logs\\train"], "C:\\logs")


@pytest.mark.parametrize(("platform", "raised"), [("win32", SystemExit), ("linux", OSError)])
def test_a_closed_pipe_on_windows(monkeypatch, platform, raised):
    def write(text):
        raise OSError(errno.EINVAL, "Invalid argument")

    with monkeypatch.context() as system, pytest.raises(raised):
        system.setattr(sys, "platform", platform)
        system.setattr(sys, "stdout", types.SimpleNamespace(write=write))
        console.say("a")


def test_sync_empties_the_drives_cache_on_macos(writer, monkeypatch):
    calls = []
    fcntl = types.SimpleNamespace(F_FULLFSYNC=51, fcntl=lambda fd, command: calls.append(command))
    with monkeypatch.context() as macos:
        macos.setattr(event_file, "fcntl", fcntl, raising=False)
        macos.setattr(sys, "platform", "darwin")
        writer.sync()
    assert calls == [51]
