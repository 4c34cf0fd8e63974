"""Whom the viewer answers, and how it is reached through a proxy."""

import os
import socket
import subprocess
import sys
import types
import urllib.parse

import pytest

import eventio
from eventio.cli.show import TensorBoardFlags
from eventio.showing.viewer import access
from tests.peers.server import ask

pytest.importorskip("tensorboard")


def test_only_its_own_names_are_answered(tmp_path):
    welcome = ["localhost:9", "127.0.0.1", "[::1]:6006", "LOCALHOST", "proxy.test"]
    foreign = ["evil.test", "localhost.evil.test", "127.0.0.1.evil.test:6006", "[", ""]
    with eventio.view(tmp_path, allow_hosts="proxy.test") as viewer:
        assert viewer.url.startswith("http://127.0.0.1:") and viewer.url in viewer._repr_html_()
        codes = [ask(viewer, "/data/runs", Host=host)[0] for host in welcome + foreign]
    assert codes == [200] * 5 + [403] * 5
    with pytest.raises(ConnectionError):
        ask(viewer, "/")


_AS_ANOTHER_USER = """
import encodings.idna, http.client, os, sys
os.setuid(65534)
connection = http.client.HTTPConnection(sys.argv[1], int(sys.argv[2]))
connection.request("GET", "/data/runs", headers={"Host": "localhost"})
print(connection.getresponse().status)
"""


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="only root can be another user")
@pytest.mark.parametrize("client", ["127.0.0.1", "::ffff:127.0.0.1"])
@pytest.mark.parametrize(("share", "code"), [(False, 403), (True, 200)])
def test_another_user_of_the_machine(tmp_path, client, share, code):
    if ":" in client and not os.path.exists("/proc/net/tcp6"):
        pytest.skip("there is no IPv6")
    with eventio.view(tmp_path, share=share) as viewer:
        port = str(urllib.parse.urlsplit(viewer.url).port)
        answer = subprocess.check_output([sys.executable, "-c", _AS_ANOTHER_USER, client, port])
        assert (int(answer), ask(viewer, "/data/runs")[0]) == (code, 200)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whose a connection is")
def test_a_connection_that_has_been_closed_is_not_taken_for_roots():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert access.can_tell_users(listener)
        client = socket.create_connection(listener.getsockname())
        with listener.accept()[0] as connection:
            assert access._user_at_other_end(connection) == os.geteuid()
            client.close()
            assert access._user_at_other_end(connection) is None


def test_a_path_prefix(tmp_path):
    with eventio.view(tmp_path, path_prefix="/node/a/6006/") as viewer:
        assert viewer.url.endswith("/node/a/6006/")
        routes = "/node/a/6006/data/runs", "/node/a/6006", "/", "/data/runs"
        assert [ask(viewer, route)[0] for route in routes] == [200, 302, 302, 404]
        assert ask(viewer, routes[0], Host="portal.test")[0] == 403
        assert ask(viewer, routes[0], Host="portal.test", Via="1.1 portal")[0] == 200


@pytest.mark.parametrize(
    ("name", "value", "source", "other_host"),
    [
        ("TENSORBOARD_PROXY_URL", "/user/me/proxy/%PORT%/", "/user/me/proxy/{}/", 200),
        ("TENSORBOARD_PROXY_URL", "https://hub.test/%PORT%/", "https://hub.test/{}/", 403),
        ("JUPYTERHUB_SERVICE_PREFIX", "/user/me/", "/user/me/proxy/{}/", 200),
    ],
)
def test_a_notebook_behind_a_proxy(tmp_path, monkeypatch, name, value, source, other_host):
    monkeypatch.setenv(name, value)
    with eventio.view(tmp_path) as viewer:
        assert (
            f'src="{source.format(urllib.parse.urlsplit(viewer.url).port)}"' in viewer._repr_html_()
        )
        codes = [ask(viewer, "/data/runs", Host=host)[0] for host in ("hub.test", "other.test")]
    assert codes == [200, other_host]


def test_colab(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "google.colab", types.ModuleType("colab"))
    with eventio.view(tmp_path) as viewer:
        assert f"proxyPort({urllib.parse.urlsplit(viewer.url).port}" in viewer._repr_html_()


def test_tensorboards_own_options(cli, monkeypatch):
    def note(path, **options):
        asked.append((path, options["host"], options["path_prefix"]))
        raise eventio.InputError("that is enough")

    asked = []
    monkeypatch.setattr("eventio.cli.show.do_without_tensorflow", bool)
    monkeypatch.setattr("eventio.api.viewer.view", note)
    cli("view", "--logdir=runs", "--bind_all", "--path_prefix", "/x")
    cli("view", "--logdir_spec", "a:/data/a,b:s3://bucket/b")
    named = {"a": "/data/a", "b": "s3://bucket/b"}
    assert asked == [(["runs"], "0.0.0.0", "/x"), (named, "127.0.0.1", "")]
    assert TensorBoardFlags(logdir_spec="gs://bucket/a").paths([]) == {"": "gs://bucket/a"}
    assert cli("view")[0] == 2
