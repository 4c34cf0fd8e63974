"""Text from logs as a stranger may see it: with no credentials and no absolute paths."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable

from eventio.secrets import SecretHider
from eventio.text import encodable, printable

_PART = r"""(?:[^\s/\\"'`<>|,;:=*?()\[\]{}]+(?: [A-Z]\w+(?=[/\\]))?)"""  # or "First Last"
_TOP_FOLDER = (
    r"/(?:home\d*|Users|root|tmp|mnt|scratch|work|workspace|var|opt|srv|data|gpfs|lustre|nfs|fsx"
    r"|content|kaggle|projects?|net|media|Volumes)/"
)
_ROOT = f"{_TOP_FOLDER}[^/]+/"
_PATH = re.compile(
    r"(?:\b(?:file|sqlite|sftp|ssh)://[^\s/]*|(?<![\w./\\~)\]}<*…%])(?<!:(?=//))"
    rf"|(?:(?<=[^:/]/)|(?<=[_*])|(?<=-[A-Z]))(?={_ROOT}))"  # as from f"eval/{path}"
    rf"(?:(?:/+{_PART}){{2,}}|(?:[A-Za-z]:|\\{{2,4}}[\w.-]+(?=\\+\w+\\))(?:[/\\]+{_PART})+)"
)
# A web route looks like a path too.
_ROUTE = re.compile(r"/(api|v[0-9]+|graphql|static|docs|wiki|r)/")
_METHOD = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) +$")
_ON_A_DISK = re.compile(f"{_TOP_FOLDER}|/(usr|etc)/")
_TAG = re.compile(f"(?!{_ROOT})/")  # which may begin with a slash


class Scrubber:
    """Hides credentials, such as the given `secrets`, and shortens paths, keeping them distinct.

    Without `redacts` it keeps both, and only makes text printable.
    """

    def __init__(self, secrets: Iterable[str] = (), *, redacts: bool = True) -> None:
        self._hider, self._redacts = SecretHider(list(secrets)), redacts
        self._paths: dict[str, str] = {}
        self._endings = collections.Counter[str]()

    @property
    def hidden_secrets(self) -> list[str]:
        """What has been hidden, by its name or its sort."""
        return list(self._hider.hidden)

    @property
    def shortened_paths(self) -> list[str]:
        return list(self._paths.values())

    def name(self, name: str) -> str:
        """Scrub the name of a tag or a run."""
        start = 1 if _TAG.match(name) else 0
        return printable(name[:start] + self._scrub(name[start:]))

    def hide_if_secret(self, name: str, value: object) -> bool:
        return self._redacts and self._hider.hide_if_secret(name, value)

    def tell_apart(self, values: Iterable[str]) -> None:
        """Shorten paths that end alike so that they still differ, but never keep their root."""
        if not self._redacts:
            return
        paths = {x: re.split(r"[/\\]+", x.strip("/\\")) for x in values if _PATH.fullmatch(x)}
        for kept in range(1, min(map(len, paths.values()), default=0)):
            endings = {path: "/".join(parts[-kept:]) for path, parts in paths.items()}
            if len({*endings.values()}) == len(paths):
                for path, ending in endings.items():
                    if path not in self._paths:
                        self._end_with(path, ending)
                return

    def setting(self, value: str) -> str:
        is_one_path = _PATH.match(value) and not re.search(r"[,;=]|\s[-/]|.{2}:", value)
        if is_one_path and not _is_route(value, ""):
            return printable(self.shortened(self._hider.text(value) if self._redacts else value))
        return printable(self.text(value))

    def text(self, text: str) -> str:
        return self._scrub(encodable(text))

    def shortened(self, path: str) -> str:
        if not self._redacts:
            return path
        if path not in self._paths:
            self._end_with(path, re.split(r"[/\\]", path.rstrip("/\\"))[-1])
        return self._paths[path]

    def _end_with(self, path: str, ending: str) -> None:
        """Shorten a path to an ending, with a number if another path has the same."""
        self._endings[ending] += 1
        number = f" ({self._endings[ending]})" if self._endings[ending] > 1 else ""
        self._paths[path] = f"…/{ending}{number}"

    def _scrub(self, text: str) -> str:
        return _PATH.sub(self._path, self._hider.text(text)) if self._redacts else text

    def _path(self, match: re.Match[str]) -> str:
        before = match.string[max(match.start() - 12, 0) : match.start()]
        return match[0] if _is_route(match[0], before) else self.shortened(match[0])


def _is_route(path: str, before: str) -> bool:
    return not _ON_A_DISK.match(path) and bool(_ROUTE.match(path) or _METHOD.search(before))
