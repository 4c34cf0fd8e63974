"""A small stand-in for the Hugging Face Hub on loopback, which records each request."""

import base64
import contextlib
import hashlib
import http.server
import json
import re
import threading
import urllib.parse

PAGE = 1000  # entries in a page of a listing, as on the Hub

_API = re.compile(
    r"/api/(?P<type>model|dataset|bucket)s/(?P<repo>[^/]+/[^/]+)"
    r"(/(?P<verb>[^/]+)/(?P<revision>[^/]+)(/(?P<path>.*))?)?"
)
_DOWNLOAD = re.compile(
    r"/((?P<type>dataset|bucket)s/)?(?P<repo>[^/]+/[^/]+)/resolve/(?P<revision>[^/]+)/(?P<path>.*)"
)


class Hub(http.server.ThreadingHTTPServer):
    """`repos[name][revision]` has the bytes of each file. A data set's name begins "datasets/"."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.calls, self.downloads = {}, [], []
        self.token = None  # which each request must bring, if it is set
        self.refuses = lambda path: False  # to store a file


@contextlib.contextmanager
def serving():
    with Hub() as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        yield hub
        hub.shutdown()


def _entries(files, is_bucket):
    folders = {x[: slash.start()] for x in files for slash in re.finditer("/", x)}
    entries = {x: {"type": "directory", "path": x, "oid": "0" * 40, "size": 0} for x in folders}
    for path, data in files.items():
        oid = hashlib.sha1(data).hexdigest()
        entries[path] = {"type": "file", "path": path, "oid": oid, "size": len(data)}
        entries[path] |= {"xetHash": oid} if is_bucket else {}
    return dict(sorted(entries.items()))


class _Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def lacks(self, what, status=404):
        self.answer({"error": what}, status, X_Error_Code=f"{what}NotFound")

    def do_GET(self):
        hub, url = self.server, urllib.parse.urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        # A bucket is served as a repository whose only revision goes unsaid.
        route = re.sub("(/buckets/[^/]+/[^/]+/[^/]+)", r"\1/main", url.path)
        call = _API.fullmatch(route)
        (hub.calls if call else hub.downloads).append(self.path)
        match = call or _DOWNLOAD.fullmatch(route)
        if not match:
            return self.lacks("Repo", 401)
        name = f"{match['type'] or 'model'}s/{match['repo']}".removeprefix("models/")
        is_allowed = not hub.token or self.headers["Authorization"] == f"Bearer {hub.token}"
        if name not in hub.repos or not is_allowed:
            return self.lacks("Repo", 401)
        files = hub.repos[name].get(urllib.parse.unquote(match["revision"] or "main"))
        if files is None:
            return self.lacks("Revision")
        path = urllib.parse.unquote(match["path"] or "")
        match call["verb"] if call else "download":
            case "download":
                return self.download(files, path)
            case "tree":
                return self.tree(files, path, url)
            case "preupload":
                asked = json.loads(body)["files"]
                modes = [{**x, "uploadMode": "regular", "shouldIgnore": False} for x in asked]
                return self.answer({"files": modes})
            case "commit":
                return self.commit(files, name, map(json.loads, body.splitlines()))
        about = {"private": False, "createdAt": "2024-01-01T00:00:00.000Z", "size": 0}
        return self.answer({"id": match["repo"], "sha": "0" * 40, "totalFiles": 0, **about})

    do_POST = do_GET

    def download(self, files, path):
        if path not in files:
            return self.lacks("Entry")
        first, last = (self.headers["Range"] or "0-").removeprefix("bytes=").split("-")
        return self.answer(files[path][int(first) : int(last) + 1 if last else None], 206)

    def tree(self, files, folder, url):
        query = dict(urllib.parse.parse_qsl(url.query))
        entries = _entries(files, is_bucket="/buckets/" in url.path)
        if folder and entries.get(folder, {}).get("type") != "directory":
            return self.lacks("Entry")
        prefix, is_deep = folder and f"{folder}/", query["recursive"].lower() == "true"
        below = [x for name, x in entries.items() if name.startswith(prefix)]
        below = [x for x in below if is_deep or "/" not in x["path"][len(prefix) :]]
        start = int(query.get("cursor", 0))
        rest = urllib.parse.urlencode(query | {"cursor": start + PAGE})
        link = {"Link": f'<{self.server.endpoint}{url.path}?{rest}>; rel="next"'}
        return self.answer(below[start : start + PAGE], **link if below[start + PAGE :] else {})

    def commit(self, files, name, lines):
        for key, value in ((x["key"], x["value"]) for x in lines):
            if key == "file" and self.server.refuses(value["path"]):
                return self.answer({"error": "refused"}, 400)
            if key == "file":
                files[value["path"]] = base64.b64decode(value["content"])
            elif key == "deletedFile" and files.pop(value["path"], None) is None:
                return self.lacks("Entry")
        url = f"{self.server.endpoint}/{name}/commit/{'0' * 40}"
        return self.answer({"commitUrl": url, "commitOid": "0" * 40})
