"""A web server's files, and its pages of links as folders."""

from __future__ import annotations

import urllib.parse
from collections.abc import Callable, Mapping
from typing import Any

from eventio.errors import Damage, DamageHandler, InputError, Reason, StorageError
from eventio.storage.base import File
from eventio.storage.remote import Info, RemoteStore

_KEPT_IN_URLS = "%/:?=&@+,;!$'()*[]~"


class WebStore(RemoteStore):
    """A web server as a read-only store.

    Paths are URLs without the query. The query may be a signature, so each request adds it again.
    """

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        # aiohttp would requote the URL, which breaks a signature.
        client = {"requote_redirect_url": False, **options.get("client_kwargs", {})}
        super().__init__(url, {"encoded": True, **options, "client_kwargs": client})
        self._whole: tuple[object, bytes] = None, b""  # the last file that came in one piece

    def _connect(self) -> None:
        super()._connect()
        address, mark, query = self._url.partition("?")
        self.root, self._query = address.rstrip("/"), mark + query

    def _address(self, path: str) -> str:
        return urllib.parse.quote(path + self._query, _KEPT_IN_URLS)

    def _info(self, path: str) -> Info | None:
        with self._request("reach", path) as fs:
            try:
                info = fs.info(self._address(path))
            except FileNotFoundError as error:  # which fsspec raises for any failure
                if error.__cause__ is None or getattr(error.__cause__, "status", None) == 404:
                    return None
                raise error.__cause__ from None
        is_page = info.get("mimetype") == "text/html" and "tfevents" not in path.rpartition("/")[2]
        return {**info, "name": path, "type": "directory" if is_page else "file"}

    def is_file(self, path: str) -> bool:
        return (self._info(path) or {}).get("type") == "file"

    def file(self, path: str) -> File:
        relative = urllib.parse.unquote(path.rpartition("/")[2])
        with self.failures("read", path):
            if not (info := self._info(path)):
                raise FileNotFoundError("the server has no such file")
        if info["size"] is not None:
            return self._file(path, relative, info)
        with self._request("read", path) as fs:  # no size was stated, so download it all
            data = fs.cat_file(self._address(path))
        file = self._file(path, relative, info | {"size": len(data)})
        self._whole = (path, file.stamp), data
        return file

    def _list(self, folder: str) -> list[Info]:
        """Return the links on a folder's page that lead to its direct children."""
        base = f"{folder}/"
        with self._request("list", folder) as fs:
            links = fs.ls(self._address(base), detail=False)
        own = self._address(base).rstrip("/") + "/"  # fsspec puts this before relative links
        names = {x.removeprefix(own).removeprefix(base).removeprefix("./") for x in links}
        return [
            {"name": base + x.rstrip("/"), "type": "directory" if x.endswith("/") else "file"}
            for x in sorted(names)
            if x.strip("./") and not set(x.removesuffix("/")) & set("/?#")
        ]

    def walk(self, root: str, wanted: Callable[[str], bool], report: DamageHandler) -> list[File]:
        files = []
        for info in self._descend(root, lambda name: wanted(urllib.parse.unquote(name)), report):
            try:
                files.append(file := self.file(info["name"]))
                file.relative = urllib.parse.unquote(file.path.removeprefix(root).lstrip("/"))
            except StorageError as error:
                report(Damage(self.display(info["name"]), 0, 0, Reason.UNREADABLE, str(error)))
        return files

    def _fetch(self, file: File, offset: int, size: int) -> bytes:
        end, (identity, data) = offset + size, self._whole
        if identity != (file.path, file.stamp):
            with self._request("read", file.path) as fs:
                data = fs.cat_file(self._address(file.path), start=offset, end=end)
            if len(data) <= end - offset:
                return bytes(data)
            self._whole = (file.path, file.stamp), data  # the server ignores ranges
        return data[offset:end]

    def check_writable(self) -> None:
        raise InputError(f"{self.display(self.root)} is on a web server, which is for reading only")
