"""Answers of our own plugins, with the header that TensorBoard demands of each."""

from __future__ import annotations

from werkzeug.wrappers import Response


def respond(body: str, mimetype: str = "application/json", status: int = 200) -> Response:
    return Response(body, status, {"X-Content-Type-Options": "nosniff"}, mimetype)


def refuse(reason: str) -> Response:
    return respond(reason, "text/plain", 400)
