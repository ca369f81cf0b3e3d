"""What reading from the Hub and writing to it share: repo names, and failures in the user's words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from spectro.errors import HubError

Token = str | bool | None
"""None is the one that this machine is signed in with, and False is none at all."""

_TOKEN_HELP = (
    "Make a token with write access at https://huggingface.co/settings/tokens. "
    "Paste it on the Export tab, run `hf auth login`, or set HF_TOKEN."
)


_ADVICE = {
    401: _TOKEN_HELP,
    402: "This needs a paid plan on the Hub.",
    403: f"Is the name your own, and may the token write? {_TOKEN_HELP}",
    429: "There were too many requests. Try again in a while.",
}


def is_repo_id(text: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", text, re.ASCII))


@contextmanager
def hub_errors(repo: str) -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except errors.LocalTokenNotFoundError as error:
        raise HubError(f"You are not signed in to the Hugging Face Hub. {_TOKEN_HELP}") from error
    except errors.HFValidationError as error:
        raise HubError(f"{repo!r} is not a repo name. Write it as user/name, with letters, digits, - and _.") from error
    except errors.GatedRepoError as error:
        raise HubError(f"{repo} is gated. Accept its terms on the Hub, then run `hf auth login`.") from error
    except errors.RepositoryNotFoundError as error:
        raise HubError(
            f"{repo} was not found here or on the Hub. Check the name; if it is private, sign in."
        ) from error
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        advice = _ADVICE.get(status, "Try again in a while.")
        raise HubError(
            f"The Hub refused {repo} ({status}: {error.server_message or 'no reason given'}). {advice}"
        ) from error
    except (errors.HTTPError, errors.LocalEntryNotFoundError, ConnectionError) as error:
        raise HubError(f"The Hub cannot be reached for {repo}. Check the connection and try again.") from error
    except RuntimeError as error:
        if not isinstance(error.__cause__, errors.HTTPError):
            raise
        raise HubError(f"An upload to {repo} broke off, and nothing there has changed. Try again.") from error
