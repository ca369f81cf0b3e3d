"""The page before the app, and the cookies that say who is behind it."""

import asyncio
import secrets

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from spectro.ui.access.callers import TICKET_COOKIE, VISITOR_COOKIE, hub_sign_in
from spectro.ui.access.hosting import Hosting
from spectro.ui.access.passwords import SIGNED_IN_S
from spectro.ui.parts import TEMPLATES

IN, OUT = "/sign-in", "/sign-out"
_WRONG_WAIT_S = 1.0
_one_try_at_a_time = asyncio.Lock()


def door(hosting: Hosting, request: Request, *, wrong: bool = False) -> Response:
    """A Space's health check wants 200 from this page."""
    account = hub_sign_in(hosting, request)[0].get("preferred_username")
    page = TEMPLATES.get_template("door.html").render(passwords=bool(hosting.passwords), account=account, wrong=wrong)
    return HTMLResponse(page, 401 if wrong else 200)


async def with_password(hosting: Hosting, request: Request) -> Response:
    assert hosting.passwords
    ticket = None
    if request.method == "POST" and request.scope["path"] == IN:
        form = await request.form(max_files=0, max_fields=4, max_part_size=4096)
        async with _one_try_at_a_time:  # Guessing in parallel gains nothing.
            name, password = (str(form.get(field, "")) for field in ("name", "password"))
            if not (ticket := await run_in_threadpool(hosting.passwords.sign_in, name, password)):
                await asyncio.sleep(_WRONG_WAIT_S)
                return door(hosting, request, wrong=True)
    response = RedirectResponse("/", 303)
    response.set_cookie(
        TICKET_COOKIE, ticket or "", SIGNED_IN_S if ticket else 0, secure=_is_secure(request), httponly=True
    )
    return response


def visitor_cookie(hosting: Hosting, request: Request) -> str | None:
    """For a browser that has none. The Hub shows a Space in a frame, where only a partitioned cookie is kept."""
    if VISITOR_COOKIE in request.cookies:
        return None
    reach = "SameSite=None; Secure; Partitioned" if hosting.space else "SameSite=Lax" + "; Secure" * _is_secure(request)
    return f"{VISITOR_COOKIE}={secrets.token_urlsafe(24)}; Path=/; Max-Age={SIGNED_IN_S}; HttpOnly; {reach}"


def _is_secure(request: Request) -> bool:
    return "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
