"""What a table's columns mean."""

import json
import re
from collections.abc import Iterable, Mapping

from spectro.corpus.listing import Entry
from spectro.errors import SourceError

SPELLINGS = {
    "file": "file filename filepath path beginpath beginfile audio audiofile audiopath wav wavfile wavfilename "
    "soundfile recording fname",
    "start_s": "starts start starttime starttimes startsec startseconds begin begintime begintimes onset onsets tmin",
    "duration_s": "durations duration durationsec durationseconds dur",
    "end_s": "ends end endtime endtimes endsec endseconds stop stoptime tmax",
    "label": "label labels class classname annotation species commonname category calltype",
}
"""Each role's names, the preferred first, without case, spaces or punctuation."""

RESULT_COLUMNS = ("status", "label", "label_source", "predicted", "confidence", "label_list")
OWN_COLUMNS = ("clip_id", "file", "start_s", "duration_s", *RESULT_COLUMNS, "certificate")

ANSWER_OF = "answer_of_"
"""Before a reviewer's name, it heads the column of their own answers."""
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"[+-]\d+(\.\d+)?([eE][+-]?\d+)?")


def fold(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def find_column(name: str, header: Iterable[str]) -> str | None:
    """The column with this name, exactly or else apart from case and punctuation."""
    names = list(header)
    return name if name in names else next((found for found in names if found and fold(found) == fold(name)), None)


def find_roles(header: list[str], named: Mapping[str, str]) -> dict[str, str]:
    """Role to column, for the roles that the header has."""
    if unknown := named.keys() - SPELLINGS.keys():
        raise SourceError(f"columns has the key {min(unknown)!r}; it takes {', '.join(SPELLINGS)}.")
    roles = {}
    for role, spellings in SPELLINGS.items():
        names = [named[role]] if role in named else [role, *spellings.split()]
        if found := next(filter(None, (find_column(name, header) for name in names)), None):
            roles[role] = found
    if "start_s" not in roles:  # Alone, a duration describes the recording and cuts nothing.
        roles = {role: name for role, name in roles.items() if role in ("file", "label", *named) or name == role}
    return roles


def require_named(roles: Mapping[str, str], named: Mapping[str, str], header: list[str], source: str) -> None:
    if missing := named.keys() - roles.keys():
        raise SourceError(f"{source} has no column {named[min(missing)]!r}. It has: {', '.join(filter(None, header))}.")


def written_by_spectro(header: Iterable[str]) -> bool:
    return {"clip_id", "label_source"} <= set(header)


def describe(entry: Entry, row: Mapping[str, str], roles: Mapping[str, str]) -> Entry:
    """Give an entry its row's label and fields."""
    entry.labels = (row.get(roles.get("label", ""), ""),)
    own = (*OWN_COLUMNS, *(name for name in row if name.startswith(ANSWER_OF))) if written_by_spectro(row) else ()
    entry.fields = {name: text for name, text in row.items() if name and name not in roles.values() and name not in own}
    if own:
        if row.get("label_list"):
            entry.labels = tuple(map(str, json.loads(row["label_list"])))
        entry.clip_id = row["clip_id"]
        entry.by_model = row["label_source"] == "model"
        entry.status = row["status"] if row.get("status") in ("broken", "unsure") else ""
    return entry


def shield(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unshield(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
