"""The one gate in front of every route. Gradio's own routes know nothing of who may see what."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from gradio import route_utils, routes
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from spectro import limits
from spectro.errors import SpectroError
from spectro.ui.access import sign_in
from spectro.ui.access.callers import Caller, identify
from spectro.ui.access.hosting import LOOPBACK, Hosting
from spectro.ui.access.rooms import Rooms

_API = "/gradio_api"
_OPEN = re.compile(rf"{_API}/startup-events|/favicon\.ico")
"""Gradio calls the first on itself as it starts."""
_OAUTH = re.compile(r"/login/huggingface|/login/callback|/logout")
_READ = re.compile(
    rf"/|/config/?|/theme\.css|/(assets|static|svelte)/.+|{_API}/(info/?|app_id|queue/data|upload_progress)"
    rf"|{_API}/heartbeat/(?P<page>[^/]+)|{_API}/file=(?P<file>.+)"
)
_CALLS = re.compile(rf"{_API}/(queue/join|component_server/?)")
"""With `_READ` and the upload, all that a page needs. Some of Gradio's other routes fetch URLs or write files."""
_LONGEST_CALL = 16 * 2**20


class Gate:
    def __init__(self, app: ASGIApp, hosting: Hosting, rooms: Rooms) -> None:
        self._app, self._hosting, self._rooms = app, hosting, rooms

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":  # The app has no use for a WebSocket.
            request = Request(scope, receive)
            try:
                answer = await self._judge(request)
            except SpectroError as error:
                answer = PlainTextResponse(str(error), 413)
            await answer(scope, receive, self._with_headers(request, send))

    async def _judge(self, request: Request) -> ASGIApp:
        hosting, path = self._hosting, request.scope["path"]
        if not self._from_own_page(request):
            return _refusal("spectro answers only its own page.")
        if _OPEN.fullmatch(path) or (hosting.oauth and _OAUTH.fullmatch(path)):
            return self._app
        if hosting.passwords and path in (sign_in.IN, sign_in.OUT):
            return await sign_in.with_password(hosting, request)
        if not (caller := identify(hosting, request)):
            return sign_in.door(hosting, request) if path == "/" else _refusal("Sign in first.", 401)
        request.state.caller = caller
        if caller.owner:
            return self._app
        self._rooms.note_visit(caller)
        if request.method in ("GET", "HEAD") and (found := _READ.fullmatch(path)):
            pages = [*request.query_params.getlist("session_hash"), found["page"]]
            return self._app if self._owns(caller, pages, [found["file"]]) else _refusal()
        if request.method == "POST" and path == f"{_API}/upload":
            return await self._upload(caller, request)
        if request.method == "POST" and _CALLS.fullmatch(path):
            return await self._call(caller, request)
        return _refusal()

    def _from_own_page(self, request: Request) -> bool:
        """False if another site sent it, or if it reached someone's own app under another host's name."""
        hosting, headers = self._hosting, request.headers
        hosts = {headers.get("host", "")}
        if hosting.own and urlsplit(f"//{min(hosts)}").hostname not in LOOPBACK:
            return False
        if not hosting.own:
            hosts |= {*hosting.space_hosts, headers.get("x-forwarded-host", "").split(",")[0]} - {""}
        shown_as = ("document", "iframe") if hosting.space else ("document",)
        foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign and headers.get("sec-fetch-dest") not in shown_as:
            return False
        return "origin" not in headers or urlsplit(headers["origin"]).netloc in hosts

    def _owns(self, caller: Caller, pages: list[Any], files: list[Any]) -> bool:
        rooms = self._rooms
        return all(rooms.claim_page(caller, str(page)) for page in pages if page is not None) and all(
            rooms.holds(caller, file) for file in files if file is not None
        )

    async def _upload(self, caller: Caller, request: Request) -> Response:
        """Into the caller's own folder, and not Gradio's shared one."""
        size, most = _declared_size(request), limits.current.upload_bytes
        if size > most:
            return PlainTextResponse(f"An upload may have {limits.size(most)}.", 413)
        folder = await run_in_threadpool(self._rooms.new_folder, caller, incoming=int(size))
        upload_id = request.query_params.get("upload_id")
        try:
            paths, _, _ = await route_utils.upload_fn(
                request,
                str(folder),
                most,
                upload_id,
                upload_progress=routes.file_upload_statuses if upload_id else None,
            )
        except (MultiPartException, HTTPException, TypeError):
            return PlainTextResponse("That is not an upload of files.", 400)
        return JSONResponse(paths)

    async def _call(self, caller: Caller, request: Request) -> ASGIApp:
        """Gradio opens every file that a call names before any callback sees it, and fetches it if it is a URL."""
        if _declared_size(request) > _LONGEST_CALL or "multipart" in request.headers.get("content-type", "").lower():
            return _refusal()
        try:
            call = json.loads(body := await request.body())
            allowed = self._owns(caller, [call["session_hash"]], list(_paths(call)))
        except (ValueError, TypeError, KeyError, RecursionError):
            allowed = False

        async def pass_on(scope: Scope, receive: Receive, send: Send) -> None:
            unread = [{"type": "http.request", "body": body}]

            async def again() -> Message:
                return unread.pop() if unread else await receive()

            await self._app(scope, again, send)

        return pass_on if allowed else _refusal()

    def _with_headers(self, request: Request, send: Send) -> Send:
        hosting = self._hosting

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start" and request.scope["path"] == "/":
                headers = MutableHeaders(scope=message)
                headers["cache-control"] = "no-store"
                if hosting.use != "demo":
                    framing = "'self'" + " https://huggingface.co" * bool(hosting.space)
                    headers["content-security-policy"] = f"frame-ancestors {framing}"
                if hosting.use in ("visitors", "demo") and (cookie := sign_in.visitor_cookie(hosting, request)):
                    headers.append("set-cookie", cookie)
            await send(message)

        return send_with_headers


def _refusal(text: str = "That is not yours to ask for.", status: int = 403) -> Response:
    return PlainTextResponse(text, status)


def _declared_size(request: Request) -> float:
    """The server holds a request to this. One that is sent in chunks could be of any size."""
    text = request.headers.get("content-length", "")
    return int(text) if text.isdigit() and "transfer-encoding" not in request.headers else float("inf")


def _paths(value: object) -> Iterator[object]:
    if isinstance(value, dict) and "path" in value:
        yield str(value["path"])
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _paths(part)
