"""Real SFTP, FTP and HTTP servers, on loopback."""

import contextlib
import functools
import getpass
import http.server
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import eventio
from eventio import SummaryWriter
from tests.support import (
    NAME,
    cases,
    free_ports,
    record,
    scalar,
    steps_in,
    tool,
    wait_for,
    write_log,
)

pytest.importorskip("fsspec")


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A folder `runs`, and two archives of it."""
    runs = tmp_path_factory.mktemp("originals") / "runs"
    for number in range(20):
        events = [scalar("a", step, number) for step in range(3000 if number else 40_000)]
        write_log(runs / f"lr={number} é%", events)
    for format_ in ("zip", "gztar"):
        shutil.make_archive(runs, format_, runs)
    return runs.parent


@pytest.fixture
def runs(tmp_path, originals):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    return tmp_path / "runs"


@contextlib.contextmanager
def serving(command, port):
    def listens():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
        try:
            wait_for(listens)
            yield
        finally:
            server.kill()


@pytest.fixture
def sftp(tmp_path):
    pytest.importorskip("paramiko")
    sshd, (port,), key = tool("sshd", "openssh"), free_ports(1), tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    with contextlib.suppress(OSError):
        os.makedirs("/run/sshd", exist_ok=True)  # which it insists on, as root
    settings = f"""ListenAddress=127.0.0.1:{port} HostKey={key} AuthorizedKeysFile={key}.pub
        StrictModes=no PasswordAuthentication=no PidFile=none""".split()
    options = [f"-o{x}" for x in (*settings, "Subsystem=sftp internal-sftp")]
    with serving([sshd, "-D", "-e", "-f", os.devnull, *options], port):
        login = {"key_filename": str(key), "look_for_keys": False, "allow_agent": False}
        yield f"sftp://{getpass.getuser()}@127.0.0.1:{port}{tmp_path}", login


@pytest.fixture
def ftp(tmp_path):
    pytest.importorskip("pyftpdlib")
    (port,) = free_ports(1)
    flags = ["-i", "127.0.0.1", "-p", str(port), "-d", tmp_path, "-w"]
    with serving([sys.executable, "-m", "pyftpdlib", *flags], port):
        yield f"ftp://127.0.0.1:{port}", {}


@pytest.mark.full
@pytest.mark.parametrize("server", ["sftp", "ftp"])
def test_one_connection_serves_every_thread(request, runs, tmp_path, server):
    url, login = request.getfixturevalue(server)
    options = {"storage_options": login, "on_damage": "raise"}
    expected = eventio.load_scalars(runs)
    with ThreadPoolExecutor(8) as pool:
        for executor in (None, pool):
            assert eventio.load_scalars(f"{url}/runs", executor=executor, **options) == expected
    assert eventio.load_scalars(f"{url}/runs.zip", **options) == expected

    logs = eventio.Logs(f"{url}/runs", **options)
    for step in range(2):
        with SummaryWriter(f"{url}/runs/new/run", storage_options=login) as writer:
            writer.add_scalar("a", 1)
        assert (logs.refresh(), steps_in(runs / "new")) == (["new/run"], [0, 1][: step + 1])
    eventio.rewrite(runs, f"{url}/copy", runs="new/*", storage_options=login)
    assert steps_in(tmp_path / "copy") == [0, 1]


@pytest.mark.full
def test_links_over_sftp(sftp, tmp_path):
    for folder in ("runs/a", "scratch/b"):
        write_log(tmp_path / folder, [scalar("x", 0, 1)])
    (tmp_path / "runs/c").mkdir()
    links = {"latest": "a", "loop": ".", "b": "../scratch/b", f"c/{NAME}": f"../b/{NAME}", "x": "y"}
    for name, target in links.items():
        (tmp_path / "runs" / name).symlink_to(target)
    assert eventio.load_scalars(f"{sftp[0]}/runs", storage_options=sftp[1]).runs == ["a", "b", "c"]


class Plain(http.server.SimpleHTTPRequestHandler):
    """Python's own server, which ignores ranges."""

    def log_message(self, *arguments):
        pass


class Unsized(Plain):
    def send_header(self, keyword, value):
        if keyword != "Content-Length":
            super().send_header(keyword, value)


class Signed(Plain):
    """It serves ranges, and only under the exact signature."""

    def send_head(self):
        if not self.path.endswith("?sig=a%2Fb%3D&x=1"):
            return self.send_error(403)
        if not (span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            return super().send_head()
        with open(self.translate_path(self.path), "rb") as stream:
            data = stream.read()[int(span[1]) : int(span[2]) + 1]
        self.send_response(206)
        self.end_headers()
        self.wfile.write(data)
        return None


@pytest.fixture(params=cases([Plain], [Unsized, Signed]))
def web(request, tmp_path):
    pytest.importorskip("aiohttp")
    handler = functools.partial(request.param, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        query = "?sig=a%2Fb%3D&x=1" * (request.param is Signed)
        yield lambda path: f"http://127.0.0.1:{server.server_port}/{path}{query}"
        server.shutdown()


def test_folders_files_and_archives_on_the_web(web, runs):
    expected = eventio.load_scalars(runs)
    for path in ("runs", "runs/", "runs.zip", "runs.tar.gz"):
        assert eventio.load_scalars(web(path), on_damage="raise") == expected
    assert steps_in(web(f"runs/lr=1 é%25/{NAME}")) == list(range(3000))
    with pytest.raises(eventio.LogNotFoundError, match=r"/nowhere does not"):
        eventio.load_scalars(web("nowhere"))
    with pytest.raises(eventio.InputError, match="reading only"):
        SummaryWriter(web("new"))


def test_following_on_the_web(web, tmp_path):
    path = write_log(tmp_path / "run", [scalar("a", step, 1) for step in range(200)])
    with eventio.read(web("run"), follow=True) as stream:
        steps = [next(stream).step for _ in range(200)]
        with path.open("ab") as file:
            file.write(record(scalar("a", 200, 1)))
        assert [*steps, next(stream).step] == list(range(201))


def test_a_refusal_is_not_taken_for_a_missing_file(web):
    if "sig" in web(""):
        with pytest.raises(eventio.StorageError, match="403") as error:
            eventio.load_scalars(web("runs").replace("x=1", "x=secret"))
        assert "secret" not in str(error.value)
    else:
        with pytest.raises(eventio.StorageError, match="Cannot connect"):
            eventio.load_scalars(f"http://127.0.0.1:{free_ports(1)[0]}/runs")


def test_an_azure_container_is_no_login():
    from eventio.storage.credentials import without_credentials

    url = "abfss://logs@team.dfs.core.windows.net/runs"
    assert without_credentials(f"{url}?sig=a::ftp://me:pw@host") == f"{url}::ftp://host"
