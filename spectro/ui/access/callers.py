"""Who sent a request."""

import hashlib
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from starlette.requests import HTTPConnection

from spectro.errors import ProjectError
from spectro.files import as_path
from spectro.hub_access import Token
from spectro.ui.access.hosting import Hosting
from spectro.workflows.desk import Seat

VISITOR_COOKIE, TICKET_COOKIE = "spectro-visitor", "spectro-ticket"
GUEST = "guest"
"""The key of all who keep no cookie, such as scripts. They can predict, but have no project."""


@dataclass(frozen=True)
class Caller:
    key: str
    """The name of their folders."""
    seat: Seat = field(default_factory=Seat)
    owner: bool = False
    account: str = ""
    """Their name on the Hub, if they have signed in there."""
    oauth_token: str = field(default="", repr=False)

    def token(self, pasted: str = "") -> Token:
        """Only the owner ever gets this machine's."""
        return pasted.strip() or self.oauth_token or (None if self.owner else False)

    def require_owner(self) -> None:
        if not self.owner:
            raise ProjectError("That works only when spectro runs on your own computer.")

    def path(self, text: str) -> Path:
        self.require_owner()
        return as_path(text)


def caller_of(request: Any) -> Caller:
    """For Gradio's callbacks: as the gate found it."""
    caller: Caller = request.state.caller
    return caller


def identify(hosting: Hosting, request: HTTPConnection) -> Caller | None:
    """None for someone who is not let in."""
    if hosting.own:
        return Caller("own", Seat(hosting.reviewer), owner=True)
    profile, token = hub_sign_in(hosting, request)
    account = str(profile.get("preferred_username", ""))
    if hosting.use != "team":
        secret = request.cookies.get(VISITOR_COOKIE)
        return Caller(_key(secret) if secret else GUEST, account=account, oauth_token=token)
    if hosting.passwords:
        holder = hosting.passwords.holder(request.cookies.get(TICKET_COOKIE, ""))
        return holder and Caller(_key(holder[0]), Seat(*holder))
    assert hosting.space
    team, name = hosting.space, account.casefold()
    organisations = {str(org.get("preferred_username")).casefold() for org in profile.get("orgs") or ()}
    if not name or not (name in (*team.users, *team.leads) or organisations & set(team.organisations)):
        return None
    return Caller(_key(name), Seat(account, name in team.leads or not team.leads), account=account, oauth_token=token)


def hub_sign_in(hosting: Hosting, request: HTTPConnection) -> tuple[dict[str, Any], str]:
    """The profile and the token that Gradio's OAuth routes left in the signed session, while they last."""
    found = (hosting.oauth and request.scope.get("session", {}).get("oauth_info")) or {}
    if found.get("expires_at", 0) < time.time():
        return {}, ""
    return found.get("userinfo") or {}, found.get("access_token") or ""


def _key(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:24]
