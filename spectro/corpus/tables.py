"""A table's rows to entries."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from spectro.corpus import columns
from spectro.corpus.cells import Sheet, read_sheets
from spectro.corpus.folders import Finder
from spectro.corpus.listing import Entry
from spectro.corpus.times import TimeReader
from spectro.errors import SourceError

_HEADER_WITHIN = 50
_TIME_ROLES = ("start_s", "duration_s", "end_s")


class NoFileColumnError(SourceError):
    """The table does not name recordings."""


@dataclass(frozen=True)
class Table:
    name: str
    roles: dict[str, str]
    rows: dict[int, dict[str, str]]
    """By row number, as a spreadsheet shows it."""


def read_table(path: Path, named: Mapping[str, str]) -> Table:
    """The first sheet with a header that has a file column. Titles above it and empty rows are passed over."""
    sheets = read_sheets(path)
    for sheet in sheets:
        roles = [columns.find_roles(row, named) for row in sheet[:_HEADER_WITHIN]]
        if headers := [index for index, found in enumerate(roles) if "file" in found]:
            index = max(headers, key=lambda index: len(roles[index]))
            columns.require_named(roles[index], named, sheet[index], path.name)
            return Table(path.name, roles[index], _rows_below(sheet, index, path))
    first = max((row for sheet in sheets for row in sheet[:5]), key=lambda row: sum(map(bool, row)), default=[])
    raise NoFileColumnError(
        f"{path.name} has no column called {named.get('file', 'file')!r} to name the recordings. "
        + (
            f"It has: {', '.join(filter(None, first))[:300]}. Rename one, or say which it is."
            if any(first)
            else "It is empty."
        )
    )


def _rows_below(sheet: Sheet, index: int, path: Path) -> dict[int, dict[str, str]]:
    name, header = path.name, sheet[index]
    if twice := [column for column, count in Counter(header).items() if column and count > 1]:
        raise SourceError(f"{name} has two columns called {twice[0]!r}. Rename one.")
    if columns.written_by_spectro(header) and path.suffix.lower() in (".csv", ".tsv"):
        sheet = [[columns.unshield(cell) for cell in row] for row in sheet]
        header = sheet[index]
    rows = {}
    for number, row in enumerate(sheet[index + 1 :], index + 2):
        if any(row[len(header) :]):
            raise SourceError(
                f"{name}, row {number}, has more cells than the header. Text that holds the separator needs quotes."
            )
        if any(row) and row != header:
            rows[number] = dict(zip(header, row + [""] * len(header), strict=False))
    return rows


def table_entries(table: Table, finder: Finder, *, beside: str = "") -> list[Entry]:
    time_columns = {role: table.roles[role] for role in _TIME_ROLES if role in table.roles}
    reader = TimeReader(row[column] for row in table.rows.values() for column in time_columns.values())
    names = {row[table.roles["file"]] for row in table.rows.values()}
    found = {name: finder.find(name, beside=beside) for name in names if name}
    entries = []
    for number, row in table.rows.items():
        place = f"{table.name}, row {number}"
        entry = found.get(row[table.roles["file"]]) or Entry(place, None, problem="the row names no file")
        entry = columns.describe(replace(entry, place=place), row, table.roles)
        times = {}
        for role, column in time_columns.items():
            try:
                if row[column]:
                    times[role] = reader.seconds(row[column])
            except ValueError as error:
                entry.problem = entry.problem or f"its {column}, {row[column]!r}, {error}"
        entry.start_s = times.get("start_s", 0.0)
        entry.duration_s = times.get("duration_s", times["end_s"] - entry.start_s if "end_s" in times else None)
        entries.append(entry)
    return entries
