"""The real TensorBoard, on loopback."""

import contextlib
import http.client
import json
import os
import subprocess
import sys
import urllib.parse
import urllib.request

import pytest

from tests.support import free_ports, wait_for

LOADERS = ["true", "false"]  # of --load_fast: Rust and Python

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
# TensorBoard starts far sooner without TensorFlow, which is also how eventio's users have it.
_MAIN = "import sys; sys.modules['tensorflow'] = None; import tensorboard.main as m; m.run_main()"
TENSORBOARD = [sys.executable, "-c", _MAIN]


class TensorBoard:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"

    def fetch(self, route, **query):
        url = f"{self.url}/data/plugin/{route}?{urllib.parse.urlencode(query)}"
        with _DIRECT.open(url, timeout=60) as response:
            return response.read(), response.headers.get_content_type()

    def get(self, route, **query):
        return json.loads(self.fetch(route, **query)[0])

    def scalars(self, run, tag):
        return [(step, float(x)) for _, step, x in self.get("scalars/scalars", run=run, tag=tag)]

    def media(self, plugin, run, tag):
        (item,) = self.get(f"{plugin}/{plugin}", run=run, tag=tag, sample=0)
        route = "images/individualImage" if plugin == "images" else "audio/individualAudio"
        return self.fetch(route, **dict(urllib.parse.parse_qsl(item["query"])))

    def image(self, query):
        return self.fetch("images/individualImage", **dict(urllib.parse.parse_qsl(query)))[0]

    def hparams(self):
        """Each row of the table: its hparams, and its metrics by tag."""
        request = {"sliceSize": 100, "allowedStatuses": [0, 1, 2, 3]}
        rows = self.get("hparams/session_groups", request=json.dumps(request))["sessionGroups"]
        return {
            row["name"]: (
                row["hparams"],
                {x["name"]["tag"]: x["value"] for x in row["metricValues"]},
            )
            for row in rows
        }


@contextlib.contextmanager
def tensorboard(logdir, load_fast, runs):
    """Serve until each of `runs` shows its scalar "end", which `finish` has written last."""
    pytest.importorskip("tensorboard")
    (port,) = free_ports(1)
    options = f"--host 127.0.0.1 --port {port} --load_fast {load_fast} --reload_interval 1".split()
    command = [*TENSORBOARD, "--logdir", os.fspath(logdir), *options]
    server = TensorBoard(port)

    def loaded():
        assert process.poll() is None, "TensorBoard has exited"
        with contextlib.suppress(OSError):
            tags = server.get("scalars/tags")
            return all("end" in tags.get(run, ()) for run in runs)

    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            wait_for(loaded, 120)
            yield server
        finally:
            process.kill()  # its data server ends when the pipe between them closes


def finish(logdir):
    """Mark the end of each run. Gives the runs."""
    from eventio import SummaryWriter

    runs = sorted({path.parent for path in logdir.rglob("*tfevents*")})
    for run in runs:
        SummaryWriter(run).add_scalar("end", 0, 0)
    return [run.relative_to(logdir).as_posix() for run in runs]


def ask(viewer, route, **headers):
    address = urllib.parse.urlsplit(getattr(viewer, "url", viewer))
    with contextlib.closing(
        http.client.HTTPConnection(address.hostname, address.port)
    ) as connection:
        connection.request("GET", route, headers=headers)
        response = connection.getresponse()
        return response.status, response.read()
