"""The real huggingface_hub, against a Hub of our own on loopback."""

import bisect
import pickle
import socket
import types

import pytest

import eventio
from eventio.storage import hub as hub_module, locate
from tests.storage.hub import serving
from tests.support import NAME, record, scalar, steps_in, write_log

pytestmark = pytest.mark.full

URL = "hf://me/logs"


@pytest.fixture
def hub(monkeypatch):
    """A Hub with 30 runs. `options` lead to it, and no other host can be reached."""
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)  # which asks the real Hub
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(hub_module, "_allowances", {})
    resolve = socket.getaddrinfo

    def only_loopback(host, *arguments, **options):
        assert host == "127.0.0.1"
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    with serving() as hub:
        hub.files = {f"runs/{run}/{NAME}": record(scalar("a", run, 1)) for run in range(30)}
        hub.repos["me/logs"] = {"main": hub.files}
        hub.options = {"storage_options": {"endpoint": hub.endpoint, "token": False}}
        yield hub


def requests_of(hub):
    """The API calls and the downloads since this was last asked."""
    counts = len(hub.calls), len(hub.downloads)
    hub.calls, hub.downloads = [], []
    return counts


@pytest.mark.parametrize(
    ("url", "calls"), [(URL, 2), (f"{URL}/runs", 3), (f"simplecache::{URL}", 2)]
)
def test_one_listing_for_a_load_and_for_a_refresh(hub, url, calls):
    logs = eventio.Logs(url, **hub.options)
    assert (len(logs), requests_of(hub)) == (30, (calls, 30))
    assert (logs.refresh(), requests_of(hub)) == ([], (1, 0))


@pytest.mark.parametrize("repo", ["me/logs", "datasets/me/logs", "buckets/me/logs"])
@pytest.mark.parametrize("path", ["runs/7", f"runs/7/{NAME}"])
def test_a_file_that_is_replaced_at_the_same_size_or_grows(hub, repo, path):
    hub.repos = {repo: {"main": hub.files}}
    logs = eventio.Logs(f"hf://{repo}/{path}", **hub.options)
    for values in [2], [2, 3]:
        hub.files[f"runs/7/{NAME}"] = b"".join(record(scalar("a", x, x)) for x in values)
        assert logs.refresh() == ["."]
        assert logs.scalars()[".", "a"].values.tolist() == values


def test_the_cache_spares_every_download(hub, tmp_path):
    first = eventio.load_scalars(URL, cache=tmp_path, **hub.options)
    assert requests_of(hub) == (2, 30)
    assert eventio.load_scalars(URL, cache=tmp_path, **hub.options) == first
    assert requests_of(hub) == (2, 0)
    hub.files[f"runs/7/{NAME}"] = record(scalar("a", 7, 2))
    assert eventio.load_scalars(URL, cache=tmp_path, **hub.options)["runs/7", "a"].values == [2]
    assert {x.split("/")[-2] for x in hub.downloads} == {"7"}


@pytest.mark.parametrize("revision", ["v1", "refs/pr/1", "refs%2Fpr%2F1"])
def test_revisions(hub, revision):
    old = {f"a #1?/{NAME}": record(scalar("a", 99, 1)), f"b/{NAME}": b"this is text\n" * 9}
    hub.repos["me/logs"] |= {"v1": old, "refs/pr/1": old}
    damage, paths = [], [f"{URL}@{revision}", f"{URL}@main/runs/7"]
    table = eventio.load_scalars(paths, on_damage=damage.append, **hub.options)
    steps = {run: x.steps[0] for (run, _), x in table.items()}
    assert steps == {"logs@main/runs/7": 7, f"logs@{revision}/a #1?": 99}
    assert [x.path for x in damage] == [f"{URL}@{revision}/b/{NAME}"]


def test_a_revision_is_no_login(hub):
    store, root = locate("hf://gpt2@v1/runs", **hub.options)
    assert store.display(root) == "hf://gpt2@v1/runs"


def test_runs_are_named_from_the_url(hub):
    assert eventio.Logs("hf://models/me/logs/runs/", **hub.options).scalars().runs[:2] == ["0", "1"]


def test_a_worker_process_makes_no_api_call(hub):
    store, root = locate(URL, **hub.options)
    assert store.exists(root)
    file = store.walk(root, bool, pytest.fail)[0]
    requests_of(hub)
    assert pickle.loads(pickle.dumps(file)).read(3, 9) == hub.files[file.relative][3:12]
    assert requests_of(hub) == (0, 1)


def test_a_private_or_missing_repository(hub):
    hub.token = "dummy-token"
    for url in URL, f"{URL}@none", "hf://me/none":
        with pytest.raises(eventio.LogNotFoundError, match=f"{url} does not exist"):
            eventio.Logs(url, **hub.options)
    hub.options["storage_options"]["token"] = hub.token
    assert steps_in(f"{URL}/runs/7", **hub.options) == [7]


def test_following_a_repository_that_comes_later(hub):
    with eventio.read("hf://me/new/runs", follow=True, **hub.options) as stream:
        hub.repos["me/new"] = {"main": {f"runs/{NAME}": record(scalar("a", 7, 1))}}
        assert next(stream).step == 7


@pytest.mark.parametrize("way", ["refresh", "large repository", "many paths", "waiting"])
def test_polling_stays_within_the_limit(hub, monkeypatch, way):
    """The clock is our own, and moves only while the store waits."""
    now, times = [0], []
    clock = types.SimpleNamespace(
        monotonic=lambda: now[0], sleep=lambda x: now.append(now.pop() + x)
    )
    monkeypatch.setattr(hub_module, "time", clock)
    # A tenth of the calls in a tenth of the time, to keep this short.
    monkeypatch.setattr(hub_module, "_CALLS_AT_ONCE", hub_module._CALLS_AT_ONCE // 10)
    if way == "large repository":
        hub.files |= {f"data/{number}": b"" for number in range(3000)}
    paths = [f"{URL}/runs/{run}" for run in range(5)] if way == "many paths" else URL
    logs = eventio.Logs(paths, **hub.options)
    assert now == [0]
    while len(times) < 80:
        if way == "waiting":
            with pytest.raises(eventio.LogNotFoundError):
                eventio.Logs(f"{URL}/later", **hub.options)
        else:
            logs.refresh()
        times += now * (len(hub.calls) - len(times))
    assert max(bisect.bisect(times, x + 30) - n for n, x in enumerate(times)) <= 40
    assert now[0] < 240  # nor is it far slower than it must be


def test_a_rewrite_arrives_whole_or_not_at_all(hub, tmp_path):
    for run in "a[0]", "b":
        write_log(tmp_path / run, [scalar("a", 5, 1)])
    before, hub.refuses = dict(hub.files), lambda path: "/b/" in path
    with pytest.raises(eventio.StorageError, match="cannot upload"):
        eventio.rewrite(tmp_path, f"{URL}/new", **hub.options)
    assert hub.files == before
    hub.refuses = lambda path: False
    eventio.rewrite(tmp_path, f"{URL}/new", **hub.options)
    assert eventio.load_scalars(f"{URL}/new", **hub.options) == eventio.load_scalars(tmp_path)
