"""Keeping logins, signatures and keys out of messages."""

from __future__ import annotations

import os
import re
import urllib.parse
from collections.abc import Mapping
from typing import Any

# In these stores' URLs, the container comes before the "@". On the Hub, a revision follows it.
_NO_LOGIN = "".join(f"(?<!{x}://)" for x in ("abfs", "abfss", "az", "hf", "oci", "wasb", "wasbs"))
# A password may hold an "@", or a "/" if it does not look like a port.
_URL_LOGIN = re.compile(rf"(?<=://){_NO_LOGIN}((?:[^/@\s:\[]+:(?![0-9]*/|:)[^@\s:]*/)?[^/\s]*)@")
_URL_QUERY = re.compile(r"\?[^\s'\"?=]*=(?:(?!::)[^\s'\"])*")
_SECRET_NAME = re.compile("key|secret|token|pass|cred|auth|sas|connection_string|user", re.I)


def without_credentials(text: str) -> str:
    return _URL_QUERY.sub("", _URL_LOGIN.sub("", text))


def secrets_in(url: str, options: Mapping[str, Any]) -> list[str]:
    found = {part for login in _URL_LOGIN.findall(url) for part in login.split(":")}
    found |= {urllib.parse.unquote(part) for part in found}
    found |= {value for name, value in os.environ.items() if re.match("AWS_.*(KEY|TOKEN)", name)}
    pending = [(name, value) for name, value in options.items()]
    while pending:
        name, value = pending.pop()
        if isinstance(value, Mapping):
            pending += [(f"{name}.{key}", item) for key, item in value.items()]
        elif isinstance(value, str) and _SECRET_NAME.search(name):
            found.add(value)
    return sorted((secret for secret in found if len(secret) > 3), key=len, reverse=True)
