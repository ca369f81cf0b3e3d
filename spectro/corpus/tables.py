"""A table's rows to entries. Raven's selection tables and BirdNET's results are tables too."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from spectro.corpus import columns
from spectro.corpus.cells import Sheet, read_sheets
from spectro.corpus.listing import Entry
from spectro.corpus.times import TimeReader
from spectro.errors import SourceError

_HEADER_WITHIN = 50
_TIME_ROLES = ("start_s", "duration_s", "end_s", "offset_s")
_RAVEN_OWN = ("selection", "view", "beginfile", "beginpath", "endfile", "endpath", "deltatimes")


class NoFileColumnError(SourceError):
    """The table names neither recordings nor times."""


@dataclass(frozen=True)
class Table:
    name: str
    header: list[str]
    roles: dict[str, str]
    rows: dict[int, dict[str, str]]
    """By row number, as a spreadsheet shows it."""


def read_table(path: Path, named: Mapping[str, str]) -> Table:
    """The first sheet whose header names files or times. Titles above it and empty rows are passed over."""
    sheets = read_sheets(path)
    for sheet in sheets:
        roles = [columns.find_roles(row, named) for row in sheet[:_HEADER_WITHIN]]
        timed = [{"start_s"} < found.keys() & set(_TIME_ROLES) and "file" not in named for found in roles]
        if headers := [index for index, found in enumerate(roles) if "file" in found or timed[index]]:
            index = max(headers, key=lambda index: len(roles[index]))
            columns.require_named(roles[index], named, sheet[index], path.name)
            return Table(path.name, sheet[index], roles[index], _rows_below(sheet, index, path))
    first = max((row for sheet in sheets for row in sheet[:5]), key=lambda row: sum(map(bool, row)), default=[])
    if path.suffix.lower() == ".txt" and any(first):
        raise NoFileColumnError(
            f"{path.name} is neither Audacity labels (start, end and text, with tabs between) nor a table whose header "
            f"names files or times. It has: {', '.join(filter(None, first))[:300]}."
        )
    has = f"It has: {', '.join(filter(None, first))[:300]}. Rename one, or say which it is."
    raise NoFileColumnError(
        f"{path.name} has no column called {named.get('file', 'file')!r} to name the recordings. "
        + (has if any(first) else "It is empty.")
    )


def table_entries(table: Table, find: Callable[[str | None], Entry]) -> list[Entry]:
    """`find` gives the recording with a name, or with None the one that the table is named after."""
    roles, folded = dict(table.roles), set(map(columns.fold, table.header))
    is_raven, by_model = {"selection", "begintimes"} <= folded, {"confidence", "commonname"} <= folded
    names = {row.get(roles.get("file", "")) for row in table.rows.values()}
    if is_raven and (offset := columns.find_column("File Offset (s)", table.header)):
        roles["offset_s"] = offset
    elif is_raven and len(names) > 1 and not columns.written_by_spectro(table.header):
        raise SourceError(
            f"{table.name} spans several files but has no File Offset (s). Add that measurement in Raven."
        )
    if "file" not in roles and not table.rows:
        return [replace(find(None), place=table.name, nothing_here=True)]
    found = {name: find(name) for name in names if name != ""}
    time_columns = {role: roles[role] for role in _TIME_ROLES if role in roles}
    reader = TimeReader(row[column] for row in table.rows.values() for column in time_columns.values())
    entries, sureness = [], []
    for number, row in table.rows.items():
        place = f"{table.name}, row {number}"
        entry = found.get(row.get(roles.get("file", ""))) or Entry(place, None, problem="the row names no file")
        cells = {name: text for name, text in row.items() if not (is_raven and columns.fold(name) in _RAVEN_OWN)}
        entry = columns.describe(replace(entry, place=place, by_model=by_model), cells, roles)
        times = {}
        for role, column in time_columns.items():
            try:
                if row[column]:
                    times[role] = reader.seconds(row[column])
            except ValueError as error:
                entry.problem = entry.problem or f"its {column}, {row[column]!r}, {error}"
        if "start_s" in roles and "start_s" not in times and (times or "file" not in roles):
            entry.problem = entry.problem or f"its {roles['start_s']} is empty"
        start_s = times.get("start_s", 0.0)
        entry.duration_s = times.get("duration_s", times["end_s"] - start_s if "end_s" in times else None)
        entry.start_s = times.get("offset_s", start_s)
        entries.append(entry)
        sureness.append(row[columns.find_column("confidence", row) or ""].replace(",", ".") if by_model else "")
    # A model's best guess for a stretch comes first. Its confidences all have the form 0.1234, so they sort as text.
    order = sorted(range(len(entries)), key=sureness.__getitem__, reverse=True)
    return (
        sorted((entries[index] for index in order), key=lambda entry: (entry.file, entry.start_s))
        if by_model
        else entries
    )


def _rows_below(sheet: Sheet, index: int, path: Path) -> dict[int, dict[str, str]]:
    name, header = path.name, sheet[index]
    if twice := [column for column, count in Counter(header).items() if column and count > 1]:
        raise SourceError(f"{name} has two columns called {twice[0]!r}. Rename one.")
    if columns.written_by_spectro(header) and path.suffix.lower() in (".csv", ".tsv", ".txt"):
        sheet = [[columns.unshield(cell) for cell in row] for row in sheet]
        header = sheet[index]
    rows = {}
    for number, row in enumerate(sheet[index + 1 :], index + 2):
        if any(row[len(header) :]):
            raise SourceError(
                f"{name}, row {number}, has more cells than the header. Text that holds the separator needs quotes."
            )
        if any(row) and row != header:
            rows[number] = {
                column: cell for column, cell in zip(header, row + [""] * len(header), strict=False) if column
            }
    return rows
