"""Keeping other web pages from driving the app through the user's browser."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class OwnPageOnly:
    """Refuses a request that another site sent, or that reached loopback under another host's name."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and not _is_own(Headers(scope=scope)):
            await PlainTextResponse("spectro answers only its own page, on this computer.", 403)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "")
    embedded = (
        headers.get("sec-fetch-site") in ("cross-site", "same-site") and headers.get("sec-fetch-dest") != "document"
    )
    return (
        urlsplit(f"//{host}").hostname in _LOOPBACK
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and not embedded
    )
