"""Repositories and buckets on the Hugging Face Hub, read within its limit on API calls.

The Hub allows 500 API calls in five minutes to a client that has no token. Listings count, a call
for each 1,000 entries, and downloads do not. So a tree is listed in one recursive request, files
are downloaded with no look-up, and whoever asks the same again and again is slowed down.
"""

from __future__ import annotations

import contextlib
import time
import urllib.parse
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from eventio.lazy import require
from eventio.storage.base import File
from eventio.storage.remote import Info, RemoteStore

_ENTRIES_PER_CALL = 1000
# Any five minutes then have 300 calls and one listing, which leaves room for other programs.
_CALLS_AT_ONCE, _SECONDS_PER_CALL = 150, 2
_MOMENT = 0.5  # seconds for which a folder that was just found is not looked up again
_DOWNLOAD_TIMEOUT = 60  # seconds of silence


class Allowance:
    """The API calls that this process may make. They build up again as time passes.

    Pacing here serves every way to poll: a watch, a viewer, a stream, or a user's own loop.
    """

    def __init__(self) -> None:
        self._paid_off_at = time.monotonic()  # when the allowance is whole again
        self._asked: set[object] = set()

    def wait_to_ask(self, question: object) -> None:
        """Wait until there are calls to spare. What is asked for the first time never waits."""
        if question in self._asked:
            due = self._paid_off_at - _CALLS_AT_ONCE * _SECONDS_PER_CALL
            time.sleep(max(due - time.monotonic(), 0))
        self._asked.add(question)

    def spend(self, calls: int) -> None:
        self._paid_off_at = max(self._paid_off_at, time.monotonic()) + calls * _SECONDS_PER_CALL


_allowances: dict[str, Allowance] = {}  # by endpoint


class HubStore(RemoteStore):
    """A store at `hf://`. A file's version is the hash of its content, which listings give."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        require("huggingface_hub", "hf")
        self._downloads = ""  # the address below which the root's files are downloaded
        self._hub_root = ""  # the root as listings spell it; both are known once it is found
        self._last_folder: tuple[str, float] | None = None
        # With more workers, a long listing is dropped and begun again, folder by folder.
        super().__init__(url, {"max_workers": 1, **options})

    def _connect(self) -> None:
        super()._connect()
        self._concurrent = True  # since downloads go past the file system, and need no turn

    def __reduce__(self) -> tuple[Any, ...]:
        """Hand the address of downloads to a worker process, which then makes no API call."""
        class_, arguments, state = super().__reduce__()
        return (
            class_,
            arguments,
            state | {"_downloads": self._downloads, "_hub_root": self._hub_root},
        )

    @contextlib.contextmanager
    def _request(self, action: str, path: str) -> Iterator[Any]:
        """Yield the file system, once the repository is found and the allowance permits."""
        allowance = _allowances.setdefault(self._fs.endpoint, Allowance())
        if is_listing := action in ("reach", "list"):
            allowance.wait_to_ask((action, path))
        with super()._request(action, path) as fs:
            calls = 1 if self._hub_root else 2
            try:
                yield fs
            finally:
                entries = sum(map(len, fs.dircache.values())) if is_listing else 0
                allowance.spend(calls + entries // _ENTRIES_PER_CALL)

    def _forget_listings(self) -> None:
        """Forget the listings, but not that the repository exists, which costs a call to learn."""
        if self._hub_root:
            self.fs.dircache.clear()
        else:
            self.fs.invalidate_cache()

    def _find_repository(self) -> None:
        from huggingface_hub import hf_hub_url

        place, endpoint = self.fs.resolve_path(self.root), self.fs.endpoint
        if hasattr(place, "bucket_id"):
            self._downloads = f"{endpoint}/{place.root}/resolve/{urllib.parse.quote(place.path)}"
        else:
            where = {"repo_type": place.repo_type, "revision": place.revision, "endpoint": endpoint}
            self._downloads = hf_hub_url(place.repo_id, place.path_in_repo, **where)
        self._hub_root = place.unresolve()

    def _info(self, path: str) -> Info | None:
        last_path, found_at = self._last_folder or ("", 0)
        if path == last_path and time.monotonic() - found_at < _MOMENT:
            return {"name": path, "type": "directory", "size": 0}
        with self._request("reach", path) as fs, contextlib.suppress(FileNotFoundError):
            if not self._hub_root:
                self._find_repository()
            if (info := dict(fs.info(path)))["type"] == "directory":
                self._last_folder = path, time.monotonic()
            return info
        return None

    def _files(self, root: str, infos: Iterable[Info]) -> list[File]:
        """Name the files as the URL does. A listing leaves out a "models/" in front, for one."""
        if self._hub_root:
            infos = (
                x | {"name": self.root + x["name"].removeprefix(self._hub_root)} for x in infos
            )
        return super()._files(root, infos)

    def _fetch(self, file: File, offset: int, size: int) -> bytes:
        from huggingface_hub.utils import build_hf_headers, hf_raise_for_status, http_backoff

        if not self._downloads:
            with self._request("read", file.path):
                self._find_repository()
        below = urllib.parse.quote(file.path.removeprefix(self.root))
        headers = build_hf_headers(token=self.fs.token)
        headers["Range"] = f"bytes={offset}-{offset + size - 1}"
        address = self._downloads.rstrip("/") + below
        response = http_backoff("GET", address, headers=headers, timeout=_DOWNLOAD_TIMEOUT)
        hf_raise_for_status(response)
        is_whole = response.status_code == 200  # a mirror may ignore ranges
        return bytes(response.content[offset : offset + size] if is_whole else response.content)

    @property
    def _has_folders(self) -> bool:
        return False
