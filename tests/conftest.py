import functools
import os
import signal
import socketserver
import sys

import hypothesis
import pytest

import eventio
from tests.support import ROOT, SHARED

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("seeded")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
for name in "EVENTIO_CACHE", "EVENTIO_PROVENANCE", "EVENTIO_SYSTEM_METRICS":
    os.environ.pop(name, None)
os.environ.setdefault("MPLBACKEND", "agg")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# A server looks this often whether to stop. By default each viewer would take 0.5 s to close.
socketserver.BaseServer.serve_forever.__defaults__ = (0.01,)


@pytest.fixture(autouse=True)
def web_files_compressed_once():
    """TensorBoard compresses the same files for each viewer, which is most of a viewer's start."""
    plugin = sys.modules.get("tensorboard.plugins.core.core_plugin")
    if hasattr(plugin, "_gzip") and not hasattr(plugin._gzip, "cache_info"):
        plugin._gzip = functools.cache(plugin._gzip)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the public test logs are not in {SHARED}")
    return SHARED


@pytest.fixture
def writer(tmp_path):
    with eventio.SummaryWriter(tmp_path) as writer:
        yield writer


@pytest.fixture
def last(tmp_path):
    """The last value that `writer` has written."""
    return lambda: list(eventio.read(tmp_path))[-1]


@pytest.fixture(scope="session")
def sweep(tmp_path_factory):
    import runpy

    folder = tmp_path_factory.mktemp("sweep")
    runpy.run_path(ROOT / "samples/sweep.py")["sweep"](folder)
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command in this process. Gives its exit code, stdout and stderr."""
    from eventio.cli import main

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as exit_:
            main([str(argument) for argument in arguments])
        return (exit_.value.code or 0, *capsys.readouterr())

    return run
