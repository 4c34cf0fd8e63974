import contextlib

import pytest

import eventio
from tests.peers.server import TensorBoard


@pytest.fixture
def view():
    """Starts a viewer, and gives a client once the logs are loaded."""
    pytest.importorskip("tensorboard")
    with contextlib.ExitStack() as stack:

        def start(path, **options):
            viewer = stack.enter_context(eventio.view(path, **options))
            assert viewer.wait_until_loaded(120)
            return TensorBoard(int(viewer.url.rstrip("/").rpartition(":")[2]))

        yield start
