"""One commit to a repo, so that its latest revision is always whole."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, TypeVar

import huggingface_hub
from huggingface_hub import CommitOperationAdd, errors

from spectro.errors import HubError
from spectro.hub_access import Token, hub_errors

Result = TypeVar("Result")
Content = bytes | Path | CommitOperationAdd
RETRY_WAITS_S = (1.0, 3.0, 9.0, 27.0)
_LONGEST_WAIT_S = 300.0
_BLANK = {".gitattributes", "README.md"}


@dataclass
class Repo:
    """`files`, `tags` and `revision` are as `refresh` last found them."""

    api: huggingface_hub.HfApi
    name: str
    kind: str
    public: bool = False
    patient: bool = True
    """Whether a passing fault is waited out here, or left to the caller."""
    url: str = ""
    files: Collection[str] = ()
    tags: Collection[str] = ()
    revision: str = ""

    @property
    def is_blank(self) -> bool:
        return not set(self.files) - _BLANK

    def refresh(self) -> None:
        """Refuses a repo that is public when it should be private: `private=True` does nothing to one that exists."""
        info = self.call(lambda: self.api.repo_info(self.name, repo_type=self.kind))
        if not self.public and not info.private:
            raise HubError(
                f"{self.name} exists and is public, so nothing was sent. Make it private, or choose another name."
            )
        self.files, self.revision = [file.rfilename for file in getattr(info, "siblings", None) or ()], info.sha or ""
        self.tags = (getattr(info, "card_data", None) or {}).get("tags") or ()

    def send_ahead(self, name: str, path: Path) -> CommitOperationAdd:
        """Upload a large file now and delete it, so that shards need not all be on disk. `commit` makes it visible."""
        added = CommitOperationAdd(name, path)
        self.call(lambda: self.api.preupload_lfs_files(self.name, [added], repo_type=self.kind))
        if added.path_or_fileobj == b"":  # A small file travels in the commit itself.
            path.unlink()
        return added

    def commit(self, files: Mapping[str, Content], *, replacing: Sequence[str] = (), message: str) -> None:
        """Add `files`, and remove the other files that fit a pattern in `replacing`."""
        tries = 0

        def send() -> Any:
            nonlocal tries
            if (tries := tries + 1) > 1:  # The last try may have arrived, though its answer did not.
                self.refresh()
            added = [
                own if isinstance(own, CommitOperationAdd) else CommitOperationAdd(name, own)
                for name, own in files.items()
            ]
            stale = [name for name in self.files if name not in files and any(fnmatch(name, p) for p in replacing)]
            operations: list[huggingface_hub.CommitOperation] = [
                *added,
                *map(huggingface_hub.CommitOperationDelete, stale),
            ]
            return self.api.create_commit(self.name, operations, commit_message=message, repo_type=self.kind)

        try:
            self.call(send)
        except ValueError as error:
            raise HubError(f"The Hub did not accept the card. Is the licence one that it knows? {error}") from error

    def call(self, request: Callable[[], Result]) -> Result:
        """Wait and try again after a rate limit, a server error or a broken connection."""
        with hub_errors(self.name):
            for wait_s in RETRY_WAITS_S if self.patient else ():
                try:
                    return request()
                except (errors.HTTPError, RuntimeError) as error:
                    if (asked_s := _passing(error)) is None:
                        raise
                    time.sleep(max(wait_s, asked_s))
            return request()


def open_repo(name: str, kind: str, *, public: bool, token: Token, tag: str = "spectro", **settings: Any) -> Repo:
    """A repo that exists, is as private as was asked, and is blank or carries `tag`. `settings` are for a new one."""
    repo = Repo(huggingface_hub.HfApi(token=None if token == "" else token), name.strip(), kind, public)
    with hub_errors(name):
        if token is False or not (token or huggingface_hub.get_token()):
            raise errors.LocalTokenNotFoundError
    url = repo.call(
        lambda: repo.api.create_repo(repo.name, repo_type=kind, private=not public, exist_ok=True, **settings)
    )
    repo.name, repo.url = url.repo_id, str(url)
    repo.refresh()
    if not repo.is_blank and tag not in repo.tags:
        raise HubError(f"{repo.name} holds other work, so nothing was sent. Choose another name.")
    return repo


def _passing(error: BaseException | None) -> float | None:
    """For a fault that may pass, how long the Hub asks to wait. The client wraps an upload's in a RuntimeError."""
    if isinstance(error, RuntimeError):
        return _passing(error.__cause__)
    if not isinstance(error, errors.HfHubHTTPError):
        return 0.0 if isinstance(error, errors.HTTPError) else None
    status, asked = error.response.status_code, error.response.headers.get("Retry-After", "")
    if status < 500 and status != 429:
        return None
    return min(float(asked), _LONGEST_WAIT_S) if asked.isdigit() else 0.0
