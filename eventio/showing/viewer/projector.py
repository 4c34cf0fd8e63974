"""TensorBoard's projector, for runs wherever they lie.

Its own plugin reads files itself, below one local folder. So each run gets a plugin of its own, on
its folder or on a copy of its files, and this one hands each request to the right one.
"""

from __future__ import annotations

import contextlib
import copy
import importlib
import importlib.util
import json
import os
import sys
import tempfile
import threading
import urllib.parse
from pathlib import Path
from typing import Any, NamedTuple

import tensorboard.compat
from tensorboard.data import provider
from tensorboard.plugins.projector import projector_plugin
from werkzeug.wrappers import Request, Response

from eventio.errors import warn
from eventio.loading.projector import load_config, side_file
from eventio.showing.viewer.live_logs import LiveLogs
from eventio.showing.viewer.no_tensorflow import NO_TENSORFLOW
from eventio.showing.viewer.responses import refuse, respond
from eventio.storage import File
from eventio.text import encodable

_ROUTES_OF_A_RUN = "/info", "/tensor", "/metadata", "/bookmarks", "/sprite_image"
# The page puts names into addresses as they are, so it is given look-alikes of these characters.
_LOOK_ALIKES = str.maketrans("#&+%;", "＃＆＋％；")


class _Source(NamedTuple):
    """Where a run's embeddings are: in a local folder, or else in the files that a config names."""

    folder: str
    config: File | None
    version: object
    names_checkpoint: bool


class _OneRun:
    """A data provider that lists only the folder itself."""

    def list_runs(self, ctx: Any = None, *, experiment_id: str) -> list[Any]:
        return [provider.Run(".", ".", None)]


class ProjectorPlugin(projector_plugin.ProjectorPlugin):
    def __init__(self, context: Any, logs: LiveLogs) -> None:
        super().__init__(context)
        self._template, self._logs, self._lock = context, logs, threading.Lock()
        self._plugins: dict[str, tuple[object, Any]] = {}  # by run, each with its source's version
        self._known: tuple[int, dict[str, _Source]] = -1, {}
        self._copies = contextlib.ExitStack()  # its folders go when this plugin does

    def is_active(self) -> bool:
        return bool(self._sources())

    def get_plugin_apps(self) -> dict[str, Any]:
        own = dict.fromkeys(_ROUTES_OF_A_RUN, Request.application(self._serve_of_a_run))
        return {**super().get_plugin_apps(), **own, "/runs": Request.application(self._serve_names)}

    def _sources(self) -> dict[str, _Source]:
        """Return the runs that have a config, or a checkpoint that TensorFlow could read."""
        edition, sources = self._known
        if edition == self._logs.edition:
            return sources
        edition, sources = self._logs.edition, {}
        has_tensorflow = "tensorflow" in sys.modules or importlib.util.find_spec("tensorflow")
        for name, files in self._logs.folders().items():
            shown, first = encodable(name).translate(_LOOK_ALIKES), (files.configs or files.logs)[0]
            folder = os.path.dirname(first.path) if first.store.local else ""
            version = [(x.key, x.stamp) for x in files.configs]
            configs = (load_config(x, lambda _: None) for x in files.configs)
            in_checkpoint = any(not x.tensor_path for y in configs for x in y.embeddings)
            if files.configs or (has_tensorflow and folder and _has_checkpoint(folder)):
                sources[shown] = _Source(folder, None if folder else first, version, in_checkpoint)
        self._known = edition, sources
        return sources

    def _plugin_of(self, run: str) -> Any:
        source = self._sources()[run]
        with self._lock:
            if run not in self._plugins or self._plugins[run][0] != source.version:
                context = copy.copy(self._template)
                context.data_provider = _OneRun()
                context.logdir = self._copied(source.config) if source.config else source.folder
                if source.names_checkpoint or _has_checkpoint(context.logdir):
                    _allow_tensorflow()
                self._plugins[run] = source.version, projector_plugin.ProjectorPlugin(context)
            return self._plugins[run][1]

    def _copied(self, config: File) -> str:
        """Copy a config from an archive or a store into a folder, with the files that it names."""
        folder = self._copies.enter_context(tempfile.TemporaryDirectory(prefix="eventio-"))
        files = {config.base_name: config}
        for entry in load_config(config, lambda _: None).embeddings:
            named = entry.tensor_path, entry.metadata_path, entry.sprite.image_path
            for name in filter(None, named):
                with contextlib.suppress(OSError, ValueError):  # the page then says what is missing
                    file = side_file(config, name)
                    files[file.relative] = file
        for name, file in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(b"".join(file.chunks()))
        return folder

    def _ask(self, run: str, route: str, request: Request, **query: str) -> Response:
        environ = request.environ | {"QUERY_STRING": urllib.parse.urlencode({**query, "run": "."})}
        environ.pop("HTTP_ACCEPT_ENCODING", None)
        try:
            return Response.from_app(self._plugin_of(run).get_plugin_apps()[route], environ)
        except Exception as error:  # one run's damaged files must not take the others' away
            return refuse(f"The embeddings of {run} cannot be read: {error}")

    def _serve_names(self, request: Request) -> Response:
        names = []
        for run, source in self._sources().items():
            is_listed = bool(source.version) and not source.names_checkpoint
            if is_listed or self._ask(run, "/info", request).status_code == 200:
                names.append(run)
        return respond(json.dumps(names))

    def _serve_of_a_run(self, request: Request) -> Response:
        query, route = request.args.to_dict(), f"/{request.path.rpartition('/')[2]}"
        if (run := query.pop("run", "").translate(_LOOK_ALIKES)) not in self._sources():
            return refuse(f"There are no embeddings in the run {run}")
        if (info := self._ask(run, "/info", request)).status_code != 200:
            return info
        config, real_names = json.loads(info.data), {}
        for embedding in config.get("embeddings", ()):
            name = embedding.get("tensorName", "")
            embedding["tensorName"] = name.translate(_LOOK_ALIKES)
            real_names[embedding["tensorName"]] = name
        if route == "/info":
            return respond(json.dumps(config))
        if query.get("name") in real_names:
            query["name"] = real_names[query["name"]]
        return self._ask(run, route, request, **query)


def _has_checkpoint(folder: str) -> bool:
    """Whether TensorFlow has noted a checkpoint in a folder, or in the one around it."""
    places = (os.path.join(folder, x, "checkpoint") for x in (".", ".."))
    return bool(folder) and any(map(os.path.isfile, places))


def _allow_tensorflow() -> None:
    """Let the projector load TensorFlow after all, which the command has spared itself."""
    if sys.modules.pop(NO_TENSORFLOW, None):
        projector_plugin.tf = importlib.reload(tensorboard.compat).tf
    if projector_plugin.tf.__version__ == "stub":
        warn("some embeddings are in a TensorFlow checkpoint; install TensorFlow to see them")
