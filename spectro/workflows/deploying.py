"""Putting spectro on a Space."""

from collections.abc import Callable
from dataclasses import replace

import huggingface_hub

from spectro.errors import HubError
from spectro.hub import space
from spectro.hub.commit import Repo, open_repo
from spectro.store.store import Store
from spectro.workflows import packing


def deploy(
    name: str,
    settings: space.SpaceSettings,
    *,
    store: Store | None,
    public: bool,
    progress: Callable[[float], None],
) -> str:
    """This machine's token stays here, and the Space gets only the one in `settings`. Returns its address."""
    if settings.project and not settings.token:
        raise HubError(f"The Space needs a token of its own that can write to the dataset {settings.project}.")
    if settings.model:
        _require_readable(settings.model, "model", settings.token)
    repo = open_repo(name, "space", public=public, token=None, space_sdk="gradio")
    if store:
        settings = replace(settings, project=packing.push_project(store, settings.project, progress=progress))
        _require_readable(settings.project, "dataset", settings.token)
    space.publish(repo, settings)
    return repo.url


def _require_readable(name: str, kind: str, token: str) -> None:
    try:
        Repo(huggingface_hub.HfApi(token=token or False), name, kind, public=True).refresh()
    except HubError as error:
        raise HubError(f"The Space could not read {name}; a private repo needs the Space's token. {error}") from error
