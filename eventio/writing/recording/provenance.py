"""Finding out what runs, from which code, and on what."""

from __future__ import annotations

import contextlib
import csv
import importlib.metadata
import os
import platform
import re
import shlex
import socket
import sys
from collections.abc import Iterable

from eventio.kinds.recorded import PACKAGE_PREFIX, Provenance
from eventio.secrets import SecretHider
from eventio.text import shorten
from eventio.writing.recording import git, gpus
from eventio.writing.recording.job import this_job
from eventio.writing.recording.programs import output_of

# Logs get published, so only these are recorded. Each changes results or speed, and none is secret.
VARIABLES = (
    "CUDA_VISIBLE_DEVICES",
    "CUDA_LAUNCH_BLOCKING",
    "CUBLAS_WORKSPACE_CONFIG",
    "NVIDIA_TF32_OVERRIDE",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_ALLOC_CONF",
    "NCCL_ALGO",
    "NCCL_PROTO",
    "XLA_FLAGS",
    "JAX_ENABLE_X64",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "PYTHONHASHSEED",
)
_LONGEST_VALUE = 16_000  # characters
_NAME_OR_VERSION = re.compile(r"^(Name|Version): *(\S+)", re.MULTILINE)


class Collector:
    """Gathers the facts. It notes at once what the program might change, and the rest on demand."""

    def __init__(self, known_secrets: Iterable[str]) -> None:
        self._hider = SecretHider(list(known_secrets))
        self._environment, self._search_path = dict(os.environ), list(sys.path)
        self._code_folders = _code_folders()
        self._command = _command()
        job = {f"job/{name}": x for name, x in this_job()._asdict().items() if x is not None}
        self._facts: Provenance = {
            "python": platform.python_version(),
            "platform": f"{platform.system()} {platform.release()} {platform.machine()}",
            "host": socket.gethostname(),
            **job,
            **{f"env/{name}": os.environ[name] for name in VARIABLES if name in os.environ},
        }
        self._packages: Provenance = {}

    def collect(self) -> None:
        """Do the slow part. What cannot be found out is left out, and never guessed."""
        for find in self._find_packages, self._find_git, self._find_gpus:
            with contextlib.suppress(Exception):
                find()

    def facts(self) -> Provenance:
        """Return what is known so far, with its secrets hidden."""
        for name, value in self._environment.items():
            if name not in ("PWD", "OLDPWD"):  # which only sound like passwords
                self._hider.hide_if_secret(name, value)  # so that it is hidden in the command too
        command = self._hider.command(self._command)
        facts = {
            name: shorten(self._hider.text(x), _LONGEST_VALUE) if isinstance(x, str) else x
            for name, x in self._facts.copy().items()
        }
        return {"command": shorten(shlex.join(command), _LONGEST_VALUE)} | facts | self._packages

    def _find_packages(self) -> None:
        """Find each package's version. Only the top of its description is searched, for speed."""
        versions: Provenance = {}
        for package in importlib.metadata.distributions(path=self._search_path):
            with contextlib.suppress(KeyError, OSError, ValueError):
                text = package.read_text("METADATA") or package.read_text("PKG-INFO") or ""
                fields = dict(_NAME_OR_VERSION.findall(text.partition("\n\n")[0]))
                name = re.sub(r"[-_.]+", "-", fields["Name"]).lower()
                versions.setdefault(PACKAGE_PREFIX + name, fields["Version"])  # as `import` chooses
        self._packages = dict(sorted(versions.items()))

    def _find_git(self) -> None:
        if top := git.repository_of(self._code_folders):
            self._facts = git.state_of(top) | self._facts

    def _find_gpus(self) -> None:
        query = "--query-gpu=uuid,name,driver_version", "--format=csv,noheader"
        lines = os.fsdecode(output_of("nvidia-smi", *query)).splitlines()
        by_uuid = {uuid: rest for uuid, *rest in csv.reader(lines, skipinitialspace=True)}
        ours = [by_uuid[uuid] for uuid in gpus.uuids_of_job(list(by_uuid))]
        self._facts |= {"gpu/count": len(ours)}
        if ours:
            names = ", ".join(dict.fromkeys(name for name, _ in ours))
            self._facts |= {"gpu/name": names, "gpu/driver": ours[0][1]}


def _command() -> list[str]:
    """Return the command that started the program, as the user would type it again.

    `sys.argv` is right in a spawned worker too, but names a module by the path of its file.
    """
    module = getattr(sys.modules.get("__main__"), "__spec__", None)
    program = ["-m", module.name.removesuffix(".__main__")] if module else sys.argv[:1]
    return ["python", *map(str, (*program, *sys.argv[1:]))]


def _code_folders() -> list[str]:
    """Return where to look for a repository: around the program's file, and then around here.

    An installed program, such as pytest, says nothing about the user's code.
    """
    folders = []
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    with contextlib.suppress(OSError):  # the current folder may have been deleted
        if script and not os.path.abspath(script).startswith(_installations()):
            folders.append(os.path.dirname(os.path.realpath(script)))
        folders.append(os.getcwd())
    return folders


def _installations() -> tuple[str, ...]:
    folders = [x for x in sys.path if x.endswith(("site-packages", "dist-packages"))]
    return tuple(os.path.join(x, "") for x in (*folders, os.path.dirname(sys.executable)))
