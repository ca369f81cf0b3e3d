"""How the app is served, from its options and a Space's variables."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from spectro.errors import ProjectError
from spectro.hub.space import SpaceSettings
from spectro.ui.access.passwords import Passwords

LOOPBACK = ("127.0.0.1", "localhost", "::1")
Use = Literal["own", "visitors", "team", "demo"]


@dataclass(frozen=True)
class Hosting:
    use: Use = "own"
    host: str = LOOPBACK[0]
    model: str = ""
    reviewer: str = ""
    """The name of the one user of their own app."""
    passwords: Passwords | None = None
    space: SpaceSettings | None = None
    space_hosts: tuple[str, ...] = field(default=())
    oauth: bool = False

    @property
    def own(self) -> bool:
        """Whether the user is at this computer, and so may use its files and its token."""
        return self.use == "own"


def hosting_for(*, host: str, passwords: Path | None, model: str, reviewer: str, has_project: bool) -> Hosting:
    if os.environ.get("SPACE_ID"):
        return _on_space(SpaceSettings.read(os.environ))
    if passwords and not has_project:
        raise ProjectError("Passwords guard one project. Name its folder too.")
    if passwords:
        return Hosting("team", host, passwords=Passwords(passwords))
    if host in LOOPBACK:
        return Hosting("own", host, model, reviewer)
    return Hosting("demo" if model else "visitors", host, model)


def _on_space(settings: SpaceSettings) -> Hosting:
    use: Use = "team" if settings.project else "demo" if settings.model else "visitors"
    oauth = bool(os.environ.get("OAUTH_CLIENT_ID")) and use != "demo"
    # Without these Gradio would put a mock in the place of the Hub's sign-in, which lets anyone in as the owner.
    oauth = oauth and os.environ.get("SYSTEM") == "spaces" and bool(os.environ.get("OAUTH_CLIENT_SECRET"))
    if use == "team" and not (oauth and settings.token):
        raise ProjectError("A team's Space needs `hf_oauth: true` in its README, and the secret HF_TOKEN.")
    hosts = tuple(name.strip() for name in os.environ.get("SPACE_HOST", "").split(","))
    host = os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0")
    return Hosting(use, host, settings.model, space=settings, space_hosts=hosts, oauth=oauth)
