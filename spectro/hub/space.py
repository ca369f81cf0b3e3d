"""A Space's files and settings."""

import importlib.metadata
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import huggingface_hub
from huggingface_hub import errors

import model_card
from model_card.markdown import render
from spectro.errors import HubError
from spectro.hub.commit import Repo

_PACKAGES = (Path(__file__).parents[1], Path(model_card.__file__).parent)
_APP = '''"""The Space's entry point."""

from spectro.cli import main

if __name__ == "__main__":
    main(["app"])
'''


@dataclass(frozen=True)
class SpaceSettings:
    """With a `project` it is a team's, with a `model` that model's demo, and otherwise open to visitors."""

    project: str = ""
    """The private dataset repo that holds it."""
    model: str = ""
    users: tuple[str, ...] = ()
    organisations: tuple[str, ...] = ()
    leads: tuple[str, ...] = ()
    token: str = field(default="", repr=False)

    def __post_init__(self) -> None:
        admitted = self.users or self.organisations or self.leads
        rules = {
            "A Space is either a team's project or a model's demo.": not (self.project and self.model),
            "Name who may enter the team's project: users, leads or an organisation.": not self.project or admitted,
            "Users, leads and organisations belong to a team's project, and none is named.": self.project
            or not admitted,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise HubError(broken[0])

    @classmethod
    def read(cls, variables: Mapping[str, str]) -> "SpaceSettings":
        def names(key: str) -> tuple[str, ...]:
            return tuple(variables.get(key, "").casefold().replace(",", " ").split())

        project, model, token = (
            variables.get(key, "").strip() for key in ("SPECTRO_PROJECT", "SPECTRO_MODEL", "HF_TOKEN")
        )
        return cls(project, model, names("SPECTRO_USERS"), names("SPECTRO_ORGS"), names("SPECTRO_LEADS"), token)

    @property
    def variables(self) -> dict[str, str]:
        """Who may enter comes before the project, so that a Space that restarts in between admits nobody wrongly."""
        return {
            "SPECTRO_USERS": ",".join(self.users),
            "SPECTRO_ORGS": ",".join(self.organisations),
            "SPECTRO_LEADS": ",".join(self.leads),
            "SPECTRO_PROJECT": self.project,
            "SPECTRO_MODEL": self.model,
            "HF_TOKEN": self.token,
        }


def front_matter(title: str, settings: SpaceSettings) -> dict[str, object]:
    """The versions are the ones that run here. `contribute-repos` is the narrowest scope that can push."""
    scopes = ["contribute-repos", *["read-memberships"] * bool(settings.organisations)]
    return {
        "title": title,
        "sdk": "gradio",
        "sdk_version": importlib.metadata.version("gradio"),
        "python_version": "{}.{}".format(*sys.version_info),
        "app_file": "app.py",
        "license": "mit",
        "tags": ["spectro"],
    } | ({} if settings.model else {"hf_oauth": True, "hf_oauth_scopes": scopes})


def space_files(name: str, settings: SpaceSettings) -> dict[str, bytes]:
    """The code itself goes along, because a Space installs its requirements before it has its files."""
    files = {
        path.relative_to(package.parent).as_posix(): path.read_bytes()
        for package in _PACKAGES
        for path in sorted(package.rglob("*"))
        if path.suffix in (".py", ".toml", ".md", ".html", ".css", ".js", ".svg")
    }
    needs = [need for need in importlib.metadata.requires("spectro-label") or () if not re.search(r"extra *==", need)]
    card = huggingface_hub.SpaceCardData(**front_matter(name.split("/")[-1], settings))  # type: ignore[arg-type]
    texts = {
        "app.py": _APP,
        "requirements.txt": "".join(f"{need}\n" for need in needs),
        "README.md": render(
            "space.md", front_matter=card.to_yaml(), team=bool(settings.project), demo=bool(settings.model)
        ),
    }
    return files | {path: text.encode() for path, text in texts.items()}


def publish(repo: Repo, settings: SpaceSettings) -> None:
    """All settings are secrets, since anyone who sees a Space can read its variables."""

    def write(key: str, value: str) -> None:
        if value:
            repo.api.add_space_secret(repo.name, key, value)
        else:
            try:
                repo.api.delete_space_secret(repo.name, key)
            except errors.HfHubHTTPError as error:
                if error.response.status_code != 404:
                    raise

    for key, value in settings.variables.items():
        repo.call(partial(write, key, value))
    replacing = [f"{package.name}/*" for package in _PACKAGES]
    repo.commit(space_files(repo.name, settings), replacing=replacing, message="Deploy spectro")
