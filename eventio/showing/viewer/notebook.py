"""The viewer as a frame in a notebook, whose browser may be on another machine than its kernel."""

from __future__ import annotations

import html
import json
import os
import sys
import urllib.parse

_FRAME = '<iframe {} width="100%" height="800" frameborder="0"></iframe>'


def proxy_url(port: int) -> str | None:
    """Return the address under which a notebook server passes a port on, if one does."""
    if url := os.environ.get("TENSORBOARD_PROXY_URL"):
        return url.replace("%PORT%", str(port))
    hub = os.environ.get("JUPYTERHUB_SERVICE_PREFIX")
    return f"{hub.rstrip('/')}/proxy/{port}/" if hub else None


def is_colab() -> bool:
    return "google.colab" in sys.modules


def proxy_hosts(port: int) -> list[str] | None:
    """Return the names that a notebook's proxy may ask for, or None if they are not known."""
    if (url := proxy_url(port)) is None:
        return None if is_colab() else []
    host = urllib.parse.urlsplit(url).hostname
    return [host] if host else None


def frame(url: str, *, is_on_loopback: bool) -> str:
    """Return the frame for the viewer at `url`. It finds its way as TensorBoard's own does."""
    own = urllib.parse.urlsplit(url)
    port, path = own.port or 80, json.dumps(own.path).replace("<", "\\u003c")
    proxied = proxy_url(port)
    if not is_colab() and (proxied or is_on_loopback):
        return _FRAME.format(f'src="{html.escape(proxied or url)}"')
    if is_colab():
        find = (
            f"const url = new URL({path}, await google.colab.kernel.proxyPort({port}, "
            '{cache: true})); url.searchParams.set("tensorboardColab", "true");'
        )
    else:
        find = f"const url = new URL({path}, window.location); url.port = {port};"
    name = f"eventio-{os.urandom(6).hex()}"
    script = f'(async () => {{ {find} document.getElementById("{name}").src = url; }})();'
    return _FRAME.format(f'id="{name}"') + f"<script>{script}</script>"
