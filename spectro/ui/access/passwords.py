"""A lab's file of reviewers and their salted password hashes."""

import hashlib
import secrets
from pathlib import Path

import itsdangerous
import pydantic

from spectro.errors import ProjectError
from spectro.files import staged
from spectro.workflows.classes import clean_name

SIGNED_IN_S = 14 * 24 * 3600
_SHORTEST = 8


class Account(pydantic.BaseModel):
    salt: str
    digest: str
    leads: bool = False


_ACCOUNTS = pydantic.TypeAdapter(dict[str, Account])


class Passwords:
    """The file is read for every request, so a change takes hold at once, and ends that reviewer's sign-in."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not _read(path):
            raise ProjectError(f"{path} names nobody. Add a reviewer with `spectro password FILE NAME`.")

    def sign_in(self, name: str, password: str) -> str | None:
        """A ticket for the browser to keep."""
        account = _read(self._path).get(name := clean_name(name))
        digest = _digest(password, account.salt if account else "")  # An unknown name takes as long.
        if account and secrets.compare_digest(digest, account.digest):
            return itsdangerous.URLSafeTimedSerializer(account.digest).dumps(name)
        return None

    def holder(self, ticket: str) -> tuple[str, bool] | None:
        """Whose ticket it is, and whether they lead. Where the file names no lead, everyone does."""
        accounts = _read(self._path)
        for name, account in accounts.items():
            try:
                if itsdangerous.URLSafeTimedSerializer(account.digest).loads(ticket, SIGNED_IN_S) == name:
                    return name, account.leads or not any(other.leads for other in accounts.values())
            except itsdangerous.BadData:
                continue
        return None


def set_password(path: Path, name: str, password: str | None, *, leads: bool | None = None) -> None:
    """A password of None removes the reviewer, and `leads` of None leaves that as it was."""
    accounts, name = _read(path), clean_name(name)
    before = accounts.pop(name, None)
    led = bool(before and before.leads)
    if password is None and not before:
        raise ProjectError(f"{path} has no reviewer {name!r}.")
    if password is not None:
        if not name or len(password) < _SHORTEST:
            raise ProjectError(f"A reviewer needs a name, and a password of {_SHORTEST} characters or more.")
        salt = secrets.token_hex(16)
        accounts[name] = Account(salt=salt, digest=_digest(password, salt), leads=led if leads is None else leads)
    if led and accounts and not any(account.leads for account in accounts.values()):
        raise ProjectError(f"{name} is the only lead, and without one everyone would lead. Name another first.")
    with staged(path) as draft:
        draft.touch(0o600)
        draft.write_bytes(_ACCOUNTS.dump_json(accounts, indent=2))


def _read(path: Path) -> dict[str, Account]:
    try:
        return _ACCOUNTS.validate_json(path.read_bytes()) if path.exists() else {}
    except pydantic.ValidationError as error:
        raise ProjectError(f"{path} is not a file that `spectro password` wrote.") from error


def _digest(password: str, salt: str) -> str:
    return hashlib.scrypt(clean_name(password).encode(), salt=salt.encode(), n=2**14, r=8, p=5).hex()
