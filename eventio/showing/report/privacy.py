"""Text from logs as a stranger may see it: with no credentials and no absolute paths."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable

from eventio.storage.credentials import without_credentials
from eventio.text import encodable, printable

HIDDEN = "[hidden]"

_NO_SECRET = "pad eos bos unk sep cls mask eot eod start end stop next last first per image special"
_SECRET_NAME = (
    r"(?:(?:api|access|account|secret|private|auth|session|wandb|openai|comet)[_ -]?keys?(?:_?id)?"
    r"|secrets?|passw(?:or)?d|credentials?|authorization|connection_string|webhook(?:_url)?"
    r"|(?<![a-z])(?:pwd|auth|(?:db|user|smtp)_pass)|"
    + "".join(f"(?<!{word}[_ -])" for word in _NO_SECRET.split())
    + "token)"
)
_SECRET_SETTING = re.compile(rf"{_SECRET_NAME}\Z|(?:secret|credential)s[./]", re.IGNORECASE)
_ASSIGNMENT = re.compile(
    rf"""({_SECRET_NAME}["'*`]{{0,2}}[ \t]*[:=|]\**[ \t]*|--[\w-]{{0,40}}?{_SECRET_NAME}[ \t]+)"""
    r"""(?!["']?(?:none|null|true|false)\b)"""
    r"""("[^"\n]+"|'[^'\n]+'|(?:bearer |basic )?[^\s"',;|)}]+)""",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"\b(?:(?:hf|gh[pousr]|github_pat)_\w{20,}|(?:sk|xox[abp]|glpat)-[\w-]{20,}|A[KS]IA[A-Z0-9]{16})"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-----END [A-Z ]*-----)?"
)
_URL = re.compile(r"(?<![\w+.-])[a-z][\w+.-]{0,20}://[^\s\"'<>|]+", re.IGNORECASE)
_PART = r"""(?:[^\s/\\"'`<>|,;:=*?()\[\]{}]+(?: [A-Z]\w+(?=[/\\]))?)"""  # or "First Last"
_ROOT = (
    r"/(?:home\d*|Users|root|tmp|mnt|scratch|work|workspace|var|opt|srv|data|gpfs|lustre|nfs|fsx"
    r"|content|kaggle|projects?|net|media|Volumes)/[^/]+/"
)
_PATH = re.compile(
    r"(?:\b(?:file|sqlite|sftp|ssh)://[^\s/]*|(?<![\w./\\~)\]}<*…%])(?<!:(?=//))"
    rf"|(?:(?<=[^:/]/)|(?<=[_*])|(?<=-[A-Z]))(?={_ROOT}))"  # as from f"eval/{path}"
    rf"(?:(?:/+{_PART}){{2,}}|(?:[A-Za-z]:|\\{{2,4}}[\w.-]+(?=\\+\w+\\))(?:[/\\]+{_PART})+)"
)
_TAG = re.compile(f"(?!{_ROOT})/")  # which may begin with a slash


class Scrubber:
    """Hides credentials, such as the given `secrets`, and shortens paths, keeping them distinct."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets = list(secrets)
        self._paths: dict[str, str] = {}
        self._endings = collections.Counter[str]()
        self.hid_secrets = False

    @property
    def hid_paths(self) -> bool:
        return bool(self._paths)

    def name(self, name: str) -> str:
        """Scrub the name of a tag or a run."""
        start = 1 if _TAG.match(name) else 0
        return printable(name[:start] + self._scrub(name[start:]))

    def hides(self, name: str, value: object) -> bool:
        """Return whether a hyperparameter is a secret. A small number is a token id or a switch."""
        text = str(value) if isinstance(value, str | int) else ""
        is_secret = len(text) > (4 if isinstance(value, int) else 0) and text not in (
            "None",
            "False",
        )
        self.hid_secrets |= (hidden := bool(is_secret and _SECRET_SETTING.search(name)))
        return hidden

    def tell_apart(self, values: Iterable[str]) -> None:
        """Shorten paths that end alike so that they still differ, but never keep their root."""
        paths = {x: re.split(r"[/\\]+", x.strip("/\\")) for x in values if _PATH.fullmatch(x)}
        for kept in range(1, min(map(len, paths.values()), default=0)):
            endings = {path: "/".join(parts[-kept:]) for path, parts in paths.items()}
            if len({*endings.values()}) == len(paths):
                self._paths = {x: f"…/{y}" for x, y in endings.items() if kept > 1} | self._paths
                return

    def setting(self, value: str) -> str:
        is_one_path = _PATH.match(value) and not re.search(r"[,;=]|\s[-/]|.{2}:", value)
        return printable(self.shortened(value) if is_one_path else self.text(value))  # with spaces

    def text(self, text: str) -> str:
        return self._scrub(encodable(text))

    def shortened(self, path: str) -> str:
        if path not in self._paths:
            ending = re.split(r"[/\\]", path.rstrip("/\\"))[-1]
            self._endings[ending] += 1
            number = f" ({self._endings[ending]})" if self._endings[ending] > 1 else ""
            self._paths[path] = f"…/{ending}{number}"
        return self._paths[path]

    def _scrub(self, text: str) -> str:
        clean = _URL.sub(lambda url: without_credentials(url[0]), text)
        for secret in self._secrets:
            clean = clean.replace(secret, HIDDEN)
        clean = _ASSIGNMENT.sub(lambda match: match[1] + HIDDEN, _TOKEN.sub(HIDDEN, clean))
        self.hid_secrets |= clean != text
        return _PATH.sub(lambda path: self.shortened(path[0]), clean)
