"""Who may read the logs through the viewer.

Loopback is open to every user of a machine, such as a cluster's login node, and to any web page in
the user's browser that points a domain of its own at 127.0.0.1. So the viewer asks the system whose
each connection is, and answers only to host names that it knows.
"""

from __future__ import annotations

import contextlib
import ipaddress
import os
import socket
import sys
import urllib.parse
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

Address = tuple[str, int]

_SOCKET_TABLES = "/proc/net/tcp", "/proc/net/tcp6"
_NOWHERE = "0.0.0.0", 0
_ROOT = 0
_OF_A_PROXY = "Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"

_OTHER_USER = (
    "This viewer answers only the user who started it.\n"
    "To let the other users of this machine read the logs, start it with --share.\n"
)
_OTHER_HOST = (
    "This viewer answers only to localhost, since a web page could otherwise read the logs.\n"
    "Behind a proxy, name its host with --allow-host.\n"
)


@dataclass(frozen=True, slots=True)
class Access:
    """`hosts` is None if any name will do, and `owner_only` is False if any user will."""

    hosts: Collection[str] | None
    owner_only: bool
    expects_proxy: bool  # whose name is not known

    def refusal(self, headers: Mapping[str, str], connection: socket.socket) -> str | None:
        """Return why a request is not answered, or None if it is."""
        if self.owner_only and _user_at_other_end(connection) not in (os.geteuid(), _ROOT):
            return _OTHER_USER
        is_proxied = self.expects_proxy and any(name in headers for name in _OF_A_PROXY)
        return None if is_proxied or self._knows_host(headers.get("Host", "")) else _OTHER_HOST

    def _knows_host(self, header: str) -> bool:
        """Return whether a Host header is allowed. Any port is, since ssh may forward another."""
        if self.hosts is None:
            return True
        with contextlib.suppress(ValueError):
            name = urllib.parse.urlsplit(f"//{header}").hostname or ""
            if name in self.hosts or name.rpartition(".")[2] == "localhost":
                return True
            return ipaddress.ip_address(name).is_loopback
        return False


def can_tell_users(listener: socket.socket) -> bool:
    """Whether this system lists each socket with its user, as Linux does."""
    own = listener.getsockname()[:2]
    nowhere = ("::", 0) if listener.family == socket.AF_INET6 else _NOWHERE
    return sys.platform == "linux" and _user_of(own, nowhere) == os.geteuid()


def _user_at_other_end(connection: socket.socket) -> int | None:
    try:
        return _user_of(connection.getpeername()[:2], connection.getsockname()[:2])
    except OSError:  # it has hung up
        return None


def _user_of(local: Address, remote: Address) -> int | None:
    """Return the user of a socket. A closed one has no inode, and is listed as root's."""
    ends = set(zip(_spellings(local), _spellings(remote), strict=True))
    port = f":{local[1]:04X} "
    for table in _SOCKET_TABLES:
        with contextlib.suppress(OSError):
            for line in Path(table).read_text().splitlines():
                fields = line.split() if port in line else None
                if fields and (fields[1], fields[2]) in ends and fields[9] != "0":
                    return int(fields[7])
    return None


def _spellings(address: Address) -> list[str]:
    """Return an address as the tables have it. An IPv6 socket may be talking to an IPv4 one."""
    packed = ipaddress.ip_address(address[0]).packed
    forms = [packed, bytes(10) + b"\xff\xff" + packed] if len(packed) == 4 else [packed]
    words = ([x[at : at + 4] for at in range(0, len(x), 4)] for x in forms)
    digits = ("".join(f"{int.from_bytes(x, sys.byteorder):08X}" for x in form) for form in words)
    return [f"{host}:{address[1]:04X}" for host in digits]
