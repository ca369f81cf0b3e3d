"""One commit to a repo, so that its latest revision is always whole."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeVar

import huggingface_hub
from huggingface_hub import errors

from spectro.errors import HubError
from spectro.hub_access import hub_errors

Result = TypeVar("Result")
RETRY_WAITS_S = (1.0, 3.0, 9.0, 27.0)


@dataclass(frozen=True)
class Repo:
    """A repo that exists, is as private as was asked, and holds nothing but spectro's own work."""

    api: huggingface_hub.HfApi
    name: str
    kind: str
    url: str
    files: list[str]

    def commit(self, files: Mapping[str, bytes | Path], *, replacing: Sequence[str], message: str) -> None:
        """Add `files`, and remove the other files that fit a pattern in `replacing`."""
        stale = [
            name for name in self.files if name not in files and any(fnmatch(name, pattern) for pattern in replacing)
        ]

        def send() -> None:
            added = [huggingface_hub.CommitOperationAdd(name, content) for name, content in files.items()]
            operations: list[huggingface_hub.CommitOperation] = [
                *added,
                *map(huggingface_hub.CommitOperationDelete, stale),
            ]
            self.api.create_commit(self.name, operations, commit_message=message, repo_type=self.kind)

        with hub_errors(self.name):
            try:
                _with_retries(send)
            except ValueError as error:
                raise HubError(f"The Hub did not accept the card. Is the licence one that it knows? {error}") from error


def open_repo(name: str, kind: str, *, public: bool, token: str | None) -> Repo:
    api = huggingface_hub.HfApi(token=token or None)
    with hub_errors(name):
        if not (token or huggingface_hub.get_token()):
            raise errors.LocalTokenNotFoundError
        url = _with_retries(lambda: api.create_repo(name.strip(), repo_type=kind, private=not public, exist_ok=True))
        info = _with_retries(lambda: api.model_info(url.repo_id) if kind == "model" else api.dataset_info(url.repo_id))
    files = [file.rfilename for file in info.siblings or ()]
    # `private=True` does nothing to a repo that exists already.
    if not public and not info.private:
        raise HubError(
            f"{url.repo_id} exists and is public, so nothing was sent. "
            "Make it private, choose another name, or push as public."
        )
    if set(files) - {".gitattributes", "README.md"} and "spectro" not in (
        (info.card_data and info.card_data.get("tags")) or ()
    ):
        raise HubError(f"{url.repo_id} holds other work, so nothing was sent. Choose another name.")
    return Repo(api, url.repo_id, kind, str(url), files)


def _with_retries(call: Callable[[], Result]) -> Result:
    """Wait and try again after a rate limit, a server error or a broken connection."""
    for wait_s in RETRY_WAITS_S:
        try:
            return call()
        except errors.HTTPError as error:
            status = error.response.status_code if isinstance(error, errors.HfHubHTTPError) else 500
            if status < 500 and status != 429:
                raise
            time.sleep(wait_s)
    return call()
