"""Text from logs as a stranger may see it: with no credentials and no absolute paths."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable

from eventio.storage.credentials import without_credentials
from eventio.text import encodable, printable

HIDDEN = "[hidden]"

# "pad_token" and "sort_key" are no secrets.
_SECRET_NAME = (
    r"(?:(?:api|access|account|secret|private|auth|bearer|session|refresh|hub|hf|wandb|github|slack"
    r"|openai|comet|neptune|sas)[_ -]?(?:key|token)(?:[_-]?id)?|secret|passw(?:or)?d|credentials?"
    r"|authorization|connection_string|(?<![a-z0-9_ ])token)"
)
_SECRET_SETTING = re.compile(rf"{_SECRET_NAME}\Z", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    rf"""({_SECRET_NAME}["']?[ \t]*[:=|][ \t]*|--[\w-]{{0,40}}?{_SECRET_NAME}[ \t]+)"""
    r"""(?!["']?(?:none|null|true|false)\b)("[^"\n]+"|'[^'\n]+'|(?:bearer )?[^\s"',;|)}]+)""",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"\b(?:(?:hf|gh[pousr]|github_pat)_\w{20,}|(?:sk|xox[abp]|glpat)-[\w-]{20,}|A[KS]IA[A-Z0-9]{16})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?"
)
_URL = re.compile(r"(?<![\w+.-])[a-z][\w+.-]{0,20}://[^\s\"'<>|]+", re.IGNORECASE)
_PART = r"""[^\s/\\"'`<>|,;:=*?()\[\]{}]+"""
_PATH = re.compile(
    rf"(?:\b(?:file|sqlite|sftp|ssh)://[^\s/]*|(?<![\w./\\~)\]}}<*…%])(?<!:(?=//)))"
    rf"(?:(?:/+{_PART}){{2,}}|(?:[A-Za-z]:|\\{{2,4}}[\w.-]+(?=\\+\w+\\))(?:[/\\]+{_PART})+)"
)
# A tag may begin with a slash.
_TAG = re.compile(r"/(?!(?:home|Users|root|tmp|mnt|scratch|work|var|opt|srv|data)/[^/]+/)")


class Scrubber:
    """`secrets` are known word for word. Different paths stay different."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = list(secrets)
        self._paths: dict[str, str] = {}
        self._endings = collections.Counter[str]()
        self.hid_secrets = False

    @property
    def hid_paths(self) -> bool:
        return bool(self._paths)

    def name(self, name: str) -> str:
        """Of a tag or a run."""
        start = 1 if _TAG.match(name) else 0
        return printable(name[:start] + self._scrub(name[start:]))

    def setting(self, name: str, value: str) -> str:
        if _SECRET_SETTING.search(name) and value not in ("", "None"):
            self.hid_secrets = True
            return HIDDEN
        is_one_path = _PATH.match(value) and not re.search(r"[,;=]|\s[-/]|.{2}:", value)
        return printable(self.shortened(value) if is_one_path else self.text(value))  # with spaces

    def text(self, text: str) -> str:
        for secret in filter(text.__contains__, self._secrets):
            text, self.hid_secrets = text.replace(secret, HIDDEN), True
        return self._scrub(encodable(text))

    def shortened(self, path: str) -> str:
        if path not in self._paths:
            ending = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
            self._endings[ending] += 1
            number = f" ({self._endings[ending]})" * (self._endings[ending] > 1)
            self._paths[path] = f"…/{ending}{number}"
        return self._paths[path]

    def _scrub(self, text: str) -> str:
        clean = _URL.sub(lambda url: without_credentials(url[0]), text)
        clean = _ASSIGNMENT.sub(lambda match: match[1] + HIDDEN, _TOKEN.sub(HIDDEN, clean))
        self.hid_secrets |= clean != text
        return _PATH.sub(lambda path: self.shortened(path[0]), clean)
